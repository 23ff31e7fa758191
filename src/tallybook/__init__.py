"""What AI agents did and what it cost, in numbers that come out the same next month."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from tallybook_collectors import InputError

if TYPE_CHECKING:
    from tallybook.query.book import Book

__all__ = ["InputError", "open"]


def open(path: str | os.PathLike[str] | None = None, *, demo: str = "hackathon") -> Book:
    """Open a snapshot and check it against its manifest. Raises InputError if it is missing or damaged.

    Without a path: `$TALLYBOOK_SNAPSHOT`, else the one that the command line would take, else the demo of that name.
    """
    from pathlib import Path

    from tallybook.collecting.first_use import ensure_own_snapshot
    from tallybook.collecting.opening import current_snapshot
    from tallybook.query.book import Book
    from tallybook.workspace.places import notebook_snapshot

    def notify(note: str) -> None:
        print(note, file=sys.stderr)

    if path is not None:
        return Book(current_snapshot(Path(path).expanduser(), notify))
    folder, chosen_as = notebook_snapshot(demo, lambda: ensure_own_snapshot(notify))
    return Book(current_snapshot(folder, notify), chosen_as)
