"""A workspace: a folder with `tallybook.toml`, whose keys stand in for the flags of `collect`, `check` and `report`."""

import tomllib
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tallybook.basics.intents import SECTIONS, read_intents
from tallybook.workspace.places import CONFIG, user_path
from tallybook_collectors.base import InputError
from tallybook_collectors.registry import SOURCES

_REPEATED = ("only-model", "exchange", "agent", "project", "author", *(source.name for source in SOURCES))
_SINGLE = ("cutoff", "since", "tz", "out", "prices", "deadline", "budget", "lang", "billing-tz")
_PATHS = ("out", "prices", *(source.name for source in SOURCES))


def read_settings(workspace: Path) -> dict[str, Any]:
    """The keys as the command line would give them, with paths made absolute. The headed tables are `intents`."""
    path = workspace / CONFIG
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text.\nSave it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        remedy = "Put text in straight quotes, and a Windows path in single ones: git = 'C:\\code\\shop'"
        raise InputError(f"{path}: is not valid TOML: {error}.\n{remedy}") from error
    settings: dict[str, Any] = {}
    for written, value in content.items():
        key = written.casefold().replace("_", "-")
        if key in SECTIONS:
            settings.setdefault("intents", []).extend(read_intents(path, written, value))
            continue
        if key == "fresh":
            if not isinstance(value, bool):
                raise InputError(f"{path}, key {written}: {value!r} cannot be used.\nWrite true or false.")
            settings[key] = value
            continue
        if key not in (*_REPEATED, *_SINGLE):
            known = sorted((*_REPEATED, *_SINGLE, "fresh"))
            hints = {"billing": "billing-tz", "zone": "tz", "rate": "exchange", "currenc": "exchange"}
            hints |= dict.fromkeys(("cap", "turn", "setting", "intend"), "it under [levels.NAME] or [purposes.NAME]")
            hinted = [name for word, name in hints.items() if word in key and (word != "billing" or "zone" in key)]
            close = hinted or get_close_matches(key, known)
            raise InputError(
                f'{path}: there is no key "{written}".\nWrite {close[0] if close else "one of " + ", ".join(known)}.'
            )
        given = value if isinstance(value, list) and key in _REPEATED else [value]
        texts = [item.isoformat() if isinstance(item, date) else item for item in given]
        texts = [f"{value:.4f}"] if key == "budget" and type(value) in (int, float) else texts
        if not all(isinstance(text, str) and text.strip() and "\0" not in text for text in texts):
            wanted = "text in quotes, or a list of such texts" if key in _REPEATED else "one text in quotes"
            raise InputError(f"{path}, key {written}: {value!r} cannot be used.\nWrite {wanted}.")
        if key in _PATHS:
            texts = [str(workspace / user_path(text)) for text in texts]
        settings[key] = texts if key in _REPEATED else texts[0]
    return settings
