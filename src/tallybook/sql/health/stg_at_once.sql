-- One row per span of time in which the number of sessions at work stayed the same. `to_at` is exclusive.
with changes as (
    select began_at as from_at, 1 as change from stg_stretches
    union all
    select ended_at + interval 1 microsecond, -1 from stg_stretches
)

select
    from_at,
    lead(from_at) over (order by from_at) as to_at,
    (sum(sum(change)) over (order by from_at))::bigint as sessions
from changes
group by from_at
