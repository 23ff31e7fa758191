"""The report as one page, which runs nothing and fetches nothing."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from tallybook.basics.language import current_language, translated
from tallybook.basics.text import inert
from tallybook.display.table import Table
from tallybook.figures import Chart
from tallybook.report import blocks
from tallybook.topics.rules.verdict import Verdict

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PHONE = "screen and (max-width: 600px)"
_PHONE_LETTERS, _LONGEST_CELL = 44, 15


def as_page(content: Sequence[blocks.Block]) -> str:
    title = next(block.text for block in content if isinstance(block, blocks.Title))
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    body = "\n".join(map(_block, content))
    return f"""<!doctype html>
<html lang="{current_language()}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
{blocks.GENERATOR}
<link rel="icon" href="data:,">
{_each("title", [title])}
<style>
{style}</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
"""


def _block(block: blocks.Block) -> str:
    match block:
        case blocks.Title(text, lines):
            return f"<header>{_each('h1', [text])}{_each('p', lines)}</header>"
        case blocks.Heading(text):
            return _each("h2", [text])
        case blocks.Sentences(items):
            return f"<ul>{_each('li', items)}</ul>"
        case blocks.Counts(values) | blocks.Facts(values):
            pairs = "".join(f"<div>{_each('dt', [name])}{_each('dd', [value])}</div>" for name, value in values.items())
            return f'<dl class="{type(block).__name__.lower()}">{pairs}</dl>'
        case blocks.Figure(wide, narrow):
            source = f'<source media="{_PHONE}" srcset="{_address(narrow)}">'
            return f'<figure><picture>{source}<img alt="{_text(wide.alt)}" src="{_address(wide)}"></picture></figure>'
        case blocks.Grid(table, summary):
            return f"<details>{_each('summary', [summary])}{_table(table)}</details>" if summary else _table(table)
        case blocks.Verdicts(verdicts):
            return "".join(map(_verdict, verdicts))


def _verdict(one: Verdict) -> str:
    heading = f"<h3>{_each('span', [translated(one.verdict)])} {_text(one.claim)}</h3>"
    kind = one.verdict.replace(" ", "-")
    return f'<section class="verdict {kind}">{heading}<ul>{_each("li", one.evidence)}</ul></section>'


def _table(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        if len(cells) < len(table.header):
            return f'<tr><td class="quiet" colspan="{len(table.header)}">{_text(cells[0])}</td></tr>\n'
        return f"<tr>{_each(tag, cells)}</tr>\n"

    body, totals = ("".join(row(cells, "td") for cells in rows) for rows in (table.body, table.totals))
    widths = _widths(table)
    kind = ("dated" if table.names is None else "named") + " stacked" * (sum(widths) > _PHONE_LETTERS)
    style = f"--figures: {len(widths) - 1}; --letters: {sum(widths[1:])}"
    parts = f"<thead>{row(table.header, 'th')}</thead><tbody>\n{body}</tbody><tbody class=total>{totals}</tbody>"
    notes = f'<div class="notes">{_each("p", table.notes)}</div>' if table.notes else ""
    return f'<div class="table"><table class="{kind}" style="{style}">{parts}</table></div>{notes}'


def _widths(table: Table) -> list[int]:
    """In letters, with the header and long names wrapped."""
    rows = [[max(title.split(), key=len) for title in table.header], *table.body, *table.totals]
    columns = zip(*(row for row in rows if len(row) == len(table.header)), strict=True)
    return [min(max(map(len, column)), _LONGEST_CELL) + 1 for column in columns]


def _address(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{b64encode(chart.svg()).decode()}"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)


def _text(plain: str) -> str:
    return escape(inert(plain))
