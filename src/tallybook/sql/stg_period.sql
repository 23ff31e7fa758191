-- One row: the first and last local day that the snapshot may cover, and whether each is cut short.
-- The session's time zone is the snapshot's, so a cast to date gives the local day.
select
    since::date as since_day,
    coalesce((since - interval 1 microsecond)::date = since::date, false) as since_is_partial,
    (cutoff - interval 1 microsecond)::date as last_day,
    (cutoff - interval 1 microsecond)::date = cutoff::date as last_is_partial
from stg_snapshot
