"""Horizontal bars, each labelled with its value."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.figures.chart import ACCENT, GREY, is_narrow
from tallybook.topics.overview.names import abridged


def shortened(name: str) -> str:
    return abridged(name, 19 if is_narrow() else 36)


def pair_height(rows: int, each: float) -> float:
    """For `Chart.pair`."""
    return (0.5 + each * rows) * (1.8 if is_narrow() else 1)


def draw_bars(
    axes: Axes,
    names: Sequence[str],
    values: Sequence[text.Number | None],
    labels: Sequence[str],
    points: Sequence[bool],
) -> None:
    """`points` says which bars the title is about."""
    widths = [float(value or 0) for value in values]
    drawn = axes.barh(range(len(names)), widths, 0.66, color=[ACCENT if point else GREY for point in points])
    axes.bar_label(drawn, list(labels), padding=4)
    axes.set_yticks(range(len(names)), names)
    reach = max(map(abs, widths)) or 1
    axes.set(xticks=[], xlim=(min(widths) - 0.2 * reach if min(widths) < 0 else 0, max(*widths, 0) + 0.2 * reach))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines["bottom"].set_visible(False)
    axes.spines["left"].set_visible(min(widths) >= 0)


def draw_shares(
    axes: Sequence[Axes],
    names: Sequence[str],
    panels: dict[str, Sequence[tuple[float | None, str]]],
    points: Sequence[bool],
) -> None:
    """A panel for each heading, all on one scale. Each bar is a share, with the amount that it stands for."""
    for panel, (heading, bars) in zip(axes, panels.items(), strict=True):
        labels = [say("unknown") if share is None else f"{text.percent(share)}  ({amount})" for share, amount in bars]
        draw_bars(panel, names, [share for share, _ in bars], labels, points)
        panel.set_title(heading)
    every = [share or 0 for bars in panels.values() for share, _ in bars]
    for panel in axes:
        panel.set_xlim(min(0, *every) * 3, 1.85 * max(*every, 0.1))
