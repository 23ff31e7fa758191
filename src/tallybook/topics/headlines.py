"""A view by its name: its headline table where it has one, or its exact rows."""

from collections.abc import Callable

from tallybook.basics.text import first_few
from tallybook.display.plain import plain
from tallybook.display.table import MOST_ROWS, Table
from tallybook.query.book import Book, Rows
from tallybook.topics.health import tables as health_tables
from tallybook.topics.sessions.listing import sessions
from tallybook.topics.usage.periods import daily, period_rows
from tallybook.topics.usage.tables import agents, cache_split, models, projects, reconciliation

_HEADLINES: dict[str, Callable[[Book], Table]] = {
    "daily": daily,
    "cache_split": cache_split,
    "agents": agents,
    "models": models,
    "projects": projects,
    "reconciliation": reconciliation,
    "findings": health_tables.findings,
    "session_costs": sessions,
    "session_health": health_tables.sessions,
    "finding_rates": health_tables.rates,
    "errors_by_concurrency": health_tables.crowding,
    "unattended_spend": health_tables.unattended,
}
_TELLING_COLUMNS = {"priced_usage": ("occurred_at", "model", "input_tokens", "output_tokens", "estimated_cost")}
"""Where a view's first columns are not those to show."""


def view(book: Book, name: str) -> Table:
    headline = _headline(name)
    return headline(book) if headline else plain(book.rows(f"from {name}"))


def top_of_view(book: Book, name: str) -> Table:
    """For one screen. Of a long view without a headline table, only the rows shown are fetched."""
    if headline := _headline(name):
        return headline(book) if name == "daily" else headline(book).top()
    table = plain(book.rows(f"from {name} limit {MOST_ROWS + 1}"))
    if len(table.body) <= MOST_ROWS:
        return table
    shown = table.top(of=book.rows(f"select count(*) from {name}").values[0][0]).without_empty_columns()
    if telling := [place for place, column in enumerate(shown.header) if column in _TELLING_COLUMNS.get(name, ())]:
        shown = shown.with_columns(telling)
    shown = shown.with_columns(range(shown.fitting_columns()))
    if others := [column for column in table.header if column not in shown.header]:
        shown.notes = [f"Other columns: {first_few(others, 8)}.", f'To choose: tallybook sql "select ... from {name}"']
    return shown


def _headline(name: str) -> Callable[[Book], Table] | None:
    if name in _HEADLINES:
        return _HEADLINES[name]
    from tallybook.topics.services.tables import HEADLINES

    return HEADLINES.get(name)


def exact_rows(book: Book, name: str) -> Rows:
    """Every column of a view, grouped as the book's scope asks."""
    if name == "cache_split" and book.scope.by:
        return book.rows(f"select part as {book.scope.by}, * exclude (part) from stg_cache_parts")
    return period_rows(book) if name == "daily" else book.rows(f"from {name}")
