"""A fork's copies have new ids in OpenCode and Kilo. They count once, whatever becomes of their originals."""

from itertools import count

import pytest

import tallybook
from agent_stores import OpenCode, kinds, rows_in, tokens
from tallybook.workspace import places

TOOL = {"type": "tool", "tool": "bash", "state": {"status": "completed"}}


@pytest.fixture(params=["opencode", "kilo"])
def store(request, scratch_home):
    return OpenCode(scratch_home / ".local/share" / request.param).session("one").turn(TOOL)


@pytest.fixture(params=["collect", "update", "update, then collect"])
def look(request, store, run, tmp_path):
    numbers = count()

    def looked(is_last=False):
        store.write(f"{store.home.name}.db")
        if request.param == "update" or (request.param != "collect" and not is_last):
            assert run("--tz", "UTC").exit_code == 0
            return tallybook.open(places.rolling_snapshot())
        out = tmp_path / "snapshots" / str(next(numbers))
        assert run("collect", "--tz", "UTC", "--out", out).exit_code == 0
        return tallybook.open(out)

    return looked


def counts(book):
    return tokens(book)[0], rows_in(book, "messages where is_prompt"), rows_in(book, "tool_calls")


def undo(store, session):
    """Its last turn."""
    for row in [row for row in store.rows["message"] if row["session_id"] == session][-2:]:
        store.rows["message"].remove(row)


def test_the_original_is_deleted_before_the_fork_is_seen(store, look):
    look(), store.turn(TOOL).fork("two", "one").turn(TOOL).delete("one")
    assert counts(look(True)) == (3, 3, 3)
    store.turn(TOOL)
    book = look(True)
    assert (counts(book), kinds(book)) == ((4, 4, 4), {"one": ["root", None], "two": ["fork", "one"]})


def test_the_original_of_an_idle_fork_and_of_a_copied_subagent_is_deleted(store, look):
    store.session("helper", parent_id="one").turn(TOOL).fork("two", "one").fork("copy", "helper")
    store.rows["session"][-1]["parent_id"] = "two"
    look(), store.delete("one").delete("helper")
    book = look(True)
    assert (counts(book), kinds(book)) == ((2, 1, 2), {"one": ["root", None], "helper": ["subagent", "one"]})


@pytest.mark.parametrize("is_fork_seen", [False, True])
def test_a_copied_turn_is_undone_in_the_original(store, look, is_fork_seen):
    store.turn(TOOL), look(), store.fork("two", "one"), is_fork_seen and look()
    undo(store, "one")
    assert counts(look(True)) == (2, 2, 2)


def test_a_turn_that_was_only_ever_seen_in_the_fork_stays_there(store, look):
    store.turn(TOOL).fork("two", "one").current = "one"
    undo(store, "one"), store.turn(TOOL), look()
    store.delete("one").current = "two"
    store.turn(TOOL)
    assert counts(look(True)) == (4, 4, 4)


def test_a_fork_is_merged_with_its_original(store, run, tmp_path):
    for name in ("laptop", "desktop"):
        folder = store.write(f"{store.home.name}.db")
        flags = "--tz", "UTC", "--cutoff", "2026-10-01", "--fresh", "--out", tmp_path / name
        assert run("collect", f"--{folder.name}", folder, *flags).exit_code == 0
        store.fork("two", "one").turn(TOOL).delete("one")
    assert run("merge", tmp_path / "laptop", tmp_path / "desktop", "--out", tmp_path / "both").exit_code == 0
    assert counts(tallybook.open(tmp_path / "both")) == (2, 2, 2)
