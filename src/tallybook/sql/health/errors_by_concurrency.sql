-- One row per number of sessions at work at once, with the model calls that ended meanwhile and how many failed.
with spans as (
    select sessions, sum(epoch(to_at) - epoch(from_at)) as seconds from stg_at_once where sessions > 0 group by sessions
),

calls as (
    select
        sessions,
        sum(calls) as calls,
        sum(failed_calls) as failed_calls,
        coalesce(sum(failed_calls) filter (error = 'rate_limit'), 0) as rate_limits,
        bool_or(error is null and failed_calls > 0) as has_unknown_errors
    from (from model_usage where is_one_call(basis, latency_ms))
    asof inner join stg_at_once on occurred_at >= from_at
    group by sessions
)

select
    sessions as sessions_at_once,  -- Sessions at work at the same moment.
    round(seconds)::bigint as active_seconds,  -- For how long that was so.
    coalesce(calls.calls, 0)::bigint as calls,
    coalesce(calls.failed_calls, 0)::bigint as failed_calls,
    -- Failed calls that met a rate limit; null if the kind of any failure is unknown.
    if(has_unknown_errors, null, coalesce(rate_limits, 0))::bigint as rate_limited_calls,
    -- Failed calls as a share of all.
    calls.failed_calls / nullif(calls.calls + calls.failed_calls, 0) as failed_share,
    wilson(failed_share, calls.calls + calls.failed_calls, -1) as low_share,  -- The lower end of its 95% interval.
    wilson(failed_share, calls.calls + calls.failed_calls, 1) as high_share,  -- The upper end.
    coalesce(calls.calls + calls.failed_calls, 0) >= 100 as has_enough_data  -- Whether it has 100 calls.
from spans
left join calls using (sessions)
order by sessions
