"""The rolling store's commits: your own, on any branch, each counted once and kept. See `docs/sources/git.md`."""

import os
from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from tallybook_collectors.base import Context, InputError, Note, Skipped
from tallybook_collectors.common.folders import repository_at
from tallybook_collectors.memory import Stamp, stamp_of
from tallybook_collectors.records import Commit, CommitState, Instant, OtherCommit, Repository
from tallybook_collectors.repos.git.graph import Graph
from tallybook_collectors.repos.git.history import NO_ADDRESS, UNDATED, UNREADABLE, clone_notes, wanted_authors
from tallybook_collectors.repos.git.line_counts import counted_commits
from tallybook_collectors.repos.git.versions import Version, counted
from tallybook_collectors.repos.repository import Repo


class Clone(Struct, frozen=True):
    """A repository with its worktrees, as it was last read."""

    watched: tuple[bytes, ...] = ()
    stamp: str = ""
    row: Repository | None = None
    live: frozenset[str] = frozenset()
    rewritten: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    skipped: tuple[tuple[str, int], ...] = ()


class Ledger(Struct):
    """What must be kept between runs. `msgspec.msgpack` can store it."""

    versions: dict[str, Version] = {}
    others: dict[str, tuple[str, Instant, Instant]] = {}
    clones: dict[bytes, Clone] = {}
    authors: dict[str, frozenset[str]] = {}
    """All that have been yours in each project."""
    due: Instant | None = None
    """The time of the first commit that lay beyond the cutoff. With a later cutoff there is more to say."""


class Update(NamedTuple):
    state: Ledger
    commits: list[Commit]
    commit_states: list[CommitState]
    other_commits: list[OtherCommit]
    repositories: list[Repository]
    notes: list[Note]
    skipped: list[Skipped]
    is_changed: bool
    """Whether the state differs. If not, neither do the rows."""
    watched: list[Path]
    stamp: Stamp
    """`stamp_of(watched)` from before the reading. While that holds, and until `state.due`, nothing is new."""


def update_commits(found: Mapping[Path, str], context: Context, earlier: Ledger | None = None) -> Update:
    """`found` gives each repository's project. One that has not changed costs no git call."""
    earlier = earlier or Ledger()
    state = Ledger(*map(copy, structs.astuple(earlier)))
    present: dict[bytes, Stamp] = {}
    watched: list[Path] = []
    stamp: Stamp = ()
    for path, project in sorted(found.items()):
        common = repository_at(path).common
        if not common or not (common / "HEAD").is_file():
            watched.append(path / ".git")
            stamp += stamp_of(watched[-1:])
        elif (key := os.fsencode(common)) not in present:
            present[key] = _refresh(state, key, path, project, context)
            watched += _paths(state.clones[key])
            stamp += present[key]
    for key in state.clones.keys() - present.keys():
        state.clones[key] = Clone(row=state.clones[key].row, rewritten=state.clones[key].rewritten)
    times = [*(one.committed_at for one in state.versions.values()), *(one[1] for one in state.others.values())]
    state.due = min((at for at in times if at >= context.cutoff), default=None)
    clones = [state.clones[key] for key in present]
    notes = [Note(text) for clone in clones for text in clone.notes]
    skipped = [Skipped(*pair) for clone in clones for pair in clone.skipped]
    rows = _rows(state, context.window)
    return Update(state, *rows, _repositories(state), notes, skipped, state != earlier, watched, stamp)


def ledger_of(
    commits: Iterable[Commit], states: Iterable[CommitState], others: Iterable[OtherCommit], rows: Iterable[Repository]
) -> Ledger:
    """The state that goes on from a snapshot's rows."""
    pushed = {state.sha: state.pushed for state in states}
    versions = {
        one.sha: Version(
            one.repo, one.committed_at, one.authored_at, None, (), one.insertions, one.deletions, pushed.get(one.sha)
        )
        for one in commits
    }
    elsewhere = {one.sha: (one.repo, one.committed_at, one.authored_at) for one in others}
    return Ledger(versions, elsewhere, {b"%d" % place: Clone(row=row) for place, row in enumerate(rows)})


def _paths(clone: Clone) -> list[Path]:
    return [Path(os.fsdecode(path)) for path in clone.watched]


