-- One row per plan window whose end an agent recorded, whatever the filters. Ends within ten minutes are the same.
with told as (
    select
        *,
        coalesce(regexp_extract(limit_name, '^seven_day_(.+)', 1), '') as family,
        coalesce(nullif(family, ''), pool) as allowance
    from all_plan_limits
    join (select session_id, agent, person from all_sessions) using (session_id)
    where resets_at > occurred_at
),

marked as (
    select *, coalesce(epoch(resets_at) - epoch(lag(resets_at) over series) > 600, true) as is_new
    from told
    window series as (partition by agent, person, allowance, window_minutes order by resets_at)
),

numbered as (
    select *, sum(is_new::int) over (partition by agent, person, allowance, window_minutes order by resets_at) as number
    from marked
)

select
    agent,
    person,
    allowance,
    window_minutes,
    max(family) as family,
    epoch_us(min(resets_at)) as ends,
    epoch_us(min(occurred_at)) as first_told,
    max(used_share) as used_share,
    epoch_us(max(occurred_at) filter (used_share is not null)) as read_at,
    count(*) filter (kind = 'hit') as hits
from numbered
group by agent, person, allowance, window_minutes, number
order by ends, agent, person, allowance, window_minutes
