"""Every commit of a repository, with what its branches hold and what its reflogs say was rewritten."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from tallybook_collectors.base import SECOND
from tallybook_collectors.records import Instant
from tallybook_collectors.repos.repository import LOG, SHA, Repo

_REWRITE = re.compile(r"commit \(amend\)|(rebase|pull)[^:]*(\(finish\)|finished)|filter-branch")
_REFLOGS = ("--walk-reflogs", "--format=%H %gD %gs", "--ignore-missing", "--all")


class Node(NamedTuple):
    committed_at: Instant
    authored_at: Instant
    parents: tuple[str, ...]
    tree: str
    subject: int
    """A checksum."""
    is_own: bool


class Move(NamedTuple):
    sha: str
    reason: str


class Graph:
    def __init__(self, repo: Repo, authors: Collection[str]) -> None:
        self.nodes = dict(_nodes(repo, authors))
        self.tip: str | None = None
        self._remotes: dict[str, str] = {}
        heads = [file.read_text(errors="replace").strip() for file in repo.head_files() if file.is_file()]
        local = [head for head in heads if SHA.fullmatch(head)]
        listed = repo.ask("for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", "refs/heads", "refs/remotes")
        for line in listed.decode(errors="replace").split("\n")[:-1]:
            sha, name, mark = line.split(" ", 2)
            if name.startswith("refs/heads/"):
                local.append(sha)
                self.tip = sha if mark == "*" else self.tip
            elif not name.endswith("/HEAD"):
                self._remotes[name] = sha
        self.tip = self.tip or next(iter(local), None)
        self.local, self.pushed = self.reach(local), self.reach(self._remotes.values())
        self._moves = _moves(repo) if self.nodes else {}

    def reach(self, tips: Iterable[str | None], stop: Collection[str] = ()) -> set[str]:
        reached: set[str] = set()
        waiting = list(filter(None, tips))
        while waiting:
            if (sha := waiting.pop()) in self.nodes and sha not in reached and sha not in stop:
                reached.add(sha)
                waiting += self.nodes[sha].parents
        return reached

    def cherry_picks(self) -> set[str]:
        """One that could be fast-forwarded is the original itself."""
        moves = (move for moves in self._moves.values() for move in moves)
        return {sha for sha, reason in moves if re.match(r"cherry-pick: (?!fast-forward$)|commit \(cherry-", reason)}

    def rewrites(self) -> Iterator[tuple[set[str], set[str]]]:
        """What each amend or rebase took off a branch and put on it, oldest first, leaving out what branches hold."""
        for ref, moves in self._moves.items():
            for place, (old, new) in enumerate(pairwise(moves), 2):
                if new.reason.startswith("reset:") and moves[place:] and self._is_redone(old.sha, moves[place]):
                    new = moves[place]
                elif not _REWRITE.match(new.reason):
                    continue
                if old.sha in self.local:
                    is_undone = any(one.sha == old.sha and one.reason.startswith("reset:") for one in moves[place:])
                    if is_undone and old.sha not in self.reach([new.sha]):
                        yield self.reach([new.sha], self.local) - self.pushed, set()
                    continue
                added = self.reach([new.sha], self.local)
                removed = self.reach([old.sha], self.local) - added
                if removed & self.pushed:  # the branch's own copy on a remote is merely behind
                    own = ref.removeprefix("refs/heads/")
                    others = (sha for name, sha in self._remotes.items() if name.split("/", 3)[-1] != own)
                    removed -= self.reach(others, self.local)
                yield removed, added

    def _is_redone(self, sha: str, move: Move) -> bool:
        """Whether what a reset undid was committed again, which is how many people amend or squash."""
        old, new = self.nodes.get(sha), self.nodes.get(move.sha)
        is_alike = old and new and (old.tree == new.tree or old.subject == new.subject)
        return bool(is_alike) and move.reason.startswith("commit")


def _nodes(repo: Repo, authors: Collection[str]) -> Iterator[tuple[str, Node]]:
    shape = "--format=%H%x00%ct%x00%at%x00%P%x00%T%x00%aN <%aE> %an <%ae>%x00%s"
    with repo.stream(*LOG, shape, "--ignore-missing", "--all", "--reflog", "--") as lines:
        for line in lines:
            sha, committed, authored, parents, tree, author, subject = line.decode(errors="replace").split("\0", 6)
            is_own = any(who in author.casefold() for who in authors)
            times = (int(time) * SECOND if time.isdigit() and len(time) < 12 else 0 for time in (committed, authored))
            yield sha, Node(next(times), next(times), (*parents.split(),), tree, zlib.crc32(subject.encode()), is_own)


def _moves(repo: Repo) -> dict[str, list[Move]]:
    """Of each branch and HEAD, oldest first."""
    with repo.stream(*LOG, *_REFLOGS, "--", allow=128) as lines:
        entries = [line.decode(errors="replace").rstrip("\n").split(" ", 2) for line in lines]
    moves: dict[str, list[Move]] = defaultdict(list)
    for sha, selector, reason in reversed(entries):
        ref = selector.partition("@{")[0]
        if ref.startswith("refs/heads/") or not ref.startswith("refs/"):
            moves[ref].append(Move(sha, reason))
    return moves
