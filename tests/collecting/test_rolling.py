"""The snapshot of bare `tallybook`, which is brought up to date and keeps what the agents delete."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tallybook
from agent_stores import Claude, Codex, Gemini, OpenCode, kinds, rows_in, skipped, tokens
from stores import Hermes, totals, values
from tallybook import InputError
from tallybook.workspace import places

TOOL = "toolu_0123456789abcdefghij"


@pytest.fixture
def one(scratch_home):
    return Claude(scratch_home / ".claude")


@pytest.fixture(params=["cached", "uncached"])
def update(request, run):
    def updated():
        if request.param == "uncached":
            shutil.rmtree(places.cache_folder(), ignore_errors=True)
        result = run("--tz", "UTC")
        assert result.exit_code == 0, result.stderr
        return tallybook.open(places.rolling_snapshot())

    return updated


def contents(book):
    """Each table's rows and fingerprint."""
    return {
        one.name: (book.rows(f"from {one.name} order by all").values, one.rows, one.fingerprint)
        for one in book.manifest.resources
    }


def fresh(run):
    return contents(tallybook.open(run("collect", "--tz", "UTC").stdout.strip()))


def test_only_changed_files_are_read_again(one, run, monkeypatch):
    Claude(one.turn().write(), "two").turn().write()
    run()
    opened, real = [], Path.open
    one.turn().write()
    monkeypatch.setattr(Path, "open", lambda path, *rest, **more: opened.append(path.name) or real(path, *rest, **more))
    run()
    assert [name for name in opened if name.endswith(".jsonl")] == ["one.jsonl"]
    assert tokens(tallybook.open(places.rolling_snapshot()))[0] == 3


def test_an_update_gives_what_a_new_collection_does(one, update, run, scratch_home, repo):
    (scratch_home / ".gitconfig").write_text("[user]\nemail = ann@example.invalid\n")
    one.shared["cwd"] = str(repo.path)
    codex, gemini = Codex(scratch_home / ".codex"), Gemini(scratch_home / ".gemini", "gemini")
    opencode, hermes = OpenCode(scratch_home / ".local/share/opencode").session("ses"), Hermes(scratch_home / ".hermes")
    session = hermes.session("2026-09-14T10:00")
    one.prompt().reply("msg_a", 2, TOOL, stop=None)
    for day in (14, 15):
        for store in (codex, gemini, opencode):
            store.turn().write()
        session.turn(logged=False).compact(1, 1).branch().turn()
        one.write(), hermes.write(), repo.commit(day)
        assert contents(update()) == fresh(run) == contents(update())
        one.reply("msg_a", 159).result(TOOL, is_error=True).fork(f"fork-{day}").turn().write()


def test_deleted_sessions_are_kept(one, update, scratch_home):
    hermes = Hermes(scratch_home / ".hermes")
    for day in (13, 14):
        hermes.session(f"2026-09-{day}T10:00").turn().turn(logged=False)
    Claude(one.turn(tool=TOOL).write(), "two").turn().write()
    hermes.write()
    before = contents(update())
    one.path.unlink()
    gone = hermes.sessions.pop(0)["id"]
    hermes.rows = [row for row in hermes.rows if row["session_id"] != gone]
    hermes.usage = {key: row for key, row in hermes.usage.items() if row["session_id"] != gone}
    hermes.write()
    assert contents(update()) == before
    shutil.rmtree(scratch_home / ".claude"), shutil.rmtree(hermes.home)
    assert contents(update()) == before


@pytest.mark.parametrize("copies", [{}, {"sessionId": "a-fork"}])
def test_a_fork_does_not_take_over_a_deleted_parents_work(one, update, copies):
    fork = one.turn().turn().fork("a-fork", **copies).turn()
    one.turn().write(), fork.write()
    update()
    one.path.unlink()
    fork.turn().write()
    book = update()
    assert values(book, "select session_id, calls, messages from session_totals") == [("one", 3, 6), ("a-fork", 2, 4)]
    assert (kinds(book)["a-fork"], totals(book, "message_rows")) == (["fork", "one"], 14)


