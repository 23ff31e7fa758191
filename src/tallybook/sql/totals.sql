-- One row for the whole snapshot. The cost shares and the cost without a cache are on the split's basis.
with days as (
    select
        sum(sessions)::bigint as sessions,
        sum(messages)::bigint as messages,
        sum(message_rows)::bigint as message_rows,
        sum(tool_calls)::bigint as tool_calls,
        sum(commits)::bigint as commits,
        sum(unpushed_commits)::bigint as unpushed_commits,
        count(unpushed_commits) = count(*) as knows_pushed
    from daily
),

money as (
    select
        if(count(distinct billed_currency) = 1, sum(billed_cost), null) as billed_cost,
        if(count(distinct billed_currency) = 1, any_value(billed_currency), null) as billed_currency
    from daily_money
),

used as (
    select
        sum(calls)::bigint as calls,
        sum(input_tokens)::bigint as input_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(apportioned_tokens)::bigint as apportioned_tokens,
        sum(unpinned_tokens)::bigint as unpinned_tokens,
        sum(unpriced_tokens)::bigint as unpriced_tokens,
        sum(estimated_cost) as estimated_cost
    from stg_usage_days
),

split as (
    select
        sum(cost) as cost,
        any_value(cost_share) filter (kind = 'cached_input') as cached_cost_share,
        any_value(basis) as basis,
        any_value(currency) as currency,
        (select if(count(without_cache) = count(*), sum(without_cache), null) from stg_split_costs) as without_cache
    from cache_split
)

select
    coalesce(days.sessions, quiet.activity) as sessions,
    coalesce(days.messages, quiet.activity) as messages,
    coalesce(days.message_rows, quiet.activity) as message_rows,
    coalesce(days.tool_calls, quiet.activity) as tool_calls,
    coalesce(days.commits, quiet.commits) as commits,
    if(days.knows_pushed, coalesce(days.unpushed_commits, quiet.unpushed), null) as unpushed_commits,
    money.billed_cost,
    money.billed_currency,
    used.estimated_cost,
    coalesce(used.calls, quiet.activity) as calls,
    if(used.calls > 0, used.input_tokens, coalesce(used.input_tokens, quiet.activity)) as input_tokens,
    if(used.calls > 0, used.output_tokens, coalesce(used.output_tokens, quiet.activity)) as output_tokens,
    used.cache_read_tokens / nullif(used.input_tokens, 0) as cached_input_share,
    split.cached_cost_share,
    split.cost as cost_with_cache,
    split.without_cache as cost_without_cache,
    split.without_cache / nullif(split.cost, 0) as no_cache_multiple,
    split.basis as split_basis,
    split.currency as split_currency,
    coalesce(used.apportioned_tokens, quiet.activity) as apportioned_tokens,
    coalesce(used.unpinned_tokens, quiet.activity) as unpinned_tokens,
    coalesce(used.unpriced_tokens, quiet.activity) as unpriced_tokens
from stg_quiet as quiet
cross join days
cross join money
cross join used
cross join split
