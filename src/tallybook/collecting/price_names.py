"""What the names of a provider, a model and a tier say about the rate, before any list is asked."""

import re
from typing import NamedTuple

_SELLERS = {  # by their ids in the price library
    r"(.*[-_.])?vertex.*": "google",
    r"azure.*": "azure",
    r"together.*": "together",
    r"fireworks.*": "fireworks",
    r"novita.*": "novita",
    r"z[-.]?ai(-.*)?": "zai",
    r"zhipu.*": "zhipuai",
    r"minimax.*": "minimax",
    r"kimi.*": "moonshotai",
    r"x-?ai(-.*)?": "x-ai",
}
_USUAL_TIERS = ("default", "auto", "standard", "standard_only", "on_demand")
_TIER_SUFFIX = r"(.+?)(?:-(fast|priority|flex|ultrafast)|:(batch))"
_LOCAL_SERVERS = (
    r"ollama|lm[-_ ]?studio|atomic-chat|llama[-_. ]?(cpp|server|swap|file)|vllm|mlx|^(local(ai|host)?|oss)$"
)
_NEVER_LOCAL = r"(claude|gemini|grok)-|gpt-\d"
_LOCAL_BUILD = r":(latest|e?[\d.x]+[bm]|q\d)|gguf"
_GIVEN_AWAY = ("big-pickle", "grok-code")


class ModelName(NamedTuple):
    plain: str
    """In lower case, without the suffixes that leave the rate as it is."""
    base: str
    """Also without a suffix that may name a tier."""
    tier: str | None


def model_name(model: str) -> ModelName:
    plain = re.sub(r"(:(nitro|floor|exacto|online|cloud|1m)|-900k|\[1m\])+$", "", model.casefold())
    plain = re.sub(r"(gpt-[\d.]+-[a-z]+)-pro\b", r"\1", plain)  # a reasoning mode, unlike gpt-5.5-pro
    tiered = re.fullmatch(_TIER_SUFFIX, plain)
    return ModelName(plain, tiered[1], tiered[2] or tiered[3]) if tiered else ModelName(plain, plain, None)


def without_vendor(model: str) -> str:
    return model.rpartition("/")[2]


def tier_name(tier: str | None) -> str | None:
    """None for the standard one."""
    return None if not tier or tier.casefold() in _USUAL_TIERS else tier.casefold()


def tier_spellings(tier: str) -> tuple[str, ...]:
    """OpenAI has called one tier both fast and priority."""
    return {"fast": ("fast", "priority"), "priority": ("priority", "fast")}.get(tier, (tier,))


def seller_id(provider: str) -> str:
    name = provider.casefold()
    return next((seller for pattern, seller in _SELLERS.items() if re.fullmatch(pattern, name)), name)


def is_free(model: str) -> bool:
    plain = model_name(model).plain
    return plain.endswith((":free", "-free", "/free")) or without_vendor(plain) in _GIVEN_AWAY


def is_local(provider: str | None, model: str) -> bool:
    """A local server can also pass calls on to a hosted model."""
    server, name = (provider or "").casefold(), without_vendor(model.casefold())
    is_hosted = "cloud" in server or name.endswith("cloud") or re.match(_NEVER_LOCAL, name)
    return bool(re.search(_LOCAL_SERVERS, server)) and not is_hosted


def is_local_build(model: str) -> bool:
    """Such as deepseek-r1:8b, which is not what its maker sells as deepseek-r1."""
    return bool(re.search(_LOCAL_BUILD, model))
