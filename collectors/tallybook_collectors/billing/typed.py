"""A bill that someone typed or saved: a row for each charge, or a column for each category."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from tallybook_collectors.base import day_start, instant
from tallybook_collectors.billing.categories import (
    ANY_INPUT,
    CHARGES,
    SUBTOTAL,
    TOKEN_KINDS,
    TOTAL,
    category,
    known_category,
)
from tallybook_collectors.names import safe_name
from tallybook_collectors.records import Instant
from tallybook_collectors.typed.amounts import AmountReader, currency_in, currency_of
from tallybook_collectors.typed.dates import DateReader
from tallybook_collectors.typed.table import Layout, Line, Table, plain_word, quoted, read_table

_PARTS = TOKEN_KINDS | {"input": ANY_INPUT[1:]} | CHARGES
_MONEY = ("cost", "total", *_PARTS)
_SPLIT_AMOUNT = re.compile(r"[^.,]{0,12}[0-9],[0-9]{1,3}(\.[0-9]+)?")
_ROUNDING = Decimal("0.03")
LAYOUT = Layout(
    {
        "date": (
            "day",
            "period",
            "time",
            "timestamp",
            "billing date",
            "usage date",
            "날짜",
            "일자",
            "일시",
            "기간",
            "사용일",
        ),
        "cost": (
            "amount",
            "billed cost",
            "spend",
            "charge",
            "비용",
            "금액",
            "요금",
            "사용료",
            "사용 금액",
            "청구액",
            "청구 금액",
        ),
        "total": ("total cost", "sum", "합계", "총계", "총액"),
        "category": ("kind", "구분", "항목"),
        "provider": ("vendor", "제공사", "공급자"),
        "model": ("모델",),
        "key": ("api key", "키"),
        "currency": ("통화",),
        "note": ("notes", "memo", "comment", "description", "메모", "비고"),
        **{
            name: [f"{alias}{tail}" for alias in (name, *aliases) if alias != "plan" for tail in ("", " cost", " 비용")]
            for name, aliases in _PARTS.items()
        },
    },
    lambda names: "date" in names and not names.isdisjoint(_MONEY),
    "date,cost",
)

_Money = tuple[Decimal, str]


@dataclass(frozen=True)
class Charge:
    """`when` names its days, or its time."""

    start: Instant
    end: Instant
    when: str
    category: str | None
    provider: str | None
    model: str | None
    currency: str
    amount: Decimal
    key: str | None

    def order(self) -> tuple[object, ...]:
        names = (self.category, self.provider, self.model, self.currency, self.key)
        return (self.start, self.end, *(name or "" for name in names), self.amount)


def read_bill(path: Path, zone: ZoneInfo, last: date) -> tuple[list[Charge], list[str]]:
    """The charges in order, and what to tell the user. Raises InputError, listing every bad row."""
    table = read_table(path, LAYOUT)
    _ignore_counts(table)
    dates = DateReader(table.column("date"), last)
    charges = sorted(_charges(table, dates, zone), key=Charge.order)
    notes = [f"{path}: these columns are not read: {', '.join(table.ignored)}."] if table.ignored else []
    if dates.assumed_years:
        notes.append(
            f"{path}: dates without a year are taken to be in {' and '.join(map(str, sorted(dates.assumed_years)))}."
        )
    return charges, notes


def _ignore_counts(table: Table) -> None:
    """Columns such as `input` and `output` may as well hold tokens, which are whole numbers with no currency."""
    kinds = [name for name in (*TOKEN_KINDS, "input") if name in table.units]
    cells, sums = table.column(*kinds), table.column("cost", "total")
    is_whole = partial(re.fullmatch, r"-|[0-9]+(?:[,. ][0-9]{3})*|[0-9.]+ ?[kKM]")
    units = " ".join(table.units[name] for name in kinds)
    has_sum = "cost" in table.units or "total" in table.units
    if not cells or currency_in(units) or ("currency" in table.units and not has_sum):
        return
    if "token" in units.casefold() or all(map(is_whole, cells)):
        if not has_sum:
            table.fault(
                table.header, kinds[0], "could hold tokens or money. Put the currency in its heading, as in (USD)."
            )
        elif "token" in units.casefold() or _digits(cells) > 2 * _digits(sums) or not all(map(is_whole, sums)):
            table.ignore(kinds)


def _digits(cells: list[str]) -> int:
    return sum(int(re.sub("[^0-9]", "", cell)[:18] or 0) for cell in cells)


def _charges(table: Table, dates: DateReader, zone: ZoneInfo) -> list[Charge]:
    columns = [name for name in _MONEY if name in table.units]
    for name in (name for name in columns if "cent" in table.units[name].casefold()):
        table.fault(table.header, name, "amounts in cents are not read. Write them in dollars or another currency.")
    unit = next(filter(None, (currency_in(table.units[name]) for name in columns)), "")
    amount, period = AmountReader(table.column(*columns), table.separator, unit), cache(dates.period)
    kind_of = cache(partial(category, has_cached="cached_input" in map(known_category, set(table.column("category")))))

    def money(line: Line, column: str, cell: str) -> _Money:
        named, heading = line.cells.get("currency", ""), currency_in(table.units[column]) or unit
        value, sign = amount(cell, named)
        return value, currency_of([sign, named, heading]) if sign or named or heading else ""

    rows, totals = [], []
    for line in table.lines:
        filled = [name for name in columns if name in line.cells and (name not in _PARTS or line.cells[name] != "-")]
        label = plain_word(line.cells.get("date", ""))
        if not filled and (line.cells.keys() <= {"note"} or label in TOTAL):
            continue
        is_total = label in (*TOTAL, *SUBTOTAL) or (not label and plain_word(line.cells.get("note", "")) in TOTAL)
        days = None if is_total else table.read(line, "date", period)
        if spilled := table.separator == "," and _spilled(line):
            what = f"{quoted(spilled)} may be one amount, split at its comma."
            table.fault(line.number, "cost", f"{what} Put it in quotes, or write it with a decimal point.")
        elif not filled and days:
            table.fault(
                line.number, columns[0], "is empty. Write 0 if nothing was billed, or remove the row if unknown."
            )
        else:
            cells = {name: found for name in filled if (found := table.read(line, name, partial(money, line, name)))}
            kind = table.read(line, "category", kind_of)
            if is_total and label not in SUBTOTAL:
                totals.append((line, cells))
            elif days and len(cells) == len(filled):
                rows.append((line, days, kind, cells))

    is_timed = any(first.time() != time.min for _, (first, _), _, _ in rows)
    named = {currency for *_, cells in rows for _, currency in cells.values()} - {"", "USD"}
    charges = []
    for line, days, kind, cells in rows:
        currencies = {currency for _, currency in cells.values() if currency}
        if len(currencies) > 1:
            table.fault(line.number, None, "has amounts in several currencies. Give each a row of its own.")
        elif not currencies and named and "currency" not in table.units:
            table.fault(line.number, columns[0], f"names no currency, while other rows are in {min(named)}. Add one.")
        provider, model = safe_name(line.cells.get("provider")), safe_name(line.cells.get("model"))
        span, currency = _span(*days, zone, is_timed), min(currencies, default="USD")
        for part, value in _parts(table, line, kind, {name: value for name, (value, _) in cells.items()}):
            charges.append(Charge(*span, part, provider, model, currency, value, line.cells.get("key")))
    if not table.has_faults:
        for line, cells in totals:
            _check_total(table, line, cells, [(kind, cells) for _, _, kind, cells in rows])
    table.raise_faults()
    return charges


def _span(first: datetime, last: datetime, zone: ZoneInfo, is_timed: bool) -> tuple[Instant, Instant, str]:
    """In a file that has times, midnight is one too."""
    if is_timed and first == last:
        at = instant(first if first.tzinfo else first.replace(tzinfo=zone))
        return at, at + 1, str(at)
    return day_start(first.date(), zone), day_start(last.date() + timedelta(1), zone), f"{first.date()}..{last.date()}"


def _parts(
    table: Table, line: Line, kind: str | None, cells: dict[str, Decimal]
) -> Iterator[tuple[str | None, Decimal]]:
    """A row's charges. `cost` is its usage, and `total` that with its other charges."""
    tokens = {name: value for name, value in cells.items() if name in (*TOKEN_KINDS, "input")}
    others = {name: value for name, value in cells.items() if name in CHARGES}
    usage = cells.get("cost")
    if "total" in cells:
        rest = cells["total"] - sum(others.values())
        if usage is not None and usage != rest:
            table.fault(line.number, "total", "is not the sum of the row. Correct it, or rename a running total.")
        usage = rest
    is_complete = tokens.keys() >= {"cached_input", "output"} and not tokens.keys().isdisjoint(
        {"input", "uncached_input"}
    )
    if usage is not None and tokens:
        excess = sum(tokens.values()) - usage
        if excess * (1 if usage >= 0 else -1) > _ROUNDING or (is_complete and abs(excess) > _ROUNDING):
            what = (
                f"is {usage.normalize():f}, but its categories add up to {Decimal(sum(tokens.values())).normalize():f}."
            )
            table.fault(line.number, "total" if "total" in cells else "cost", f"{what} Correct the cell that is wrong.")
    if "input" in tokens and "uncached_input" not in table.units and "cached_input" in table.units:
        tokens["uncached_input"] = tokens.pop("input")
    elif "input" in tokens:  # cached or not, so it gives no split
        usage, tokens = Decimal(sum(tokens.values())) if usage is None else usage, {}
    if usage is None and tokens and ("cost" in table.units or "total" in table.units):
        usage = Decimal(sum(tokens.values()))
    yield from [*([(kind, usage)] if usage is not None else []), *tokens.items(), *others.items()]


def _spilled(line: Line) -> str | None:
    """An unquoted `1,211.18` or `11,91` leaves its tail in the next column, where a word should be."""
    for (column, cell), (following, tail) in pairwise(line.cells.items()):
        if column in _MONEY and following not in _MONEY and _SPLIT_AMOUNT.fullmatch(joined := f"{cell},{tail}"):
            return joined
    return None


def _check_total(
    table: Table, line: Line, totals: dict[str, _Money], rows: list[tuple[str | None, dict[str, _Money]]]
) -> None:
    """A total row is never added. It may count the rows that only break the others down, or leave them out."""
    for column, (total, currency) in totals.items():
        sums: dict[bool, Decimal] = defaultdict(Decimal)
        for kind, cells in rows:
            if column in cells and currency in ("", cells[column][1] or "USD"):
                sums[kind in TOKEN_KINDS] += cells[column][0]
        whole = sums[False] + sums[True]
        if total not in (whole, sums[False] or whole):
            what = f"the total is {total.normalize():f}, but the rows add up to {whole.normalize():f}."
            table.fault(line.number, column, f"{what} Correct the row that is wrong, or remove the total.")
