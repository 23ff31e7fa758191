"""Stand-ins count, join and price as the real names do, in history and in a merge."""

import json
import shutil
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import tallybook
from agent_stores import Claude, rows_in
from stores import totals, values
from tallybook.collecting.freeze import write_snapshot
from tallybook.query.book import Book
from tallybook.snapshot.names import names_held
from tallybook.snapshot.stand_ins import publishable
from tallybook.snapshot.writer import new_draft
from tallybook.workspace.places import data_folder
from tallybook_collectors.base import Context
from tallybook_collectors.records import Usage

ARN = "arn:aws:bedrock:us-east-1:{}:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0"


def write(home, number, start=0, account="000011112222", file="pay.py"):
    """A session named by a phone number, which writes a file."""
    session = Claude(home, f"+1555555{number:04}", start, name=f"s{number}").turn(model=ARN.format(account))
    session.reply(tool=f"toolu_{number:020}", model=ARN.format(account))
    session.lines[-1]["message"]["content"][0] |= {"name": "Write", "input": {"file_path": f"/code/shop/{file}"}}
    session.result(f"toolu_{number:020}").write()
    return session


@pytest.fixture
def collect(run, tmp_path):
    numbers = count()

    def collected(*flags, command="collect", folder="snapshots"):
        out = tmp_path / folder / str(next(numbers))
        period = ("--tz", "UTC", "--cutoff", "2026-10-01") if command == "collect" else ()
        result = run(command, *period, "--out", out, *flags)
        assert result.exit_code == 0, result.stderr
        return tallybook.open(out)

    return collected


def pinned(book):
    """A merge keeps two people's checkouts apart."""
    tables = {one.name: one.fingerprint for one in book.manifest.resources}
    return tables | {"sessions": book.rows("select * exclude (checkout) from sessions order by all")}


def forget():
    shutil.rmtree(data_folder() / "receipts")


def test_numbers_follow_first_appearance_and_not_the_text(collect, tmp_path):
    write(tmp_path / "a", 9, 0, "999911112222", "z.py"), write(tmp_path / "a", 1, 100)
    book = collect("--claude-code", tmp_path / "a")
    assert values(book, "select session_id from sessions order by started_at") == ["private-id-1", "private-id-2"]
    assert values(book, "select subject from observations order by occurred_at") == ["private-file-1", "private-file-2"]
    first = values(book, "select model from model_usage order by occurred_at")[0]
    assert first == "private-model-1/us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    assert values(book, "select count(*) from priced_usage where estimated_cost > 0") == [4]
    assert json.loads((book.path / "datapackage.json").read_text())["sources"][0]["places"] == ["private-store-1"]
    assert names_held(book.stored) == [
        "It holds the names of projects (shop) and tools (1).",
        "It has stand-ins for models (2).",
    ]
    write(tmp_path / "a", 0, 90 * 86_400, "000000000001", "a.py")
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert collect("--claude-code", tmp_path / "b", "--fresh").manifest.fingerprint == book.manifest.fingerprint


@pytest.mark.parametrize("has_receipts", [True, False])
def test_history_neither_doubles_nor_confuses_them(collect, run, tmp_path, has_receipts):
    home = tmp_path / "claude"
    gone = write(home, 1, 100, "111111111111", "old.py")
    write(home, 2, 200)
    earlier = collect("--claude-code", home)
    write(home, 3, 0, "333333333333", "new.py"), write(home, 4, 300)
    whole = collect("--claude-code", home, folder="apart")
    gone.path.unlink()
    for _ in range(2):
        if not has_receipts:
            forget()
        assert collect("--claude-code", home).manifest.fingerprint == whole.manifest.fingerprint
    result = run("verify", whole.path, "--sources", "--claude-code", home)
    assert result.exit_code == 0 and "differs" not in result.output, result.output
    assert rows_in(earlier, "sessions") == 2


