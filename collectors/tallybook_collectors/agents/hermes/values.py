"""SQLite lets any column hold any type, so each stored value is checked as it is read."""

from tallybook_collectors.base import SECOND
from tallybook_collectors.common.names import safe_name
from tallybook_collectors.records import Instant

MAX_COUNT = 10**13
EARLIEST, LATEST = (
    10**9,
    10**11,
)  # Unix seconds in 2001 and 5138; anything beyond is no time that Hermes wrote


def stored_time(value: object) -> Instant | None:
    return int(value * SECOND + 0.5) if isinstance(value, (float, int)) and EARLIEST < value < LATEST else None


def stored_text(value: object) -> str | None:
    return value.decode(errors="replace") if isinstance(value, bytes) and value else None


def stored_name(value: object) -> str | None:
    """A model or provider. Hermes writes `unknown` where it has none."""
    name = safe_name(stored_text(value))
    return None if name == "unknown" else name


def stored_count(value: object) -> int | None:
    """A counter's value; one that was never set is 0."""
    if value is None:
        return 0
    return int(value) if isinstance(value, (int, float)) and 0 <= value < MAX_COUNT else None
