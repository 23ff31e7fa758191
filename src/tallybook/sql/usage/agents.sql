-- One row per agent, the one with the most tokens first.
select
    agent,
    sessions,  -- Sessions started, subagents included.
    prompts,
    messages,
    tool_calls,
    calls,
    input_tokens,
    output_tokens,
    estimated_cost,
    unpriced_tokens
from stg_session_groups
where is_agent
order by input_tokens + output_tokens desc nulls last, agent
