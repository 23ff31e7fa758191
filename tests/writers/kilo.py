"""Store runs as Kilo does, in the tables that it shares with OpenCode."""

from pathlib import Path

from tallybook.demo.agents import opencode
from tallybook.demo.agents.script import Run


def write(folder: Path, runs: list[Run]) -> None:
    opencode.write(folder, runs)
    (folder / "opencode.db").replace(folder / "kilo.db")
