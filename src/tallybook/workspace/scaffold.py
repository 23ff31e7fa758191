"""The files that a new workspace begins with."""

from pathlib import Path

from tallybook.workspace.notebooks import update_notebooks
from tallybook.workspace.places import CONFIG
from tallybook_collectors.registry import AGENTS, Machine

_PLACES = "\n".join(f'# {one.name} = ["{one.places(Machine(Path("~"), {}))[0].as_posix()}"]' for one in AGENTS)
_FILES = {
    CONFIG: f"""\
# Each key stands in for the flag of the same name; a flag that is given wins.
# Paths are relative to this file. Remove the # before the lines that you need.

# The agents and their repositories are found by themselves. To keep only some of the work:
# agent = ["{AGENTS[0].name}", "{AGENTS[1].name}"]
# project = ["my-project"]

# Or name the sources, which turns the finding off:
{_PLACES}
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


def init_workspace(folder: Path) -> dict[Path, str]:
    """Each file of a workspace, and what was done with it. One that exists is kept, but for an outdated notebook."""
    folder.mkdir(parents=True, exist_ok=True)
    actions = {folder / name: "kept" if (folder / name).exists() else "wrote" for name in _FILES}
    for path, action in actions.items():
        if action == "wrote":
            path.write_text(_FILES[path.name], encoding="utf-8")
    return actions | update_notebooks(folder / "notebooks")
