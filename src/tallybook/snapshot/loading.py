"""Records on their way into DuckDB, which reads them fastest as files of JSON lines."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import msgspec

from tallybook.snapshot.schema import COUNT, INSTANT, Column, Table
from tallybook_collectors.base import SpoolFile
from tallybook_collectors.common.sql import file_literal, literal
from tallybook_collectors.records import Record

_BUFFER_BYTES = 4 << 20
_SPOOLED_BYTES = 12 << 20


class Spool:
    """What waits to be loaded, by table. Adding says whether enough waits to be worth loading."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        self._encoder = msgspec.json.Encoder()
        self._buffers: dict[str, bytearray] = defaultdict(bytearray)
        self._files: dict[str, list[SpoolFile]] = defaultdict(list)

    def add(self, records: Sequence[Record]) -> bool:
        self._buffers[records[0].table] += self._encoder.encode_lines(records)
        return len(self._buffers[records[0].table]) > _BUFFER_BYTES

    def add_file(self, file: SpoolFile) -> bool:
        self._files[file.table].append(file)
        return self._size(file.table) > _SPOOLED_BYTES

    def tables(self) -> list[str]:
        """Those with rows that wait, the most first."""
        return sorted({*self._files, *self._buffers}, key=self._size, reverse=True)

    def take(self, name: str) -> list[Path]:
        files = [Path(spooled.file) for spooled in self._files.pop(name, ())]
        if name in self._buffers:
            files.append(self._folder / f"{next(self._numbers)}.json")
            files[-1].write_bytes(self._buffers.pop(name))
        return files

    def _size(self, name: str) -> int:
        return sum(file.size for file in self._files.get(name, ()))


def spooled_rows(table: Table, files: Sequence[Path], extra: str | None = None) -> str:
    """SQL that reads such files, with a last column for the number that each line has under the name `extra`."""
    table = table._replace(columns=(*table.columns, Column(extra, COUNT, "", extra))) if extra else table
    spooled = ", ".join(f"{literal(one.spooled_name)}: {literal(one.type.spooled)}" for one in table.columns)
    source = f"read_ndjson([{', '.join(map(file_literal, files))}], columns = {{{spooled}}}, hive_partitioning = false)"
    return f"select {_stored_cells(table)} from {source} as line"


def inline_rows(table: Table, lines: bytes) -> str:
    """SQL that holds such lines itself."""
    shape = msgspec.json.encode([{one.spooled_name: one.type.spooled for one in table.columns}]).decode()
    listed = literal(f"[{lines.decode().rstrip().replace(chr(10), ',')}]")
    return f"select {_stored_cells(table)} from (select unnest(from_json({listed}, {literal(shape)})) as line)"


def _stored_cells(table: Table) -> str:
    return ", ".join(
        one.type.stored.format(f'line."{one.spooled_name}"') + f' as "{one.name}"' for one in table.columns
    )


def record_cells(table: Table) -> str:
    """SQL for the values that make a row a record again."""
    return ", ".join(f'epoch_us("{one.name}")' if one.type is INSTANT else f'"{one.name}"' for one in table.columns)
