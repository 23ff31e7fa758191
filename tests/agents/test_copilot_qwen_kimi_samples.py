"""Stores that Copilot CLI, Qwen Code and Kimi Code wrote, against their known answers."""

import re
import shutil

import pytest
import test_agent_samples as samples

from stores import values

STORES = ["copilot-cli/1.0.102", "copilot-cli/1.0.60", "qwen-code/0.24.4", "kimi-code/2.11.1"]


@pytest.mark.parametrize("name", STORES)
def test_a_store_matches_its_truth(sample, snap, name):
    samples.test_a_store_matches_its_truth(sample, snap, name)


@pytest.mark.parametrize("name", STORES)
def test_a_store_is_priced_placed_and_linked(sample, snap, name):
    book = samples.collected(sample, snap, name)
    assert values(book, "select model from priced_usage where calls and estimated_cost is null") == []
    assert values(book, "select distinct project from sessions") == ["shop"]
    assert values(book, "select sum(failed_calls) from model_usage") == [1]
    started = "select subagent_session_id from tool_calls where subagent_type is not null"
    assert values(book, started) == values(book, "select session_id from sessions where kind = 'subagent'")
    orphans = "kind <> 'root' and coalesce(parent_session_id, '') not in (select session_id from sessions)"
    assert values(book, f"from sessions where {orphans}") == []
    assert values(book, "select count(*) from observations where kind = 'write'") == [2]


def test_copilot_s_index_stands_in_for_usage_records_and_shutdowns(sample, snap, tmp_path):
    store = shutil.copytree(sample("copilot-cli/1.0.102/store"), tmp_path / "stripped", copy_function=shutil.copyfile)
    whole = snap(samples.LATER, **{"copilot-cli": store})
    for log in store.rglob("events.jsonl"):
        log.write_bytes(re.sub(rb'(?m)^\{"type":"session\.(usage_record|shutdown)".*\n', b"", log.read_bytes()))
    stripped = snap(samples.LATER, **{"copilot-cli": store})
    calls = "select session_id, model, input_tokens, output_tokens from priced_usage order by all"
    assert values(stripped, calls) == values(whole, calls)
    assert values(stripped, "select usage_id from model_usage") != values(whole, "select usage_id from model_usage")
