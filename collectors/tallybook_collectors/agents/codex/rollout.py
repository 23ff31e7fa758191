"""Read one rollout: which thread it is, and where its parent's replayed history ends."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tallybook_collectors.agents.codex.conversation import TOOL_CALLS, Conversation
from tallybook_collectors.agents.codex.shapes import LINES, Item, Line, Payload
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.common.skips import UNKNOWN_TYPE
from tallybook_collectors.records import Instant
from tallybook_collectors.transcripts.reading import INCOMPLETE, Reading, Thread
from tallybook_collectors.transcripts.values import Time, instant_of

DAMAGED = "compressed file that is damaged, from that point on"
_KNOWN = frozenset((
    *("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record", "compacted"),
    *("world_state", "inter_agent_communication", "inter_agent_communication_metadata"),
))  # fmt: skip
_TIME_ORDERED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # a UUID of version 7
_IMPORTED = "external-import-turn-"


def read_rollout(path: Path, reading: Reading) -> None:
    rollout = _Rollout(path, reading, trusts_turn_ids=True)
    if rollout.is_replaying and not rollout.has_turn_ids:
        # Nothing marks where so old a fork's own work begins. It takes its parent's keys, and copies count once.
        reading.skipped.clear()
        rollout = _Rollout(path, reading, trusts_turn_ids=False)
    if rollout.work:
        reading.threads.append(rollout.work.thread)


class _Rollout:
    def __init__(self, path: Path, reading: Reading, trusts_turn_ids: bool) -> None:
        self.work: Conversation | None = None
        self.is_replaying = self.has_turn_ids = self._is_imported = False
        self._trusts_turn_ids = trusts_turn_ids
        for line in _lines(path, reading.skipped):
            at, payload = instant_of(line.timestamp), line.payload
            if line.type not in _KNOWN:
                reading.skipped[UNKNOWN_TYPE] += 1
            elif at is None or payload is None:
                reading.skipped[INCOMPLETE] += 1
            else:
                reading.is_recognised = True
                if self.work is None:
                    self.work = _begin(payload if line.type == "session_meta" else Payload(), path, at)
                elif line.type == "session_meta":
                    self._other_meta(self.work, payload)
                if payload.type in ("task_started", "turn_started"):
                    self._turn_started(self.work, payload.turn_id or "")
                if not reading.is_past(at):
                    self._add(self.work, line.type, payload, at)

    def _other_meta(self, work: Conversation, meta: Payload) -> None:
        """Only the first names the file. One for another thread opens that thread's history."""
        if isinstance(meta.id, str) and meta.id != work.thread.id and not work.thread.messages:
            self.is_replaying = self._trusts_turn_ids
            work.lineage = work.thread.id if self._trusts_turn_ids else safe_name(meta.id) or work.lineage
            if work.thread.kind == "root":
                work.thread.kind, work.thread.parent = "fork", safe_name(meta.id)

    def _turn_started(self, work: Conversation, turn_id: str) -> None:
        """Ids sort by time, so a turn older than its thread is the parent's."""
        self._is_imported = turn_id.startswith(_IMPORTED)
        if _TIME_ORDERED.match(turn_id) and _TIME_ORDERED.match(work.thread.id):
            self.has_turn_ids = True
            if turn_id >= work.thread.id:
                self.is_replaying = False
            elif work.thread.parent and not work.thread.messages:
                self.is_replaying = True
        work.new_turn()

    def _add(self, work: Conversation, record: str | None, payload: Payload, at: Instant) -> None:
        kind, item, info = payload.type, payload.item, payload.info
        is_user_turn = record == "event_msg" and (
            (kind == "user_message" and payload.kind in (None, "plain"))
            or (kind == "item_completed" and item is not None and item.type == "UserMessage")
        )
        if record == "turn_context":
            work.model = payload.model or work.model
            work.effort = payload.effort or (work.effort if work.has_settings else None)
            work.thread.other_folders.update(filter(None, [payload.cwd]))
        elif payload.thread_settings:
            work.effort, work.has_settings = payload.thread_settings.reasoning_effort, True
        elif self.is_replaying or self._is_imported:
            if kind == "token_count" and info:
                work.total = info.total_token_usage or work.total
            elif record == "response_item" and (kind in TOOL_CALLS or payload.role in ("user", "assistant")):
                work.extra_row(at, "copy")
        elif is_user_turn:
            work.user_turn(at, is_typed=True)
        elif record == "response_item":
            _add_item(work, payload, at)
        elif record == "token_usage_record":
            work.usage_record(payload, at)
        elif record == "compacted":
            work.compacted(at)
        elif kind == "token_count":
            work.token_count(info.total_token_usage if info else None, info.last_token_usage if info else None, at)
        elif kind == "item_completed" and item and (item.status or item.exit_code is not None):
            work.tool_outcome(item)
        elif kind in ("exec_command_end", "patch_apply_end") and (payload.status or payload.exit_code is not None):
            work.tool_outcome(Item(kind, payload.call_id, payload.status, payload.exit_code))
        elif kind in ("task_complete", "turn_complete"):
            work.turn_ended(payload.error, at)


def _add_item(work: Conversation, item: Payload, at: Instant) -> None:
    """What has the user's role is left out: it is injected context, or a prompt that is an event as well."""
    if item.type in TOOL_CALLS:
        work.tool_call(item, at)
    elif item.role == "assistant":
        work.said(item, at)
    elif item.type == "reasoning":
        work.model_output(at)
    elif item.type == "agent_message":
        work.user_turn(at, is_typed=False)
    elif (item.type or "").endswith("_output"):
        work.tool_output(item, at)


def _begin(meta: Payload, path: Path, at: Instant) -> Conversation:
    """A subagent names the thread that it was forked from as well, so it is tested for first."""
    name = safe_name(meta.id if isinstance(meta.id, str) and meta.id else path.name.partition(".jsonl")[0][-36:])
    thread = Thread(name or "", started_at=_created(meta.timestamp) or at, folder=meta.cwd)
    if (isinstance(meta.source, dict) and "subagent" in meta.source) or meta.parent_thread_id:
        spawner = _inside(meta.source, "subagent", "thread_spawn", "parent_thread_id")
        thread.kind, thread.parent = "subagent", spawner or meta.parent_thread_id or meta.forked_from_id
    elif meta.forked_from_id:
        thread.kind, thread.parent = "fork", meta.forked_from_id
    return Conversation(thread, meta.model_provider)


def _inside(value: Any, *keys: str) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return safe_name(value) if isinstance(value, str) else None


def _created(stored: object) -> Instant | None:
    try:
        return instant_of(msgspec.convert(stored, Time))
    except msgspec.ValidationError:
        return None


def _lines(path: Path, skipped: Counter[str]) -> Iterator[Line]:
    with path.open("rb") as stream:
        if path.suffix != ".zst":
            for block in LINES.lines(stream, skipped):
                yield from block
            return
        import pyzstd

        try:
            with pyzstd.ZstdFile(stream) as unpacked:
                for block in LINES.lines(unpacked, skipped):
                    yield from block
        except (pyzstd.ZstdError, EOFError):
            skipped[DAMAGED] += 1
