-- One row: the first and last local day that the snapshot may cover, and whether each is cut short.
select
    local_day(since) as since_day,
    coalesce(local_day(since - interval 1 microsecond) = since_day, false) as since_is_partial,
    local_day(cutoff - interval 1 microsecond) as last_day,
    local_day(cutoff) = last_day as last_is_partial
from stg_snapshot
