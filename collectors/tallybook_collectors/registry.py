"""The kinds of source. A line here gives one its flag and its key in `tallybook.toml`."""

from importlib import import_module
from typing import NamedTuple, cast

from tallybook_collectors.base import Collector


class Source(NamedTuple):
    name: str
    holds: str  # "sessions", "commits" or "money"
    metavar: str
    help: str

    def collector(self) -> Collector:
        """Import the module only now, so that no command pays for a source that it does not read."""
        return cast(Collector, import_module(f"tallybook_collectors.{self.name.replace('-', '_')}").collect)


SOURCES = (
    Source("billing", "money", "FILE", "A bill: CSV with the columns date and cost."),
    Source("git", "commits", "REPO", "A git repository, or REPO@REV to read it from that revision."),
    Source("hermes", "sessions", "P", "A Hermes Agent folder, such as ~/.hermes, or its state.db."),
)
