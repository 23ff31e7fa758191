"""A table laid out for a terminal or a notebook."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from tallybook.basics import text

_GAP = "  "
_NARROWEST_NAME = 12
TOP_ROWS = 20
MOST_ROWS = 40
"""A table of up to so many rows is not worth cutting to its top ones."""


@dataclass
class Table:
    """A row of one cell spans the table."""

    header: list[str]
    body: list[list[str]]
    numeric: list[bool]
    totals: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    names: int | None = None
    """The column whose long names are wrapped, where wrapping the header does not make the table fit."""
    clipped: Sequence[str] = ()
    """The titles of the columns whose long names are cut short to make it fit."""
    spare: Sequence[str] = ()
    """Those of the columns that are left out, in this order, where that is not enough, or before names are wrapped."""

    def __repr__(self) -> str:
        return self.text(100)

    def without_empty_columns(self, kept: int = 0) -> "Table":
        """The first column stays, and so do the last `kept`."""
        rows, count = [row for row in (*self.body, *self.totals) if len(row) == len(self.header)], len(self.header)
        filled = (place for place in range(count) if any(row[place] not in ("", text.UNKNOWN) for row in rows))
        return self.with_columns(sorted({0, *filled, *range(count - kept, count)})) if rows else self

    def with_columns(self, places: Sequence[int]) -> "Table":
        def cut(row: list[str]) -> list[str]:
            return [row[place] for place in places] if len(row) == len(self.header) else row

        return replace(
            self,
            header=cut(self.header),
            body=list(map(cut, self.body)),
            numeric=[self.numeric[place] for place in places],
            totals=list(map(cut, self.totals)),
            names=places.index(self.names) if self.names is not None and self.names in places else None,
        )

    def fitting_columns(self) -> int:
        """How many of the first columns the terminal has room for."""
        sizes = _sizes([row for row in (self.header, *self.body, *self.totals) if len(row) == len(self.header)])
        return max(1, sum(_whole(sizes[: place + 1]) <= terminal_width() for place in range(len(sizes))))

    def top(self, of: int | None = None) -> "Table":
        """A long table's first rows, and a line for the rest. It stands for `of` rows, where it holds only some."""
        starts = [place for place, row in enumerate(self.body) if len(row) == len(self.header)]
        if len(starts) <= MOST_ROWS:
            return self
        rest = f"({text.count((of or len(starts)) - TOP_ROWS)} more rows; --format csv or json has all)"
        return replace(self, body=[*self.body[: starts[TOP_ROWS]], [rest]])

    def markdown(self) -> str:
        from tallybook.display.formats import as_markdown, markdown_text
        from tallybook.query.book import Rows

        rows = [(*row, *[""] * (len(self.header) - len(row))) for row in (*self.body, *self.totals) if any(row)]
        return "\n\n".join([as_markdown(Rows(self.header, rows), self.numeric), *map(markdown_text, self.notes)])

    def text(self, width: int | None = None) -> str:
        columns = width or terminal_width()
        rows = [row for row in (self.header, *self.body, *self.totals) if len(row) == len(self.header)]
        sizes = _sizes(rows)
        if self.clipped or (self.spare and self.names is None):
            return self._narrowed(sizes, columns).text(columns)
        if len(rows) == 2 and _whole(sizes) > columns and not self.totals:  # one wide row reads better on its side
            turned = [list(pair) for pair in zip(*rows, strict=True)]
            return Table(["column", "value"], turned, [False, True]).text(columns)
        if self.names is not None and _whole(sizes) > columns:
            sizes = _sizes([[max(title.split(), key=len) for title in self.header], *rows[1:]])
            if _whole(sizes) > columns and (spare := [title for title in self.spare if title in self.header]):
                return self._without(spare[0]).text(columns)
            room = columns - _whole(sizes) + sizes[self.names]
            sizes[self.names] = min(sizes[self.names], max(room, _NARROWEST_NAME))

        def lines(block: list[list[str]]) -> Iterator[str]:
            for row in block:
                if len(row) < len(sizes):
                    yield row[0]
                    continue
                for cells in zip_longest(*map(wrapped, row, sizes), fillvalue=""):
                    yield _GAP.join(map(_padded, cells, sizes, self.numeric)).rstrip()

        rule = ["-" * size for size in sizes]
        table = lines([self.header, rule, *self.body, *([rule, *self.totals] if self.totals else [])])
        lost = [title for title in self.spare if title not in self.header]
        said = [*self.notes, *([f"A wider terminal also shows: {text.listed(lost)}."] if lost else [])]
        notes = [line for note in said for line in wrapped(text.inert(note), min(columns, 100))]
        return "\n".join([*table, *([""] if notes else []), *notes])

    def _narrowed(self, sizes: list[int], columns: int) -> "Table":
        places = [place for place, title in enumerate(self.header) if title in self.clipped]
        while _whole(sizes) > columns and (wide := [place for place in places if sizes[place] > _NARROWEST_NAME]):
            sizes[max(wide, key=sizes.__getitem__)] -= 1
        if _whole(sizes) > columns and (spare := [title for title in self.spare if title in self.header]):
            return self._without(spare[0])
        return replace(self, body=[list(map(_clipped, row, sizes)) for row in self.body], clipped=(), spare=())

    def _without(self, title: str) -> "Table":
        return self.with_columns([place for place, other in enumerate(self.header) if other != title])

    def _repr_html_(self) -> str:
        from html import escape

        def row(cells: list[str], tag: str) -> str:
            sides = ["right" if numeric else "left" for numeric in self.numeric]
            sides[0] += ";white-space:nowrap"
            parts = (
                f'<{tag} style="text-align:{side}">{escape(value)}</{tag}>'
                for value, side in zip_longest(cells, sides, fillvalue="")
            )
            return f"<tr>{''.join(parts)}</tr>\n"

        foot = f"<tfoot>{''.join(row(cells, 'th') for cells in self.totals)}</tfoot>" if self.totals else ""
        body = "".join(row(cells, "td") for cells in self.body)
        table = f"<table>\n<thead>{row(self.header, 'th')}</thead><tbody>\n{body}</tbody>{foot}</table>"
        return text.as_html(self.notes, before=table)


