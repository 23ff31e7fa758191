"""Turn one session's lines, a content block to a line, into messages, tool calls and model calls."""

from msgspec import Raw, Struct

from tallybook_collectors.agents.claude_code.calls import add_settings, advisor_rows, call_row, provider_of
from tallybook_collectors.agents.claude_code.shapes import Block, Body, Line, OutputConfig, Request, Tokens
from tallybook_collectors.base import MINUTE
from tallybook_collectors.common.errors import error_kind
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.measures.replies import read_reply
from tallybook_collectors.measures.tools import read_use
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import ExtraRow, Instant, Message, ToolCall
from tallybook_collectors.transcripts.reading import INCOMPLETE, Reading, Thread

_NOT_TYPED = (
    *("<command-", "<local-command", "<bash-", "<task-notification", "<system-reminder", "<ide_"),
    *("<user-prompt-submit-hook", "<teammate-message", "[Request interrupted by user"),
)
_STREAM_PAUSE = 2 * MINUTE
_SHORTEST_UNIQUE_ID = 20


class _Reply(Struct, gc=False):
    """The line of a reply that has its final counts: the first with the most output."""

    message: Message
    request: Request | None
    at: Instant
    output: int
    tokens: Tokens | None
    model: str | None
    stop_reason: object
    asked_at: Instant | None
    ended_at: Instant
    is_cut_off: bool = False


class _Call(Struct, gc=False):
    row: ToolCall
    reply: Message
    arguments: Raw | None  # until its result is in


