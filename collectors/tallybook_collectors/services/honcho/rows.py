"""One run's rows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from tallybook_collectors.common.errors import error_kind
from tallybook_collectors.records import Instant, Message, Record, Run, Session, ToolCall, Usage
from tallybook_collectors.services.honcho.joining import RunRecords
from tallybook_collectors.services.honcho.outputs import RECALL, Call, microseconds
from tallybook_collectors.services.telemetry.values import EMBEDDING, Tokens, provider_name, safe_label
from tallybook_collectors.transcripts.reading import UNKNOWN_TOKENS

REST = "/rest"
"""Ends the key of a row for what a run's totals hold beyond its calls' events."""

_MOST_TURNS = 1000

T = TypeVar("T")


def rows_of(told: RunRecords, turns: Mapping[Instant, list[str]]) -> Iterator[Record]:
    """`turns` has the tools that each called, as the events tell."""
    run, calls = _run(told), told.own_calls
    duration = _first(summary.duration_ms for summary in told.summaries)
    start = min([told.end - microseconds(duration), *(call.start for call in told.calls)])
    names = [*(summary.project for summary in told.summaries), *(call.data.workspace_name for call in calls)]
    yield Session(told.id, "honcho", "root", None, safe_label(_first(names) or ""), start)
    yield run
    for usage in [*(_call(told, run, call) for call in told.calls), *_rest(told, run)]:
        yield usage
        for number in range(0 if usage.purpose == EMBEDDING else min(usage.calls, _MOST_TURNS)):
            yield Message(f"{usage.usage_id}#{number}", told.id, usage.occurred_at, "assistant", False)
    tools = [(at, safe_label(name)) for at in sorted(turns) for name in turns[at]]
    whole = next((summary.tools for summary in (told.trace, *told.summaries) if summary), [])
    tools += ((told.end, name) for name in whole[len(tools) :])
    for number, (at, name) in enumerate(tools, 1):
        yield ToolCall(f"{told.id}/{number}", told.id, at, name, None)
        yield Message(f"{told.id}/{number}", told.id, at, "tool", False)


def _run(told: RunRecords) -> Run:
    (purpose, given, produced), calls = told.signature, told.own_calls
    level = _first([*(summary.level for summary in told.summaries), *(call.level for call in calls)])
    if any(summary.duration_ms is not None for summary in told.summaries):
        timing = "whole"
    elif calls:
        last = calls[-1]
        has_ended = last.data.is_final_attempt if last.failed else bool(told.trace or not last.data.run_id)
        timing = "whole" if has_ended else "calls"
    else:
        timing = "none"
    run = Run(told.id, told.end, purpose, level, timing, turns=told.ending.turns if told.ending else None)
    run.origin = "events" if told.calls or told.ending else "trace" if told.trace else "metrics"
    run.knows_effort, run.input_tokens, run.output_tokens = told.trace is not None, given, produced
    return run


def _call(told: RunRecords, run: Run, call: Call) -> Usage:
    """A failed or streamed call reports zeros for tokens that it does not know."""
    data, model = call.data, safe_label(call.data.model or "")
    protocol = safe_label(data.transport or data.provider or "")
    route = provider_name(protocol, model), model, call.purpose
    usage = Usage(call.id, told.id, call.at, *route, "call", 1 - call.failed, +call.failed, *UNKNOWN_TOKENS)
    usage.latency_ms = None if data.duration_ms is None else round(microseconds(data.duration_ms) / 1000)
    usage.error = error_kind(data.error_class, data.outcome) if call.failed else None
    usage.requested_model = model
    if call.purpose == EMBEDDING:
        return usage if call.failed else Tokens(data.input_tokens_estimate, 0, 0).fill(usage)
    if not call.failed and data.provider_input_tokens:
        counts = data.provider_input_tokens, data.provider_output_tokens
        Tokens(*counts, data.cache_read_tokens, data.cache_creation_tokens).fill(usage)
    usage.stop_reason, usage.max_output_tokens = safe_label(data.finish_reason or ""), data.effective_max_output_tokens
    usage.level = call.level or (run.level if call.purpose == RECALL else None)
    if data.was_fallback:  # it has settings of its own, which nothing records
        usage.requested_model = _primary(told)[1]
    else:
        _take_thinking(usage, told)
    return usage


def _rest(told: RunRecords, run: Run) -> Iterator[Usage]:
    """Without events that is the whole run, whose number of calls is then the least that it can have been."""
    if not told.summaries:
        return
    total, seen = told.summaries[0].tokens, [call.data for call in told.own_calls if not call.failed]
    parts = [
        (data.provider_input_tokens, data.provider_output_tokens, data.cache_read_tokens, data.cache_creation_tokens)
        for data in seen
    ]
    left = (
        None if whole is None else max(whole - sum(part[kind] or 0 for part in parts), 0)
        for kind, whole in enumerate(total)
    )
    tokens = Tokens(*left)
    if seen and not tokens.input:
        return
    turns = run.turns or 1 + any(summary.tools for summary in told.summaries)
    protocol, model = _primary(told)
    basis, calls = "call" if turns == 1 and not seen else "counter", max(turns - len(seen), 1)
    route = provider_name(protocol, model), model, run.purpose
    usage = Usage(told.id + REST, told.id, told.end, *route, basis, calls, 0, *UNKNOWN_TOKENS)
    usage.requested_model, usage.level = model, run.level
    usage.max_output_tokens = _first(call.data.effective_max_output_tokens for call in told.own_calls)
    if told.trace and told.trace.settings:
        usage.max_output_tokens = told.trace.settings.max_tokens
        usage.stop_reason = None if seen else safe_label(told.trace.stop or "")
    _take_thinking(usage, told)
    yield tokens.fill(usage) if tokens.input else usage


def _primary(told: RunRecords) -> tuple[str | None, str | None]:
    """The protocol and the model that the run was set to use."""
    if told.trace:
        return told.trace.protocol, told.trace.model
    first = next((call.data for call in told.own_calls if not call.data.was_fallback), None)
    return (safe_label(first.transport or ""), safe_label(first.model or "")) if first else (None, None)


def _take_thinking(usage: Usage, told: RunRecords) -> None:
    """On Anthropic's protocol the effort is in the trace, but is never sent."""
    if told.trace and (settings := told.trace.settings):
        usage.thinking_budget_tokens = settings.thinking_budget_tokens
        if told.trace.protocol != "anthropic":
            usage.effort = safe_label((settings.reasoning_effort or "").lower())


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)
