"""The one driver of every agent: notice which parts of a store have changed, and read those in parallel."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tallybook_collectors.base import Batch, Context, Note, SpoolFile, StoreSessions
from tallybook_collectors.memory import Stamp
from tallybook_collectors.transcripts.files import read_error_text, skip_reason
from tallybook_collectors.transcripts.reading import (
    FileState,
    Reading,
    SpoolWriter,
    require_recognised,
    skips_and_folders,
)
from tallybook_collectors.transcripts.workers import in_parallel

_SMALLEST_TASK, _LARGEST_TASK = 8 << 20, 64 << 20


class Listing(NamedTuple):
    """A store, cut into units that can each be read alone: a file, or a family of sessions in a database."""

    named: Path
    place: Path
    units: dict[str, Stamp]
    """By keys that last and that no other store has. A stamp begins with the unit's size in bytes, roughly."""


class Reader(NamedTuple):
    agent: str
    title: str
    remedy: str
    read: Callable[[str, Reading], None]
    """Given a unit's key."""
    is_parallel: bool = True
    """Whether `read` can be pickled, and run in another process."""


class _Outcome(NamedTuple):
    state: FileState
    is_lasting: bool
    note: str | None


def collect_units(reader: Reader, listings: Sequence[Listing], context: Context) -> Iterator[Batch]:
    """Read the units that `context.memory` does not know. Raises InputError for a store with nothing usable."""
    stamps = {key: stamp for listing in listings for key, stamp in listing.units.items()}
    states: dict[str, FileState] = {key: context.memory.recall(key, stamp) for key, stamp in stamps.items()}
    sizes = {key: stamps[key][0] for key, state in states.items() if state is None}
    tasks, total, done = _tasks(sizes), sum(sizes.values()), 0
    work = partial(_read, reader.read, SpoolWriter.of(reader.agent, context))
    for keys, (rows, outcomes) in zip(tasks, (in_parallel if reader.is_parallel else map)(work, tasks), strict=True):
        yield from rows
        for key, outcome in zip(keys, outcomes, strict=True):
            states[key] = outcome.state
            if outcome.is_lasting:
                context.memory.keep(key, stamps[key], outcome.state)
            if outcome.note:
                yield Note(outcome.note)
        done += sum(sizes[key] for key in keys)
        context.progress(reader.title, done, total)
    for named, place, units in listings:
        require_recognised(named, (states[key] for key in units), reader.title, reader.remedy)
        yield StoreSessions(place, sorted({one for key in units if key in sizes for one in states[key].session_ids}))
    yield from skips_and_folders(states.values())


def _tasks(sizes: dict[str, int]) -> list[list[str]]:
    """Large ones cost least, and smaller ones towards the end let the workers finish together."""
    tasks: list[list[str]] = []
    room, left = 0, sum(sizes.values())
    for file, size in sizes.items():
        if room <= 0:
            tasks.append([])
            room = min(max(left // 4, _SMALLEST_TASK), _LARGEST_TASK)
        tasks[-1].append(file)
        room, left = room - size, left - size
    return tasks


def _read(
    read: Callable[[str, Reading], None], writer: SpoolWriter, keys: list[str]
) -> tuple[list[SpoolFile], list[_Outcome]]:
    endings: list[tuple[bool, str | None]] = []

    def reading_of(key: str) -> Reading:
        reading, note = Reading(writer.window.stop), None
        try:
            read(key, reading)
        except OSError as error:
            reading, note = Reading(writer.window.stop, is_pending=True), read_error_text(key, error)
            reading.skipped[skip_reason(error)] += 1
        endings.append((not reading.is_pending, note))
        return reading

    rows, states = writer.pack(map(reading_of, keys))
    return rows, [_Outcome(state, *ending) for state, ending in zip(states, endings, strict=True)]
