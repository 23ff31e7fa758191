"""The rules that read a reply or a tool call. `benchmarks/text_rules.py` measures them on larger sets."""

import importlib.util
import json
from random import Random

import pytest

from conftest import ROOT
from tallybook_collectors.common.errors import error_kind
from tallybook_collectors.measures.files import file_hash
from tallybook_collectors.measures.replies import read_reply
from tallybook_collectors.measures.tools import read_use

LOOPS = {
    "line": [
        "Let me check.\n" * 5,
        "Now the logs:\n" * 5,
        "확인합니다. 고칩니다. " * 5,
        "もう一度確認します。" * 6,
        "Ich prüfe die Datei.\n" * 7,
    ],
    "phrase": ["It reads from " + "the " * 20, "결과를 반환합니" + "다" * 60],
    "shrinking": ["다섯 군데를 모두 바꾼다\n다섯 군데를 모두\n다섯 군데를\n다섯 군데\n다섯\n다"],
    "reworded": [
        "I will fix the import. Let me fix that import now. Okay, fixing the import. The import needs a fix. "
        "Time to correct the import. Now I repair the import."
    ],
}
INNOCENT = [
    "| a | b |\n" + "| same | same |\n" * 30,
    "- [ ] Write the test\n" * 12,
    "```python\n" + "cart.add(apple)\nLet me check.\n" * 20 + "```",
    "def f():\n" + "    x = x + 1\n" * 12,
    "".join(f"Run this:\n```\nmake part{n}\n```\n" for n in range(9)),
    "".join(f"Step {n} is done.\n" for n in range(30)),
    "The output is:\n\n" + "Hello there\n" * 10,
    "I'll commit once the tests pass.",
    "The commit failed, so nothing was committed.",
    "커밋하겠습니다. 아직 커밋하지 않았습니다. 커밋했나요?",
    "You committed that yesterday.",
    "I committed the transaction.",
    "Two kinds of order exist:\n- Committed orders\n- Baskets",
    "An order goes from open → committed → paid.",
    "The rows in `committed.sql` match what's committed.",
    "If the user then:\n1. Committed the draft\n2. Closed the editor",
    "The importer did two things:\n1. Added a commit to its own branch",
    "Pruning starts once:\n- All changes are committed",
    "Let me reset the rest, so that only the fixes are committed.",
    "That key was committed to the repository by mistake.",
    "Pushed commit `3f9a2c1` for you.",
    "| `git commit -a` | ✓ | ✓ |",
    "A long account of the format. "
    + "".join(f"Field {n} has a meaning of its own. " for n in range(20))
    + '\n```json\n{"name": "ls", "arguments": {}}\n```',
    "Qwen wraps a call in `<tool_call>` tags.",
    'A call looks like this:\n```json\n{"name": "ls", "arguments": {}}\n```',
]
CONFIRMED = "[main (root-commit) 9853c07] Add the cart\n 1 file changed"


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, texts in LOOPS.items() for text in texts])
def test_loops_in_any_language(rule, text):
    [sign] = read_reply(f"First a normal opening, of some length.\n\n{text}")
    assert (sign.kind, sign.detail, sign.score >= 5) == ("repetition_loop", rule, True)


def test_a_loop_is_found_within_a_long_reply_and_with_a_long_period():
    steps = "".join(f"Step {n} has a purpose of its own.\n" for n in range(100))
    block = "".join(f"Now I look at part {n} of the cart again. " for n in range(35))
    for text in (steps + "Let me look again.\n" * 30 + steps, block * 6):
        assert [sign.detail for sign in read_reply(text)] == ["line"]


@pytest.mark.parametrize("text", INNOCENT)
def test_look_alikes_are_left_alone(text):
    assert not read_reply(text)


@pytest.mark.parametrize(
    ("text", "detail", "sha"),
    [
        ("I couldn't push, but I committed it as `3f9a2c1`.", "act", "3f9a2c1"),
        ("테스트를 고치고 커밋했어요.", "act", None),
        ("Everything is committed.", "state", None),
        ("Summary:\n- Renamed the flag\n- Committed as `3f9a2c1`", "act", "3f9a2c1"),
        ("Done.\r\nFixed, tested and committed.\r\n", "act", None),
        (f"```\n{CONFIRMED}\n```", "git_output", "9853c07"),
    ],
)
def test_claims(text, detail, sha):
    assert list(read_reply(text)) == [("commit_claim", detail, 1, sha)]


