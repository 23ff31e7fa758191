"""The demo: seeded, synthetic sources that the real collectors then read."""

import shutil
import sqlite3
from datetime import timedelta
from pathlib import Path
from random import Random

from tallybook.collect import Order, collect
from tallybook.demo import published
from tallybook.demo.git_history import write_git_history
from tallybook.demo.hermes_home import write_hermes_home
from tallybook.demo.script import write_script
from tallybook.snapshot.manifest import MANIFEST, read_manifest
from tallybook_collectors.base import Context, InputError, Progress, instant

SEED = 20260917
_MARKER = "SYNTHETIC.txt"


def build_demo(name: str, out: Path, progress: Progress) -> Path:
    """Write `out/sources` and `out/snapshot`, and return the latter. Only an earlier demo is replaced."""
    sources, snapshot = out / "sources", out / "snapshot"
    earlier = {
        sources: (sources / _MARKER).is_file(),
        snapshot: (snapshot / MANIFEST).is_file() and read_manifest(snapshot).synthetic,
    }
    for folder, is_demo in earlier.items():
        if folder.exists() and not is_demo:
            raise InputError(f"{folder}: already exists, and is not from a demo.\nGive --out another folder.")
    for folder in filter(Path.exists, earlier):
        shutil.rmtree(folder)

    sources.mkdir(parents=True)
    (sources / _MARKER).write_text(f"{published.CREDIT}\nThe next demo replaces this folder.\n", encoding="utf-8")
    rng = Random(SEED)
    try:
        write_hermes_home(sources / "hermes", write_script(rng))
    except sqlite3.OperationalError as error:
        raise InputError(f"{sources}: cannot be written: {error}.\nFree some space, or give another --out.") from error
    write_git_history(sources / "hackathon", rng)
    (sources / "billing.csv").write_text(_bill(), encoding="utf-8")
    rates = ",".join([published.MODEL, *published.LIST_PRICES])
    (sources / "prices.csv").write_text(f"model,input,cached_input,output\n{rates}\n", encoding="utf-8")
    paths = {"hermes": [sources / "hermes"], "git": [sources / "hackathon"], "billing": [sources / "billing.csv"]}
    order = Order(paths, sources / "prices.csv", synthetic=published.CREDIT)
    collect(order, Context(instant(published.CUTOFF), published.ZONE, progress=progress), snapshot)
    return snapshot


def _bill() -> str:
    first, last = published.DAYS[0].day, published.DAYS[-1].day
    days = [f"{day.day},{day.billed}," for day in published.DAYS]
    categories = [f"{first}..{last},{cost},{name}" for name, cost in published.CATEGORIES.items()]
    return "\n".join(["date,cost,category", *days, f"{last + timedelta(1)},0.04,", *categories, ""])
