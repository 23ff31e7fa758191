"""Take over a rolling snapshot of format 1, whole. Its files go only once the store has all of their rows."""

import heapq
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from tallybook.collecting.rolling.chunks import KEPT_UNIT, NAMED, Rows
from tallybook.collecting.rolling.packing import pack
from tallybook.collecting.rolling.store import Store, Unit
from tallybook.collecting.rolling.sums import Summer
from tallybook.collecting.rolling.writing import write_units
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.loading import record_cells
from tallybook.snapshot.manifest import MANIFEST, DamagedSnapshot
from tallybook.snapshot.schema import BY_SESSION, TABLES
from tallybook.snapshot.stored import StoredSnapshot, read_whole
from tallybook_collectors.base import InputError
from tallybook_collectors.repos.git.ledger import ledger_of


def take_over(store: Store, summer: Summer) -> None:
    folder = store.folder
    aside = folder.with_name(f".{folder.name}-replaced")
    if aside.exists() and not folder.exists():  # that release was killed between its two renames
        aside.rename(folder)
    if not store.head.generation and folder.exists() and any(folder.glob("*.parquet")):
        _read(store, _opened(folder), summer)
    for file in (MANIFEST, *(table.file for table in TABLES.values())) if store.head.generation else ():
        (folder / file).unlink(missing_ok=True)
    shutil.rmtree(aside, ignore_errors=True)


def _opened(folder: Path) -> StoredSnapshot:
    try:
        return read_whole(folder)
    except DamagedSnapshot as error:
        remedy = "Restore it from a backup, or move it away to begin again."
        risk = "It may hold sessions that the agents have deleted, so it is left as it is."
        raise InputError("\n".join([*error.faults, f"{risk} {remedy}"])) from error


def _read(store: Store, snapshot: StoredSnapshot, summer: Summer) -> None:
    """Each session becomes a unit that is gone, whose rows pass to whichever unit is found to have that session."""
    head, manifest, packs = store.head, snapshot.manifest, {}
    with tempfile.TemporaryDirectory() as scratch, closing(Draft(Path(scratch), Path(scratch))) as draft:
        for session_id, rows in _sessions(draft, snapshot):
            for session in rows["sessions"]:
                session.project = session.project and NAMED + session.project
            if holder := rows["sessions"] or rows["model_usage"]:
                store.save(unit := Unit(len(store.units), holder[0].agent, KEPT_UNIT + session_id.encode()))
                packs[unit.number] = pack(summer, rows)
        names = ("commits", "commit_states", "other_commits", "repositories")
        ledger = ledger_of(*(draft.records(name, snapshot.rows(name)) for name in names))
    write_units(store, packs, summer, lambda *_: None)
    for source in (source for source in manifest.sources if source.holds == "sessions"):
        head.places[source.kind], head.read_until[source.kind] = set(source.places), manifest.window.stop
        doubts = (one for one in manifest.skipped if one.source == source.kind and one.code == "unreadable")
        skipped = tuple((one.reason, one.records) for one in doubts)
        store.save(Unit(len(store.units), source.kind, KEPT_UNIT, skipped=skipped))
    head.zone = manifest.timezone
    store.save_state("git", ledger)
    store.commit(manifest.window.stop)


def _sessions(draft: Draft, snapshot: StoredSnapshot) -> Iterator[tuple[str, Rows]]:
    def rows_of(name: str) -> Iterator[Any]:
        query = f"select {record_cells(TABLES[name])} from {snapshot.rows(name)} order by session_id"
        return (TABLES[name].record(*cells) for cells in draft.stream(query))

    draft.query("set memory_limit = '2GB'")
    merged = heapq.merge(*map(rows_of, BY_SESSION), key=lambda row: row.session_id)
    for session_id, group in groupby(merged, lambda row: row.session_id):
        rows: Rows = defaultdict(list)
        for row in group:
            rows[row.table].append(row)
        yield session_id, rows