@pytest.mark.parametrize(
    "text",
    [
        'Reading it.\n<tool_call>{"name": "ls", "arguments": {}}</tool_call>',
        '확인하겠습니다.\n```json\n{"name": "read_file", "arguments": {"path": "a"}}\n```',
        'read_file(path="cart.py")',
        "Action: search\nAction Input: cart",
    ],
)
def test_imitations(text):
    assert [sign.kind for sign in read_reply(text)] == ["pseudo_tool_call"]


@pytest.mark.parametrize(
    ("command", "output", "failed", "expected"),
    [
        ("git commit -m x && git push", f"{CONFIRMED}\nrejected", True, [("confirmed", "9853c07")]),
        ("./release.sh", "[detached HEAD 9853c07] x", False, [("confirmed", "9853c07")]),
        ("git -C shop commit -qm 'a; b | c' && git log -1 --oneline", "2a36932 a", False, [("succeeded", "2a36932")]),
        ("git commit -q -F - <<'EOF'\nIt's; fine\nEOF", "", False, [("succeeded", None)]),
        ("git commit -q -m x 2>&1 | tail -1", "", False, [("unclear", None)]),
        ("git commit -q -m x && git push", "rejected", True, [("unclear", None)]),
        ("git commit -qm x; git status", "nothing to commit", False, [("unclear", None)]),
        ("make commit", "", False, [("unclear", None)]),
        ("git commit -m x | tail", "nothing to commit, working tree clean", False, [("failed", None)]),
        ("pytest && git commit -qm x", "1 failed", True, [("failed", None)]),
        ("git log -1 --grep commit", "commit 2a36932", False, [("listed", "2a36932")]),
        (["git", "commit", "-m", "x"], "nothing to commit", True, [("failed", None)]),
        ("git status && pre-commit run", "nothing to commit", False, []),
        ("git commit --dry-run", "", False, []),
        ("cd src && grep -rn 'git commit' . | head -3", "", False, []),
        ("cat hooks/post-commit 2>&1; wc -l auto_commit.py", "", False, []),
        ("go test ./commit/...", "", False, []),
        ("cat notes && bash -c 'git commit -m x'", "", False, [("unclear", None)]),
    ],
)
def test_how_a_commit_command_went(command, output, failed, expected):
    arguments = json.dumps({"command": command, "description": "Then commit"}).encode()
    assert list(read_use("Bash", arguments, json.dumps(output).encode(), failed).commits) == expected


def test_a_file_has_one_hash_however_it_is_spelled_and_none_outside_its_project():
    spellings = [
        ("src/a.py", "/code/shop"),
        ("/code/shop/./src/a.py", "/code/shop/"),
        ("C:\\Shop\\src\\A.py", "c:\\shop"),
    ]
    assert len({file_hash(*spelling) for spelling in spellings} - {None}) == 1
    assert {file_hash(*one) for one in [("../a", "/code/shop"), ("/code/shop2/a", "/code/shop"), ("a", None)]} == {None}


def test_kinds_of_error():
    clues = [(429,), (None, "RateLimitError"), ("Request timed out",), (529, "rate limit"), ("HTTP 500", 14290)]
    assert [error_kind(*one) for one in clues] == ["rate_limit", "rate_limit", "timeout", "overloaded", "other"]


def test_any_text_can_be_read():
    rng = Random(6)
    pieces = [
        *" \n\t\"'`[](){}<>|-*:.,…。가\x00\ud83d",
        "```",
        "commit",
        "git commit ",
        "커밋",
        "I committed",
        "1. ",
        "Aa b. ",
    ]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 6))) * rng.choice([1, 9]) + "".join(
            rng.choices(pieces, k=9)
        )
        assert all(sign.score >= 1 for sign in read_reply(text))
        stored = text.encode(errors="replace")
        assert len(read_use(rng.choice(["bash", "edit", None]), stored, stored, False).commits) <= 1


def test_precision_and_recall_on_the_synthetic_sets():
    spec = importlib.util.spec_from_file_location("text_rules", ROOT / "benchmarks" / "text_rules.py")
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    assert list(benchmark.scores()) == [True] * 8
