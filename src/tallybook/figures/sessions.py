"""The figure of one session: its context, and its cost as that added up."""

from itertools import accumulate

from matplotlib.ticker import FuncFormatter, MaxNLocator

from tallybook.basics import text
from tallybook.figures.chart import ACCENT, GREY, MUTED, Chart, compact, nothing_to_draw, styled
from tallybook.query.book import Book, Rows
from tallybook.topics.sessions.ids import short_ids
from tallybook.topics.sessions.sentences import has_sessions
from tallybook.topics.sessions.story import Story

_COLUMNS = ["call", "occurred_at", "is_subagent", "context_tokens", "estimated_cost", "cost_so_far"]


@styled()
def session(book: Book, session: str | None = None) -> Chart:
    """Of the session whose id begins so, or else of the costliest. Calls are evenly spaced, as pauses can be days."""
    story = Story(book, session) if session is not None or has_sessions(book) else None
    if not story or not story.calls:
        return nothing_to_draw(book, "session", "No model calls to show", "There are none here.", Rows(_COLUMNS, []))
    calls, whole = story.calls, story.summary["estimated_cost"]
    places, so_far = range(1, len(calls) + 1), list(accumulate(row["estimated_cost"] or 0 for row in calls))
    values = [
        (place, *(row[name] for name in _COLUMNS[1:-1]), None if whole is None else cost)
        for place, row, cost in zip(places, calls, so_far, strict=True)
    ]
    peak = max((row["context_tokens"] for row in story.context), default=None)
    name = short_ids(book, [story.id])[story.id]
    title = f"Session {name} {'has no price' if whole is None else f'cost {text.money(whole)}'}"
    title += f", and its context peaked at {text.compact(peak)} tokens" if peak else ""
    subtitle = f"Model calls in order, from {story.summary['started_at']:%Y-%m-%d %H:%M} ({book.manifest.timezone})."
    subtitle += " Grey calls are its subagents'." * bool(story.subagents)
    subtitle += " Dotted lines are compactions." * bool(story.compactions)
    chart = Chart(book, "session", title, subtitle, Rows(_COLUMNS, values), 2.2 if whole is None else 3.8)
    panels = chart.panels(1 if whole is None else 2)
    edges = [place - 0.5 for place in (*places, len(calls) + 1)]
    for is_subagent, colour in ((False, ACCENT), (True, GREY)):
        sizes = [(row["context_tokens"] or 0) * (row["is_subagent"] == is_subagent) for row in calls]
        panels[0].stairs(sizes, edges, fill=True, color=colour)
    panels[0].set_title("Context, tokens")
    panels[0].yaxis.set_major_formatter(FuncFormatter(compact))
    if whole is not None:
        panels[1].plot([0.5, *places], [0, *map(float, so_far)], color=ACCENT)
        panels[1].set_title("Estimated cost so far, USD")
    for axes in panels:
        for compaction in story.compactions:
            before = sum(row["occurred_at"] <= compaction["occurred_at"] for row in calls)
            axes.axvline(before + 0.5, color=MUTED, linestyle=":", linewidth=1)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, None))
        axes.grid(axis="y")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[-1].set_xlabel("Model call")
    return chart
