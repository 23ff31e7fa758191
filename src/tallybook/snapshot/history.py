"""Join an earlier snapshot's rows to a draft's, so that history outlives its sources."""

from collections.abc import Collection

from tallybook.snapshot.counters import join_counters
from tallybook.snapshot.deduplicate import count_once
from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.honcho_runs import drop_duplicate_runs
from tallybook.snapshot.rollbacks import shrink_rollbacks, totals_at_rollbacks
from tallybook.snapshot.schema import BY_SESSION, COUNTERS, EVENTS, TABLES
from tallybook.snapshot.stored import StoredSnapshot
from tallybook_collectors.common.sql import one_of, within
from tallybook_collectors.registry import AGENTS, FINAL_AGENTS

EVERYTHING = {name: "true" for name, table in TABLES.items() if table.union != "replace"}


def sessions_within(earlier: StoredSnapshot, window: range, places: Collection[str] | None = None) -> dict[str, str]:
    """The conditions that choose a snapshot's sessions and their rows: of these stores, and from before the cutoff."""
    later = f"select session_id from {earlier.rows('sessions')} where epoch_us(started_at) >= {window.stop}"
    chosen = f"session_id not in ({later})"
    if places is not None:
        held = f"select session_id from {earlier.rows('session_sources')} where {one_of('place', places)}"
        chosen += f" and session_id in ({held})"
    return (
        dict.fromkeys(BY_SESSION, chosen)
        | dict.fromkeys(EVENTS, f"{chosen} and {within('occurred_at', window)}")
        | {"token_counters": f"{chosen} and coalesce(epoch_us(first_seen_at), 0) < {window.stop}"}
    )


def carry_over(
    draft: Draft, earlier: StoredSnapshot, conditions: dict[str, str], window: range, is_from_sources: bool = True
) -> None:
    """Afterwards each row is there once. Where nothing was lost since, the draft is as it was.

    A draft that was read from the sources has the say on the rows that it has. One of other snapshots does not.
    """
    if conditions is not EVERYTHING:
        conditions = _without_unchanged(draft, earlier, conditions)
    draft.keep(earlier, conditions)
    draft.make_room_for_joins()
    drop_duplicate_runs(draft)
    rollbacks = totals_at_rollbacks(draft)
    is_final = one_of("agent", FINAL_AGENTS)
    [(forks, finals, repositories)] = draft.query(f"""
        create or replace table copied as {_copied(is_final)};
        select
            (select count(*) from copied),
            (select count(*) from sessions where not {KEPT} and {is_final})
                + (select count(*) from model_usage where not {KEPT} and {is_final}),
            (select count(*) from repositories where not {KEPT})""")
    if forks:
        period = within("occurred_at", earlier.manifest.window)
        draft.remove({name: f"rowid in (select {name}.rowid from {name} {_COPIES} and {period})" for name in EVENTS})
    if finals:
        join_counters(draft, earlier, window)
    if earlier.manifest.window.stop > window.stop:
        draft.remove(_AFTER_THE_CUTOFF)
    draft.remove({"observations": _MEASURED_AGAIN})
    if is_from_sources:
        _drop_corrected(draft)
    if repositories and "commits" in conditions:
        _replace_repositories(draft)
    count_once(draft, window)
    shrink_rollbacks(draft, rollbacks)


def drop_orphans(draft: Draft) -> None:
    """What speaks of a session that is not there, and what an earlier snapshot said too."""
    absent = "session_id not in (select session_id from sessions union all select session_id from model_usage)"
    repeated = "rowid not in (select max(rowid) from session_sources group by session_id, place)"
    draft.remove(dict.fromkeys(COUNTERS, absent) | {"session_sources": f"{absent} or {repeated}"})


