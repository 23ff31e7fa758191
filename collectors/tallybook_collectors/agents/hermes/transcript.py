"""Turn a session's rows, with their copies marked, into messages, tool calls and extra rows."""

from dataclasses import dataclass, field

from tallybook_collectors.agents.hermes.results import GIT_EXIT
from tallybook_collectors.agents.hermes.rows import Row
from tallybook_collectors.base import SECOND
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import ExtraRow, Instant, Message, ToolCall
from tallybook_collectors.transcripts.delegation import name_delegate
from tallybook_collectors.transcripts.reading import Thread

_ONE_WRITE = SECOND // 10


@dataclass
class Transcript:
    """The records of a chain of continuations, in which a call's result may lie in the next session."""

    window: range
    attended: bool  # False for a subagent or a scheduled run, whose prompts no person types
    messages: list[Message] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    extra_rows: list[ExtraRow] = field(default_factory=list)
    watch: Watch = field(default_factory=Watch)
    _waiting: list[tuple[str | None, ToolCall, bool, Message, Instant | None]] = field(default_factory=list)

    def add(self, thread: Thread, started_at: Instant, rows: list[Row]) -> int:
        """Add the rows that fall in the window, and return how many did."""
        session_id, since, cutoff = thread.id, self.window.start, self.window.stop
        messages, waiting, watch = self.messages, self._waiting, self.watch
        previous = turn_began = started_at
        is_written_late = False  # release 0.13 writes a whole turn at its end, the prompt with the replies
        before = len(messages) + len(self.extra_rows)
        add_message, add_call, attended = messages.append, self.tool_calls.append, self.attended
        taken: dict[int, int] = {}
        for row in rows:
            at = row.at
            if not since <= at < cutoff:
                continue
            if row.extra:
                if (row.written_at or at) < cutoff:
                    place = taken[-at] = taken.get(-at, 0) + 1
                    self.extra_rows.append(ExtraRow(f"{session_id}:{at}*{place}", session_id, at, row.extra))
                continue
            # The id holds neither a rowid nor text, so it survives a rewrite of the transcript.
            if at in taken:
                taken[at] += 1
                key = f"{session_id}:{at}+{taken[at]}"
            else:
                taken[at] = 1
                key = f"{session_id}:{at}"
            add_message(message := Message(key, session_id, at, row.role, row.typed and attended))
            if row.role == "user":
                turn_began, is_written_late = previous, True
                watch.prompted()
                (thread.add_prompt_size if row.typed else thread.add_injected_size)(at, row.size)
            elif row.role == "assistant":
                is_written_late = is_written_late and at - previous < _ONE_WRITE
                if row.signs:
                    watch.said(message, row.signs)
            previous = at
            if row.calls:
                waiting.clear()  # ids can repeat, and a result follows its own reply
                for index, call in enumerate(row.calls):
                    made = ToolCall(f"{key}/{index}", session_id, at, safe_name(call.name), None)
                    add_call(made)
                    if call.arguments:
                        name_delegate(made, call.arguments)
                    watch.called(message, made)
                    began_at = turn_began if is_written_late else None
                    waiting.append((call.id, made, index in row.git_queries, message, began_at))
            elif row.role == "tool":
                for index, (call_id, made, is_git_query, reply, began_at) in enumerate(waiting):
                    if call_id == row.call_id or call_id is None:
                        made.failed = not is_git_query if row.outcome is GIT_EXIT else row.outcome is True
                        made.result_size = row.size
                        if row.use:
                            watch.returned(reply, made, at, row.use, began_at)
                        del waiting[index]
                        break
        return len(messages) + len(self.extra_rows) - before
