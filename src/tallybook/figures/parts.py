"""Figures of the cache split, the reconciliation and any query."""

import re
from collections.abc import Sequence

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.display.formats import numeric_columns
from tallybook.display.plain import plain
from tallybook.figures.chart import Chart, is_narrow, nothing_to_draw, styled
from tallybook.figures.horizontal import draw_bars, draw_shares, pair_height, shortened
from tallybook.query.book import Book
from tallybook.topics.usage import sentences as usage
from tallybook_collectors.base import InputError

_MAX_BARS = 24
_CACHE_TITLES = {  # by whether the share of the tokens is known, and that of the cost
    (True, True): "Cached input was {tokens} of the tokens and {cost} of the cost",
    (True, False): "Cached input was {tokens} of the tokens",
    (False, True): "Cached input was {cost} of the cost",
    (False, False): "Cost by kind of token",
}


@styled()
def cache_shares(book: Book) -> Chart:
    """Each kind's share of the tokens beside its share of the cost."""
    rows = book.rows(
        """
        select kind, share_tokens as tokens, token_share, cost, cost_share, currency
        from cache_split where share_tokens > 0 or cost <> 0"""
    )
    kinds, name = rows.dicts(), "cache_shares"
    if not kinds:
        return nothing_to_draw(book, name, "No tokens or cost to divide", "The snapshot has neither.", rows)
    cached = book.row("from cache_split where kind = 'cached_input'")
    shares = {"tokens": text.percent(cached["token_share"]), "cost": text.percent(cached["cost_share"])}
    title = say(_CACHE_TITLES[cached["token_share"] is not None, cached["cost_share"] is not None], **shares)
    chart = Chart(book, name, title, " ".join(usage.split_basis(book)), rows, pair_height(len(kinds), 0.42))
    panels: dict[str, Sequence[tuple[float | None, str]]] = {
        say("Share of tokens"): [(row["token_share"], text.compact(row["tokens"])) for row in kinds],
        say("Share of cost"): [(row["cost_share"], text.money(row["cost"], row["currency"])) for row in kinds],
    }
    names = [text.kind_label(cached | row) for row in kinds]
    draw_shares(chart.pair(), names, panels, [row["kind"] == "cached_input" for row in kinds])
    return chart


@styled()
def cache_saving(book: Book) -> Chart:
    rows = book.rows("select cost_with_cache, cost_without_cache, no_cache_multiple, split_currency from totals")
    [(paid, without, multiple, currency)], name = rows.values, "cache_saving"
    if multiple is None:
        reason = "That takes token counts, and prices or a bill with token categories."
        return nothing_to_draw(book, name, "The cost without a cache is unknown", reason, rows)
    title = say("Without a cache it would have cost {multiple} as much", multiple=text.multiple(multiple))
    method = say("Cache reads and writes repriced at the rate of uncached input.")
    subtitle = " ".join([method, *usage.split_basis(book)])
    chart = Chart(book, name, title, subtitle, rows, 1.1)
    labels = [text.money(amount, currency) for amount in (paid, without)]
    draw_bars(chart.subplots(), [say("With the cache"), say("Without a cache")], [paid, without], labels, [True, False])
    return chart


@styled()
def gaps(book: Book) -> Chart:
    """The gap in each pair of the reconciliation. Skipped records are a share of no known whole: they get no bar."""
    rows = book.rows("""
        select
            name,
            gap,
            unit,
            if(
                name = 'skipped_records',
                null,
                coalesce(abs(gap) / nullif(greatest(abs(left_value), abs(right_value)), 0), 0)
            ) as gap_share
        from reconciliation where gap is not null""")
    if not rows.values:
        return nothing_to_draw(
            book, "gaps", "Nothing to reconcile", "The snapshot has no two figures for one thing.", rows
        )
    names, amounts, units, shares = zip(*rows.values, strict=True)
    apart = sum(map(bool, amounts))
    titles = (
        "Every cross-check agrees",
        "1 of {all} cross-checks shows a gap",
        "{some} of {all} cross-checks show a gap",
    )
    title = say(titles[min(apart, 2)], some=apart, all=len(names))
    subtitle = say("The gap between two figures that ought to agree, as a share of the larger.")
    chart = Chart(book, "gaps", title, subtitle, rows, 0.2 + (0.4 if is_narrow() else 0.3) * len(names))
    gap_between = "\n" if is_narrow() else "  "
    sizes = [
        text.money(abs(gap), unit) if unit.isupper() else text.counted(abs(gap), unit.removesuffix("s"))
        for gap, unit in zip(amounts, units, strict=True)
    ]
    labels = [
        size if share is None else f"{text.percent(share)}{gap_between}({size})" if share else say("agree")
        for share, size in zip(shares, sizes, strict=True)
    ]
    axes = chart.subplots()
    draw_bars(axes, [text.pair_label(name) for name in names], shares, labels, [True] * len(names))
    axes.set_xlim(0, 1.6 * max([0.05, *filter(None, shares)]))
    return chart


@styled()
def bars(book: Book, query: str, title: str | None = None) -> Chart:
    """A query's second column by its first, in the query's order. The default title names the largest."""
    rows = book.rows(query)
    if len(rows.columns) < 2 or not numeric_columns(rows)[1]:
        raise InputError("query: a bar chart needs a label and then a number.\nWrite: select label, count(*) from ...")
    by, measure = (column.replace("_", " ") for column in rows.columns[:2])
    name = re.sub(r"\W+", "_", f"{measure} by {by}")[:80]
    if all(row[1] is None for row in rows.values):
        return nothing_to_draw(
            book, name, f"No {measure} to show", "The query gives no numbers on this snapshot.", rows
        )
    shown = rows._replace(values=rows.values[:_MAX_BARS])
    names, labels, *_ = zip(*plain(shown).body, strict=True)
    names = tuple(map(shortened, names))
    values = [row[1] for row in shown.values]
    top = max(range(len(values)), key=lambda index: values[index] or 0)
    cut = f" The first {_MAX_BARS} of {len(rows.values):,} rows." if len(rows.values) > _MAX_BARS else ""
    subject = f"{measure.capitalize()} by {by}"
    stands_out = values.count(values[top]) == 1 and not cut
    finding = f"{by.capitalize()} {names[top]} has the most {measure}: {labels[top]}" if stands_out else subject
    chart = Chart(book, name, title or finding, f"{subject}.{cut}", shown, 0.2 + 0.28 * len(values))
    draw_bars(chart.subplots(), names, values, labels, [value == values[top] for value in values])
    return chart
