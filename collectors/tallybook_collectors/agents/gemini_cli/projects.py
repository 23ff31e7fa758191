"""The folder that a Gemini CLI session worked in, which its own file does not hold."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec


class _Registry(msgspec.Struct):
    projects: dict[str, str]


def project_folder(session_file: Path) -> str | None:
    """From `.project_root`, else `projects.json`. An older project's folder is named by a hash of the path."""
    place = next((folder.parent for folder in session_file.parents[:2] if folder.name == "chats"), None)
    if place is None:
        return None
    with suppress(OSError):
        if root := (place / ".project_root").read_text(encoding="utf-8-sig", errors="replace").strip():
            return root
    with suppress(OSError, ValueError):
        registry = msgspec.json.decode((place.parents[1] / "projects.json").read_bytes(), type=_Registry)
        for folder, name in registry.projects.items():
            if place.name in (name, hashlib.sha256(os.fsencode(folder)).hexdigest()):
                return folder
    return None
