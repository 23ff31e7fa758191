"""Choose what a collection keeps from the snapshots in its folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import structs

from tallybook.gather import Gathered, Order, Tell, place_of
from tallybook.places import snapshots_in
from tallybook.snapshot.draft import Earlier
from tallybook.snapshot.history import carry_over, sessions_within
from tallybook.snapshot.manifest import Damaged, SourceKind, check_files, read_manifest
from tallybook_collectors.base import Context, InputError
from tallybook_collectors.records import Instant
from tallybook_collectors.sql import one_of, within


class History:
    """The snapshots of the same stores, without any that another has all of. Those that reach furthest come first."""

    def __init__(self, folder: Path, gathered: Gathered, order: Order, cutoff: Instant) -> None:
        self._draft, self._order = gathered.draft, order
        self._places = {place for places in gathered.places.values() for place in places}
        self._places |= {place_of(kind, path.resolve()) for kind, paths in order.searched.items() for path in paths}
        self.snapshots: list[Earlier] = []
        self.sources: list[SourceKind] = []
        self.supersedes: set[str] = set()
        covered: set[str] = set()
        found = _snapshots(folder, gathered.tell)
        for one in sorted(found, key=lambda one: (min(one.manifest.window.stop, cutoff), one.manifest.created))[::-1]:
            if one.manifest.places & self._places and one.manifest.identity not in covered:
                self.snapshots.append(_checked(one))
                covered.update(one.manifest.supersedes)

    def join(self, context: Context) -> None:
        for one in self.snapshots:
            manifest, window = one.manifest, context.window
            is_whole = manifest.places <= self._places and not self._order.projects
            conditions = sessions_within(one, window, self._places)
            shared = (structs.replace(kind, places=sorted(self._places & {*kind.places})) for kind in manifest.sources)
            self.sources += (kind for kind in shared if kind.places and kind.holds == "sessions")
            found = [kind for kind in manifest.sources if kind.is_found]
            if found and self._order.finds_repositories and not context.authors:
                conditions |= self._repositories(one, conditions["sessions"], window, is_whole)
                self.sources += found
                found = []
            carry_over(self._draft, one, conditions, window)
            if is_whole and not found and window.start <= manifest.window.start < manifest.window.stop <= window.stop:
                self.supersedes.update([manifest.identity, *manifest.supersedes])

    def _repositories(self, one: Earlier, sessions: str, window: range, is_whole: bool) -> dict[str, str]:
        """A repository is no longer found once it, or the last session that worked in it, has been deleted."""
        if self._order.projects:
            sessions += f" and {one_of('lower(project)', map(str.lower, self._order.projects))}"
        repos = "true" if is_whole else f"repo in (select project from {one.rows('sessions')} where {sessions})"
        commits = f"{repos} and {within('committed_at', window)}"
        others = f"{repos} and {within('authored_at', window)}"
        states = f"sha in (select sha from {one.rows('commits')} where {commits})"
        return {"repositories": repos, "commits": commits, "commit_states": states, "other_commits": others}


def joined_sources(kinds: Iterable[SourceKind]) -> list[SourceKind]:
    joined: dict[str, SourceKind] = {}
    for kind in kinds:
        known = joined.get(kind.kind, kind)
        places, is_found = sorted({*known.places, *kind.places}), known.is_found and kind.is_found
        joined[kind.kind] = SourceKind(kind.kind, kind.holds, places, is_found)
    return [joined[name] for name in sorted(joined)]


def _snapshots(folder: Path, tell: Tell) -> Iterator[Earlier]:
    for path in snapshots_in(folder):
        try:
            manifest = read_manifest(path)
        except (InputError, OSError):
            if (path / "messages.parquet").exists():
                tell(f"{path} cannot be opened, so no history is kept from it.")
        else:
            yield Earlier(path, manifest)


def _checked(one: Earlier) -> Earlier:
    try:
        check_files(one.folder, one.manifest)
    except Damaged as error:
        remedy = "It may hold history that the agent has deleted. Restore it, move it away, or collect with --fresh."
        raise InputError("\n".join([*error.faults, remedy])) from error
    return one
