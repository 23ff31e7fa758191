"""The rolling store as tables for the views: all of its rows, or just the sums that the daily table needs."""

import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from tallybook.collecting.rolling.chunks import NAMED, OWNERS, json_lines
from tallybook.collecting.rolling.store import Part, Store
from tallybook.snapshot.loading import inline_rows, spooled_rows
from tallybook.snapshot.manifest import Manifest, unwritten_resources
from tallybook.snapshot.schema import DATED_BY, TABLES
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.workspace import cache
from tallybook_collectors.base import moment
from tallybook_collectors.common.sql import PARQUET, connect, literal, read_parquet
from tallybook_collectors.records import Instant

_CACHE = "tables"
_MOST_LOOSE_BYTES = 300_000
"""Of chunks that are read as JSON beside the cached Parquet, before that is made anew."""


class _Scratch:
    """A private folder that lasts as long as the tables that lie in it are in use."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tallybook-")).resolve()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def all_rows(store: Store, manifest: Manifest, small: Mapping[str, bytes]) -> StoredSnapshot:
    """A private copy, which no later update changes. `small` has the tables that belong to no session."""
    scratch = _Scratch()
    selects = {name: inline_rows(TABLES[name], lines) for name, lines in small.items()}
    for name, rows in _session_rows(store, scratch.path).items():
        is_due = f"epoch_us({DATED_BY[name]}) < {manifest.window.stop}" if name in DATED_BY else "true"
        where = f" where {is_due}" if store.head.latest >= manifest.window.stop else ""
        selects[name] = f"select * exclude (chunk) from ({rows}){where}"
    if "sessions" in selects:
        folders = store.head.projects.get("folders", {})
        names = ", ".join(f"({', '.join(map(literal, (folder, *place)))})" for folder, place in folders.items())
        selects["sessions"] = f"""
            select own.* replace (
                coalesce(name, if(project[1] = '{NAMED}', project[2:], null)) as project, number::bigint as checkout)
            from ({selects["sessions"]}) as own
            left join (values {names or "('', '', 0)"}) as names (folder, name, number) on folder = project"""
    return StoredSnapshot(store.folder, manifest, selects, sorted(scratch.path.iterdir()), scratch)


def spooled_snapshot(folder: Path, tables: Mapping[str, bytes], cutoff: Instant) -> StoredSnapshot:
    """Of these JSON lines."""
    selects = {}
    for name, lines in tables.items():
        (file := folder / f"{name}.jsonl").write_bytes(lines)
        selects[name] = spooled_rows(TABLES[name], [file])
    resources = unwritten_resources(Counter({name: lines.count(b"\n") for name, lines in tables.items()}))
    period = {"created": moment(cutoff), "cutoff": moment(cutoff), "since": None, "timezone": "UTC"}
    manifest = Manifest(**period, synthetic=None, sources=[], skipped=[], resources=resources)  # type: ignore[arg-type]
    return StoredSnapshot(folder, manifest, selects)


def _session_rows(store: Store, folder: Path) -> dict[str, str]:
    """SQL for each table, with the chunk that each row is from."""
    parts = {part.id: part for unit in store.units.values() if (part := unit.counted)}
    cached, tables = cache.load(_CACHE, str(store.folder)) or ({}, {})
    sound = {key for key, checksum in cached.items() if key in parts and parts[key].checksum == checksum}
    outdated = ", ".join(map(str, cached.keys() - sound))
    selects: dict[str, list[str]] = {}
    for name, content in tables.items():
        (file := folder / f"{name}.parquet").write_bytes(content)
        selects[name] = [f"from {read_parquet(file)}" + (f" where chunk not in ({outdated})" if outdated else "")]
    loose = [parts[key] for key in sorted(parts.keys() - sound)]
    for name, file in _write_lines(store, loose, folder).items():
        selects.setdefault(name, []).append(spooled_rows(TABLES[name], [file], "chunk"))
    joined = {name: " union all ".join(own) for name, own in selects.items()}
    if sum(part.size for part in loose) <= _MOST_LOOSE_BYTES:
        return joined
    files = _write_parquet(joined, folder)
    checksums = {key: part.checksum for key, part in parts.items()}
    cache.save(_CACHE, str(store.folder), (checksums, {name: file.read_bytes() for name, file in files.items()}))
    return {name: f"from {read_parquet(file)}" for name, file in files.items()}


def _write_lines(store: Store, parts: Iterable[Part], folder: Path) -> dict[str, Path]:
    streams: dict[str, IO[bytes]] = {}
    with ExitStack() as opened:
        for part in parts:
            for name, lines in json_lines(store.read(part)).items():
                if name != OWNERS:
                    if name not in streams:
                        streams[name] = opened.enter_context((folder / f"{name}.jsonl").open("wb"))
                    streams[name].write(lines.replace(b"}\n", b',"chunk":%d}\n' % part.id))
    return {name: Path(stream.name) for name, stream in streams.items()}


def _write_parquet(selects: Mapping[str, str], folder: Path) -> dict[str, Path]:
    """Two at a time, since DuckDB reads a small file on one core."""
    from concurrent.futures import ThreadPoolExecutor

    files, outdated = {name: folder / f"new-{name}.parquet" for name in selects}, list(folder.iterdir())

    def write(name: str) -> None:
        with closing(db.cursor()) as own:
            own.execute(f"copy ({selects[name]}) to {literal(files[name])} ({PARQUET})")

    with (
        closing(connect(memory_limit="500MB", temp_directory=str(folder / "spill"))) as db,
        ThreadPoolExecutor(2) as pool,
    ):
        list(pool.map(write, files))
    for file in outdated:
        file.unlink()
    return files
