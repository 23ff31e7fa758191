"""Figures with a slot for every day."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tallybook import findings, text
from tallybook.book import Book
from tallybook.figures.chart import ACCENT, DARK, FAINT, GREY, MUTED, Chart, compact, is_narrow, nothing_to_draw, styled
from tallybook.language import say, translated

_MANY_DAYS = 120
_CLEAR = {"facecolor": "white", "linewidth": 0, "pad": 0.5}  # keeps the grid out of a label
_ACTIVITY = {"sessions": "Sessions started", "messages": "Messages", "tool_calls": "Tool calls", "commits": "Commits"}

Day = dict[str, Any]


@styled()
def day_by_day(book: Book) -> Chart:
    """Activity and cost, a panel each. The estimate stands in where there is no bill."""
    totals = book.row("from totals")
    is_billed = totals["billed_cost"] is not None
    cost, currency = ("billed_cost", totals["billed_currency"]) if is_billed else ("estimated_cost", "USD")
    rows = book.rows(f"select day, {', '.join(_ACTIVITY)}, {cost}, partial from daily order by day")
    days = rows.dicts()
    titles = {name: translated(title) for name, title in _ACTIVITY.items()}
    titles[cost] = f"{say('Billed') if is_billed else say('Estimated at list prices')}, {text.inert(currency)}"
    measures = [name for name in titles if totals[name] is not None]
    if not days or not measures:
        return nothing_to_draw(book, "day_by_day", "No activity to show", "The snapshot has no day with any.", rows)
    finding, busiest = findings.concentration(rows) or (say("Cost by day"), [])
    left_out = findings.unpriced(book) if "estimated_cost" in measures else findings.billing_zones(book)
    subtitle = " ".join([_subtitle(book, say("Per day"), days, measures), *left_out])
    chart = Chart(book, "day_by_day", finding, subtitle, rows, 0.5 + 1.1 * len(measures))
    for axes, name in zip(chart.panels(len(measures)), measures, strict=True):
        colours = [ACCENT if day["day"] in busiest or not busiest else GREY for day in days]
        # A currency code is too wide for a bar, and stands in the panel's title.
        label = partial(text.money, currency="USD" if currency == "USD" else None) if name == cost else text.count
        _bars(axes, days, name, colours, label)
        _finish(axes, days, whole_numbers=name != cost)
        total = text.money(totals[name], currency) if name == cost else text.count(totals[name])
        axes.set_title(say("{measure}: {total} in all", measure=titles[name], total=total))
    return chart


@styled()
def tokens_by_day(book: Book) -> Chart:
    unsplit = book.row("from totals")["unsplit_input_tokens"]
    rows = book.rows(f"""
        select
            day,
            cache_read_tokens as cached_input,
            uncached_input_tokens + cache_write_5m_tokens + cache_write_1h_tokens as input_not_cached,
            {"unsplit_input_tokens as cache_unknown," if unsplit else ""}
            output_tokens as output,
            partial
        from daily order by day""")
    days, share = rows.dicts(), book.row("from totals")["cached_input_share"]
    if share is None and not unsplit:
        return nothing_to_draw(book, "tokens_by_day", "No tokens to show", "The snapshot has no model calls.", rows)
    title = say("{share} of input was read from the cache", share=text.percent(share))
    if unsplit and share is not None:
        title = say("{share} of the input that has cache figures was read from the cache.", share=text.percent(share))[
            :-1
        ]
    elif unsplit:
        title = say("No cache figure was recorded for {tokens} of input", tokens=text.counted(unsplit, "token"))
    chart = Chart(book, "tokens_by_day", title, _subtitle(book, say("Tokens per day"), days, ["output"]), rows, 3.6)
    inputs, outputs = chart.panels(2)
    _bars(inputs, days, "cached_input", ACCENT)
    _bars(inputs, days, "input_not_cached", GREY, bottom=[day["cached_input"] or 0 for day in days])
    colours = {say("Cached"): ACCENT, say("Not cached"): GREY}
    if unsplit:
        known = [(day["cached_input"] or 0) + (day["input_not_cached"] or 0) for day in days]
        _bars(inputs, days, "cache_unknown", MUTED, bottom=known)
        colours[say("Cache unknown")] = MUTED
    _bars(outputs, days, "output", GREY)
    for axes, name in ((inputs, say("Input")), (outputs, say("Output"))):
        _finish(axes, days, whole_numbers=True)
        axes.set_title(name)
    _legend(inputs, colours)
    return chart


@styled()
def billed_and_estimated(book: Book) -> Chart:
    """The bill for usage beside the list price of the recorded tokens that it covers."""
    rows = book.rows("""
        select day, paired.billed_cost, paired.estimated_cost, partial
        from daily
        left join (
            select day, sum(billed_cost) as billed_cost, sum(estimated_cost) as estimated_cost from bill_by_day
            where billed_currency = 'USD' group by day
        ) as paired using (day)
        order by day""")
    days, name = rows.dicts(), "billed_and_estimated"
    pair = book.rows(
        "select left_value, right_value from reconciliation where name = 'billed_vs_estimated' and gap is not null"
    )
    if not pair.values:
        reason = "That takes a bill in USD and a price for the calls that it covers."
        return nothing_to_draw(book, name, "The bill cannot be set beside an estimate", reason, rows)
    [(billed, estimated)] = pair.values
    title = say(
        "{billed} was billed for tokens that list at {listed}", billed=text.money(billed), listed=text.money(estimated)
    )
    subtitle = _subtitle(book, say("USD per day"), days, ["billed_cost", "estimated_cost"])
    notes = [subtitle, *findings.billing_zones(book), *findings.unpriced(book)]
    chart = Chart(book, name, title, " ".join(notes), rows, 2.9)
    [axes] = chart.panels(1)
    _bars(axes, days, "billed_cost", ACCENT, shift=-0.2)
    _bars(axes, days, "estimated_cost", GREY, shift=0.2)
    _finish(axes, days, whole_numbers=False)
    _legend(axes, {say("Billed"): ACCENT, say("Estimated at list prices"): GREY})
    return chart


def _subtitle(book: Book, what: str, days: Sequence[Day], measures: Sequence[str]) -> str:
    hatched = say("A hatched day (*) is partial.") if any(day["partial"] for day in days) else ""
    unknown = say("× is unknown.") if any(day[name] is None for day in days for name in measures) else ""
    return " ".join(filter(None, [f"{what}, {book.manifest.timezone}.", hatched, unknown]))


def _bars(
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


def _finish(axes: Axes, days: Sequence[Day], whole_numbers: bool) -> None:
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


def _legend(axes: Axes, colours: dict[str, str]) -> None:
    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, labelcolor=MUTED)
