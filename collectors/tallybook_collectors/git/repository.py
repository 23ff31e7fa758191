"""Ask git about one repository, in a way that changes nothing and runs nothing that the repository names."""

import os
import subprocess
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from tallybook_collectors.base import InputError
from tallybook_collectors.records import Instant

_OPTIONS = ("--no-pager", "--no-replace-objects", "--no-optional-locks")
_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    # Attributes name diff drivers, and a later edit of them would change the line counts of old commits.
    "core.bare=true",
    f"core.attributesFile={os.devnull}",
    "attr.tree=",
    "core.bigFileThreshold=512m",
)
_ENVIRONMENT = {
    # A partial clone would otherwise fetch what it lacks, through whatever transport its config names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_FLUSH": "0",
}
_REMEDY = "Give --git a repository's top folder, or REPO@REV to read it from a revision."


class Repo:
    """A repository named as `PATH` or `PATH@REV`: an ordinary or bare one, or a linked worktree."""

    def __init__(self, named: Path) -> None:
        try:
            from git import Git
        except ImportError as error:
            raise InputError(f"{named}: git is not installed, or not on PATH.\nInstall git, then try again.") from error
        self.path, self.revision = _split(named)
        self._git_dir = _git_dir(self.path).resolve()
        self._git = Git(self._git_dir if self._git_dir.is_dir() else self._git_dir.anchor)
        common = Path(os.fsdecode(self.ask("rev-parse", "--path-format=absolute", "--git-common-dir").strip()))
        self.folder = (
            common.parent if common.name in (".git", ".bare") else common.with_name(common.name.removesuffix(".git"))
        )
        shallow = common / "shallow"
        self.shallow_edge = set(shallow.read_bytes().split()) if shallow.is_file() else set()
        self._config = self.ask("config", "--local", "--includes", "--list").lower().splitlines()

    @property
    def is_partial(self) -> bool:
        return any(line.startswith(b"extensions.partialclone=") or b".promisor=true" in line for line in self._config)

    @property
    def tracks_remote(self) -> bool:
        """A bare clone has a remote but no record of what that holds."""
        fetches = any(line.startswith(b"remote.") and b":refs/remotes/" in line for line in self._config)
        return fetches or bool(self.ask("for-each-ref", "--count=1", "refs/remotes"))

    def head(self) -> str | None:
        """The commit that REV or HEAD names; None in a repository with no commits."""
        wanted = self.revision or "HEAD"
        with self.stream(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{wanted}^{{commit}}", allow=1
        ) as out:
            found = out.read().strip().decode()
        if not found and (self.revision or self.ask("for-each-ref", "--count=1", "refs/heads", "refs/remotes")):
            raise InputError(
                f"{self.path}: {wanted} names no commit that can be read.\n"
                f"Name a branch, tag or commit, as in --git {self.path}@main; git fsck finds damage."
            )
        return found or None

    def times(self, *revisions: str) -> Generator[tuple[Instant, bytes]]:
        """Committer time and id of what `git rev-list` reaches."""
        with self.stream("rev-list", "--timestamp", *revisions, "--") as lines:
            for line in lines:
                seconds, sha = line.split()
                yield int(seconds) * 1_000_000, sha

    def ask(self, *arguments: str) -> bytes:
        with self.stream(*arguments) as output:
            return output.read()

    @contextmanager
    def stream(self, *arguments: str, given: IO[bytes] | None = None, allow: int = 0) -> Iterator[IO[bytes]]:
        """Git's output as it comes. Leaving early by an exception stops git."""
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        command = [self._git.GIT_PYTHON_GIT_EXECUTABLE or "git", *_OPTIONS, *settings, f"--git-dir={self._git_dir}"]
        command += arguments
        running = self._git.execute(command, istream=cast(BinaryIO, given), as_process=True, env=_ENVIRONMENT)
        process = cast("subprocess.Popen[bytes]", cast(Any, running).proc)
        assert process.stdout and process.stderr
        with process, ThreadPoolExecutor(1) as pool:
            complaint = pool.submit(process.stderr.read)
            try:
                yield process.stdout
            except BaseException:
                process.kill()
                raise
            if process.wait() not in (0, allow):
                said = complaint.result().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("fatal: ")
                raise InputError(f"{self.path}: git cannot read it: {said}.\nCheck it with git fsck. {_REMEDY}")


def _split(named: Path) -> tuple[Path, str | None]:
    """A folder's own name may hold an @, so the longest part that exists is the path."""
    path = text = str(named)
    while not Path(path).exists():
        path, at, _ = path.rpartition("@")
        if not at or not path:
            raise InputError(f"{named}: no such folder.\n{_REMEDY}")
    revision = text[len(path) + 1 :].replace(os.sep, "/")
    return Path(path), revision or None


def _git_dir(path: Path) -> Path:
    if (path / ".git").exists():
        return path / ".git"
    if (path / "HEAD").is_file():
        return path
    top = next((parent for parent in path.resolve().parents if (parent / ".git").exists()), None)
    inside = f", though it lies inside the one at {top}" if top else ""
    raise InputError(f"{path}: is not a git repository{inside}.\n{_REMEDY}")
