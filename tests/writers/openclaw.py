"""Store runs as OpenClaw does: a row for each entry, the longer ones compressed."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pyzstd

from writers.pi import entries

DATABASE = "agents/main/agent/openclaw-agent.sqlite"
_TOOLS = {"shell": "exec", "search": "grep", "delegate": "sessions_spawn"}
_SCHEMA = """
    pragma synchronous = off;
    create table session_windows (session_id text primary key, session_key, spawned_by, created_at);
    create table transcript_events (
        session_id text, seq integer, event_json, event_zstd, created_at, primary key (session_id, seq));
    create table transcript_rewrite_watermarks (session_id text primary key, generation, updated_at);
    create table session_transcript_archives (session_id, generation, archive_blob, created_at);
    create table session_transcript_cold_archives (session_id, generation, archive_blob, archived_at)"""


def write(folder, runs):
    def result(run, step):
        return {"isError": False, "details": {"status": "completed", "exitCode": int(step.failed)}}

    with closing(create(folder / DATABASE)) as db, db:
        for run in runs:
            key = f"agent:main:{'subagent:' * bool(run.parent)}{run.id}"
            add_session(db, list(entries(run, _TOOLS, result)), key, run.parent and f"agent:main:{run.parent}")


def create(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path)
    db.executescript(_SCHEMA)
    return db


def add_session(db, lines, key, spawned_by=None):
    times = [round(datetime.fromisoformat(line["timestamp"]).timestamp() * 1000) for line in lines]
    db.execute("insert into session_windows values (?, ?, ?, ?)", (lines[0]["id"], key, spawned_by, times[0]))
    for seq, (line, at) in enumerate(zip(lines, times, strict=True)):
        text = json.dumps(line)
        stored = (text, None) if len(text) < 600 else (None, pyzstd.compress(text.encode()))
        db.execute("insert into transcript_events values (?, ?, ?, ?, ?)", (lines[0]["id"], seq, *stored, at))
