"""The rolling store's rule for commits, step by step."""

import shutil
import subprocess
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import pytest

from stores import Git, at
from tallybook_collectors.base import SECOND, Context
from tallybook_collectors.memory import stamp_of
from tallybook_collectors.repos.git.ledger import Ledger, ledger_of, update_commits

LATER = "2026-09-20T00:00:00Z"


class Rolling:
    """Its state goes through a file's bytes each time."""

    def __init__(self, *paths):
        self.paths, self.saved, self.last = list(paths), None, None

    def __call__(self, cutoff="2026-10-01T00:00"):
        state = self.saved and msgspec.msgpack.decode(self.saved, type=Ledger)
        context = Context(int(at(cutoff)) * SECOND, ZoneInfo("UTC"), home=Path.home())
        self.last = update_commits(dict.fromkeys(self.paths, "shop"), context, state)
        assert not state or state == msgspec.msgpack.decode(self.saved, type=Ledger)
        self.saved = msgspec.msgpack.encode(self.last.state)
        return {commit.sha for commit in self.last.commits}

    @property
    def is_outdated(self):
        return stamp_of(self.last.watched) != self.last.stamp


@pytest.fixture
def rolling(repo, scratch_home):
    (scratch_home / ".gitconfig").write_text("[user]\nemail = ann@example.invalid\n")
    return Rolling(repo.path)


def head(repo):
    return repo("rev-parse", "HEAD")


def on_branch(repo, name, *days):
    repo("checkout", "-b", name)
    return [repo.commit(day, message=f"Day {day}") for day in days]


def with_remote(repo, tmp_path):
    repo("remote", "add", "origin", Git(tmp_path / "remote.git", "--bare").path)
    repo("push", "origin", "--all")


def test_own_commits_of_every_branch_stay_through_a_checkout_and_deletions(repo, rolling):
    own = {repo.commit(1, lines=3), *on_branch(repo, "side", 2, 3)}
    theirs = repo.commit(4, author="Bo")
    assert rolling() == own
    repo("checkout", "main")
    assert rolling() == own and [one.sha for one in rolling.last.other_commits] == [theirs]
    repo("branch", "-D", "side"), repo("reflog", "expire", "--expire=now", "--all"), repo("gc", "--prune=now")
    assert rolling() == own
    shutil.rmtree(repo.path)
    assert rolling() == own and sum(one.insertions for one in rolling.last.commits) == 5
    assert [one.repo for one in rolling.last.repositories] == ["shop"] and not rolling.last.skipped


def test_a_changed_address_adds_to_the_old_one(repo, rolling):
    own = {repo.commit(1)}
    rolling()
    own.add(repo.commit(2))
    repo("config", "user.email", "new@example.invalid")
    own.add(repo.commit(3, author="New"))
    assert rolling() == own


def test_a_shallow_clone_in_its_place_loses_nothing(repo, rolling, tmp_path):
    own = {repo.commit(day, lines=2) for day in (1, 2, 3)}
    with_remote(repo, tmp_path)
    own.add(repo.commit(4, lines=2))
    rolling()
    shutil.rmtree(repo.path)
    Git(tmp_path / "remote.git").clone(repo.path, "--depth=1")
    assert rolling() == own and {one.insertions for one in rolling.last.commits} == {2}
    assert sorted(one.pushed for one in rolling.last.commit_states) == [False, True, True, True]


@pytest.mark.parametrize("has_reflog", [True, False])
def test_an_amend_in_a_renamed_folder_replaces_what_a_remote_still_holds(repo, rolling, tmp_path, has_reflog):
    first, original = repo.commit(1), repo.commit(2)
    with_remote(repo, tmp_path), rolling()
    moved = Git(repo.path.rename(tmp_path / "store"))
    moved("commit", "--amend", "-m", "Better", when=LATER)
    if not has_reflog:
        shutil.rmtree(moved.path / ".git/logs")
    rolling.paths.append(moved.path)
    assert rolling() == {first, head(moved)} == Rolling(moved.path)()
    assert [one.sha for one in rolling.last.other_commits] == [original] and len(rolling.last.repositories) == 1


def test_an_amend_with_a_new_author_time_and_its_undoing(repo, rolling):
    first, original = repo.commit(1), repo.commit(2)
    rolling()
    repo("commit", "--amend", "--reset-author", "-m", "Better", when=LATER)
    assert rolling() == {first, head(repo)}
    repo("reset", "--hard", original)
    assert rolling() == {first, original}


def test_an_amend_on_a_branch_that_is_deleted_before_the_next_run(repo, rolling):
    own = {repo.commit(1), on_branch(repo, "side", 2, 3)[0]}
    rolling()
    repo("commit", "--amend", "-m", "Better", when=LATER)
    own.add(head(repo))
    repo("checkout", "main"), repo("branch", "-D", "side")
    assert rolling() == own


@pytest.mark.parametrize("has_backup", [True, False])
def test_a_rebase_replaces_its_originals(repo, rolling, tmp_path, has_backup):
    repo.commit(1), on_branch(repo, "side", 2, 3), with_remote(repo, tmp_path)
    if has_backup:
        repo("branch", "backup")
    repo("checkout", "main"), repo.commit(4), rolling()
    repo("rebase", "main", "side", when=LATER)
    assert rolling() == set(repo("rev-list", "side").split()) == Rolling(repo.path)()


