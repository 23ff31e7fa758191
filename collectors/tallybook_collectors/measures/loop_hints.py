"""Whether a reply is worth the rules for loops, which take far longer than these checks."""

import re

_PROBE = 8
_ENDS = (". ", "! ", "? ", "。", "… ")
_TELLING = re.compile(r"\b(?:[^\W\d가-힣]{3,4}|[가-힣]{2})|[\u3040-\u30ff\u4e00-\u9fff]{2}")
_NO_STATEMENT = (" ", "\t", "- ", "* ", "|", "`", "}")
_COMMON = frozenset(("the", "and", "that", "for", "with", "this", "you", "are", "not", "when"))


def may_loop(text: str) -> bool:
    if len(text) < 20:
        return False
    if "." in text or "!" in text or "?" in text or "。" in text:
        for end in _ENDS:
            text = text.replace(end, "\n")
    elif "\t" in text:  # a table or code, with no sentence around it
        return False
    parts = [part for part in text.split("\n") if part]
    if any(map(_stutters, parts)):
        return True
    if len(parts) < 5:
        return False
    return len(parts) - len(set(parts)) >= 3 or _dwindles(parts) or _dwells(parts)


def _stutters(part: str) -> bool:
    size = len(part)
    if size < 40:
        return False
    for at in range(size - 3 * _PROBE // 2, _PROBE, -max(size // 8, 30)):
        if part.count(part[at : at + _PROBE]) > 3:
            return True
    return part.count(", ") >= 5


def _dwindles(parts: list[str]) -> bool:
    steps = before = 0
    for size in map(len, parts):
        steps, before = steps + 1 if size <= before else 0, size
        if steps == 4:
            return True
    return False


def _dwells(parts: list[str]) -> bool:
    """A word comes back in most of a few sentences in a row."""
    for middle in range(2, len(parts) - 1, 2):
        if len(parts[middle]) <= 400 and not parts[middle].startswith(_NO_STATEMENT):
            around = "\n".join(part[:400] for part in parts[max(middle - 3, 0) : middle + 4]).casefold()
            least = 3 if len(around) < 260 else 5
            if any(around.count(word) >= least for word in set(_TELLING.findall(parts[middle].casefold())) - _COMMON):
                return True
    return False
