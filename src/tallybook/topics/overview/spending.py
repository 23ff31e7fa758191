"""What the estimate went on, and who spent it. Every share here is of the estimate."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.scope import NAME_FIELDS, PARTS
from tallybook.display.table import Table
from tallybook.query.book import Book
from tallybook.topics.overview.names import abridged
from tallybook.topics.usage import sentences as usage

VIEWS = {part: NAME_FIELDS[part] for part in (*PARTS, "person")}
_NAMED, _LONGEST_NAME, _MAX_ROWS = 3, 30, 20


def parts(book: Book, by: str) -> list[dict[str, Any]]:
    """The dearest first. There are none unless some work has such a name."""
    rows = book.rows(f"""
        select
            *,
            input_tokens + output_tokens as tokens,
            estimated_cost / nullif(sum(estimated_cost) over (), 0) as share
        from {VIEWS[by]}
        order by estimated_cost desc nulls last, tokens desc nulls last, {by}""").dicts()
    return rows if any(row[by] and (row["sessions"] or row["tokens"]) for row in rows) else []


def dearest(book: Book) -> list[str]:
    templates = {
        "project": "The estimate by project: {parts}.",
        "person": "The estimate by person: {parts}.",
        "model": "The estimate by model: {parts}.",
    }
    sentences = []
    for by, template in templates.items():
        if rows := [row for row in parts(book, by) if row["share"]]:
            named = [
                f"{abridged(text.inert(row[by] or text.UNNAMED), _LONGEST_NAME)} {text.percent(row['share'])}"
                for row in rows
            ]
            sentences.append(say(template, parts=text.first_few(named, _NAMED - bool(named[_NAMED:]))))
    return sentences


def table(book: Book, by: str) -> Table:
    """Of projects or people. A long tail is one row, so that the total holds."""
    rows = [row for row in parts(book, by) if row["sessions"] or row["tokens"] or row.get("commits")]
    bills, currency = _bills(book) if by == "person" else ({}, None)
    rows += ({by: person} for person in bills if person not in {row[by] for row in rows})
    rows = [row | {"billed_cost": bills.get(row[by])} for row in rows]
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "Sessions": ("sessions", text.count),
        "Tokens": ("tokens", text.compact),
        **({"Commits": ("commits", text.count)} if by == "project" else {}),
        **({"Billed": ("billed_cost", partial(text.money, currency=currency))} if bills else {}),
        "Estimated": ("estimated_cost", text.money),
        "Of cost": ("share", text.percent),
    }

    def line(name: str, own: list[dict[str, Any]]) -> list[str]:
        known = ([row[column] for row in own if row.get(column) is not None] for column, _ in columns.values())
        sums = (sum(values) if values else None for values in known)
        return [name, *(shown(value) for (_, shown), value in zip(columns.values(), sums, strict=True))]

    body = [line(text.inert(row[by] or text.UNNAMED), [row]) for row in rows[:_MAX_ROWS]]
    if rest := rows[_MAX_ROWS:]:
        body.append(line(say("{count} more", count=text.count(len(rest))), rest))
    total = [*line(say("Total"), rows)[:-1], ""]
    header = list(map(translated, [by.title(), *columns]))
    return Table(header, body, [False, *[True] * len(columns)], [total], usage.unpriced(book), names=0)


def _bills(book: Book) -> tuple[dict[str | None, text.Number], str | None]:
    """By person, where some of the bill is someone's and all of it is in one currency."""
    rows = book.rows("""
        select person, sum(amount) from stg_bill_days where not is_breakdown group by person order by person""").values
    currency = book.row("from stg_sums")["billed_currency"]
    return dict(rows) if currency and any(person for person, _ in rows) else {}, currency
