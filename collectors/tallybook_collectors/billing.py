"""A bill that someone typed from a provider's console. See `docs/money.md`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from difflib import get_close_matches
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from tallybook_collectors.base import Batch, Context, Note, day_start
from tallybook_collectors.names import safe_name
from tallybook_collectors.records import BillLine
from tallybook_collectors.typed.amounts import AmountReader, currency_in, currency_of
from tallybook_collectors.typed.dates import DateReader
from tallybook_collectors.typed.table import Layout, Line, Table, plain_word, quoted, read_table

_KINDS = {
    "uncached_input": ("uncached", "input_uncached", "cache_miss", "uncached_input_tokens", "비캐시 입력"),
    "cached_input": (
        "cached",
        "input_cached",
        "cache_read",
        "cache_reads",
        "cache_hit",
        "cached_input_tokens",
        "캐시 입력",
    ),
    "cache_write": ("cache_writes", "cache_creation", "캐시 쓰기"),
    "output": ("output_tokens", "completion", "출력"),
    "other": ("기타",),
}
_CATEGORIES = {plain_word(alias): kind for kind, aliases in _KINDS.items() for alias in (kind, *aliases)}
_ANY_INPUT = ("input", "input_tokens", "prompt", "입력")
_TOTAL = ("total", "totals", "sum", "grand_total", "합계", "총계")
_NO_CATEGORY = ("usage", "all", "-", "_", *_TOTAL)
_SPLIT_AMOUNT = re.compile(r"[^.,]{0,12}[0-9],[0-9]{1,3}(\.[0-9]+)?")
_LAYOUT = Layout(
    {
        "date": ("day", "period", "날짜", "일자"),
        "cost": ("amount", "total", "total cost", "billed cost", "spend", "비용", "금액"),
        "category": ("kind", "구분", "항목"),
        "provider": ("vendor", "제공사"),
        "model": ("모델",),
        "key": ("api key", "키"),
        "currency": ("통화",),
        "note": ("notes", "memo", "comment", "description", "메모", "비고"),
    },
    {"date", "cost"}.issubset,
    "date,cost",
)


@dataclass(frozen=True)
class _Charge:
    first: date
    last: date
    category: str | None
    provider: str | None
    model: str | None
    currency: str
    amount: Decimal
    key: str | None

    def order(self) -> tuple[object, ...]:
        names = (self.category, self.provider, self.model, self.currency, self.key)
        return (self.first, self.last, *(name or "" for name in names), self.amount)


def collect(paths: Sequence[Path], context: Context) -> Iterator[Batch]:
    """The lines that touch the period, whatever their order in the files. A line is never cut at the cutoff.

    Raises InputError, listing every bad row, if a file cannot be read.
    """
    bills: dict[tuple[_Charge, ...], Path] = {}
    for path in paths:
        table = read_table(path, _LAYOUT)
        if table.ignored:
            yield Note(f"{path}: these columns are not read: {', '.join(table.ignored)}.")
        charges = tuple(sorted(_charges(table), key=_Charge.order))
        if charges and charges in bills:
            yield Note(f"{path} is the same bill as {bills[charges]}, and counts once.")
        bills.setdefault(charges, path)

    keys: dict[str, str] = {}
    places: Counter[str] = Counter()
    lines = []
    every = sorted((charge for bill in bills for charge in bill), key=_Charge.order)
    for charge in every:
        start, end = (
            day_start(charge.first, context.zone),
            day_start(charge.last + timedelta(1), context.zone),
        )
        if start < context.cutoff and end > context.window.start:
            days = f"{charge.first}..{charge.last}"
            places[days] += 1
            key = charge.key and keys.setdefault(charge.key, f"key-{len(keys) + 1}")
            lines.append(
                BillLine(
                    *(f"{days}/{places[days]}", start, end, context.zone.key, charge.amount, charge.currency),
                    *(charge.category, charge.provider, charge.model, key),
                )
            )
    if outside := len(every) - len(lines):
        yield Note(f"{outside:,} of the bill's {len(every):,} lines are for days outside the period, and are left out.")
    yield lines


def _charges(table: Table) -> list[_Charge]:
    period = cache(DateReader(table.column("date")).period)
    unit = currency_in(table.units["cost"])
    if "cent" in table.units["cost"].casefold():
        table.fault(1, "cost", "amounts in cents are not read. Write them in dollars or another currency.")
    amount = AmountReader(table.column("cost"), table.separator, unit)
    has_cached = "cached_input" in {_CATEGORIES.get(plain_word(cell)) for cell in table.column("category")}
    category = cache(partial(_category, has_cached=has_cached))

    def money(line: Line, cell: str) -> tuple[Decimal, str]:
        named = line.cells.get("currency", "")
        value, sign = amount(cell, named)
        return value, currency_of([sign, named, unit]) if sign or named or unit else ""

    read, totals = [], []
    for line in table.lines:
        if "cost" not in line.cells and line.cells.keys() <= {"note"}:
            continue
        is_total = plain_word(line.cells.get("date", "")) in _TOTAL
        days = None if is_total else table.read(line, "date", period)
        if spilled := table.separator == "," and _spilled(line):
            what = f"{quoted(spilled)} may be one amount, split at its comma."
            table.fault(line.number, "cost", f"{what} Put it in quotes, or write it with a decimal point.")
        elif "cost" not in line.cells and days:
            table.fault(line.number, "cost", "is empty. Write 0 if nothing was billed, or remove the row if unknown.")
        elif (cost := table.read(line, "cost", partial(money, line))) and is_total:
            totals.append((line, *cost))
        elif cost and days:
            read.append((line, days, table.read(line, "category", category), *cost))

    named = {currency for *_, currency in read if currency}
    charges = []
    for line, days, kind, value, currency in read:
        if not currency and named - {"USD"} and "currency" not in table.units:
            table.fault(
                line.number,
                "cost",
                f"names no currency, while other rows are in {min(named - {'USD'})}. Add one.",
            )
        provider, model = safe_name(line.cells.get("provider")), safe_name(line.cells.get("model"))
        charges.append(_Charge(*days, kind, provider, model, currency or "USD", value, line.cells.get("key")))
    table.raise_faults()
    for line, value, currency in totals:
        _check_total(table, line, value, [charge for charge in charges if currency in ("", charge.currency)])
    table.raise_faults()
    return charges


def _spilled(line: Line) -> str | None:
    """An unquoted `1,211.18` or `11,91` leaves its tail in the next column, where a word should be."""
    for (column, cell), (_, following) in pairwise(line.cells.items()):
        if column == "cost" and _SPLIT_AMOUNT.fullmatch(joined := f"{cell},{following}"):
            return joined
    return None


def _category(cell: str, has_cached: bool) -> str | None:
    """An unknown category is added on top of the usage, so one that looks like a slip is refused."""
    word = plain_word(cell)
    if not word or word in _NO_CATEGORY:
        return None
    if word in _CATEGORIES:
        return _CATEGORIES[word]
    if word in _ANY_INPUT and has_cached:
        return "uncached_input"
    about_tokens = {
        "input",
        "output",
        "cache",
        "cached",
        "uncached",
        "token",
        "tokens",
        "prompt",
        "입력",
        "캐시",
    }
    if about_tokens & set(word.split("_")) or get_close_matches(word, _CATEGORIES, n=1, cutoff=0.8):
        raise ValueError(f"{quoted(cell)} is not one of the token categories. Write one of {', '.join(_KINDS)}.")
    return safe_name(word)


def _check_total(table: Table, line: Line, total: Decimal, charges: list[_Charge]) -> None:
    """A total row is never added. It may count the rows that only break the others down, or leave them out."""
    sums: dict[bool, Decimal] = defaultdict(Decimal)
    for charge in charges:
        sums[charge.category in _KINDS] += charge.amount
    whole = sums[False] + sums[True]
    if total not in (whole, sums[False] or whole):
        what = f"the total is {total.normalize():f}, but the rows add up to {whole.normalize():f}."
        table.fault(line.number, "cost", f"{what} Correct the row that is wrong, or remove the total.")
