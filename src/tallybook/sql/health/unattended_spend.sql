-- One row per scheduled job, and per series of sessions that began at strictly regular times.
-- A run's cost includes its subagents and continuations.
with jobs as (
    select session_id, kind, regexp_extract(session_id, '^cron_(.+)_\d{8}_\d{6}', 1) as series
    from sessions
    where kind = 'scheduled'

    union all by name
    select *, 'periodic' as kind from stg_periodic
),

work as (
    select ancestor_id as session_id, sum(estimated_cost) as cost, sum(unpriced_tokens) as unpriced_tokens
    from stg_ancestors
    inner join session_totals using (session_id)
    where works_for
    group by ancestor_id
),

people as (
    select max(occurred_at) as last_prompt_at
    from messages
    where is_prompt and session_id not in (
        select line.session_id from stg_ancestors as line inner join jobs on ancestor_id = jobs.session_id
        where works_for
    )
),

timed as (
    select
        jobs.*,
        agent,
        project,
        started_at,
        cost,
        unpriced_tokens,
        started_at > coalesce(last_prompt_at, '-infinity') as is_after,
        last_prompt_at,
        epoch(started_at) - epoch(lag(started_at) over (partition by jobs.kind, series order by started_at))
            as gap
    from jobs
    inner join sessions using (session_id)
    inner join work using (session_id)
    cross join people
)

select
    kind,  -- `scheduled`, by the agent's own record, or `periodic`.
    agent,
    min(project) as project,
    if(kind = 'scheduled', nullif(series, ''), null) as job,  -- The agent's id for a scheduled job.
    -- The time between runs; for a scheduled job, the median to a minute.
    round(coalesce(any_value(period), 60 * round(median(gap) / 60)))::bigint as period_seconds,
    count(*) as runs,  -- Its sessions.
    min(started_at) as first_run_at,  -- When the first began.
    max(started_at) as last_run_at,  -- When the last began.
    sum(cost) as estimated_cost,
    sum(unpriced_tokens)::bigint as unpriced_tokens,
    any_value(last_prompt_at) as last_prompt_at,  -- The last prompt in the snapshot that a person typed.
    count(*) filter (is_after) as runs_after_people,  -- Runs that began after that.
    if(runs_after_people = 0, 0, sum(cost) filter (is_after)) as cost_after_people,  -- Their estimate.
    runs_after_people >= 2
        or coalesce(epoch(last_run_at) - epoch(any_value(last_prompt_at)) >= 86400, false) as outlived_people  -- Whether there are two such runs, or one a day or more later.
from timed
group by kind, agent, series
order by first_run_at, kind, series
