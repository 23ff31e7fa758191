-- One row per kind of token, with what it cost on the best basis on offer.
-- On a bill's basis, tokens are those of the billed provider on the billed days.
-- The tokens of `other` are input whose cached part is unknown.
with kinds as (
    select
        unnest([1, 2, 3, 4, 5]) as place,
        unnest(['uncached_input', 'cached_input', 'cache_write', 'output', 'other']) as kind,
        unnest([
            sum(uncached_input_tokens), sum(cached_input_tokens), sum(cache_write_tokens), sum(output_tokens),
            sum(unsplit_input_tokens)
        ])::bigint as tokens,
        unnest([sum(uncached), sum(cached), sum(written), sum(produced), sum(other)]) as cost,
        sum(unpriced_tokens)::bigint as unpriced_tokens,
        bool_or(is_by_list) as is_by_list
    from stg_split_costs
)

select
    kind,
    tokens,
    cost,
    cost / nullif(sum(cost) over (), 0) as cost_share,
    basis,
    currency,
    tokens / nullif(sum(tokens) over (), 0) as token_share,
    nullif(
        concat_ws(
            ' ',
            reason,
            if(is_by_list, 'The bill implies no usable uncached rate, so the cost without a cache follows list prices.', null),
            if(
                coalesce(sum(tokens) over (), 0) < (select sum(input_tokens + output_tokens) from stg_usage_days),
                'Tokens that the bill does not cover are left out.',
                null
            ),
            if(
                unpriced_tokens > 0,
                format(
                    '{:,} tokens have no price and {}.',
                    unpriced_tokens,
                    if(basis = 'allocated', 'play no part in dividing it', 'are not in the cost')
                ),
                null
            )
        ),
        ''
    ) as note
from kinds
cross join stg_split_basis
order by place
