-- One row per day of the bill, payer, and row of stg_usage_days that their usage lines pay for. No one is ''.
select distinct lines.day as bill_day, coalesce(person, '') as payer, used.* exclude (span)
from (select distinct day, span, owner, only_model, person from stg_bill_owners where not is_breakdown) as lines
inner join stg_bill_usage as used
    on lines.span = used.span
    and lines.owner = used.owner
    and (lines.only_model is null or lines.only_model = used.model_key)
    and pays_for(person, used_by)
