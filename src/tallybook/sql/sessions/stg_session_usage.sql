-- One row per session, model and branch.
select
    coalesce(root_id, session_id) as root_id,
    session_id,
    model,
    branch,
    any_value(agent) as agent,
    arg_max(pull_request, (occurred_at, usage_id)) as pull_request,
    min(occurred_at) as first_at,
    max(occurred_at) as last_at,
    sum(calls) as calls,
    sum(input_tokens) as input_tokens,
    sum(output_tokens) as output_tokens,
    sum(estimated_cost) as estimated_cost,
    sum(if(estimated_cost is null, input_tokens + output_tokens, 0)) as unpriced_tokens
from priced_usage
left join stg_roots using (session_id)
group by all
