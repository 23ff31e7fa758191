"""The filters of every command that reads. Decorate it with `filter_options`, and open its book with `open_book`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tallybook.basics.scope import GROUPINGS, WHOLE, Scope
from tallybook.basics.text import listed
from tallybook.cli.common import notify, option_group
from tallybook.workspace import places

if TYPE_CHECKING:
    from tallybook.query.book import Book
    from tallybook.snapshot.manifest import Manifest

_KEY = "tallybook.filters"


def _keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
    ctx.meta.setdefault(_KEY, {})[option.name] = value


_KEPT: Mapping[str, Any] = {"expose_value": False, "callback": _keep}
filter_options = option_group(
    click.option(
        "--since", metavar="T", help="From a time, a date, today, yesterday, 7d, 4w, 2026-12 or 2026-W50.", **_KEPT
    ),
    click.option("--until", metavar="T", help="Before a time, or through such a date or period.", **_KEPT),
    *(
        click.option(f"--{part}", multiple=True, metavar="NAME", help=f"Only this {part}. Repeats.", **_KEPT)
        for part in GROUPINGS
    ),
)
"""The command's function gets no arguments from these: `asked_scope` has them."""


def asked_scope(manifest: Manifest, grouping: Scope = WHOLE) -> Scope:
    from tallybook.query.filters import narrowed

    return narrowed(grouping, manifest, **click.get_current_context().meta.get(_KEY, {}))


def chosen_snapshot(named: Path | None, prefers_collected: bool = False) -> Path:
    from tallybook.collecting.first_use import ensure_own_snapshot

    if named is None:
        ensure_own_snapshot(notify)
    return named or places.default_snapshot(prefers_collected)


def open_book(snapshot: Path | None, grouping: Scope = WHOLE) -> Book:
    """The part that the command's filters ask for, after a note that says which."""
    from tallybook.collecting.opening import current_snapshot
    from tallybook.query.book import Book

    stored = current_snapshot(chosen_snapshot(snapshot), notify)
    book = Book(stored, scope=asked_scope(stored.manifest, grouping))
    notify("\n".join([book.describe(str(book.path)), *undivided(book)]))
    return book


def undivided(book: Book) -> Iterator[str]:
    """Why some figures are unknown in this part."""
    scope, manifest = book.scope, book.manifest
    lost = {
        "sessions, messages, tool calls": not scope.has_activity,
        "commits": manifest.holds("commits") and not scope.has_commits,
        "the bill": manifest.holds("money") and book.row("select hides_bill from stg_snapshot")["hides_bill"],
    }
    if names := [name for names, is_lost in lost.items() if is_lost for name in names.split(", ")]:
        parts = " and ".join(filter(scope.divides_by, GROUPINGS))
        yield f"Unknown here, as they cannot be divided by {parts}: {listed(names)}."
