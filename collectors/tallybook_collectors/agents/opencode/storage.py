"""Read OpenCode's older layout: a JSON file for each session, message and part."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from tallybook_collectors.agents.opencode.shapes import MESSAGES, PARTS, SESSION_FILES
from tallybook_collectors.agents.opencode.stored import Contents, stored_message, stored_part, stored_session
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.memory import Stamp
from tallybook_collectors.transcripts.files import skip_reason, walk
from tallybook_collectors.transcripts.lines import MAX_LINE_BYTES, TOO_LONG, Parser
from tallybook_collectors.transcripts.reading import INCOMPLETE

T = TypeVar("T")


class SessionFiles(NamedTuple):
    id: str
    headers: list[Path]
    messages: dict[Path, list[Path]]  # each with its parts
    stamps: list[tuple[str, Stamp]]


def find_sessions(storage: Path, on_error: Callable[[OSError], None]) -> list[SessionFiles]:
    def files(kind: str) -> dict[str, Stamp]:
        folder = storage / kind
        return walk(str(folder), lambda name: name.endswith(".json"), on_error) if folder.is_dir() else {}

    sessions: dict[str, SessionFiles] = {}

    def session(name: str) -> SessionFiles:
        return sessions.setdefault(name, SessionFiles(safe_name(name) or "", [], {}, []))

    parts: dict[str, dict[str, Stamp]] = defaultdict(dict)
    for file, stamp in files("part").items():
        parts[Path(file).parent.name][file] = stamp
    for file, stamp in files("session").items():
        session(Path(file).stem).headers.append(Path(file))
        session(Path(file).stem).stamps.append((file, stamp))
    for file, stamp in files("message").items():
        path = Path(file)
        session(path.parent.name).messages[path] = list(map(Path, parts[path.stem]))
        session(path.parent.name).stamps.extend([(file, stamp), *parts[path.stem].items()])
    return list(sessions.values())


def read_session(files: SessionFiles) -> Contents:
    contents, skipped = Contents(), Counter[str]()
    for header in filter(None, (_read(path, SESSION_FILES, skipped) for path in files.headers)):
        details = (header.directory, header.title or "", header.version or "")
        if session := stored_session(files.id, header.time.created, header.parentID, None, *details):
            contents.sessions.append(session)
        else:
            skipped[INCOMPLETE] += 1
    for path, part_files in files.messages.items():
        if data := _read(path, MESSAGES, skipped):
            parts = [stored_part(part) for file in part_files if (part := _read(file, PARTS, skipped))]
            if message := stored_message((safe_name(path.stem) or "", files.id), None, None, data, parts, skipped):
                contents.messages.append(message)
    contents.skipped = dict(+skipped)
    return contents


def _read(path: Path, parser: Parser[T], skipped: Counter[str]) -> T | None:
    try:
        if path.stat().st_size <= MAX_LINE_BYTES:
            return parser.one(path.read_bytes(), skipped)
        skipped[TOO_LONG] += 1
    except OSError as error:
        skipped[skip_reason(error)] += 1
    return None
