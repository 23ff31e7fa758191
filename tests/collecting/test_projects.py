"""A project is a repository."""

import json
import os
import shutil
import subprocess
from itertools import count

import pytest

import tallybook
from agent_stores import Claude
from stores import Git, values
from tallybook.collecting.projects import Projects
from tallybook_collectors.common.folders import folder_text

PLACES = "select project, checkout from sessions order by started_at"
COMMITS = "select repo, day(committed_at) from commits order by all"
NOW = 2 * 10**15


@pytest.fixture
def work(scratch_home):
    """A session in each folder, each a day after the last, from 14 September."""
    (scratch_home / ".gitconfig").write_text("[user]\nemail = ann@example.invalid\n")
    days = count()

    def sessions(*folders, writes=None):
        written = []
        for folder, day in zip(folders, days, strict=False):
            session = Claude(scratch_home / ".claude", f"s{day}", day * 86_400, str(folder)).turn(tool=f"t{day}")
            if writes:
                session.lines[-1]["message"]["content"][0] |= {"name": "Write", "input": {"file_path": str(writes)}}
            session.result(f"t{day}").write()
            written.append(session.path)
        return written

    return sessions


@pytest.fixture
def collect(run):
    def collected(*flags, cutoff="2026-10-01"):
        result = run("collect", "--tz", "UTC", "--cutoff", cutoff, *flags)
        assert result.exit_code == 0, result.stderr
        book = tallybook.open(result.stdout.strip())
        book.notes = result.stderr
        return book

    return collected


@pytest.fixture
def apis(tmp_path):
    one, two = Git(tmp_path / "b/api"), Git(tmp_path / "a/api")
    one.commit(1), two.commit(2)
    return one.path, two.path


def answers(*texts, home=None):
    projects = Projects(home, NOW)
    projects.learn({text: place for place, text in enumerate(texts)})
    return [projects.checkout(text) for text in texts]


def test_subfolders_worktrees_clones_and_gone_folders_are_one_project(work, collect, repo, tmp_path):
    repo.commit(1), (repo.path / "web").mkdir()
    blog = Git(tmp_path / "blog")
    blog.commit(2), (blog.path / "web").mkdir()
    for name in ("hotfix", "deleted"):
        repo("worktree", "add", tmp_path / name)
    Git(tmp_path / "hotfix").commit(3), shutil.rmtree(tmp_path / "deleted")
    repo.clone(tmp_path / "review").commit(4), repo.clone(tmp_path / "thin", "--depth=1")
    folders = "review shop/web blog/web hotfix shop/gone/too shop/.claude/worktrees/otter deleted/web thin"
    work(*(tmp_path / folder for folder in folders.split()))
    shop = [("shop", number) for number in (1, 2, 3, 2, 4, 5, 6)]
    book = collect()
    assert values(book, PLACES) == [*shop[:2], ("blog", 1), *shop[2:]]
    assert values(book, COMMITS) == [("blog", 2), ("shop", 1), ("shop", 3), ("shop", 4)]
    assert tmp_path.name not in repr([book.rows(f"from {one.name}").values for one in book.manifest.resources])
    only = collect("--project", "shop", "--fresh")
    assert (values(only, PLACES), values(only, COMMITS)) == (shop, values(book, COMMITS)[1:])


def test_unrelated_repositories_of_one_name_stay_apart_found_or_named(work, collect, apis, run):
    work(*apis)
    for flags in ((), ("--agent", "all", "--git", apis[1], "--git", f"{apis[0]}@main")):
        book = collect("--fresh", *flags)
        assert values(book, PLACES) == [("api", 1), ("api-2", 1)]
        assert values(book, COMMITS) == [("api", 1), ("api-2", 2)]
        assert run("verify", book.path, "--sources").exit_code == 0
    assert values(collect("--fresh", "--project", "api-2"), COMMITS) == [("api-2", 2)]


def test_what_comes_after_the_cutoff_changes_no_name(work, collect, apis, tmp_path):
    clone = Git(apis[0]).clone(tmp_path / "review")
    work(clone.path, apis[1])
    before = collect("--fresh", cutoff="2026-09-16T00:00")
    work(apis[0])
    clone("pull", "--no-rebase", "--allow-unrelated-histories", apis[1], "main", when="2026-09-20T00:00:00Z")
    clone("checkout", "--orphan", "pages"), clone.commit(21), clone("checkout", "main")
    assert values(before, PLACES) == [("review", 1), ("api", 1)]
    after = collect("--fresh", cutoff="2026-09-16T00:00")
    assert (values(after, PLACES), values(after, COMMITS)) == (values(before, PLACES), values(before, COMMITS))
    assert after.manifest.fingerprint == before.manifest.fingerprint


@pytest.mark.parametrize("transcripts_gone", [0, 1, 2])
def test_a_deleted_repository_keeps_its_name_from_the_other(work, collect, apis, run, transcripts_gone):
    (apis[0] / "web").mkdir()
    transcripts = work(apis[0] / "web", apis[1], writes=apis[0] / "web/app.js")
    first = collect()
    shutil.rmtree(apis[0])
    for path in transcripts[:transcripts_gone]:
        path.unlink()
    assert run("verify", first.path, "--sources").exit_code == 0
    work(apis[1])
    book = collect()
    assert values(book, PLACES) == [("api", 1), ("api-2", 1), ("api-2", 1)]
    assert values(book, COMMITS) == [("api", 1), ("api-2", 2)]
    assert values(book, "from observations order by all") == values(first, "from observations order by all")


