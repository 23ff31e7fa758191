"""What could be saved, in sentences."""

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.query.book import Book
from tallybook.topics.savings.advice import LEAST_SAVING, LEAST_SHARE, advice
from tallybook.topics.sessions import costs
from tallybook.topics.sessions.listing import added


def whole_cost(book: Book) -> text.Number | None:
    cost: text.Number | None = book.row("select sum(estimated_cost) as cost from stg_cache_calls")["cost"]
    return cost


def savings(book: Book) -> list[str]:
    if (whole := whole_cost(book)) is None:
        return [say("No call here has a price, so what could be saved is unknown.")]
    if not book.rows("from stg_steps where step > 1 limit 1").values:
        return [say("No conversation here has two recorded calls, so what could be saved is unknown.")]
    if not (rows := advice(book).dicts()):
        return [
            say(
                "Nothing is worth changing: no change that was tried would save {least} and {share} of the {whole} "
                "that this work comes to at list prices.",
                least=text.money(LEAST_SAVING),
                share=text.percent(LEAST_SHARE),
                whole=text.money(whole),
            )
        ]
    replayed, bounded = (
        added([row for row in rows if row["is_upper_bound"] == bound], "saving") for bound in (False, True)
    )
    said = [say("This work comes to {whole} at list prices.", whole=text.money(whole))]
    if replayed:
        said.append(say("A change of setting would have saved about {amount}.", amount=text.money(replayed)))
    if bounded:
        said.append(say("Changes of habit could have saved at most {amount}.", amount=text.money(bounded)))
    return [" ".join([*said, *([say("No dollar is counted twice.")] if rows[1:] else [])])]


def lost_caches(book: Book) -> list[str]:
    rows = costs.misses_by_cause(book).dicts()
    if not (lost := added(rows, "lost_cost")):
        return []
    by_cause = {row["cause"]: row["lost_cost"] or 0 for row in rows}
    return [
        say(
            "Lost caches cost {amount} in all, including {idle} after a pause and {unexplained} for no certain reason.",
            amount=text.money(lost),
            idle=text.money(by_cause.get("idle", 0)),
            unexplained=text.money(by_cause.get("unexplained", 0)),
        )
    ]


def context_owners(book: Book) -> list[str]:
    rows = costs.context_by_owner(book).dicts()
    whole, known = added(rows, "estimated_cost"), [row for row in rows if row["source"] and row["estimated_cost"]]
    if not whole or not known:
        return []
    parts = [f"{costs.owner_label(row)} ({text.percent(row['estimated_cost'] / whole)})" for row in known[:3]]
    return [say("Input cost {amount}. Its largest parts: {parts}.", amount=text.money(whole), parts="; ".join(parts))]


def startup_growth(book: Book) -> list[str]:
    weeks = costs.startup_by_week(book).dicts()
    if not weeks[1:]:
        return []
    return [
        say(
            "In {project}, the median new session began with {first} tokens in the week of {since}, "
            "and with {last} in the week of {until}.",
            project=weeks[0]["project"] or text.UNNAMED,
            first=text.compact(weeks[0]["median_tokens"]),
            since=weeks[0]["week"],
            last=text.compact(weeks[-1]["median_tokens"]),
            until=weeks[-1]["week"],
        )
    ]
