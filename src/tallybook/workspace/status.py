"""The status line, from figures that are kept until a file changes. It needs few imports, to be quick."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tallybook.workspace import cache, places
from tallybook.workspace.changes import Changes
from tallybook_collectors import InputError

_CACHE = "status"
_INPUT_SECONDS, _MOST_INPUT_BYTES = 0.25, 1 << 20


class SessionStatus(NamedTuple):
    cost: str
    warm_until: float | None
    """In seconds; None where it has not used a cache."""
    is_lifetime_recorded: bool


class Status(NamedTuple):
    token: str
    period: range
    """The nanoseconds during which `today` holds."""
    variables: dict[str, str | None]
    """Those that say where the agents' files are."""
    today: str
    sessions: dict[str, SessionStatus]
    """The one that was active last comes first."""

    def holds(self, changes: Changes) -> bool:
        is_same = self.token == changes.token and all(os.environ.get(k) == v for k, v in self.variables.items())
        return is_same and time.time_ns() in self.period and changes.are_none()


def status_line(update: Callable[[Changes], Status | None]) -> str:
    """`update` gives None while another program has the store."""
    session_id = _asked_session()
    try:
        kept: Status | None = cache.load(_CACHE, str(places.rolling_snapshot()))
        changes = Changes.load()
        if kept and kept.holds(changes):
            return _line(kept, session_id)
        if not places.is_store(places.rolling_snapshot()):
            return "tallybook: nothing collected yet; run tallybook once"
        if fresh := update(changes):
            cache.save(_CACHE, str(places.rolling_snapshot()), fresh)
            return _line(fresh, session_id)
    except (InputError, OSError) as error:
        from tallybook.basics.text import inert

        return "tallybook: " + inert(str(error).partition("\n")[0])
    if kept and time.time_ns() in kept.period:
        return f"{_line(kept, session_id)} · another tallybook is updating"
    return "tallybook: another tallybook is updating"


def _line(status: Status, session_id: str | None) -> str:
    session = status.sessions.get(session_id or next(iter(status.sessions), ""))
    parts = [f"{'session' if session_id else 'last session'} {session.cost}"] if session else []
    parts += ["no calls in this session yet"] if session_id and not session else []
    parts.append(f"today {status.today} at list prices")
    if session and session.warm_until is not None:
        minutes, seconds = divmod(int(left := session.warm_until - time.time()), 60)
        warm, cold = ("warm", "cold") if session.is_lifetime_recorded else ("warm about", "may be cold")
        parts.append(f"cache {warm} {minutes}m {seconds:02}s" if left > 0 else f"cache {cold}")
    return " · ".join(parts)


def _asked_session() -> str | None:
    """From the JSON on standard input. A pipe that stays open and silent is given up on."""
    found: list[object] = []

    def read(descriptor: int) -> None:
        received = b""
        with suppress(OSError):
            while not found and len(received) < _MOST_INPUT_BYTES and (more := os.read(descriptor, 1 << 16)):
                received += more
                with suppress(ValueError, RecursionError):
                    found.append(json.loads(received))

    with suppress(OSError, ValueError):
        if sys.stdin and not sys.stdin.isatty():
            (reader := threading.Thread(target=read, args=[sys.stdin.fileno()], daemon=True)).start()
            reader.join(_INPUT_SECONDS)
    session_id = found[0].get("session_id") if found and isinstance(found[0], dict) else None
    return session_id if isinstance(session_id, str) else None
