"""What a reply's text shows. Cheap checks keep most replies from the rules, which are loaded only when needed."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

LOOP, CLAIM, IMITATION = "repetition_loop", "commit_claim", "pseudo_tool_call"

_PROBE = 10
_KOREAN_CLAIM = re.compile(r"커밋(?:\S|\s.{0,10}?[했하됐되완료끝함됨생성만남올및후해개를로✅✓✔:|])")
_A_CALL = re.compile(r"\((?<=\w\()")


class Sign(NamedTuple):
    kind: str
    detail: str
    score: int
    subject: str | None = None


def read_reply(text: str) -> Sequence[Sign]:
    """In time linear in its length. The checks look for single characters where they can, which is fastest."""
    signs: tuple[Sign | None, ...] = ()
    if _may_loop(text):
        signs += (_rule("loops").find_loop(text),)
    if "ommit" in text or "]" in text or "コ" in text or ("커" in text and _KOREAN_CLAIM.search(text)):
        signs += (_rule("claims").find_claim(text),)
    if ":" in text or "<" in text or "[" in text or "└" in text or ("(" in text and _A_CALL.search(text)):
        signs += (_rule("imitations").find_imitation(text),)
    return [sign for sign in signs if sign] if signs else ()


def _may_loop(text: str) -> bool:
    """It has several sentences or lines, or a piece of it comes back. Lines with tabs are a table or code."""
    size = len(text)
    if size < 20:
        return False
    if ("." in text or "!" in text or "?" in text or "。" in text) and sum(map(text.count, ".!?。\n")) >= 4:
        return True
    if "\t" in text:
        return False
    half = size // 2
    return text.count("\n") >= 4 or text.count(text[-_PROBE:]) > 3 or text.count(text[half : half + _PROBE]) > 3


@cache
def _rule(name: str) -> Any:
    return import_module(f"{__package__}.{name}")
