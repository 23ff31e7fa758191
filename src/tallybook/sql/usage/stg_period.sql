-- One row: the first and last local day that the snapshot may cover, and the periods that are cut short.
select
    local_day(since) as since_day,
    local_day(cutoff - interval 1 microsecond) as last_day,
    [
        (first_day_of(local_day(edge)), hour_of(edge))
        for edge in [since, cutoff]
        if first_day_of(local_day(edge)) = first_day_of(local_day(edge - interval 1 microsecond))
            and hour_of(edge) is distinct from edge
    ] as cut_short
from stg_snapshot
