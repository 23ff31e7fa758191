-- One row per local calendar day from the first activity to the cutoff, quiet days included.
-- Zero means that nothing happened; null, that the source was not collected or cannot tell.
select
    day,
    sessions,
    messages,
    message_rows,
    tool_calls,
    commits,
    unpushed_commits,
    billed_cost,
    billed_currency,
    estimated_cost,
    partial,
    calls,
    uncached_input_tokens,
    cache_read_tokens,
    cache_write_5m_tokens,
    cache_write_1h_tokens,
    output_tokens,
    reasoning_tokens,
    unpriced_tokens,
    billed_timezone,
    unsplit_input_tokens
from stg_periods
order by day
