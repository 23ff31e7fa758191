-- One row per type of subagent: what its own calls cost, and what its reports cost in the context that they went to.
-- The type is null for subagents that no recorded tool call names.
with types as (
    select subagent_session_id as session_id, min(subagent_type) as subagent_type
    from all_tool_calls
    where subagent_session_id is not null
    group by all
),

parts as (
    select subagent_type, session_id, estimated_cost as own_cost
    from stg_cache_calls
    left join types using (session_id)
    where session_id in (select session_id from all_sessions where kind = 'subagent')
    union all by name
    select subagent_type, added_tokens, estimated_cost as report_cost
    from stg_context_parts
    where subagent_type is not null
)

select
    subagent_type,  -- As the call that started them names it.
    count(distinct session_id) as sessions,  -- Subagents of that type that made calls.
    sum(own_cost)::decimal(28, 10) as own_cost,  -- The estimate for their calls.
    sum(added_tokens)::bigint as added_tokens,  -- The tokens of their reports.
    sum(report_cost)::decimal(28, 10) as report_cost  -- The reports' share of the input cost where they went.
from parts
group by subagent_type
order by own_cost desc nulls last, subagent_type
