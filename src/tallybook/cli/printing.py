"""The commands that print from a snapshot."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tallybook.basics.scope import PARTS, PERIODS, Scope
from tallybook.cli.common import format_option, formatted, notify, option_group, snapshot_argument
from tallybook.cli.rolling import print_rolling
from tallybook.workspace import places
from tallybook_collectors.base import InputError, instant

if TYPE_CHECKING:
    from tallybook.query.book import Book
    from tallybook.snapshot.manifest import Manifest


scope_options = option_group(
    click.option("--by", type=click.Choice(PARTS, case_sensitive=False), help="Give each of these its own rows."),
    *(
        click.option(f"--{part}", f"{part}s", multiple=True, metavar="NAME", help=f"Only this {part}.")
        for part in PARTS
    ),
    click.option("--since", metavar="T", help="From this time or date on."),
    click.option("--until", metavar="T", help="Before this time, or through this date."),
)


@click.command()
@snapshot_argument
@scope_options
@click.option("--every", type=click.Choice(PERIODS, case_sensitive=False), default="day", help="The period of a row.")
@format_option
def daily(snapshot: Path | None, form: str, **flags: Any) -> None:
    """Sessions, messages, tool calls, commits and cost by day."""
    _print(snapshot, lambda book: view_text(book, "daily", form), flags)


@click.command()
@snapshot_argument
@scope_options
@format_option
def cache(snapshot: Path | None, form: str, **flags: Any) -> None:
    """What the prompt cache took and saved."""
    _print(snapshot, lambda book: view_text(book, "cache_split", form), flags)


@click.command()
@click.argument("view", required=False)
@snapshot_argument
@format_option
def show(view: str | None, snapshot: Path | None, form: str) -> None:
    """Print a view or a table. With no name, list the views; `show tables` lists the tables."""
    from tallybook.query.views import user_views
    from tallybook.snapshot.schema import TABLES

    if view is None or view.lower() in ("views", "tables"):
        click.echo(_catalog(form, of_tables=(view or "").lower() == "tables"))
        return
    name = view.lower().replace("-", "_")
    if name not in (*user_views(), *TABLES):
        raise InputError(f'There is no view "{view}".\nViews: {", ".join(user_views())}. Tables: {", ".join(TABLES)}.')
    _print(snapshot, lambda book: view_text(book, name, form))


@click.command()
@click.argument("query")
@snapshot_argument
@format_option
def sql(query: str, snapshot: Path | None, form: str) -> None:
    """Run a DuckDB query on a snapshot."""
    from tallybook.display.plain import plain

    def result(book: Book) -> str:
        rows = book.rows(query.encode(errors="replace").decode())
        return formatted(form, lambda: plain(rows), lambda: rows)

    _print(snapshot, result)


@click.command()
@snapshot_argument
@click.option("--compare", nargs=2, metavar="A B", help="Set trial B against trial A.")
@format_option
def trials(snapshot: Path | None, compare: tuple[str, str] | None, form: str) -> None:
    """Score, latency and cost for each model and its settings."""
    from tallybook.topics.services import comparing, tables

    def result(book: Book) -> str:
        if not compare:
            return view_text(book, "trials", form)
        return formatted(form, lambda: tables.comparison(book, *compare), lambda: comparing.compared(book, *compare))

    _print(snapshot, result)


COMMANDS = (daily, cache, trials, show, sql)


def update_and_print(tz: str | None, form: str) -> None:
    """Bare `tallybook`."""
    from tallybook.basics.times import parse_zone
    from tallybook.topics.usage.overview import overview
    from tallybook.topics.usage.periods import period_rows

    def render(book: Book) -> str:
        return formatted(form, lambda: overview(book), lambda: period_rows(book))

    print_rolling(places.rolling_snapshot(), render, zone=parse_zone(tz))


def view_text(book: Book, name: str, form: str) -> str:
    from tallybook.topics import headlines

    return formatted(form, lambda: headlines.top_of_view(book, name), lambda: headlines.exact_rows(book, name))


def _catalog(form: str, of_tables: bool) -> str:
    from tallybook.display.table import Table
    from tallybook.topics.questions import table_contents, view_questions

    rows = table_contents() if of_tables else view_questions()
    note = "To print one: tallybook show NAME" + ("" if of_tables else ". For the stored tables: tallybook show tables")
    header, body = [name.title() for name in rows.columns], list(map(list, rows.values))
    return formatted(form, lambda: Table(header, body, [False, False], notes=[note], names=1), lambda: rows)


def open_book(snapshot: Path | None) -> Book:
    from tallybook.collecting.opening import current_snapshot
    from tallybook.query.book import Book

    book = Book(current_snapshot(snapshot or places.default_snapshot(), notify))
    notify(book.describe(str(book.path)))
    return book


@contextmanager
def cached_answers(book: Book) -> Iterator[None]:
    """A snapshot never changes, so its small results are kept: starting DuckDB takes longer than all the rest."""
    from tallybook.workspace import cache

    asked = repr((book.manifest, book.scope))
    name = f"answers-{hashlib.sha256(asked.encode()).hexdigest()[:16]}"
    book.answers = answers = cache.load(name, asked) or {}
    known = len(answers)
    yield
    if len(answers) > known:
        cache.save(name, asked, answers)


def _print(snapshot: Path | None, render: Callable[[Book], str], flags: dict[str, Any] | None = None) -> None:
    """With `flags`, it is a table that rests on sums alone."""
    from tallybook.collecting.opening import is_rolling

    folder = snapshot or places.default_snapshot()
    if flags is not None and is_rolling(folder):
        print_rolling(folder, render, lambda manifest: _scope(manifest, **flags))
        return
    book = open_book(folder)
    if flags is not None:
        book.scope = _scope(book.manifest, **flags)
    with nullcontext() if flags is None else cached_answers(book):
        click.echo(render(book))


def _scope(manifest: Manifest, since: str | None, until: str | None, **flags: Any) -> Scope:
    from tallybook.basics.times import local_text, parse_range, parse_zone

    start, end = (
        (None, None) if since is None and until is None else parse_range(since, until, parse_zone(manifest.timezone))
    )
    if start is not None and start >= instant(manifest.cutoff):
        cutoff = local_text(manifest.cutoff)
        raise InputError(
            f"--since: {since} is not before the snapshot's cutoff, {cutoff}.\nCollect again to count later work."
        )
    if end is not None and manifest.since and end <= instant(manifest.since):
        raise InputError(
            f"--until: {until} is before the snapshot begins, {local_text(manifest.since)}.\nGive a later time."
        )
    return Scope(since=start, until=end, **flags)
