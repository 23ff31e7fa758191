"""Names that are safe to store: short, valid text and never an absolute path."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path, PureWindowsPath

MAX_NAME = 200
_ABSOLUTE = re.compile(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]|file:")
_A_HOME = re.compile(r"(/root|(/var|/usr)?/home/[^/]+|([A-Za-z]:|/mnt/[a-z])?/Users/[^/]+)/?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def safe_name(name: str | None) -> str | None:
    """A model, provider or tool name. A local model is often named by its file, of which the last part stays."""
    if name and _ABSOLUTE.match(name):
        name = PureWindowsPath(name).name
    return name[:MAX_NAME].encode(errors="replace").decode() if name else None


@lru_cache(maxsize=4096)
def project_name(folder: str | None, home: Path | None) -> str | None:
    """The last part of a folder from any system. A home folder, named after its owner, is `~`."""
    if not folder:
        return None
    path = PureWindowsPath(folder)  # splits at either kind of slash
    if _A_HOME.fullmatch(path.as_posix()) or (home and path == PureWindowsPath(home)):
        return "~"
    return safe_name(unicodedata.normalize("NFC", path.name))  # macOS may spell Korean as separate letters
