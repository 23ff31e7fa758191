"""Commits with their lines added and removed, which is what takes the time."""

import os
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

from tallybook_collectors.base import SECOND, Progress
from tallybook_collectors.records import Commit
from tallybook_collectors.repos.repository import LOG, Repo

_CHUNK = 5000
_LINE_COUNTS = (
    *("--shortstat", "--root", "--no-ext-diff", "--no-textconv", "--diff-merges=off", "--no-relative"),
    *("--diff-algorithm=myers", "--find-renames", "-l1000", "--ignore-submodules=none", "--submodule=short"),
    f"-O{os.devnull}",
)
_ENTRY = re.compile(
    rb"\0(\w+) (\d+) (\d{0,11})\d*\n"
    rb"(?:\s*\d+ files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?\(-\))?)?"
)


def counted_commits(repo: Repo, name: str, shas: list[bytes], progress: Progress) -> Iterator[list[Commit]]:
    """The work is shared out among several gits."""
    workers = min(4, os.cpu_count() or 1)
    size = min(_CHUNK, max(200, -(-len(shas) // workers)))
    chunks = [shas[start : start + size] for start in range(0, len(shas), size)]
    pool = ThreadPoolExecutor(workers)
    try:
        for index, commits in enumerate(pool.map(partial(_commits, repo, name), chunks), 1):
            progress("commits", min(index * size, len(shas)), len(shas))
            yield commits
    finally:
        pool.shutdown(cancel_futures=True)


def _commits(repo: Repo, name: str, shas: list[bytes]) -> list[Commit]:
    counted = not repo.is_partial
    options = ("--no-walk=unsorted", "--stdin", "--format=%x00%H %ct %at", *(_LINE_COUNTS if counted else ()))
    with tempfile.TemporaryFile() as listed:
        listed.write(b"\n".join(chain(shas, [b""])))
        listed.seek(0)
        with repo.stream(*LOG, *options, given=listed) as output:
            entries = _ENTRY.findall(output.read())
    commits = []
    for sha, committed, authored, added, removed in entries:
        # A shallow clone shows its oldest commits as adding every line.
        lines = (int(added or 0), int(removed or 0)) if counted and sha not in repo.shallow_edge else (None, None)
        authored_at = int(authored) * SECOND if authored else None
        commits.append(Commit(name, sha.decode(), int(committed) * SECOND, authored_at, *lines))
    return commits
