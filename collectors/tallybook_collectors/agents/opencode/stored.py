"""Sessions and messages in one form, whichever of OpenCode's three layouts held them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Raw, Struct, field, structs

from tallybook_collectors.agents.opencode.shapes import Data, Part, Times, Tokens
from tallybook_collectors.common.errors import error_kind
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.common.skips import UNKNOWN_TYPE
from tallybook_collectors.measures.replies import Sign, read_reply
from tallybook_collectors.measures.texts import stored_text
from tallybook_collectors.measures.tools import ToolUse, read_use, with_checksum
from tallybook_collectors.records import Instant
from tallybook_collectors.transcripts.reading import INCOMPLETE

_FORK_TITLE = re.compile(r"\(fork #\d+\)$")
_TELLING = re.compile(rb'"(?:name|type|message|status|statusCode)":\s*("[^"]*|\d+)')  # not the headers of an error
_BOOKKEEPING = frozenset((
    *("synthetic", "system", "idle", "shell", "skill"),
    *("model-switched", "agent-switched", "location-switched"),
))  # fmt: skip


class StoredSession(Struct):
    id: str
    created_at: Instant
    kind: str
    parent: str | None
    folder: str | None
    version: str | None


class StoredTool(NamedTuple):
    name: str | None
    started_at: Instant | None
    ended_at: Instant | None
    failed: bool | None
    use: ToolUse | None


class StoredPart(NamedTuple):
    """A part without its text."""

    type: str | None
    is_synthetic: bool
    signs: Sequence[Sign]
    tool: StoredTool | None


class StoredMessage(Struct, gc=False):
    id: str
    session_id: str
    kind: str  # "user", "assistant", "summary" or "other"
    created_at: Instant
    ended_at: Instant | None
    latency_ms: int | None
    provider: str | None
    model: str | None
    tokens: Tokens | None  # None where they are all zero
    is_first_version: bool
    error: str | None
    stop_reason: str | None
    effort: str | None
    tools: list[StoredTool]
    signs: list[Sign]


class Contents(Struct):
    """Of one database, or of one session's files."""

    sessions: list[StoredSession] = field(default_factory=list)
    messages: list[StoredMessage] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)


def stored_session(
    key: str, created: object, parent: str | None, forked_from: str | None, folder: str | None, title: str, version: str
) -> StoredSession | None:
    if not key or not (created_at := _instant(created)):
        return None
    kind = "subagent" if parent else "fork" if forked_from or _FORK_TITLE.search(title) else "root"
    return StoredSession(key, created_at, kind, parent or forked_from, folder, version)


def stored_message(
    ids: tuple[str, str],
    row_type: str | None,
    created: object,
    data: Data,
    parts: Iterable[StoredPart],
    skipped: Counter[str],
) -> StoredMessage | None:
    """`row_type` is that of a version 2 row, whose parts are in its own `content`."""
    role, time = row_type or data.role, data.time
    if role not in ("user", "assistant", "compaction", *_BOOKKEEPING):
        skipped[UNKNOWN_TYPE] += 1
        return None
    if not (created_at := _instant(time.created or created)):
        skipped[INCOMPLETE] += 1
        return None
    parts = [*parts, *map(stored_part, data.content if isinstance(data.content, list) else ())]
    used = data.tokens or Tokens()
    has_tokens = used.input or used.output or used.reasoning or used.cache.read or used.cache.write
    has_failed = bytes(data.error) not in (b"", b"null") or (data.finish in ("unknown", "error") and not has_tokens)
    has_ended = has_tokens or has_failed or data.finish or role != "assistant"
    variant = data.variant or (data.model.variant if data.model else None)
    return StoredMessage(
        *ids,
        kind=_kind(role, data, parts),
        created_at=created_at,
        ended_at=_instant(time.completed) or (created_at if has_ended else None),
        latency_ms=max(time.streamed - created_at // 1000, 0) if time.streamed else None,
        provider=safe_name(data.providerID or (data.model.providerID if data.model else None)),
        model=safe_name(data.modelID or (data.model.id if data.model else None)),
        tokens=used if has_tokens else None,
        is_first_version=row_type is None,
        error=_error(data.error) if has_failed else None,
        stop_reason=safe_name(data.rawFinish or data.finish),
        effort=None if variant == "default" else safe_name(variant),
        tools=[part.tool for part in parts if part.tool],
        signs=[sign for part in parts for sign in part.signs] if role == "assistant" else [],
    )


def stored_part(part: Part) -> StoredPart:
    signs = read_reply(stored_text(part.text)) if part.type == "text" else ()
    return StoredPart(part.type, bool(part.synthetic), signs, _tool(part) if part.type == "tool" else None)


def copy_key(message: StoredMessage) -> object:
    """What a fork's copy, which has a new id, shares with its original."""
    used = message.tokens
    return (message.created_at, message.model, structs.replace(used, total=None)) if used else message.created_at


def _kind(role: str | None, data: Data, parts: list[StoredPart]) -> str:
    if role == "compaction" or (role == "assistant" and bytes(data.summary) == b"true"):
        return "summary"
    if role == "user":
        is_injected = any(p.is_synthetic for p in parts) and all(p.is_synthetic for p in parts if p.type == "text")
        return "other" if is_injected or any(part.type == "compaction" for part in parts) else "user"
    return "assistant" if role == "assistant" else "other"


def _tool(part: Part) -> StoredTool:
    """A shell command that fails has the status `completed`, and its exit code beside that."""
    state = part.state
    time = part.time or (state.time if state else None) or Times()
    name, failed, use = safe_name(part.tool or part.name), None, None
    if state and state.status in ("completed", "error"):
        code = state.metadata.exit if state.metadata else None
        failed = state.status == "error" or (isinstance(code, int) and code != 0)
        result = bytes(state.output) or bytes(state.content) or bytes(state.error)
        use = with_checksum(read_use(name, bytes(state.input), result, failed), result)
    started_at, ended_at = _instant(time.created or time.start), _instant(time.completed or time.end)
    return StoredTool(name, started_at, ended_at, failed, use)


def _error(stored: Raw) -> str:
    return error_kind(*(clue.decode(errors="replace") for clue in _TELLING.findall(stored)))


def _instant(milliseconds: object) -> Instant | None:
    return milliseconds * 1000 if isinstance(milliseconds, int) and 10**12 < milliseconds < 10**14 else None
