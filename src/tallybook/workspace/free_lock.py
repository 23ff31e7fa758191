"""Take the rolling store's lock only if that needs no waiting."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tallybook.workspace.lock import _taken, _unusable


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    try:
        db = sqlite3.connect(path, timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise _unusable(path, error) from error
    with closing(db):
        yield _taken(db, path)
