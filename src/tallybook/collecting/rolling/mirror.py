"""Files that are kept twice, each with a checksum, so that either mends the other."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from tallybook_collectors.base import InputError

COPY = ".copy"


def twins(path: Path) -> tuple[Path, Path]:
    return path, path.with_name(path.name + COPY)


def write_twice(path: Path, content: bytes | bytearray) -> None:
    """The second copy first: whoever finds the first is sure of both."""
    for twin in reversed(twins(path)):
        _write(twin, content)


def read_mended(path: Path, notify: Callable[[str], None]) -> bytes:
    """Check both copies. Raises InputError if neither is whole, and then changes nothing."""
    contents = [_read(twin) for twin in twins(path)]
    whole = next((content for content in contents if content is not None), None)
    if whole is None:
        raise InputError(
            f"{path}: is damaged or missing, and so is its copy.\nThe rolling store may hold sessions that the agents "
            "have deleted, so it is left as it is. Restore it from a backup, or move it away to begin again."
        )
    for twin, content in zip(twins(path), contents, strict=True):
        if content != whole:
            with suppress(PermissionError):
                _write(twin, whole)
                if content is None:
                    notify(f"{twin} was damaged, and has been mended from its copy. No row is lost.")
    return whole


def read_part(path: Path, start: int, size: int, checksum: int, notify: Callable[[str], None]) -> bytes:
    with suppress(OSError), path.open("rb") as stream:
        stream.seek(start)
        if crc32(part := stream.read(size)) == checksum:
            return part
    return read_mended(path, notify)[start : start + size]


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if len(stored) > 4 and _checksum(content := stored[:-4]) == stored[-4:]:
            return content
    return None


def _write(path: Path, content: bytes | bytearray) -> None:
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as stream:
        stream.writelines((content, _checksum(content)))
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _checksum(content: bytes | bytearray) -> bytes:
    return crc32(content).to_bytes(4)
