"""A reply that repeats itself. The rules go by shape, and so hold in any language."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tallybook_collectors.health.replies import LOOP, Sign
from tallybook_collectors.health.stems import stems
from tallybook_collectors.health.texts import passages, sentences

_LOOKBACK, _NOVELTY_COST = 40, 4
_PROBE, _STRIDE, _LONGEST_PERIOD, _SHORTEST_STUTTER = 8, 16, 240, 40
_REWORDED_LOOKBACK, _LONGEST_STATEMENT = 10, 400

_ITEM = re.compile(r"\s*+(?:[-*+•]|\d{1,4}[.)])\s++")
_NOT_PROSE = re.compile(
    r"""\s*+(?:[-*+]\s++|\d{1,4}[.)]\s++)?(?:\[.?\]|[✅❌☐☑✓✔✗✘⬜])  # a checklist
    | [ ]{2} | [>$@<{}\[|│├└] | [-+][ ]{2} | [-+][^ ] | //  # indented, quoted, a command, markup, a tree, a diff
    | (?:WARN|INFO|DEBUG|ERROR|FATAL|TRACE|PASS|FAIL|SKIP|npm[ ]|at[ ]\S++[ ]?\() | (?i:warning|error|note):
    | \d{2,4}[-:/]\d\d | [EWIDV]/\w | (?:import|return|assert|print|echo|pass|end|fi|done|break|nop)\b(?!.*[.!?]$)""",
    re.VERBOSE,
)
_CODE_END = re.compile(r"(?:[;{}\]>\\]|\w\(\)|[\"')\]},]\)|[\"')\]}],|\b(?:PASSED|FAILED|SKIPPED|ok))$")
_CODE_INSIDE = re.compile(r"[|\t=]|::|->|\w\([^ ]")
_SET_APART = re.compile(r"`[^`]*+`|\"[^\"]*+\"|“[^“”]*+”|\[[^\[\]]*+\]")
_SHOWS_OUTPUT = re.compile(
    r"(?i)\b(?:output|prints?|printed|logs?|console|stdout|lyrics|chorus)\b|출력|로그(?![인아])|가사|후렴"
)
_LETTER = re.compile(r"[^\W\d_ㄱ-ㅣ]")
_NOT_WORDS = re.compile(r"[\W_]+")
_A_NAME = re.compile(r"\S*?\w[./_:,]\w\S*")
_DATA = re.compile(r"[\W\d]*+(?:[A-Za-z]|[0-9A-Fa-fx\W]++|true|false|null|None|NaN|nan)[\W\d]*+")


class _Unit(NamedTuple):
    """A sentence, or a line that is not prose. Those never count as repeats, but a new one shows progress."""

    key: str
    text: str
    is_prose: bool
    is_item: bool


def find_loop(text: str) -> Sign | None:
    """The score is how often the thing was said."""
    units = list(_units(text))
    rules = {"line": _repeated, "shrinking": _shrinking, "phrase": _stuttered, "reworded": _reworded}
    return next((Sign(LOOP, name, times) for name, rule in rules.items() if (times := rule(units))), None)


def _units(text: str) -> Iterator[_Unit]:
    for language, lines in passages(text):
        is_output = is_begun = False
        for line in lines:
            if not (bare := line.strip()):
                is_output &= not is_begun
                continue
            item, is_begun = _ITEM.match(line), True
            if language is not None or is_output or not _is_prose(line, bare):
                yield _Unit(bare, bare, False, False)
                continue
            for sentence in sentences(line[item.end() :] if item else bare):
                if key := _NOT_WORDS.sub(" ", sentence).strip().casefold():
                    yield _Unit(key, sentence, _LETTER.search(key) is not None, bool(item))
            if bare.endswith(":") and _SHOWS_OUTPUT.search(bare[-200:]):
                is_output, is_begun = True, False


def _is_prose(line: str, bare: str) -> bool:
    if _NOT_PROSE.match(line) or _CODE_END.search(bare[-12:]) or (len(bare) < 300 and _A_NAME.fullmatch(bare)):
        return False
    return not _CODE_INSIDE.search(_SET_APART.sub("", bare)[-300:]) or bare.endswith((".", "!", "?"))


def _repeated(units: Sequence[_Unit]) -> int:
    """A stretch in which sentences come back and hardly anything is new."""
    last_seen: dict[str, int] = {}
    counts: Counter[str] = Counter()
    run = most = best = 0
    for place, unit in enumerate(units):
        if place - last_seen.get(unit.key, -_LOOKBACK - 1) > _LOOKBACK:
            if (run := max(run - _NOVELTY_COST, 0)) == 0:
                counts, most = Counter(), 0
        elif unit.is_prose:
            run += 1
            counts[unit.key] += 1
            most = max(most, counts[unit.key] + 1)
            is_a_value = unit.is_item and " " not in unit.key
            if (run >= 4 and most >= 4 and not is_a_value) or (run >= 8 and most >= 3):
                best = max(best, most)
        last_seen[unit.key] = place
    return best


def _shrinking(units: Sequence[_Unit]) -> int:
    """Each sentence is the one before with something left out."""
    length, cuts, best = 1, 0, 0
    for before, unit in pairwise(units):
        letters = iter(before.key)
        is_plain = before.is_prose and unit.is_prose and not unit.is_item
        if is_plain and all(letter in letters for letter in unit.key):
            length, cuts = length + 1, cuts + (unit.key != before.key)
            best = max(best, length if length >= 5 and cuts >= 2 else 0)
        else:
            length, cuts = 1, 0
    return best


def _stuttered(units: Sequence[_Unit]) -> int:
    """A phrase, word or syllable over and over within one sentence."""
    long_ones = (unit.text for unit in units if unit.is_prose and len(unit.text) >= _SHORTEST_STUTTER)
    return max((times for text in long_ones for times in _periods(_SET_APART.sub(_mark, text))), default=0)


def _mark(set_apart: re.Match[str]) -> str:
    return set_apart[0][:12] + set_apart[0][12:][-12:]


def _periods(text: str) -> Iterator[int]:
    start = 0
    while start + _SHORTEST_STUTTER <= len(text):
        period = text.find(text[start : start + _PROBE], start + 1, start + _LONGEST_PERIOD) - start
        piece, times = text[start : start + max(period, 0)], 1
        while piece and text.startswith(piece, start + times * period):
            times += 1
        enough = 4 if period >= 16 else max(8, _SHORTEST_STUTTER // max(period, 1))
        if times >= enough and _LETTER.search(piece) and not _DATA.fullmatch(piece):
            yield times
        start += max(_STRIDE, (times - 1) * period)


def _reworded(units: Sequence[_Unit]) -> int:
    """Sentence after sentence that brings no new idea. Parallel sentences, which fill one frame, are not that."""
    recent: deque[tuple[str, list[str]]] = deque(maxlen=_REWORDED_LOOKBACK)
    run, length, best = 0.0, 1, 0
    for unit in units:
        ideas = stems(unit.text) if unit.is_prose and len(unit.text) <= _LONGEST_STATEMENT else [unit.key]
        new = set(ideas).difference(*(earlier for _, earlier in recent))
        if not unit.is_prose or len(new) > 2 or 2 * len(new) > len(ideas):
            run -= 2 * bool(new)
        elif any(key == unit.key for key, _ in recent):
            run += 0.25
        elif any(_is_parallel(ideas, earlier) for _, earlier in recent) or unit.is_item:
            run += -0.5 if new else 0.5 * (unit.is_item and ideas == recent[-1][1] if recent else 0)
        elif ideas:
            run += (1, 0.25, -0.5)[len(new)]
        run, length = (run, length + 1) if run > 0 else (0, 1)
        best = max(best, length if run >= 4 else 0)
        recent.append((unit.key, ideas))
    return best


def _is_parallel(ideas: list[str], earlier: list[str]) -> bool:
    if len(ideas) != len(earlier) or ideas == earlier:
        return False
    return 2 * sum(one == other for one, other in zip(ideas, earlier, strict=True)) >= len(ideas)
