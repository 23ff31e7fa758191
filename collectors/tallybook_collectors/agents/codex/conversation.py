"""Turn a thread's own records into messages, tool calls and model calls."""

from tallybook_collectors.agents.codex.limits import Windows
from tallybook_collectors.agents.codex.results import Output, is_mcp_failure, reports_failure
from tallybook_collectors.agents.codex.shapes import Item, Payload, RateLimits, Settings, Tokens, message_text
from tallybook_collectors.common.errors import error_kind
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.measures.replies import read_reply
from tallybook_collectors.measures.texts import unquoted
from tallybook_collectors.measures.tools import read_use
from tallybook_collectors.measures.watch import Watch
from tallybook_collectors.records import ExtraRow, Instant, Message, ToolCall, Usage
from tallybook_collectors.transcripts.delegation import DELEGATING_TOOLS, SUBAGENT_TOOLS, name_delegate, started_agent
from tallybook_collectors.transcripts.reading import Thread

TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_SHORTEST_UNIQUE_ID = 20
_TIERS = {"fast": "priority", "default": None, "auto": None}


class Conversation:
    """A row without an id of its own is keyed by the running total of tokens, which no rewrite changes.

    `lineage` is the thread whose total that is, or the rollout that a revert began, where totals come round again.
    """

    def __init__(self, thread: Thread, provider: str | None, rollout_id: str, has_base: bool) -> None:
        self.thread, self.lineage = thread, rollout_id
        self._rollout_id, self._has_base = rollout_id, has_base
        self.model: str | None = None
        self.effort: object = None
        self.has_settings = False
        self._total: Tokens | None = None
        self._totals: set[Tokens] = set()
        self._key_total = "0:0"
        self._tier: str | None = None
        self._next_tier: str | None = None
        self._watch = thread.watch = Watch()
        self._running: dict[str, tuple[Message, bytes]] = {}
        self._provider = safe_name(provider)
        self._has_usage_records = False
        self._has_command_outcomes = False
        self._taken: dict[str, int] = {}
        self._tools: dict[str, ToolCall] = {}
        self._scripts: dict[str, ToolCall] = {}  # `exec` calls that are still running
        self._judged: set[str] = set()
        self._reply: Message | None = None  # while its items are being written
        self._last_call: tuple[Usage, Message | None] | None = None  # unless a tool or a new turn has followed
        self._has_tools = False
        self._reply_tools: list[ToolCall] = []
        self._windows = Windows(thread.id)

    def new_turn(self) -> None:
        self._reply = self._last_call = None
        self._scripts.clear()
        self._tier = self._next_tier

    def settings_applied(self, settings: Settings) -> None:
        self.effort, self.has_settings = settings.reasoning_effort, True
        self._next_tier = _TIERS.get(settings.service_tier or "", safe_name(settings.service_tier))

    def note_total(self, total: Tokens | None) -> None:
        if total and total != self._total:
            self._total, self._key_total = total, f"{total.input_tokens or 0}:{total.output_tokens or 0}"
            self._totals.add(total)

    def user_turn(self, at: Instant, size: int, is_typed: bool) -> None:
        self.thread.add_prompt_size(at, size)
        is_prompt = is_typed and self.thread.kind != "subagent"
        self.thread.messages.append(Message(self._key("user"), self.thread.id, at, "user", is_prompt))
        self._reply = self._last_call = None
        self._watch.prompted()

    def extra_row(self, at: Instant, kind: str) -> None:
        self.thread.extra_rows.append(ExtraRow(self._key(kind, self._rollout_id), self.thread.id, at, kind))

    def model_output(self, at: Instant) -> Message:
        if self._reply is None:
            self._reply, self._has_tools = Message(self._key("reply"), self.thread.id, at, "assistant", False), False
            self.thread.messages.append(self._reply)
            self._reply_tools = []
        return self._reply

    def said(self, item: Payload, at: Instant) -> None:
        self._watch.said(self.model_output(at), read_reply(message_text(item)))

    def tool_call(self, item: Payload, at: Instant) -> None:
        reply, call_id = self.model_output(at), item.call_id or ""
        key = call_id if len(call_id) >= _SHORTEST_UNIQUE_ID else self._unique(f"{reply.message_id}/tool")
        if call_id in self._tools and self._tools[call_id].tool_call_id == key:
            return
        name = safe_name(_tool_name(item))
        # The provider runs a web search, so its outcome is on the call itself.
        outcome = {"completed": False, "failed": True}.get(str(item.status)) if item.type == "web_search_call" else None
        self._tools[call_id] = call = ToolCall(key, self.thread.id, at, name, outcome)
        self.thread.tool_calls.append(call)
        self._has_tools, self._running[call_id] = True, (reply, unquoted(item.arguments or item.input or item.action))
        self._watch.called(reply, call)
        self._reply_tools.append(call)
        if name == "exec":
            self._scripts[call_id] = call
        elif name in DELEGATING_TOOLS:
            name_delegate(call, self._running[call_id][1])

    def tool_output(self, item: Payload, at: Instant) -> None:
        call_id = item.call_id or ""
        call = self._tools.get(call_id)
        key = f"{call.tool_call_id}/result" if call else self._key("result")
        self.thread.messages.append(Message(key, self.thread.id, at, "tool", False))
        self._scripts.pop(call_id, None)
        self._last_call = None
        if call and call.tool_call_id not in self._judged:
            # Polling a process repeats its exit code, which newer releases put on the call that started it.
            is_poll = call.tool == "write_stdin" and self._has_command_outcomes
            call.failed = bool(call.failed) or (not is_poll and reports_failure(item.output))
        if call and (running := self._running.pop(call_id, None)):
            call.result_size = len(item.output)
            if call.tool in SUBAGENT_TOOLS:
                call.subagent_session_id = started_agent(unquoted(item.output))
            use = read_use(call.tool, running[1], item.output, bool(call.failed))
            if use.likeness:
                use.likeness = running[1], call.tool, Output(item.output)
            self._watch.returned(running[0], call, at, use)

    def tool_outcome(self, item: Item) -> None:
        """A command inside an `exec` script has an id of its own, and its failure is the script's."""
        is_mcp = item.type in ("McpToolCall", "mcp_tool_call_end")
        failed = (
            bool(item.exit_code) or item.status in ("failed", "declined") or (is_mcp and is_mcp_failure(item.result))
        )
        if call := self._tools.get(item.id or ""):
            call.failed = failed
            self._judged.add(call.tool_call_id)
            self._has_command_outcomes |= not is_mcp
        elif failed and self._scripts:
            next(reversed(self._scripts.values())).failed = True

    def usage_record(self, record: Payload, at: Instant) -> None:
        self._has_usage_records = True
        if record.usage:
            self._call(record.response_id or self._key("call"), at, record.model or self.model, record.usage)

    def token_count(self, total: Tokens | None, last: Tokens | None, at: Instant) -> None:
        """Written again and again, by each program that has the thread open, and a call only when the total is new."""
        earlier = self._total
        if total and total != earlier:
            is_inherited = earlier is None and (self._has_base or self.thread.kind == "fork") and self._reply is None
            has_restarted = total == last and self._reply is not None
            is_new = total not in self._totals or has_restarted
            self.note_total(total)
            if is_new and not self._has_usage_records and not is_inherited:
                used = last or total.since(earlier or Tokens())
                if used.input_tokens or used.output_tokens:
                    self._call(self._key("call"), at, self.model, used)
        self._reply = None

    def rate_limits(self, limits: RateLimits, at: Instant) -> None:
        self.thread.limits += self._windows.changes(limits, self.lineage, at)

    def turn_ended(self, error: object, at: Instant) -> None:
        """A reply that ran out of output ends its turn with an error too, but it was answered."""
        if isinstance(error, dict) and error.get("codex_error_info") == "usage_limit_exceeded":
            self.thread.limits.append(self._windows.hit(self._key("limit"), at))
        if error and self._last_call is None:
            route = self._provider, safe_name(self.model)
            self.thread.add_failed_call(self._key("failure"), at, *route, "main", error_kind(error))

    def compacted(self, at: Instant) -> None:
        """The call just before wrote the summary, unless the provider compacted on its own side."""
        if self._last_call:
            call, reply = self._last_call
            call.purpose = "compaction"
            if reply and self.thread.messages[-1] is reply:
                self._watch.forget(self.thread.messages.pop())
        self.extra_row(at, "summary")
        self._reply = self._last_call = None

    def _call(self, key: str, at: Instant, model: str | None, used: Tokens) -> None:
        read, written = used.cached_input_tokens or 0, used.cache_write_input_tokens or 0
        uncached = None if used.input_tokens is None else max(used.input_tokens - read - written, 0)
        tokens = (uncached, read, written, 0, used.output_tokens)
        call = Usage(key, self.thread.id, at, self._provider, safe_name(model), "main", "call", 1, 0, *tokens)
        call.reasoning_tokens, call.service_tier = used.reasoning_output_tokens, self._tier
        call.effort = safe_name(self.effort) if isinstance(self.effort, str) else None
        self.thread.usage.append(call)
        while self._reply_tools:
            self._reply_tools.pop().made_by_call_at(at)
        self._last_call = None if self._reply and self._has_tools else (call, self._reply)
        self._reply = None

    def _key(self, kind: str, scope: str | None = None) -> str:
        return self._unique(f"{scope or self.lineage}:{self._key_total}:{kind}")

    def _unique(self, key: str) -> str:
        self._taken[key] = uses = self._taken.get(key, 0) + 1
        return key if uses == 1 else f"{key}+{uses}"


def _tool_name(call: Payload) -> str:
    """An MCP tool's has its server's in front, as older files write it."""
    if call.name and call.namespace and call.namespace.startswith("mcp__"):
        return f"{call.namespace.removesuffix('__')}__{call.name}"
    return call.name or (call.type or "").removesuffix("_call")
