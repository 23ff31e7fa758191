"""Leave one row for each key, credited to the session where it first happened, and only those in the period.

A collector reads file by file, and so hands over a fork's copies, a file's twin and rows that an earlier
snapshot has too. They share their originals' keys.
"""

from collections.abc import Sequence

from tallybook.engine import one_of
from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.schema import TABLES
from tallybook_collectors.base import Context

DATED = ("messages", "extra_rows", "tool_calls", "model_usage")

# A row that an earlier snapshot credited to a session stays there, in the form that was read last.
_BEST_FIRST = {
    "messages": "was_kept desc, place, is_stale, occurred_at",
    "extra_rows": "was_kept desc, place, is_stale, occurred_at",
    "tool_calls": "was_kept desc, place, failed is null, is_stale, occurred_at",
    "model_usage": "is_stale, output_tokens desc nulls last, was_kept desc, place, occurred_at",
}


def count_once(draft: Draft, context: Context, final_agents: Sequence[str]) -> None:
    """`final_agents` are those whose sessions count even with no row of their own."""
    window = f"epoch_us(occurred_at) between {context.window.start} and {context.cutoff - 1}"
    draft.query(f"""
        create table contested as {_contested("messages")};
        create table standing as {_STANDING};
        create table lost as {_losers("messages", "contested")}""")
    copies = f"from lost where session_id <> owner and {window}"
    draft.insert(
        "extra_rows", f"select distinct session_id || ':' || message_id, session_id, occurred_at, 'copy' {copies}"
    )
    losers = {name: "lost" if name == "messages" else f"({_losers(name, f'({_contested(name)})')})" for name in DATED}
    draft.remove({name: f"rowid in (select row from {losers[name]})" for name in DATED})

    draft.query(f"create table settled as {_settled(context, window, final_agents)}")
    idle = "session_id in (select session_id from standing anti join settled using (session_id))"
    draft.remove({"sessions": "true"} | dict.fromkeys(DATED, f"not {window} or {idle}"))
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
        from (
            select *, bool_or({KEPT}) over same as was_kept, {KEPT} and count(*) over same > 1 as is_stale
            from {contested}
            window same as (partition by {key}, session_id)
        )
        left join (select session_id, place from standing) using (session_id)
        window rivals as (partition by {key} order by {_BEST_FIRST[name]}, row)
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


def _settled(context: Context, window: str, final_agents: Sequence[str]) -> str:
    """The sessions that have rows of their own. One that lost messages to another is a fork of it."""
    return f"""
        with copies as (
            select session_id, arg_max(owner, (occurred_at, owner)) as origin, max(occurred_at) as last_at
            from lost
            where session_id <> owner and epoch_us(occurred_at) < {context.cutoff}
            group by session_id
        ),

        own as (
            select session_id, min(occurred_at) as first_at, bool_or({window}) as is_active
            from (
                select session_id, occurred_at from messages
                union all select session_id, occurred_at from model_usage
            )
            group by session_id
        )

        select
            session_id,
            agent,
            if(kind = 'root' and origin is not null, 'fork', kind),
            coalesce(parent_session_id, origin),
            project,
            if(started_at <= last_at, first_at, started_at)
        from standing
        left join copies using (session_id)
        left join own using (session_id)
        where is_active or {one_of("agent", final_agents)}"""
