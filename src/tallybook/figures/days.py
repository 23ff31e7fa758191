"""Figures with a slot for every day."""

from functools import partial

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.figures.chart import ACCENT, GREY, MUTED, Chart, nothing_to_draw, styled
from tallybook.figures.day_axis import day_bars, day_slots, day_subtitle, finish_days, legend
from tallybook.query.book import Book
from tallybook.topics.usage import sentences as usage

_ACTIVITY = {"sessions": "Sessions started", "messages": "Messages", "tool_calls": "Tool calls", "commits": "Commits"}


def _shows_bill(book: Book) -> bool:
    """A subscription alone is the same every day, and says nothing of the work."""
    totals = book.row("from totals")
    return totals["billed_cost"] is not None and (
        not totals["estimated_cost"] or bool(book.rows("from stg_bill_days where is_usage limit 1").values)
    )


@styled()
def day_by_day(book: Book) -> Chart:
    """Activity and cost, a panel each. The estimate stands in where there is no bill for usage."""
    totals, is_billed = book.row("from totals"), _shows_bill(book)
    cost, currency = ("billed_cost", totals["billed_currency"]) if is_billed else ("estimated_cost", "USD")
    rows = book.rows(f"select day, {', '.join(_ACTIVITY)}, {cost}, partial from daily order by day")
    days = day_slots(book, rows)
    titles = {name: translated(title) for name, title in _ACTIVITY.items()}
    titles[cost] = f"{say('Billed') if is_billed else say('Estimated at list prices')}, {text.inert(currency)}"
    measures = [name for name in titles if totals[name] is not None]
    if not days or not measures:
        return nothing_to_draw(book, "day_by_day", "No activity to show", "The snapshot has no day with any.", rows)
    finding, busiest = usage.concentration(rows) or (say("Cost by day"), [])
    left_out = usage.unpriced(book) if "estimated_cost" in measures else usage.billing_zones(book)
    subtitle = " ".join([day_subtitle(book, say("Per day"), days, measures), *left_out])
    chart = Chart(book, "day_by_day", finding, subtitle, rows, 0.7 + 1.1 * len(measures))
    for axes, name in zip(chart.panels(len(measures)), measures, strict=True):
        colours = [ACCENT if day["day"] in busiest or not busiest else GREY for day in days]
        # A currency code is too wide for a bar, and stands in the panel's title.
        label = partial(text.money, currency="USD" if currency == "USD" else None) if name == cost else text.count
        day_bars(axes, days, name, colours, label)
        finish_days(axes, days, whole_numbers=name != cost)
        total = text.money(totals[name], currency) if name == cost else text.count(totals[name])
        axes.set_title(say("{measure}: {total} in all", measure=titles[name], total=total))
    return chart


@styled()
def cost_by_day(book: Book) -> Chart:
    """The bill, or the estimate where there is none for usage."""
    totals, is_billed = book.row("from totals"), _shows_bill(book)
    cost, currency = ("billed_cost", totals["billed_currency"]) if is_billed else ("estimated_cost", "USD")
    rows = book.rows(f"select day, {cost}, partial from daily order by day")
    if not totals[cost]:
        return nothing_to_draw(book, "cost_by_day", "No cost to divide", "No call has a price.", rows)
    days = day_slots(book, rows)
    top = max(days, key=lambda day: day[cost] or 0)
    amounts = {"amount": text.money(top[cost], currency), "total": text.money(totals[cost], currency)}
    title = say("No day cost more than {day}: {amount} of {total}", day=top["day"], **amounts)
    measure = f"{say('Billed') if is_billed else say('Estimated at list prices')}, {currency}"
    notes = [day_subtitle(book, measure, days, [cost]), *(usage.billing_zones if is_billed else usage.unpriced)(book)]
    chart = Chart(book, "cost_by_day", title, " ".join(notes), rows, 1.8)
    day_bars(axes := chart.subplots(), days, cost, [ACCENT if day is top else GREY for day in days])
    finish_days(axes, days, whole_numbers=False)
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
    days, share = day_slots(book, rows), book.row("from totals")["cached_input_share"]
    if share is None and not unsplit:
        return nothing_to_draw(book, "tokens_by_day", "No tokens to show", "The snapshot has no model calls.", rows)
    title = say("{share} of input was read from the cache", share=text.percent(share))
    if unsplit and share is not None:
        said = say("{share} of the input that has cache figures was read from the cache.", share=text.percent(share))
        title = said.removesuffix(".")
    elif unsplit:
        title = say("No cache figure was recorded for {tokens} of input", tokens=text.counted(unsplit, "token"))
    chart = Chart(book, "tokens_by_day", title, day_subtitle(book, say("Tokens per day"), days, ["output"]), rows, 3.6)
    inputs, outputs = chart.panels(2)
    day_bars(inputs, days, "cached_input", ACCENT)
    day_bars(inputs, days, "input_not_cached", GREY, bottom=[day["cached_input"] or 0 for day in days])
    colours = {say("Cached"): ACCENT, say("Not cached"): GREY}
    if unsplit:
        known = [(day["cached_input"] or 0) + (day["input_not_cached"] or 0) for day in days]
        day_bars(inputs, days, "cache_unknown", MUTED, bottom=known)
        colours[say("Cache unknown")] = MUTED
    day_bars(outputs, days, "output", GREY)
    for axes, name in ((inputs, say("Input")), (outputs, say("Output"))):
        finish_days(axes, days, whole_numbers=True)
        axes.set_title(name)
    legend(inputs, colours)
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
    days, name = day_slots(book, rows), "billed_and_estimated"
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
    subtitle = day_subtitle(book, say("USD per day"), days, ["billed_cost", "estimated_cost"])
    notes = [subtitle, *usage.billing_zones(book), *usage.unpriced(book)]
    chart = Chart(book, name, title, " ".join(notes), rows, 2.9)
    [axes] = chart.panels(1)
    day_bars(axes, days, "billed_cost", ACCENT, shift=-0.2)
    day_bars(axes, days, "estimated_cost", GREY, shift=0.2)
    finish_days(axes, days, whole_numbers=False)
    legend(axes, {say("Billed"): ACCENT, say("Estimated at list prices"): GREY})
    return chart
