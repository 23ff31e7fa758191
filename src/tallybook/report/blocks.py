"""What a report is made of, before it becomes HTML or Markdown. All text in these is plain."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tallybook.display.table import Table
from tallybook.figures.chart import Chart, narrow
from tallybook.query.book import Book
from tallybook.topics.rules.verdict import Verdict

GENERATOR = '<meta name="generator" content="Tallybook">'


class Title(NamedTuple):
    text: str
    lines: list[str]


class Heading(NamedTuple):
    text: str


class Counts(NamedTuple):
    values: dict[str, str]


class Sentences(NamedTuple):
    items: list[str]


class Facts(NamedTuple):
    values: dict[str, str]


class Figure(NamedTuple):
    wide: Chart
    narrow: Chart


class Grid(NamedTuple):
    table: Table
    folded_under: str | None = None


class Verdicts(NamedTuple):
    items: list[Verdict]


Block = Title | Heading | Counts | Sentences | Facts | Figure | Grid | Verdicts


def draw_figures(book: Book, *drawers: Callable[[Book], Chart]) -> Iterator[Figure]:
    """Each figure that has something to show, in both widths."""
    for draw in drawers:
        if (wide := draw(book)).axes:
            with narrow():
                figure = Figure(wide, draw(book))
            yield figure
