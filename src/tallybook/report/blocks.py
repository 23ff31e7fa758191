"""What a report is made of, before it becomes HTML or Markdown. All text in these is plain."""

import re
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


class Contents(NamedTuple):
    headings: list[str]


class Attention(NamedTuple):
    title: str
    items: list[str]


class Advice(NamedTuple):
    title: str
    items: list[str]


class Figure(NamedTuple):
    name: str
    alt: str
    files: dict[str, bytes]
    narrow_svg: bytes
    lacks_font: bool


class Grid(NamedTuple):
    table: Table
    folded_under: str | None = None


class Verdicts(NamedTuple):
    items: list[Verdict]


Block = Title | Attention | Advice | Contents | Heading | Counts | Sentences | Facts | Figure | Grid | Verdicts


def anchor(heading: str) -> str:
    """As GitHub and most blogs make them."""
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def draw_figures(book: Book, *drawers: Callable[[Book], Chart]) -> Iterator[Figure]:
    """Each figure that has something to show, in both widths."""
    for draw in drawers:
        if (wide := draw(book)).axes:
            with narrow():
                narrow_svg = draw(book).svg()
            yield Figure(wide.name, wide.alt, wide.files(), narrow_svg, wide.lacks_font)
