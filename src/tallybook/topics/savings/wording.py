"""A piece of advice in words: what it is about, what shows it, and what to do in that agent."""

from collections.abc import Callable
from typing import NamedTuple

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.topics.savings.advice import Row
from tallybook_collectors.common.controls import Controls, controls_of
from tallybook_collectors.registry import CALLERS


class Wording(NamedTuple):
    title: str
    evidence: str
    action: str


def worded(row: Row) -> Wording:
    words = _WORDINGS[row["kind"]](row, controls_of(row["agent"]))
    if row["leaves_out_regained"]:
        rest = say("Those that a one-hour cache would have kept are not counted here.")
        return words._replace(evidence=f"{words.evidence} {rest}")
    return words


def agent_title(name: str) -> str:
    return next((one.title for one in CALLERS if one.name == name), name)


def amount(row: Row) -> str:
    money = text.money(row["saving"])
    return say("at most {amount}", amount=money) if row["is_upper_bound"] else say("about {amount}", amount=money)


def _sizes(row: Row) -> dict[str, str]:
    return {"count": text.count(row["cases"]), "tokens": text.compact(row["mean_tokens"])}


def _with(command: str) -> str:
    return f" ({command})" if command else ""


def _lifetime(row: Row, controls: Controls) -> Wording:
    of_subagents = row["subject"] == "subagents"
    lifetime = say("a one-hour cache") if row["lifetime"] == "1h" else say("a five-minute cache")
    title = say("Give subagents {cache}", cache=lifetime) if of_subagents else say("Use {cache}", cache=lifetime)
    evidence = say(
        "Played again with {cache}, the same calls cost {replayed} instead of {actual}.",
        cache=lifetime,
        replayed=text.money(row["actual_cost"] - row["saving"]),
        actual=text.money(row["actual_cost"]),
    )
    if controls.subagent_lifetime and not of_subagents:
        evidence += " " + say("That is without subagents, which have a setting of their own.")
    line = (controls.subagent_lifetime if of_subagents else controls.lifetime).format(row["lifetime"])
    action = say("Set {line} in {file}.", line=line, file=controls.settings_file)
    return Wording(
        title, evidence, f"{action} {say('The latest session has it already.')}" if row["is_in_use"] else action
    )


def _idle(row: Row, controls: Controls) -> Wording:
    return Wording(
        say("Do not return to a large context after a break"),
        say(
            "Calls that came after the cache had run out: {count}. Each sent {tokens} tokens anew on average.",
            **_sizes(row),
        ),
        say(
            "Compact{compact} before a break, while the cache is warm, or start a new session{new} after it.",
            compact=_with(controls.compact),
            new=_with(controls.new_session),
        ),
    )


def _model_switch(row: Row, controls: Controls) -> Wording:
    return Wording(
        say("Keep to one model within a session"),
        say("Changes of model that lost the cache: {count}. Each sent {tokens} tokens anew on average.", **_sizes(row)),
        say("Choose the model first, or change it in a new session{new}.", new=_with(controls.new_session)),
    )


def _setup_change(row: Row, _controls: Controls) -> Wording:
    return Wording(
        say("Keep the mode, effort and tools steady"),
        say(
            "Misses just after one of them changed, which may not be the cause: {count}. "
            "Each sent {tokens} tokens anew on average.",
            **_sizes(row),
        ),
        say("Change them early in a session, while the context is small."),
    )


def _unexplained(row: Row, _controls: Controls) -> Wording:
    return Wording(
        say("Find what else breaks the cache"),
        say(
            "Misses with no long pause, compaction or change of model: {count}. "
            "Each sent {tokens} tokens anew on average.",
            **_sizes(row),
        ),
        say(
            "Upgrade the agent, and look for a hook, plugin or proxy that rewrites earlier parts of the request. "
            "The cause may be the provider's, and beyond your reach."
        ),
    )


def _broken_cache(row: Row, _controls: Controls) -> Wording:
    return Wording(
        say("Get the cache of {model} working", model=row["subject"] or text.UNNAMED),
        say("It was seldom or never read. Calls: {count}, of {tokens} input tokens on average.", **_sizes(row)),
        say("Check that this provider caches, that requests ask for it, and that their opening stays the same."),
    )


def _start(row: Row, controls: Controls) -> Wording:
    return Wording(
        say("Start sessions with less context"),
        say(
            "A tenth of new sessions began with {lean} tokens or fewer. The other {count} began with {tokens} on "
            "average, first prompt included, and later calls read the difference again.",
            lean=text.compact(row["lean_tokens"]),
            **_sizes(row),
        ),
        say(
            "Shorten the instructions{file} and long first prompts, "
            "and turn off MCP servers that you do not use{list}.",
            file=_with(controls.instructions_file),
            list=_with(controls.list_servers),
        ),
    )


def _results(row: Row) -> str:
    return say(
        "Results: {count}, of {tokens} tokens on average. The amount is all that later calls paid to read them again, "
        "so expect only part of it.",
        **_sizes(row),
    )


def _tool(row: Row, controls: Controls) -> Wording:
    return Wording(
        say("Keep fewer {tool} results in the context", tool=row["subject"]),
        _results(row),
        say(
            "Ask in the instructions{file} for only the lines that are needed, "
            "and start a new session{new} for a new task.",
            file=_with(controls.instructions_file),
            new=_with(controls.new_session),
        ),
    )


def _mcp_server(row: Row, controls: Controls) -> Wording:
    return Wording(
        say("Take less from the MCP server {server}", server=row["subject"]),
        _results(row),
        say(
            "Ask it for fewer rows or fields, or turn it off where it is not needed{list}.",
            list=_with(controls.list_servers),
        ),
    )


_WORDINGS: dict[str, Callable[[Row, Controls], Wording]] = {
    "lifetime": _lifetime,
    "idle": _idle,
    "model_switch": _model_switch,
    "setup_change": _setup_change,
    "unexplained": _unexplained,
    "broken_cache": _broken_cache,
    "start": _start,
    "tool": _tool,
    "mcp_server": _mcp_server,
}
