-- One row per day and currency that the bill covers. Currencies are never added together.
with billed as (
    select
        day,
        currency,
        sum(amount) as billed_cost,
        bool_or(is_spread) as billed_is_spread,
        bool_or(is_converted) as billed_is_converted,
        bool_or(holds_cutoff) as billed_is_partial,
        string_agg(distinct timezone, ', ' order by timezone) as billed_timezone
    from stg_bill_days
    where not is_breakdown
    group by day, currency
),

estimated as (
    select day, sum(estimated_cost) as estimated_cost from stg_usage_days group by day
)

select
    billed.day,
    billed.currency as billed_currency,
    billed.billed_cost,
    billed.billed_is_spread,
    if(billed.currency = 'USD', estimated.estimated_cost, null) as estimated_cost,
    billed.billed_timezone,
    billed.billed_is_partial,
    billed.billed_is_converted
from billed
left join estimated on billed.day = estimated.day
order by billed.day, billed.currency
