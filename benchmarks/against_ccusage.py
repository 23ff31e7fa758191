"""Time Tallybook and ccusage in turn, as whole processes, on a synthetic Claude Code corpus. Linux only.

    python benchmarks/against_ccusage.py --ccusage PATH [--mb 500] [--runs 9] [--quick]

Without --quick, it also reads ten times the corpus and one transcript of 1.1 GB, which takes 6 GB of temporary
space. Every result is checked against the generator's truth. Exit status 1 means a missed target.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from processes import TALLYBOOK, peak_of_all, run

GENERATOR = Path(__file__).resolve().parents[2] / "shared" / "tools" / "make_claude_corpus.py"
ZONE = "Asia/Seoul"
BARE, DAILY = [*TALLYBOOK, "--tz", ZONE], [*TALLYBOOK, "daily"]
TARGETS = {
    "`tallybook`, nothing cached": 1.0,
    "`tallybook`, after one file has grown": 0.4,
    "`tallybook daily`": 0.2,
    "`tallybook daily`, its cached answers deleted": None,
}
COLUMNS = {
    "api_calls": "calls",
    "input": "uncached_input_tokens",
    **{kind: f"{kind}_tokens" for kind in ("cache_read", "cache_write_5m", "cache_write_1h", "output")},
    "tool_calls": "tool_calls",
    "usd": "estimated_cost",
}


class Corpus(NamedTuple):
    home: Path
    truth: dict[str, Any]

    @property
    def snapshot(self) -> Path:
        return self.home / ".local/share/tallybook/snapshots/rolling"

    def seconds(self, command: list[str]) -> float:
        return run(command, self.home, self.home)[0]

    def forget(self, *folders: str) -> None:
        for folder in folders:
            shutil.rmtree(self.home / folder, ignore_errors=True)

    def first(self) -> float:
        self.forget(".local", ".cache")
        return self.seconds(BARE)

    def megabytes(self) -> float:
        self.forget(".local", ".cache")
        return peak_of_all(BARE, self.home, self.home)

    def grow(self) -> None:
        """Add a prompt to the transcript of the median size."""
        files = sorted(self.home.glob(".claude/projects/*/*.jsonl"), key=lambda file: file.stat().st_size)
        file = files[len(files) // 2]
        line = {"type": "user", "uuid": str(uuid.uuid4()), "sessionId": file.stem, "message": {"content": "Go on."}}
        with file.open("a") as stream:
            print(json.dumps(line | {"timestamp": self.truth["args"]["end"]}), file=stream)

    def check(self) -> None:
        command = [*DAILY, str(self.snapshot), "--format", "json"]
        printed = subprocess.run(command, env={"HOME": str(self.home)}, capture_output=True, check=True).stdout
        days = {row["day"]: row for row in json.loads(printed)}
        for day, figures in self.truth["all"]["days"].items():
            for name, column in COLUMNS.items():
                if abs(days[day][column] - figures.get(name, 0)) > 1e-6:
                    sys.exit(f"wrong {column} on {day}: found {days[day][column]}, expected {figures.get(name, 0)}")


@contextmanager
def corpus(megabytes: int, files: int) -> Iterator[Corpus]:
    with tempfile.TemporaryDirectory() as scratch:
        sizes = ["--mb", str(megabytes), "--files", str(files), "--tz", ZONE, "--repo"]
        truth = json.loads(subprocess.check_output([sys.executable, GENERATOR, scratch, *sizes]))
        Path(scratch, ".gitconfig").write_text("[user]\nemail = dev@example.invalid\n")
        os.sync()  # so that writing the corpus out does not slow what is timed
        yield Corpus(Path(scratch), truth)


def side_by_side(data: Corpus, ccusage: str, runs: int) -> Iterator[tuple[str, float, float | None]]:
    """Each ratio is the median of the rounds' own, since a shared machine's speed drifts."""
    rounds = []
    for _ in range(runs + 1):
        times = [data.seconds([ccusage, "claude", "daily", "--offline", "--json", "-z", ZONE]), data.first()]
        data.grow()
        times += [data.seconds(BARE), data.seconds(DAILY)]
        data.check()
        data.forget(".cache")
        rounds.append([*times, data.seconds(DAILY)])
    peers, *ours = zip(*rounds[1:], strict=True)  # the first round fills the page cache
    print(f"| Run | Seconds | Ratio | Range | Target |\n| --- |{' ---: |' * 4}")
    print(f"| ccusage | {statistics.median(peers):.2f} | | | |")
    for (name, target), own in zip(TARGETS.items(), ours, strict=True):
        ratios = [mine / peer for mine, peer in zip(own, peers, strict=True)]
        ratio, spread = statistics.median(ratios), f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| {name} | {statistics.median(own):.2f} | {ratio:.2f} | {spread} | {target or ''} |", flush=True)
        yield f"ratio of {name}", ratio, target


def alone(data: Corpus, name: str) -> tuple[float, float, float]:
    """The first run's seconds and megabytes, and the snapshot's percentage of the corpus."""
    seconds, peak = statistics.median(data.first() for _ in range(3)), max(data.megabytes() for _ in range(2))
    data.check()
    size = data.truth["corpus"]["bytes"]
    share = 100 * sum(file.stat().st_size for file in data.snapshot.iterdir()) / size
    print(f"| {name} | {size / 1e6:,.0f} MB | {seconds:.2f} | {peak:.0f} MB | {share:.2f}% |", flush=True)
    return seconds, peak, share


def join_transcripts(data: Corpus) -> None:
    first, *others = sorted(data.home.glob(".claude/projects/*/*.jsonl"))
    with first.open("ab") as stream:
        for other in [*others, *data.home.glob(".claude/projects/*/*/subagents/*.jsonl")]:
            stream.write(other.read_bytes())
            other.unlink()
    os.sync()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ccusage", required=True, type=Path, help="the program of ccusage@20.0.24")
    parser.add_argument("--mb", type=int, default=500)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if missing := [path for path in (GENERATOR, options.ccusage) if not path.exists()]:
        parser.error(f"{missing[0]} is absent")
    with corpus(options.mb, 2 * options.mb) as data:
        results = list(side_by_side(data, str(options.ccusage.absolute()), options.runs))
        print(f"\n| Corpus | Size | Seconds | Peak memory | Snapshot |\n| --- |{' ---: |' * 4}")
        seconds, peak, share = alone(data, f"{2 * options.mb:,} files")
    results += [("memory", peak, 400), ("the snapshot's percentage", share, 2)]
    if not options.quick:
        with corpus(10 * options.mb, 20 * options.mb) as data:
            longer, peak, _ = alone(data, f"{20 * options.mb:,} files")
        results += [("memory at ten times the size", peak, 1000), ("time at ten times the size", longer / seconds, 11)]
        with corpus(1100, 2000) as data:
            join_transcripts(data)
            alone(data, "One transcript")
    misses = [f"Missed: {what} is {value:.2f}, over {most}" for what, value, most in results if most and value > most]
    print("\n".join(["", *(misses or ["Every target is met."])]))
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
