-- One row per line of the bill and day of that line, inside the period. A range is spread evenly over its days.
-- is_usage: money for tokens, as against a subscription, credit or tax.
-- is_breakdown: a token category that only divides up other lines, and so is never added to them.
with lines as (
    select
        line_id,
        amount,
        currency,
        category,
        lower(provider) as provider,
        lower(model) as model,
        key,
        -- Read at noon, so that no revision of the zone's rules can move a line to another day.
        timezone(timezone, period_start + interval 12 hour)::date as first_day,
        timezone(timezone, period_end - interval 12 hour)::date as last_day,
        coalesce(category in ('uncached_input', 'cached_input', 'cache_write', 'output', 'other'), false)
            as is_token_category
    from billing
),

line_days as (
    select
        *,
        last_day - first_day + 1 as days,
        (amount::decimal(24, 10) * 10000000000)::hugeint as units,
        unnest(range(last_day - first_day + 1)) as day_number
    from lines
),

dated as (
    select *, first_day + day_number::integer as day from line_days
),

plain_days as (
    select distinct day, currency, key, provider, model from dated where category is null
),

-- A key, provider or model that one of two lines leaves out does not keep them apart.
breakdowns as (
    select distinct part.line_id
    from dated as part
    inner join plain_days as whole
        on part.day = whole.day
        and part.currency = whole.currency
        and coalesce(part.key = whole.key, true)
        and coalesce(part.provider = whole.provider, true)
        and coalesce(part.model = whole.model, true)
    where part.is_token_category
)

select
    dated.line_id,
    dated.day,
    dated.currency,
    dated.category,
    dated.provider,
    dated.model,
    dated.key,
    ((units * (day_number + 1) // days - units * day_number // days)::decimal(26, 0) * 0.0000000001)
        ::decimal(28, 10) as amount,
    dated.category is null or dated.is_token_category as is_usage,
    dated.is_token_category,
    breakdowns.line_id is not null as is_breakdown,
    dated.days > 1 as is_spread,
    dated.last_day > stg_period.last_day or coalesce(dated.first_day < stg_period.since_day, false) as overruns
from dated
cross join stg_period
left join breakdowns on dated.line_id = breakdowns.line_id
where dated.day between coalesce(stg_period.since_day, dated.day) and stg_period.last_day
