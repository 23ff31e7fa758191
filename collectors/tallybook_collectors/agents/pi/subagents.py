"""The subagent extension writes no file: a subagent's messages are inside the result of the call that ran it."""

from hashlib import sha256

from msgspec import Struct, json

from tallybook_collectors.records import Instant, ToolCall
from tallybook_collectors.transcripts.entries.conversation import Conversation
from tallybook_collectors.transcripts.entries.shapes import Body, decoded
from tallybook_collectors.transcripts.reading import Thread


class _Run(Struct, gc=False):
    messages: list[Body] | None = None


class _Details(Struct, gc=False):
    results: list[_Run] | None = None


_DETAILS = json.Decoder(_Details)


class DelegatingConversation(Conversation):
    def finish_tool(self, call: ToolCall, result: Body, at: Instant) -> None:
        details: _Details | None = decoded(_DETAILS, result.details)
        for place, run in enumerate(details.results or () if details else ()):
            if run.messages and any(message.role == "assistant" for message in run.messages):
                session_id = sha256(f"{call.tool_call_id}/{place}".encode()).hexdigest()[:32]
                self._add_subagent(session_id, run.messages, call.occurred_at, at)
                call.subagent_session_id = call.subagent_session_id or session_id
                result.usage = None  # the sum of the same calls
        super().finish_tool(call, result, at)

    def _add_subagent(self, session_id: str, messages: list[Body], began: Instant, ended: Instant) -> None:
        """A fork copies the result, and is no parent of the subagent in it."""
        parent = None if ended < (self.thread.started_at or 0) else self.thread.id
        thread = Thread(session_id, "subagent", parent, folder=self.thread.folder)
        work, at = DelegatingConversation(thread, self.reading), began
        for place, message in enumerate(messages):
            if type(message.timestamp) is int:
                took = message.duration_ms or 0 if message.role == "assistant" else 0
                at = round(min((message.timestamp + max(took, 0)) * 1000, ended))
            work.add(message, f"{session_id}/{place}", at)
