"""The views in `sql/`, one to a file, and the order in which they rest on each other."""

import re
from collections.abc import Iterable
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

PUBLIC_VIEWS = (
    *("daily", "daily_money", "cache_split", "totals", "reconciliation"),
    *("agents", "models", "projects", "tools", "hours_of_day", "session_totals", "priced_usage"),
    *("findings", "session_health", "commit_sessions", "finding_rates", "concurrency", "errors_by_concurrency"),
    *("unattended_spend", "cards", "cards_by_day"),
    *("bill_by_day", "bill_by_model", "bill_by_kind", "bill_by_tokens", "flat_plans"),
    *("session_allocations", "unit_costs"),
    *("run_totals", "trials", "trial_latency", "trial_comparisons", "cache_health", "caps", "cap_ladder"),
    *("setting_changes", "cost_by_purpose"),
)
_FOLDER = Path(__file__).parents[1] / "sql"


@cache
def definitions() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(_FOLDER.glob("*/*.sql"))}


def macros() -> str:
    return (_FOLDER / "_macros.sql").read_text(encoding="utf-8").strip().removesuffix(";")


def grain(name: str) -> str:
    """The comment that opens a view's file."""
    opening = re.match(r"(--.*\n)+", definitions()[name])
    return " ".join(opening[0].replace("--", "").split()) if opening else ""


@cache
def reads(name: str) -> list[str]:
    """The tables and views that a view selects from."""
    return re.findall(r"\b(?:from|join) (\w+)", re.sub(r"--.*|'[^']*'", "", definitions()[name]))


def needed_for(names: Iterable[str]) -> list[str]:
    """`names` and the views that they read, each after those that it needs."""
    needs: dict[str, list[str]] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in needs:
            needs[name] = [read for read in reads(name) if read in definitions()]
            waiting += needs[name]
    return list(TopologicalSorter(needs).static_order())
