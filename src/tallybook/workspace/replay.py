"""Give a command's last answer again, when nothing that it rests on has changed."""

import hashlib
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallybook.workspace import cache, places
from tallybook.workspace.changes import Changes, Stamps
from tallybook_collectors.memory import path_stamp

_SHELL = ("_", "OLDPWD", "PWD", "SHLVL")
_ZONE_FILES = ("/etc/localtime", "/etc/timezone")


class Answer(NamedTuple):
    notes: str
    output: str
    token: str
    period: range
    """The nanoseconds during which it holds."""
    stamps: Stamps
    chooses_rolling: bool


def replay(arguments: Sequence[str], changes: Changes) -> bool:
    answer: Answer | None = cache.load(*_entry(arguments))
    now = time.time_ns()
    if not answer or answer.token != changes.token or now not in answer.period or not changes.are_none():
        return False
    if any(path_stamp(path) != stamp for path, stamp in answer.stamps.items()):
        return False
    if answer.chooses_rolling:
        places.choose_rolling(now)
    for stream, text in ((sys.stderr, answer.notes), (sys.stdout, answer.output)):
        stream.write(text)
        stream.flush()
    return True


def remember(arguments: Sequence[str], answer: Answer) -> None:
    cache.save(*_entry(arguments), answer)


def surroundings(others: Iterable[Path] = ()) -> Stamps:
    """What decides the zone, which snapshot is the default, and the user's plans."""
    from tallybook.workspace.plans import plan_files

    here = Path.cwd()
    paths = [*(folder / places.CONFIG for folder in (here, *here.parents)), places.rolling_snapshot().parent, *others]
    return {path: path_stamp(path) for path in (*_ZONE_FILES, *map(str, [*paths, *plan_files()]))}


def _entry(arguments: Sequence[str]) -> tuple[str, object]:
    width = None
    with suppress(OSError):
        width = os.get_terminal_size(1).columns
    variables = sorted(pair for pair in os.environ.items() if pair[0] not in _SHELL)
    asked = repr((list(arguments), os.path.abspath(os.curdir), width, variables))  # noqa: PTH100
    return f"answers-{hashlib.sha256(asked.encode()).hexdigest()[:16]}", asked
