"""What a reply's text shows. Cheap checks keep most replies from the rules, which are loaded only when needed."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from tallybook_collectors.measures.loop_hints import may_loop

LOOP, CLAIM, IMITATION = "repetition_loop", "commit_claim", "pseudo_tool_call"

_KOREAN_CLAIM = re.compile(r"커밋(?:\S|\s.{0,10}?[했하됐되완료끝함됨생성만남올및후해개를로✅✓✔:|—찍])")
_A_CALL = re.compile(r"\((?<=\w\()")


class Sign(NamedTuple):
    kind: str
    detail: str
    score: int
    subject: str | None = None


def read_reply(text: str) -> Sequence[Sign]:
    """In time linear in its length. The checks look for single characters where they can, which is fastest."""
    signs: tuple[Sign | None, ...] = ()
    if may_loop(text):
        signs += (_rule("loops").find_loop(text),)
    if "ommit" in text or "]" in text or "コ" in text or ("커" in text and _KOREAN_CLAIM.search(text)):
        signs += (_rule("claims").find_claim(text),)
    if (
        ":" in text
        or "<" in text
        or "[" in text
        or "└" in text
        or "╰" in text
        or ("(" in text and _A_CALL.search(text))
    ):
        signs += (_rule("imitations").find_imitation(text),)
    return [sign for sign in signs if sign] if signs else ()


@cache
def _rule(name: str) -> Any:
    return import_module(f"{__package__}.{name}")
