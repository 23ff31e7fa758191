-- One row per hour of the local clock, from 0 to 23, over all days.
with facts as (
    select hour(local_time(occurred_at)) as hour, count(*) filter (is_prompt) as prompts, count(*) as messages
    from messages
    group by hour

    union all by name
    select hour(local_time(occurred_at)) as hour, count(*) as tool_calls from tool_calls group by hour

    union all by name
    select hour(local_time(occurred_at)) as hour, sum(calls) as calls from model_usage group by hour

    union all by name
    select unnest(range(24)) as hour
)

select
    hour,  -- The hour of the local clock.
    (coalesce(sum(prompts), 0) + any_value(quiet.activity))::bigint as prompts,  -- Messages that a person typed.
    (coalesce(sum(messages), 0) + any_value(quiet.activity))::bigint as messages,  -- Distinct messages.
    (coalesce(sum(tool_calls), 0) + any_value(quiet.activity))::bigint as tool_calls,  -- Distinct tool calls.
    coalesce(sum(calls), any_value(quiet.usage))::bigint as calls
from facts
cross join stg_quiet as quiet
group by hour
order by hour