@dataclass(repr=False)
class Stacked(Table):
    """With a second table below it, for more columns than fit side by side."""

    below: Table | None = None

    def text(self, width: int | None = None) -> str:
        return "\n\n".join([super().text(width), *([self.below.text(width)] if self.below else [])])

    def markdown(self) -> str:
        return "\n\n".join([super().markdown(), *([self.below.markdown()] if self.below else [])])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (self.below._repr_html_() if self.below else "")


def terminal_width() -> int:
    return max(shutil.get_terminal_size().columns, 20)


def _sizes(rows: list[list[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _whole(sizes: list[int]) -> int:
    return sum(sizes) + len(_GAP) * (len(sizes) - 1)


def _width(cell: str) -> int:
    """In a terminal, where a Korean letter takes two places. The library is slow to load, and ASCII needs none."""
    if cell.replace("…", "").isascii():
        return len(cell)
    import wcwidth

    return wcwidth.width(cell)


def _clipped(cell: str, size: int) -> str:
    """In the middle, since names often begin or end alike."""
    if _width(cell) <= size:
        return cell
    cuts = (f"{cell[: kept // 3]}…{cell[len(cell) - kept + kept // 3 :]}" for kept in range(size - 1, -1, -1))
    return next(cut for cut in cuts if _width(cut) <= size)


def _padded(cell: str, size: int, is_numeric: bool) -> str:
    room = " " * (size - _width(cell))
    return room + cell if is_numeric else cell + room


def wrapped(cell: str, size: int) -> list[str]:
    if _width(cell) <= size:
        return [cell]
    if cell.isascii():
        return textwrap.wrap(cell, size, break_on_hyphens=any(len(word) > size for word in cell.split()))
    import wcwidth

    return wcwidth.wrap(cell, size)