# A snapshot with a later cutoff knows how a call or reply ended, which was not yet so at this one.
_AFTER_THE_CUTOFF = {
    "tool_calls": f"{KEPT} and tool_call_id in (select tool_call_id from tool_calls where not {KEPT})",
    "model_usage": f"{KEPT} and usage_id in (select message_id from messages where not {KEPT})",
}
# A reply that seemed to imitate a call may since have made one. What a tool's output showed stays: agents prune that.
_MEASURED_AGAIN = f"""{KEPT} and kind in ('pseudo_tool_call', 'commit_claim') and message_id in (
    select message_id from messages semi join (from sessions where is_measured and not {KEPT}) using (session_id)
    where not {KEPT})"""
_COPIES = f"inner join copied using (session_id) where occurred_at <= until and is_kept <> {KEPT}"


def _drop_corrected(draft: Draft) -> None:
    """An agent may have corrected a count, and a release may read a row as another kind, or as no call at all."""
    keyed = one_of("agent", (agent.name for agent in AGENTS if not agent.is_final))
    draft.query(f"""
        create or replace table reread as
        select hash(session_id, key) as row, bool_or(is_blank) as is_blank, bool_or(is_message) as is_message
        from (
            select session_id, message_id as key, false as is_blank, true as is_message from messages where not {KEPT}
            union all select session_id, row_id, false, false from extra_rows where not {KEPT}
            union all select session_id, usage_id, output_tokens is null, false from model_usage where not {KEPT})
        where session_id in (select session_id from sessions where not {KEPT} and {keyed})
        group by all""")
    draft.remove(
        {
            "messages": f"{KEPT} and hash(session_id, message_id) in (select row from reread where not is_message)",
            "extra_rows": f"{KEPT} and hash(session_id, row_id) in (select row from reread where is_message)",
            "model_usage": f"{KEPT} and hash(session_id, usage_id) in (select row from reread where not is_blank)",
        }
    )


def _without_unchanged(draft: Draft, earlier: StoredSnapshot, conditions: dict[str, str]) -> dict[str, str]:
    """Most sessions are in the draft just as they were, and their messages need not be taken in a second time."""
    bulky, period = ("messages", "extra_rows", "tool_calls"), within("occurred_at", earlier.manifest.window)
    sides: list[str] = []
    for name in ("sessions", *bulky):
        row = f"hash({', '.join(column.name for column in TABLES[name].columns)})"
        sides += (
            f"select session_id, {sign} * sum({row}) as size from {rows} where {chosen} group by session_id"
            for sign, rows, chosen in (
                (1, earlier.rows(name), conditions[name]),
                (-1, name, period if name in bulky else "true"),
            )
        )
    draft.query(f"""
        create or replace table unchanged as
        select session_id from ({" union all ".join(sides)}) group by session_id having sum(size) = 0""")
    return conditions | {name: f"{conditions[name]} and session_id not in (from unchanged)" for name in bulky}


def _copied(is_final: str) -> str:
    """A fork's copies look like originals to the side that lacks its parent. The other has the say up to the last."""
    return f"""
        with copies as (
            select session_id, {KEPT} as is_kept, count(*) as copies, max(occurred_at) as last_at
            from extra_rows where kind = 'copy' group by all
        ),

        sides as (
            select
                session_id,
                is_kept,
                if(kind = 'fork', coalesce(copies, 0), 0) as copies,
                greatest(started_at - interval 1 microsecond, last_at) as until
            from (select *, {KEPT} as is_kept from sessions where not {is_final})
            left join copies using (session_id, is_kept)
        )

        select session_id, arg_max(is_kept, copies) as is_kept, arg_max(until, copies) as until
        from sides
        group by session_id
        having max(copies) > min(copies) and count(distinct is_kept) = 2"""


def _replace_repositories(draft: Draft) -> None:
    """Amended and rebased commits must not count twice, so only a repository that was not read again is kept."""
    draft.query(f"""
        create or replace table found as select distinct repo from repositories where not {KEPT};
        create or replace table replaced as
        select sha from commits where not {KEPT} or repo in (select repo from found)""")
    is_replaced = f"{KEPT} and sha in (select sha from replaced)"
    is_found = f"{KEPT} and repo in (select repo from found)"
    draft.remove(
        {"commits": is_replaced, "commit_states": is_replaced, "repositories": is_found, "other_commits": is_found}
    )
