"""What a reply's text shows. Cheap checks keep most replies from the rules, which are loaded only when needed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

LOOP, CLAIM, IMITATION = "repetition_loop", "commit_claim", "pseudo_tool_call"

_SHORTEST_LOOP, _PROBE = 24, 10
_KOREAN_DONE = re.compile("[했됐었였료끝함됨뒀놨겼렸갔쳤눴았공✅✓✔:|`]")
_CALL_MARKS = (
    "<",
    '":',
    "':",
    '="',
    "='",
    '("',
    "({",
    "ction",
    "ool",
    "도구",
    "함수",
    "행동",
    "*** ",
    "⎿",
    "└",
    "⏺",
    "●",
    "[",
)


class Sign(NamedTuple):
    kind: str
    detail: str
    score: int
    subject: str | None = None


def read_reply(text: str) -> Sequence[Sign]:
    """In time linear in its length."""
    signs = []
    if len(text) >= _SHORTEST_LOOP and _may_loop(text):
        from tallybook_collectors.health.loops import find_loop

        signs.append(find_loop(text))
    if _may_claim(text):
        from tallybook_collectors.health.claims import find_claim

        signs.append(find_claim(text))
    if any(map(text.__contains__, _CALL_MARKS)):
        from tallybook_collectors.health.imitations import find_imitation

        signs.append(find_imitation(text))
    return [sign for sign in signs if sign] if signs else ()


def _may_loop(text: str) -> bool:
    """It has several sentences or lines, not counting those of a table, or a piece of it comes back."""
    count, size = text.count, len(text)
    if count(".") + count("!") + count("?") + count("。") + max(count("\n") - count("\t"), 0) >= 4:
        return True
    half, most = size // 2, size * 3 // 4
    return count(text[-_PROBE:]) > 3 or count(text[half : half + _PROBE]) > 3 or count(text[most - _PROBE : most]) > 3


def _may_claim(text: str) -> bool:
    if "ommit" in text or "] " in text or "checked in" in text or "コミット" in text or "OMMIT" in text:
        return True
    return "커밋" in text and _KOREAN_DONE.search(text) is not None
