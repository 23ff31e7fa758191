"""An axis with a slot for every day, and the bars on it."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.figures.chart import DARK, FAINT, MUTED, compact, is_narrow
from tallybook.query.book import Book

_MANY_DAYS = 120
_CLEAR = {"facecolor": "white", "linewidth": 0, "pad": 0.5}  # keeps the grid out of a label

Day = dict[str, Any]


def day_subtitle(book: Book, what: str, days: Sequence[Day], measures: Sequence[str]) -> str:
    hatched = say("A hatched day (*) is partial.") if any(day["partial"] for day in days) else ""
    unknown = say("× is unknown.") if any(day[name] is None for day in days for name in measures) else ""
    return " ".join(filter(None, [f"{what}, {book.manifest.timezone}.", hatched, unknown]))


def day_bars(
    axes: Axes,
    days: Sequence[Day],
    column: str,
    colour: str | Sequence[str],
    label: Callable[[Any], str] | None = None,
    *,
    bottom: Sequence[float] | None = None,
    shift: float = 0,
) -> None:
    values = [day[column] for day in days]
    places = [index + shift for index in range(len(days))]
    heights = [float(value or 0) for value in values]
    if len(days) > _MANY_DAYS:
        _outline(axes, heights, colour, bottom, is_line=shift > 0)
    else:
        bars = axes.bar(places, heights, 0.4 if shift else 0.78, bottom, color=colour, linewidth=0, label=column)
        for bar, day in zip(bars, days, strict=True):
            if day["partial"]:
                bar.set(hatch="////", edgecolor="white")
        if label and len(days) <= (6 if is_narrow() else 14):
            labels = ["" if value is None else label(value) for value in values]
            axes.bar_label(bars, labels, padding=2, size=8, bbox=_CLEAR)
    if unknown := [place for place, value in zip(places, values, strict=True) if value is None]:
        size = 5 if len(days) <= 40 else 2
        axes.plot(
            unknown,
            [0] * len(unknown),
            "x",
            color=DARK,
            markersize=size,
            markeredgewidth=size / 5,
            clip_on=False,
            zorder=3,
        )


def _outline(
    axes: Axes, heights: list[float], colour: str | Sequence[str], bottom: Sequence[float] | None, is_line: bool
) -> None:
    """So many bars would be thinner than a pixel, and blur. Each day still has its step."""
    colours, floor = [colour] * len(heights) if isinstance(colour, str) else colour, bottom or [0] * len(heights)
    edges = [place - 0.5 for place in range(len(heights) + 1)]
    for shade in dict.fromkeys(colours):
        tops = [low + height * (own == shade) for low, height, own in zip(floor, heights, colours, strict=True)]
        axes.stairs(tops, edges, baseline=floor, fill=not is_line, color=shade, linewidth=0.8 if is_line else 0)


def finish_days(axes: Axes, days: Sequence[Day], whole_numbers: bool) -> None:
    low, high = axes.dataLim.intervaly
    axes.set_ylim(low - 0.3 * (max(high, 0) - low) if low < 0 else 0, high * 1.25 if high > 0 else 1)
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=whole_numbers, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(compact))
    axes.grid(axis="y")
    for index, day in enumerate(days):
        if day["partial"]:  # the whole slot, since its bar may be too low to show a hatch
            axes.axvspan(index - 0.45, index + 0.45, fill=False, hatch="////", color=FAINT, linewidth=0, zorder=0)
    spare = max(0, 5 - len(days)) / 2  # a day or two would make very wide bars
    axes.set_xlim(-0.6 - spare, len(days) - 0.4 + spare)
    ticks = _ticks([day["day"] for day in days])
    axes.set_xticks(
        list(ticks), [label.replace("\n", "*\n" if days[at]["partial"] else "\n") for at, label in ticks.items()]
    )


def _ticks(days: Sequence[date]) -> dict[int, str]:
    """Labels by place: days, or months over a long period, with the larger unit where it changes."""
    by_month, most = len(days) > _MANY_DAYS, 6 if is_narrow() else 12 if len(days) > 16 else 16
    places = [index for index, day in enumerate(days) if day.day == 1 or not by_month]
    ticks, previous = {}, None
    for index in places[:: -(-len(places) // most)]:
        day = days[index]
        small = text.month_name(day, short=True) if by_month else str(day.day)
        large = str(day.year) if by_month else text.month_of_year(day, short=True)
        if is_narrow() and not by_month:
            large = text.month_name(day, short=True)
        ticks[index] = f"{small}\n{large if large != previous else ''}"
        previous = large
    return ticks


def legend(axes: Axes, colours: dict[str, str]) -> None:
    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, labelcolor=MUTED)
