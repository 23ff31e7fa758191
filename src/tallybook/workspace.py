"""A workspace: a folder with `tallybook.toml`, whose keys stand in for the flags of `collect`, `check` and `report`."""

import shutil
import tomllib
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tallybook.intents import SECTIONS, read_intents
from tallybook.places import CONFIG, shipped, user_path
from tallybook_collectors.base import InputError
from tallybook_collectors.registry import SOURCES

_REPEATED = ("only-model", "exchange", "agent", "project", "author", *(source.name for source in SOURCES))
_SINGLE = ("cutoff", "since", "tz", "out", "prices", "deadline", "budget", "lang", "billing-tz")
_PATHS = ("out", "prices", *(source.name for source in SOURCES))
_FILES = {
    CONFIG: """\
# Each key stands in for the flag of the same name; a flag that is given wins.
# Paths are relative to this file. Remove the # before the lines that you need.

# The agents and their repositories are found by themselves. To keep only some of the work:
# agent = ["claude-code", "codex"]
# project = ["my-project"]

# Or name the sources, which turns the finding off:
# claude-code = ["~/.claude"]
# hermes = ["~/.hermes"]
# git = ["~/code/my-project"]
# author = ["me@example.com"]

billing = ["billing.csv"]
prices = "prices.csv"
# billing-tz = "UTC"
# exchange = ["1 USD = 1390 KRW"]

# With a cutoff, every collection gives the same numbers.
# cutoff = "2026-09-17T02:00"
# since = "2026-09-07"
# tz = "Asia/Seoul"

# Rules for `tallybook check`, whose verdicts the report shows too.
# only-model = ["solar-pro4"]
# deadline = "2026-09-16T23:59"
# budget = "50 USD"

# A service's own traces, and scores for its runs.
# otel = ["traces"]
# honcho = ["honcho"]
# scores = ["scores.csv"]

# The settings that its calls should run with, for `tallybook check`, and turn caps. Headings go last in this file.
# [purposes.recall]
# model = "gpt-5.4-mini"
# [levels.low]
# output-cap = 8192
# turn-cap = 5
""",
    "billing.csv": "date,cost,category,note\n",
    "prices.csv": "model,input,cached_input,output\n",
}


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


def init_workspace(folder: Path) -> dict[Path, bool]:
    """Each file of a workspace, and whether it was written. One that exists is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    written = {folder / name: not (folder / name).exists() for name in _FILES}
    for path, is_new in written.items():
        if is_new:
            path.write_text(_FILES[path.name], encoding="utf-8")
    return written | copy_notebooks(folder / "notebooks")


def copy_notebooks(folder: Path) -> dict[Path, bool]:
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    for notebook in sorted(shipped("notebooks").glob("[0-9]*.ipynb")):
        written[folder / notebook.name] = is_new = not (folder / notebook.name).exists()
        if is_new:
            shutil.copyfile(notebook, folder / notebook.name)
    return written
