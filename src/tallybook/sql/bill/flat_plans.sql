-- One row per provider and currency with a subscription: what was paid for the period's days, beside what that
-- provider's calls on those days come to at list prices.
with lines as (
    select coalesce(provider, '') as named, currency, day, span, amount from stg_bill_days where category = 'subscription'
),

used as (
    select distinct named, currency, used.* exclude (span)
    from (select distinct named, currency, span from lines) as lines
    inner join stg_bill_usage as used on lines.span = used.span and named in ('', owner)
    where input_tokens + output_tokens > 0
),

-- A plan that names no provider is for the only one in use, or else the only one that has no bill for usage.
metered as (
    select
        named,
        currency,
        owner,
        sum(estimated_cost) as estimated_cost,
        sum(unpriced_tokens)::bigint as unpriced_tokens,
        owner not in (select owner from stg_bill_owners where owner is not null) as is_unbilled
    from used
    group by named, currency, owner
    window plan as (partition by named, currency)
    qualify count(*) over plan = 1 or (is_unbilled and count(*) filter (is_unbilled) over plan = 1)
)

select
    nullif(coalesce(any_value(owner), named), '') as provider,  -- The provider, as the agent names it.
    min(day) as first_day,  -- The first day of the period that it is for.
    max(day) as last_day,  -- The last.
    currency as billed_currency,  -- The bill's currency.
    sum(amount) as billed_cost,  -- What was paid for those days.
    any_value(estimated_cost) as estimated_cost,
    any_value(unpriced_tokens) as unpriced_tokens  -- Tokens that the estimate leaves out.
from lines
left join metered using (named, currency)
group by named, currency
order by provider, currency
