"""`collect` keeps what earlier snapshots in its folder hold of the same stores."""

import shutil
from itertools import count

import pytest

import tallybook
from agent_stores import Claude, rows_in, stamp, tokens
from stores import Git, totals, values

TOOL = "toolu_0123456789abcdefghij"


@pytest.fixture
def collect(run, tmp_path):
    numbers = count()

    def collected(*flags, cutoff="2026-10-01", folder="snapshots"):
        out = tmp_path / folder / str(next(numbers))
        result = run("collect", "--tz", "Asia/Seoul", "--cutoff", cutoff, "--out", out, *flags)
        assert result.exit_code == 0, result.stderr
        book = tallybook.open(out)
        book.said = result.stderr
        return book

    return collected


@pytest.fixture
def claude(tmp_path):
    """Four sessions on four days, the last a fork of the first."""
    sessions = [Claude(tmp_path / "claude", f"s{day}", day * 86_400).turn(tool=f"{TOOL}{day}") for day in range(3)]
    sessions.append(sessions[0].fork("fork", sessionId="fork").turn())
    for session in sessions:
        session.write()
    return sessions


def same(first, second):
    return (first.rows("from daily"), first.manifest.fingerprint) == (
        second.rows("from daily"),
        second.manifest.fingerprint,
    )


@pytest.mark.parametrize("cutoff", ["2026-09-15T23:00", "2026-10-01"])
@pytest.mark.parametrize("loss", ["rewritten", "log", "both"])
def test_a_rewritten_hermes_store_or_a_lost_log_changes_nothing(sample, collect, cutoff, loss):
    home = sample("hermes/0.19.0/final")
    first = collect("--hermes", home, cutoff=cutoff)
    if loss != "log":
        shutil.rmtree(home)
        sample("hermes/0.19.0/rewritten").rename(home)
    if loss != "rewritten":
        shutil.rmtree(home / "logs")
    second = collect("--hermes", home / "state.db", cutoff=cutoff)
    assert same(first, second) and "Kept " in second.said
    assert not same(first, collect("--hermes", home, "--fresh", cutoff=cutoff))


@pytest.mark.parametrize(
    ("agent", "old", "new"),
    [("codex", "0.128.0/store", "migrated-0.128.0/store"), ("hermes", "0.13.0/final", "0.13.0/upgraded")],
)
def test_a_migrated_store_counts_once(sample, collect, agent, old, new):
    home, query = sample(f"{agent}/{old}"), "sessions, messages, tool_calls, calls, output_tokens"
    collect(f"--{agent}", home, cutoff="2027-06-01")
    shutil.rmtree(home)
    sample(f"{agent}/{new}").rename(home)
    books = [collect(f"--{agent}", home, *more, cutoff="2027-06-01") for more in ([], ["--fresh"])]
    assert totals(books[0], query) == totals(books[1], query)


@pytest.mark.parametrize("version", ["0.13.0", "0.19.0"])
def test_where_nothing_was_lost_history_changes_no_row(sample, collect, version):
    home = sample(f"hermes/{version}/final")
    for cutoff in ("2026-09-15T13:00", "2026-10-01", "2026-09-14T15:00", "2026-09-15T23:00"):
        kept, fresh = collect("--hermes", home, cutoff=cutoff), collect("--hermes", home, cutoff=cutoff, folder=cutoff)
        assert same(kept, fresh) and kept.manifest.kept == {}


def test_half_of_a_claude_store_may_be_deleted(claude, collect, tmp_path):
    first = collect("--claude-code", tmp_path / "claude")
    claude[0].path.unlink(), claude[1].path.unlink()
    second = collect("--claude-code", tmp_path / "claude")
    assert same(first, second)
    assert "Kept 2 sessions, 2 messages, 1 tool call and 1 model call from earlier snapshots" in second.said
    assert tokens(collect("--claude-code", tmp_path / "claude", "--fresh"))[0] == 3
    assert same(first, collect("--claude-code", tmp_path / "claude" / "projects")), "a fresh one hides no history"


def test_rows_outside_the_new_period_stay_behind(claude, collect, tmp_path):
    collect("--claude-code", tmp_path / "claude")
    claude[1].path.unlink(), claude[2].path.unlink()
    book = collect("--claude-code", tmp_path / "claude", "--since", "2026-09-15", cutoff="2026-09-15")
    assert values(book, "select session_id from sessions union select session_id from session_sources") == ["s1"]
    assert tokens(collect("--claude-code", tmp_path / "claude"))[0] == 4, "nor does a narrower one"


