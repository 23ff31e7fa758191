-- One row per row of bill_tokens inside the period, dated as a line of the bill is.
with placed as (
    select
        *,
        epoch_us(period_end) - epoch_us(period_start) as length,
        if(length < 72000000000, local_day(period_start), day_in(timezone, period_start + interval 12 hour)) as day
    from bill_tokens
),

lines as (
    select *, length < 3600000000 or (is_local(period_start, day) and is_local(period_end, day + 1)) as is_local
    from placed
)

select
    day,
    lower(provider) as provider,
    model,
    uncached_input_tokens,
    cache_read_tokens,
    cache_write_tokens,
    output_tokens,
    if(is_local, null, epoch_us(period_start)) as starts_at,
    if(is_local, null, epoch_us(period_end)) as ends_at,
    concat_ws('/', day, starts_at, ends_at) as span
from lines
cross join stg_period
cross join stg_snapshot
where day >= coalesce(since_day, day) and period_start < cutoff
