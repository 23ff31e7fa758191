"""Store runs as OpenCode 1 does: a database with a row of JSON for each message and part."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from tallybook.demo.agents.files import PROMPT, Line
from tallybook.demo.agents.script import Run, Step

SCHEMA = """
    create table session (id text primary key, parent_id, directory, title, version, time_created);
    create table message (id text primary key, session_id, time_created, data);
    create table part (id text primary key, message_id, data)"""
_TOOLS = {"shell": "bash", "search": "grep", "delegate": "task"}


def write(store: Path, runs: Iterable[Run]) -> None:
    store.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(store / "opencode.db")) as db:
        db.executescript(SCHEMA)
        for run in runs:
            session = (run.id, run.parent, run.folder, "Synthetic", "1.19.5", run.started_at // 1000)
            db.execute("insert into session values (?, ?, ?, ?, ?, ?)", session)
            for key, message, parts in _messages(run):
                row = (key, run.id, message["time"]["created"], json.dumps(message))
                db.execute("insert into message values (?, ?, ?, ?)", row)
                for place, part in enumerate(parts):
                    db.execute("insert into part values (?, ?, ?)", (f"{key}-{place}", key, json.dumps(part)))
        db.commit()


def _messages(run: Run) -> Iterator[tuple[str, Line, list[Line]]]:
    route = {"modelID": run.model, "providerID": "anthropic" if run.model.startswith("claude") else "openai"}
    for turn in run.turns:
        yield turn.id, {"role": "user", "time": {"created": turn.at // 1000}}, [{"type": "text", "text": PROMPT}]
        for step in turn.steps:
            time = {"created": step.at // 1000, "completed": step.done_at // 1000}
            finish = "tool-calls" if step.tool else "stop"
            reply = {"role": "assistant", "time": time, "tokens": _usage(step), "finish": finish, **route}
            state = {"status": "error" if step.failed else "completed", "output": step.result}
            ran = {"time": {"start": time["created"], "end": time["completed"]}, "input": step.arguments("filePath")}
            tool = {"type": "tool", "tool": _TOOLS.get(step.tool or "", step.tool), "state": state | ran}
            yield step.id, reply, [{"type": "text", "text": step.text}, *([tool] if step.tool else [])]


def _usage(step: Step) -> Line:
    cache = {"read": step.cached, "write": step.written}
    return {"input": step.fresh, "output": step.output - step.reasoning, "reasoning": step.reasoning, "cache": cache}
