"""Rules such as a competition's: the models, a deadline, a budget and a service's settings."""

from collections.abc import Mapping
from typing import Any

from tallybook.basics.language import say
from tallybook.basics.scope import WHOLE
from tallybook.basics.times import parse_deadline, parse_zone
from tallybook.query.book import Book
from tallybook.topics.rules.budget import within_budget
from tallybook.topics.rules.deadline import deadline_kept
from tallybook.topics.rules.models import only_models
from tallybook.topics.rules.settings import settings_verdicts
from tallybook.topics.rules.verdict import CANNOT_TELL, FAIL, Verdict
from tallybook_collectors.base import moment


def verdicts(book: Book, rules: Mapping[str, Any]) -> list[Verdict]:
    """`rules` may hold `only-model`, `deadline` and `budget`, as the user wrote them, and `intents`."""
    found = []
    if "only-model" in rules:
        found.append(only_models(book, rules["only-model"]))
    if "deadline" in rules:
        zone = parse_zone(book.manifest.timezone)
        found.append(deadline_kept(book, moment(parse_deadline(rules["deadline"], zone)).astimezone(zone)))
    if "budget" in rules:
        found.append(within_budget(book, rules["budget"]))
    if rules.get("intents"):
        found += settings_verdicts(book, rules["intents"])
    return found if book.scope == WHOLE else list(map(_of_a_part, found))


def _of_a_part(found: Verdict) -> Verdict:
    """A violation in a part is one in the whole. Nothing else carries over."""
    doubt = say("The filters show only a part of the snapshot. Check the whole.")
    return found if found.verdict == FAIL else found._replace(verdict=CANNOT_TELL, evidence=[doubt])
