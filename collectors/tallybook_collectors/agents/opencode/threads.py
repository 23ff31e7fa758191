"""Turn stored messages into each session's rows, with every fork's copies set apart."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tallybook_collectors.agents.opencode.shapes import Tokens
from tallybook_collectors.agents.opencode.stored import Contents, StoredMessage, StoredSession, copy_key
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import ExtraRow, Message, ToolCall, Usage
from tallybook_collectors.transcripts.reading import UNKNOWN_TOKENS, Reading, Thread

_REASONING_APART_FROM = [1, 3, 16]


def add_threads(stores: Sequence[Contents], reading: Reading) -> None:
    """Where an id is in several stores, the first has the say."""
    sessions = {session.id: session for store in reversed(stores) for session in reversed(store.sessions)}
    messages: dict[str, list[StoredMessage]] = defaultdict(list)
    for message in {message.id: message for store in reversed(stores) for message in store.messages}.values():
        messages[message.session_id].append(message)
    for key in messages.keys() - sessions.keys():
        sessions[key] = StoredSession(key, min(row.created_at for row in messages[key]), "root", None, None, None)

    owners: dict[object, str] = {}
    for session in sorted(sessions.values(), key=lambda session: (session.created_at, session.id)):
        if reading.is_past(session.created_at):
            continue
        thread = Thread(session.id, session.kind, session.parent, session.created_at, session.folder or None)
        thread.watch, own = Watch(), []
        for message in sorted(messages[session.id], key=lambda message: (message.created_at, message.id)):
            # One that is older than its session is a copy, but counts in place of an original that is gone.
            owner = owners.get(copy_key(message)) if message.created_at < session.created_at else None
            if owner is None:
                own.append(message)
                continue
            thread.extra_rows.append(ExtraRow(message.id, thread.id, message.created_at, "copy"))
            if thread.kind != "subagent":
                thread.kind, thread.parent = "fork", session.parent or owner
        route: tuple[str | None, str | None] = None, None
        for message in own:
            owners.setdefault(copy_key(message), session.id)
            owners.setdefault(message.created_at, session.id)  # for a copy made while its tokens were still zero
            route = (message.provider, message.model) if message.model else route
            _add_message(thread, thread.watch, message, reading)
            _add_call(thread, message, route, session.version, reading)
            _add_tools(thread, thread.watch, message, reading)
        reading.threads.append(thread)


def _add_message(thread: Thread, watch: Watch, message: StoredMessage, reading: Reading) -> None:
    """Rows change in place, so a reply counts from its end, when it has become what it will stay."""
    at = message.ended_at
    if at is None or reading.is_past(at):
        return
    is_empty = message.kind == "assistant" and message.error and not message.tokens and not message.tools
    if message.kind in ("user", "assistant") and not is_empty:
        is_prompt = message.kind == "user" and thread.kind != "subagent"
        thread.messages.append(Message(message.id, thread.id, at, message.kind, is_prompt))
        if message.kind == "user":
            watch.prompted()
        watch.said(thread.messages[-1], message.signs)
    else:
        thread.extra_rows.append(ExtraRow(message.id, thread.id, at, "other" if is_empty else message.kind))


def _add_call(
    thread: Thread, message: StoredMessage, route: tuple[str | None, str | None], version: str | None, reading: Reading
) -> None:
    """A version 2 compaction names no model, so `route` is the one in use."""
    at, used = message.ended_at, message.tokens
    is_call = used or message.error or message.kind == "assistant"
    if at is None or not is_call or message.kind not in ("assistant", "summary") or reading.is_past(at):
        return
    purpose = "main" if message.kind == "assistant" else "compaction"
    counts = int(bool(used) or not message.error), int(bool(message.error))
    call = Usage(message.id, thread.id, at, *route, purpose, "call", *counts, *UNKNOWN_TOKENS)
    call.latency_ms, call.stop_reason = message.latency_ms, message.stop_reason
    call.error, call.effort = message.error, message.effort
    if used:
        call.uncached_input_tokens, call.cache_read_tokens = used.input, used.cache.read
        call.cache_write_5m_tokens, call.cache_write_1h_tokens = used.cache.write, 0
        call.output_tokens = used.output + (0 if _output_has_reasoning(message, used, version) else used.reasoning)
        call.reasoning_tokens = used.reasoning
    thread.usage.append(call)


def _output_has_reasoning(message: StoredMessage, used: Tokens, version: str | None) -> bool:
    """The total shows it. Without one, it was so before 1.3.16 for every provider but Google."""
    if used.reasoning > used.output:
        return False
    plain = used.input + used.output + used.cache.read + used.cache.write
    if used.total in (plain, plain + used.reasoning):
        return used.total == plain
    release = [int(number) for number in re.findall(r"\d{1,9}", version or "")]
    is_google = message.provider in ("google", "google-vertex")
    return message.is_first_version and release < _REASONING_APART_FROM and not is_google


def _add_tools(thread: Thread, watch: Watch, message: StoredMessage, reading: Reading) -> None:
    reply = Message(message.id, thread.id, message.created_at, "assistant", False)
    for place, tool in enumerate(message.tools):
        at = tool.started_at or message.ended_at
        if at is None or reading.is_past(at):
            continue
        key, ended_at = f"{message.id}/{place}", tool.ended_at or at
        has_result = tool.failed is not None and not reading.is_past(ended_at)
        thread.tool_calls.append(call := ToolCall(key, thread.id, at, tool.name, tool.failed if has_result else None))
        watch.called(reply, call)
        if has_result and tool.use:
            thread.messages.append(Message(f"{key}/result", thread.id, ended_at, "tool", False))
            watch.returned(reply, call, ended_at, tool.use)
