-- One row per local day with activity that no line of the bill is for, with that activity's estimate.
select day, sum(estimated_cost) as estimated_cost
from (
    select day, estimated_cost from stg_uncovered_usage where status = 'no bill'
    union all
    select day, null
    from daily
    anti join daily_money using (day)
    where messages > 0 and calls = 0 and output_tokens = 0
)
group by day
