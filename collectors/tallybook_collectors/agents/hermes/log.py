"""Read the model calls from `logs/agent.log` and its rotated parts: the only per-call record there is."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from pathlib import Path

import msgspec

from tallybook_collectors.agents.hermes.counters import MAIN, REVIEW
from tallybook_collectors.agents.hermes.values import stored_name
from tallybook_collectors.base import MINUTE, SECOND, InputError, instant
from tallybook_collectors.common.errors import error_kind

# The time and session, then a well-formed call field by field, or else the text of another line that matters.
_LINE = re.compile(
    rb"\n(\d{4}-\d\d-\d\d \d\d):([0-5]\d:[0-5]\d)[,.](\d{3}) [A-Z]++ (?:\[([^\]\s]++)\] )?[\w.]++: (?:"
    rb"API call #(\d{1,9}): model=([^=\n]*+=[^=\n]*?) in=(\d{1,12}|\?) out=(\d{1,12}|\?) total=\S++"
    rb"(?: latency=(\d{1,9}(?:\.\d{1,9})?)s)?(?: cache=(\d{1,12})/\S++(?: \(\d++%\))?)?(?: write=(\d{1,12}))?"
    rb"(?: (?!cache=|write=|latency=)\w++=.*+)?\r?(?=\n)"
    rb"|((?:API call (?:#|failed \(attempt)|conversation turn: |Turn ended: ).*+))"
)
_FAILED_ROUTE = re.compile(rb" provider=(\S*) .*?\bmodel=(.*?)(?: summary=|\s*$)")
_FAILURE_CLUES = re.compile(rb"(?<=error_type=)\S+|(?<= summary=).+")
_REVIEW_PROMPT = re.compile(rb" msg=['\"]Review the conversation above")
_REVIEW_PATIENCE = 10 * MINUTE
_UNKNOWN = -1
_FIELDS = 7
_BLOCK = 1 << 20


class LoggedCall(msgspec.Struct, gc=False):
    """`at` is the wall clock until the log's zone is known. Tokens are None where the line has none."""

    at: int
    session_id: str
    provider: str | None
    model: str | None
    purpose: str
    error: str | None
    latency_ms: int | None
    fresh: int | None = None  # input not read from the cache; cache writes are a part of it
    read: int = 0
    write: int = 0
    output: int = 0
    basis: str = "call"


@dataclass(slots=True)
class _Turns:
    """Tells a background review's calls from the session's own, which are logged under the same id.

    It matters because reviews are not in the session's counter. Each side numbers its own calls, and a call
    that could be either is taken for the session's.
    """

    main_open: bool = False
    main_next: int = 1
    review_next: int | None = None
    review_seen: int = 0
    last: str = MAIN

    def begin(self, at: int, is_review: bool) -> None:
        if is_review:
            self.review_next, self.review_seen = 1, at
        else:
            self.main_open = True

    def end(self) -> None:
        if self.last == REVIEW or not self.main_open:
            self.review_next, self.last = None, MAIN
        else:
            self.main_open = False

    def purpose(self, at: int, number: int) -> str:
        expected = number == self.review_next and abs(at - self.review_seen) < _REVIEW_PATIENCE
        if expected and not (self.main_open and number in (1, self.main_next)):
            self.review_next, self.review_seen, self.last = number + 1, at, REVIEW
        else:
            self.main_next, self.last = number + 1, MAIN
        return self.last


