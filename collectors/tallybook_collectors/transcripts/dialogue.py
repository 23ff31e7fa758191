"""Fill a thread and its watch from prompts, replies, tool calls and results that are stored in order."""

from collections.abc import Mapping

from msgspec import Raw

from tallybook_collectors.common.names import safe_name
from tallybook_collectors.measures.replies import read_reply
from tallybook_collectors.measures.tools import read_use
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import ExtraRow, Instant, Message, ToolCall, Usage
from tallybook_collectors.transcripts.delegation import DELEGATING_TOOLS, name_delegate
from tallybook_collectors.transcripts.reading import UNKNOWN_TOKENS, Thread


class Dialogue:
    """A tool call is keyed by its reply, since some providers number their calls from zero in every session.

    `usual_names` gives the name that other agents have for a tool that writes a file or starts a subagent.
    """

    def __init__(self, thread: Thread, usual_names: Mapping[str, str]) -> None:
        self.thread = thread
        self.reply: Message | None = None
        """The latest, until a user turn or a tool's result follows it."""
        self.running: dict[str | None, tuple[ToolCall, Message, bytes]] = {}
        self._usual_names = usual_names
        self._watch = thread.watch = Watch()
        self._tool_count = 0

    def user_turn(self, key: str, at: Instant, size: int, is_typed: bool) -> None:
        thread, self.reply = self.thread, None
        is_task = thread.kind == "subagent"
        thread.messages.append(Message(key, thread.id, at, "user", is_typed and not is_task))
        (thread.add_prompt_size if is_typed or is_task else thread.add_injected_size)(at, size)
        self._watch.prompted()

    def new_reply(self, key: str, at: Instant) -> Message:
        self.reply, self._tool_count = Message(key, self.thread.id, at, "assistant", False), 0
        self.thread.messages.append(self.reply)
        return self.reply

    def said(self, reply: Message, text: str | None) -> None:
        if text:
            self._watch.said(reply, read_reply(text))

    def called(self, reply: Message, call_id: str | None, name: str | None, arguments: bytes) -> ToolCall:
        key = f"{reply.message_id}/{self._tool_count}"
        call = ToolCall(key, self.thread.id, reply.occurred_at, safe_name(name), None)
        self._tool_count += 1
        self.thread.tool_calls.append(call)
        self.running[call_id] = call, reply, arguments
        self._watch.called(reply, call)
        if self._usual_name(call) in DELEGATING_TOOLS:
            name_delegate(call, arguments)
        return call

    def returned(
        self, call_id: str | None, at: Instant, output: bytes | Raw, failed: bool, steady: bytes | None = None
    ) -> ToolCall | None:
        """`steady` is the output without what differs on every run."""
        if (running := self.running.pop(call_id, None)) is None:
            return None
        call, reply, arguments = running
        call.failed, call.result_size, self.reply = failed, len(output), None
        self.thread.messages.append(Message(f"{call.tool_call_id}/result", self.thread.id, at, "tool", False))
        tool = self._usual_name(call)
        use = read_use(tool, arguments, output, failed)
        if use.likeness and steady is not None:
            use.likeness = arguments, tool, steady
        self._watch.returned(reply, call, at, use)
        return call

    def started_subagent(self, call_id: str | None, session_id: str) -> None:
        if running := self.running.get(call_id):
            running[0].subagent_session_id = session_id

    def compacted(self, key: str, at: Instant) -> None:
        self.thread.extra_rows.append(ExtraRow(key, self.thread.id, at, "summary"))

    def _usual_name(self, call: ToolCall) -> str | None:
        return self._usual_names.get(call.tool or "", call.tool)


def model_call(
    key: str, session_id: str, at: Instant, provider: str | None, model: str | None, purpose: str = "main"
) -> Usage:
    """An answered call whose tokens are yet to be filled in."""
    return Usage(key, session_id, at, safe_name(provider), safe_name(model), purpose, "call", 1, 0, *UNKNOWN_TOKENS)


def split_input(call: Usage, whole: int | None, read: int | None, written: int | None) -> None:
    """For a count of input that includes what was read from the cache and written to it."""
    read, written = read or 0, written or 0
    call.uncached_input_tokens = None if whole is None else max(whole - read - written, 0)
    call.cache_read_tokens, call.cache_write_5m_tokens, call.cache_write_1h_tokens = read, written, 0
