"""The line parser that every agent shares, on damaged lines."""

import json
from collections import Counter
from io import BytesIO

import pytest
from msgspec import Struct

from tallybook_collectors.common.skips import WRONG_COUNT
from tallybook_collectors.transcripts.lines import NOT_JSON, WRONG_TYPE, Parser
from tallybook_collectors.transcripts.values import Count


class Tokens(Struct):
    input: Count | None = None
    output: Count | None = None


class Record(Struct):
    id: int | None = None
    tokens: Tokens | None = None
    total_token_usage: Tokens | None = None


def parse(data):
    skipped = Counter()
    blocks = Parser(Record, r"^\.(id|tokens|total)").lines(BytesIO(data), skipped)
    return [record for block in blocks for record in block if record.id], +skipped


def whole(number, **more):
    return json.dumps({"id": number, "text": 'a "}{" \\', "parts": [{"a": 1}, {"b": "{"}]} | more).encode()


def test_whole_records_count_wherever_their_neighbour_was_cut():
    for end in range(1, len(whole(9))):
        cut = whole(9)[:end]
        for line in (cut + whole(1) + whole(2), whole(1) + cut + whole(2), whole(1) + whole(2) + cut):
            records, skipped = parse(line + b"\n")
            assert ([record.id for record in records], skipped) == ([1, 2], {NOT_JSON: 1}), line


@pytest.mark.parametrize("rubbish", [b"\0" * 500, b'rest of one"}]}', b"\xff\xfe", b'{"a":' * 50_000])
def test_rubbish_costs_no_whole_record(rubbish):
    records, _ = parse(rubbish + whole(1) + rubbish + whole(2, text="\ud83d") + rubbish)
    assert [record.id for record in records] == [1, 2]


def test_any_number_of_records_may_share_a_damaged_line():
    records, skipped = parse(b'{"id": 9, "te' + b"".join(map(whole, range(1, 3001))))
    assert (len(records), skipped) == (3000, {NOT_JSON: 1})


@pytest.mark.parametrize("count", [-3, "many", 1.5, 10**13, 10**30, [1], float("nan")])
def test_an_impossible_count_costs_no_other(count):
    records, skipped = parse(whole(1, tokens={"input": 7, "output": count}))
    assert (records[0].tokens, skipped) == (Tokens(7), {WRONG_COUNT: 1})


def test_a_whole_number_may_have_a_decimal_point():
    assert parse(whole(1, tokens={"input": 7.0})) == ([Record(1, Tokens(7))], {})


def test_a_running_total_is_taken_whole_or_not_at_all():
    assert parse(whole(1, total_token_usage={"input": -1, "output": 5})) == ([], {WRONG_TYPE: 1})
