"""How the sessions went, in sentences. Each is given only where the data supports it."""

from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.text import counted, money, percent
from tallybook.query.book import Book

KINDS = {
    "repetition_loop": "repetition loop",
    "false_commit_claim": "false commit claim",
    "pseudo_tool_call": "pseudo tool call",
    "edit_collision": "edit collision",
}
Band = dict[str, Any]


def is_measured(book: Book) -> bool:
    return bool(book.rows("from sessions where is_measured limit 1").values)


def breakdowns(book: Book) -> list[str]:
    row = book.row("""
        select count(findings) as measured, count(*) filter (findings > 0) as hit, count(*) - measured as unmeasured
        from session_health""")
    left_out = say("Text was not measured in {sessions}.", sessions=counted(row["unmeasured"], "session"))
    sentences = [left_out] if row["unmeasured"] else []
    if not row["hit"]:
        clean = say(
            "No loop, false commit claim, pseudo tool call or edit collision was found in {sessions}.",
            sessions=counted(row["measured"], "session"),
        )
        return [clean, *sentences] if row["measured"] else sentences
    kinds = dict(book.rows("select kind, count(*) from findings group by kind").values)
    found = text.listed([counted(kinds[kind], noun) for kind, noun in KINDS.items() if kind in kinds])
    opening = [
        say(
            "Something went wrong in {count} of {sessions}: {found}.",
            count=text.count(row["hit"]),
            sessions=counted(row["measured"], "session"),
            found=found,
        )
    ]
    spent = book.row("""
        select sum(reply_cost) as cost, count(reply_cost) as priced
        from (select distinct message_id, reply_cost from findings where kind <> 'edit_collision')""")
    if spent["priced"]:
        opening.append(
            say(
                "The replies that went wrong cost {amount} at list prices, for the {count} that can be priced.",
                count=text.count(spent["priced"]),
                amount=money(spent["cost"]),
            )
        )
    return [*opening, *sentences]


def _with_enough_data(bands: list[Band]) -> list[Band]:
    return [band for band in bands if band["has_enough_data"]]


def first_rise(bands: list[Band]) -> Band | None:
    """The first band whose whole interval lies above that of the first. Both must have enough data."""
    enough = _with_enough_data(bands)
    return next((band for band in enough[1:] if band["low_share"] > enough[0]["high_share"]), None)


def rate_bands(book: Book, measure: str) -> list[Band]:
    return [band for band in book.rows("from finding_rates").dicts() if band["measure"] == measure]


def band_label(band: Band) -> str:
    low, high = band["at_least"], band["at_most"]
    return f"{low}+" if high is None else str(low) if low == high else f"{low}–{high}"


def fine_percent(share: float | None) -> str:
    """Rates of failure are small, and need a decimal."""
    return percent(share) if not share or share >= 0.1 else "<0.1%" if share < 0.0005 else f"{share:.1%}"


def when_to_restart(book: Book) -> list[str]:
    if not book.rows("from finding_rates where replies_with_findings > 0").values:
        return []
    return [by_length(rate_bands(book, "messages")), _by_compactions(rate_bands(book, "compactions"))]


def by_length(bands: list[Band]) -> str:
    enough = _with_enough_data(bands)
    if rise := first_rise(bands):
        return say(
            "In messages {band} of a session, {late} of replies went wrong, against {early} in messages {first}.",
            band=band_label(rise),
            first=band_label(enough[0]),
            late=fine_percent(rise["finding_share"]),
            early=fine_percent(enough[0]["finding_share"]),
        )
    if len(enough) < 2:
        return say("There is too little data to tell whether long sessions go wrong more often.")
    return say("Replies did not clearly go wrong more often as sessions grew longer.")


def _by_compactions(bands: list[Band]) -> str:
    enough = _with_enough_data(bands)
    if rise := first_rise(bands):
        return say(
            "After {compactions}, {late} of replies went wrong, against {early} before.",
            compactions=counted(rise["at_least"], "compaction"),
            late=fine_percent(rise["finding_share"]),
            early=fine_percent(enough[0]["finding_share"]),
        )
    if len(enough) < 2:
        return say("There is too little data to tell whether compaction matters.")
    return say("Replies did not clearly go wrong more often after a compaction.")


def commits(book: Book) -> list[str]:
    row = book.row("""
        select count(*) as commits, count(session_id) as linked, count(*) filter (evidence = 'sha') as by_sha
        from commit_sessions""")
    if not row["linked"]:
        return []
    return [
        say(
            "Of {commits}, {linked} can be traced to a session: {by_sha} by an id in git's output, "
            "and {by_time} by a commit command at that moment.",
            commits=counted(row["commits"], "commit"),
            linked=text.count(row["linked"]),
            by_sha=text.count(row["by_sha"]),
            by_time=text.count(row["linked"] - row["by_sha"]),
        )
    ]


def crowding(book: Book) -> list[str]:
    bands = book.rows("from errors_by_concurrency").dicts()
    if not bands:
        return []
    sentences = [peak(book) + "."]
    failed, limited = sum(band["failed_calls"] for band in bands), [band["rate_limited_calls"] for band in bands]
    if not failed:
        return [*sentences, say("No model call is recorded as failed.")]
    if None not in limited:
        sentences.append(
            say(
                "{calls} failed, {limited} of them at a rate limit.",
                calls=counted(failed, "model call"),
                limited=text.count(sum(limited)),
            )
        )
    enough = _with_enough_data(bands)
    if rise := first_rise(bands):
        sentences.append(
            say(
                "With {sessions} at once, {late} of calls failed, against {early} with {few}.",
                sessions=counted(rise["sessions_at_once"], "session"),
                few=enough[0]["sessions_at_once"],
                late=fine_percent(rise["failed_share"]),
                early=fine_percent(enough[0]["failed_share"]),
            )
        )
    elif len(enough) >= 2:
        sentences.append(say("Calls did not clearly fail more often with more sessions at work."))
    elif len(bands) >= 2:
        sentences.append(say("There is too little data to tell whether more sessions at once bring more errors."))
    return sentences


def peak(book: Book) -> str:
    most = book.row("select max(peak_sessions) as most from concurrency")["most"]
    if most == 1:
        return say("No two sessions were at work at once")
    return say("At most {sessions} were at work at once", sessions=counted(most, "session"))


def unattended(book: Book) -> list[str]:
    row = book.row("""
        select
            sum(runs) as runs,
            sum(estimated_cost) as cost,
            sum(runs_after_people) filter (outlived_people) as late_runs,
            max(last_prompt_at) as last_prompt_at
        from unattended_spend""")
    if not row["runs"]:
        return []
    sentences = [
        say("{sessions} began on a schedule or at strictly regular times.", sessions=counted(row["runs"], "session"))
    ]
    if row["cost"] is not None:
        sentences.append(say("At list prices, that comes to {amount}.", amount=money(row["cost"])))
    if row["late_runs"] and row["last_prompt_at"]:
        sentences.append(
            say(
                "{count} of them ran after the last prompt that a person typed, at {time}.",
                count=text.count(row["late_runs"]),
                time=f"{row['last_prompt_at']:%Y-%m-%d %H:%M}",
            )
        )
    elif row["late_runs"]:
        sentences.append(say("No person typed a prompt in the whole period."))
    return sentences
