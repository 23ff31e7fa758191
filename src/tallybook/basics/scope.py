"""A part of a snapshot, and how it is grouped: what the filters, `--by` and `--every` ask for."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tallybook_collectors.base import InputError
from tallybook_collectors.records import Instant

PARTS = ("agent", "model", "project")
PERIODS = ("hour", "day", "week", "month")
_LISTED = 12


class Scope(NamedTuple):
    agents: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    since: Instant | None = None
    until: Instant | None = None
    by: str | None = None
    every: str = "day"

    def divides_by(self, part: str) -> bool:
        return self.by == part or bool(getattr(self, f"{part}s"))

    @property
    def divides(self) -> bool:
        """Whether it cuts across the bill, which is per key."""
        return any(map(self.divides_by, PARTS))

    @property
    def has_activity(self) -> bool:
        """Sessions, messages and tool calls belong to no one model."""
        return not self.divides_by("model")

    @property
    def has_commits(self) -> bool:
        """A commit belongs to a project, but to no agent or model."""
        return self.has_activity and not self.divides_by("agent")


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
