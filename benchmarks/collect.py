"""Time `tallybook collect` as a whole process against the plain way to read the same source.

    python benchmarks/collect.py [hermes] [hermes-full-log] [git] [--scale 0.1] [--runs 3]

Sources are synthetic and made in a temporary folder (2 GB at full size). Exit status 1 means a missed target.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tallybook
from synthetic import DEFAULT_LOG_CALLS, write_git, write_hermes

MAX_MEGABYTES = 500
MAX_GROWTH = 11  # for ten times the size
FETCH = """
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1] + '/state.db').execute('select * from messages'):
    pass
"""


class Case(NamedTuple):
    flag: str
    size: int
    write: Callable[[Path, int], Counter[str]]
    baseline: list[str]
    max_ratio: float


PYTHON_FETCH = [sys.executable, "-c", FETCH, "."]
CASES = {
    "hermes": Case("--hermes", 3_000_000, partial(write_hermes, log_calls=DEFAULT_LOG_CALLS), PYTHON_FETCH, 6),
    "hermes-full-log": Case("--hermes", 3_000_000, partial(write_hermes, log_calls=None), PYTHON_FETCH, 6),
    "git": Case("--git", 100_000, write_git, ["git", "log", "--shortstat", "--format=%H %ct %at"], 1.5),
}


def run(command: list[str], folder: Path, home: Path) -> tuple[float, float]:
    """Seconds, and the largest process's peak megabytes."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(process.communicate()[1].decode())
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(case: Case, size: int, runs: int) -> tuple[float, float, float]:
    """Median seconds for the baseline and for Tallybook, and Tallybook's highest peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        home, source, out = Path(scratch), Path(scratch, "source"), Path(scratch, "snapshot")
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory would start from this process's
            truth = pool.submit(case.write, source, size).result()
        command = [
            sys.executable,
            "-m",
            "tallybook",
            "collect",
            case.flag,
            ".",
            "--tz",
            "UTC",
            "--out",
            str(out),
        ]
        plain, ours = [], []
        for _ in range(runs):
            shutil.rmtree(out, ignore_errors=True)
            plain.append(run(case.baseline, source, home)[0])
            ours.append(run(command, source, home))
        with ProcessPoolExecutor(1) as pool:
            found = pool.submit(totals, out, list(truth)).result()
        if found != truth:
            sys.exit(f"wrong totals: found {found}, expected {dict(truth)}")
    return (
        statistics.median(plain),
        statistics.median(seconds for seconds, _ in ours),
        max(peak for _, peak in ours),
    )


def totals(snapshot: Path, names: list[str]) -> dict[str, int]:
    return tallybook.open(snapshot).row(f"select {', '.join(names)} from totals")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Case | Size | Baseline | Tallybook | Ratio | Peak memory |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    misses = []
    for name in options.cases:
        case, times = CASES[name], []
        for size in (int(case.size * options.scale / 10), int(case.size * options.scale)):
            plain, ours, peak = measure(case, size, options.runs)
            print(
                f"| {name} | {size:,} | {plain:.2f} s | {ours:.2f} s | {ours / plain:.2f} | {peak:.0f} MB |",
                flush=True,
            )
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
