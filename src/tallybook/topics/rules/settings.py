"""Whether calls ran with the settings that `tallybook.toml` intends for their purpose and level."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tallybook.basics import text
from tallybook.basics.intents import UNSET, Intent
from tallybook.basics.language import say, translated
from tallybook.query.book import Book
from tallybook.topics.rules.gaps import unread_calls
from tallybook.topics.rules.models import is_allowed
from tallybook.topics.rules.verdict import Verdict, decide
from tallybook.topics.services.wording import Row, clock
from tallybook.topics.usage import sentences as usage
from tallybook_collectors.registry import CALLERS

_SETTINGS = {
    "model": "model",
    "effort": "effort",
    "max_output_tokens": "output cap",
    "thinking_budget_tokens": "thinking budget",
}
_USUAL_LEVELS = ("minimal", "low", "medium", "high", "max")
_MOST = 8


def settings_verdicts(book: Book, intents: Sequence[Intent]) -> list[Verdict]:
    """One for each purpose or level that has any. A level's settings win over its purpose's."""
    groups = book.rows("from stg_settings_used").dicts()
    wanted = [one for one in intents if one.settings.keys() & _SETTINGS]
    return [_verdict(book, one, wanted, groups) for one in wanted]


def _verdict(book: Book, intent: Intent, every: Sequence[Intent], groups: Sequence[Row]) -> Verdict:
    settings = {column: value for column, value in intent.settings.items() if column in _SETTINGS}
    own = [row for row in groups if _covers(intent, row)]
    others: dict[str, list[Row]] = defaultdict(list)
    unknown: dict[str, int] = defaultdict(int)
    for row in own:
        closer = [one for one in every if _covers(one, row) and _rank(one) > _rank(intent)]
        for column in (column for column in settings if not any(column in one.settings for one in closer)):
            agrees = _agrees(column, settings[column], row)
            if agrees is None and row["is_answered"]:
                unknown[column] += row["calls"]
            elif agrees is False:
                others[_setting(column, row[column])].append(row)
    against = [
        say(
            "{calls} ran with {setting}, from {first} to {last}.",
            calls=text.counted(sum(row["calls"] for row in rows), "call"),
            setting=setting,
            first=clock(book, rows[0]["first_at"]),
            last=clock(book, max(row["last_at"] for row in rows)),
        )
        for setting, rows in list(others.items())[:_MOST]
    ]
    doubts = [
        say(
            "No {setting} is recorded for {calls}.",
            setting=translated(_SETTINGS[column]),
            calls=text.counted(calls, "call"),
        )
        for column, calls in unknown.items()
    ]
    support = [
        say(
            "The record has {calls}, and none ran otherwise.",
            calls=text.counted(sum(row["calls"] for row in own), "call"),
        )
    ]
    support += usage.unrecorded(book)
    doubts += _hidden(book, intent, own)
    # A level that lay idle is no fault, but a name that nothing has may be a slip.
    is_idle = intent.level in _USUAL_LEVELS and any(
        row["level"] and _covers(intent._replace(level=None), row) for row in groups
    )
    if not own and not is_idle:
        known = sorted({"/".join(filter(None, [row["purpose"], row["level"]])) for row in groups})
        doubts.append(
            say(
                "No call has this purpose or level. Those in use are: {names}.",
                names=text.first_few(known, _MOST) or text.UNKNOWN,
            )
        )
    target = "/".join(filter(None, intent[:2]))
    listed = text.listed([_setting(column, value) for column, value in settings.items()])
    return decide(
        "settings", say("Calls for {part} ran with {settings}", part=target, settings=listed), against, doubts, support
    )


def _hidden(book: Book, intent: Intent, own: Sequence[Row]) -> list[str]:
    """An agent that has no call of this purpose is not the service in question."""
    kinds = {*(row["agent"] for row in own), *(source.name for source in CALLERS if source.is_service)}
    doubts = unread_calls(book, kinds)
    if calls := book.manifest.omissions.calls_with_other_settings:
        template = "The filters or the period left out {calls} with other settings."
        doubts.append(say(template, calls=text.counted(calls, "call")))
    shares = book.rows("""
        select purpose_key(purpose) as purpose, level, sum(calls)::bigint as calls
        from model_usage anti join runs using (session_id)
        where not is_one_call(basis, latency_ms) group by all""").dicts()
    if calls := sum(row["calls"] for row in shares if _covers(intent, row)):
        doubts.append(say("Only a counter records {calls}, with no settings.", calls=text.counted(calls, "call")))
    return doubts


def _covers(intent: Intent, row: Row) -> bool:
    return intent.purpose in (None, row["purpose"]) and intent.level in (None, row["level"])


def _rank(intent: Intent) -> tuple[bool, bool]:
    return intent.level is not None, intent.purpose is not None


def _agrees(column: str, wanted: Any, row: Row) -> bool | None:
    """None where the call does not tell."""
    if column == "model":
        return is_allowed(row["model"], [wanted]) or _is_alias(row, wanted) if row["model"] else None
    if row[column] is not None:
        return bool(row[column] == wanted)
    is_off = wanted == UNSET or (column == "thinking_budget_tokens" and wanted == 0)
    return is_off if row[f"has_{column}"] else None


def _is_alias(row: Row, wanted: str) -> bool:
    """A name such as `gpt-5-latest` is answered by a model whose name begins as it does. Another model is no alias."""
    stem = (row["asked_model"] or "").lower().rpartition("/")[2].removesuffix("-latest")
    rest = row["model"].lower().rpartition("/")[2].removeprefix(stem)
    return bool(stem and is_allowed(row["asked_model"], [wanted]) and re.fullmatch(r"([-@:]v?[0-9]+|:latest)*", rest))


def _setting(column: str, value: object) -> str:
    return f"{translated(_SETTINGS[column])} {translated(UNSET) if value in (None, UNSET) else value}"
