"""A snapshot's rows while they are being gathered, in DuckDB tables that spill to disk."""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tallybook.snapshot.fingerprint import RowSums, added, row_digest, sums_of, sums_query
from tallybook.snapshot.loading import Spool, record_cells, spooled_rows
from tallybook.snapshot.schema import EVENTS, TABLES, Table
from tallybook.snapshot.stored import StoredSnapshot
from tallybook_collectors.base import SpoolFile
from tallybook_collectors.common.sql import connect, read_parquet
from tallybook_collectors.records import Record

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

KEPT = "(part = 0)"
"""SQL that is true of a row from an earlier snapshot. Every other batch of rows has a `part` of its own."""

_MEMORY_BYTES = 200_000_000
_JOIN_BYTES, _KEPT_BYTES = 15, 170  # more for each row, and for each kept one
_SESSION_BYTES = 250  # sessions are sorted whole, and a service has one for each run
_SLICE = 10_000
_JOBS_IN_FLIGHT = 4


class Draft:
    """Takes records in any number, holding few in memory. Other threads load and fingerprint them meanwhile."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self.pool = ThreadPoolExecutor(2)
        self._db: DuckDBPyConnection | None = None
        self._connecting = threading.Lock()
        self._spool = Spool(scratch)
        self._sums: dict[str, list[RowSums]] = defaultdict(list)
        self._parts = count(1)
        self._has_kept = False
        self._filled: set[str] = set()  # most snapshots leave most tables empty, and even planning takes time
        self._unsummed: set[str] = set()  # as most kept rows go again, they are fingerprinted only at the end
        self._running: deque[Future[None]] = deque()

    def add(self, records: Sequence[Record]) -> None:
        for start in range(0, len(records), _SLICE):
            if self._spool.add(records[start : start + _SLICE]):
                self._make_room()
                self._flush(records[0].table)

    def add_spooled(self, spooled: SpoolFile) -> None:
        if spooled.file.endswith(".parquet"):  # its columns are the table's own
            rows = f"from {read_parquet(Path(spooled.file))}"
            self._running.append(self.pool.submit(self._insert, spooled.table, rows, next(self._parts)))
        elif self._spool.add_file(spooled):
            self._make_room()
            self._flush(spooled.table)

    def start_loading(self) -> None:
        for name in self._spool.tables():
            self._flush(name)

    def keep(self, earlier: StoredSnapshot, conditions: Mapping[str, str]) -> None:
        """Take in the rows of an earlier snapshot that meet their table's condition. They alone are then `KEPT`."""
        if self._has_kept:
            for name in TABLES:
                self.sums(name)
            self.query(";".join(f"update {name} set part = {next(self._parts)} where {KEPT}" for name in TABLES))
        self._has_kept = True
        resources = [one for one in earlier.manifest.resources if one.name in conditions and one.rows]
        for resource in sorted(resources, key=lambda resource: -resource.bytes):
            name, rows = resource.name, f"from {earlier.rows(resource.name)} where {conditions[resource.name]}"
            self._running.append(self.pool.submit(self._insert, name, rows, 0))
            self._unsummed.add(name)

    def make_room_for_joins(self) -> None:
        """Tables spill to disk, but not all that a join or a removal holds."""
        needs = (
            f"select count(*) * {_JOIN_BYTES} + count(*) filter {KEPT} * {_KEPT_BYTES} from {name}" for name in EVENTS
        )
        sessions = f"select count(*) * {_SESSION_BYTES} from sessions"
        more = sum(need for (need,) in self.query(" union all ".join([*needs, sessions])))
        self.query(f"set memory_limit = '{_MEMORY_BYTES + more}B'")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """On everything that has been added."""
        self._wait()
        return self._connection().execute(sql).fetchall()

    def stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        self._wait()
        with self.cursor() as db:
            db.execute(sql)
            while rows := db.fetchmany(_SLICE):
                yield from rows

    def records(self, name: str, source: str = "") -> list[Any]:
        """A table's rows, or those of a `source` that has its columns."""
        table = TABLES[name]
        return [table.record(*row) for row in self.query(f"select {record_cells(table)} from {source or name}")]

    def has_rows(self, name: str) -> bool:
        """False only if it has none."""
        self._wait()
        return name in self._filled

    def insert(self, name: str, rows: str) -> None:
        self._wait()
        self._insert(name, rows, next(self._parts))

    def remove(self, conditions: Mapping[str, str]) -> None:
        """From each table, the rows that meet its condition, which must not read another of them."""
        self._wait()
        for name in (name for name in conditions if name in self._filled):
            self._running.append(self.pool.submit(self._remove, TABLES[name], conditions[name]))
        self._wait()

    def replace(self, tables: Mapping[str, str]) -> None:
        """Each table by the rows of some SQL, which has its `part` too and must not read another of them."""
        self._wait()
        self._running.extend(self.pool.submit(self._replace, name, rows) for name, rows in tables.items())
        self._wait()

    def sums(self, name: str) -> RowSums:
        self._wait()
        if name in self._unsummed:
            self._sums[name] += self.query(sums_query(f"{name} where {KEPT}", TABLES[name].columns))
            self._unsummed.remove(name)
        return added(self._sums[name])

    def cursor(self) -> closing[DuckDBPyConnection]:
        return closing(self._connection().cursor())

    def meanwhile(self, job: Callable[[], object]) -> None:
        self.pool.submit(job)

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)
        if self._db:
            self._db.close()

    def _connection(self) -> DuckDBPyConnection:
        """Made late, so that a collector can fork its workers first, and so that they need not wait for it."""
        with self._connecting:
            if self._db is None:
                self._db = connect(memory_limit=f"{_MEMORY_BYTES}B", threads="1", temp_directory=str(self.scratch))
                self._db.execute(";".join(map(_definition, TABLES.values())))
            return self._db

    def _wait(self) -> None:
        self.start_loading()
        while self._running:
            self._running.popleft().result()

    def _make_room(self) -> None:
        """Keep a fast collector from filling the disk with rows that wait."""
        while self._running and (self._running[0].done() or len(self._running) >= _JOBS_IN_FLIGHT):
            self._running.popleft().result()

    def _flush(self, name: str) -> None:
        self._running.append(self.pool.submit(self._load, TABLES[name], self._spool.take(name), next(self._parts)))

    def _load(self, table: Table, files: list[Path], part: int) -> None:
        self._insert(table.name, spooled_rows(table, files), part)
        for file in files:
            file.unlink()

    def _insert(self, name: str, rows: str, part: int) -> None:
        self._filled.add(name)
        with self.cursor() as db:
            db.execute(f"insert into {name} select *, {part} from ({rows})")
            if part:
                self._sums[name] += db.execute(
                    sums_query(f"{name} where part = {part}", TABLES[name].columns)
                ).fetchall()

    def _replace(self, name: str, rows: str) -> None:
        with self.cursor() as db:
            db.execute(f"create or replace table {name} as from {rows}")
            self._sums[name] = db.execute(sums_query(name, TABLES[name].columns)).fetchall()
        self._unsummed.discard(name)

    def _remove(self, table: Table, where: str) -> None:
        digest = f"if({table.name in self._unsummed} and {KEPT}, null, {row_digest(table.columns)})"
        with self.cursor() as db:
            db.execute(f"delete from {table.name} where {where} returning {digest}")
            while digests := db.fetchmany(_SLICE):
                rows, high, low = sums_of([one for (one,) in digests if one])
                self._sums[table.name].append((-rows, -high, -low))


def _definition(table: Table) -> str:
    columns = ", ".join(f'"{column.name}" {column.type.sql}' for column in table.columns)
    return f"create table {table.name} ({columns}, part integer)"
