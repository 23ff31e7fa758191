"""`verify` and `diff`, and snapshots that are damaged or come from a stranger."""

import json
import shutil
from random import Random

import duckdb
import pytest

import tallybook
from agent_stores import Claude
from conftest import DEMO, ROOT
from tallybook import InputError
from tallybook.snapshot.manifest import encode_manifest, file_hash, read_manifest
from tallybook.snapshot.verify import verify_files
from tallybook.workspace import places


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(ROOT / "tests" / "data" / "format-1", tmp_path / "copy")


@pytest.fixture
def findings(run):
    def found(*arguments):
        result = run("verify", *arguments, "--format", "json")
        return result.exit_code, [(row["finding"], row["where"]) for row in json.loads(result.stdout)]

    return found


def reseal(folder, change=lambda manifest: None):
    manifest = read_manifest(folder)
    for resource in manifest.resources:
        resource.hash = file_hash(folder / resource.path)
    change(manifest)
    (folder / "datapackage.json").write_bytes(encode_manifest(manifest))


@pytest.mark.parametrize("path", [DEMO, ROOT / "tests" / "data" / "format-1"], ids=lambda path: path.name)
def test_a_whole_snapshot_passes(run, path):
    result = run("verify", path)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "OK")


def test_one_flipped_byte_in_any_file_fails(copy):
    rng = Random(0)
    for file in sorted(copy.iterdir()):
        whole = file.read_bytes()
        for place in [0, len(whole) - 1, *rng.sample(range(40, len(whole)), 60 if file.suffix == ".json" else 0)]:
            file.write_bytes(whole[:place] + bytes([whole[place] ^ (1 << rng.randrange(8))]) + whole[place + 1 :])
            assert [(one.finding, one.where) for one in verify_files(copy)] == [("altered", file.name)]
        file.write_bytes(whole)


def test_missing_unlisted_and_altered_files_are_each_named(copy, findings):
    (copy / "commits.parquet").unlink()
    (copy / "notes.txt").touch()
    (copy / "billing.parquet").write_bytes(b"junk")
    expected = [("missing", "commits.parquet"), ("altered", "billing.parquet"), ("unlisted", "notes.txt")]
    assert findings(copy) == (1, expected)
    (copy / "datapackage.json").unlink()
    assert findings(copy) == (1, [("missing", "datapackage.json")])


def test_a_changed_space_in_the_manifest_fails(copy, findings):
    manifest = copy / "datapackage.json"
    manifest.write_bytes(manifest.read_bytes().replace(b" ", b"\t", 1))
    assert findings(copy) == (1, [("altered", "datapackage.json")])


def test_an_edited_cutoff_fails_even_under_a_new_checksum(copy, findings, run):
    reseal(copy, lambda manifest: setattr(manifest, "cutoff", manifest.cutoff.replace(year=2025)))
    assert findings(copy) == (1, [("altered", "datapackage.json")])
    assert run("daily", copy).exit_code == 2


def test_edited_rows_fail_even_under_new_hashes(copy, findings):
    file = str(copy / "billing.parquet")
    duckdb.sql(f"copy (select * replace (amount + 1 as amount) from '{file}') to '{file}'")
    reseal(copy)
    assert findings(copy) == (1, [("altered", "billing.parquet")])


@pytest.mark.parametrize("path", ["../outside.parquet", "/etc/hostname", "https://example.invalid/x", "*.parquet"])
def test_a_manifest_cannot_point_outside(copy, run, path):
    reseal(copy, lambda manifest: setattr(manifest.resources[0], "path", path))
    assert [run(command, copy).exit_code for command in ("verify", "daily")] == [1, 2]


def test_a_link_or_a_name_that_is_sql_is_refused(copy, tmp_path, run):
    (copy / "billing.parquet").rename(tmp_path / "outside.parquet")
    (copy / "billing.parquet").symlink_to(tmp_path / "outside.parquet")
    with pytest.raises(InputError, match=r"billing\.parquet"):
        tallybook.open(copy)
    reseal(copy, lambda manifest: setattr(manifest.resources[0].schema.fields[0], "name", 'a"; copy'))
    assert [run(*command).exit_code for command in (["verify", copy], ["merge", copy, copy, "--out", "x"])] == [1, 2]


def test_a_newer_format_is_refused_by_every_command(copy, run):
    reseal(copy, lambda manifest: setattr(manifest, "format_version", 2))
    for command in (["verify"], ["diff", DEMO], ["report", "--out", "r"], ["merge", "--out", "m"], ["check"]):
        result = run(*command, copy)
        assert result.exit_code == 2 and "Upgrade Tallybook" in result.stderr


