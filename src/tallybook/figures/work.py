"""Figures of who did the work, with which tools, and when."""

from collections.abc import Sequence

from matplotlib.ticker import FuncFormatter, MaxNLocator

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.figures.chart import ACCENT, GREY, Chart, compact, nothing_to_draw, styled
from tallybook.figures.horizontal import draw_bars, draw_shares, pair_height, shortened
from tallybook.query.book import Book
from tallybook.topics.overview.names import abridged
from tallybook.topics.overview.spending import VIEWS
from tallybook.topics.usage import sentences as usage
from tallybook_collectors.base import InputError

_MAX_PARTS = 10
_MAX_TOOLS = 12
_ENOUGH_CALLS = 20
_STRETCH_HOURS = 8
_NO_TOKENS = "No tokens to show", "The snapshot has no model calls."


@styled()
def shares(book: Book, by: str, most: int = _MAX_PARTS) -> Chart:
    """Each agent's, model's, project's or person's share of the tokens beside its share of the estimate.

    Where any call has a price, both shares are of the calls that have one.
    """
    if by not in VIEWS:
        raise InputError(f'There are no shares by "{by}".\nWrite one of: {", ".join(VIEWS)}.')
    rows = book.rows(f"""
        with sized as (
            select
                *,
                input_tokens + output_tokens - if(count(estimated_cost) over () > 0, unpriced_tokens, 0) as size,
                row_number() over (order by estimated_cost desc nulls last, input_tokens desc, {by}) as place
            from {VIEWS[by]} where input_tokens + output_tokens > 0
        )

        select
            if(count(*) = 1, coalesce(any_value({by}), '{text.UNNAMED}'), '(others)') as {by},
            nullif(sum(size), 0)::bigint as tokens,
            tokens / sum(tokens) over () as token_share,
            sum(estimated_cost) as cost,
            cost / nullif(sum(cost) over (), 0) as cost_share,
            count(*) as parts
        from sized
        group by least(place, {most})
        order by min(place)""")
    parts, name = rows.dicts(), f"shares_by_{by}"
    if not parts:
        return nothing_to_draw(book, name, *_NO_TOKENS, rows)
    top, names = parts[0], [shortened(text.inert(row[by])) for row in parts]
    if parts[-1]["parts"] > 1:
        names[-1] = say("{count} more", count=parts[-1]["parts"])
    template = "{name} accounts for {tokens} of the tokens" + (" and {cost} of the cost" * bool(top["cost_share"]))
    title = say(
        template,
        name=abridged(text.inert(top[by]), 36),
        tokens=text.percent(top["token_share"]),
        cost=text.percent(top["cost_share"]),
    )
    subtitle = " ".join([translated(f"By {by}. Costs are estimated at list prices."), *usage.share_base(book)])
    chart = Chart(book, name, title, subtitle, rows, pair_height(len(parts), 0.34))
    panels: dict[str, Sequence[tuple[float | None, str]]] = {
        say("Share of tokens"): [(row["token_share"], text.compact(row["tokens"])) for row in parts],
        say("Share of cost"): [(row["cost_share"], text.money(row["cost"])) for row in parts],
    }
    draw_shares(chart.pair(), names, panels, [row is top for row in parts])
    return chart


@styled()
def subagent_share(book: Book) -> Chart:
    rows = book.rows("""
        select
            agent,
            sum(input_tokens + output_tokens)::bigint as tokens,
            coalesce(sum(input_tokens + output_tokens) filter (kind = 'subagent'), 0)::bigint as subagent_tokens
        from session_totals group by agent having tokens > 0 order by tokens desc, agent""")
    if not rows.values:
        return nothing_to_draw(book, "subagent_share", *_NO_TOKENS, rows)
    agents, wholes, parts = zip(*rows.values, strict=True)
    title = f"Subagents used {text.percent(sum(parts) / sum(wholes))} of the tokens" if any(parts) else None
    subtitle = "Each agent's tokens: subagents in blue, main sessions in grey."
    chart = Chart(book, "subagent_share", title or "No subagent used tokens", subtitle, rows, 0.2 + 0.36 * len(agents))
    axes, pairs = chart.subplots(), list(zip(parts, wholes, strict=True))
    labels = [f"{text.percent(part / whole)}  ({text.compact(part)} of {text.compact(whole)})" for part, whole in pairs]
    draw_bars(axes, list(map(text.inert, agents)), [1] * len(agents), labels, [False] * len(agents))
    axes.barh(range(len(agents)), [part / whole for part, whole in pairs], 0.66, color=ACCENT)
    axes.set_xlim(0, 1.36)
    return chart


