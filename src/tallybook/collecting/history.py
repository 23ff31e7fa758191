"""Choose what a collection keeps from the snapshots in its folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import structs

from tallybook.collecting.gather import Notify, Request, SourceReader, place_of
from tallybook.snapshot.history import carry_over, sessions_within
from tallybook.snapshot.manifest import DamagedSnapshot, SourceKind, check_files, read_manifest
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.workspace.places import snapshots_in
from tallybook_collectors.base import Context, InputError
from tallybook_collectors.common.sql import one_of, within
from tallybook_collectors.records import Instant


class History:
    """The snapshots of the same stores, without any that another has all of. Those that reach furthest come first."""

    def __init__(self, folder: Path, reader: SourceReader, request: Request, cutoff: Instant) -> None:
        self._draft, self._request = reader.draft, request
        self._places = {place for places in reader.places.values() for place in places}
        self._places |= {place_of(kind, path.resolve()) for kind, paths in request.searched.items() for path in paths}
        self.snapshots: list[StoredSnapshot] = []
        self.sources: list[SourceKind] = []
        self.supersedes: set[str] = set()
        covered: set[str] = set()
        found = _snapshots(folder, reader.notify)
        for one in sorted(found, key=lambda one: (min(one.manifest.window.stop, cutoff), one.manifest.created))[::-1]:
            if one.manifest.places & self._places and one.manifest.identity not in covered:
                self.snapshots.append(_checked(one))
                covered.update(one.manifest.supersedes)

    def join(self, context: Context) -> None:
        for one in self.snapshots:
            manifest, window = one.manifest, context.window
            is_whole = manifest.places <= self._places and not self._request.projects
            conditions = sessions_within(one, window, self._places)
            shared = (structs.replace(kind, places=sorted(self._places & {*kind.places})) for kind in manifest.sources)
            self.sources += (kind for kind in shared if kind.places and kind.holds == "sessions")
            found = [kind for kind in manifest.sources if kind.is_found]
            if found and self._request.finds_repositories and not context.authors:
                conditions |= self._repositories(one, conditions["sessions"], window, is_whole)
                self.sources += found
                found = []
            carry_over(self._draft, one, conditions, window)
            if is_whole and not found and window.start <= manifest.window.start < manifest.window.stop <= window.stop:
                self.supersedes.update([manifest.identity, *manifest.supersedes])

    def _repositories(self, one: StoredSnapshot, sessions: str, window: range, is_whole: bool) -> dict[str, str]:
        """A repository is no longer found once it, or the last session that worked in it, has been deleted."""
        if self._request.projects:
            sessions += f" and {one_of('lower(project)', map(str.lower, self._request.projects))}"
        repos = "true" if is_whole else f"repo in (select project from {one.rows('sessions')} where {sessions})"
        commits = f"{repos} and {within('committed_at', window)}"
        others = f"{repos} and {within('authored_at', window)}"
        states = f"sha in (select sha from {one.rows('commits')} where {commits})"
        return {"repositories": repos, "commits": commits, "commit_states": states, "other_commits": others}


def union_of_sources(kinds: Iterable[SourceKind]) -> list[SourceKind]:
    joined: dict[str, SourceKind] = {}
    for kind in kinds:
        known = joined.get(kind.kind, kind)
        places, is_found = sorted({*known.places, *kind.places}), known.is_found and kind.is_found
        joined[kind.kind] = SourceKind(kind.kind, kind.holds, places, is_found)
    return [joined[name] for name in sorted(joined)]


def _snapshots(folder: Path, notify: Notify) -> Iterator[StoredSnapshot]:
    for path in snapshots_in(folder):
        try:
            manifest = read_manifest(path)
        except (InputError, OSError):
            if (path / "messages.parquet").exists():
                notify(f"{path} cannot be opened, so no history is kept from it.")
        else:
            yield StoredSnapshot(path, manifest)


def _checked(one: StoredSnapshot) -> StoredSnapshot:
    try:
        check_files(one.folder, one.manifest)
    except DamagedSnapshot as error:
        remedy = "It may hold history that the agent has deleted. Restore it, move it away, or collect with --fresh."
        raise InputError("\n".join([*error.faults, remedy])) from error
    return one