def test_ids_made_from_a_private_one_are_matched_by_their_rows(collect, run, store):
    session = store.session("2026-09-14T01:00", id="sms_15555550123").turn(tool="terminal").turn()
    first = collect("--hermes", store.write())
    forget()
    result = run("verify", first.path, "--sources", "--hermes", store.write())
    assert result.exit_code == 0 and "gone" not in result.output, result.output
    session.turn()
    kept, fresh = collect("--hermes", store.write()), collect("--hermes", store.write(), folder="apart")
    assert kept.manifest.fingerprint == fresh.manifest.fingerprint
    assert totals(collect(first.path, kept.path, command="merge"), "sessions, calls") == totals(kept, "sessions, calls")


def test_an_emptied_store_keeps_its_history_and_another_inherits_none(collect, scratch_home, tmp_path):
    write(scratch_home / ".claude", 1)
    collect()
    write(scratch_home / ".config/claude", 3)
    write(tmp_path / "other", 2)
    assert rows_in(collect("--claude-code", tmp_path / "other"), "sessions") == 1
    shutil.rmtree(scratch_home / ".claude")
    assert values(collect(), "select count(*) from sessions") == [2]


def test_a_merge_renumbers(collect, tmp_path):
    write(tmp_path / "ann", 1, 100), write(tmp_path / "bob", 2, 0, "222222222222", "b.py")
    ann, bob = (collect("--claude-code", tmp_path / name, folder=f"{name}s") for name in ("ann", "bob"))
    both = collect("--claude-code", tmp_path / "ann", "--claude-code", tmp_path / "bob", folder="both")
    forget()
    for parts in ((ann, bob), (both, both), (ann, both, bob)):
        merged = collect(*(part.path for part in parts), command="merge", folder="merged")
        assert pinned(merged) == pinned(both)


def test_only_model_goes_by_what_a_stand_in_tells(collect, run, tmp_path):
    write(tmp_path / "a", 1), Claude(tmp_path / "b").turn(model="https://ann:pw@example.invalid/v1").write()
    told, untold = (collect("--claude-code", tmp_path / name).path for name in "ab")
    assert run("check", told, "--only-model", "*claude-sonnet-4-5*").exit_code == 0
    assert "answered 2 calls" in run("check", told, "--only-model", "gpt-5").output
    result = run("check", untold, "--only-model", "*")
    assert result.exit_code != 0 and "No model is named for 1 call" in result.output


def test_a_branch_is_kept_only_on_request_and_never_a_secret(tmp_path):
    held = []
    for keeps_names in (False, True):
        with new_draft(out := tmp_path / str(keeps_names)) as draft:
            for at, branch in enumerate(["pay", "ann@example.invalid", "main", "pay"]):
                draft.add([Usage(f"u{at}", "s", at, None, None, "main", "call", 1, 0, 1, 0, 0, 0, 1, branch=branch)])
            context = Context(10**15, ZoneInfo("UTC"), 0)
            write_snapshot(draft, context, lambda _: (), keeps_names, synthetic=None, sources=[], skipped=[])
        held.append(values(tallybook.open(out), "select branch from model_usage order by occurred_at"))
    assert held == [[f"private-branch-{n}" for n in (1, 2, 3, 1)], ["pay", "private-branch-1", "main", "pay"]]


@pytest.mark.parametrize("name", ["agents", "rolling"])
def test_an_older_snapshot_loses_its_hashes_and_no_figure(collect, name):
    old = tallybook.open(Path(__file__).parents[1] / "data/0.3.0" / name)
    for new in (collect(old.path, command="merge"), Book(publishable(old.stored)[0])):
        assert new.rows("from daily") == old.rows("from daily")
        written = values(new, "select subject from observations where kind = 'write' and subject is not null")
        assert {text[:8] for text in [*written, *new.manifest.places]} == {"private-"}


def test_a_report_on_one_branch_has_its_figures_and_not_its_name(run, scratch_home, tmp_path):
    Claude(scratch_home / ".claude").turn(gitBranch="main").turn(gitBranch="buy-rival").write()
    for out, flags in (("hidden", ()), ("kept", ("--keep-names",))):
        assert run("report", "--branch", "buy-rival", "--out", out, *flags).exit_code == 0
    hidden, kept = ((tmp_path / out / "report.md").read_text(encoding="utf-8") for out in ("hidden", "kept"))
    assert "buy-rival" in kept and "buy-rival" not in hidden
    assert len({(tmp_path / out / "tables" / "totals.csv").read_text() for out in ("hidden", "kept")}) == 1
