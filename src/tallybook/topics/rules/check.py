"""Rules such as a competition's: the models, a deadline, a budget and a service's settings."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.text import counted, money
from tallybook.basics.times import local_text, parse_deadline, parse_zone
from tallybook.query.book import Book
from tallybook.topics.rules.models import only_models
from tallybook.topics.rules.settings import settings_verdicts
from tallybook.topics.rules.verdict import Verdict, decide
from tallybook.topics.usage import sentences as usage
from tallybook_collectors.base import InputError, instant, moment
from tallybook_collectors.sheets.amounts import AmountReader, currency_of

_NAMED = 8
_CONVERSION_ERROR = Decimal("0.000001")


def verdicts(book: Book, rules: Mapping[str, Any]) -> list[Verdict]:
    """`rules` may hold `only-model`, `deadline` and `budget`, as the user wrote them, and `intents`."""
    found = []
    if "only-model" in rules:
        found.append(only_models(book, rules["only-model"]))
    if "deadline" in rules:
        zone = parse_zone(book.manifest.timezone)
        found.append(_deadline(book, moment(parse_deadline(rules["deadline"], zone)).astimezone(zone)))
    if "budget" in rules:
        found.append(_budget(book, *_amount(rules["budget"])))
    if rules.get("intents"):
        found += settings_verdicts(book, rules["intents"])
    return found


def _deadline(book: Book, deadline: datetime) -> Verdict:
    def shown(at: int) -> str:
        return local_text(moment(at).astimezone(deadline.tzinfo).replace(microsecond=0))

    manifest, last = book.manifest, instant(deadline)
    commits = "from commits left join commit_states using (sha)"
    late = book.rows(f"""
        select pushed, repo, left(sha, 12), epoch_us(committed_at) as made {commits}
        where made > {last} order by made, sha""").values
    pushed = [f"{repo} {sha} ({shown(at)})" for is_pushed, repo, sha, at in late if is_pushed]
    against = []
    if pushed:
        template = "Pushed, though made after the deadline: {count}: {commits}."
        against.append(say(template, count=counted(len(pushed), "commit"), commits=text.first_few(pushed, _NAMED)))
    doubts = [] if manifest.holds("commits") else [say("No repository was collected.")]
    if unknown := sum(is_pushed is None for is_pushed, *_ in late):
        template = "With no remote, it is unknown whether {commits} made after the deadline left this machine."
        doubts.append(say(template, commits=counted(unknown, "commit")))
    if last + 1 not in manifest.window:
        doubts.append(say("The snapshot does not cover the time just after the deadline."))
    [(latest,)] = book.rows(f"select epoch_us(max(committed_at)) {commits} where pushed").values
    support = [say("The last pushed commit was made at {time}.", time=shown(latest))] if latest else []
    support += [
        say("Made after the deadline, and not pushed: {commits}.", commits=counted(len(late), "commit")),
        say("This covers the collected branches up to the cutoff. Git does not record when a push took place."),
    ]
    claim = say("Nothing made after {time} was pushed", time=shown(last))
    return decide("deadline", claim, against, doubts, support)


def _budget(book: Book, limit: Decimal, currency: str) -> Verdict:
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
            say("There is activity but no bill on {days}.", days=text.first_few([str(day) for day, _ in days], _NAMED))
        )
    if estimates := [cost for _, cost in days if cost]:
        doubts.append(say("At list prices, the unbilled days come to {amount}.", amount=money(sum(estimates))))
    against = (
        [*total, say("That is {amount} over.", amount=money(spent - limit, currency))]
        if spent and spent > limit + slack
        else []
    )
    rates = usage.exchange_rates(book)
    return decide("budget", claim, against and against + rates, doubts and total + doubts, total + rates)


def _amount(written: str) -> tuple[Decimal, str]:
    try:
        value, sign = AmountReader([written.strip()], ",")(written.strip())
        if value < 0:
            raise ValueError(f'"{written}" is below zero. Write an amount such as 50 or 70000 KRW.')
        return value, currency_of([sign])
    except ValueError as error:
        raise InputError(f"--budget: {error}") from error
