"""Names that are safe to store: short, valid text, and with no more of a path than its end."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path, PureWindowsPath

MAX_NAME = 200
_ABSOLUTE = re.compile(r"[/\\]|~[/\\]|[A-Za-z]:[/\\]|file:")
LINK_OR_PATH = re.compile(
    r"\S*://\S*|\bwww\.\S+|(?<![^\s(=:\"'])(?:(?:~\w*|\.\.?)/|/[^\s/]+/|[A-Za-z]:[\\/]|\\\\)\S*"
    r"|(?<!\S)(?:\S*[a-z_]/[\w.-]+/\S+|\S+[\w)]/[\w-]*\.(?!js\b)[a-z]{1,5}\b)"
)
# Up to three folders may lie above the homes, as on a file server or under WSL, though not those of somebody's work.
_HOMES = (
    r"(?:[a-z]:|//[^/]+/[^/]+)?(?:/(?!(?:home|users|src|app|code|work|workspaces?|projects|repos)/)[^/]+){0,3}"
    r"/(?:homes?\d*|users?\d*|documents and settings)(?:/[a-z](?=/[^/]))?|//[^/]+/(?:homes?|users)\$?|/u\d*"
)
_A_HOME = re.compile(rf"(?:(?://[^/]+/[^/]+|/var)?/root|(?:{_HOMES})/([^/]+))/?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def safe_name(name: str | None) -> str | None:
    """A model, provider or tool name. A local model is often named by its file, of which the last part stays."""
    if name and _ABSOLUTE.match(name):
        last, owner = PureWindowsPath(name).name, home_owner(name)
        name = name if owner and owner in last.casefold() else last  # as a path, it is never published
    return name[:MAX_NAME].encode(errors="replace").decode() if name else None


def home_owner(path: str) -> str | None:
    """The user in whose home it lies, in lower case."""
    match = _A_HOME.match(re.sub("^file:/*(?=/)", "", path.replace("\\", "/")))
    return match[1].casefold() if match and match[1] else None


@lru_cache(maxsize=4096)
def project_name(folder: str | None, home: Path | None) -> str | None:
    """The last part of a folder from any system. A home folder, named after its owner, is `~`."""
    if not folder:
        return None
    path = PureWindowsPath(folder)  # splits at either kind of slash
    own = PureWindowsPath(home) if home else None
    is_in_own = path.parent == own and len(path.parts) > 3  # one's home may itself be called home, as /srv/ann/home is
    if path == own or (_A_HOME.fullmatch(path.as_posix()) and not is_in_own):
        return "~"
    return safe_name(unicodedata.normalize("NFC", path.name))  # macOS may spell Korean as separate letters
