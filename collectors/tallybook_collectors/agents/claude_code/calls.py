"""Turn the usage that Claude Code stores for a call into rows."""

from tallybook_collectors.agents.claude_code.shapes import Request, Tokens
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.records import Instant, Usage
from tallybook_collectors.transcripts.reading import UNKNOWN_TOKENS

_CLOUDS = {"msg_bdrk": "bedrock", "req_bdrk": "bedrock", "msg_vrtx": "vertex", "req_vrtx": "vertex"}


def provider_of(key: str, model: str | None) -> str | None:
    """No record names it, but the clouds mark their ids. Another maker's model came through an unknown gateway."""
    return _CLOUDS.get(key[:8]) or ("anthropic" if model and model[:7] == "claude-" else None)


def call_row(key: str, session_id: str, at: Instant, model: str | None, purpose: str, tokens: Tokens | None) -> Usage:
    model = safe_name(model)
    provider = provider_of(key, model)
    if tokens is None:
        return Usage(key, session_id, at, provider, model, purpose, "call", 1, 0, *UNKNOWN_TOKENS)
    fresh, read, output = tokens.input_tokens or 0, tokens.cache_read_input_tokens or 0, tokens.output_tokens or 0
    written, split = tokens.cache_creation_input_tokens, tokens.cache_creation
    hour = split.ephemeral_1h_input_tokens or 0 if split else 0
    if written is None:
        written = hour + (split.ephemeral_5m_input_tokens or 0 if split else 0)
    elif hour > written:
        hour = written
    # No call uses nothing: all zeros is a fork's blanked copy, or a gateway that reports no usage.
    if not (fresh or read or output or written):
        return call_row(key, session_id, at, model, purpose, None)
    call = Usage(key, session_id, at, provider, model, purpose, "call", 1, 0, fresh, read, written - hour, hour, output)
    if tokens.output_tokens_details:
        call.reasoning_tokens = tokens.output_tokens_details.thinking_tokens
    if tokens.speed == "fast":
        call.service_tier = "fast"
    return call


def add_settings(call: Usage, request: Request) -> None:
    thinking = request.thinking
    call.requested_model, call.max_output_tokens = safe_name(request.model), request.max_tokens
    call.effort = safe_name(request.output_config.effort) if request.output_config else None
    if thinking:
        call.thinking_budget_tokens = 0 if thinking.type == "disabled" else thinking.budget_tokens


def advisor_rows(call: Usage, tokens: Tokens) -> list[Usage]:
    """Calls to another model within a reply, which its own counts leave out."""
    advice = [part for part in tokens.iterations or () if part.type == "advisor_message"]
    return [
        call_row(f"{call.usage_id}/{place}", call.session_id, call.occurred_at, part.model, "advisor", part)
        for place, part in enumerate(advice)
    ]
