"""Whole JSON documents of messages, whose content is blocks of text, tool uses and tool results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, Struct
from msgspec.json import encode

from tallybook_collectors.common.names import safe_name
from tallybook_collectors.measures.tools import read_use
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import Instant, Message, ToolCall
from tallybook_collectors.transcripts.delegation import DELEGATING_TOOLS, name_delegate
from tallybook_collectors.transcripts.files import skip_reason
from tallybook_collectors.transcripts.lines import Parser
from tallybook_collectors.transcripts.reading import Reading, Thread

T = TypeVar("T")

_EDITORS = frozenset(
    ("editor", "write_to_file", "replace_in_file", "apply_diff", "insert_content", "search_and_replace")
)


class Block(Struct, gc=False):
    type: str | None = None
    text: Raw = Raw()
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    tool_use_id: str | None = None
    content: Raw = Raw()
    is_error: bool | None = None


def blocks_of(content: list[Block] | str | None) -> Sequence[Block]:
    return [Block("text", Raw(encode(content)))] if isinstance(content, str) else content or ()


def read_beside(path: Path, parser: Parser[T], reading: Reading) -> T | None:
    """A document that a session may lack, and can be read without."""
    try:
        return parser.one(path.read_bytes(), reading.skipped)
    except FileNotFoundError:
        return None
    except OSError as error:
        reading.skipped[skip_reason(error)] += 1
        reading.is_pending = True
        return None


def records(items: Iterable[Raw] | None, parser: Parser[T], skipped: Counter[str]) -> list[T]:
    """One by one, so that a bad item costs no other."""
    return [record for item in items or () if (record := parser.one(item, skipped)) is not None]


class ToolCalls:
    """Pair a thread's tool calls with their results."""

    def __init__(self, thread: Thread, watch: Watch) -> None:
        self._thread, self._watch = thread, watch
        self._running: dict[str | None, tuple[Message, ToolCall, bytes | Raw]] = {}

    def called(self, reply: Message, place: int, use_id: str | None, name: str | None, arguments: bytes | Raw) -> None:
        call = ToolCall(f"{reply.message_id}/{place}", reply.session_id, reply.occurred_at, safe_name(name), None)
        if name in DELEGATING_TOOLS:
            name_delegate(call, arguments)
        self._thread.tool_calls.append(call)
        self._watch.called(reply, call)
        self._running[use_id] = reply, call, arguments

    def returned(self, use_id: str | None, at: Instant, result: bytes, failed: bool) -> None:
        if running := self._running.pop(use_id, None):
            reply, call, arguments = running
            call.failed, call.result_size = failed, len(result)
            self._thread.messages.append(Message(f"{call.tool_call_id}/result", call.session_id, at, "tool", False))
            use = read_use("edit" if call.tool in _EDITORS else call.tool, arguments, result, failed)
            self._watch.returned(reply, call, at, use)
