"""The estimate beside that of the period before, where the snapshot covers it."""

from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.zones import load_zone
from tallybook.query.book import Book
from tallybook_collectors.base import instant, moment

_WEEK, _TICK = timedelta(days=7), timedelta(microseconds=1)


class Span(NamedTuple):
    start: datetime
    end: datetime

    def __str__(self) -> str:
        first, last = self.start.date(), (self.end - _TICK).date()
        return str(first) if first == last else say("{first} to {last}", first=first, last=last)

    def before(self) -> "Span":
        """As many calendar months, if it is whole ones, and else the same hours as many days earlier."""
        if all(edge == _midnight(edge).replace(day=1) for edge in self):
            year, month = divmod(2 * _months(self.start) - _months(self.end), 12)
            return Span(self.start.replace(year=year, month=month + 1), self.start)
        shift = timedelta(days=-((self.start - self.end) // timedelta(days=1)))
        return Span(self.start - shift, self.end - shift)


def against_period_before(book: Book) -> list[str]:
    """A book with no start has no period before it, so its last whole week is set beside the one before."""
    if not book.row("from stg_sums")["estimated_cost"]:
        return []
    zone = load_zone(book.manifest.timezone)
    edges = book.rows("select epoch_us(since), epoch_us(cutoff) from stg_snapshot").values[0]
    end = moment(edges[1]).astimezone(zone)
    wider = book if book.scope.since is None else Book(book.stored, scope=book.scope._replace(since=None))
    records = wider.rows("""
        select coalesce(person, used.agent), min(day), max(day)
        from priced_usage as used left join sessions using (session_id) group by all order by all""").values
    since = book.manifest.since
    first = since.astimezone(zone).date() if since else min(day for _, day, _ in records)

    def is_covered(span: Span) -> bool:
        has_begun = min(day for _, day, _ in records) <= span.start.date()
        return has_begun and (not since or instant(since) <= instant(span.start))

    whole = None if edges[0] is None else Span(moment(edges[0]).astimezone(zone), end)
    last = max(day for *_, day in records)
    week_end = _midnight(end)
    if last < (week_end - 2 * _WEEK).date():  # two empty weeks would say nothing
        week_end = datetime.combine(last + timedelta(days=1), time(), zone)
    week = Span(week_end - _WEEK, week_end)
    uncovered = say("The records begin on {day}, so they do not cover the period before.", day=first)
    if whole and is_covered(whole.before()):
        span, sentences = whole, []
    elif is_covered(week.before()) and (not whole or whole.start <= week.start):
        span, sentences = week, [uncovered] if whole else []
    else:
        return [uncovered]
    now, earlier = _spent(wider, span), _spent(wider, span.before())
    if now["calls"] or earlier["calls"]:
        sentences.append(_compared(span, now, earlier))
    else:
        sentences = [uncovered]
    if not now["calls"] or span.end < _midnight(end):
        sentences.append(say("The last call was on {day}.", day=last))
    if now["unpriced"] or earlier["unpriced"]:
        sentences.append(say("Both leave out calls with no price."))
    if late := [name for name, day, _ in records if span.before().start.date() < day <= (span.end - _TICK).date()]:
        names = text.first_few([name or text.UNNAMED for name in late], 3)
        sentences.append(say("The records of {names} begin partway through.", names=names))
    return [" ".join(sentences)]


def _compared(span: Span, now: dict[str, Any], earlier: dict[str, Any]) -> str:
    cost, before = (one["cost"] if one["calls"] else 0 for one in (now, earlier))
    change = (
        f" ({'+' if cost > before else '−'}{text.percent(abs(cost / before - 1))})" if _differ(cost, before) else ""
    )
    amount, other = (say("unknown") if one is None else text.money(one) for one in (cost, before))
    template = "The estimate for {period} is {amount}, against {other} for {before}{change}."
    return say(template, period=str(span), amount=amount, other=other, before=str(span.before()), change=change)


def _differ(cost: text.Number | None, before: text.Number | None) -> bool:
    return cost is not None and bool(before) and cost != before


def _spent(book: Book, span: Span) -> dict[str, Any]:
    return book.row(f"""
        select
            count(*) filter (calls > 0 or input_tokens + output_tokens > 0) as calls,
            sum(estimated_cost) as cost,
            sum(input_tokens + output_tokens) filter (estimated_cost is null) as unpriced
        from priced_usage where epoch_us(occurred_at) between {instant(span.start)} and {instant(span.end) - 1}""")


def _midnight(when: datetime) -> datetime:
    return when.replace(hour=0, minute=0, second=0, microsecond=0)


def _months(when: datetime) -> int:
    return 12 * when.year + when.month - 1
