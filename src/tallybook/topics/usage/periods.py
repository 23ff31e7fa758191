"""The daily table, and the same by hour, week or month and by agent, model or project."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta, timezone
from itertools import groupby
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.scope import Scope
from tallybook.display.table import Table
from tallybook.query.book import Book, Rows
from tallybook.topics.usage import sentences as usage

_FOLD_QUIET = 8

Row = dict[str, Any]
_Columns = dict[str, Callable[[Row], str]]


def period_rows(book: Book) -> Rows:
    """The columns of `daily`, after one for the period and one for the part where the scope has those."""
    scope = book.scope
    if scope.every == "day" and not scope.by:
        return book.rows("from daily")
    rows = book.rows("from stg_periods")
    measures = [
        name for name in rows.columns if name not in ("day", "hour", "local_hour", "part", "input_tokens", "has_bill")
    ]
    columns = [*([] if scope.every == "day" else [scope.every]), "day", *filter(None, [scope.by]), *measures]
    labelled = (row | {scope.every: _period(row, scope.every), str(scope.by): row["part"]} for row in rows.dicts())
    return Rows(columns, [tuple(row[name] for name in columns) for row in labelled])


def daily(book: Book, by: str | None = None, every: str | None = None) -> Table:
    book = book.grouped(by, every)
    scope, rows = book.scope, book.rows("from stg_periods").dicts()
    columns = _columns(scope)

    def cells(label: str, part: str, row: Row) -> list[str]:
        return [label, *([text.inert(part)] if scope.by else []), *(shown(row) for shown in columns.values())]

    def body() -> Iterator[list[str]]:
        for is_quiet, group in groupby(rows, _is_quiet):
            run = list(group)
            if is_quiet and len(run) >= _FOLD_QUIET and not scope.by:
                yield [f"({text.counted(len(run), f'quiet {scope.every}')})"]
            else:
                yield from (cells(_label(row, scope.every), row["part"] or text.UNNAMED, row) for row in run)

    parts = book.rows("from stg_part_sums").dicts() if scope.by else []
    totals = [cells("Total", row["part"] or text.UNNAMED, row) for row in parts if len(parts) > 1]
    totals.append(cells(say("Total"), "(all)", book.row("from stg_sums")))
    labels, lines = [scope.every.title(), *([scope.by.title()] if scope.by else [])], list(body())
    header, numeric = list(map(translated, [*labels, *columns])), [False] * len(labels) + [True] * len(columns)
    table = Table(header, lines, numeric, totals, names=1 if scope.by else None).without_empty_columns(kept=1)
    has_unknowns = any(text.UNKNOWN in line for line in table.body)
    table.notes = [*usage.daily_footnotes(book, has_unknowns), *usage.price_hint(book)]
    if not rows:
        table.notes.insert(0, say("Nothing is recorded in this period."))
    if parts[1:] and any(row["part"] is None and row["has_bill"] for row in rows):
        table.notes.insert(0, f"What is billed under {text.UNNAMED} is no one's, such as a shared account's export.")
    if parts[1:] and parts[0]["estimated_cost"]:
        name, cost = parts[0]["part"] or text.UNNAMED, text.money(parts[0]["estimated_cost"])
        table.notes.insert(0, f"The costliest {scope.by} is {name}: {cost}.")
    return table


def _columns(scope: Scope) -> _Columns:
    """Those that can be known in this scope."""
    columns: _Columns = {}
    if scope.has_activity:
        columns |= {
            title: _counted(title.lower().replace(" ", "_")) for title in ("Sessions", "Messages", "Tool calls")
        }
    else:
        columns |= {
            "Calls": _counted("calls"),
            "Input": _input,
            "Output": lambda row: text.compact(row["output_tokens"]),
        }
    if scope.has_commits:
        columns["Commits"] = _counted("commits")
    if scope.has_bill and scope.every != "hour":
        columns["Billed"] = lambda row: text.money(row["billed_cost"], row["billed_currency"])
    return columns | {"Estimated": lambda row: text.money(row["estimated_cost"])}


def _counted(name: str) -> Callable[[Row], str]:
    return lambda row: text.count(row[name])


def _input(row: Row) -> str:
    return text.compact(row["input_tokens"])


def is_active(row: Row) -> bool:
    return any(row[name] for name in (*usage.MEASURES, "calls", "output_tokens", "estimated_cost", "has_bill"))


def _is_quiet(row: Row) -> bool:
    return not is_active(row) and not row["partial"]


def _period(row: Row, every: str) -> str | date | datetime:
    day: date = row["day"]
    if every == "hour":
        local: datetime = row["local_hour"]
        offset: timedelta = local - row["hour"]
        return local.replace(tzinfo=timezone(offset))
    return {"week": "{}-W{:02}".format(*day.isocalendar()), "month": f"{day:%Y-%m}"}.get(every, day)


def _label(row: Row, every: str) -> str:
    """A week is shown by its Monday."""
    label = f"{row['local_hour']:%Y-%m-%d %H:%M}" if every == "hour" else row["day"]
    return f"{_period(row, every) if every == 'month' else label}{'*' if row['partial'] else ''}"
