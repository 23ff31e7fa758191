-- One row per hour of the local clock in which a session was at work, with the most that were at once.
-- A session is at work between messages or calls up to five minutes apart. A subagent counts as one.
with hours as (
    select
        unnest(generate_series(hour_start(from_at), to_at - interval 1 microsecond, interval 1 hour)) as hour_at,
        sessions
    from stg_at_once
    where sessions > 0
),

calls as (
    select
        hour_start(occurred_at) as hour_at,
        sum(calls) as calls,
        sum(failed_calls) as failed_calls,
        sum(if(error = 'rate_limit', failed_calls, if(error is null and failed_calls > 0, null, 0))) as rate_limits,
        bool_or(error is null and failed_calls > 0) as has_unknown_errors
    from model_usage
    where is_one_call(basis, latency_ms)
    group by hour_at
)

select
    hour_at,  -- The start of the hour.
    max(sessions) as peak_sessions,  -- The most sessions at work at one moment.
    coalesce(any_value(calls), 0)::bigint as calls,
    coalesce(any_value(failed_calls), 0)::bigint as failed_calls,
    -- Failed calls that met a rate limit; null if the kind of any failure is unknown.
    if(any_value(has_unknown_errors), null, coalesce(any_value(rate_limits), 0))::bigint as rate_limited_calls
from hours
left join calls using (hour_at)
group by hour_at
order by hour_at
