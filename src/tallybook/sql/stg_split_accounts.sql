-- One row per basis and provider: what the bill says, beside the tokens that this money paid for.
-- 'billed' covers the days that have token categories; 'allocated', every billed day; 'estimated', all usage.
with categorised as (
    select distinct day, owner from stg_bill_owners where is_token_category
),

lines as (
    select 'billed' as basis, stg_bill_owners.*
    from stg_bill_owners
    semi join categorised
        on stg_bill_owners.day = categorised.day and stg_bill_owners.owner is not distinct from categorised.owner
    union all
    select 'allocated' as basis, * from stg_bill_owners where not is_breakdown
),

bills as (
    select
        basis,
        owner,
        sum(amount) filter (not is_breakdown) as bill,
        sum(amount) filter (is_token_category) as categories,
        sum(amount) filter (category = 'uncached_input') as uncached_input_bill,
        sum(amount) filter (category = 'cached_input') as cached_input_bill,
        sum(amount) filter (category = 'cache_write') as cache_write_bill,
        sum(amount) filter (category = 'output') as output_bill,
        sum(amount) filter (category = 'other') as other_bill
    from lines
    group by basis, owner
),

covered as (
    select distinct lines.basis, lines.owner, stg_usage_days.*
    from (select distinct basis, owner, day, model from lines) as lines
    inner join stg_usage_days
        on lines.day = stg_usage_days.day
        and lines.owner = lower(coalesce(stg_usage_days.provider, ''))
        and (lines.model is null or lines.model = lower(stg_usage_days.model))
    union all
    select 'estimated' as basis, '' as owner, * from stg_usage_days
),

used as (
    select
        basis,
        owner,
        sum(uncached_input_tokens)::bigint as uncached_input_tokens,
        sum(cache_read_tokens)::bigint as cached_input_tokens,
        sum(cache_write_5m_tokens + cache_write_1h_tokens)::bigint as cache_write_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(unpriced_tokens)::bigint as unpriced_tokens,
        sum(uncached_input_cost) as uncached_input_cost,
        sum(cached_input_cost) as cached_input_cost,
        sum(cache_write_cost) as cache_write_cost,
        sum(output_cost) as output_cost,
        sum(estimated_cost) as estimated_cost,
        sum(cost_without_cache) as cost_without_cache
    from covered
    group by basis, owner
)

select * from bills full join used using (basis, owner)
