-- One row for the whole snapshot. The cost shares and the cost without a cache are on the split's basis.
with split as (
    select
        sum(cost) as cost,
        any_value(cost_share) filter (kind = 'cached_input') as cached_cost_share,
        any_value(basis) as basis,
        any_value(currency) as currency,
        (
            select if(count(without_cache) = count(*) and not bool_and(is_all_unsplit), sum(without_cache), null)
            from stg_split_costs
        ) as without_cache
    from cache_split
)

select
    sessions,
    messages,
    message_rows,
    tool_calls,
    commits,
    unpushed_commits,
    billed_cost,
    billed_currency,
    estimated_cost,
    calls,
    input_tokens,
    output_tokens,
    cached_input_share,
    split.cached_cost_share,
    split.cost as cost_with_cache,
    split.without_cache as cost_without_cache,
    split.without_cache / nullif(split.cost, 0) as no_cache_multiple,
    split.basis as split_basis,
    split.currency as split_currency,
    apportioned_tokens,
    unpinned_tokens,
    unpriced_tokens,
    unsplit_input_tokens
from stg_sums
cross join split
