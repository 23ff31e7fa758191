"""Restoring a checkpoint replaces a task's later calls by their sum. History may hold some of those calls."""

from itertools import count

import pytest

import tallybook
from agent_stores import SONNET, tokens
from tallybook.workspace import places
from task_stores import Task

STORAGE = ".config/Code/User/globalStorage"


@pytest.fixture(params=["collect", "update", "update, then collect"])
def look(request, run, tmp_path):
    numbers = count()

    def looked(task):
        task.write()
        number = next(numbers)
        if request.param == "update" or (request.param != "collect" and number < 2):
            assert run("--tz", "UTC").exit_code == 0
            return tokens(tallybook.open(places.rolling_snapshot()))
        assert run("collect", "--tz", "UTC", "--out", tmp_path / "snapshots" / str(number)).exit_code == 0
        return tokens(tallybook.open(tmp_path / "snapshots" / str(number)))

    return looked


def restore(task, entries, calls, word="deleted_api_reqs"):
    del task.shown[entries:], task.sent[2 * (entries - 1) :]
    return task.say(word, {"tokensIn": 100 * calls, "tokensOut": 10 * calls, "cacheReads": 1000 * calls})


def used(calls, seen):
    return seen, 100 * calls, 1000 * calls, 0, 10 * calls


def test_a_sum_adds_only_the_calls_that_were_never_seen(scratch_home, look):
    task = Task(scratch_home / STORAGE / "saoudrizwan.claude-dev").call().call().call()
    look(task)
    assert look(restore(task.call(), entries=3, calls=2)) == used(4, seen=3)
    assert look(task.call()) == used(5, seen=4)
    assert look(restore(task.call(), entries=2, calls=5)) == used(6, seen=4)  # the first sum is in the second
    assert look(task.call()) == used(7, seen=5)


def test_kilo_has_its_own_word_for_the_sum(scratch_home, look):
    task = Task(scratch_home / STORAGE / "kilocode.kilo-code", model=SONNET).call().call()
    look(task)
    assert look(restore(task.call(), entries=2, calls=2, word="api_req_deleted")) == used(3, seen=2)


@pytest.mark.parametrize("order", [("before", "after"), ("after", "before")])
def test_a_merge_counts_the_calls_once(tmp_path, run, order):
    task = Task(tmp_path / "editor").call().call()
    for name in ("before", "after"):
        flags = "--tz", "UTC", "--cutoff", "2026-10-01", "--fresh", "--out", tmp_path / name
        assert run("collect", "--cline", task.write(), *flags).exit_code == 0
        restore(task.call(), entries=2, calls=2)
    assert run("merge", *(tmp_path / name for name in order), "--out", tmp_path / "both").exit_code == 0
    assert tokens(tallybook.open(tmp_path / "both")) == used(3, seen=2)
