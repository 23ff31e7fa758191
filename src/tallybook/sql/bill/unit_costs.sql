-- One row per currency: the allocated bill for usage, per session that it covers and per commit of the billed days.
with allocated as (
    select billed_currency, sum(allocated_cost) as allocated_cost, count(*) as sessions
    from session_allocations
    group by billed_currency
),

committed as (
    select currency as billed_currency, sum(commits)::bigint as commits
    from (select distinct day, currency from stg_bill_owners)
    inner join daily using (day)
    group by currency
)

select
    billed_currency,
    allocated_cost,
    sessions,  -- Sessions that have a share.
    commits,
    (allocated_cost / sessions)::decimal(28, 10) as cost_per_session,  -- The allocated cost divided by those.
    (allocated_cost / nullif(commits, 0))::decimal(28, 10) as cost_per_commit  -- The same, divided by the commits.
from allocated
left join committed using (billed_currency)
order by billed_currency
