-- One row per stretch of a session's work, as far as it lies in the period.
select session_id, sitting, greatest(began_at, since) as began_at, least(ended_at, cutoff) as ended_at
from stg_all_stretches as stretch
semi join sessions using (session_id)
cross join stg_snapshot
where stretch.began_at < cutoff and stretch.ended_at >= coalesce(since, '-infinity')
