"""Leave a draft with one row for each key, and only those in the period. Only rivals leave DuckDB, a few at a time."""

from collections.abc import Iterator
from itertools import groupby

import msgspec

from tallybook.snapshot.copies import Copies, Rival, best_session
from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.loading import record_cells
from tallybook.snapshot.schema import EVENTS, TABLES
from tallybook_collectors.common.sql import literal, one_of, within
from tallybook_collectors.registry import FINAL_AGENTS

_WORK = """(
    select session_id, occurred_at from messages
    union all select session_id, occurred_at from model_usage
    union all select session_id, occurred_at from runs where error is not null)"""


def count_once(draft: Draft, period: range) -> None:
    contested = _contested(draft, ["sessions", *EVENTS])
    copies = Copies(period, _courses(draft) if "messages" in contested else {})
    if "sessions" in contested:
        best = [best_session(rivals) for rivals in _rivals(draft, "sessions")]
        draft.remove({"sessions": "rowid in (select row from contested where is_twin or is_rival)"})
        draft.add(best)
    for name in EVENTS:
        if name in contested or (name == "extra_rows" and copies.copy_rows and _contested(draft, [name])):
            _drop_losers(draft, name, copies)
    _mark_forks(draft, copies)
    drop_outside(draft, period)


def _contested(draft: Draft, names: list[str]) -> set[str]:
    """The tables in which two rows may share a key."""
    counts = (
        f"select '{name}' from {name} having count(*) > count(distinct hash({TABLES[name].unique[0]}))"
        for name in names
        if draft.has_rows(name)
    )
    return {name for (name,) in draft.query(" union all ".join([*counts, "select '' where false"]))}


def _courses(draft: Draft) -> dict[str, list[int]]:
    shared = "select hash(message_id) from messages group by all having min(hash(session_id)) < max(hash(session_id))"
    query = f"""
        select session_id, list_sort(list(distinct epoch_us(occurred_at))) from messages
        where session_id in (select session_id from messages where hash(message_id) in ({shared}))
        group by session_id"""
    return dict(draft.query(query))


def _rivals(draft: Draft, name: str) -> Iterator[list[Rival]]:
    """Those of each key. Rows that are alike in every column need no rule: all but one are twins, and just go."""
    table = TABLES[name]
    [key], columns = table.unique, ", ".join(f'"{column.name}"' for column in table.columns)
    first = f"is_kept {'desc' if name == 'sessions' else ''}, row"
    draft.query(f"""
        create or replace table contested as
        select *, count(*) filter (not is_twin) over (partition by {key}) > 1 as is_rival
        from (
            select rowid as row, {KEPT} as is_kept, *,
                row_number() over (partition by {columns} order by {first}) > 1 as is_twin
            from {name}
            where hash({key}) in (select hash({key}) from {name} group by all having count(*) > 1))""")
    query = f"select {key}, is_kept, row, {record_cells(table)} from contested where is_rival and not is_twin"
    rows = draft.stream(f"{query} order by min({table.dated_by}) over (partition by {key}), {key}, row")
    return (
        [Rival(table.record(*cells), is_kept, row) for _, is_kept, row, *cells in group]
        for _, group in groupby(rows, lambda row: row[0])
    )


def _drop_losers(draft: Draft, name: str, copies: Copies) -> None:
    groups = _rivals(draft, name)
    involved = "sessions semi join (from contested where is_rival) using (session_id)"
    copies.sessions.update((row.session_id, row) for row in draft.records("sessions", involved))
    lost = msgspec.json.encode([loser.where for rivals in groups for loser in copies.losers(rivals)]).decode()
    draft.remove({name: f"rowid in (select row from contested where is_twin union all {_listed(lost, 'bigint')})"})
    if name == "messages":
        draft.add(list(copies.copy_rows.values()))


def _mark_forks(draft: Draft, copies: Copies) -> None:
    if not copies.last_copies:
        return
    is_fork = f"session_id in ({_listed(msgspec.json.encode(list(copies.last_copies)).decode(), 'varchar')})"
    firsts = draft.query(f"select session_id, epoch_us(min(occurred_at)) from {_WORK} where {is_fork} group by all")
    draft.remove({"sessions": f"{is_fork} and session_id in (select session_id from {_WORK})"})
    draft.add([copies.as_fork(copies.sessions[key], at) for key, at in firsts if key in copies.sessions])


def drop_outside(draft: Draft, period: range) -> None:
    """A session stays if it has rows of its own in the period. A final agent's may be empty."""
    window = within("occurred_at", period)
    is_there = f"{within('started_at', period)} or session_id in (select session_id from extra_rows where {window})"
    draft.query(f"""
        create or replace table idle as
        select session_id from sessions anti join (from {_WORK} where {window}) using (session_id)
        where not ({one_of("agent", FINAL_AGENTS)} and ({is_there}))""")
    is_idle = "session_id in (from idle)"
    draft.remove({"sessions": is_idle} | dict.fromkeys(EVENTS, f"not {window} or {is_idle}"))


def _listed(values: str, kind: str) -> str:
    return f"""select unnest(from_json({literal(values)}, '["{kind}"]'))"""
