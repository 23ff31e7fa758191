"""Time `tallybook collect` as a whole process against the plain way to read the same source.

    python benchmarks/collect.py [hermes] [hermes-full-log] [git] [--scale 0.1] [--runs 3]

Sources are synthetic and made in a temporary folder (2 GB at full size). Exit status 1 means a missed target.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tallybook
from processes import TALLYBOOK, run
from synthetic import DEFAULT_LOG_CALLS, write_git, write_hermes

MAX_MEGABYTES = 500
MAX_GROWTH = 11  # for ten times the size
FETCH = """
import sqlite3, sys
for row in sqlite3.connect('state.db').execute(f'select {sys.argv[1]} from messages'):
    pass
"""
USED_COLUMNS = "id, session_id, role, content, tool_calls, tool_call_id, finish_reason, timestamp, compacted"


class Case(NamedTuple):
    """The target is set against the first baseline. The second does less, and is shown for comparison."""

    flag: str
    size: int
    write: Callable[[Path, int], Counter[str]]
    baselines: list[list[str]]
    max_ratio: float


FETCHES = [[sys.executable, "-c", FETCH, columns] for columns in ("*", USED_COLUMNS)]
LOGS = [["git", "log", "--format=%H %ct %at", *more] for more in (["--shortstat"], [])]
CASES = {
    "hermes": Case("--hermes", 3_000_000, partial(write_hermes, log_calls=DEFAULT_LOG_CALLS), FETCHES, 6),
    "hermes-full-log": Case("--hermes", 3_000_000, partial(write_hermes, log_calls=None), FETCHES, 6),
    "git": Case("--git", 100_000, write_git, LOGS, 1.5),
}


def measure(case: Case, size: int, runs: int) -> tuple[list[float], float]:
    """Median seconds for Tallybook and for each baseline, and Tallybook's highest peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        home, source, out = Path(scratch), Path(scratch, "source"), Path(scratch, "snapshot")
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory would start from this process's
            truth = pool.submit(case.write, source, size).result()
        ours = [*TALLYBOOK, "collect", case.flag, ".", "--tz", "UTC", "--out", str(out)]
        rounds = []
        for _ in range(runs):
            shutil.rmtree(out, ignore_errors=True)
            rounds.append([run(command, source, home) for command in (ours, *case.baselines)])
        with ProcessPoolExecutor(1) as pool:
            found = pool.submit(totals, out, list(truth)).result()
    if found != truth:
        sys.exit(f"wrong totals: found {found}, expected {dict(truth)}")
    medians = [statistics.median(seconds for seconds, _ in results) for results in zip(*rounds, strict=True)]
    return medians, max(results[0][1] for results in rounds)


def totals(snapshot: Path, names: list[str]) -> dict[str, int]:
    return tallybook.open(snapshot).row(f"select {', '.join(names)} from totals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Case | Size | Tallybook | Peak memory | Baseline | Ratio | Lighter baseline | Ratio |")
    print(f"| --- |{' ---: |' * 7}")
    misses = []
    for name in options.cases:
        case, times = CASES[name], []
        for size in (int(case.size * options.scale / 10), int(case.size * options.scale)):
            (ours, plain, lighter), peak = measure(case, size, options.runs)
            against = " | ".join(f"{seconds:.2f} s | {ours / seconds:.2f}" for seconds in (plain, lighter))
            print(f"| {name} | {size:,} | {ours:.2f} s | {peak:.0f} MB | {against} |", flush=True)
            times.append(ours)
        limits = {
            "ratio": (ours / plain, case.max_ratio),
            "memory": (peak, MAX_MEGABYTES),
            "growth": (times[1] / times[0], MAX_GROWTH),
        }
        misses += [
            f"{name}: {what} is {value:.2f}, over {limit}" for what, (value, limit) in limits.items() if value > limit
        ]
    print("\n".join(f"Missed: {miss}" for miss in misses) or "Every target is met.")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
