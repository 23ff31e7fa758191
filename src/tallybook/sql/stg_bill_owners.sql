-- One row per day of a usage line of the bill, with the provider whose calls it pays for.
-- A line that names none is for the only provider in use on the billed days; with several, owner is null.
with lines as (
    select * from stg_bill_days where is_usage
),

used as (
    select day, lower(coalesce(provider, '')) as provider, lower(model) as model
    from stg_usage_days
    where input_tokens + output_tokens > 0
),

candidates as (
    select lines.provider, lines.model, list(distinct used.provider) as providers
    from (select distinct day, provider, model from lines) as lines
    inner join used
        on lines.day = used.day
        and (lines.provider is null or lines.provider = used.provider)
        and (lines.model is null or lines.model = used.model)
    group by lines.provider, lines.model
)

select
    lines.line_id,
    lines.day,
    lines.currency,
    lines.category,
    lines.model,
    lines.amount,
    lines.is_token_category,
    lines.is_breakdown,
    lines.overruns,
    coalesce(lines.provider, if(len(providers) = 1, providers[1], null), if(providers is null, '', null)) as owner,
    providers is not null as has_usage
from lines
left join candidates
    on lines.provider is not distinct from candidates.provider
    and lines.model is not distinct from candidates.model
