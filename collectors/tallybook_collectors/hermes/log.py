"""Read the model calls from `logs/agent.log` and its rotated parts: the only per-call record there is."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from tallybook_collectors.base import MINUTE, InputError, instant
from tallybook_collectors.hermes.counters import MAIN, REVIEW
from tallybook_collectors.hermes.values import stored_name

_LINE = re.compile(
    rb"(\d{4}-\d\d-\d\d \d\d:\d\d):([0-5]\d)[,.](\d{3}) [A-Z]+ (?:\[([^\]\s]+)\] )?[\w.]+: "
    rb"(?:(API call #)(?:(\d{1,9}): model=(.*?) provider=(.*?) in=(\d{1,12}|\?) out=(\d{1,12}|\?) total=\S+"
    rb"(?: latency=(\d{1,9}(?:\.\d+)?)s)?(?: cache=(\d{1,12})/\S+(?: \(\d+%\))?)?(?: write=(\d{1,12}))?"
    rb"(?: (?!cache=|write=|latency=)\w+=.*)?\r?\n)?"
    rb"|(API call failed \(attempt)|(conversation turn: )|Turn ended: )"
)
_FAILED_ROUTE = re.compile(rb" provider=(\S*) .*?\bmodel=(.*?)(?: summary=|\s*$)")
_REVIEW_PROMPT = re.compile(rb" msg=['\"]Review the conversation above")
_REVIEW_PATIENCE = 10 * MINUTE
_UNKNOWN = -1
_FAILED = -2
_FIELDS = 7


class LoggedCall(msgspec.Struct, gc=False):
    """`at` is the wall clock until the log's zone is known. Tokens are None where the line has none."""

    at: int
    session_id: str
    provider: str | None
    model: str | None
    purpose: str
    answered: bool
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
        self._packed: dict[bytes, array[int]] = {}
        self._routes: dict[tuple[bytes, bytes, str], int] = {}
        self._turns: dict[bytes, _Turns] = {}
        try:
            self.files = _parts(home / "logs")
            total, done = sum(file.stat().st_size for file in self.files), 0
            for file in self.files:
                with file.open("rb") as stream:
                    while lines := stream.readlines(1 << 20):
                        self._read(lines, skipped)
                        progress(done + stream.tell(), total)
                    done += stream.tell()
        except OSError as error:
            raise InputError(
                f"{error.filename}: cannot be read: {error.strerror}.\n"
                "The log dates the tokens. Make it readable, then try again."
            ) from error
        self._turns.clear()
        self._names = [
            (stored_name(name), stored_name(model), purpose) for name, model, purpose in self._routes
        ]

    def sessions(self) -> list[bytes]:
        """The sessions whose calls have not been taken yet."""
        return sorted(self._packed)

    def take(self, key: bytes, session_id: str) -> Iterator[LoggedCall]:
        values = iter(self._packed.pop(key, ()))
        # A line that stands twice, as after a rotation in mid-read, is one call.
        for at, route, latency, whole, read, write, output in dict.fromkeys(
            zip(*[values] * _FIELDS, strict=True)
        ):
            call = LoggedCall(
                at, session_id, *self._names[route], whole != _FAILED, None if latency < 0 else latency
            )
            if whole >= 0:
                call.fresh, call.read, call.write, call.output = whole - read, read, write, output
            yield call

    def _read(self, lines: list[bytes], skipped: Counter[str]) -> None:
        for line in lines:
            if (
                b"API call " not in line
                and b"conversation turn: " not in line
                and b"Turn ended: " not in line
            ):
                continue
            if not (match := _LINE.match(line)):
                continue
            minute, second, milli, key, is_call, number, model, provider = match.groups()[:8]
            whole, output, latency, read, write, is_failure, is_start = match.groups()[8:]
            start = _minute(minute)
            if start is None or key is None or (is_call and not number):
                # Such a call is still in its session's counter, and so is not lost.
                skipped["model call in the log that is garbled or names no session"] += bool(is_call)
                continue
            at = start + int(second + milli) * 1000
            turns = self._turns.get(key) or self._turns.setdefault(key, _Turns())
            if is_call:
                tokens = (_UNKNOWN, 0, 0, 0)
                if whole != b"?" and output != b"?":
                    tokens = (int(whole), int(read or 0), int(write or 0), int(output))
                    if tokens[1] + tokens[2] > tokens[0]:
                        skipped["model call in the log with more cached input than input"] += 1
                        continue
                route = (provider, model, turns.purpose(at, int(number)))
                self._add(key, at, route, round(float(latency) * 1000) if latency else _UNKNOWN, tokens)
            elif is_failure:
                provider, model = found.groups() if (found := _FAILED_ROUTE.search(line)) else (b"", b"")
                self._add(key, at, (provider, model, MAIN), _UNKNOWN, (_FAILED, 0, 0, 0))
            elif is_start:
                turns.begin(at, _REVIEW_PROMPT.search(line) is not None)
            else:
                turns.end()

    def _add(
        self, key: bytes, at: int, route: tuple[bytes, bytes, str], latency: int, tokens: tuple[int, ...]
    ) -> None:
        if key not in self._packed:
            self._packed[key] = array("q")
        self._packed[key].extend((at, self._routes.setdefault(route, len(self._routes)), latency, *tokens))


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
def _minute(text: bytes) -> int | None:
    try:
        clock = datetime.fromisoformat(text.decode()).replace(tzinfo=UTC)
    except ValueError:
        return None
    return instant(clock) if 2001 < clock.year < 5000 else None
