-- One row per time that a plan's limit stopped work. Hits that wait for the same reset are one stop.
with calls as (
    select agent, coalesce(person, '') as owner, occurred_at as called_at
    from all_model_usage
    left join (select session_id, person from all_sessions) using (session_id)
    where calls > 0 and exists (select 1 from plan_limits where kind = 'hit')
),

hits as (
    select plan_limits.*, agent, coalesce(person, '') as owner
    from plan_limits
    join (select session_id, agent, person from all_sessions) using (session_id)
    where kind = 'hit'
),

stops as (
    select
        agent,
        owner,
        arg_min(session_id, (occurred_at, session_id)) as session_id,
        min(occurred_at) as hit_at,
        max(occurred_at) as last_hit_at,
        count(*) as hits,
        max(limit_name) as limit_name,
        max(window_minutes) as window_minutes,
        max(resets_at) as resets_at,
        max(called_at) as resumed_at
    from hits
    asof left join (select agent as caller, owner as whose, called_at from calls)
        on agent = caller and owner = whose and occurred_at < called_at
    group by agent, owner, round(epoch(resets_at) / 600), if(hits.resets_at is null, called_at, null)
),

ended as (
    select
        *,
        least(resets_at, resumed_at, lead(hit_at) over (partition by agent, owner order by hit_at)) as ended_at
    from stops
)

select
    agent,  -- The agent that was stopped.
    nullif(owner, '') as person,  -- Whose it is, where a label was given.
    hit_at,  -- The first hit.
    hits,  -- How many times the agent was refused.
    limit_name,
    window_minutes,
    resets_at,
    resumed_at,  -- The agent's first answered call after the last hit.
    -- From the first hit to the reset, the next call or stop, or the cutoff. Null with neither a reset nor a call.
    if(ended_at is null, null, greatest(epoch(least(ended_at, cutoff)) - epoch(hit_at), 0))::bigint as stopped_seconds,
    session_id  -- The session of the first hit.
from ended
cross join stg_snapshot
order by hit_at, agent, person