@pytest.fixture
def collected(tmp_path, repo, run):
    sessions = [Claude(tmp_path / "claude", f"s{day}", day * 86_400).turn() for day in range(2)]
    (
        [session.write() for session in sessions],
        repo.commit(14),
        (tmp_path / "bill.csv").write_text("date,cost\n2026-09-14,5"),
    )
    flags = ["--claude-code", "claude", "--git", "shop", "--billing", "bill.csv"]
    assert run("collect", *flags, "--tz", "UTC", "--cutoff", "2026-09-16", "--out", "snapshot").exit_code == 0
    return sessions


def test_sources_that_have_only_grown_agree(collected, repo, findings, monkeypatch, tmp_path):
    collected[1].now += 5 * 86_400
    collected[1].turn().write(), repo.commit(20)
    repo("checkout", "--orphan", "other"), repo.commit(13)
    monkeypatch.chdir(repo.path)
    assert findings(tmp_path / "snapshot", "--sources") == (0, [])


def test_rows_whose_source_is_gone_are_no_mismatch(collected, repo, findings, run, tmp_path):
    collected[0].path.unlink(), shutil.rmtree(repo.path), (tmp_path / "bill.csv").unlink()
    gone = [("gone", table) for table in ("sessions", "messages", "model_usage", "commits", "billing")]
    assert findings("snapshot", "--sources") == (0, gone)
    assert "The sources confirm 4 of 10 rows." in run("verify", "snapshot", "--sources").stdout
    assert "2 rows whose source is gone, on 2026-09-14." in run("verify", "snapshot", "--sources").stdout
    shutil.rmtree(tmp_path / "claude" / "projects"), (tmp_path / "claude" / "history.jsonl").write_text("{}")
    assert findings("snapshot", "--sources") == (1, [*gone, ("unconfirmed", "sources")])


def test_what_a_file_manager_leaves_is_no_fault(copy, findings):
    for name in (".DS_Store", "Thumbs.db", "desktop.ini", "._billing.parquet"):
        (copy / name).write_bytes(b"x")
    assert findings(copy) == (0, [])


def test_changed_sources_are_named_by_table_and_day(collected, findings, run, tmp_path):
    collected[1].lines[1]["message"]["usage"]["output_tokens"] = 1
    collected[1].write(), (tmp_path / "bill.csv").write_text("date,cost\n2026-09-14,6")
    assert findings("snapshot", "--sources") == (1, [("differs", "model_usage"), ("differs", "billing")])
    assert "2026-09-15" in run("verify", "snapshot", "--sources").stdout


def test_on_another_machine_the_sources_are_named(collected, findings, run, tmp_path):
    shutil.rmtree(places.data_folder())
    assert "Name them" in run("verify", "snapshot", "--sources").stderr
    (tmp_path / "claude").rename(tmp_path / "moved")
    assert findings("snapshot", "--sources", "--claude-code", "moved", "--git", "shop", "--billing", "bill.csv") == (
        0,
        [],
    )


def test_a_rewritten_hermes_store_is_gone_and_no_mismatch(sample, run, findings):
    home = sample("hermes/0.19.0/final")
    run("collect", "--hermes", home, "--out", "snapshot")
    shutil.rmtree(home)
    sample("hermes/0.19.0/rewritten").rename(home)
    shutil.rmtree(home / "logs")
    status, found = findings("snapshot", "--sources")
    assert (status, {finding for finding, _ in found}) == (0, {"gone"})


def test_diff_gives_each_day_and_measure_that_changed(tmp_path, snap, run):
    one = Claude(tmp_path / "claude").turn()
    a = snap("2026-09-15T00:00", billing="date,cost\n2026-09-14,5", **{"claude-code": one})
    same = snap("2026-09-20T00:00", billing="date,cost\n2026-09-14,5", **{"claude-code": one})
    b = snap("2026-09-20T00:00", billing="date,cost\n2026-09-14,4.5\n2026-09-15,0", **{"claude-code": one.prompt()})
    assert (run("diff", a.path, same.path).exit_code, run("diff", a.path, a.path, "--format", "json").stdout) == (
        0,
        "[]\n",
    )
    result = run("diff", a.path, b.path, "--format", "csv")
    assert (result.exit_code, result.stdout.splitlines()[1:]) == (
        1,
        [
            "2026-09-14,messages,,2,3,1",
            "2026-09-14,message_rows,,2,3,1",
            "2026-09-14,billed_cost,USD,5.00,4.50,-0.50",
            "2026-09-15,billed_cost,USD,,0.00,",
        ],
    )
    assert "-$0.50" in run("diff", a.path, b.path).stdout


def test_diff_notices_other_rows_behind_the_same_figures(tmp_path, snap, run):
    a, b = (snap(**{"claude-code": Claude(tmp_path / name, name).prompt()}) for name in "ab")
    result = run("diff", a.path, b.path)
    assert result.exit_code == 1 and "rows of sessions" in result.stdout
