"""Which of OpenCode's sessions an update reads."""

import sqlite3
from contextlib import closing

import pytest

from agent_stores import OpenCode, Shelf
from tallybook_collectors.agents import opencode
from tallybook_collectors.transcripts import units, workers

RUNNING = {"type": "tool", "tool": "bash", "state": {"status": "running"}}


@pytest.fixture
def store(tmp_path):
    return OpenCode(tmp_path / "opencode").session("one").turn(RUNNING).session("two").turn()


@pytest.fixture
def update(store, tmp_path):
    """Gives the session of each call that was read."""
    shelf = Shelf()

    def read():
        units = shelf.update(opencode, store.home)
        return sorted(call.session_id for _, rows in units for call in rows.get("model_usage", ()))

    return read


def change(store, script):
    with closing(sqlite3.connect(store.home / "opencode.db")) as db:
        db.executescript(script)


def test_an_untouched_database_is_not_opened(store, update, monkeypatch):
    store.write()
    assert update() == ["one", "two"]
    monkeypatch.delattr(sqlite3, "connect")
    assert update() == []


def test_only_the_session_that_grew_is_read(store, update):
    store.write(), update(), store.turn().write()
    assert update() == ["two", "two"]


def test_only_the_session_whose_files_grew_is_read(store, update):
    store.write_files(), update()
    next((store.home / "storage/message/one").iterdir()).touch()
    assert update() == ["one"]


@pytest.mark.parametrize(
    "script",
    [
        "update message set data = replace(data, '\"output\": 10', '\"output\": 11') where session_id = 'one'",
        "update part set data = replace(data, 'running', 'error')",
        "delete from part where data like '%running%'",
        "update session set directory = '/code/blog' where id = 'one'",
    ],
)
def test_a_change_in_place_is_noticed(store, update, script):
    store.write(), update(), change(store, script)
    assert update() == ["one"]


def test_a_parts_time_of_update_is_noticed_in_a_store_with_indexes(store, update):
    store.write()
    change(
        store,
        """alter table part add session_id; alter table part add time_updated default 1;
        update part set session_id = (select session_id from message where id = message_id);
        create index by_session on message (session_id); create index by_message on part (message_id, id)""",
    )
    assert update() == ["one", "two"]
    change(store, "update part set time_updated = 2 where data like '%running%'")
    assert update() == ["one"]


def test_what_a_deleted_parent_counted_stays_a_copy_in_a_later_fork(store, update):
    store.write(), update()
    store.turn().fork("three", "two").delete("two").write()
    assert update() == ["three"]  # the turn that the parent was never seen with
    store.turn().write()
    assert update() == ["three", "three"]


def test_workers_read_what_one_process_does(store, update, monkeypatch):
    for number in range(4):
        store.fork(f"fork-{number}", "one").turn()
    store.write()
    monkeypatch.setattr(units, "_LARGEST_TASK", 1)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert update() == [*(f"fork-{number}" for number in range(4)), "one", "two"]


def test_a_session_id_that_is_not_text_does_not_stop_the_rolling_store(scratch_home, run):
    store = OpenCode(scratch_home / ".local/share/opencode").session("one").turn()
    store.write(), change(store, "update message set session_id = cast(x'61a5' as text)")
    assert [run().exit_code, store.write() and run().exit_code] == [0, 0]