def test_an_opencode_forks_copies_stay_copies_when_the_parent_is_deleted(update, scratch_home):
    store = OpenCode(scratch_home / ".local/share/opencode").session("one").turn().fork("two", "one").turn()
    store.write()
    update()
    store.rows["session"].pop(0)
    store.rows["message"] = [row for row in store.rows["message"] if row["session_id"] != "one"]
    store.turn().write()
    assert values(update(), "select session_id, calls from session_totals") == [("one", 1), ("two", 2)]


def test_a_row_that_is_only_in_the_wal_is_noticed(update, scratch_home):
    home = OpenCode(scratch_home / ".local/share/opencode").session("one").turn().write()
    with closing(sqlite3.connect(home / "opencode.db", isolation_level=None)) as db:
        db.executescript("pragma journal_mode = wal; pragma wal_autocheckpoint = 0")
        for calls in (2, 3):
            update()
            db.execute(f"insert into message select '{calls}', session_id, 1, data from message where rowid = 2")
            assert tokens(update())[0] == calls


def test_an_amended_commit_counts_once_and_a_deleted_repository_stays(one, update, scratch_home, repo):
    (scratch_home / ".gitconfig").write_text("[user]\nemail = ann@example.invalid\n")
    one.shared["cwd"] = str(repo.path)
    one.turn().write(), repo.commit(14), update()
    repo("commit", "--amend", "-m", "Better", when="2026-09-15T00:00:00Z")
    amended = repo("rev-parse", "HEAD")
    assert values(update(), "select sha from commits") == [amended]
    shutil.rmtree(repo.path)
    assert values(update(), "select sha from commits") == [amended]


def test_a_half_written_line_counts_once_it_is_whole(one, update):
    whole = one.turn().turn().write() and one.path.read_bytes()
    one.path.write_bytes(whole[:-20])
    assert [(tokens(book)[0], len(skipped(book))) for book in (update() for _ in range(2))] == [(1, 1)] * 2
    one.path.write_bytes(whole)
    assert (tokens(book := update())[0], skipped(book)) == (2, {})


def test_a_damaged_cache_is_passed_over_and_a_damaged_snapshot_is_left_alone(one, run):
    one.turn().write()
    first = run().stdout
    for file in places.cache_folder().iterdir():
        file.write_bytes(file.read_bytes()[:-5])
    assert run().stdout == first
    damaged = places.rolling_snapshot() / "messages.parquet"
    damaged.write_bytes(b"junk")
    result = run()
    assert (result.exit_code, damaged.read_bytes()) == (2, b"junk") and "move it away" in result.stderr


def test_an_update_killed_between_its_renames_loses_nothing(one, update):
    one.turn().write(), update(), one.path.unlink()
    places.rolling_snapshot().rename(places.rolling_snapshot().with_name(".rolling-replaced"))
    assert tokens(update())[0] == 1


def test_a_book_does_not_mix_two_updates(one, update):
    one.turn().write()
    book = update()
    update()
    with pytest.raises(InputError, match="replaced"):
        book.rows("from daily")


def test_runs_at_once_do_no_harm(one):
    one.turn().write()

    def start(*arguments):
        command = [sys.executable, "-m", "tallybook", *arguments, "--format", "csv"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    results = []
    for commands in ([[], [], []], [[], ["daily"], [], ["daily"]]):
        results += [(run.communicate()[0], run.returncode) for run in [start(*command) for command in commands]]
    assert len(set(results)) == 1 and results[0][1] == 0
    assert [path.name for path in places.rolling_snapshot().parent.iterdir()] == ["rolling"]
    assert rows_in(tallybook.open(places.rolling_snapshot()), "messages") == 2