def _refresh(state: Ledger, key: bytes, path: Path, project: str, context: Context) -> Stamp:
    clone = state.clones.get(key, Clone())
    if clone.stamp == repr(stamp := stamp_of(_paths(clone))):
        return stamp
    watched = [Path(os.fsdecode(key))]
    try:
        repo = Repo(path)
        stamp = stamp_of(watched := repo.state_files(context.home))
        clone = structs.replace(_read(state, repo, project, clone, context), stamp=repr(stamp))
    except (InputError, OSError) as error:
        notes, stamp = (str(error).partition("\n")[0],), stamp_of(watched)
        clone = structs.replace(clone, stamp="", notes=notes, skipped=((UNREADABLE, 1),))
    state.clones[key] = structs.replace(clone, watched=tuple(map(os.fsencode, watched)))
    return stamp


def _read(state: Ledger, repo: Repo, project: str, clone: Clone, context: Context) -> Clone:
    authors = state.authors.get(project, frozenset()).union(wanted_authors(repo, context))
    if not authors:
        return structs.replace(clone, notes=(NO_ADDRESS.format(repo.path),), skipped=())
    graph = Graph(repo, authors)
    nodes, on_branches, has_remote = graph.nodes, graph.local | graph.pushed, repo.tracks_remote
    own = {sha for sha, node in nodes.items() if sha in state.versions or (node.is_own and sha in on_branches)}
    rewritten = set(clone.rewritten - graph.local)
    for removed, added in graph.rewrites():
        if removed & own:
            rewritten |= removed & own
            own.update(sha for sha in added if nodes[sha].is_own)
    undated = {sha for sha in own if nodes[sha].committed_at <= 0}
    versions, picks = {}, graph.cherry_picks()
    for sha in sorted(own - undated):
        node, known = nodes[sha], state.versions.get(sha) or Version(project, 0, None)
        versions[sha] = Version(
            project if known.subject is None else known.project,
            node.committed_at,
            node.authored_at or None,
            node.subject,
            node.parents or known.parents,
            known.insertions,
            known.deletions,
            pushed=(known.pushed or sha in graph.pushed) if has_remote else known.pushed,
            is_cherry_pick=known.is_cherry_pick or sha in picks,
        )
    uncounted = [sha.encode() for sha, one in versions.items() if one.insertions is None and not repo.is_partial]
    for commits in counted_commits(repo, project, uncounted, context.progress):
        for one in commits:
            versions[one.sha] = structs.replace(versions[one.sha], insertions=one.insertions, deletions=one.deletions)
    state.authors[project] = authors
    state.versions.update(versions)
    for sha in nodes.keys() - graph.reach([graph.tip]) - own:
        state.others.setdefault(sha, (project, nodes[sha].committed_at, nodes[sha].authored_at))
    return Clone(
        row=Repository(project, graph.tip, bool(repo.shallow_edge), has_remote, 0),
        live=frozenset(own & on_branches),
        rewritten=frozenset(rewritten),
        notes=tuple(clone_notes(repo, graph.tip)),
        skipped=((UNDATED, len(undated)),) if undated else (),
    )


def _rows(state: Ledger, window: range) -> tuple[list[Commit], list[CommitState], list[OtherCommit]]:
    versions = {sha: one for sha, one in state.versions.items() if one.committed_at in window}
    live = {sha for clone in state.clones.values() for sha in clone.live}
    rewritten = {sha for clone in state.clones.values() for sha in clone.rewritten}
    chosen = {sha: versions[sha] for sha in sorted(counted(versions, live, rewritten))}
    others = state.others | {
        sha: (one.project, one.committed_at, one.authored_at or one.committed_at) for sha, one in versions.items()
    }
    return (
        [Commit(v.project, sha, v.committed_at, v.authored_at, v.insertions, v.deletions) for sha, v in chosen.items()],
        [CommitState(sha, one.pushed) for sha, one in chosen.items()],
        [
            OtherCommit(project, sha, committed_at, authored_at)
            for sha, (project, committed_at, authored_at) in sorted(others.items())
            if sha not in chosen and committed_at in window
        ],
    )


def _repositories(state: Ledger) -> list[Repository]:
    """One that is gone stays until its project has another."""
    present = {clone.row.repo for clone in state.clones.values() if clone.row and clone.watched}
    rows = (
        one.row for _, one in sorted(state.clones.items()) if one.row and (one.watched or one.row.repo not in present)
    )
    return list({(row.repo, row.tip): row for row in rows}.values())
