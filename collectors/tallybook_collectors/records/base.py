"""What every record type has: its table, its key and its union rule."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple
from zlib import crc32

from msgspec import Struct

Instant = Annotated[int, "instant"]
"""Microseconds since 1970-01-01 UTC."""


class Holds(NamedTuple):
    """What a text column holds, given in its annotation before the description. It decides what may be published.

    A column that does not say holds a `name`, or an `id` if it is called so. Those, and a `phrase`, pass if they look
    like one. A `digest` passes if it is hexadecimal. A name `on request` passes only where names are kept, and a
    `label`, which the user gave on purpose, always. Columns with one `noun` share their stand-ins.
    """

    noun: str
    rule: Literal["name", "phrase", "id", "digest", "on request", "label"] = "name"
    hidden_where: str = "false"
    """SQL for the rows in which a digest is of something private."""


ID = Holds("id", "id")
PROJECT = Holds("project")
COMMIT = Holds("commit", "digest")

SessionId = Annotated[str, "The session that it belongs to."]
Provider = Annotated[str | None, "The provider, as the agent names it."]
Model = Annotated[str | None, "The model, as the agent names it."]
ServiceTier = Annotated[str | None, "A way of serving that has its own rates, such as `fast`; null for the usual."]
Purpose = Annotated[str, "`main`, or the agent's name for a side task, such as `compression`."]


def _spooled_name(column: str) -> str:
    """Rows pass to DuckDB as JSON, where the columns' own names would be half of the bytes. A clash fails at import."""
    return f"{crc32(column.encode()) % 0x8000:x}"


class Record(Struct, gc=False, omit_defaults=True, rename=_spooled_name):
    """A row of a snapshot table. The docstring states the grain."""

    table: ClassVar[str]
    unique: ClassVar[tuple[str, ...]]
    """Its key."""
    union: ClassVar[Literal["once", "keep", "replace"]]
    """What happens when two sets of rows meet. `once`: a session's event, which may have been copied to another, and
    counts where it first happened. `keep`: an earlier row stays until its source gives it anew. `replace`: given anew
    with each collection, and never kept."""
    prefer: ClassVar[str] = ""
    """SQL that puts the best row of a key first in a merge. Where a `replace` table has none, the rows must agree."""
    dated_by: ClassVar[str | None] = None
    """The column by which a row is in a period or not."""
    pinned: ClassVar[bool] = True
    """False for facts that hold only at collection time, which stay outside the fingerprint."""


class Event(Record):
    """Something that happened in a session."""

    union = "once"
    dated_by = "occurred_at"

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        """The lowest of a key stays: that of the original session, and there the one that was read last."""
        return standing, is_kept, self.occurred_at  # type: ignore[attr-defined]
