"""Rules such as a competition's. Each passes or fails only on evidence, and otherwise cannot be told."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from tallybook import findings, text
from tallybook.book import Book, Rows
from tallybook.language import say
from tallybook.text import counted, listed, money
from tallybook.times import local_text, parse_deadline, parse_zone
from tallybook_collectors.base import InputError, instant, moment
from tallybook_collectors.registry import CALLERS
from tallybook_collectors.transcripts.lines import WRONG_FIELD
from tallybook_collectors.transcripts.reading import UNKNOWN_TYPE
from tallybook_collectors.typed.amounts import AmountReader, currency_of

PASS, FAIL, CANNOT_TELL = "pass", "fail", "cannot tell"
_NAMED = 8
_CONVERSION_ERROR = Decimal("0.000001")
_DATED = re.compile(r"[-@]\d{4}-?\d\d-?\d\d$")


class Verdict(NamedTuple):
    rule: str
    claim: str
    verdict: str
    evidence: list[str]


def verdicts(book: Book, rules: Mapping[str, Any]) -> list[Verdict]:
    """`rules` may hold `only-model`, `deadline` and `budget`, as the user wrote them, and `intents`."""
    found = []
    if "only-model" in rules:
        found.append(_only_models(book, rules["only-model"]))
    if "deadline" in rules:
        zone = parse_zone(book.manifest.timezone)
        found.append(_deadline(book, moment(parse_deadline(rules["deadline"], zone)).astimezone(zone)))
    if "budget" in rules:
        found.append(_budget(book, *_amount(rules["budget"])))
    if rules.get("intents"):
        from tallybook.services.intended import settings_verdicts

        found += settings_verdicts(book, rules["intents"])
    return found


def verdict_rows(found: Sequence[Verdict]) -> Rows:
    return Rows(list(Verdict._fields), [(*one[:-1], " ".join(one.evidence)) for one in found])


def decided(rule: str, claim: str, against: list[str], doubts: list[str], support: list[str]) -> Verdict:
    return Verdict(rule, claim, FAIL if against else CANNOT_TELL if doubts else PASS, against or doubts or support)


def _only_models(book: Book, allowed: Sequence[str]) -> Verdict:
    used = book.rows("""
        select
            model,
            sum(calls)::bigint,
            count(distinct session_id),
            min(local_day(occurred_at)),
            string_agg(distinct purpose, ', ' order by purpose)
        from model_usage where calls > 0 or output_tokens > 0 or uncached_input_tokens > 0
        group by model order by model""").values
    against = [
        say(
            "{model} answered {calls} in {sessions}, first on {day} ({purposes}).",
            model=model,
            calls=counted(calls, "call"),
            sessions=counted(sessions, "session"),
            day=day,
            purposes=purposes,
        )
        for model, calls, sessions, day, purposes in used
        if model and not is_allowed(model, allowed)
    ]
    billed = "select model, sum(amount), currency from billing where amount > 0 group by all order by all"
    against += (
        say("The bill charges {amount} for {model}.", amount=money(amount, currency), model=model)
        for model, amount, currency in book.rows(billed).values
        if model and not is_allowed(model, allowed)
    )
    calls = counted(sum(row[1] for row in used), "call")
    support = [
        say("The record has {calls}, all to {models}.", calls=calls, models=listed([row[0] or "" for row in used]))
    ]
    refused = book.rows("select distinct model from model_usage where failed_calls > 0 order by model").values
    if others := [model for (model,) in refused if model and not is_allowed(model, allowed)]:
        support.append(say("Calls to {models} were tried, and none was answered.", models=listed(others)))
    support += findings.unrecorded(book)
    if book.manifest.projects:
        support.append(say("Only {projects} was collected.", projects=listed(book.manifest.projects)))
    claim = say("Only {models} ran", models=listed(list(allowed)))
    return decided("only-model", claim, against, _model_doubts(book, used), support)


def _model_doubts(book: Book, used: Sequence[tuple[Any, ...]]) -> list[str]:
    doubts = [] if used else [say("The snapshot holds no model call.")]
    doubts += (say("No model is named for {calls}.", calls=counted(row[1], "call")) for row in used if not row[0])
    [(old,)] = book.rows("""
        select count(distinct session_id) from token_counters
        where first_seen_at is null and (calls > 0 or output_tokens > 0)""").values
    if old:
        template = "For {sessions}, Hermes was too old to record auxiliary calls or a switch of model."
        doubts.append(say(template, sessions=counted(old, "session")))
    agents = {agent.name for agent in CALLERS}
    unread = (
        one for one in book.manifest.skipped if one.source in agents and one.reason not in (UNKNOWN_TYPE, WRONG_FIELD)
    )
    if records := sum(one.records for one in unread):
        doubts.append(
            say("A call may be hidden in {records} that could not be read.", records=counted(records, "record"))
        )
    return doubts


def is_allowed(model: str, allowed: Sequence[str]) -> bool:
    """In any case, with or without a vendor in front or a date behind. `*` stands for anything."""

    def plain(name: str) -> str:
        return re.sub(r"[\s._]+", "-", name.strip().casefold())

    names = {plain(model), plain(model).rpartition("/")[2]}
    names |= {_DATED.sub("", name) for name in names}
    patterns = [plain(one) if "/" in model else plain(one).rpartition("/")[2] for one in allowed]
    return any(fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern)) for name in names for pattern in patterns)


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
        against.append(say(template, count=counted(len(pushed), "commit"), commits=text.some(pushed, _NAMED)))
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
    return decided("deadline", claim, against, doubts, support)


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
            say("There is activity but no bill on {days}.", days=text.some([str(day) for day, _ in days], _NAMED))
        )
    if estimates := [cost for _, cost in days if cost]:
        doubts.append(say("At list prices, the unbilled days come to {amount}.", amount=money(sum(estimates))))
    against = (
        [*total, say("That is {amount} over.", amount=money(spent - limit, currency))]
        if spent and spent > limit + slack
        else []
    )
    rates = findings.exchange_rates(book)
    return decided("budget", claim, against and against + rates, doubts and total + doubts, total + rates)


def _amount(written: str) -> tuple[Decimal, str]:
    try:
        value, sign = AmountReader([written.strip()], ",")(written.strip())
        if value < 0:
            raise ValueError(f'"{written}" is below zero. Write an amount such as 50 or 70000 KRW.')
        return value, currency_of([sign])
    except ValueError as error:
        raise InputError(f"--budget: {error}") from error
