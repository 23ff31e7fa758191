-- One row per day of the bill and row of stg_usage_days that its usage lines pay for.
select distinct * exclude (payer) from stg_paid_usage
