"""Some agents give a fork's copies new ids, so that they pass for originals unless the real ones are read too."""

from msgspec import structs

from tallybook.snapshot.deduplicate import drop_outside
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.schema import EVENTS
from tallybook_collectors.records import ExtraRow

# A call that is older than its session, and that an older session has too, shows that the one copied from the other.
_FORKS = """
    with calls as (
        select session_id, sessions.agent, started_at, occurred_at, model, uncached_input_tokens, cache_read_tokens
        from model_usage inner join sessions using (session_id)
        where basis = 'call'
    )

    select copy.session_id, copy.started_at, original.session_id as original_id, max(occurred_at) as last_at
    from (from calls where occurred_at < started_at) as copy
    inner join calls as original using (agent, occurred_at, model, uncached_input_tokens, cache_read_tokens)
    where (original.started_at, original.session_id) < (copy.started_at, copy.session_id)
    group by all"""


def drop_renamed_copies(draft: Draft, window: range) -> None:
    """For a draft that has taken in other snapshots. A copy keeps its original's time, and is known by that."""
    parents = dict(
        draft.query(f"""
            create or replace table forks as {_FORKS};
            select session_id, arg_max(original_id, (last_at, original_id)) from forks group by session_id""")
    )
    if not parents:
        return
    marks = draft.query(f"""
        select message_id, session_id, epoch_us(occurred_at) from messages
        where role <> 'tool' and {_is_copy("messages")}
        union select row_id, session_id, epoch_us(occurred_at) from extra_rows where {_is_copy("extra_rows")}""")
    is_fork = "session_id in (select session_id from forks) and kind <> 'subagent' and parent_session_id is null"
    forks = draft.records("sessions", f"sessions where {is_fork}")
    draft.remove({name: _is_copy(name) for name in EVENTS} | {"sessions": is_fork})
    draft.add([ExtraRow(key, session_id, at, "copy") for key, session_id, at in marks])
    draft.add([structs.replace(one, kind="fork", parent_session_id=parents[one.session_id]) for one in forks])
    drop_outside(draft, window)


def _is_copy(table: str) -> str:
    return f"""(session_id, occurred_at) in (
        select (forks.session_id, original.occurred_at)
        from forks inner join {table} as original on original.session_id = forks.original_id
        where original.occurred_at < forks.started_at)"""