def test_a_later_result_does_not_reach_an_earlier_cutoff(tmp_path, collect):
    store = Claude(tmp_path / "claude").turn(tool=TOOL).result(TOOL, is_error=True).write()
    collect("--claude-code", store)
    assert values(collect("--claude-code", store, cutoff=stamp(2.5)), "select failed from tool_calls") == [None]


def test_only_the_same_store_has_a_history(claude, collect, tmp_path):
    other = Claude(tmp_path / "other", "elsewhere").turn().write()
    both = collect("--claude-code", tmp_path / "claude", "--claude-code", other)
    claude[1].path.unlink()
    assert rows_in(collect("--claude-code", tmp_path / "claude"), "sessions") == 4
    assert rows_in(collect("--claude-code", other), "sessions") == 1
    assert rows_in(collect("--claude-code", tmp_path / "claude", folder="apart"), "sessions") == 3
    assert str(tmp_path) not in (both.path / "datapackage.json").read_text() and len(both.manifest.places) == 2


def test_a_counter_is_not_counted_again_beside_the_calls_that_were_kept(store, collect):
    session = store.session("2026-09-14T01:00").turn().turn(tokens=(7, 0, 1))
    first = collect("--hermes", store.write(), cutoff="2026-09-14")
    store.log.clear()
    session.wait("2026-09-16T01:00").turn(tokens=(5000, 0, 50), logged=False).turn()
    book = collect("--hermes", store.write())
    assert book.rows("from daily limit 1") == first.rows("from daily")
    assert values(book, "select basis, sum(calls), sum(input_tokens) from priced_usage group by all order by all") == [
        ("call", 3, 2207),
        ("counter", 1, 5000),
    ]


def test_unpinned_shares_give_way_to_the_whole_counter(store, collect):
    session = store.session("2026-09-14T01:00").turn().turn(logged=False)
    session.wait("2026-09-16T01:00").turn(tokens=(9000, 0, 90), logged=False)
    assert totals(collect("--hermes", store.write(), cutoff="2026-09-14"), "unpinned_tokens") > 0
    store.log.clear()
    assert totals(collect("--hermes", store.write()), "calls, input_tokens, unpinned_tokens") == (3, 11_200, 0)


def test_a_corrected_bill_and_an_amended_commit_replace_the_old_ones(claude, collect, repo, tmp_path):
    flags = ("--claude-code", tmp_path / "claude", "--git", repo.path, "--billing", tmp_path / "bill.csv")
    repo.commit(14), (tmp_path / "bill.csv").write_text("date,cost\n2026-09-14,5\n2026-09-15,1")
    collect(*flags)
    repo("commit", "--amend", "-m", "Better", when="2026-09-15T00:00:00Z")
    (tmp_path / "bill.csv").write_text("date,cost\n2026-09-14,4")
    assert totals(collect(*flags), "commits, billed_cost") == (1, 4)


def test_what_discovery_once_found_outlives_the_store_and_comes_from_the_rolling_snapshot(scratch_home, run, tmp_path):
    (scratch_home / ".gitconfig").write_text("[user]\nemail = ann@example.invalid\n")
    Git(tmp_path / "shop").commit(14)
    Claude(scratch_home / ".claude", cwd=str(tmp_path / "shop")).turn().write()
    Claude(scratch_home / ".config/claude", "two").turn().write()
    run()
    shutil.rmtree(scratch_home / ".claude")
    for _ in range(2):
        assert totals(tallybook.open(run("collect").stdout.strip()), "sessions, commits") == (2, 1)


def test_a_damaged_earlier_snapshot_is_an_error_until_it_is_passed_over(claude, collect, run, tmp_path):
    (collect("--claude-code", tmp_path / "claude").path / "messages.parquet").write_bytes(b"junk")
    result = run("collect", "--claude-code", tmp_path / "claude", "--out", "snapshots/new")
    assert result.exit_code == 2 and "--fresh" in result.stderr
    assert tokens(collect("--claude-code", tmp_path / "claude", "--fresh"))[0] == 4
