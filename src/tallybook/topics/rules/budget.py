"""The rule that the bill is within a budget."""

from collections.abc import Iterator
from decimal import Decimal

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.text import counted, money
from tallybook.query.book import Book
from tallybook.snapshot.left_out import ANSWERED, unbilled
from tallybook.topics.rules.gaps import unread_calls, unreadable
from tallybook.topics.rules.verdict import NAMED, Verdict, decide
from tallybook.topics.usage import sentences as usage
from tallybook_collectors.base import InputError
from tallybook_collectors.sheets.amounts import AmountReader, currency_of

_CONVERSION_ERROR = Decimal("0.000001")


def within_budget(book: Book, written: str) -> Verdict:
    limit, currency = _amount(written)
    claim = say("At most {amount} was billed", amount=money(limit, currency))
    slack = Decimal(0)
    for code, units, dollars in book.rows("from exchange_rates").values:
        if code == currency:  # the bill is shown in USD, each line rounded
            limit, currency, slack = limit * dollars / units, "USD", _CONVERSION_ERROR
    bills = dict(
        book.rows("select billed_currency, sum(billed_cost) from daily_money group by all order by all").values
    )
    spent = bills.pop(currency, None)
    total = [] if spent is None else [say("The bill comes to {amount}.", amount=money(spent, currency))]
    doubts = [
        say("The bill has {amount}, and currencies are not converted.", amount=money(amount, other))
        for other, amount in bills.items()
        if amount
    ]
    days = book.rows("from stg_unbilled_days order by day").values
    if spent is None and not bills:
        doubts.append(say("The snapshot has no bill."))
    elif days:
        doubts.append(
            say("There is activity but no bill on {days}.", days=text.first_few([str(day) for day, _ in days], NAMED))
        )
    if estimates := [cost for _, cost in days if cost]:
        doubts.append(say("At list prices, the unbilled days come to {amount}.", amount=money(sum(estimates))))
    if spent is not None and (whole := spent + _cut_off(book, currency)) > limit + slack:
        template = "With the charges that reach outside the period in full, it comes to {amount}."
        doubts.append(say(template, amount=money(whole, currency)))
    doubts += _hidden(book)
    against = (
        [*total, say("That is {amount} over.", amount=money(spent - limit, currency))]
        if spent and spent > limit + slack
        else []
    )
    rates = usage.exchange_rates(book)
    return decide("budget", claim, against and against + rates, doubts and total + doubts, total + rates)


def _cut_off(book: Book, currency: str) -> Decimal:
    """What the period leaves of the lines that it cuts, such as a month's subscription."""
    [(rest,)] = book.rows(f"""
        select sum(greatest(coalesce((amount * dollars / units)::decimal(28, 10), amount) - counted, 0))
        from billing
        left join exchange_rates using (currency)
        inner join (
            select line_id, sum(amount) as counted from stg_bill_days
            where overruns and not is_breakdown and currency = '{currency}' group by line_id
        ) using (line_id)""").values
    return rest or Decimal(0)


def _hidden(book: Book) -> Iterator[str]:
    left_out = book.manifest.omissions
    if lines := left_out.bill_lines:
        yield say("The period leaves out {count} of the bill's lines.", count=text.count(lines))
    if lines := unreadable(book, [source.kind for source in book.manifest.sources if source.holds == "money"]):
        yield say("The cost is blank in {count} of the bill's lines.", count=text.count(lines))
    if calls := left_out.unbilled_calls:
        yield say("The filters or the period left out {calls} with no bill here.", calls=counted(calls, "call"))
    if book.rows("select count(distinct coalesce(person, '')) > 1 from sessions").values[0][0]:
        used = f"""(
            select person, provider, model, max(occurred_at) as occurred_at
            from model_usage inner join sessions using (session_id) where {ANSWERED}
            group by person, provider, model, epoch_us(occurred_at) // 900000000)"""
        if people := book.rows(f"select distinct used.person from {unbilled(used)} order by 1").values:
            names = text.first_few([person or text.UNNAMED for (person,) in people], NAMED)
            yield say("Some calls of {people} have no bill of their own.", people=names)
    yield from unread_calls(book)


def _amount(written: str) -> tuple[Decimal, str]:
    try:
        value, sign = AmountReader([written.strip()], ",")(written.strip())
        if value < 0:
            raise ValueError(f'"{written}" is below zero. Write an amount such as 50 or 70000 KRW.')
        return value, currency_of([sign])
    except ValueError as error:
        raise InputError(f"--budget: {error}") from error
