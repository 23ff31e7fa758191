"""A view by its name: its headline table where it has one, or its exact rows."""

from collections.abc import Callable

from tallybook.display.plain import plain
from tallybook.display.table import Table
from tallybook.query.book import Book, Rows
from tallybook.topics.health import tables as health_tables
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
    "session_health": health_tables.sessions,
    "finding_rates": health_tables.rates,
    "errors_by_concurrency": health_tables.crowding,
    "unattended_spend": health_tables.unattended,
}


def view(book: Book, name: str) -> Table:
    if name in _HEADLINES:
        return _HEADLINES[name](book)
    from tallybook.topics.services.tables import HEADLINES

    return HEADLINES[name](book) if name in HEADLINES else plain(book.rows(f"from {name}"))


def exact_rows(book: Book, name: str) -> Rows:
    """Every column of a view, grouped as the book's scope asks."""
    if name == "cache_split" and book.scope.by:
        return book.rows(f"select part as {book.scope.by}, * exclude (part) from stg_cache_parts")
    return period_rows(book) if name == "daily" else book.rows(f"from {name}")
