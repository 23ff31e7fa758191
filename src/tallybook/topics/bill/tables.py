"""The bill beside the estimate, in tables for reading."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.text import money
from tallybook.display.table import Table
from tallybook.query.book import Book
from tallybook.topics.bill.sentences import causes, gaps, plans

_Row = dict[str, Any]


def by_model(book: Book) -> Table:
    query = "from bill_by_model where model is not null or billed_cost is not null"
    return _table(book, query, "Model", lambda row: row["model"] or say("(no model named)"), _MONEY)


def with_causes(book: Book) -> Table:
    """The table by model, with the reasons under it."""
    return replace(by_model(book), notes=[*gaps(book), *causes(book), *plans(book)])


def by_kind(book: Book) -> Table:
    def label(row: _Row) -> str:
        kind = translated(text.KIND_LABELS.get(row["kind"], "All tokens"))
        return f"{name}: {kind}" if (name := row["model"] or row["provider"]) else kind

    rates: dict[str, Callable[[_Row], str]] = {
        "Billed rate": lambda row: _rate(row["billed_rate"], row["billed_currency"]),
        "List rate": lambda row: _rate(row["list_rate"], "USD"),
    }
    table = _table(
        book, "from bill_by_kind", "Kind", label, {name: _MONEY[name] for name in ("Billed", "Estimated")} | rates
    )
    method = "Rates are per million tokens: the provider's count where an export has one, and else the agents'."
    table.notes += [say(method)] if table.body else []
    return table


def by_tokens(book: Book) -> Table:
    columns = {"Input seen": "provider_input", "Input recorded": "recorded_input"}
    columns |= {"Output seen": "provider_output", "Output recorded": "recorded_output"}
    sums = ", ".join(f"sum({column}_tokens) as {column}" for column in columns.values())
    query = f"select provider, model, {sums} from bill_by_tokens group by all order by all"
    cells = {title: _count(column) for title, column in columns.items()}
    return _table(book, query, "Model", lambda row: row["model"] or row["provider"], cells)


_MONEY: dict[str, Callable[[_Row], str]] = {
    "Billed": lambda row: money(row["billed_cost"], row["billed_currency"]),
    "Estimated": lambda row: money(row["estimated_cost"]),
    "Gap": lambda row: money(row["gap_cost"]),
}


def _count(column: str) -> Callable[[_Row], str]:
    return lambda row: text.count(row[column])


def _rate(value: float | None, currency: str) -> str:
    return money(None if value is None else Decimal(f"{value:.6f}"), currency)


def _table(
    book: Book, query: str, title: str, label: Callable[[_Row], str], cells: Mapping[str, Callable[[_Row], str]]
) -> Table:
    body = [[text.inert(label(row)), *(cell(row) for cell in cells.values())] for row in book.rows(query).dicts()]
    notes = [] if body else [say("The snapshot has nothing on this.")]
    return Table(list(map(translated, [title, *cells])), body, [False, *[True] * len(cells)], notes=notes, names=0)
