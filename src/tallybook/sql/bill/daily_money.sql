-- One row per day and currency that the bill covers. Currencies are never added together.
with billed as (
    select
        day,
        currency,
        if(has_parts, person, null) as part,
        sum(amount) as billed_cost,
        bool_or(is_spread) as billed_is_spread,
        bool_or(is_converted) as billed_is_converted,
        bool_or(holds_cutoff) as billed_is_partial,
        string_agg(distinct timezone, ', ' order by timezone) as billed_timezone
    from stg_bill_days
    cross join stg_snapshot
    where not is_breakdown
    group by day, currency, part
),

estimated as (
    select day, part, sum(estimated_cost) as estimated_cost from stg_usage_days group by day, part
)

select
    billed.day,
    billed.currency as billed_currency,  -- The bill's currency.
    billed.billed_cost,  -- What the bill says, every kind of charge included.
    billed.billed_is_spread,  -- Whether any of it is a share of a charge for a range of days.
    if(billed.currency = 'USD', estimated.estimated_cost, null) as estimated_cost,
    billed.billed_timezone,  -- The zone of the bill's day, where it is not the local day; else null.
    billed.billed_is_partial,  -- Whether such a day reaches past the cutoff.
    billed.billed_is_converted,  -- Whether any of it was converted to USD at the user's rate.
    billed.part as billed_person  -- Whose bill it is, where the rows are grouped by person; else null.
from billed
left join estimated on billed.day = estimated.day and billed.part is not distinct from estimated.part
order by billed.day, billed.currency, billed.part
