"""Time `findings` on synthetic runs that all write the same files at once in one checkout, as a whole process.

    python benchmarks/collisions.py

Exit status 1 means a missed target.
"""

import resource
import sys
import tempfile
from pathlib import Path
from random import Random

from processes import TALLYBOOK, run
from tallybook.demo.agents import WRITERS
from tallybook.demo.agents.script import Run, Step, Turn, new_id
from tallybook_collectors.base import SECOND

SIZES, FILES, START = (40, 1000, 4000), 5, 1_790_000_000 * SECOND


def parallel_run(rng: Random) -> Run:
    began = START + rng.randrange(10 * SECOND)
    steps = []
    for file in range(FILES):
        at = began + (file + 1) * 20 * SECOND
        steps.append(Step(new_id(rng, at), at, 100, 0, 0, 10, 0, "edit", False, at + SECOND, target=f"{file}.py"))
    made = Run(new_id(rng, began), "claude-code", "shop", "claude-sonnet-4-6", None, began)
    made.turns.append(Turn(new_id(rng, began), began, steps))
    return made


def measure(size: int, folder: Path) -> tuple[int, float, float]:
    """Findings, processor seconds and megabytes."""
    rng = Random(size)
    WRITERS["claude-code"](folder / "store", [parallel_run(rng) for _ in range(size)])
    run([*TALLYBOOK, "collect", "--claude-code", "store", "--out", "out"], folder, folder)
    count = "import tallybook; print(len(tallybook.open('out').rows('from findings').dicts()), file=open('n', 'w'))"
    before = processor_seconds()
    _, megabytes = run([sys.executable, "-c", count], folder, folder)
    return int((folder / "n").read_text()), processor_seconds() - before, megabytes


def processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    print("| Runs | Findings | Processor seconds | Memory |\n| --: | --: | --: | --: |")
    results = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            results.append(result := measure(size, Path(folder)))
        print("| {:,} | {:,} | {:.2f} | {:.0f} MB |".format(size, *result))
    is_linear = all(
        large <= small * SIZES[-1] / SIZES[-2] for small, large in zip(results[-2][1:], results[-1][1:], strict=True)
    )
    sys.exit(0 if is_linear and all(result[0] <= size for size, result in zip(SIZES, results, strict=True)) else 1)


if __name__ == "__main__":
    main()
