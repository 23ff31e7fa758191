-- One row per billed provider and model: the bill for usage beside the estimate for the calls that it covers.
-- Lines that name no model are a row with a null model.
with billed as (
    select owner, coalesce(model_key(model), '') as model_key, min(model) as model, currency, sum(amount) as billed_cost
    from stg_bill_owners
    where not is_breakdown
    group by owner, model_key, currency
),

covered as (
    select
        owner,
        coalesce(model_key, '?') as model_key,
        min(model) as model,
        sum(estimated_cost) as estimated_cost,
        sum(input_tokens + output_tokens)::bigint as tokens
    from stg_covered_usage
    group by all
    having tokens > 0
)

select
    nullif(owner, '') as provider,  -- The provider, as the agent names it.
    coalesce(covered.model, billed.model) as model,  -- The model, as the agent names it.
    currency as billed_currency,  -- The bill's currency.
    billed_cost,  -- The bill for usage.
    estimated_cost,
    -- Billed minus estimated; null unless both are in USD.
    if(currency = 'USD', billed_cost - estimated_cost, null) as gap_cost,
    tokens as recorded_tokens  -- Tokens that the agents recorded.
from billed
full join covered using (owner, model_key)
where billed_cost <> 0 or tokens > 0
order by provider, billed_cost desc nulls last, estimated_cost desc nulls last, model, currency
