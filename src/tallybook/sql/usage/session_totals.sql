-- One row per session, with its own work: a subagent's is not added to its parent's.
-- Calls that an agent logged for a session that it has since deleted have a row with no kind or start.
with facts as (
    select session_id, count(*) filter (is_prompt) as prompts, count(*) as messages
    from messages
    group by session_id

    union all by name
    select session_id, count(*) as tool_calls from tool_calls group by session_id

    union all by name
    select
        session_id,
        any_value(agent) as caller,
        sum(calls) as calls,
        sum(input_tokens) as input_tokens,
        sum(output_tokens) as output_tokens,
        sum(estimated_cost) as estimated_cost,
        sum(if(estimated_cost is null, input_tokens + output_tokens, 0)) as unpriced_tokens
    from priced_usage
    group by session_id
)

select
    session_id,
    coalesce(any_value(agent), any_value(caller)) as agent,
    any_value(kind) as kind,
    any_value(project) as project,
    any_value(started_at) as started_at,
    if(any_value(has_activity), coalesce(sum(prompts), 0), null)::bigint as prompts,  -- Messages that a person typed.
    if(any_value(has_activity), coalesce(sum(messages), 0), null)::bigint as messages,  -- Distinct messages.
    if(any_value(has_activity), coalesce(sum(tool_calls), 0), null)::bigint as tool_calls,  -- Distinct tool calls.
    coalesce(sum(calls), 0)::bigint as calls,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    sum(estimated_cost) as estimated_cost,
    coalesce(sum(unpriced_tokens), 0)::bigint as unpriced_tokens  -- Tokens that the estimate leaves out.
from sessions
full join facts using (session_id)
cross join stg_snapshot
group by session_id
order by started_at, session_id
