"""An axis with a slot for every day, and the bars on it."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.figures.chart import DARK, FAINT, MUTED, compact, is_narrow
from tallybook.query.book import Book, Rows

_FEW_DAYS, _MANY_DAYS = 31, 120
_FOLD_QUIET = 8
_DIGIT = 0.08  # its width in inches
_CLEAR = {"facecolor": "white", "linewidth": 0, "pad": 0.5}  # keeps the grid out of a label

Day = dict[str, Any]


def day_slots(book: Book, rows: Rows) -> list[Day]:
    """A slot for each row, but one for a long stretch in which nothing happened. `folded` counts such a slot's days."""
    measures = ("sessions", "messages", "tool_calls", "commits", "calls", "output_tokens", "billed_cost", "partial")
    quiet = {day["day"] for day in book.rows("from daily").dicts() if not any(day[name] for name in measures)}
    slots = []
    for same, group in groupby(rows.dicts(), lambda day: day["day"] in quiet and _figures(day)):
        days = list(group)
        is_folded = same and len(days) >= _FOLD_QUIET
        slots += [days[0] | {"folded": len(days)}] if is_folded else [day | {"folded": 0} for day in days]
    return slots


def _figures(day: Day) -> list[Any]:
    return [value or 0 for name, value in day.items() if name != "day"]


def _inches_per_slot(days: Sequence[Day]) -> float:
    return (2.9 if is_narrow() else 7) / max(len(days), 5)


def day_subtitle(book: Book, what: str, days: Sequence[Day], measures: Sequence[str]) -> str:
    hatched = say("A hatched day (*) is partial.") if any(day["partial"] for day in days) else ""
    unknown = say("× is unknown.") if any(_is_unknown(day, name) for day in days for name in measures) else ""
    quiet = text.counted(sum(day["folded"] for day in days), "quiet day")
    folded = say("Dotted lines stand for {days} in all.", days=quiet) if any(day["folded"] for day in days) else ""
    return " ".join(filter(None, [f"{what}, {book.manifest.timezone}.", hatched, unknown, folded]))


def _is_unknown(day: Day, column: str) -> bool:
    return day[column] is None and not day["folded"]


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
    elif len(days) > _FEW_DAYS:  # as one shape, which is drawn many times faster
        half, floors = 0.2 if shift else 0.39, bottom or [0] * len(days)
        corners = [
            [(x - half, low), (x - half, low + height), (x + half, low + height), (x + half, low)]
            for x, low, height in zip(places, floors, heights, strict=True)
        ]
        axes.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0))
    else:
        bars = axes.bar(places, heights, 0.4 if shift else 0.78, bottom, color=colour, linewidth=0, label=column)
        for bar, day in zip(bars, days, strict=True):
            if day["partial"]:
                bar.set(hatch="////", edgecolor="white")
        labels = [label(day[column]) if label and day[column] is not None and not day["folded"] else "" for day in days]
        if len(days) <= 14 and 0 < _DIGIT * max(map(len, labels)) < _inches_per_slot(days):
            axes.bar_label(bars, labels, padding=2, bbox=_CLEAR)
    if unknown := [place for place, day in zip(places, days, strict=True) if _is_unknown(day, column)]:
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
    if folds := [index for index, day in enumerate(days) if day["folded"]]:
        axes.vlines(folds, 0, 1, MUTED, ":", linewidth=0.8, transform=axes.get_xaxis_transform())
    spare = max(0, 5 - len(days)) / 2  # a day or two would make very wide bars
    axes.set_xlim(-0.6 - spare, len(days) - 0.4 + spare)
    if not axes.xaxis.get_visible():
        return
    ticks = _ticks(days)
    axes.set_xticks(
        list(ticks), [label.replace("\n", "*\n" if days[at]["partial"] else "\n") for at, label in ticks.items()]
    )


def _ticks(days: Sequence[Day]) -> dict[int, str]:
    """Labels by place: days, or months over a long period, with the larger unit where it changes."""
    by_month, slot = len(days) > _MANY_DAYS, _inches_per_slot(days)
    ticks: dict[int, str] = {}
    previous, month, free_from, large_from = None, None, 0.0, 0.0
    for index, day in ((index, one["day"]) for index, one in enumerate(days) if not one["folded"]):
        begins_month, month = month != day.replace(day=1), day.replace(day=1)
        small = text.month_name(day, short=True) if by_month else str(day.day)
        large = str(day.year) if by_month else text.month_of_year(day, short=True)
        is_new = large != previous
        if (by_month and not begins_month) or index < (large_from if is_new else free_from):
            continue
        ticks[index], previous = f"{small}\n{large * is_new}", large
        free_from = index + 0.42 / slot
        large_from = index + 0.8 / slot if is_new and not by_month else max(large_from, free_from)
    return ticks


def legend(axes: Axes, colours: dict[str, str]) -> None:
    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    tight = {"borderaxespad": 0, "borderpad": 0.2, "handlelength": 0.8, "handletextpad": 0.4, "columnspacing": 0.9}
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, labelcolor=MUTED, **tight)
