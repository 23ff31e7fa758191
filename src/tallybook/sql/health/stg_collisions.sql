-- One row per file that two sessions of a project wrote in sittings that overlap, at the write that made it so.
-- A session's subagents and continuations work for it, and do not collide with it.
with sittings as (
    select session_id, min(began_at) as began_at, max(ended_at) as ended_at
    from stg_stretches
    group by session_id, sitting
),

written as (
    select
        writes.session_id,
        project,
        subject as file,
        sittings.began_at,
        sittings.ended_at,
        min(occurred_at) as occurred_at,
        arg_min(message_id, (occurred_at, observation_id)) as message_id,
        count(*) as turns
    from (from observations where kind = 'write' and subject is not null) as writes
    inner join sessions using (session_id)
    asof inner join sittings on writes.session_id = sittings.session_id and writes.occurred_at >= sittings.began_at
    group by all
)

select
    later.session_id,
    later.occurred_at,
    later.message_id,
    earlier.session_id as other_session_id,
    later.file,
    later.turns + earlier.turns as turns
from written as later
inner join written as earlier
    on later.project = earlier.project
    and later.file = earlier.file
    and later.session_id <> earlier.session_id
    and (later.occurred_at, later.session_id) > (earlier.occurred_at, earlier.session_id)
    and later.began_at < earlier.ended_at
    and earlier.began_at < later.ended_at
where not exists (
    from stg_ancestors as line
    where line.works_for and line.session_id = later.session_id and line.ancestor_id = earlier.session_id
) and not exists (
    from stg_ancestors as line
    where line.works_for and line.session_id = earlier.session_id and line.ancestor_id = later.session_id
)