class Log:
    """The calls in one home's log, by session. They are packed, since a log can be set to grow without limit."""

    def __init__(self, home: Path, skipped: Counter[str], progress: Callable[[int, int], None]) -> None:
        self._sessions: dict[bytes, tuple[array[int], _Turns]] = defaultdict(lambda: (array("q"), _Turns()))
        self._routes: dict[tuple[bytes, str, str | None], int] = defaultdict(count().__next__)
        try:
            self.files = _parts(home / "logs")
            total, done = sum(file.stat().st_size for file in self.files), 0
            for file in self.files:
                with file.open("rb") as stream:
                    while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
                        self._read(block, skipped)
                        progress(done + stream.tell(), total)
                    done += stream.tell()
        except OSError as error:
            raise InputError(
                f"{error.filename}: cannot be read: {error.strerror}.\n"
                "The log dates the tokens. Make it readable, then try again."
            ) from error
        self._names = []
        for route, purpose, failure in self._routes:
            model, _, provider = route.partition(b" provider=")
            self._names.append((stored_name(provider), stored_name(model), purpose, failure))

    def sessions(self) -> list[bytes]:
        """The sessions whose calls have not been taken yet."""
        return sorted(self._sessions)

    def take(self, key: bytes, session_id: str) -> list[LoggedCall]:
        if key not in self._sessions:
            return []
        values = iter(self._sessions.pop(key)[0])
        calls = []
        # A line that stands twice, as after a rotation in mid-read, is one call.
        for at, route, latency, whole, read, write, output in dict.fromkeys(zip(*[values] * _FIELDS, strict=True)):
            provider, model, purpose, error = self._names[route]
            took, fresh = None if latency < 0 else latency, None if whole < 0 else whole - read
            calls.append(LoggedCall(at, session_id, provider, model, purpose, error, took, fresh, read, write, output))
        return calls

    def _read(self, block: bytes, skipped: Counter[str]) -> None:
        """A call that is skipped here is still in its session's counter, and so is not lost."""
        for hour, clock, milli, key, number, route, whole, output, latency, read, write, other in _LINE.findall(
            b"\n" + block
        ):
            start = _hour(hour)
            garbled_call = not number and other.startswith(b"API call #")
            if start is None or not key or garbled_call:
                if number or garbled_call:
                    skipped["model call in the log that is garbled or names no session"] += 1
                continue
            at = start + _within_hour(clock) + int(milli) * 1000
            packed, turns = self._sessions[key]
            if number:
                if whole == b"?" or output == b"?":
                    whole, read, write, output = _UNKNOWN, 0, 0, 0
                else:
                    whole, read, write, output = int(whole), int(read or 0), int(write or 0), int(output)
                    if read + write > whole:
                        skipped["model call in the log with more cached input than input"] += 1
                        continue
                route = self._routes[route, turns.purpose(at, int(number)), None]
                packed.fromlist([at, route, _milliseconds(latency), whole, read, write, output])
            elif other.startswith(b"API call failed"):
                found = _FAILED_ROUTE.search(other[:2000])
                error = error_kind(*(clue.decode(errors="replace") for clue in _FAILURE_CLUES.findall(other[:2000])))
                route = self._routes[found.expand(rb"\2 provider=\1") if found else b"", MAIN, error]
                packed.fromlist([at, route, _UNKNOWN, _UNKNOWN, 0, 0, 0])
            elif other.startswith(b"conversation turn"):
                turns.begin(at, _REVIEW_PROMPT.search(other) is not None)
            else:
                turns.end()


def _parts(folder: Path) -> list[Path]:
    """The log's files, oldest first."""
    if not folder.is_dir():
        return []
    numbered = [
        (int(match[1] or 0), path)
        for path in folder.iterdir()
        if (match := re.fullmatch(r"agent\.log(?:\.([0-9]+))?", path.name))
    ]
    return [path for _, path in sorted(numbered, reverse=True)]


@lru_cache(maxsize=64)
def _hour(text: bytes) -> int | None:
    try:
        clock = datetime.fromisoformat(text.decode()).replace(tzinfo=UTC)
    except ValueError:
        return None
    return instant(clock) if 2001 < clock.year < 5000 else None


@lru_cache(maxsize=3600)
def _within_hour(text: bytes) -> int:
    return int(text[:2]) * MINUTE + int(text[3:]) * SECOND


@lru_cache(maxsize=4096)
def _milliseconds(seconds: bytes) -> int:
    return round(float(seconds) * 1000) if seconds else _UNKNOWN