class Conversation:
    """Lines from the cutoff on give messages alone, which serve to tell a fork from its original."""

    def __init__(self, thread: Thread, reading: Reading) -> None:
        self.thread, self._reading, self._cutoff = thread, reading, reading.cutoff
        self._replies: dict[str, _Reply] = {}
        self._tools: dict[str, _Call] = {}
        self._early_results: dict[str, tuple[Block, Instant]] = {}
        self._request: Request | None = None
        self._watch = thread.watch = Watch()
        self._latest: _Reply | None = None
        self._asked_at: Instant | None = None
        self._model: str | None = None

    def request(self, line: Line, at: Instant) -> None:
        if at < self._cutoff:
            self._asked_at, self._request = at, line.params
            self._model = (line.params and line.params.model) or self._model

    def failure(self, key: str, line: Line, at: Instant) -> None:
        """No error names its model, so it is that of the request before it or of the latest reply."""
        if at < self._cutoff:
            model = safe_name(self._model)
            self.thread.add_failed_call(key, at, provider_of(key, model), model, "main", _error(line))
            if self._request:
                add_settings(self.thread.usage[-1], self._request)

    def assistant(self, line: Line, body: Body, at: Instant) -> None:
        thread, key = self.thread, body.id or line.uuid
        if not key:
            self._reading.skipped[INCOMPLETE] += 1
            return
        if body.model == "<synthetic>":
            thread.extra_rows.append(ExtraRow(line.uuid or key, thread.id, at, "other"))
            if line.is_api_error_message and line.api_error != "max_output_tokens":
                self.failure(line.uuid or key, line, at)
            return
        reply = self._replies.get(key)
        if reply is None:
            thread.messages.append(Message(key, thread.id, at, "assistant", False))
        if at >= self._cutoff:
            if reply:
                reply.is_cut_off = True
            return
        tokens = body.usage
        output = tokens.output_tokens or 0 if tokens else -1
        if reply is None:
            request, self._request = self._request, None
            if request is None and (line.effort or line.requested_model):
                request = _named_settings(line)
            reply = _Reply(
                thread.messages[-1], request, at, output, tokens, body.model, body.stop_reason, self._asked_at, at
            )
            self._replies[key], self._latest, self._model = reply, reply, body.model
        else:
            if output > reply.output or (output == reply.output and body.stop_reason and not reply.stop_reason):
                reply.at, reply.output, reply.tokens, reply.stop_reason = at, output, tokens, body.stop_reason
            if at > reply.ended_at:
                reply.ended_at = at
        if type(body.content) is list:
            for block in body.content:
                if block.type == "tool_use":
                    self._tool_use(block.id or line.uuid or key, block, reply.message, at)
                elif block.text and (signs := read_reply(block.text)):
                    self._watch.said(reply.message, signs)
        elif type(body.content) is str:
            self._watch.said(reply.message, read_reply(body.content))

    def user(self, line: Line, body: Body, at: Instant) -> None:
        thread, key, content = self.thread, line.uuid, body.content or ""
        if not key:
            self._reading.skipped[INCOMPLETE] += 1
            return
        if at < self._cutoff:
            self._asked_at = at
        if isinstance(content, str):
            is_typed = not content.lstrip().startswith(_NOT_TYPED)
        else:
            results = 0
            for block in content:
                if block.type == "tool_result":
                    thread.messages.append(
                        Message(f"{key}/{results}" if results else key, thread.id, at, "tool", False)
                    )
                    results += 1
                    if block.tool_use_id and at < self._cutoff:
                        self._tool_result(block.tool_use_id, block, at)
            if results:
                return
            is_typed = not all((block.text or "").lstrip().startswith(_NOT_TYPED) for block in content)
        if at < self._cutoff:
            self._latest = None
        if line.is_compact_summary or line.is_meta or not is_typed:
            thread.extra_rows.append(ExtraRow(key, thread.id, at, "summary" if line.is_compact_summary else "other"))
        else:
            thread.messages.append(Message(key, thread.id, at, "user", thread.kind != "subagent"))
            if at < self._cutoff:
                self._watch.prompted()

    def finish(self) -> Thread:
        thread, streaming = self.thread, self._streaming()
        for key, reply in self._replies.items():
            if reply is streaming or (reply.is_cut_off and not reply.stop_reason):
                continue
            call = call_row(key, thread.id, reply.at, reply.model, "main", reply.tokens)
            if reply.asked_at is not None and reply.asked_at <= reply.ended_at:
                call.latency_ms = (reply.ended_at - reply.asked_at) // 1000
            if isinstance(reply.stop_reason, str):
                call.stop_reason = safe_name(reply.stop_reason)
            if reply.request:
                add_settings(call, reply.request)
            thread.usage.append(call)
            if reply.tokens and reply.tokens.iterations:
                thread.usage += advisor_rows(call, reply.tokens)
        return thread

    def _streaming(self) -> _Reply | None:
        """The reply, if any, that was still being written at the cutoff: its counts are not yet its own."""
        latest = self._latest
        if not latest or latest.stop_reason is not None or latest.ended_at < self._cutoff - _STREAM_PAUSE:
            return None
        if not any(reply.stop_reason for reply in self._replies.values()):
            return None  # some releases never write a stop reason
        self._reading.is_pending = True
        return latest

    def _tool_use(self, tool_id: str, block: Block, reply: Message, at: Instant) -> None:
        # Behind a gateway, a model may number its calls from zero in every reply.
        key = tool_id if len(tool_id) >= _SHORTEST_UNIQUE_ID else f"{reply.message_id}/{tool_id}"
        earlier = self._tools.get(tool_id)
        if earlier is None or earlier.row.tool_call_id != key:
            call = ToolCall(key, self.thread.id, at, safe_name(block.name), None)
            self._tools[tool_id] = _Call(call, reply, block.input)
            self.thread.tool_calls.append(call)
            self._watch.called(reply, call)
            if self._early_results and tool_id in self._early_results:
                self._tool_result(tool_id, *self._early_results.pop(tool_id))

    def _tool_result(self, tool_id: str, block: Block, at: Instant) -> None:
        if (call := self._tools.get(tool_id)) is None:
            self._early_results[tool_id] = Block(content=block.content.copy(), is_error=block.is_error), at
            return
        row, arguments, call.arguments = call.row, call.arguments, None
        row.failed = failed = block.is_error is True
        if arguments is not None:
            self._watch.returned(call.reply, row, at, read_use(row.tool, arguments, block.content, failed))


def _named_settings(line: Line) -> Request:
    """What a reply itself says of its request."""
    return Request(line.requested_model, output_config=OutputConfig(line.effort if type(line.effort) is str else None))


def _error(line: Line) -> str:
    """An error's headers name rate limits whatever went wrong, so only its status and words are looked at."""
    error, body = line.error, line.message
    told = [error.get(name) for name in ("status", "message", "error", "cause")] if isinstance(error, dict) else [error]
    blocks = body.content if isinstance(body, Body) and isinstance(body.content, list) else ()
    return error_kind(line.api_error_status, *told, *(block.text for block in blocks))
