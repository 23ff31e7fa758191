"""Tables for reading, in a terminal or a notebook: headline columns, rounded money and a total row."""

import shutil
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from html import escape
from itertools import groupby
from typing import Any

from tallybook import findings, text
from tallybook.book import Book, Rows
from tallybook.formats import cell, numeric_columns

_FOLD_QUIET_DAYS = 8
_PLAIN_NUMBERS = ("year", "id")


@dataclass
class Table:
    header: list[str]
    body: list[list[str]]
    numeric: list[bool]
    total: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.text(100)

    def text(self, width: int | None = None) -> str:
        import wcwidth

        width = width or min(shutil.get_terminal_size().columns, 100)
        rows = [self.header, *self.body, *filter(None, [self.total])]
        sizes = [max(map(wcwidth.width, column)) for column in zip(*rows, strict=True)]
        if len(rows) == 2 and sum(sizes) + 2 * len(sizes) > width:  # one wide row reads better on its side
            turned = [list(pair) for pair in zip(*rows, strict=True)]
            return Table(["column", "value"], turned, [False, True]).text(width)

        def line(cells: list[str]) -> str:
            pads = (wcwidth.rjust if numeric else wcwidth.ljust for numeric in self.numeric)
            return "  ".join(pad(value, size) for pad, value, size in zip(pads, cells, sizes, strict=True)).rstrip()

        rule = line(["-" * size for size in sizes])
        lines = [line(self.header), rule, *map(line, self.body), *([rule, line(self.total)] if self.total else [])]
        notes = [textwrap.fill(text.inert(note), width, break_on_hyphens=False) for note in self.notes]
        return "\n".join([*lines, *([""] if notes else []), *notes])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ["right" if numeric else "left" for numeric in self.numeric]
            sides[0] += ";white-space:nowrap"
            parts = (
                f'<{tag} style="text-align:{side}">{escape(value)}</{tag}>'
                for value, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>\n"

        foot = f"<tfoot>{row(self.total, 'th')}</tfoot>" if self.total else ""
        body = "".join(row(cells, "td") for cells in self.body)
        table = f"<table>\n<thead>{row(self.header, 'th')}</thead><tbody>\n{body}</tbody>{foot}</table>"
        return findings.as_html(self.notes, before=table)


def plain(rows: Rows) -> Table:
    """Any result, with every column."""
    body = [[_shown(value, name) for name, value in zip(rows.columns, row, strict=True)] for row in rows.values]
    return Table([text.inert(name) for name in rows.columns], body, numeric_columns(rows))


def _shown(value: object, column: str) -> str:
    if value is None:
        return text.UNKNOWN
    if isinstance(value, float) and column.endswith("_share"):
        return text.percent(value)
    if isinstance(value, float):
        return f"{value:,.4f}".rstrip("0").rstrip(".") if abs(value) >= 0.01 else f"{value:.3g}"
    if isinstance(value, Decimal) and "cost" in column:
        return text.money(value, None)
    if type(value) is int and column.rpartition("_")[2] not in _PLAIN_NUMBERS:
        return text.count(value)
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else cell(value)


def _headline(header: list[str], body: list[list[str]], total: list[str] | None, notes: list[str]) -> Table:
    return Table(header, body, [False] + [True] * (len(header) - 1), total, notes)


def _price_hint(book: Book) -> list[str]:
    hint = "To price a model, put its rates in prices.csv and collect with --prices."
    return [hint] if book.row("from totals")["unpriced_tokens"] else []


def daily(book: Book) -> Table:
    days, totals = book.rows("from daily").dicts(), book.row("from totals")
    counts = findings.MEASURES

    def cells(label: str, row: dict[str, Any]) -> list[str]:
        costs = (text.money(row["billed_cost"], row["billed_currency"]), text.money(row["estimated_cost"]))
        return [label, *(text.count(row[name]) for name in counts), *costs]

    def is_quiet(row: dict[str, Any]) -> bool:
        idle = not any(row[name] for name in (*counts, "calls", "output_tokens", "partial"))
        return idle and row["day"] not in billed

    def body() -> Iterator[list[str]]:
        for quiet, group in groupby(days, is_quiet):
            run = list(group)
            if quiet and len(run) >= _FOLD_QUIET_DAYS:
                yield [f"({len(run):,} quiet days)", *[""] * 6]
            else:
                yield from (cells(f"{row['day']}{'*' if row['partial'] else ''}", row) for row in run)

    billed = {day for (day,) in book.rows("select day from daily_money").values}
    header = ["Day", "Sessions", "Messages", "Tool calls", "Commits", "Billed", "Estimated"]
    return _headline(
        header, list(body()), cells("Total", totals), [*findings.daily_footnotes(book), *_price_hint(book)]
    )


def cache_split(book: Book) -> Table:
    kinds, totals = book.rows("from cache_split").dicts(), book.row("from totals")
    body = [
        [
            text.KIND_LABELS[row["kind"]],
            text.count(row["tokens"]),
            text.percent(row["token_share"]),
            text.money(row["cost"], row["currency"]),
            text.percent(row["cost_share"]),
        ]
        for row in kinds
        if row["kind"] not in ("cache_write", "other") or row["tokens"] or row["cost"]
    ]
    tokens = book.row("select sum(tokens) as tokens from cache_split")["tokens"]
    total = ["Total", text.count(tokens), "", text.money(totals["cost_with_cache"], totals["split_currency"]), ""]
    notes = [*findings.split_basis(book), *findings.cache_effect(book), *findings.limits(book), *_price_hint(book)]
    return _headline(["Kind", "Tokens", "Of tokens", "Cost", "Of cost"], body, total, notes)


def models(book: Book) -> Table:
    rows = book.rows("""
        select
            if(grouping(model) = 1, 'Total', coalesce(model, '(unnamed)')),
            sum(calls),
            sum(uncached_input_tokens + cache_write_5m_tokens + cache_write_1h_tokens),
            sum(cache_read_tokens),
            sum(output_tokens),
            sum(estimated_cost)
        from models
        group by rollup (model)
        order by grouping(model), sum(uncached_input_tokens + cache_read_tokens) desc nulls last, model""")
    *body, total = (
        [text.inert(name), *map(text.count, counts), text.money(cost)] for name, *counts, cost in rows.values
    )
    header = ["Model", "Calls", "Input not cached", "Cached input", "Output", "Estimated"]
    return _headline(header, body, total, [*findings.unpriced(book), *_price_hint(book)])


def reconciliation(book: Book, gaps_only: bool = False) -> Table:
    pairs = [row for row in book.rows("from reconciliation").dicts() if row["gap"] or not gaps_only]
    figures = ("left_value", "right_value", "gap")
    body = [
        [text.pair_label(row["name"]), *(text.in_unit(row[name], row["unit"]) for name in figures)] for row in pairs
    ]
    notes = [f"{text.pair_label(row['name'])}: {row['explanation']}" for row in pairs if row["gap"] != 0]
    return _headline(["Ought to agree", "Left", "Right", "Gap"], body, None, notes)


_HEADLINES: dict[str, Callable[[Book], Table]] = {
    "daily": daily,
    "cache_split": cache_split,
    "models": models,
    "reconciliation": reconciliation,
}


def view(book: Book, name: str) -> Table:
    return _HEADLINES[name](book) if name in _HEADLINES else plain(book.rows(f"from {name}"))
