"""What a person typed, and what another agent stores as well."""

import pytest

from agent_stores import START, Codex
from stores import totals, values

PROMPTS = "(select count(*) from messages where is_prompt)"
ROWS = [
    ("[Continuing toward your standing goal]\nGoal: tidy", None, False),
    ("[The work looks complete, but check]", None, False),
    ("[Session was just handed off from the terminal]", None, False),
    ("[Cron delivery: news]\nRain.", None, False),
    ("[/loop wakeup 2]", None, False),
    ("[Heartbeat]", None, False),
    ("[IMPORTANT: A process ended]", None, False),
    ("[System note: restarted [twice].]", None, False),
    ("[System note: restarted.]\n\n[Heartbeat]", None, False),
    ("[System note: restarted.]\n\nGo on.", None, True),
    ("[USER INITIATED SKILLS RELOAD:\n- tidy\n]\n\nUse it.", None, True),
    ("[Note: model was just switched to big.]", None, False),
    ("[Note: model was just switched to big.]\n\nAgain.", None, True),
    ('[Replying to: "Done."]\n\nIs it?', None, True),
    ("[The user sent a picture]", None, True),
    ('[IMPORTANT: The user has invoked the "tidy" skill.]', None, True),
    ('[IMPORTANT: The "tidy" skill is auto-loaded.] The shed.', None, True),
    ("Carry on.", "auto_continue", False),
    ("[System: go left]", "steer", True),
]


def test_a_prompt_is_what_a_person_typed(store, snap):
    session = store.session(START)
    for text, kind, _ in ROWS:
        session.add("user", text, display_kind=kind)
    store.session(START + 900, source="cron").add("user", '[IMPORTANT: The user has invoked the "tidy" skill.]')
    found = values(snap(hermes=store), "select is_prompt from messages order by occurred_at")
    assert found == [*(is_typed for *_, is_typed in ROWS), False]


@pytest.mark.parametrize("turns", [0, 2])
def test_only_turns_added_to_an_imported_session_count(store, snap, turns):
    session = store.session(START, source="codex-cli")
    for role in ("user", "assistant", "user"):
        session.add(role, f"Imported {session.now}")
    for _ in range(turns):
        session.wait(3600).turn()
    assert totals(snap(hermes=store), f"{PROMPTS}, calls, message_rows") == (turns, turns, 3 + 2 * turns)


@pytest.fixture
def hosted(store, tmp_path):
    """Codex runs one turn of two calls, while another session works in that folder. Hermes runs the next itself."""
    codex = Codex(tmp_path / "codex", originator="hermes").turn(tool="c").output("c", "").reply()
    codex.line("event_msg", type="task_complete")
    session, other = (store.session(START, cwd="/code/shop", billing_provider="openai-codex") for _ in range(2))
    session.add("user", "Tidy.", 1)
    session.wait(codex.now - 4).call(logged=False).add("assistant", "Done.", 0.1)
    session.wait(1).turn()
    other.wait(codex.now - 6).turn()
    return codex


def test_a_turn_that_codex_ran_counts_once(store, hosted, snap):
    book = snap(hermes=store, codex=hosted)
    assert values(book, "select agent, sum(calls) from model_usage group by all order by all") == [
        ("codex", 2),
        ("hermes", 2),
    ]
    assert totals(book, f"{PROMPTS}, output_tokens") == (3, 40)


def test_without_its_rollout_hermes_keeps_its_own_account(store, hosted, snap):
    assert totals(snap(hermes=store), f"{PROMPTS}, calls") == (3, 3)
    hosted.lines[0]["payload"]["cwd"] = "/code/blog"
    assert totals(snap(hermes=store, codex=hosted), f"{PROMPTS}, calls") == (4, 5)