def test_a_renamed_repository_keeps_its_project(work, collect, repo, tmp_path):
    repo.commit(1), repo.commit(2), work(repo.path), collect()
    moved = Git(repo.path.rename(tmp_path / "store"))
    moved("commit", "--amend", "-m", "Better", when="2026-09-03T00:00:00Z"), work(moved.path)
    book = collect()
    assert (values(book, PLACES), values(book, COMMITS)) == ([("shop", 1), ("shop", 2)], [("shop", 1), ("shop", 3)])


def test_sessions_in_different_subfolders_name_a_file_alike(work, collect, repo):
    (repo.path / "web").mkdir()
    work(repo.path, repo.path / "web", writes=repo.path / "README.md")
    one, other = values(collect(), "select subject from observations where kind = 'write'")
    assert one and one == other


def test_collect_says_how_many_commits_the_tip_leaves_out(work, collect, repo):
    repo.commit(1), repo("checkout", "-b", "side")
    picked = repo.commit(2)
    repo.commit(3), repo.commit(4), repo.commit(5, author="Bo"), repo("checkout", "main"), work(repo.path)
    repo("cherry-pick", picked, when="2026-09-06T00:00:00Z")
    assert "2 of your commits are only on other branches" in collect().notes


@pytest.mark.parametrize(
    "worktree",
    [
        "/code/shop/.claude/worktrees/{}/web",
        "/code/shop/.claude/worktrees/outer/.claude/worktrees/{}",
        "/code/shop/.gemini/worktrees/{}",
        "/code/shop/.conductor/{}",
        "/code/shop/.worktrees/ann/{}",
        "/code/shop.worktrees/{}",
        "/home/ann/.codex/worktrees/{}/shop/web",
        "/home/ann/.cursor/worktrees/shop/{}",
        "/home/ann/conductor/workspaces/shop/{}",
        "/home/ann/worktrees/shop/fix/{}",
        "C:\\code\\shop\\.claude\\worktrees\\{}",
    ],
)
def test_a_known_worktree_path_names_its_repository(worktree):
    assert answers("/code/shop", *map(worktree.format, ("one", "two"))) == [("shop", 1), ("shop", 2), ("shop", 3)]


def test_a_subfolder_of_a_hermes_worktree_is_in_that_checkout():
    top = "/code/shop/.worktrees/hermes-0a1b2c3d"
    assert answers("/code/shop", top, f"{top}/web") == [("shop", 1), ("shop", 2), ("shop", 2)]
    assert answers("/home/ann/.worktrees/hermes-agent/fix") == [("hermes-agent", 1)]


def test_a_worktree_is_placed_by_its_origin_or_a_root_commit_in_its_path(repo):
    folders = f"/data/worktree/{repo.commit(1)}/otter", folder_text("/trees/fix", f"{repo.path}/web"), str(repo.path)
    assert answers(*folders) == [("shop", 1), ("shop", 2), ("shop", 3)]
    assert answers(folder_text("/trees/fix", "/gone/blog"), "/gone/blog/web") == [("blog", 1), ("blog", 2)]


def test_a_windows_folder_is_one_in_any_letter_case():
    assert answers("D:\\Work\\Shop", "d:/work/shop/", "\\\\?\\D:\\WORK\\SHOP") == [("Shop", 1)] * 3


def test_odd_folders_give_no_path(work, collect, scratch_home):
    work("/", "C:\\", "/a/it's", "/nul\0/b", "relative/c", scratch_home, "/" + "x" * 5000 + "/d")
    assert [name for name, _ in values(collect(), PLACES)] == [None, None, "it's", "b", "c", "~", "d"]


def test_with_a_saved_state_names_stay_and_known_folders_cost_nothing(apis, monkeypatch):
    one, two = map(str, apis)
    projects = Projects(None, NOW)
    projects.learn({two: 5})
    projects = Projects(None, NOW, json.loads(json.dumps(projects.state)))
    projects.learn({one: 1, two: 5})
    shutil.rmtree(two)
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen"), patch.delattr(os, "stat")
        projects = Projects(None, NOW, json.loads(json.dumps(projects.state)))
        projects.learn({one: 1, two: 5})
        found = projects.found([one, two])
    assert found == {apis[0]: "api-2", apis[1]: "api"}
    projects.learn({f"{two}/web": 9})
    assert [projects.checkout(text) for text in (one, two, f"{two}/web")] == [("api-2", 1), ("api", 1), ("api", 1)]


def test_a_folder_that_becomes_a_repository_is_found(tmp_path):
    (folder := tmp_path / "new").mkdir()
    projects = Projects(None, NOW)
    projects.learn({str(folder): 1})
    assert (projects.found([str(folder)]), projects.awaited()) == ({}, [folder / ".git"])
    Git(folder)("init"), projects.look_again()
    assert (projects.found([str(folder)]), projects.awaited()) == ({folder: "new"}, [])


def test_amending_the_root_commit_renames_nothing(work, collect, repo):
    repo.commit(1), work("/elsewhere"), collect("--agent", "all", "--git", repo.path)
    repo("commit", "--amend", "-m", "Better", when="2026-09-03T00:00:00Z")
    assert values(collect("--agent", "all", "--git", repo.path), COMMITS) == [("shop", 3)]
