"""How a trial's figures and a service's parts are written."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.zones import load_zone
from tallybook.query.book import Book
from tallybook_collectors.base import moment

Row = Mapping[str, Any]
Shown = Callable[[Any], str]

MEASURE_TITLES = {
    "score": "Score",
    "timeout_share": "Runs that timed out",
    "median_latency_ms": "Median latency",
    "cost_per_run": "Cost per run",
}
STATUS_LABELS = {
    "working": "Working",
    "no reads": "No reads",
    "few reads": "Few reads",
    "writes never read": "Writes unread",
    "too few repeats": "Too few repeats",
    "unknown": "Unknown",
}
PLAN_LABELS = {"metered": "Metered", "flat": "Flat rate", "local": "Local"}

_zone = cache(load_zone)


def score_form(book: Book) -> Shown:
    """As percents, unless the scores are on another scale."""
    is_share = not book.rows("from run_totals where score not between 0 and 1 limit 1").values
    return text.percent if is_share else lambda value: text.UNKNOWN if value is None else f"{round(value, 2):,g}"


def measure_forms(book: Book) -> dict[str, Shown]:
    return dict(zip(MEASURE_TITLES, (score_form(book), text.percent, text.seconds, text.unit_cost), strict=True))


def interval(low: text.Number | None, high: text.Number | None, shown: Shown) -> str:
    if low is None or high is None:
        return text.UNKNOWN
    first, last = shown(low), shown(high)
    unit = re.sub(r".*[0-9]", "", last)
    return f"{first.removesuffix(unit)}–{last.removeprefix('$')}"


def signed(value: float | None, shown: Shown) -> str:
    """A difference of shares is in points, which a percent sign would pass off as a ratio."""
    if value is None:
        return text.UNKNOWN
    size = say("{points} pt", points=f"{abs(value) * 100:.0f}") if shown is text.percent else shown(abs(value))
    return f"{'+' if value > 0 else '−' if value < 0 else ''}{size}"


def name(value: str | None) -> str:
    return text.inert(value or text.UNNAMED)


def part(row: Row) -> str:
    """A purpose, a level, or both."""
    return text.inert("/".join(filter(None, [row["purpose"], row["level"]])))


def clock(book: Book, at: int, precision: str = "minutes") -> str:
    return moment(at).astimezone(_zone(book.manifest.timezone)).replace(tzinfo=None).isoformat(" ", precision)
