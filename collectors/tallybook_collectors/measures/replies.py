"""What a reply's text shows. Cheap checks keep most replies from the rules, which are loaded only when needed."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from tallybook_collectors.measures.hints import claim_lines, suspected_shapes
from tallybook_collectors.measures.loop_hints import may_loop

LOOP, CLAIM, IMITATION = "repetition_loop", "commit_claim", "pseudo_tool_call"


class Sign(NamedTuple):
    kind: str
    detail: str
    score: int
    subject: str | None = None


def read_reply(text: str) -> Sequence[Sign]:
    """In time linear in its length."""
    signs: tuple[Sign | None, ...] = ()
    if may_loop(text):
        signs += (_rule("loops").find_loop(text),)
    if ("ommit" in text or "]" in text or "커" in text or "コ" in text) and (lines := claim_lines(text)):
        signs += (_rule("claims").find_claim(text, lines),)
    if shapes := suspected_shapes(text):
        signs += (_rule("imitations").find_imitation(text, shapes),)
    return [sign for sign in signs if sign] if signs else ()


@cache
def _rule(name: str) -> Any:
    return import_module(f"{__package__}.{name}")
