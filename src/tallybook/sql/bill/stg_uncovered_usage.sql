-- One row per row of stg_usage_days that no usage line is known to pay for, with the reason.
with reached as (
    select used.day, slot, used_by, used.provider, used.model, bool_or(is_usage) as by_usage
    from (
        select distinct span, provider, only_model, person, is_usage from stg_bill_days
        where is_usage or category not in ('tax', 'credit', 'adjustment')
    ) as lines
    inner join stg_bill_usage as used
        on lines.span = used.span
        and (lines.provider is null or lines.provider = used.owner)
        and (lines.only_model is null or lines.only_model = used.model_key)
        and pays_for(person, used_by)
    group by all
)

select
    used.*,
    case by_usage when true then 'unclear' when false then 'flat plan' else 'no bill' end as status
from stg_usage_days as used
anti join stg_covered_usage as covered
    on (used.day, used.slot, used.used_by, used.provider, used.model) is not distinct from
        (covered.day, covered.slot, covered.used_by, covered.provider, covered.model)
left join reached
    on (used.day, used.slot, used.used_by, used.provider, used.model) is not distinct from
        (reached.day, reached.slot, reached.used_by, reached.provider, reached.model)
where calls > 0 or output_tokens > 0
