"""The files that a tool call wrote, and the hash that stands for each."""

import hashlib
import posixpath
import unicodedata
from functools import lru_cache

import msgspec

from tallybook_collectors.measures.patterns import pattern
from tallybook_collectors.measures.texts import plain_text

_PATCHED = pattern(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): ((?:[^\n\\\"]|\\(?!n))++)")
_DRIVE = pattern(r"[A-Za-z]:[/\\]")


class _Arguments(msgspec.Struct, gc=False):
    file_path: str | None = None
    filePath: str | None = None
    notebook_path: str | None = None
    path: str | None = None


_decode = msgspec.json.Decoder(_Arguments).decode


def edited_files(arguments: bytes | msgspec.Raw) -> tuple[str, ...]:
    """By a tool for writing: the file that it names, or else those in its patch."""
    try:
        given = _decode(arguments)
    except (ValueError, RecursionError):
        return patched_files(bytes(arguments))
    path = given.file_path or given.filePath or given.notebook_path or given.path
    return (path,) if path else patched_files(bytes(arguments))


def patched_files(arguments: bytes) -> tuple[str, ...]:
    if arguments.find(b"*** Begin Patch") < 0:
        return ()
    return tuple(dict.fromkeys(path.strip() for path in _PATCHED.findall(plain_text(arguments))))


@lru_cache(maxsize=8192)
def file_hash(path: str | None, folder: str | None) -> str | None:
    """Of the path within the project. None for a file outside it, or where the folder is unknown."""
    if not path or not folder or path.startswith("~"):
        return None
    if _DRIVE.match(folder):
        path, folder = (
            posixpath.join("/" * bool(_DRIVE.match(one)), one.replace("\\", "/").lower()) for one in (path, folder)
        )
    top = posixpath.join(posixpath.normpath(unicodedata.normalize("NFC", folder)), "")
    whole = posixpath.normpath(posixpath.join(top, unicodedata.normalize("NFC", path)))
    if not whole.startswith(top):
        return None
    return hashlib.sha256(whole.removeprefix(top).encode(errors="replace")).hexdigest()[:16]
