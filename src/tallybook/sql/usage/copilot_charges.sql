-- One row per local day and model for which Copilot recorded requests or credits. Neither is money.
select
    day,  -- The local calendar day.
    model,
    sum(calls)::bigint as calls,
    sum(premium_requests) as premium_requests,  -- As Copilot recorded them; null where it recorded none.
    sum(ai_credits) as ai_credits,  -- Likewise.
    sum(estimated_cost) as estimated_cost
from (select usage_id, day, model, calls, estimated_cost from priced_usage where agent = 'copilot-cli') as priced
inner join (select usage_id, premium_requests, ai_credits from model_usage) using (usage_id)
group by day, model
having count(premium_requests) + count(ai_credits) > 0
order by day, model
