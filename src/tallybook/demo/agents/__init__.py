"""The second demo: three weeks of four agents on four projects."""

from pathlib import Path
from random import Random

from tallybook.collect import Order
from tallybook.demo.agents import claude_code, codex, gemini_cli, opencode
from tallybook.demo.agents.script import CUTOFF, PROJECTS, ZONE, Run, write_script
from tallybook.demo.git_history import write_repository
from tallybook_collectors.base import Context

CREDIT = "Synthetic data: the sessions are invented, and say nothing of the real agents."
WRITERS = {
    "claude-code": claude_code.write,
    "codex": codex.write,
    "gemini-cli": gemini_cli.write,
    "opencode": opencode.write,
}
_SEED = 20260927


def write_sources(sources: Path) -> tuple[Order, Context]:
    rng = Random(_SEED)
    return write_runs(sources, write_script(rng), rng), Context(CUTOFF, ZONE)


def write_runs(sources: Path, runs: list[Run], rng: Random) -> Order:
    for agent, write in WRITERS.items():
        write(sources / agent, [run for run in runs if run.agent == agent])
    (sources / "code").mkdir()
    for project in PROJECTS:
        commits = sorted(at for run in runs if run.project == project for at in run.commits)
        write_repository(sources / "code" / project, commits, rng)
    paths = {agent: [sources / agent] for agent in WRITERS} | {"git": [sources / "code" / name for name in PROJECTS]}
    return Order(paths)
