"""Ask git about one repository, in a way that changes nothing and runs nothing that the repository names."""

import os
import re
import subprocess
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from tallybook_collectors.base import Context, InputError
from tallybook_collectors.records import Instant

LOG = ("log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")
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
        self.common = common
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

    def own_addresses(self) -> set[str]:
        """The address that git would put on a commit here, and what `.mailmap` makes of it. It never guesses one."""
        settings = ("-c", "user.useConfigOnly=true", "-c", "user.name=-")
        with self.stream(*settings, "var", "GIT_AUTHOR_IDENT", allow=128) as output:
            identity = output.read().decode(errors="replace").rpartition(">")[0]
        if not identity.partition("<")[2]:
            return set()
        mapped = self.ask("check-mailmap", "--", f"{identity}>").decode(errors="replace")
        return {address.casefold() for address in re.findall("<(.+?)>", f"{identity}> {mapped}")}

    def state_files(self) -> list[Path]:
        """Those that decide what is read here, beside the refs."""
        entries = self.ask("config", "--list", "--show-origin", "--null").split(b"\0")[::2]
        settings = {Path(os.fsdecode(entry[5:])) for entry in entries if entry.startswith(b"file:")}
        shared = (self.common / name for name in ("packed-refs", "shallow", "reftable"))
        return [self._git_dir / "HEAD", self._git_dir / "reftable", *shared, *sorted(settings)]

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

    def times(self, *revisions: str, paths: Sequence[str] = ()) -> Generator[tuple[Instant, bytes]]:
        """Committer time and id of what `git rev-list` reaches."""
        with self.stream("--literal-pathspecs", "rev-list", "--timestamp", *revisions, "--", *paths) as lines:
            for line in lines:
                seconds, sha = line.split()
                yield int(seconds) * 1_000_000, sha

    def authorship(self, *revisions: str) -> Iterator[tuple[Instant, bytes, str]]:
        """The same, with the author as `.mailmap` has it and as written."""
        with self.stream(*LOG, "--format=%ct %H %aN <%aE> %an <%ae>", *revisions, "--") as lines:
            for line in lines:
                seconds, sha, author = line.split(b" ", 2)
                yield int(seconds or 0) * 1_000_000, sha, author.decode(errors="replace").casefold()

    def elsewhere(self, tip: str | None) -> list[tuple[Instant, Instant, str]]:
        """Committer time, author time and id of what only other refs and reflogs reach, as far as they can be read."""
        beyond = ["--not", tip] if tip else []
        with self.stream(*LOG, "--format=%ct %at %H", "--all", "--reflog", *beyond, "--", allow=128) as lines:
            rows = [line.decode().split() for line in lines]
        return [(int(row[0]) * 1_000_000, int(row[1]) * 1_000_000, row[2]) for row in rows if len(row) == 3]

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


def tip_before(repo: Repo, head: str, context: Context) -> str | None:
    """Where HEAD stood at the cutoff: the first commit made before it, going back along first parents."""
    with closing(repo.times("--first-parent", head)) as line:
        return next((sha.decode() for at, sha in line if at < context.cutoff), None)
