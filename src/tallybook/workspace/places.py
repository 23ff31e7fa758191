"""Where snapshots, workspaces and the files that ship with Tallybook are."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from tallybook_collectors import InputError

CONFIG = "tallybook.toml"
STORE_HEAD = "head"
SNAPSHOT_VARIABLE = "TALLYBOOK_SNAPSHOT"
DEMOS = {"hackathon": "snapshots/demo", "agents": "snapshots/demo-agents", "bills": "snapshots/demo-bills"}
DEMOS |= {"trials": "snapshots/demo-trials"}


def user_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:  # ~name, for no such user, is an ordinary name
        return Path(text)


def find_workspace() -> Path | None:
    """The nearest folder with a `tallybook.toml`, from the current one up."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / CONFIG).is_file()), None)


def data_folder() -> Path:
    import platformdirs

    return platformdirs.user_data_path("tallybook", appauthor=False)


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("tallybook", appauthor=False)


def config_folder() -> Path:
    import platformdirs

    return platformdirs.user_config_path("tallybook", appauthor=False)


def prices_file() -> Path:
    """The user's own rates, wherever no others are named. It need not exist."""
    return config_folder() / "prices.csv"


def rolling_snapshot() -> Path:
    return data_folder() / "snapshots" / "rolling"


def rolling_lock() -> Path:
    return data_folder() / "rolling.lock"


def is_store(folder: Path) -> bool:
    """Whether it is a rolling store, whole or not."""
    return any((folder / name).is_file() for name in (STORE_HEAD, f"{STORE_HEAD}.copy")) or any(
        folder.glob("*.segment")
    )


def choose_rolling(nanoseconds: int) -> None:
    """Have it count as made then, which decides whether it is the default. Merely reading it does not."""
    with suppress(OSError):
        _choice().touch()
        os.utime(_choice(), ns=(nanoseconds, nanoseconds))


def _choice() -> Path:
    return data_folder() / "rolling.chosen"


def snapshots_folder() -> Path:
    return (find_workspace() or data_folder()) / "snapshots"


def new_snapshot_path(now: datetime) -> Path:
    first = snapshots_folder() / f"{now:%Y-%m-%d_%H%M%S}"
    names = (first.with_name(f"{first.name}_{number}") if number > 1 else first for number in count(1))
    return next(path for path in names if not path.exists())


def snapshots_in(folder: Path) -> list[Path]:
    """Those with a manifest. A hidden folder is a draft."""
    from tallybook.snapshot.manifest import MANIFEST

    return [path.parent for path in folder.glob(f"*/{MANIFEST}") if not path.parent.name.startswith(".")]


def newest_snapshot(folder: Path, passed_over: Path | None = None) -> Path | None:
    """By the time of collection. A damaged manifest is an error, since an older snapshot would pass for it."""
    from tallybook.snapshot.manifest import read_manifest

    rolling = rolling_snapshot()
    stores = [rolling] if folder == rolling.parent and is_store(rolling) else []

    def made(path: Path) -> float:
        if path in stores:
            return _choice().stat().st_mtime if _choice().exists() else 0
        return read_manifest(path).created.timestamp()

    found = [*snapshots_in(folder), *stores]
    return max(
        [path for path in found if path != passed_over] or found, key=lambda path: (made(path), path.name), default=None
    )


def own_snapshot(prefers_collected: bool = False) -> Path | None:
    """The one made last. A workspace that has none yet takes the rolling store."""
    rolling = rolling_snapshot()
    newest = newest_snapshot(snapshots_folder(), rolling if prefers_collected else None)
    return newest or (rolling if is_store(rolling) or rolling in snapshots_in(rolling.parent) else None)


def default_snapshot(prefers_collected: bool = False) -> Path:
    """For a command given no snapshot. Someone who has only tried the demo can go on exploring that."""
    if found := own_snapshot(prefers_collected) or (
        None if find_workspace() else newest_snapshot(data_folder() / "demo")
    ):
        return found
    remedy = "Name one, make one with tallybook or tallybook collect, or try tallybook demo."
    raise InputError(f"There is no snapshot in {snapshots_folder()}.\n{remedy}")


def notebook_snapshot(demo: str, prepare: Callable[[], None]) -> tuple[Path, str]:
    """The snapshot that a notebook opens, and why that one. `prepare` runs before the user's own is looked for."""
    if demo not in DEMOS:
        raise InputError(f'There is no demo "{demo}".\nWrite one of: {", ".join(DEMOS)}.')
    if named := os.environ.get(SNAPSHOT_VARIABLE):
        return Path(named).expanduser(), f"named by {SNAPSHOT_VARIABLE}"
    # The project's own notebooks keep the demos' outputs, whatever is in the developer's home.
    if Path.cwd() != shipped("notebooks").resolve():
        prepare()
        if own := own_snapshot():
            place = "the workspace" if find_workspace() else "the data folder"
            return own, "this machine's agents" if own == rolling_snapshot() else f"the newest in {place}"
    return shipped(DEMOS[demo]), "the demo"


def shipped(name: str) -> Path:
    """A folder that the wheel holds inside the package, and a checkout at its top."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name
