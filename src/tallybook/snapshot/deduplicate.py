"""Leave one row for each key, credited to the session where it first happened, and only those in the period.

A collector reads file by file, and so hands over a fork's copies, a file's twin and rows that an earlier
snapshot has too. They share their originals' keys.
"""

from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.schema import EVENTS, TABLES
from tallybook_collectors.common.sql import one_of, within
from tallybook_collectors.registry import FINAL_AGENTS


def count_once(draft: Draft, period: range) -> None:
    window = within("occurred_at", period)
    draft.query(f"""
        create or replace table contested as {_contested("messages")};
        create or replace table standing as {_STANDING};
        create or replace table lost as {_losers("messages", "contested")}""")
    copies = f"from lost where session_id <> owner and {window}"
    draft.insert(
        "extra_rows", f"select distinct session_id || ':' || message_id, session_id, occurred_at, 'copy' {copies}"
    )
    losers = {name: "lost" if name == "messages" else f"({_losers(name, f'({_contested(name)})')})" for name in EVENTS}
    draft.remove({name: f"rowid in (select row from {losers[name]})" for name in EVENTS})

    draft.query(f"create or replace table settled as {_settled(period, window)}")
    idle = "session_id in (select session_id from standing anti join settled using (session_id))"
    draft.remove({"sessions": "true"} | dict.fromkeys(EVENTS, f"not {window} or {idle}"))
    draft.insert("sessions", "from settled")


def _contested(name: str) -> str:
    [key] = TABLES[name].unique
    return f"""
        select rowid as row, * from {name}
        where hash({key}) in (select hash({key}) from {name} group by all having count(*) > 1)"""


def _losers(name: str, contested: str) -> str:
    [key] = TABLES[name].unique
    return f"""
        select row, {key}, session_id, occurred_at, first(session_id) over rivals as owner
        from (select *, {KEPT} as is_stale from {contested})
        left join (select session_id, place from standing) using (session_id)
        window rivals as (partition by {key} order by {TABLES[name].prefer}, row)
        qualify row_number() over rivals > 1"""


# One row per session, the original of shared history first. A fork that says nothing of its origin seems to
# begin with its parent, so of the two, the original is the one that went on first where they part.
_STANDING = f"""
    with chosen as (
        select distinct on (session_id) * from sessions
        order by
            {KEPT} and parent_session_id is not null desc,
            parent_session_id is null,
            started_at,
            project is null,
            {KEPT},
            project,
            parent_session_id
    ),

    courses as (
        select session_id, list_sort(list(distinct occurred_at)) as course
        from messages
        semi join contested using (session_id)
        group by session_id
    )

    select chosen.*, row_number() over (order by kind = 'subagent', started_at, course, session_id) as place
    from chosen
    left join courses using (session_id)"""


def _settled(period: range, window: str) -> str:
    """Sessions with rows of their own, and a final agent's empty ones. One that lost messages is the winner's fork."""
    is_there = f"{within('started_at', period)} or session_id in (select session_id from extra_rows where {window})"
    return f"""
        with copies as (
            select session_id, arg_max(owner, (occurred_at, owner)) as origin, max(occurred_at) as last_at
            from lost
            where session_id <> owner and epoch_us(occurred_at) < {period.stop}
            group by session_id
        ),

        own as (
            select session_id, min(occurred_at) as first_at, bool_or({window}) as is_active
            from (
                select session_id, occurred_at from messages
                union all select session_id, occurred_at from model_usage
                union all select session_id, occurred_at from runs where error is not null
            )
            group by session_id
        )

        select
            session_id,
            agent,
            if(kind = 'root' and origin is not null, 'fork', kind),
            coalesce(parent_session_id, origin),
            project,
            if(started_at <= last_at, first_at, started_at),
            nullif(session_id in (select session_id from sessions where is_measured), false),
            checkout
        from standing
        left join copies using (session_id)
        left join own using (session_id)
        where is_active or ({one_of("agent", FINAL_AGENTS)} and ({is_there}))"""