@pytest.mark.parametrize("how", ["rebase", "reset"])
def test_a_squash_replaces_all_that_went_into_it(repo, rolling, tmp_path, how):
    first = repo.commit(1)
    on_branch(repo, "side", 2, 3, 4), with_remote(repo, tmp_path), rolling()
    if how == "rebase":
        repo("-c", "sequence.editor=sed -i.old 2,3s/^pick/fixup/", "rebase", "-i", "main", when=LATER)
    else:
        repo("reset", "--soft", "main"), repo("commit", "-m", "All of it", when=LATER)
    assert rolling() == {first, head(repo)} == Rolling(repo.path)()
    squashed = head(repo)
    repo("checkout", "main"), repo("branch", "-D", "side")
    assert rolling() == {first, squashed}


def test_a_squash_merge_is_one_more_and_a_stash_is_none(repo, rolling):
    own = {repo.commit(1), *on_branch(repo, "side", 2, 3)}
    repo("checkout", "main"), rolling()
    repo("merge", "--squash", "side"), repo("commit", "-m", "Side", when=LATER), repo("branch", "-D", "side")
    (repo.path / "day1.txt").write_text("Not yet")
    repo("stash", when=LATER)
    assert rolling() == own | {head(repo)}


def test_a_cherry_pick_counts_once_on_its_first_day(repo, rolling):
    own = {repo.commit(1), *(picked := on_branch(repo, "side", 2))}
    repo("checkout", "main"), own.add(repo.commit(3))
    repo("cherry-pick", *picked, when=LATER)
    assert rolling() == own
    repo("branch", "-D", "side")
    assert rolling() == own


def test_commits_of_one_second_stay_apart(repo, rolling):
    own = {repo.commit(1), repo.commit(2), repo.commit(2)}
    repo("checkout", "-b", "side", "HEAD~2"), own.add(repo.commit(2, message="Elsewhere"))
    assert rolling() == own and len(own) == 4
    own.remove(head(repo))
    repo("commit", "--amend", "-m", "Reworded", when=LATER)
    assert rolling() == own | {head(repo)}


def test_worktrees_are_read_once_and_a_detached_one_counts(repo, rolling, tmp_path):
    own = {repo.commit(1)}
    repo("worktree", "add", "--detach", tmp_path / "try")
    rolling.paths.append(tmp_path / "try"), rolling()
    own.add(Git(tmp_path / "try").commit(2))
    assert rolling.is_outdated and rolling() == own and len(rolling.last.repositories) == 1


def test_nothing_new_costs_no_git_and_anything_new_shows_in_the_watched_files(repo, rolling, monkeypatch, tmp_path):
    repo.commit(1), on_branch(repo, "team/side", 2), rolling()
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert len(rolling()) == 2 and not rolling.last.is_changed and not rolling.is_outdated
    for step in (
        lambda: repo.commit(3),
        lambda: with_remote(repo, tmp_path),
        lambda: (Path.home() / ".gitconfig").write_text("[user]\nemail = bo@example.invalid\n"),
        lambda: shutil.rmtree(repo.path),
    ):
        step()
        assert rolling.is_outdated and rolling() and rolling.last.is_changed and not rolling.is_outdated


def test_a_commit_beyond_the_cutoff_is_due(repo, rolling):
    first, second = repo.commit(1), repo.commit(5)
    assert rolling("2026-09-03T00:00") == {first} and rolling.last.state.due == at("2026-09-05T12:00") * SECOND
    assert rolling() == {first, second} and rolling.last.is_changed


def test_a_damaged_repository_keeps_its_commits_and_is_named(repo, rolling):
    own = {repo.commit(1)}
    rolling()
    whole = (repo.path / ".git/HEAD").read_text()
    (repo.path / ".git/HEAD").write_text("junk")
    assert rolling() == own and len(rolling.last.skipped) == 1 and "cannot read" in rolling.last.notes[0].text
    (repo.path / ".git/HEAD").write_text(whole)
    assert rolling.is_outdated and rolling() == own and not rolling.last.skipped


def test_without_an_address_or_a_commit_it_says_so(repo, rolling):
    assert not rolling() and "no commits yet" in rolling.last.notes[0].text
    (Path.home() / ".gitconfig").unlink(), repo.commit(1)
    fresh = Rolling(repo.path)
    assert not fresh() and "no user.email" in fresh.last.notes[0].text and not fresh.last.repositories


def test_a_snapshots_rows_are_taken_over(repo, rolling):
    first = repo.commit(1)
    repo.commit(2), rolling()
    rolling.saved = msgspec.msgpack.encode(ledger_of(*rolling.last[1:5]))
    repo("commit", "--amend", "-m", "Better", when=LATER)
    repo("reflog", "expire", "--expire=now", "--all")
    assert rolling() == {first, head(repo)} and len(rolling.last.repositories) == 1


def test_a_stray_file_among_the_refs_stops_nothing(repo, rolling, snap):
    own = {repo.commit(1), *on_branch(repo, "side", 2)}
    repo("checkout", "main")
    (repo.path / ".git/refs/heads/desktop.ini").write_text("[.ShellClassInfo]")
    assert rolling() == own and "1 of your commits is" in snap(git=repo.path).notes[0]
