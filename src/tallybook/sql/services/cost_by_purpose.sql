-- One row per purpose and plan, the costliest purpose first. A flat-rate or local model is charged nothing by the
-- token, so its cost is not here: only what its calls would have cost metered.
with plans as (
    select
        *,
        lead(valid_from, 1, 'infinity') over (partition by provider, model order by valid_from) as valid_to
    from model_plans
),

summed as (
    select
        purpose,
        coalesce(plan, 'metered') as plan,
        string_agg(distinct used.model, ', ' order by used.model) as models,
        count(distinct session_id) as sessions,
        sum(calls)::bigint as calls,
        sum(failed_calls)::bigint as failed_calls,
        sum(input_tokens)::bigint as input_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(estimated_cost) as cost,
        sum(if(estimated_cost is null, input_tokens + output_tokens, 0))::bigint as unpriced_tokens
    from priced_usage as used
    left join plans
        on used.provider is not distinct from plans.provider
        and used.model = plans.model
        and occurred_at >= valid_from
        and occurred_at < valid_to
    group by all
)

select
    purpose,
    plan,  -- `metered`, or `flat` or `local` where `prices.csv` says so.
    models,  -- The models in use.
    sessions,  -- Sessions with such calls.
    calls,
    failed_calls,
    input_tokens,
    output_tokens,
    if(plan = 'metered', cost, null) as estimated_cost,  -- The estimate for metered models; null for another plan.
    cost as metered_equivalent_cost,  -- The tokens at the frozen rates, whatever the plan.
    cost / nullif(sum(cost) over (), 0) as equivalent_share,  -- Its share of all such cost.
    unpriced_tokens  -- Tokens that the estimate leaves out.
from summed
order by sum(cost) over (partition by purpose) desc nulls last, purpose, plan desc