@styled()
def tool_failures(book: Book) -> Chart:
    """The most used tools. The title passes over those with too few calls for a rate to mean much."""
    rows = book.rows(f"from tools limit {_MAX_TOOLS}")
    tools, name = rows.dicts(), "tool_failures"
    if not tools:
        return nothing_to_draw(book, name, "No tools to show", "The snapshot has no tool calls.", rows)
    [(known, share)] = book.rows("select count(*), sum(failures) / nullif(sum(finished), 0) from tools").values
    several = len({row["agent"] for row in tools}) > 1
    names = [
        text.inert(shortened(row["tool"] or text.UNNAMED) + (f" ({row['agent']})" if several else "")) for row in tools
    ]
    rates = [row["failure_share"] if row["finished"] >= _ENOUGH_CALLS else 0 for row in tools]
    points = [(share or 0) < rate == max(rates) for rate in rates]
    title = "No tool call has a result" if share is None else f"{text.percent(share)} of tool calls failed"
    if sum(points) == 1:
        title += f", but {text.percent(max(rates))} of the calls to {names[points.index(True)]}"
    cut = f"The {len(tools)} most used of {text.count(known)} tools. " if known > len(tools) else ""
    subtitle = f"{cut}A failure is an error or a non-zero exit code."
    chart = Chart(book, name, title, subtitle, rows, pair_height(len(tools), 0.27))
    calls, failures = chart.pair()
    counts = [row["tool_calls"] for row in tools]
    draw_bars(calls, names, counts, list(map(text.count, counts)), points)
    calls.set_title("Calls")
    calls.set_xlim(0, 1.3 * max(counts))
    bars = [(row["failure_share"], text.count(row["failures"])) for row in tools]
    draw_shares([failures], names, {"Share that failed": bars}, points)
    return chart


@styled()
def hour_of_day(book: Book) -> Chart:
    rows = book.rows("select hour, prompts, calls from hours_of_day order by hour")
    hours, prompts, calls = zip(*rows.values, strict=True)
    if not any(prompts) and not any(calls):
        return nothing_to_draw(book, "hour_of_day", "No activity to show", "It takes prompts or model calls.", rows)
    counts, what = (prompts, "prompts were typed") if any(prompts) else (calls, "model calls were made")
    stretch = _busiest_stretch(counts)
    share = text.percent(sum(counts[hour] for hour in stretch) / sum(counts))
    title = f"{share} of {what} between {stretch[0]:02}:00 and {stretch[-1] + 1:02}:00"
    chart = Chart(book, "hour_of_day", title, f"By hour of day, over all days, {book.manifest.timezone}.", rows, 3.0)
    known = [panel for panel in (("Prompts", prompts), ("Model calls", calls)) if None not in panel[1]]
    for axes, (heading, values) in zip(chart.panels(len(known)), known, strict=True):
        axes.bar([hour + 0.5 for hour in hours], values, 0.84, color=[ACCENT if h in stretch else GREY for h in hours])
        axes.set_title(f"{heading}: {text.count(sum(values))} in all")
        axes.set(xlim=(0, 24), ylim=(0, 1.1 * max(*values, 1)))
        axes.set_xticks(range(0, 25, 3), [f"{hour:02}:00" for hour in range(0, 25, 3)])
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(compact))
        axes.grid(axis="y")
    return chart


def _busiest_stretch(counts: Sequence[int]) -> list[int]:
    """A working day's length of hours at most, which may run past midnight."""
    lengths = range(1, _STRETCH_HOURS + 1)
    stretches = ([(first + step) % 24 for step in range(length)] for length in lengths for first in range(24))
    return max(stretches, key=lambda hours: sum(counts[hour] for hour in hours))
