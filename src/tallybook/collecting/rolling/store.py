"""The rolling store's files: a small head, and segments that never change. See `docs/rolling-store.md`."""

import os
import sys
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count
from operator import eq
from pathlib import Path
from typing import Any
from zlib import crc32

from msgspec import Struct, msgpack

from tallybook.collecting.rolling.mirror import COPY, read_mended, read_part, twins, write_twice
from tallybook.workspace.places import STORE_HEAD, is_store
from tallybook_collectors.base import HostedRun, InputError
from tallybook_collectors.records import Instant

FORMAT = 2
_MOST_SEGMENTS = 16
_LITTLE = 256 << 10
_ENDINGS = (".segment", f".segment{COPY}", ".draft")


class Part(Struct, array_like=True, frozen=True, gc=False):
    """Some bytes of a segment. Its `id` stays when a compaction moves it."""

    segment: str
    start: int
    size: int
    checksum: int
    id: int


class Unit(Struct, array_like=True, gc=False):
    """A file or a family of sessions, as it was last read, with whatever it had lost by then."""

    number: int
    agent: str
    key: bytes
    rows: Part | None = None
    settled: Part | None = None
    """The rows without those that are copies, where any are."""
    links: tuple[int, ...] = ()
    """The units with which it may share a key."""
    skipped: tuple[tuple[str, int], ...] = ()
    hosted_runs: tuple[HostedRun, ...] = ()

    @property
    def counted(self) -> Part | None:
        return self.settled or self.rows


class Segment(Struct, array_like=True):
    units: Part
    index: Part
    """Each new key's checksum and its unit's number, in order."""


class Head(Struct):
    format: int = FORMAT
    generation: str = ""
    segments: list[Segment] = []
    parts: int = 0
    cutoff: Instant = 0
    """Of the last update that changed anything."""
    latest: Instant = 0
    """No row is later."""
    read_until: dict[str, Instant] = {}
    """The cutoff at which each agent last gave rows."""
    zone: str = "UTC"
    places: dict[str, set[str]] = {}
    projects: dict[str, Any] = {}
    folders: set[str] = set()
    """All that sessions worked in, which lead to repositories."""
    states: dict[str, Part] = {}
    """What git's rule for commits, or an agent's collector, must not forget."""


class _Format(Struct):
    format: int


