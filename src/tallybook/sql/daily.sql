-- One row per local calendar day from the first activity to the cutoff, quiet days included.
-- Zero means that nothing happened; null, that the source was not collected or cannot tell.
with session_days as (
    select local_day(started_at) as day, count(*) as sessions
    from sessions
    cross join stg_snapshot
    where started_at >= coalesce(since, started_at)
    group by day
),

message_days as (
    select local_day(occurred_at) as day, count(*) as messages from messages group by day
),

extra_days as (
    select local_day(occurred_at) as day, count(*) as extra_rows from extra_rows group by day
),

tool_days as (
    select local_day(occurred_at) as day, count(*) as tool_calls from tool_calls group by day
),

commit_days as (
    select
        local_day(committed_at) as day,
        count(*) as commits,
        if(count(pushed) = count(*), count(*) filter (not pushed), null) as unpushed_commits
    from commits
    left join commit_states on commits.sha = commit_states.sha
    group by day
),

usage_days as (
    select
        day,
        sum(calls)::bigint as calls,
        sum(uncached_input_tokens)::bigint as uncached_input_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(cache_write_5m_tokens)::bigint as cache_write_5m_tokens,
        sum(cache_write_1h_tokens)::bigint as cache_write_1h_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(reasoning_tokens)::bigint as reasoning_tokens,
        sum(unpriced_tokens)::bigint as unpriced_tokens,
        sum(estimated_cost) as estimated_cost
    from stg_usage_days
    group by day
    having sum(calls) > 0 or count(output_tokens) > 0
),

money_days as (
    select
        day,
        if(count(*) = 1, any_value(billed_cost), null) as billed_cost,
        if(count(*) = 1, any_value(billed_currency), null) as billed_currency
    from daily_money
    group by day
),

active_days as (
    select day from session_days
    union select day from message_days
    union select day from extra_days
    union select day from commit_days
    union select day from stg_usage_days
    union select day from money_days
),

calendar as (
    select unnest(generate_series(min(day), any_value(last_day), interval 1 day))::date as day
    from active_days
    cross join stg_period
)

select
    day,
    coalesce(session_days.sessions, quiet.activity) as sessions,
    coalesce(message_days.messages, quiet.activity) as messages,
    coalesce(message_days.messages, quiet.activity) + coalesce(extra_days.extra_rows, 0) as message_rows,
    coalesce(tool_days.tool_calls, quiet.activity) as tool_calls,
    coalesce(commit_days.commits, quiet.commits) as commits,
    if(commit_days.commits is null, quiet.unpushed, commit_days.unpushed_commits) as unpushed_commits,
    money_days.billed_cost,
    money_days.billed_currency,
    if(usage_days.calls is null, quiet.cost, usage_days.estimated_cost) as estimated_cost,
    (day = last_day and last_is_partial) or (since_is_partial and day = since_day) as partial,
    coalesce(usage_days.calls, quiet.activity) as calls,
    if(usage_days.calls is null, quiet.activity, usage_days.uncached_input_tokens) as uncached_input_tokens,
    if(usage_days.calls is null, quiet.activity, usage_days.cache_read_tokens) as cache_read_tokens,
    if(usage_days.calls is null, quiet.activity, usage_days.cache_write_5m_tokens) as cache_write_5m_tokens,
    if(usage_days.calls is null, quiet.activity, usage_days.cache_write_1h_tokens) as cache_write_1h_tokens,
    if(usage_days.calls is null, quiet.activity, usage_days.output_tokens) as output_tokens,
    if(usage_days.calls is null, quiet.reasoning, usage_days.reasoning_tokens) as reasoning_tokens,
    coalesce(usage_days.unpriced_tokens, quiet.activity) as unpriced_tokens
from calendar
left join session_days using (day)
left join message_days using (day)
left join extra_days using (day)
left join tool_days using (day)
left join commit_days using (day)
left join usage_days using (day)
left join money_days using (day)
cross join stg_period
cross join stg_quiet as quiet
order by day
