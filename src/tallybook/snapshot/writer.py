"""Write a snapshot, which appears whole or not at all."""

import os
import secrets
import shutil
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
import msgspec

from tallybook.engine import connect, file_literal, literal, read_parquet
from tallybook.snapshot.fingerprint import RowSums, row_sums, table_fingerprint
from tallybook.snapshot.manifest import MANIFEST, Field, Manifest, Resource, Schema, encode_manifest, file_hash
from tallybook.snapshot.schema import TABLES, Table
from tallybook_collectors.base import InputError
from tallybook_collectors.records import Record

_PART_BYTES = 8 << 20
_SLICE = 10_000
_PARTS_IN_FLIGHT = 3
_DRAFT = ".tallybook-draft-"
_ABANDONED_SECONDS = 24 * 3600


class Draft:
    """Takes records in any number, holding few in memory. A second thread converts and fingerprints them."""

    def __init__(self, folder: Path, db: duckdb.DuckDBPyConnection, pool: ThreadPoolExecutor) -> None:
        self.folder, self.db, self._pool = folder, db, pool
        self._scratch = folder / "scratch"
        self._scratch.mkdir()
        self._encoder = msgspec.json.Encoder()
        self._buffers: dict[str, bytearray] = defaultdict(bytearray)
        self._parts: dict[str, dict[Path, Future[RowSums]]] = defaultdict(dict)
        self._running: deque[Future[RowSums]] = deque()

    def add(self, records: Sequence[Record]) -> None:
        for start in range(0, len(records), _SLICE):
            buffer = self._buffers[records[0].table]
            buffer += self._encoder.encode_lines(records[start : start + _SLICE])
            if len(buffer) > _PART_BYTES:
                self._flush(records[0].table)

    def rows_so_far(self, name: str) -> str:
        """SQL, for `db`, that reads what has been added to a table."""
        if self._buffers[name] or not self._parts[name]:
            self._flush(name)
        for sums in self._parts[name].values():
            sums.result()
        return read_parquet(*self._parts[name])

    def write_tables(self) -> list[Resource]:
        self.db.execute("set threads = 2")  # until now the collector needed the other core
        return [self._write(table) for table in TABLES.values()]

    def write_manifest(self, manifest: Manifest) -> None:
        shutil.rmtree(self._scratch)
        (self.folder / MANIFEST).write_bytes(encode_manifest(manifest))
        for path in self.folder.iterdir():
            with path.open("rb+") as stream:
                os.fsync(stream.fileno())

    def _flush(self, name: str) -> None:
        while len(self._running) >= _PARTS_IN_FLIGHT:
            self._running.popleft().result()
        part = self._scratch / f"{name}-{len(self._parts[name])}.parquet"
        part.with_suffix(".json").write_bytes(self._buffers.pop(name, b""))
        self._parts[name][part] = self._pool.submit(self._convert, TABLES[name], part)
        self._running.append(self._parts[name][part])

    def _convert(self, table: Table, part: Path) -> RowSums:
        lines = part.with_suffix(".json")
        spooled = ", ".join(f"{literal(column.name)}: {literal(column.type.spooled)}" for column in table.columns)
        stored = ", ".join(f'{c.type.stored.format(f"line.{c.name}")} as "{c.name}"' for c in table.columns)
        with closing(self.db.cursor()) as db:
            source = f"read_ndjson({file_literal(lines)}, columns = {{{spooled}}}, hive_partitioning = false) as line"
            db.execute(
                f"copy (select {stored} from {source}) to {literal(part)} (format parquet, compression uncompressed)"
            )
            lines.unlink()
            return row_sums(db, read_parquet(part), table.columns)

    def _write(self, table: Table) -> Resource:
        path, source = self.folder / table.file, self.rows_so_far(table.name)
        self.db.execute(f"copy (from {source}) to {literal(path)} (format parquet, compression zstd)")
        sums = [part.result() for part in self._parts[table.name].values()]
        fields = [Field(column.name, column.type.frictionless) for column in table.columns]
        return Resource(
            name=table.name,
            path=table.file,
            format="parquet",
            rows=sum(rows for rows, _, _ in sums),
            bytes=path.stat().st_size,
            hash=file_hash(path),
            fingerprint=table_fingerprint(table.columns, sums) if table.pinned else None,
            schema=Schema(fields, [list(table.unique)]),
        )


@contextmanager
def drafting(destination: Path) -> Iterator[Draft]:
    """A hidden folder beside `destination`, which takes its name only once the block has succeeded."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination}: already exists, and a snapshot is never replaced.\nGive --out a new folder.")
    target = destination.resolve()
    folder = target.with_name(f"{_DRAFT}{secrets.token_hex(6)}")
    try:
        folder.mkdir(parents=True)
        _clear_abandoned(target.parent)
        db = connect(memory_limit="200MB", threads="1", temp_directory=str(folder / "scratch"))
        with closing(db), ThreadPoolExecutor(1) as pool:
            yield Draft(folder, db, pool)
        if target.exists():
            target.rmdir()
        folder.rename(target)
    except (OSError, duckdb.IOException) as error:
        if isinstance(error, OSError) and error.filename and _DRAFT not in str(error.filename) and folder.exists():
            raise  # a source's fault
        cause = error.strerror if isinstance(error, OSError) else str(error).rpartition(": ")[2]
        remedy = "Free some space, or give --out a folder that you may write to."
        raise InputError(f"{destination}: cannot be written: {cause}.\n{remedy}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    """A collection that was killed leaves its draft behind."""
    for draft in parent.glob(f"{_DRAFT}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(draft)
