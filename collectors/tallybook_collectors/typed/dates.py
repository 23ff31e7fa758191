"""Days as people write them. The order of day and month is decided for the whole file, never per cell."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time

from dateutil import parser

from tallybook_collectors.typed.table import quoted

MAX_RANGE_DAYS = 3660
_YEARS = range(2000, 2100)
_RANGE = re.compile(r"\s*(?:\.\.+(?!\.)|~|[–—]|\s-\s|\sto\s)\s*")
_WEEKDAY = re.compile(r"\(\w{1,3}\)$")
_NUMERIC = re.compile(r"([0-9]{1,2})([-/. ] ?)([0-9]{1,2})\2([0-9]{4}|[0-9]{2})\b")
_DEFAULTS = (datetime.combine(date(2000, 1, 1), time.min), datetime.combine(date(2004, 3, 3), time.min))


class DateReader:
    """Reads the days of one file, given all of them."""

    def __init__(self, cells: Iterable[str]) -> None:
        parts = [part.removeprefix("'") for cell in set(cells) for part in _RANGE.split(cell[:100])]
        pairs = [(int(match[1]), int(match[3])) for match in map(_NUMERIC.match, parts) if match]
        # 26-09-14 may begin with its year, unless another row begins with what can be no year of a bill.
        self._ends_with_year = any(first < 20 for first, _ in pairs)
        day_first = sum(first > 12 >= second for first, second in pairs)
        month_first = sum(second > 12 >= first for first, second in pairs)
        self._day_first = None if day_first == month_first == 0 else day_first > month_first

    def period(self, cell: str) -> tuple[date, date]:
        """The first and last day of `2026-09-07..2026-09-17`, or of a single day."""
        parts = _RANGE.split(cell[:100])
        if len(parts) > 2 or not all(parts):
            raise _not_a_date(cell)
        first, last = self.day(parts[0]), self.day(parts[-1])
        if last < first:
            raise ValueError(f"{quoted(cell)} ends before it starts. Put the earlier day first.")
        if (last - first).days >= MAX_RANGE_DAYS:
            raise ValueError(f"{quoted(cell)} is over the limit of ten years. Check the years.")
        return first, last

    def day(self, cell: str) -> date:
        when = self.moment(cell)
        if when.time() != time.min:
            raise ValueError(
                f"{quoted(cell)} has a time of day, but a bill's line is for whole days. Write {when.date()}."
            )
        return when.date()

    def moment(self, cell: str) -> datetime:
        text = re.sub(r" ?[년월年月] ?", "-", _WEEKDAY.sub("", cell[:100].removeprefix("'"))).strip(" 일日.")
        if not 4 < len(text) < 60 or (text.isdigit() and len(text) != 8):
            raise _not_a_date(cell)
        day_first = self._order(cell, text)
        try:
            # A part that the text leaves out would be filled in silently; two different defaults show it.
            one, other = (
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset) for default in _DEFAULTS
            )
        except (ValueError, ArithmeticError) as error:
            raise _not_a_date(cell) from error
        if one != other:
            raise ValueError(f"{quoted(cell)} lacks its year, month or day. Write the whole date, as in 2026-09-14.")
        year_first = re.match(r"[0-9]{4}[-/. ]+([0-9]{1,2})\b", text)
        if one.year not in _YEARS or (year_first and int(year_first[1]) != one.month):
            raise _not_a_date(cell)
        return one

    def _order(self, cell: str, text: str) -> bool:
        if not (match := _NUMERIC.match(text)):
            return False
        first, second = int(match[1]), int(match[3])
        if len(match[4]) == 2 and first >= 20 and not self._ends_with_year:
            raise ValueError(f"{quoted(cell)} could begin with its day or its year. Write it as in 2026-09-14.")
        if self._day_first is None and first != second and max(first, second) <= 12:
            raise ValueError(f"{quoted(cell)} could be day/month or month/day. Write the year first, as in 2026-09-14.")
        if (second if self._day_first else first) > 12:
            raise ValueError(
                f"{quoted(cell)} has its day and month in another order than other rows. Write it as in 2026-09-14."
            )
        return bool(self._day_first)


def _offset(name: str | None, offset: int | None) -> int | None:
    """An abbreviation such as IST stands for several zones, so only an offset is taken."""
    if name and offset is None:
        raise ValueError(name)
    return offset


def _not_a_date(cell: str) -> ValueError:
    return ValueError(f"{quoted(cell)} is not a date. Write one such as 2026-09-14, or 2026-09-07..2026-09-17.")
