"""Ids, providers and token counts, as the snapshot wants them."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from tallybook_collectors.common.names import safe_name
from tallybook_collectors.records import Usage

EMBEDDING = "embedding"
VERDICTS = {
    **dict.fromkeys(("pass", "passed", "correct", "true", "yes", "right", "ok", "success"), True),
    **dict.fromkeys(("fail", "failed", "incorrect", "false", "no", "wrong", "failure"), False),
}

_PLAIN_ID = re.compile(r"[\w-][\w.:#/=+-]{0,119}")
_PRIVATE = re.compile(r"[^\s@]@[^\s@]+\.[^\W\d_]{2}|\bsk-[\w-]{16}|\b[A-Za-z]:[/\\]|:/")
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt|o\d|codex|text-embedding-(3|ada))", re.IGNORECASE)
_PROVIDERS = {
    **{"gcp.gemini": "google", "gcp.vertex_ai": "google", "gcp.gen_ai": "google", "gemini": "google"},
    **{"vertex_ai": "google", "aws.bedrock": "bedrock", "azure.ai.openai": "azure", "az.ai.openai": "azure"},
    **{"azure.ai.inference": "azure", "mistral_ai": "mistral", "x_ai": "x-ai", "xai": "x-ai"},
}
_HOSTS = {
    **{"api.openai.com": "openai", "api.anthropic.com": "anthropic", "openrouter.ai": "openrouter"},
    **{"api.z.ai": "zai", "open.bigmodel.cn": "zhipuai", "api.deepseek.com": "deepseek", "api.groq.com": "groq"},
    **{"api.mistral.ai": "mistral", "api.x.ai": "x-ai", "api.together.xyz": "together", "api.upstage.ai": "upstage"},
    **{"api.fireworks.ai": "fireworks", "api.cerebras.ai": "cerebras", "api.moonshot.ai": "moonshotai"},
    **{"generativelanguage.googleapis.com": "google"},
}


class Tokens(NamedTuple):
    """`input` includes the cached part. With `read` None, that part is unknown."""

    input: int | None
    output: int | None
    read: int | None = None
    written: int | None = None

    def fill(self, call: Usage) -> Usage:
        call.output_tokens = self.output
        if self.read is None or self.input is None:
            call.unsplit_input_tokens = self.input
            return call
        cached = self.read + (self.written or 0)
        # A count below its own cached part is Anthropic's, passed on as it came: it leaves that part out.
        call.uncached_input_tokens = self.input - cached if cached <= self.input else self.input
        call.cache_read_tokens, call.cache_write_5m_tokens, call.cache_write_1h_tokens = (
            self.read,
            cached - self.read,
            0,
        )
        return call


def safe_id(text: str) -> str:
    """An id that the application chose. One that may be an address, a path, a key or a sentence is hashed."""
    return text if _PLAIN_ID.fullmatch(text) and not _PRIVATE.search(text) else _hashed(text)


@lru_cache(maxsize=4096)
def safe_label(text: str) -> str | None:
    """A name that the application or the user chose."""
    name = safe_name(text.strip())
    return _hashed(name) if name and _PRIVATE.search(name) else name


@lru_cache(maxsize=4096)
def provider_name(protocol: str | None, model: str | None, host: str | None = None) -> str | None:
    """Telemetry names the client library, which many sellers' endpoints serve. None where that tells nothing."""
    if host in _HOSTS:
        return _HOSTS[host]
    name = (protocol or "").lower()
    is_borrowed = (name == "openai" and not _OPENAI_MODEL.match(model or "")) or (
        name == "anthropic" and not (model or "").lower().startswith("claude")
    )
    return None if is_borrowed else _PROVIDERS.get(name, name) or None


def _hashed(text: str) -> str:
    return f"id-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
