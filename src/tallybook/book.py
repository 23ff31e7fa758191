"""An open snapshot: its tables and views in DuckDB. Nothing here reads a source, the clock or the network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from tallybook import views
from tallybook.engine import connect, file_literal, literal, read_parquet
from tallybook.snapshot.manifest import RESTORE, check_files, read_manifest
from tallybook.snapshot.schema import TABLES, Table
from tallybook.text import inert
from tallybook.times import local_text
from tallybook.zones import local_day_macro
from tallybook_collectors.base import InputError

if TYPE_CHECKING:
    import pandas as pd

_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)
_A_QUERY = re.compile(r"\s*(pivot|select|with|from)\b", re.IGNORECASE)
_ASKS_FOR_CATALOG = re.compile(r"\b(show|information_schema|duckdb_\w+|sqlite_master|query\w*)\b", re.IGNORECASE)


class Rows(NamedTuple):
    """A result with exact values: money stays decimal, and unknown is None."""

    columns: list[str]
    values: list[tuple[Any, ...]]

    def dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.values]


class Book:
    def __init__(self, path: Path, chosen_as: str | None = None) -> None:
        self.path, self.chosen_as = path, chosen_as
        self.manifest = read_manifest(path)
        check_files(path, self.manifest)
        self.name = path.resolve().name
        self._ready: set[str] = set()
        self._db = connect()
        with self._explained(str(path), RESTORE):
            self._db.execute(f"set timezone = {literal(self.manifest.timezone)}")
            self._db.execute(";".join([self._settings(), *map(self._table, TABLES.values())]))
            offsets = self._db.execute("select epoch_us(valid_from), offset_seconds from utc_offsets order by all")
            self._db.execute(local_day_macro(offsets.fetchall()))
            files = [path.resolve() / table.file for table in TABLES.values()]
            allowed = ", ".join(f"{literal(file)}, {file_literal(file)}" for file in files)
            self._db.execute(f"set allowed_paths = [{allowed}]; set enable_external_access = false")
            self._db.execute("set lock_configuration = true")

    @property
    def daily(self) -> pd.DataFrame:
        return self.sql("from daily")

    @property
    def cache_split(self) -> pd.DataFrame:
        return self.sql("from cache_split")

    @property
    def totals(self) -> pd.DataFrame:
        return self.sql("from totals")

    @property
    def models(self) -> pd.DataFrame:
        return self.sql("from models")

    @property
    def reconciliation(self) -> pd.DataFrame:
        return self.sql("from reconciliation")

    def sql(self, query: str) -> pd.DataFrame:
        """The result as a pandas frame, in which money is a float. `rows` keeps it decimal."""
        with self._running(query) as result:
            return result.df()

    def rows(self, query: str) -> Rows:
        with self._running(query) as result:
            return Rows([column[0] for column in result.description], result.fetchall())

    def row(self, query: str) -> dict[str, Any]:
        """The result of a query that gives exactly one row."""
        [only] = self.rows(query).dicts()
        return only

    @property
    def period(self) -> str:
        since, cutoff = self.manifest.since, self.manifest.cutoff
        start = f"since {local_text(since)}, " if since else ""
        return f"{start}cutoff {local_text(cutoff)}, {self.manifest.timezone}"

    def describe(self, name: str) -> str:
        lines = [f"Snapshot {name}", f"Fingerprint {self.manifest.short_fingerprint}, {self.period}"]
        return "\n".join(map(inert, [*lines, *(self.manifest.synthetic or "").splitlines()]))

    def __repr__(self) -> str:
        # The demo says what it is, and says the same however it was found, so that nbval can compare it.
        chosen = self.chosen_as and not self.manifest.synthetic
        return self.describe(f"{self.name} ({self.chosen_as})" if chosen else self.name)

    @contextmanager
    def _running(self, query: str) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._explained("query", "tallybook sql 'show tables' lists the tables and views."):
            kinds = [statement.type for statement in self._db.extract_statements(query)]
            is_pivot = kinds == [duckdb.StatementType.MULTI] and _A_QUERY.match(query)
            if not is_pivot and (not kinds or any(kind not in _READING for kind in kinds)):
                raise InputError("query: a snapshot can only be read.\nWrite a select, as in: select * from daily")
            words = set(re.findall(r"\w+", query.lower()))
            named = [name for name in views.definitions() if name in words or _ASKS_FOR_CATALOG.search(query)]
            for name in views.needed_for(named):
                if name not in self._ready:
                    # Each small view is worked out once. One with a row per call stays a view, to save memory.
                    kind = "view" if name == "priced_usage" else "table"
                    self._db.execute(f"create {kind} {name} as\n{views.definitions()[name]}")
                    self._ready.add(name)
            yield self._db.execute(query)

    @contextmanager
    def _explained(self, place: str, remedy: str) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise InputError(f"{place}: {error}\n{remedy}") from None

    def _settings(self) -> str:
        manifest = self.manifest
        return f"""
            create view stg_snapshot as select
                {literal(manifest.cutoff)}::timestamptz as cutoff,
                {literal(manifest.since)}::timestamptz as since,
                {manifest.holds("sessions")} as has_sessions,
                {manifest.holds("commits")} as has_commits,
                {sum(skipped.records for skipped in manifest.skipped)}::bigint as skipped_records"""

    def _table(self, table: Table) -> str:
        """A table or column that the snapshot lacks reads as not collected."""
        resource = next((resource for resource in self.manifest.resources if resource.name == table.name), None)
        stored = {field.name for field in resource.schema.fields} if resource else set()
        cells = (
            f'{f"stored.{c.name}" if c.name in stored else "null"}::{c.type.sql} as "{c.name}"' for c in table.columns
        )
        source = f"from {read_parquet(self.path.resolve() / table.file)} as stored" if resource else "where false"
        return f"create view {table.name} as select {', '.join(cells)} {source}"
