"""Read an OpenCode database in one transaction. Its tables of accounts and credentials are never touched."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from tallybook_collectors.agents.opencode.shapes import MESSAGES, PARTS
from tallybook_collectors.agents.opencode.stored import (
    Contents,
    StoredPart,
    stored_message,
    stored_part,
    stored_session,
)
from tallybook_collectors.base import InputError
from tallybook_collectors.common.databases import connect, sqlite_errors
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.transcripts.reading import INCOMPLETE

_SESSION_COLUMNS = ("id", "time_created", "parent_id", "fork_session_id", "directory", "title", "version")
_MESSAGE_COLUMNS = ("id", "session_id", "type", "time_created", "data")
_REQUIRED = {"id", "session_id", "message_id", "data"}


def read_database(path: Path, remedy: str) -> Contents:
    """The upgrade copies messages to the new table with less in them, so the old table comes first."""
    contents, skipped = Contents(), Counter[str]()
    with sqlite_errors(path, remedy), closing(connect(path)) as db:
        db.execute("begin")
        tables = {name for (name,) in db.execute("select name from sqlite_master")}
        if not ({b"session", b"message"} <= tables or {b"session_v2", b"session_message"} <= tables):
            raise InputError(f"{path}: has no tables of sessions and messages, so it is not OpenCode's.\n{remedy}")
        for table in ("session_v2", "session"):
            for key, created, parent, origin, folder, title, version in _select(db, table, _SESSION_COLUMNS):
                links = (_id(parent) or None, _id(origin) or None)
                if session := stored_session(_id(key), created, *links, _text(folder), _text(title), _text(version)):
                    contents.sessions.append(session)
                else:
                    skipped[INCOMPLETE] += 1
        parts: dict[object, list[StoredPart]] = defaultdict(list)
        for _, owner, part in sorted(_parts(db, skipped), key=lambda row: row[0]):
            parts[owner].append(part)
        seen: set[object] = set()
        for table in ("message", "session_message"):
            for key, session_id, row_type, created, stored in _select(db, table, _MESSAGE_COLUMNS):
                ids = _id(key), _id(session_id)
                if not all(ids) or not isinstance(stored, bytes):
                    skipped[INCOMPLETE] += 1
                elif key not in seen and (data := MESSAGES.one(stored, skipped)):
                    kind = _text(row_type) if table == "session_message" else None
                    if message := stored_message(ids, kind, created, data, parts.pop(key, ()), skipped):
                        contents.messages.append(message)
                        seen.add(key)
    contents.skipped = dict(+skipped)
    return contents


def _parts(db: sqlite3.Connection, skipped: Counter[str]) -> Iterator[tuple[str, object, StoredPart]]:
    for key, owner, data in _select(db, "part", ("id", "message_id", "data")):
        if not isinstance(data, bytes):
            skipped[INCOMPLETE] += 1
        elif (part := PARTS.one(data, skipped)) and part.type in ("tool", "text", "compaction"):
            yield _id(key), owner, stored_part(part)


def _select(db: sqlite3.Connection, table: str, columns: tuple[str, ...]) -> Iterator[Any]:
    """With null for a minor column that this release lacks, and no rows if it lacks the table."""
    known = {row[1].decode(errors="replace") for row in db.execute(f"pragma table_info({table})")}
    cells = ", ".join(column if column in known | _REQUIRED else "null" for column in columns)
    return db.execute(f"select {cells} from {table}") if known else iter(())


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def _id(value: object) -> str:
    return safe_name(_text(value)) or ""
