-- One row: what each measure is when nothing happened. That is 0 where the snapshot would have recorded it,
-- and null where its source was not collected or cannot tell.
select
    if(has_activity, 0, null) as activity,
    if(has_sessions, 0, null) as usage,
    if(has_commits, 0, null) as commits,
    if(has_commits and (select bool_or(has_remote) from repositories), 0, null) as unpushed,
    (select if(count(reasoning_tokens) > 0, 0, null) from stg_usage_days) as reasoning,
    (select if(count(estimated_cost) > 0, 0, null) from stg_usage_days) as cost
from stg_snapshot
