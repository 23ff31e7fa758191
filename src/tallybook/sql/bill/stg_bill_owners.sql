-- One row per day of a usage line of the bill, with the provider whose calls it pays for.
-- A line that names none is for the only provider in use on the billed days; with several, owner is null.
with lines as (
    select * from stg_bill_days where is_usage
),

candidates as (
    select lines.provider, lines.only_model, person, list(distinct used.owner) as providers
    from (select distinct span, provider, only_model, person from lines) as lines
    inner join stg_bill_usage as used
        on lines.span = used.span
        and (lines.provider is null or lines.provider = used.owner)
        and (lines.only_model is null or lines.only_model = used.model_key)
        and pays_for(person, used_by)
    where input_tokens + output_tokens > 0
    group by lines.provider, lines.only_model, person
)

select
    lines.*,
    coalesce(lines.provider, if(len(providers) = 1, providers[1], null), if(providers is null, '', null)) as owner,
    providers is not null as has_usage
from lines
left join candidates
    on lines.provider is not distinct from candidates.provider
    and lines.only_model is not distinct from candidates.only_model
    and lines.person is not distinct from candidates.person
