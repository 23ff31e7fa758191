-- One row per prompt, model call, tool call and compaction, with the session of `session_costs` that it counts for.
/* Stays a view: a table with a row per call would take too much memory. */
with events as (
    select session_id, occurred_at, 'prompt' as event from all_messages where is_prompt

    union all by name
    select session_id, occurred_at, 'compaction' as event from extra_rows where kind = 'summary'

    union all by name
    select session_id, occurred_at, 'tool' as event, tool, is_failure(tool, failed) as failed from tool_calls

    union all by name
    select
        session_id,
        occurred_at,
        'call' as event,
        usage_id,
        model,
        calls,
        if(is_one_call(basis, latency_ms) and purpose = 'main' and calls = 1, input_tokens, null) as context_tokens,
        coalesce(uncached_input_cost, 0) + coalesce(unsplit_input_cost, 0) as uncached_input_cost,
        cached_input_cost,
        cache_write_cost,
        output_cost,
        estimated_cost,
        missing_output_tokens,
        missing_output_cost
    from priced_usage
)

select
    coalesce(root_id, session_id) as root_id,
    coalesce(kind = 'subagent' and root_id <> session_id, false) as is_subagent,
    events.*
from events
left join stg_roots using (session_id)
left join (select session_id, kind from all_sessions) using (session_id)
