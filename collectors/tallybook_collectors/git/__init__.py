"""Git: the commits that a repository's tip at the cutoff reaches, by committer time. See `docs/git.md`."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from tallybook_collectors.base import SECOND, Batch, Context, Note, Skipped
from tallybook_collectors.git.repository import Repo
from tallybook_collectors.names import project_name
from tallybook_collectors.records import Commit, CommitState, Repository

_CHUNK = 5000
_LOG = ("log", "--no-walk=unsorted", "--stdin", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")
_LINE_COUNTS = (
    *("--shortstat", "--root", "--no-ext-diff", "--no-textconv", "--diff-merges=off", "--no-relative"),
    *("--diff-algorithm=myers", "--find-renames", "-l1000", "--ignore-submodules=none", "--submodule=short"),
    f"-O{os.devnull}",
)
_ENTRY = re.compile(
    rb"\0(\w+) (\d+) (\d{0,11})\d* ([^\n]*)\n"
    rb"(?:\s*\d+ files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?\(-\))?)?"
)


def collect(paths: Sequence[Path], context: Context) -> Iterator[Batch]:
    """Read each repository from its tip. A commit that several hold counts once, as pushed if any pushed it.

    Raises InputError if a repository cannot be read; no rows always means no commits.
    """
    repos = [(project_name(str(repo.folder), context.home) or "", repo) for repo in map(Repo, paths)]
    pushed: dict[bytes, bool | None] = {}
    kept: list[bytes] = []
    read: dict[tuple[str, str | None], Repository] = {}
    for name, repo in sorted(repos, key=lambda pair: (bool(pair[1].shallow_edge or pair[1].is_partial), pair[0])):
        head = repo.head()
        tip = head if repo.revision or head is None else _tip(repo, head, context)
        has_remote = repo.tracks_remote
        later = _merged_later(repo, head, tip, context) if head and head != tip else 0
        read[name, tip] = Repository(name, tip, bool(repo.shallow_edge), has_remote, later)
        yield from _notes(repo, head)
        if tip is None:
            continue

        history = list(repo.times(tip))
        yield Skipped("commit without a usable date", sum(at <= 0 for at, _ in history))
        window = context.window
        shas = [sha for at, sha in history if at > 0 and at in window]
        new = [sha for sha in shas if sha not in pushed]
        unpushed = {sha for _, sha in repo.times(tip, "--not", "--remotes")} if has_remote else set()
        for sha in shas:
            pushed[sha] = (pushed.get(sha) or sha not in unpushed) if has_remote else pushed.get(sha)

        # Counting lines is what takes the time, so the commits are shared out among several gits.
        workers = min(4, os.cpu_count() or 1)
        size = min(_CHUNK, max(200, -(-len(new) // workers)))
        chunks = [new[start : start + size] for start in range(0, len(new), size)]
        pool = ThreadPoolExecutor(workers)
        try:
            for index, commits in enumerate(pool.map(partial(_commits, repo, name, context.authors), chunks), 1):
                kept += (commit.sha.encode() for commit in commits)
                context.progress("commits", min(index * size, len(new)), len(new))
                yield commits
        finally:
            pool.shutdown(cancel_futures=True)
    if context.authors and pushed and not kept:
        yield Note(f"None of the {len(pushed):,} commits is by {' or '.join(context.authors)}.")
    yield [CommitState(sha.decode(), pushed[sha]) for sha in kept]
    yield list(read.values())


def _tip(repo: Repo, head: str, context: Context) -> str | None:
    """Where HEAD stood at the cutoff: the first commit made before it, going back along first parents."""
    with closing(repo.times("--first-parent", head)) as line:
        return next((sha.decode() for at, sha in line if at < context.cutoff), None)


def _merged_later(repo: Repo, head: str, tip: str | None, context: Context) -> int:
    shas = [sha for at, sha in repo.times(head, *([f"^{tip}"] if tip else [])) if at in context.window]
    return len(_commits(repo, "", context.authors, shas)) if context.authors and shas else len(shas)


def _notes(repo: Repo, head: str | None) -> Iterator[Note]:
    if head is None:
        yield Note(f"{repo.path} has no commits yet.")
    if repo.shallow_edge:
        yield Note(f"{repo.path} is a shallow clone, so older commits are missing; git fetch --unshallow gets them.")
    if repo.is_partial:
        yield Note(f"{repo.path} is a partial clone, so its lines added and removed are unknown.")


def _commits(repo: Repo, name: str, authors: Sequence[str], shas: list[bytes]) -> list[Commit]:
    counted = not repo.is_partial
    form = f"--format=%x00%H %ct %at {'%aN <%aE> %an <%ae>' if authors else ''}"
    with tempfile.TemporaryFile() as listed:
        listed.write(b"\n".join(chain(shas, [b""])))
        listed.seek(0)
        with repo.stream(*_LOG, form, *(_LINE_COUNTS if counted else ()), given=listed) as output:
            entries = _ENTRY.findall(output.read())
    wanted = [author.casefold() for author in authors]
    commits = []
    for sha, committed, authored, author, added, removed in entries:
        if wanted and not any(who in author.decode(errors="replace").casefold() for who in wanted):
            continue
        # A shallow clone shows its oldest commits as adding every line.
        lines = (int(added or 0), int(removed or 0)) if counted and sha not in repo.shallow_edge else (None, None)
        authored_at = int(authored) * SECOND if authored else None
        commits.append(Commit(name, sha.decode(), int(committed) * SECOND, authored_at, *lines))
    return commits
