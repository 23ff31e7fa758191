"""Run the collectors into a draft."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import cast

from tallybook.basics.scope import fold_name
from tallybook.collecting.prices import load_library
from tallybook.collecting.projects import Earlier, Projects
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.manifest import SourceKind, place_of
from tallybook.snapshot.projects import first_sessions, name_projects, restore_files, stored_checkouts, stored_commits
from tallybook.snapshot.stored import StoredSnapshot
from tallybook_collectors.base import (
    Batch,
    Context,
    HostedRun,
    Note,
    ProjectFolders,
    Skipped,
    SpoolFile,
    StoreSessions,
    TypedScore,
)
from tallybook_collectors.common.sql import one_of
from tallybook_collectors.records import ExchangeRate, SessionSource, TurnCap, Usage
from tallybook_collectors.registry import SOURCES, Source

Notify = Callable[[str], None]

[GIT] = (source for source in SOURCES if source.holds == "commits")


@dataclass(frozen=True)
class Request:
    """What to collect. `sources` are paths by kind."""

    sources: Mapping[str, Sequence[Path]]
    prices: Path | None = None
    projects: Sequence[str] = ()
    finds_repositories: bool = False
    synthetic: str | None = None
    keeps_history: bool = False
    exchange_rates: Sequence[ExchangeRate] = ()
    searched: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """Where discovery looked. A store that was once there has a history, though it is gone."""
    turn_caps: Sequence[TurnCap] = ()
    keeps_names: bool = False
    person: str | None = None
    usual_places: Collection[Path] = ()
    """Of every agent, resolved. Whatever lies there is the same store as before."""


@dataclass
class SourceReader:
    draft: Draft
    notify: Notify
    wants_library: bool = False
    paths: dict[str, Sequence[Path]] = field(default_factory=dict)
    places: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    agent_folders: dict[str, Path] = field(default_factory=dict)
    """By their places."""
    found_repositories: bool = False
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)
    worked: set[ProjectFolders] = field(default_factory=set)
    grades: list[TypedScore] = field(default_factory=list)
    hosted_runs: list[HostedRun] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)

    @property
    def kinds(self) -> list[SourceKind]:
        return [
            SourceKind(one.name, one.holds, sorted(self.places[one.name]), one is GIT and self.found_repositories)
            for one in SOURCES
            if one.name in self.paths
        ]

    def read(self, request: Request, context: Context) -> None:
        """All but the repositories, whose names depend on the sessions."""
        for source in sorted(SOURCES, key=lambda source: bool(source.also_stores)):
            if source is not GIT and (paths := request.sources.get(source.name)):
                self.run(source, paths, context)
                if source.holds == "money":
                    self.places[source.name].update(place_of(source.name, path.resolve()) for path in paths)

    def name_projects(self, context: Context, snapshots: Sequence[StoredSnapshot]) -> Projects:
        """Replace the sessions' folders. One whose repository has gone stays where the snapshots have it."""
        draft, checkouts, commits = self.draft, {}, defaultdict(set)
        for snapshot in reversed(snapshots):
            checkouts.update(stored_checkouts(draft, snapshot))
            for project, sha in stored_commits(draft, snapshot, context.cutoff):
                commits[project].add(sha)
        projects = Projects(context.home, context.cutoff, None, Earlier(checkouts, commits))
        projects.learn(firsts := first_sessions(draft))
        if lost := [folder for folder in checkouts if not projects.found([folder])]:
            for snapshot in reversed(snapshots):
                restore_files(draft, snapshot, one_of("project", lost), keeps_own=True)
        name_projects(draft, {folder: projects.checkout(folder) for folder in firsts})
        return projects

    def read_repositories(self, request: Request, context: Context, projects: Projects) -> None:
        if named := request.sources.get(GIT.name):
            from tallybook_collectors.repos.repository import split_revision

            tops = {path: split_revision(path)[0] for path in named}
            names = projects.named(tops.values())
            self.run_git({path: names[top] for path, top in tops.items()}, context)
        if request.finds_repositories and (found := self.repositories(projects, request.projects, context)):
            self.run_git(found, replace(context, is_discovered=True))
            self.found_repositories = True
            if "repositories" not in self.tables:
                del self.paths[GIT.name]

    def run_git(self, projects: Mapping[Path, str], context: Context) -> None:
        from tallybook_collectors.repos.git import collect

        self.paths[GIT.name] = list(projects)
        self._take(GIT, collect(list(projects), context, projects))

    def run(self, source: Source, paths: Sequence[Path], context: Context) -> None:
        self.paths[source.name] = paths
        hosted = [run for run in self.hosted_runs if run.host == source.name]
        self._take(source, source.collector()(paths, replace(context, hosted_runs=hosted, spool=self.draft.scratch)))

    def _take(self, source: Source, batches: Iterable[Batch]) -> None:
        for batch in batches:
            if isinstance(batch, Note):
                self.notify(batch.text)
            elif isinstance(batch, Skipped):
                self.skipped[source.name, batch.reason] += batch.records
            elif isinstance(batch, ProjectFolders):
                self.worked.add(batch)
            elif isinstance(batch, HostedRun):
                self.hosted_runs.append(batch)
            elif isinstance(batch, TypedScore):
                self.grades.append(batch)
            elif isinstance(batch, StoreSessions):
                self.places[source.name].add(place := place_of(source.name, batch.place))
                self.agent_folders |= {} if source.is_service else {place: batch.place}
                self.draft.add([SessionSource(key, place) for key in batch.session_ids])
            elif isinstance(batch, SpoolFile):
                self.draft.add_spooled(batch)
                self._saw(batch.table)
            elif batch:
                for call in cast(Sequence[Usage], batch) if isinstance(batch[0], Usage) else ():
                    call.agent = source.name
                self.draft.add(batch)
                self._saw(batch[0].table)

    def repositories(self, projects: Projects, only: Sequence[str], context: Context) -> dict[Path, str]:
        folders = {each: {*each.folders, *filter(None, [each.project])} for each in self.worked}
        found = projects.found(chain(*folders.values()))  # all, so that `only` changes no name
        if wanted := set(map(fold_name, only)):
            chosen = (each for each in folders if fold_name(projects.checkout(each.project)[0] or "") in wanted)
            found = {path: name for path, name in found.items() if fold_name(name) in wanted} | projects.found(
                chain(*map(folders.__getitem__, chosen))
            )
        if listed := sorted(set(found.values())):
            names = ", ".join(listed[:5]) + (f" and {len(listed) - 5} more" if listed[5:] else "")
            self.notify(f"Found {'git':<12} {names} ({'by --author' if context.authors else 'your own commits'})")
        return found

    def _saw(self, table: str) -> None:
        self.tables.add(table)
        if table == "model_usage" and self.wants_library:
            self.wants_library = False
            self.draft.meanwhile(load_library)
