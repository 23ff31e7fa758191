"""The rolling snapshot of bare `tallybook`: the one that is replaced, and that keeps what the agents delete."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from tallybook.collecting.collect import gather_rows
from tallybook.collecting.gather import Notify, Request, SourceReader
from tallybook.snapshot.manifest import DamagedSnapshot, Manifest, check_files, read_manifest, require_known_columns
from tallybook.snapshot.schema import TABLES
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.snapshot.writer import new_draft
from tallybook.workspace import cache
from tallybook_collectors.base import Context, InputError, instant
from tallybook_collectors.memory import Memory

_CACHE = "sources"
_GIT_IDENTITY = ("GIT_CONFIG", "GIT_AUTHOR_EMAIL", "XDG_CONFIG_HOME")


def exists(folder: Path) -> bool:
    return folder.exists() or _set_aside(folder).exists()


def update(folder: Path, request: Request, context: Context, notify: Notify) -> None:
    """Call it with the lock held. History is kept in the snapshot itself, so the cache decides no figure."""
    aside = _set_aside(folder)
    if aside.exists() and not folder.exists():  # an update was killed between its two renames
        aside.rename(folder)
    shutil.rmtree(aside, ignore_errors=True)
    earlier, memory = None, Memory()
    if manifest := _opened(folder):
        known, sums = cache.load(_CACHE, _circumstances(manifest)) or ({}, {})
        earlier, memory = StoredSnapshot(folder, manifest, sums), Memory(known)
        # A clock that was set back must not push rows out.
        context = replace(context, cutoff=max(context.cutoff, instant(manifest.cutoff)))

    def make_way(old: Path) -> None:
        old.rename(aside)

    with new_draft(folder, make_way) as draft:
        manifest = gather_rows(SourceReader(draft, notify), request, replace(context, memory=memory), earlier)
        sums = {name: draft.sums(name) for name in TABLES}
    shutil.rmtree(aside, ignore_errors=True)
    cache.save(_CACHE, _circumstances(manifest), (memory.kept, sums))


def _opened(folder: Path) -> Manifest | None:
    if not folder.exists() or not any(folder.iterdir()):
        return None
    try:
        manifest = read_manifest(folder)
        check_files(folder, manifest)
    except DamagedSnapshot as error:
        faults = "\n".join(error.faults)
        raise InputError(
            f"{faults}\nIt may hold sessions that the agents have deleted, so it is left as it is. "
            "Restore it from a backup, or move it away to begin again."
        ) from error
    require_known_columns(folder, manifest)
    return manifest


def _set_aside(folder: Path) -> Path:
    return folder.resolve().with_name(f".{folder.name}-replaced")


def _circumstances(manifest: Manifest) -> object:
    """The cache speaks of one snapshot's rows."""
    identity = sorted(pair for pair in os.environ.items() if pair[0].startswith(_GIT_IDENTITY))
    return manifest.created.timestamp(), [resource.hash for resource in manifest.resources], identity