class Store:
    """Use it with the lock held. Nothing that is added lasts before `commit`."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self.folder, self._notify = folder, notify
        self.head = Head()
        if is_store(folder):
            stored = read_mended(folder / STORE_HEAD, notify)
            if (found := msgpack.decode(stored, type=_Format).format) > FORMAT:
                raise InputError(
                    f"{folder}: is in format {found}, and this release reads {FORMAT}.\nUpgrade Tallybook."
                )
            self.head = msgpack.decode(stored, type=Head)
        self._stored_head = msgpack.encode(self.head)
        self._units: dict[int, Unit] | None = None
        self._index: array[int] = array("Q")
        self._indexes: list[memoryview] | None = None
        self._begin()

    @property
    def units(self) -> dict[int, Unit]:
        if self._units is None:
            self._units = {unit.number: unit for segment in self.head.segments for unit in self._listed(segment)}
        return self._units

    def files(self) -> list[Path]:
        names = [STORE_HEAD, *(segment.units.segment for segment in self.head.segments)]
        return [twin for name in names for twin in twins(self.folder / name)]

    def mend(self, suspects: Collection[str] | None = None) -> None:
        """Check these files, or all of them."""
        for segment in self.head.segments:
            path = self.folder / segment.units.segment
            if suspects is None or any(str(twin) in suspects for twin in twins(path)):
                read_mended(path, self._notify)

    def read(self, part: Part) -> bytes:
        if part.segment == self._name:
            return bytes(self._new[part.start : part.start + part.size])
        return read_part(self.folder / part.segment, part.start, part.size, part.checksum, self._notify)

    def add(self, content: bytes, known_as: int | None = None) -> Part:
        self.head.parts += 1
        self._new += content
        return Part(
            self._name, len(self._new) - len(content), len(content), crc32(content), known_as or self.head.parts
        )

    def state(self, name: str, kind: Any = Any) -> Any:
        return msgpack.decode(self.read(self.head.states[name]), type=kind) if name in self.head.states else None

    def save_state(self, name: str, state: object) -> None:
        content, part = msgpack.encode(state), self.head.states.get(name)
        if state is not None and not (part and self.read(part) == content):
            self.head.states[name] = self.add(content)

    def save(self, unit: Unit) -> None:
        self.units[unit.number] = self._saved[unit.number] = unit

    def holders(self, checksums: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Each of these checksums with the number of each unit that had such a key before this update."""
        if self._indexes is None:
            self._indexes = [memoryview(self.read(segment.index)).cast("Q") for segment in self.head.segments]
        for index in self._indexes:
            for checksum in checksums:
                place = bisect_left(index, checksum << 32)
                while place < len(index) and index[place] >> 32 == checksum:
                    yield checksum, index[place] & 0xFFFFFFFF
                    place += 1

    def index(self, keys: dict[int, Sequence[int]]) -> set[tuple[int, int]]:
        """Take the checksums of these units' new keys, and return the pairs of units that may now share one."""
        pairs = {(number, other) for number, own in keys.items() for _, other in self.holders(own)}
        entries = [checksum << 32 | number for number, own in keys.items() for checksum in own]
        entries += self._index
        entries.sort()
        self._index = array("Q", entries)
        checksums = memoryview(self._index).cast("B").cast("I")[sys.byteorder == "little" :: 2]
        for place in compress(count(), map(eq, checksums, checksums[1:])):
            pairs.add((entries[place] & 0xFFFFFFFF, entries[place + 1] & 0xFFFFFFFF))
        return {(one, other) for one, other in pairs if one != other}

    def commit(self, cutoff: Instant) -> None:
        """The head, which names the segments, is written last."""
        if not self._saved and msgpack.encode(self.head) == self._stored_head and self.head.generation:
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.head.generation:  # so that segments without a head always mean damage
            write_twice(self.folder / STORE_HEAD, self._stored_head)
        if self._saved or self._new:
            self._compact()
            index = self.add(self._index.tobytes())
            self.head.segments.append(Segment(self.add(msgpack.encode(list(self._saved.values()))), index))
            write_twice(self.folder / self._name, self._new)
        self.head.generation, self.head.cutoff = os.urandom(8).hex(), cutoff
        self._stored_head = msgpack.encode(self.head)
        write_twice(self.folder / STORE_HEAD, self._stored_head)
        for path in set(self.folder.iterdir()) - set(self.files()):
            if path.name.endswith(_ENDINGS):
                with suppress(OSError):
                    path.unlink()
        self._begin()

    def _begin(self) -> None:
        self._name, self._new = f"{os.urandom(8).hex()}.segment", bytearray()
        self._saved: dict[int, Unit] = {}
        self._index = array("Q")
        self._indexes = None

    def _listed(self, segment: Segment) -> list[Unit]:
        return msgpack.decode(self.read(segment.units), type=list[Unit])

    def _compact(self) -> None:
        """Move what is still in use into this segment: from any that is mostly waste, and now and then from the newest.

        It goes back while a segment holds little beside those after it, so each row is moved only a few times.
        """
        used: dict[str, int] = defaultdict(int)
        for part in filter(
            None, chain(self.head.states.values(), *((one.rows, one.settled) for one in self.units.values()))
        ):
            used[part.segment] += part.size
        moved = [one for one in self.head.segments if one.index.start > 2 * used[one.units.segment] + _LITTLE]
        segments = self.head.segments = [one for one in self.head.segments if one not in moved]
        size, is_due = len(self._new), len(segments) >= _MOST_SEGMENTS
        while is_due and segments and (segments[_MOST_SEGMENTS // 2 :] or used[segments[-1].units.segment] < 2 * size):
            moved.append(segments.pop())
            size += used[moved[-1].units.segment]
        if not moved:
            return
        names = {segment.units.segment for segment in moved}

        def move(part: Part | None) -> Part | None:
            return self.add(self.read(part), part.id) if part and part.segment in names else part

        for number in {unit.number for segment in moved for unit in self._listed(segment)} | self._saved.keys():
            unit = self._saved[number] = self.units[number]
            unit.rows, unit.settled = move(unit.rows), move(unit.settled)
        self.head.states = {name: move(part) or part for name, part in self.head.states.items()}
        self._index = array(
            "Q", sorted({*self._index, *chain(*(memoryview(self.read(one.index)).cast("Q") for one in moved))})
        )
