"""Print from the rolling store's sums, and keep the answer for when nothing has changed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from tallybook.basics.scope import WHOLE, Scope
from tallybook.basics.text import first_few, inert
from tallybook.cli.answers import cached_answers
from tallybook.cli.common import notify
from tallybook.cli.filtering import undivided
from tallybook.workspace import places, replay
from tallybook.workspace.changes import Changes
from tallybook_collectors.base import day_start, instant

if TYPE_CHECKING:
    from zoneinfo import ZoneInfo

    from tallybook.collecting.rolling.current import Rolling
    from tallybook.query.book import Book
    from tallybook.snapshot.manifest import Manifest


class Invocation(NamedTuple):
    """What the program's start knows, when it has found no answer to give again."""

    arguments: list[str]
    changes: Changes


def print_rolling(
    folder: Path,
    render: Callable[[Book], str],
    scope_of: Callable[[Manifest], Scope] = lambda _manifest: WHOLE,
    zone: ZoneInfo | None = None,
    is_summed: bool = True,
) -> None:
    """With a zone it is bare `tallybook`, which says what it found and makes the rolling store the default."""
    from tallybook.collecting.opening import current_rolling
    from tallybook.query.book import Book
    from tallybook.query.filters import coverage

    invocation: Invocation | None = click.get_current_context().obj
    changes = invocation.changes if invocation else Changes.load()
    with current_rolling(folder, notify, zone, changes) as rolling:
        notes = [*(_found(rolling) if zone else ()), *rolling.notes]
        scope = scope_of(manifest := rolling.manifest())
        book = Book(rolling.tables(scope if is_summed else None), scope=scope)
    if zone:
        places.choose_rolling(time.time_ns())
    surroundings = replay.surroundings([folder])
    period = (
        ", ".join(["up to now", manifest.timezone, *coverage(scope, manifest)]) if rolling.is_current else book.period
    )
    notes += rolling.advice if zone else [f"Snapshot {folder}", f"Rolling, {period}", *undivided(book)]
    for note in notes:
        notify(note)
    today, lasts = manifest.cutoff, rolling.is_current and scope.every != "hour"
    state = folder, changes.token, today.date(), manifest.timezone
    with cached_answers(book, state) if lasts and not is_summed else nullcontext():
        click.echo(output := render(book))
    if invocation and lasts:
        holds = range(instant(today) * 1000, day_start(today.date() + timedelta(days=1), today.tzinfo) * 1000)  # type: ignore[arg-type]
        said = "".join(f"{inert(line)}\n" for note in notes for line in note.split("\n"))
        answer = replay.Answer(said, f"{output}\n", changes.token, holds, surroundings, bool(zone))
        replay.remember(invocation.arguments, answer)


def _found(rolling: Rolling) -> Iterator[str]:
    from tallybook.collecting.discovery import nothing_found
    from tallybook_collectors.registry import AGENTS

    for name, found in rolling.found.items():
        yield f"Found {name:<12} {', '.join(found)}"
    if not rolling.found:
        yield nothing_found(AGENTS, is_needed=not rolling.store.head.generation)
    if rolling.commits.projects:
        yield f"Found {'git':<12} {first_few(rolling.commits.projects, 5)} (your own commits)"
    yield from rolling.commits.notes
