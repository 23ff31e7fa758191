"""The files that a new workspace begins with."""

import shutil
from pathlib import Path

from tallybook.workspace.places import CONFIG, shipped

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
