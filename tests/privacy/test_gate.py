"""What passes as a name or an id. Every secret here is invented."""

from pathlib import Path

import pytest

from tallybook.snapshot.gate import is_private_name, private_id, stand_in
from tallybook.snapshot.schema import TABLES, TEXT
from tallybook_collectors.common.names import project_name, safe_name
from tallybook_collectors.common.sql import connect, literal
from tallybook_collectors.records.base import Holds
from tallybook_collectors.repos.cards.markdown import count_cards

MODEL = Holds("model")
ANYWHERE = [
    "arn:aws:bedrock:us-east-1:000011112222:application-inference-profile/abc",
    "projects/acme-prod/locations/us/publishers/google/models/gemini-2.5-pro",
    "https://ann:pw@example.invalid/v1",
    "sk" + "-" + "invented" * 3,
    "mcp__" + "ghp" + "_" + "invented" * 3,
    "ann@example.invalid",
    "안나@예시.한국",
    *("whatsapp:+15555550123", "sms_15555550123_1", "010-5555-0123", "(555) 555-0123", "user15555550123"),
    *("/nfs/home/ann/x", r"C:\Users\ann", "~/models/x", "10.1.2.3:8000", "id-0123456789abcdef"),
]
MODELS = [
    *("claude-sonnet-4-5-20250929", "us.anthropic.claude-opus-4-1-20250805-v1:0", "claude-3-5-sonnet-v2@20241022"),
    *("gpt-4o-2024-08-06", "claude-opus-4-6[1m]", "openrouter/anthropic/claude-3.5-sonnet:beta", "@cf/meta/llama-3-8b"),
    *("accounts/fireworks/models/llama-v3p1-405b", "hf.co/bartowski/Llama-3.2-1B-Instruct-GGUF:Q4_K_M", "<synthetic>"),
    *(
        "Qwen/Qwen3-235B-A22B-Instruct-2507",
        "Claude Sonnet 4.6",
        "qwen2.5-coder-7b-q4_k_m.gguf",
        "models/gemini-2.5-pro",
    ),
]
NAMES = [
    *(
        "가계부",
        "東京プロジェクト",
        "проект-2",
        "مشروع",
        "परियोजना",
        "~",
        "example.com",
        "z.ai",
        "project-1",
        "R&D (new)",
    ),
    *("mcp__chrome-devtools__take_screenshot", "getUserAccountBalanceByID", "task-management-application", "+08:00"),
]
IDS = [
    *("01a09f5b-f900-7000-8000-123456789012:32574:306:reply", "msg_01XFDUDYJgAACzvnptvVoYEL", "ses_4f2a9cffe1AbCdEf"),
    *("20260913_100000_000000:1789293620060001*1", "cron_123456789012_20260914_100000", "0" * 31 + "1:reply-3"),
    *("read_file-1759000000000-0123456789012", "chatcmpl-1759000000", "2026-09-07..2026-09-07/1@2", "가게/TODO.md#1"),
]


def is_private_id(text):
    return connect().execute(f"select {private_id(literal(text))}").fetchone()[0]


def test_ordinary_names_and_ids_pass():
    assert [name for name in MODELS + NAMES if is_private_name(name, MODEL)] == []
    assert list(filter(is_private_id, IDS)) == []


def test_secrets_pass_as_nothing():
    kinds = MODEL, Holds("tool"), Holds("heading", "phrase"), Holds("branch", "on request")
    assert [text for text in ANYWHERE for holds in kinds if not is_private_name(text, holds, keeps_names=True)] == []
    assert [text for text in ANYWHERE if not is_private_id(text)] == []


@pytest.mark.parametrize(
    "name",
    ["aB3dE5" * 4, "0a1b" * 8, "ft:gpt-4o:acme::x1", "accounts/acme/models/x", "llm.a.internal", "ann:pw@box"],
)
def test_what_no_model_is_called(name):
    assert is_private_name(name, MODEL)


def test_a_stand_in_keeps_only_a_public_model():
    assert stand_in("model", 2, ANYWHERE[1]) == "private-model-2/gemini-2.5-pro"
    assert stand_in("model", 1, ANYWHERE[0]) == stand_in("model", 1, "/home/ann/llama-ann.gguf") == "private-model-1"


def test_every_text_column_is_gated_but_a_person():
    columns = [column for table in TABLES.values() for column in table.columns if column.type is TEXT]
    assert {column.name for column in columns if column.holds.rule == "label"} == {"person"}


@pytest.mark.parametrize(
    "home",
    [
        *("/nfs/home/ann", "/export/home/ann/", "/mnt/c/Users/ann", r"\\wsl$\Ubuntu\home\ann", "/home/a/ann", "/u/ann"),
        *(r"\\wsl.localhost\Ubuntu\home\ann", "/cygdrive/c/Users/ann", "/gpfs/fs1/home2/ann", r"\\files\users\ann"),
    ],
)
def test_no_home_names_its_owner(home):
    assert project_name(home, None) == "~" and project_name(f"{home}/shop", None) == "shop"
    assert is_private_name(safe_name(home), MODEL) and safe_name(f"{home}/big.gguf") == "big.gguf"


def test_a_folder_called_home_in_somebodys_work_is_no_home():
    assert project_name("/home/ann/site/home/pages", None) == "pages"


def test_a_heading_loses_its_links_and_paths():
    heading = "## UI/UX in Node/Next.js: see https://example.invalid/a, src/pay/card.py and (./notes)\n- [ ] x"
    assert count_cards(heading)[0][0] == "UI/UX in Node/Next.js: see … … and (…"


def test_a_project_in_a_home_that_is_called_home_keeps_its_name():
    assert project_name("/srv/ann/home/kiln", Path("/srv/ann/home")) == "kiln"
    assert project_name("/home/ann", Path("/home")) == "~"
