"""What an earlier run learned from files that have not changed since."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Stamp = tuple[Any, ...]
"""Differs whenever the files that it was taken of do. Take it before reading them."""


@dataclass
class Memory:
    """An empty one, which every collection but the rolling one has, makes the collectors read everything.

    A collector that recalls a file need not yield its rows again: the snapshot being updated holds them.
    """

    known: dict[str, tuple[Stamp, Any]] = field(default_factory=dict)
    kept: dict[str, tuple[Stamp, Any]] = field(default_factory=dict)

    def recall(self, key: str, stamp: Stamp) -> Any:
        """What was kept under this key and stamp, which is then kept again; else None."""
        earlier, value = self.known.get(key, (None, None))
        if earlier != stamp:
            return None
        self.keep(key, stamp, value)
        return value

    def keep(self, key: str, stamp: Stamp, value: object) -> None:
        """Only for what a later cutoff would read the same way."""
        self.kept[key] = stamp, value

    def outdated(self, key: str) -> Any:
        """What was kept under this key, whatever has changed since."""
        return self.known.get(key, (None, None))[1]


def file_stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def stamp_of(paths: Iterable[Path]) -> Stamp:
    """Of those that exist."""
    stamps = []
    for path in paths:
        try:
            stamps.append((str(path), *file_stamp(path.stat())))
        except OSError:
            continue
    return tuple(stamps)


def database_stamp(path: Path) -> Stamp:
    """With its WAL. Merely reading a database can create an empty one, or touch its status time."""
    wal = stamp_of([Path(f"{path.resolve()}-wal")])
    return *stamp_of([path]), *((size, modified) for _, size, modified, *_ in wal if size)
