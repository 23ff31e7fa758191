"""Stores that pi and OpenClaw wrote, against their known answers."""

import json

import pytest
from test_agent_samples import COUNTS, TOKENS, collected

from agent_stores import rows_in
from stores import values


@pytest.mark.parametrize("name", ["pi/1.11.0", "openclaw/2026.6.11", "openclaw/2026.9.6"])
def test_a_store_matches_its_truth(sample, snap, name):
    truth, book = json.loads(sample(f"{name}/truth.json").read_text()), collected(sample, snap, name)
    assert {key: rows_in(book, rows) for key, rows in COUNTS.items()} == {key: truth[key] for key in COUNTS}
    for model, *tokens in values(book, f"select model, {', '.join(TOKENS.values())} from models where calls > 0"):
        assert dict(zip(TOKENS, tokens, strict=True)).items() <= truth["tokens_by_model"].pop(model).items()
    assert truth["tokens_by_model"] == {} and book.manifest.skipped == []
