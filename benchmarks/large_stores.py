"""A large synthetic store of any agent, made by the writers of the demo and the tests.

As in real sessions, a tool's result has 5 KB on average, a reply 300 bytes of prose, and a session about 40 calls.
The writers leave out reasoning and most bookkeeping, so a megabyte has more calls than a real one.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path
from pydoc_data.topics import topics
from random import Random
from typing import Any

import pyzstd

from real_shaped import CODE
from tallybook.demo.agents.script import PROJECTS, Run, Step, new_id, work
from tallybook_collectors.base import DAY, SECOND
from tallybook_collectors.registry import Machine, Source

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

_START, _DAYS = 1_781_000_000 * SECOND, 90
_RESULT_BYTES, _REPLY_BYTES, _SESSIONS_AT_ONCE = 5000, 300, 20
_PROSE = " ".join(" ".join(topics.values()).split())  # Python's manual, since a few stock phrases would look like loops
_MODELS = {"codex": "gpt-5.4", "gemini-cli": "gemini-2.5-pro", "qwen-code": "qwen3-coder-plus", "kimi-code": "kimi-k2"}
# The writer's tables lack the columns, indexes and parts that OpenCode and Kilo have and that cost or save time.
_FULL_TABLES = """
    create table if not exists session (id text primary key, parent_id, directory, title, version, time_created);
    create table if not exists message (id text primary key, session_id, time_created, time_updated, data);
    create table if not exists part (id text primary key, message_id, session_id, time_created, time_updated, data);
    create index if not exists message_session on message (session_id, time_created, id);
    create index if not exists part_message on part (message_id, id);
    create index if not exists part_session on part (session_id);
    insert or ignore into session select * from new.session;
    insert or ignore into message select id, session_id, time_created, time_created, data from new.message;
    with steps as (select id, data from new.message where json_extract(data, '$.role') = 'assistant'), parts as (
        select * from new.part
        union all select id || '-', id, json_object('type', 'step-start') from steps
        union all select id || '-end', id, json_object('type', 'step-finish', 'tokens', json_extract(data, '$.tokens'))
        from steps)
    insert or ignore into part select parts.id, message_id, session_id, time_created, time_created, parts.data
    from parts join new.message on message.id = message_id order by message.rowid, parts.id"""


class Store:
    def __init__(self, agent: Source, home: Path, megabytes: int) -> None:
        self._agent, self._folder, self._rng = agent.name, agent.places(Machine(home, {}))[0], Random(1)
        self._code = " ".join(self._rng.choices(CODE, k=200_000))
        self._families: list[list[Run]] = []
        while self.megabytes < megabytes:
            self._families += (self._family() for _ in range(_SESSIONS_AT_ONCE))
            self._write([run for family in self._families[-_SESSIONS_AT_ONCE:] for run in family])

    @property
    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in self._folder.rglob("*") if file.is_file()) / 1e6

    @property
    def tokens(self) -> int:
        steps = (step for family in self._families for step in _steps(family))
        return sum(step.fresh + step.cached + step.written + step.output for step in steps)

    def grow(self) -> None:
        """Give the session of the median size another turn."""
        family = sorted(self._families, key=lambda family: len(_steps(family)))[len(self._families) // 2]
        more = self._family(family[0].ended_at + 60 * SECOND, turns=1)[0].turns[0]
        family[0].turns.append(more._replace(steps=[step for step in more.steps if step.tool != "delegate"]))
        self._write(family)

    def _family(self, at: int | None = None, turns: int | None = None) -> list[Run]:
        rng, model = self._rng, _MODELS.get(self._agent, "claude-sonnet-4-6")
        at = at or _START + rng.randrange(_DAYS * DAY // SECOND) * SECOND
        family = [Run(new_id(rng, at), "codex", rng.choice(list(PROJECTS)), model, None, at)]
        work(rng, family[0], family, turns or rng.randint(1, 10))
        for turn in (turn for run in family for turn in run.turns):
            turn.steps[:] = map(self._filled, turn.steps)
        return family

    def _filled(self, step: Step) -> Step:
        result: Any = self._excerpt(self._code, _RESULT_BYTES)
        if self._agent == "gemini-cli":
            result = [{"functionResponse": {"response": {"output": result}}}]
        return step._replace(text=self._excerpt(_PROSE, _REPLY_BYTES), printed=result)

    def _excerpt(self, text: str, mean: int) -> str:
        start = self._rng.randrange(len(text) // 2)
        return text[start : start + 1 + int(self._rng.expovariate(1 / mean))]

    def _write(self, runs: list[Run]) -> None:
        """Only what is new touches the store."""
        with tempfile.TemporaryDirectory() as scratch:
            import_module("writers").writer_of(self._agent)(Path(scratch), runs)
            for new in filter(Path.is_file, Path(scratch).rglob("*")):
                (file := self._folder / new.relative_to(scratch)).parent.mkdir(parents=True, exist_ok=True)
                if file.suffix == ".sqlite":
                    _unpack_short_entries(new)
                if file.suffix == ".db" or (file.suffix == ".sqlite" and file.exists()):
                    _add_rows(new, file)
                elif not file.exists() or file.read_bytes() != new.read_bytes():
                    shutil.copyfile(new, file)


def _steps(family: list[Run]) -> list[Step]:
    return [step for run in family for turn in run.turns for step in turn.steps]


def _unpack_short_entries(file: Path) -> None:
    """OpenClaw compresses only those of 1 KiB and more, and ccusage reads only the others."""
    with closing(sqlite3.connect(file)) as db:
        db.create_function("unpack", 1, lambda frame: frame and pyzstd.decompress(frame).decode())
        db.executescript("""
            update transcript_events set event_json = unpack(event_zstd), event_zstd = null
            where length(unpack(event_zstd)) < 1024""")


def _add_rows(new: Path, file: Path) -> None:
    with closing(sqlite3.connect(file)) as db:
        db.execute("attach ? as new", [str(new)])
        tables = db.execute("select name from new.sqlite_master where type = 'table'").fetchall()
        copies = "".join(f"insert or ignore into {name} select * from new.{name};" for (name,) in tables)
        db.executescript(f"pragma main.journal_mode = wal; {_FULL_TABLES if file.suffix == '.db' else copies}")
