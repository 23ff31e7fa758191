"""Open a snapshot by its path. The rolling store is brought up to now first."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from tallybook.basics.progress import progress_bar
from tallybook.basics.zones import load_zone
from tallybook.snapshot.manifest import MANIFEST, read_manifest
from tallybook.snapshot.stored import StoredSnapshot, read_checked
from tallybook.workspace import places
from tallybook.workspace.changes import Changes
from tallybook.workspace.lock import locked, locked_if_possible
from tallybook_collectors.base import Context, instant

if TYPE_CHECKING:
    from tallybook.collecting.rolling.current import Rolling

Notify = Callable[[str], None]


def current_snapshot(folder: Path, notify: Notify) -> StoredSnapshot:
    if not is_rolling(folder):
        return read_checked(folder)
    with current_rolling(folder, notify) as rolling:
        for note in rolling.notes:
            notify(note)
        return rolling.tables()


def is_rolling(folder: Path) -> bool:
    """This machine's rolling store in any format, or a copy of one."""
    return places.is_store(folder) or (_is_own(folder) and (folder / MANIFEST).exists())


@contextmanager
def current_rolling(
    folder: Path, notify: Notify, zone: ZoneInfo | None = None, changes: Changes | None = None
) -> Iterator["Rolling"]:
    """Without a zone, it keeps the one that it has. A copy of a store is read as it is."""
    from tallybook.collecting.rolling.current import Rolling

    if not _is_own(folder) or (places.is_store(folder) and not os.access(folder, os.W_OK)):
        yield Rolling(folder, notify)
        return
    with locked(places.rolling_lock(), notify):
        rolling = Rolling(folder, notify)
        name = rolling.store.head.zone
        if not zone and not rolling.store.head.generation and (folder / MANIFEST).exists():
            name = (manifest := read_manifest(folder)).timezone
            places.choose_rolling(instant(manifest.created) * 1000)
        with progress_bar() as progress:
            context = Context(time.time_ns() // 1000, zone or load_zone(name), home=Path.home(), progress=progress)
            rolling.update(context, changes or Changes.load())
        yield rolling


@contextmanager
def stored_rolling(notify: Notify) -> Iterator["Rolling"]:
    """This machine's, as it was left."""
    from tallybook.collecting.rolling.current import Rolling

    with locked_if_possible(places.rolling_lock(), notify):
        yield Rolling(places.rolling_snapshot(), notify)


def check_store(folder: Path, notify: Notify) -> int:
    """Read every file of a rolling store, mend what is damaged, and return how many there are."""
    from tallybook.collecting.rolling.store import Store

    with locked_if_possible(places.rolling_lock(), notify):
        (store := Store(folder, notify)).mend()
        return len(store.files())


def _is_own(folder: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(places.rolling_snapshot())
