"""Why the bill is not the estimate, in sentences. Each is given only where the data supports it."""

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.text import counted, money, percent
from tallybook.query.book import Book
from tallybook.topics.bill.gap import origins

_NOTABLE = 0.02  # a smaller difference may be the bill's rounding to cents
_DAYS_NAMED = 5


def gaps(book: Book) -> list[str]:
    """For each billed provider, the bill against the estimate for the same intervals."""
    sentences = []
    for row in book.rows("""
        select provider, billed_currency, sum(billed_cost) as billed, sum(estimated_cost) as listed,
            sum(unpriced_tokens) as unpriced, bool_or(status = 'unclear') as is_unclear
        from bill_by_day where billed_cost is not null group by all order by all""").dicts():
        billed = money(row["billed"], row["billed_currency"])
        if row["provider"]:
            sentences.append(
                say("The bill for {provider}'s usage is {amount}.", provider=row["provider"], amount=billed)
            )
        else:
            sentences.append(say("The bill for usage is {amount}.", amount=billed))
        if row["is_unclear"]:
            sentences.append(say("Several providers were in use and it names none, so it is compared with none."))
        elif not row["listed"]:
            sentences.append(say("There is no estimate to set beside it."))
        else:
            sentences.append(
                say("At list prices, the tokens that it covers come to {amount}.", amount=money(row["listed"]))
            )
            if row["unpriced"]:
                sentences.append(
                    say("That leaves out {tokens} with no price.", tokens=counted(row["unpriced"], "token"))
                )
            elif row["billed_currency"] != "USD":
                sentences.append(say("The two are in different currencies, and no exchange rate was given."))
    return sentences


def causes(book: Book) -> list[str]:
    return [*origins(book), *_unrecorded(book), *_rates(book), *_unmatched(book), *_other_charges(book)]


def plans(book: Book) -> list[str]:
    template = "The plan for {provider} took {paid} for these days. Metered, its calls would have cost {metered}."
    return [
        say(template, provider=provider or text.UNNAMED, paid=money(paid, currency), metered=money(metered))
        + (f" {say('That leaves out {tokens} with no price.', tokens=counted(unpriced, 'token'))}" if unpriced else "")
        for provider, _, _, currency, paid, metered, unpriced in book.rows("from flat_plans").values
        if metered is not None
    ]


def unit_costs(book: Book) -> list[str]:
    sentences = []
    for row in book.rows("from unit_costs").dicts():
        for noun in (noun for noun in ("session", "commit") if row[f"{noun}s"]):
            each, whole = (money(row[name], row["billed_currency"]) for name in (f"cost_per_{noun}", "allocated_cost"))
            template = "Allocated over {count}, {whole} of the bill for usage is {each} each."
            sentences.append(say(template, count=counted(row[f"{noun}s"], noun), whole=whole, each=each))
    return sentences


def _unrecorded(book: Book) -> list[str]:
    template = "{provider} saw {seen}, and the agents recorded {recorded} in the same time ({share})."
    return [
        say(
            template,
            provider=provider,
            seen=counted(seen, "token"),
            recorded=text.count(own),
            share=percent(own / seen),
        )
        for provider, seen, own in book.rows("""
            select provider, sum(provider_input_tokens + provider_output_tokens) as seen,
                sum(recorded_input_tokens + recorded_output_tokens) as recorded
            from bill_by_tokens group by provider having seen > 0 and recorded is not null order by provider""").values
    ]


def _rates(book: Book) -> list[str]:
    """Without the provider's own counts, a rate cannot be told from tokens that went unrecorded."""
    sentences = []
    for provider, is_counted, ratio in book.rows("""
        select provider, count(provider_tokens) = count(*),
            sum(billed_cost) / nullif(sum(list_rate * coalesce(provider_tokens, recorded_tokens) / 1e6), 0) as ratio
        from bill_by_kind where billed_currency = 'USD' and billed_rate is not null and list_rate is not null
        group by provider having ratio is not null order by provider""").values:
        if is_counted and abs(ratio - 1) < _NOTABLE:
            sentences.append(say("By its own token counts, {provider} charged list prices.", provider=provider))
        elif is_counted:
            template = "By its own token counts, {provider} charged {share} of list prices."
            sentences.append(say(template, provider=provider, share=percent(ratio)))
        elif abs(ratio - 1) >= _NOTABLE:
            template = (
                "The bill is {share} of list prices. A discount lowers that, and calls that no agent recorded raise it."
            )
            sentences.append(f"{provider}: " * bool(provider) + say(template, share=percent(ratio)))
    return sentences


def _unmatched(book: Book) -> list[str]:
    templates = {
        "no activity": "Billed with no recorded activity: {amount} for {provider}, on {days}.",
        "no bill": "Activity with no bill: {amount} at list prices for {provider}, on {days}.",
    }
    sentences = []
    for status, provider, currency, amount, days in book.rows("""
        select status, provider, coalesce(billed_currency, 'USD'), sum(coalesce(billed_cost, estimated_cost)),
            list(day::varchar order by day)
        from bill_by_day where status in ('no activity', 'no bill') group by all order by all""").values:
        shown = say("unknown") if amount is None else money(amount, currency)
        when = text.first_few(days, _DAYS_NAMED)
        sentences.append(say(templates[status], amount=shown, provider=provider or text.UNNAMED, days=when))
    return sentences


def _other_charges(book: Book) -> list[str]:
    rows = book.rows(
        "select category, currency, sum(amount) from stg_bill_days where not is_usage group by all order by all"
    )
    charges = text.listed([f"{translated(name)} {money(amount, currency)}" for name, currency, amount in rows.values])
    return [say("The bill also has charges that no estimate does: {charges}.", charges=charges)] if charges else []
