"""The frame that every figure shares: finding, subtitle, footer, style and export."""

import io
import os
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.style
import wcwidth
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tallybook.basics.language import say, translated
from tallybook.basics.text import inert, listed
from tallybook.display.formats import as_csv
from tallybook.query.book import Book, Rows
from tallybook.topics.usage.sentences import source_titles

ACCENT, GREY, DARK, MUTED, FAINT = "#0072B2", "#B4B9BF", "#22262A", "#5F666D", "#E6E8EA"
_WIDTH, _NARROW_WIDTH = 8.0, 4.2
_MARGIN = 0.15
FONT_HINT = (
    "Some letters in a PNG are boxes, since no installed font has them. For Korean, Chinese or Japanese, install "
    "Noto Sans CJK (on Debian or Ubuntu: apt install fonts-noto-cjk). SVG and HTML use the reader's fonts."
)
_CJK_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "NanumGothic", "Apple SD Gothic Neo", "Malgun Gothic")
_CJK_FILE = re.compile(r"NotoSansCJK.*-(Regular|Bold)\.|NanumGothic(Bold)?\.")
_NOT_XML = re.compile("[\ufffe\uffff]")
_is_narrow = ContextVar("is_narrow", default=False)


@cache
def _style() -> dict[str, Any]:
    manager = font_manager.fontManager
    if not set(_CJK_FONTS) & set(manager.get_font_names()):  # matplotlib's list may be older than the font
        for file in sorted(filter(_CJK_FILE.search, font_manager.findSystemFonts())):
            with suppress(OSError, RuntimeError):
                manager.addfont(file)
    installed = set(manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed), "sans-serif"],
        "font.sans-serif": ["DejaVu Sans"],
        "svg.fonttype": "none",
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


@contextmanager
def narrow() -> Iterator[None]:
    """Figures made meanwhile are laid out for a phone."""
    token = _is_narrow.set(True)
    try:
        yield
    finally:
        _is_narrow.reset(token)


def is_narrow() -> bool:
    return _is_narrow.get()


class Chart(Figure):
    """`height` is the inches left for the axes. `rows` is what is plotted."""

    def __init__(self, book: Book, name: str, title: str, subtitle: str, rows: Rows, height: float) -> None:
        self.name, self.title, self.rows, self.lacks_font = name, inert(title), rows, False
        subtitle = inert(f"{say('Synthetic data.')} {subtitle}" if book.manifest.synthetic else subtitle)
        self.alt = f"{self.title}. {subtitle}"
        origin = {"sources": listed(source_titles(book)), "fingerprint": book.short_fingerprint}
        footer = say("Sources: {sources}. Tallybook snapshot {fingerprint}, {period}.", period=book.period, **origin)
        # The footer leaves out the quoted title, since few machines have a font for Korean.
        credit = " ".join(re.sub(r'"[^"]*"', "", translated(" ".join((book.manifest.synthetic or "").split()))).split())
        width = _NARROW_WIDTH if is_narrow() else _WIDTH
        heading, below = _lines(self.title, 13, width, "bold"), _lines(subtitle, 9, width)
        foot = [*_lines(inert(footer), 7.5, width), *_lines(inert(credit), 7.5, width)]

        top, bottom = _MARGIN + 0.24 * len(heading) + 0.17 * len(below) + 0.12, _MARGIN + 0.14 * len(foot)
        whole = top + height + bottom
        super().__init__(figsize=(width, whole), dpi=110, facecolor="white")
        left = _MARGIN / width
        self.set_layout_engine("constrained", rect=(left / 2, bottom / whole, 1 - left, height / whole), h_pad=0.06)
        # Line by line, so that the spacing does not depend on the font.
        for place, line in enumerate(heading):
            self.text(left, 1 - (_MARGIN + 0.16 + 0.24 * place) / whole, line, size=13, weight="bold")
        for place, line in enumerate(below):
            self.text(left, 1 - (_MARGIN + 0.24 * len(heading) + 0.14 + 0.17 * place) / whole, line, color=MUTED)
        for place, line in enumerate(reversed(foot)):
            self.text(left, (0.12 + 0.14 * place) / whole, line, size=7.5, color=MUTED)

    def pair(self) -> list[Axes]:
        """Two panels with the same rows: side by side, or on a phone one above the other."""
        return list(self.subplots(2, 1) if is_narrow() else self.subplots(1, 2, sharey=True))

    def panels(self, count: int) -> list[Axes]:
        """Stacked, on one horizontal axis."""
        return list(self.subplots(count, 1, sharex=True, squeeze=False)[:, 0])

    def files(self) -> dict[str, bytes]:
        """By name: the figure as SVG and PNG, its data as CSV, and its alt text."""
        contents = {
            "svg": self.svg(),
            "png": self._rendered("png", metadata={"Software": None, "Description": self.alt}, dpi=200),
            "csv": f"{as_csv(self.rows)}\n".encode(),
            "txt": f"{self.alt}\n".encode(),
        }
        return {f"{self.name}.{suffix}": content for suffix, content in contents.items()}

    def svg(self) -> bytes:
        """Its text stays text, in the reader's fonts."""
        metadata = {"Date": None, "Creator": None, "Format": None, "Type": None}
        drawn = self._rendered("svg", metadata=metadata).decode()
        opening = re.search(r"<svg [^>]*", drawn)
        assert opening
        described = f' role="img"><title>{escape(self.title)}</title><desc>{escape(self.alt)}</desc'
        return _NOT_XML.sub("\ufffd", opening[0] + described + drawn[opening.end() :]).encode()

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write `files` into a folder, and return their paths."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        files = {Path(folder, name): content for name, content in self.files().items()}
        for file, content in files.items():
            file.write_bytes(content)
        self._warn_of_boxes()
        return list(files)

    def __repr__(self) -> str:
        return f"Figure: {self.alt}"

    def _repr_png_(self) -> tuple[bytes, dict[str, str]]:
        picture = self._rendered("png", metadata={"Software": None})
        self._warn_of_boxes()
        return picture, {"alt": self.alt}

    def _warn_of_boxes(self) -> None:
        if self.lacks_font:
            warnings.warn(FONT_HINT, stacklevel=3)

    def _rendered(self, form: str, **options: Any) -> bytes:
        output = io.BytesIO()
        with styled(), warnings.catch_warnings(record=True, action="always") as caught:
            self.savefig(output, format=form, **options)
        self.lacks_font |= any("missing from" in str(warning.message) for warning in caught or ())
        self.set_layout_engine("none")  # laying it out again would shift it a little each time
        return output.getvalue()


def _lines(words: str, points: float, width: float, weight: str = "normal") -> list[str]:
    """By the letters' average width, which holds for every font that may stand in."""
    letter = points / 72 * (0.63 if weight == "bold" else 0.55)
    doubled = "".join(f"{char}\0" if wcwidth.wcwidth(char) == 2 else char for char in words)  # breaks only at spaces
    lines = textwrap.wrap(doubled, int((width - 2 * _MARGIN) / letter), break_on_hyphens=False)
    return [line.replace("\0", "") for line in lines]


def nothing_to_draw(book: Book, name: str, title: str, reason: str, rows: Rows) -> Chart:
    chart = Chart(book, name, translated(title), translated(reason), rows, height=0.1)
    chart.set_layout_engine("none")
    return chart


def compact(value: float, _place: object = None) -> str:
    """An axis label such as 12k or 1.5M."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
