"""What a rule comes to: it passes or fails only on evidence, and otherwise cannot be told."""

from collections.abc import Sequence
from typing import NamedTuple

from tallybook.query.book import Rows

PASS, FAIL, CANNOT_TELL = "pass", "fail", "cannot tell"
NAMED = 8


class Verdict(NamedTuple):
    rule: str
    claim: str
    verdict: str
    evidence: list[str]


def verdict_rows(found: Sequence[Verdict]) -> Rows:
    return Rows(list(Verdict._fields), [(*one[:-1], " ".join(one.evidence)) for one in found])


def decide(rule: str, claim: str, against: list[str], doubts: list[str], support: list[str]) -> Verdict:
    return Verdict(rule, claim, FAIL if against else CANNOT_TELL if doubts else PASS, against or doubts or support)
