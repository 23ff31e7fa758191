"""The report's first screen."""

from collections.abc import Iterator, Sequence

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.query.book import Book
from tallybook.report.blocks import Attention, Block, Counts, Sentences, Title
from tallybook.topics.overview import attention, spending, trend
from tallybook.topics.rules.verdict import Verdict

_COUNTS = {"sessions": "Sessions", "messages": "Messages", "tool_calls": "Tool calls", "commits": "Commits"}
_MAX_CONCERNS = 3


def opening(book: Book, verdicts: Sequence[Verdict]) -> Iterator[Block]:
    synthetic = translated(" ".join((book.manifest.synthetic or "").split()))
    origin = say("Snapshot {fingerprint}, {period}.", fingerprint=book.short_fingerprint, period=book.period)
    yield Title(say("What the agents did, and what it cost"), list(filter(None, [origin, synthetic])))
    yield _counts(book)
    if not book.rows("from daily limit 1").values:
        yield Sentences([say("Nothing happened before the cutoff.")])
    elif said := [*_bills(book), *spending.dearest(book), *trend.against_period_before(book)]:
        yield Sentences(said)
    concerns = attention.concerns(book, verdicts)
    title = say("Needs attention")
    if concerns[_MAX_CONCERNS:]:
        title = say("Needs attention: the first {some} of {all}", some=_MAX_CONCERNS, all=len(concerns))
    yield Attention(title, concerns[:_MAX_CONCERNS] or [say("Nothing was found.")])


def _counts(book: Book) -> Counts:
    totals, values = book.row("from totals"), {}
    if totals["billed_cost"] is not None:
        values[say("Billed")] = text.money(totals["billed_cost"], totals["billed_currency"])
    if totals["estimated_cost"] is not None:
        title = say("Estimated, in part") if totals["unpriced_tokens"] else say("Estimated at list prices")
        values[title] = text.money(totals["estimated_cost"])
    counts = {translated(title): totals[name] for name, title in _COUNTS.items()}
    return Counts(values | {title: text.count(count) for title, count in counts.items() if count is not None})


def _bills(book: Book) -> list[str]:
    """In several currencies, the bill has no one total."""
    bills = book.rows("select sum(billed_cost), billed_currency from daily_money group by all order by 2").values
    amounts = text.listed([text.money(*bill) for bill in bills])
    return [say("The bill for the period is {amount}.", amount=amounts)] if bills[1:] else []
