-- One row per week, agent and project: how large the first call of a new session was, its first prompt included.
-- Forks, subagents and sessions that open with a summary are left out.
with firsts as (
    select date_trunc('week', local_day(occurred_at))::date as week, agent, project, input_tokens
    from stg_steps
    join stg_beginnings using (session_id)
    where step = 1 and is_main and not is_compacted and kind in ('root', 'scheduled')
        and usage_id in (select usage_id from model_usage)
)

select
    week,  -- Its Monday.
    agent,
    project,  -- The project that the sessions began in.
    count(*) as sessions,  -- New sessions.
    median(input_tokens)::bigint as median_tokens,  -- The median input of their first calls.
    min(input_tokens) as min_tokens,  -- The smallest, which a long first prompt affects least.
    -- The change in the median since the latest earlier week that has a row.
    median_tokens - lag(median_tokens) over (partition by agent, project order by week) as growth_tokens
from firsts
group by week, agent, project
order by week, agent, project
