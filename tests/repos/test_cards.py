import unicodedata

import pytest

import tallybook
from stores import values
from tallybook import figures
from tallybook_collectors.base import InputError
from tallybook_collectors.repos.cards import MAX_BYTES
from tallybook_collectors.repos.cards.markdown import count_cards

CLEAN = "# Plan\n\n## 준비\n- [x] MARKER one\n- [ ] two\n\n## Ship\n- [x] three\n"
GROUPS = [("준비", 2, 1), ("Ship", 1, 1)]
QUERY = "select label, cards, cards_done from cards"


def commit(repo, day, files):
    for name, content in files.items():
        (repo.path / name).parent.mkdir(exist_ok=True)
        (repo.path / name).write_text(content, encoding="utf-8") if content else (repo.path / name).unlink()
    return repo.commit(day)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("- [x]", "* [X]").replace("- [ ]", "  + []"),
        CLEAN.replace("- [", "-[").replace("## Ship", "Ship\n----"),
        CLEAN.replace("- [", "1. [").replace("## Ship", "## **Ship** <!-- soon -->"),
        CLEAN.replace("- [", "    - [").replace("- [", "-\u00a0["),
        CLEAN.replace("## ", "##"),
        unicodedata.normalize("NFD", CLEAN),
        f"---\nkind: board\n---\n{CLEAN}```\n- [ ] code\n```\n"
        "<!--\n- [ ] old\n-->\n- [x](link) and a [ ] box\n- [1] note",
    ],
)
def test_cards_as_people_type_them(tmp_path, snap, saved):
    (tmp_path / "todo.md").write_bytes(saved.encode())
    book = snap(cards=tmp_path / "todo.md")
    assert values(book, QUERY) == GROUPS
    assert values(book, "select distinct is_pinned from cards") == [False] and "not pinned" in book.notes[0]


def test_labels_tell_groups_apart_and_hold_no_address_or_path():
    text = "- [ ] a\n# One\n## Todo\n- [ ] b\n# Two\n## Todo\n- [-] c\n# For a@example.invalid in /srv/a/b\n- [x] d"
    assert count_cards(text) == [(None, 1, 0), ("One / Todo", 1, 0), ("Two / Todo", 1, 0), ("For … in …", 1, 1)]


def test_tracked_cards_are_as_at_the_cutoff(repo, snap, store):
    store.session("2026-09-10T09:00").turn()
    commit(repo, 10, {"plan/a.md": "- [ ] one\n", "plan/gone.md": "- [ ] x\n- [ ] y\n", "plan/.github/t.md": CLEAN})
    commit(repo, 12, {"plan/a.md": CLEAN, "plan/gone.md": None})
    before = snap("2026-09-13T00:00", cards=repo.path / "plan", hermes=store)
    commit(repo, 14, {"plan/a.md": None, "plan/new.md": CLEAN})
    (repo.path / "plan" / "loose.md").write_text("- [x] z")
    after = snap("2026-09-13T00:00", cards=[repo.path / "plan" / "a.md", repo.path / "plan"], hermes=store)
    assert before.manifest.fingerprint == after.manifest.fingerprint
    assert values(after, f"{QUERY} where is_pinned") == GROUPS
    assert values(after, "select list from cards where not is_pinned") == ["shop/plan/loose.md"]
    days = values(after, "select cards, cards_done, sessions_so_far from cards_by_day")
    assert days == [(3, 0, 1), (3, 0, 1), (4, 3, 1)]
    assert "MARKER" not in str(after.rows("from card_counts"))


def test_cards_in_a_workspace_and_in_verify_and_merge(repo, run, tmp_path):
    commit(repo, 10, {"todo.md": CLEAN})
    (tmp_path / "tallybook.toml").write_text('cards = "shop/todo.md"\ntz = "UTC"')
    for name, cutoff in (("a", "2026-09-11"), ("b", "2026-09-13")):
        assert "Found no agent" in run("collect", "--cutoff", cutoff, "--out", name).stderr
        commit(repo, 12, {"todo.md": f"{CLEAN}- [ ] {name}\n"})
    assert "The sources confirm 3 of 3 rows." in run("verify", "a", "--sources").stdout
    assert run("merge", "b", "a", "--out", "both").exit_code == 0
    assert values(tallybook.open("both"), QUERY) == GROUPS


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (CLEAN.encode("utf-16"), "not UTF-8"), (b" " * (MAX_BYTES + 1), "MiB")],
    ids=["missing", "utf-16", "large"],
)
def test_refusals_name_the_cause(tmp_path, snap, content, cause):
    if content:
        (tmp_path / "todo.md").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        snap(cards=tmp_path / "todo.md")


def test_the_demo_s_cards():
    book = tallybook.open()
    sizes = values(book, "select cards from cards where is_pinned")
    assert (sum(sizes), len(sizes), sizes[-2:], min(sizes[:12]), max(sizes[:12])) == (454, 18, [86, 173], 4, 10)
    assert [bar.get_width() for bar in figures.cards_by_group(book).axes[0].patches[:18]] == sizes
