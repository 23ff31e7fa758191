"""Tables for reading, in a terminal or a notebook: headline columns, rounded money and a total row."""

from itertools import groupby
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.reasons import in_words
from tallybook.display.table import Table
from tallybook.query.book import Book
from tallybook.topics.usage import sentences as usage


def _headline(header: list[str], body: list[list[str]], totals: list[list[str]], notes: list[str]) -> Table:
    totals = [[say("Total"), *row[1:]] for row in totals]
    return Table(list(map(translated, header)), body, [False] + [True] * (len(header) - 1), totals, notes, names=0)


def cache_split(book: Book, by: str | None = None) -> Table:
    book = book.grouped(by, None)
    kinds, totals = book.rows("from cache_split").dicts(), book.row("from totals")
    tokens = [row["tokens"] for row in kinds if row["tokens"] is not None]
    cost = text.money(totals["cost_with_cache"], totals["split_currency"])
    total = ["Total", text.count(sum(tokens) if tokens else None), "", cost, ""]
    notes = [
        *usage.split_basis(book),
        *usage.cache_effect(book),
        *usage.search_fees(book),
        *usage.limits(book),
        *usage.price_hint(book),
    ]
    header = ["Kind", "Tokens", "Of tokens", "Cost", "Of cost"]
    if not (by := book.scope.by):
        return _headline(header, _kinds(kinds), [total], notes)
    parts = groupby(book.rows("from stg_cache_parts").dicts(), key=lambda row: row["part"])
    body = [
        ["" if place else text.inert(part or text.UNNAMED), *cells]
        for part, rows in parts
        for place, cells in enumerate(_kinds(list(rows)))
    ]
    notes.insert(0, f"Shares are within each {by}.")
    return Table([by.title(), *header], body, [False, False, *[True] * 4], [["Total", "", *total[1:]]], notes, names=0)


def _kinds(rows: list[dict[str, Any]]) -> list[list[str]]:
    return [
        [
            text.kind_label(row),
            text.count(row["tokens"]),
            text.percent(row["token_share"]),
            text.money(row["cost"], row["currency"]),
            text.percent(row["cost_share"]),
        ]
        for row in rows
        if row["kind"] not in ("cache_write", "other") or row["tokens"] or row["cost"]
    ]


def models(book: Book) -> Table:
    unsplit = usage.unsplit(book)
    rows = book.rows(f"""
        select
            if(grouping(model) = 1, 'Total', coalesce(model, '(unnamed)')),
            sum(calls),
            sum(uncached_input_tokens + cache_write_5m_tokens + cache_write_1h_tokens),
            sum(cache_read_tokens),
            {"sum(unsplit_input_tokens)," if unsplit else ""}
            sum(output_tokens),
            sum(estimated_cost)
        from models
        group by rollup (model)
        having grouping(model) = 1 or model is not null or sum(calls) > 0 or count(output_tokens) > 0
        order by grouping(model), sum(uncached_input_tokens + cache_read_tokens) desc nulls last, model""")
    *body, total = (
        [text.inert(name), *map(text.count, counts), text.money(cost)] for name, *counts, cost in rows.values
    )
    header = [
        "Model",
        "Calls",
        "Input not cached",
        "Cached input",
        *["Cache unknown"] * len(unsplit),
        "Output",
        "Estimated",
    ]
    notes = [*usage.unpriced(book), *usage.undercount(book), *unsplit, *usage.price_hint(book)]
    return _headline(header, body, [total], notes)


def agents(book: Book) -> Table:
    return _work(book, "agent", {"Prompts": "prompts"})


def projects(book: Book) -> Table:
    return _work(book, "project", {"Commits": "commits"})


def _work(book: Book, part: str, own: dict[str, str]) -> Table:
    counts = {"Sessions": "sessions", **own, "Tool calls": "tool_calls"}
    rows = book.rows(f"""
        select
            if(grouping({part}) = 1, 'Total', coalesce({part}, '{text.UNNAMED}')),
            {", ".join(f"sum({column})" for column in counts.values())},
            sum(input_tokens + output_tokens) as tokens,
            sum(estimated_cost)
        from {part}s
        group by rollup ({part})
        order by grouping({part}), tokens desc nulls last, {part}""")
    *body, total = (
        [text.inert(name), *map(text.count, figures), text.compact(tokens), text.money(cost)]
        for name, *figures, tokens, cost in rows.values
    )
    return _headline([part.title(), *counts, "Tokens", "Estimated"], body, [total], usage.unpriced(book))


def reconciliation(book: Book, gaps_only: bool = False) -> Table:
    pairs = [row for row in book.rows("from reconciliation").dicts() if row["gap"] or not gaps_only]
    figures = ("left_value", "right_value", "gap")
    body = [
        [text.pair_label(row["name"]), *(text.in_unit(row[name], row["unit"]) for name in figures)] for row in pairs
    ]
    notes = [f"{text.pair_label(row['name'])}: {_explanation(row)}" for row in pairs if row["gap"] != 0]
    return _headline(["Ought to agree", "Left", "Right", "Gap"], body, [], notes)


def _explanation(pair: dict[str, Any]) -> str:
    codes = f"{pair['name']} {pair['reason_code'] or ''}"
    return in_words(codes, count=text.count(pair["unpriced_tokens"]), names=pair["unbilled_days"])
