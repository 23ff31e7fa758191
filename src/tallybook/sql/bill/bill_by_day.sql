-- One row per day, provider and status: the bill for usage beside that provider's tokens in the same interval.
-- A billed row has the bill's date, and any other the local day.
with billed as (
    select day, owner, currency, min(timezone) as timezone, sum(amount) as billed_cost
    from stg_bill_owners
    where not is_breakdown
    group by day, owner, currency
),

covered as (
    select
        bill_day as day,
        owner,
        sum(input_tokens + output_tokens) as tokens,
        sum(estimated_cost) as estimated_cost,
        sum(unpriced_tokens) as unpriced_tokens
    from stg_covered_usage
    group by bill_day, owner
),

pairs as (
    select
        day,
        nullif(owner, '') as provider,
        case
            when owner is null then 'unclear'
            when tokens > 0 or billed_cost = 0 or not has_sessions then 'billed'
            else 'no activity'
        end as status,
        timezone,
        currency,
        billed_cost,
        if(owner is not null and tokens is null and has_sessions, 0, estimated_cost) as estimated_cost,
        if(owner is not null and has_sessions, coalesce(tokens, 0), null) as tokens,
        unpriced_tokens
    from billed
    left join covered using (day, owner)
    cross join stg_snapshot
    union all
    select
        day, lower(provider), status, null, null, null,
        sum(estimated_cost), sum(input_tokens + output_tokens), sum(unpriced_tokens)
    from stg_uncovered_usage
    group by day, lower(provider), status
)

select
    day,  -- The bill's date, or else the local day.
    provider,  -- The provider, as the agent names it.
    status,  -- `billed`; `no activity`; `no bill`; `flat plan`; or `unclear`, where the bill names no provider.
    timezone as billed_timezone,  -- The zone of the bill's day, where it is not the local day; else null.
    currency as billed_currency,  -- The bill's currency.
    billed_cost,  -- The bill for usage.
    estimated_cost,
    -- Billed minus estimated; null unless both are in USD.
    if(currency = 'USD', billed_cost - estimated_cost, null) as gap_cost,
    tokens::bigint as recorded_tokens,  -- Tokens that the agents recorded.
    coalesce(unpriced_tokens, 0)::bigint as unpriced_tokens  -- Tokens that the estimate leaves out.
from pairs
order by day, provider, status, currency
