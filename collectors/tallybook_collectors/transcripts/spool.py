"""Hand many rows from a worker to the collection, as a file of JSON lines for each table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec

from tallybook_collectors.base import SpoolFile
from tallybook_collectors.records import Record

_SLICE = 5000


class SpoolWriter:
    def __init__(self, folder: Path | None) -> None:
        self._folder, self._encode = folder, msgspec.json.Encoder().encode_lines
        self._streams: dict[str, IO[bytes]] = {}

    def write(self, tables: Mapping[str, Sequence[Record]]) -> None:
        from tempfile import NamedTemporaryFile

        for name, rows in tables.items():
            if name not in self._streams:
                self._streams[name] = NamedTemporaryFile(dir=self._folder, delete=False)  # noqa: SIM115
            for start in range(0, len(rows), _SLICE):
                self._streams[name].write(self._encode(rows[start : start + _SLICE]))

    def files(self) -> list[SpoolFile]:
        return [SpoolFile(name, stream.name, stream.tell()) for name, stream in self._streams.items()]

    def close(self) -> None:
        for stream in self._streams.values():
            stream.close()
