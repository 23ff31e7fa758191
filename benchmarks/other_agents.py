"""Time Tallybook and ccusage in turn, as whole processes, on a large synthetic store of each agent.

    python benchmarks/other_agents.py --ccusage PATH [--agent NAME] [--mb 200] [--runs 5]

Times are wall / processor seconds. Claude Code is there as the measure for Cline, which ccusage does not read.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from exactness import KINDS, answer
from large_stores import Store
from processes import TALLYBOOK, run
from tallybook_collectors.registry import AGENTS, Source

PEER_MEGABYTES = {"cline": 0, "openclaw": 20}
"""The most that ccusage is given. Its time on OpenClaw's database grows with the square of the size, or faster."""
Times = tuple[float, float]


def timed(command: list[str], home: Path) -> Times:
    before, seconds, after = os.times(), run(command, home, home)[0], os.times()
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def first_and_update(store: Store, home: Path) -> tuple[Times, Times]:
    for folder in (".local/share/tallybook", ".cache"):
        shutil.rmtree(home / folder, ignore_errors=True)
    first = timed(TALLYBOOK, home)
    store.grow()
    return first, timed(TALLYBOOK, home)


def medians(rounds: list[Times]) -> str:
    return " / ".join(f"{median(times):.2f}" for times in zip(*rounds, strict=True))


def measure(agent: Source, ccusage: Path, home: Path, megabytes: int, runs: int) -> list[str]:
    """Each ratio is the median of the rounds' own, since a shared machine's speed drifts."""
    store, has_peer = Store(agent, home, megabytes), megabytes <= PEER_MEGABYTES.get(agent.name, megabytes)
    peer = [str(ccusage.absolute()), agent.name.partition("-")[0], "daily", "--offline", "--json"]
    os.sync()  # so that writing the store out does not slow what is timed
    rounds = [(timed(peer, home) if has_peer else (0, 0), *first_and_update(store, home)) for _ in range(runs + 1)]
    peers, *ours = map(list, zip(*rounds[1:], strict=True))  # the first round fills the page cache
    days = answer([*TALLYBOOK, "--format", "json"], home)
    if (found := sum(day[f"{kind}_tokens"] or 0 for day in days for kind in KINDS)) != store.tokens:
        sys.exit(f"wrong tokens for {agent.title}: found {found:,}, expected {store.tokens:,}")
    cells = [agent.title, f"{store.megabytes:.0f}"]
    if not has_peer:
        return [*cells, "", "", medians(ours[0]), "", medians(ours[1]), ""]
    cells += [f"{answer(peer, home)['totals']['totalTokens'] / store.tokens:.0%}", medians(peers)]
    for own in ours:
        cells += [medians(own), medians([(a / c, b / d) for (a, b), (c, d) in zip(own, peers, strict=True)])]
    return cells


def main() -> None:
    agents = {agent.name: agent for agent in AGENTS if agent.name != "hermes"}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ccusage", required=True, type=Path, help="the program of ccusage@20.0.24")
    parser.add_argument("--agent", action="append", choices=agents)
    parser.add_argument("--mb", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print(f"| Agent | MB | ccusage's tokens | ccusage | First run | Ratio | Update | Ratio |\n| --- |{' ---: |' * 7}")
    for name in options.agent or agents:
        with tempfile.TemporaryDirectory() as scratch:
            cells = measure(agents[name], options.ccusage, Path(scratch), options.mb, options.runs)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
