"""Figures of what could be saved."""

from collections.abc import Sequence

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.figures.chart import Chart, nothing_to_draw, styled
from tallybook.figures.horizontal import draw_bars, shortened
from tallybook.query.book import Book, Rows
from tallybook.topics.sessions import costs

_MOST_OWNERS, _MOST_WEEKS = 10, 12


@styled()
def cache_misses(book: Book) -> Chart:
    rows, name = costs.misses_by_cause(book), "cache_misses"
    bars = [(costs.cause_label(row["cause"]), row["lost_cost"]) for row in rows.dicts() if row["lost_cost"]]
    if not bars:
        return nothing_to_draw(book, name, "No lost cache to show", "No call with a price lost its cache.", rows)
    title = say("Lost caches cost {amount}", amount=text.money(sum(cost for _, cost in bars)))
    subtitle = say("What the lost tokens cost above a cache read, at list prices.")
    return _money_bars(Chart(book, name, title, subtitle, rows, 0.3 + 0.34 * len(bars)), bars)


@styled()
def context_costs(book: Book) -> Chart:
    rows, name = costs.context_by_owner(book), "context_costs"
    bars = [(costs.owner_label(row), row["estimated_cost"]) for row in rows.dicts() if row["estimated_cost"]]
    if not bars:
        return nothing_to_draw(book, name, "No context to divide", "No call has input with a price.", rows)
    share = text.percent(bars[0][1] / sum(cost for _, cost in bars))
    title = say("{part}: {share} of the cost of input", part=bars[0][0], share=share)
    if rest := bars[_MOST_OWNERS:]:
        bars[_MOST_OWNERS:] = [(say("{count} more", count=text.count(len(rest))), sum(cost for _, cost in rest))]
    subtitle = say("What each part cost as it was sent again, call after call, at list prices.")
    return _money_bars(Chart(book, name, title, subtitle, rows, 0.3 + 0.3 * len(bars)), bars)


@styled()
def startup_context(book: Book) -> Chart:
    every, name = costs.startup_by_week(book), "startup_context"
    rows = Rows(every.columns, every.values[-_MOST_WEEKS:])
    if not (weeks := rows.dicts())[1:]:
        return nothing_to_draw(book, name, "No weeks to compare", "That takes new sessions in two weeks.", rows)
    sizes = [week["median_tokens"] for week in weeks]
    title = say(
        "The start-up context went from {first} to {last} tokens",
        first=text.compact(sizes[0]),
        last=text.compact(sizes[-1]),
    )
    subtitle = say(
        "The median first call of new {agent} sessions in {project}, by week.",
        agent=weeks[0]["agent"],
        project=weeks[0]["project"] or text.UNNAMED,
    )
    chart = Chart(book, name, title, subtitle, rows, 0.3 + 0.3 * len(weeks))
    names, points = [str(week["week"]) for week in weeks], [week is weeks[-1] for week in weeks]
    draw_bars(chart.subplots(), names, sizes, list(map(text.compact, sizes)), points)
    return chart


def _money_bars(chart: Chart, bars: Sequence[tuple[str, text.Number]]) -> Chart:
    names, values = [shortened(text.inert(label)) for label, _ in bars], [cost for _, cost in bars]
    draw_bars(chart.subplots(), names, values, list(map(text.money, values)), [not place for place in range(len(bars))])
    return chart
