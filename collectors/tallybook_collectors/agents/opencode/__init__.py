"""OpenCode: `opencode.db` in version 1 or 2, and the JSON files that came before it. See `docs/sources/opencode.md`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from tallybook_collectors.agents.opencode.database import read_database
from tallybook_collectors.agents.opencode.storage import find_sessions, read_session
from tallybook_collectors.agents.opencode.stored import Contents
from tallybook_collectors.agents.opencode.threads import add_threads
from tallybook_collectors.base import Batch, Context, InputError, StoreSessions
from tallybook_collectors.memory import Stamp, database_stamp
from tallybook_collectors.transcripts.files import UNREADABLE, VANISHED, error_batches
from tallybook_collectors.transcripts.reading import (
    FileState,
    Reading,
    SpoolWriter,
    require_recognised,
    skips_and_folders,
)

_REMEDY = "Give --opencode the agent's folder, such as ~/.local/share/opencode, or the opencode.db in it."


class _Unit(NamedTuple):
    """A database, or one session's files."""

    store: Path
    place: Path
    stamp: Stamp
    read: Callable[[], Contents]


def collect(paths: Sequence[Path], context: Context) -> Iterator[Batch]:
    """A fork's copies have new ids, so they can be found only with every session at hand.

    Raises InputError if a store cannot be read; no rows always means no sessions.
    """
    errors: list[OSError] = []
    found = {key: unit for path in paths for key, unit in _units(path, errors.append).items()}
    units = dict(sorted(found.items()))
    yield from error_batches(errors)
    yield from map(StoreSessions, {unit.place for unit in units.values()})
    memory, stamp = context.memory, tuple((key, unit.stamp) for key, unit in units.items())
    remembered = {key: memory.recall(key, unit.stamp) for key, unit in units.items()}
    if (state := memory.recall("opencode", stamp)) is None:
        stores: dict[str, Contents] = {}
        reading = Reading(context.cutoff)
        for done, (key, unit) in enumerate(units.items(), 1):
            stores[key] = msgspec.msgpack.decode(remembered[key], type=Contents) if remembered[key] else unit.read()
            reading.skipped.update(stores[key].skipped)
            if not remembered[key] and not stores[key].skipped.keys() & {UNREADABLE, VANISHED}:
                memory.keep(key, unit.stamp, msgspec.msgpack.encode(stores[key]))
            context.progress("OpenCode", done, len(units))
        for path in paths:
            own = (stores[key] for key, unit in units.items() if unit.store == path)
            require_recognised(path, (FileState(c.skipped, set(), bool(c.messages)) for c in own), "OpenCode", _REMEDY)
        add_threads(list(stores.values()), reading)
        rows, [state] = SpoolWriter.of("opencode", context).pack([reading])
        yield from rows
        for key, store in stores.items():
            ids = {*(session.id for session in store.sessions), *(message.session_id for message in store.messages)}
            yield StoreSessions(units[key].place, sorted(ids))
        if not reading.is_pending and not reading.skipped.keys() & {UNREADABLE, VANISHED}:
            memory.keep("opencode", stamp, state)
    yield from skips_and_folders([state])


def _units(path: Path, on_error: Callable[[OSError], None]) -> dict[str, _Unit]:
    """By keys that sort databases first: a release that imported the files has gone on in its database."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.\n{_REMEDY}")
    place = path.resolve()
    databases = [*place.glob("opencode.db"), *place.glob("opencode-*.db")] if place.is_dir() else [place]
    storage = place if place.name == "storage" else place / "storage"
    if not databases and not storage.is_dir():
        raise InputError(f"{path}: holds no opencode.db, so it is not an OpenCode folder.\n{_REMEDY}")
    units = {}
    for db in databases:
        own = db.parent if db.name == "opencode.db" else db
        units[f"database {db}"] = _Unit(path, own, database_stamp(db), partial(read_database, db, _REMEDY))
    for files in find_sessions(storage, on_error):
        read = partial(read_session, files)
        units[f"files {storage} {files.id}"] = _Unit(path, storage.parent, tuple(files.stamps), read)
    return units
