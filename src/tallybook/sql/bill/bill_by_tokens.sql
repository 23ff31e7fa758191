-- One row per day, provider and model of an export with tokens: those that the provider saw beside those that the
-- agents recorded in the same interval.
with seen as (
    select
        day,
        provider,
        coalesce(model_key(model), '') as model_key,
        min(model) as model,
        sum(of_kind('all', uncached_input_tokens, cache_read_tokens, cache_write_tokens, null)) as input_tokens,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(output_tokens) as output_tokens
    from stg_bill_token_days
    group by all
),

recorded as (
    select
        bill_day as day,
        owner as provider,
        if(names_models, coalesce(model_key, ''), '') as model_key,
        min(if(names_models, model, null)) as model,
        sum(input_tokens) as input_tokens,
        sum(unsplit_input_tokens) > 0 as has_unsplit,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(output_tokens) as output_tokens
    from (
        select distinct spans.day as bill_day, names_models, used.* exclude (span)
        from (
            select distinct day, span, provider, count(model) over (partition by day, provider) > 0 as names_models
            from stg_bill_token_days
        ) as spans
        inner join stg_bill_usage as used on spans.span = used.span and spans.provider = used.owner
    )
    group by all
)

select
    day,  -- The export's date.
    provider,  -- The provider, as the agent names it.
    coalesce(recorded.model, seen.model) as model,  -- The model, as the agent names it.
    coalesce(seen.input_tokens, 0)::bigint as provider_input_tokens,  -- All input, as the export has it.
    -- All input, as the agents recorded it.
    coalesce(recorded.input_tokens, quiet.usage)::bigint as recorded_input_tokens,
    coalesce(seen.cache_read_tokens, 0)::bigint as provider_cache_read_tokens,  -- Cache reads, as the export has it.
    -- Cache reads, as the agents recorded it.
    if(has_unsplit, null, coalesce(recorded.cache_read_tokens, quiet.usage))::bigint as recorded_cache_read_tokens,
    coalesce(seen.output_tokens, 0)::bigint as provider_output_tokens,  -- Output, as the export has it.
    -- Output, as the agents recorded it.
    coalesce(recorded.output_tokens, quiet.usage)::bigint as recorded_output_tokens
from seen
full join recorded using (day, provider, model_key)
cross join stg_quiet as quiet
order by day, provider, model
