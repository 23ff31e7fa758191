-- One row per span of the bill and row of stg_usage_days inside it: by local day, or else by quarter of an hour.
with spans as (
    select span, day, starts_at, ends_at from stg_bill_days
    union
    select span, day, starts_at, ends_at from stg_bill_token_days
),

slots as (
    select span, unnest(generate_series(starts_at // 900000000, (ends_at - 1) // 900000000)) as slot
    from spans
    where starts_at is not null
),

used as (
    select *, lower(coalesce(provider, '')) as owner, model_key(model) as model_key from stg_usage_days
)

select span, used.* from spans inner join used using (day) where starts_at is null
union all
select span, used.* from slots inner join used using (slot)
