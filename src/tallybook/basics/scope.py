"""A part of a snapshot, and how it is grouped: what the filters, `--by` and `--every` ask for."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tallybook_collectors.base import InputError
from tallybook_collectors.records import Instant

PARTS = ("agent", "model", "project")
"""Those that have a view of their own, with tokens."""
NAME_FIELDS = {**{part: f"{part}s" for part in PARTS}, "branch": "branches", "person": "people"}
GROUPINGS = tuple(NAME_FIELDS)
PERIODS = ("hour", "day", "week", "month")
SESSION_ORDERS = {
    "cost": "estimated_cost",
    "started": "started_at",
    "recent": "last_active_at",
    "active": "active_seconds",
    "prompts": "prompts",
    "tokens": "input_tokens",
    "commits": "commits",
    "findings": "findings",
}
_LISTED = 12


class Scope(NamedTuple):
    agents: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    since: Instant | None = None
    until: Instant | None = None
    by: str | None = None
    every: str = "day"
    branches: tuple[str, ...] = ()
    people: tuple[str, ...] = ()

    def names(self, part: str) -> tuple[str, ...]:
        names: tuple[str, ...] = getattr(self, NAME_FIELDS[part])
        return names

    def divides_by(self, part: str) -> bool:
        return self.by == part or bool(self.names(part))

    @property
    def divides(self) -> bool:
        return any(map(self.divides_by, GROUPINGS))

    @property
    def has_bill(self) -> bool:
        """A bill is per key, and may be one person's."""
        return not any(self.divides_by(part) for part in GROUPINGS if part != "person")

    @property
    def has_activity(self) -> bool:
        """Sessions, messages and tool calls belong to no one model or branch."""
        return not self.divides_by("model") and not self.divides_by("branch")

    @property
    def has_commits(self) -> bool:
        """A commit belongs to a project, and to nothing else."""
        return self.has_activity and not self.divides_by("agent") and not self.divides_by("person")


WHOLE = Scope()


def fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def match_names(part: str, wanted: Sequence[str], known: Iterable[str]) -> list[str]:
    """The known names that were asked for, in any case. A misspelt one would pass for no activity."""
    names = sorted(set(known))
    found: set[str] = set()
    for one in wanted:
        same = [name for name in names if name == one] or [name for name in names if fold_name(name) == fold_name(one)]
        if not same:
            from difflib import get_close_matches

            near = [name for name in names if fold_name(one) in fold_name(name)] or get_close_matches(one, names)
            listed = near or names
            more = f" and {len(listed) - _LISTED} more" if listed[_LISTED:] else ""
            remedy = f"Write one of: {', '.join(listed[:_LISTED])}{more}." if listed else f"No {part} was collected."
            raise InputError(f'--{part}: there is no {part} "{one}".\n{remedy}')
        found.update(same)
    return sorted(found)
