"""What one file, or one database, tells. Copies between files are left for the snapshot to settle by key."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from tallybook_collectors.base import Batch, InputError, Skipped, Spooled, Worked
from tallybook_collectors.names import project_name
from tallybook_collectors.records import ExtraRow, Instant, Message, Record, Session, ToolCall, Usage

UNKNOWN_TYPE = "record of a type that this release does not know"
INCOMPLETE = "record without a usable id or time"


@dataclass(slots=True)
class Thread:
    """One session's rows. Without a `started_at`, it began with the first of them."""

    id: str
    kind: str = "root"
    parent: str | None = None
    started_at: Instant | None = None
    folder: str | None = None
    other_folders: set[str] = field(default_factory=set)
    messages: list[Message] = field(default_factory=list)
    extra_rows: list[ExtraRow] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)

    def add_failed_call(self, key: str, at: Instant, provider: str | None, model: str | None, purpose: str) -> None:
        self.usage.append(Usage(key, self.id, at, provider, model, purpose, "call", 0, 1, *UNKNOWN_TOKENS))


UNKNOWN_TOKENS = (None, None, None, None, None)


@dataclass(slots=True)
class Reading:
    cutoff: Instant
    threads: list[Thread] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    is_recognised: bool = False
    is_pending: bool = False
    """Whether a later cutoff would give more rows."""

    def is_past(self, at: Instant) -> bool:
        """Whether something that happened then is to be left out, being at or after the cutoff."""
        self.is_pending |= at >= self.cutoff
        return at >= self.cutoff


class Residue(NamedTuple):
    """What a reading gives beside its rows, and so all that must be remembered of an unchanged file."""

    skipped: dict[str, int]
    worked: set[tuple[str | None, str]]
    is_recognised: bool


def pack(reading: Reading, agent: str, window: range, home: Path | None, tables: dict[str, bytearray]) -> Residue:
    """Add the rows to `tables` as JSON lines."""
    encode = msgspec.json.Encoder().encode_lines
    worked: set[tuple[str | None, str]] = set()
    for thread in reading.threads:
        times = [row.occurred_at for row in thread.messages] + [row.occurred_at for row in thread.usage]
        if not times:
            continue
        project = project_name(thread.folder, home)
        started_at = min(times) if thread.started_at is None or thread.started_at >= window.stop else thread.started_at
        session = Session(thread.id, agent, thread.kind, thread.parent, project, started_at)
        batches: list[Sequence[Record]] = [thread.messages, thread.extra_rows, thread.tool_calls, thread.usage]
        for rows in filter(None, [[session], *batches]):
            tables[rows[0].table] += encode(rows)
        if any(at in window for at in times):
            worked.update((project, folder) for folder in (thread.folder, *thread.other_folders) if folder)
    return Residue(dict(+reading.skipped), worked, reading.is_recognised)


def spooled(tables: dict[str, bytearray]) -> list[Spooled]:
    return [Spooled(table, bytes(lines)) for table, lines in tables.items() if lines]


def require_recognised(place: Path, residues: Iterable[Residue], title: str, remedy: str) -> None:
    """Skipping every record would pass for no activity."""
    reasons: Counter[str] = Counter()
    for residue in residues:
        if residue.is_recognised:
            return
        reasons.update(residue.skipped)
    if reasons:
        found = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.most_common())
        raise InputError(f"{place}: holds nothing that reads as {title}'s ({found}).\n{remedy}")


def leftovers(residues: Iterable[Residue]) -> Iterator[Batch]:
    folders: dict[str | None, set[str]] = defaultdict(set)
    for residue in residues:
        yield from (Skipped(*pair) for pair in residue.skipped.items())
        for project, folder in residue.worked:
            folders[project].add(folder)
    yield from (Worked(project, frozenset(paths)) for project, paths in folders.items())
