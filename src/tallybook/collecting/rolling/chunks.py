"""One unit's rows, as the store holds them: JSON lines for each table, compressed together."""

from collections.abc import Callable, Iterable
from functools import cache
from operator import attrgetter
from typing import Any
from zlib import crc32

import msgspec
import pyzstd

from tallybook.snapshot.schema import EVENTS, TABLES

Rows = dict[str, list[Any]]
"""By table."""

OWNERS = "owners"
"""Among settled rows, the sessions that they belong to whose own row another unit has."""
NAMED = "\x1e"
"""Marks a session's project that is a name already. Any other is its folder."""
KEPT_UNIT = b"\0"
"""Begins the key of a unit that was taken over from a rolling snapshot."""

KEYS: dict[str, Callable[[Any], Any]] = {name: attrgetter(*table.unique) for name, table in TABLES.items()}
_SHARED = ("sessions", *(name for name in EVENTS if name != "observations"))  # whose keys go with a message's or call's
_encoder = msgspec.json.Encoder()


def encode(rows: Rows) -> bytes:
    tables = {name: _encoder.encode_lines(rows[name]) for name in sorted(rows) if rows[name]}
    return pyzstd.compress(msgspec.msgpack.encode(tables), 1)


def json_lines(chunk: bytes) -> dict[str, bytes]:
    return msgspec.msgpack.decode(pyzstd.decompress(chunk), type=dict[str, bytes])


def decode(chunk: bytes, only: str | None = None) -> Rows:
    tables = json_lines(chunk).items()
    return {name: _decoder(name).decode_lines(lines) for name, lines in tables if only in (None, name)}


def keys_of(rows: Rows) -> tuple[set[str], bool]:
    """Those that another unit may have too, and whether two of the rows share one."""
    keys: set[str] = set()
    has_rivals = False
    for name in rows.keys() & {"sessions", *EVENTS}:
        own = set(map(KEYS[name], rows[name]))
        has_rivals |= len(own) < len(rows[name])
        if name in _SHARED:
            keys |= own
    return keys | sessions_of(rows), has_rivals


def sessions_of(rows: Rows) -> set[str]:
    """Calls can outlive their session."""
    return {*map(KEYS["sessions"], rows.get("sessions", ())), *map(KEYS["sessions"], rows.get("model_usage", ()))}


def checksums(keys: Iterable[str]) -> set[int]:
    return set(map(crc32, map(str.encode, keys)))


@cache
def _decoder(name: str) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(TABLES["sessions" if name == OWNERS else name].record)
