"""Whose a log is, and what the files around it say of its session. `config.toml` holds keys, and is never opened."""

import hashlib
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallybook_collectors.agents.kimi_code.shapes import INDEX, STATES, WORK_DIRS, State
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.memory import Stamp, stamp_of
from tallybook_collectors.transcripts.dialogue import Dialogue
from tallybook_collectors.transcripts.reading import Thread

_USUAL_NAMES = {"WriteFile": "write_file", "StrReplaceFile": "str_replace"}
MAIN = "main"


class Log(NamedTuple):
    session: str
    """The session's folder."""
    agent: str
    is_older: bool
    folder: str | None
    """Where the session worked, by the store's index."""

    def session_id(self, agent: str) -> str:
        name = safe_name(self.session.rpartition(os.sep)[2]) or ""
        return name if agent == MAIN else f"{name}/{safe_name(agent)}"

    def dialogue(self, agent: str) -> Dialogue:
        thread = Thread(self.session_id(agent), folder=self.folder)
        if agent != MAIN:
            thread.kind, thread.parent = "subagent", self.session_id(MAIN)
        return Dialogue(thread, _USUAL_NAMES)

    def state(self, skipped: Counter[str]) -> State:
        with suppress(FileNotFoundError):
            return STATES.one(Path(self.session, "state.json").read_bytes(), skipped) or State()
        return State()


class Sessions:
    """Reads each store's index once, however many sessions it has."""

    def __init__(self) -> None:
        self._indexes: dict[str, dict[str, str]] = {}

    def stamp(self, file: str) -> Stamp:
        log = self.log(file)
        return log.folder, *stamp_of([] if log.is_older else [f"{log.session}{os.sep}state.json"])

    def log(self, file: str) -> Log:
        """Works on text, since making a Path of each file would slow an update."""
        session, agent = file.rpartition(os.sep)[0], MAIN
        above, _, name = session.rpartition(os.sep)
        outer, _, kind = above.rpartition(os.sep)
        if kind in ("agents", "subagents"):
            session, agent = outer, name
        project, _, name = session.rpartition(os.sep)
        sessions, _, project_hash = project.rpartition(os.sep)
        if sessions not in self._indexes:
            self._indexes[sessions] = _folders(Path(sessions or os.sep).parent)
        is_older = kind != "agents"
        return Log(session, agent, is_older, self._indexes[sessions].get(project_hash if is_older else name))


def _folders(store: Path) -> dict[str, str]:
    """By a session's id or, for kimi-cli, by the hash that names a project's folder."""
    index, registry = store / "session_index.jsonl", store / "kimi.json"
    stamp_of([index, registry])  # so that they are watched
    folders: dict[str, str] = {}
    with suppress(OSError), index.open("rb") as stream:
        folders |= {one.session_id: one.work_dir for block in INDEX.lines(stream, Counter()) for one in block}
    with suppress(OSError):
        known = WORK_DIRS.one(registry.read_bytes(), Counter())
        for one in known.work_dirs if known else ():
            folders[hashlib.md5(one.path.encode(), usedforsecurity=False).hexdigest()] = one.path
    return folders
