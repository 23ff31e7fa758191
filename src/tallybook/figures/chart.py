"""The frame that every figure shares: finding, subtitle, footer, style and export."""

import io
import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tallybook.book import Book, Rows
from tallybook.formats import as_csv
from tallybook.text import inert, listed

ACCENT, GREY, DARK, MUTED, FAINT = "#0072B2", "#B4B9BF", "#22262A", "#5F666D", "#E6E8EA"
WIDTH = 8.0
_MARGIN = 0.15
_CJK_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "NanumGothic", "Apple SD Gothic Neo", "Malgun Gothic")
_SOURCES = {
    "billing": "a typed bill",
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini-cli": "Gemini CLI",
    "hermes": "Hermes Agent",
    "opencode": "OpenCode",
}


@cache
def _style() -> dict[str, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)],
        "font.size": 9,
        "text.color": DARK,
        "text.parse_math": False,
        "svg.hashsalt": "tallybook",
        "hatch.linewidth": 1.2,
        "axes.axisbelow": True,
        "axes.edgecolor": MUTED,
        "axes.titlelocation": "left",
        "axes.titlesize": 9.5,
        "axes.titleweight": "bold",
        "grid.color": FAINT,
        "legend.frameon": False,
        **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
        **{f"{axis}tick.color": MUTED for axis in "xy"},
        **{f"{axis}tick.major.size": 0 for axis in "xy"},
    }


@contextmanager
def styled() -> Iterator[None]:
    """Tallybook's look, whatever the user's matplotlibrc says, and without changing it for their own plots."""
    with matplotlib.style.context(["default", _style()]):
        yield


class Chart(Figure):
    """`height` is the inches left for the axes. `rows` is what is plotted."""

    def __init__(self, book: Book, name: str, title: str, subtitle: str, rows: Rows, height: float) -> None:
        self.name, self.title, self.rows = name, inert(title), rows
        synthetic = "Synthetic data. " if book.manifest.synthetic else ""
        self.alt = f"{self.title}. {synthetic}{inert(subtitle)}"
        sources = listed([_SOURCES.get(source.kind, source.kind) for source in book.manifest.sources])
        footer = f"Sources: {sources}. Tallybook snapshot {book.manifest.short_fingerprint}, {book.period}."
        # The footer leaves out the quoted title, since few machines have a font for Korean.
        credit = " ".join(re.sub(r'"[^"]*"', "", book.manifest.synthetic or "").split())
        heading = textwrap.wrap(self.title, 68)
        below = textwrap.wrap(inert(synthetic + subtitle), 112)
        foot = [*textwrap.wrap(inert(footer), 135), *textwrap.wrap(inert(credit), 135)]

        top, bottom = _MARGIN + 0.23 * len(heading) + 0.17 * len(below) + 0.12, _MARGIN + 0.14 * len(foot)
        whole = top + height + bottom
        super().__init__(figsize=(WIDTH, whole), dpi=110, facecolor="white")
        left = _MARGIN / WIDTH
        self.set_layout_engine("constrained", rect=(left / 2, bottom / whole, 1 - left, height / whole), h_pad=0.06)
        self.text(left, 1 - _MARGIN / whole, "\n".join(heading), size=13, weight="bold", va="top")
        self.text(left, 1 - (_MARGIN + 0.23 * len(heading) + 0.04) / whole, "\n".join(below), color=MUTED, va="top")
        self.text(left, 0.1 / whole, "\n".join(foot), size=7.5, color=MUTED, va="bottom")

    def panels(self, count: int) -> list[Axes]:
        """Stacked, on one horizontal axis."""
        return list(self.subplots(count, 1, sharex=True, squeeze=False)[:, 0])

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the figure as SVG and PNG, its data as CSV and its alt text, and return the files."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        contents = {
            "svg": self._rendered("svg", metadata={"Date": None, "Creator": None, "Title": self.title}),
            "png": self._rendered("png", metadata={"Software": None}, dpi=200),
            "csv": f"{as_csv(self.rows)}\n".encode(),
            "txt": f"{self.alt}\n".encode(),
        }
        files = [Path(folder, f"{self.name}.{suffix}") for suffix in contents]
        for file, content in zip(files, contents.values(), strict=True):
            file.write_bytes(content)
        return files

    def __repr__(self) -> str:
        return f"Figure: {self.alt}"

    def _repr_png_(self) -> tuple[bytes, dict[str, str]]:
        return self._rendered("png", metadata={"Software": None}), {"alt": self.alt}

    def _rendered(self, form: str, **options: Any) -> bytes:
        output = io.BytesIO()
        with styled():
            self.savefig(output, format=form, **options)
        self.set_layout_engine("none")  # laying it out again would shift it a little each time
        return output.getvalue()


def nothing_to_draw(book: Book, name: str, title: str, reason: str, rows: Rows) -> Chart:
    chart = Chart(book, name, title, reason, rows, height=0.1)
    chart.set_layout_engine("none")
    return chart


def compact(value: float, _place: object = None) -> str:
    """An axis label such as 12k or 1.5M."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
