"""A workspace: a folder with `tallybook.toml`, whose keys stand in for the flags of `collect`, `check` and `report`."""

from datetime import time
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tallybook.basics.intents import SECTIONS, read_intents
from tallybook.workspace.places import CONFIG, user_path
from tallybook.workspace.toml import read_toml
from tallybook_collectors.base import InputError
from tallybook_collectors.registry import SOURCES

_REPEATED = ("only-model", "exchange", "agent", "project", "author", *(source.name for source in SOURCES))
_SINGLE = ("cutoff", "since", "tz", "out", "prices", "deadline", "budget", "lang", "billing-tz", "person")
_PATHS = ("out", "prices", *(source.name for source in SOURCES))
_Text = Annotated[str, msgspec.Meta(pattern=r"\A\s*[^\s\0][^\0]*\Z")]
_KEYS: dict[str, tuple[Any, str]] = dict.fromkeys(("fresh", "keep-names"), (bool, "true or false"))
_KEYS |= dict.fromkeys(_SINGLE, (_Text, "one text in quotes"))
_KEYS |= dict.fromkeys(_REPEATED, (list[_Text], "text in quotes, or a list of such texts"))


def read_settings(workspace: Path) -> dict[str, Any]:
    """The keys as the command line would give them, with paths made absolute. The headed tables are `intents`."""
    path = workspace / CONFIG
    content = read_toml(path, "Put text in straight quotes, and a Windows path in single ones: git = 'C:\\code\\shop'")
    settings: dict[str, Any] = {}
    for written, value in content.items():
        key = written.casefold().replace("_", "-")
        if key in SECTIONS:
            settings.setdefault("intents", []).extend(read_intents(path, written, value))
            continue
        if key not in _KEYS:
            hints = {"billing": "billing-tz", "zone": "tz", "rate": "exchange", "currenc": "exchange"}
            hints |= dict.fromkeys(("cap", "turn", "setting", "intend"), "it under [levels.NAME] or [purposes.NAME]")
            hinted = [name for word, name in hints.items() if word in key and (word != "billing" or "zone" in key)]
            close = hinted or get_close_matches(key, _KEYS) or [f"one of {', '.join(sorted(_KEYS))}"]
            raise InputError(f'{path}: there is no key "{written}".\nWrite {close[0]}.')
        given = [value] if key in _REPEATED and not isinstance(value, list) else value
        given = f"{value:.4f}" if key == "budget" and type(value) in (int, float) else given
        try:  # A date becomes text; a time of day alone does not.
            settings[key] = given = msgspec.convert(msgspec.to_builtins(given, builtin_types=[time]), _KEYS[key][0])
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, key {written}: {value!r} cannot be used.\nWrite {_KEYS[key][1]}.") from error
        if key in _PATHS:
            paths = [str(workspace / user_path(text)) for text in (given if key in _REPEATED else [given])]
            settings[key] = paths if key in _REPEATED else paths[0]
    return settings
