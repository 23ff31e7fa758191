import gzip
import json
import random

import pytest

from stores import totals, values
from tallybook import InputError
from tallybook_collectors.services import otel
from telemetry import PRICES, SECRET, attributes, stored_text, when, write_json

CALLS = "select sum(calls), sum(failed_calls), sum(input_tokens) from models"


def test_the_sample(sample, snap):
    folder = sample("otel")
    truth = json.loads((folder / "truth.json").read_text())
    book = snap("2027-01-01", otel=[folder / "traces.jsonl", folder / "logs.jsonl"])
    assert values(book, CALLS) == [(10, 2, 128_800)]
    assert totals(book, "sessions, tool_calls, output_tokens, unsplit_input_tokens") == (9, 2, 3716, 0)
    assert values(book, "select sum(timeouts), sum(errors), sum(cut_runs) from trials") == [(1, 1, 2)]
    assert values(book, "select sum(cut_replies) from caps") == [2]
    query = """
        select conversation_id, requested_model, max_output_tokens, input_tokens, cache_read_tokens,
            cache_write_5m_tokens, output_tokens
        from priced_usage inner join (select session_id, conversation_id from runs) using (session_id)
        order by occurred_at"""
    names = "conversation request_model max_tokens input_tokens cache_read_tokens cache_write_tokens output_tokens"
    assert values(book, query) == [tuple(map(call.get, names.split())) for call in truth["traces.jsonl"]["calls"]]
    scored = "select conversation_id, any_value(score) from runs left join scores using (session_id) group by all"
    assert dict(values(book, scored)) == {
        run["conversation"]: run["fact_recall"] for run in truth["logs.jsonl"]["runs"]
    }
    assert values(book, "select effort from model_usage where effort is not null") == ["medium"]

    both = snap("2027-01-01", otel=folder)
    assert totals(both, "input_tokens, unsplit_input_tokens") == (152_800, 24_000) and not both.manifest.skipped
    older = snap("2027-01-01", otel=folder / "traces_older.jsonl")
    assert totals(older, "input_tokens, cached_input_share, no_cache_multiple") == (24_000, None, None)
    assert values(older, "select status from cache_health") == ["unknown"]


def test_order_files_copies_and_piles_change_nothing(traces, snap, tmp_path, monkeypatch):
    for number in range(30):
        agent = traces.run(number * 10, 5, score=number % 2, read=500)
        traces.span(number * 10 + 1, number * 10 + 2, agent, operation="execute_tool", **{"gen_ai.tool.name": "grep"})
    clean = snap(otel=traces)
    lines = random.Random(1).sample(traces.lines * 2, 2 * len(traces.lines))
    write_json(tmp_path / "rotated" / "spans.jsonl", lines[:50])
    write_json(tmp_path / "rotated" / "old" / "spans.jsonl.1", lines[50:100])
    (tmp_path / "rotated" / "spans.jsonl.2.gz").write_bytes(
        gzip.compress("\r\n".join(map(json.dumps, lines[100:])).encode())
    )
    monkeypatch.setattr(otel, "_PILE_BYTES", 20_000)
    assert snap(otel=tmp_path / "rotated").manifest.fingerprint == clean.manifest.fingerprint
    assert totals(clean, "sessions, calls, tool_calls") == (30, 30, 30)


def test_a_half_written_line_costs_no_other_and_a_bad_field_not_its_batch(traces, snap):
    for number in range(3):
        traces.call(number, number + 1, **{f"padding.{place}": place for place in range(200)})
    traces.lines[2]["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["flags"] = ["many"]
    first, second, third = map(json.dumps, traces.lines)
    (file := traces.write() / "traces.jsonl").write_text(f"{first[:-40]}{second}\n{third}\n{first[:99]}")
    book = snap(otel=file)
    assert totals(book, "calls") == 2
    assert sorted(one.records for one in book.manifest.skipped) == [1, 2]


def test_nested_spans_of_one_call_count_once_and_attempts_each(traces, snap):
    outer = traces.call(0, 3, reply=None, conversation="a")
    traces.call(1, 2, traces.span(0.5, 2.5, outer), effort="low", stop=None)
    traces.call(10.1, 10.9, traces.call(10, 11, error="Timeout"), error="Timeout")
    retried = traces.call(20, 25, reply="same", cap=99)
    traces.call(20, 21, retried, error="RateLimitError")
    traces.call(22, 24, retried, reply="same")
    summed = traces.call(30, 35, input=2000, output=200, reply=None)
    traces.call(30, 31, summed), traces.call(32, 33, summed)
    book = snap(otel=traces)
    assert values(book, CALLS) == [(4, 2, 4000)]
    assert values(book, "select latency_ms, effort, stop_reason from model_usage where session_id = 'a'") == [
        (3000, "low", "stop")
    ]
    assert values(book, "select error from model_usage where max_output_tokens = 99 order by all") == [
        "rate_limit",
        None,
    ]


def test_a_reply_seen_in_two_traces_counts_once_but_an_id_used_again_does_not_join_calls(traces, snap):
    traces.call(0, 3, reply="one"), traces.call(1, 2, reply="one", service="gateway", effort="low")
    agent = traces.agent(10, 20)
    (
        traces.call(10, 11, agent, reply="mock"),
        traces.call(12, 13, agent, reply="mock"),
        traces.call(30, 31, reply="mock"),
    )
    book = snap(otel=traces)
    assert totals(book, "sessions, calls") == (3, 4)
    assert values(book, "select count(effort) from model_usage") == [1]


def test_a_run_is_an_outermost_agent_or_else_a_conversation_or_a_trace(traces, snap):
    outer = traces.agent(0, 9, conversation="chat", input=7777, output=1)
    traces.call(1, 2, outer), traces.call(4, 5, traces.agent(3, 6, outer, "search"), model="small")
    traces.run(10, 2, conversation="chat")
    traces.call(20, 21, conversation="bare"), traces.call(23, 24, conversation="bare")
    request = traces.span(30, 35)
    traces.call(31, 32, request), traces.span(40, 41)
    book = snap(otel=traces)
    runs = "select purpose, model, latency_ms, calls, turns from run_totals"
    assert values(book, runs) == [
        ("recall", "big", 9000, 2, 1),
        ("recall", "big", 2000, 1, 1),
        ("main", "big", 4000, 2, 2),
        ("main", "big", 5000, 1, 1),
    ]
    assert values(book, "select model from model_usage where purpose = 'search'") == ["small"]
    assert values(book, "from setting_changes") == []


def test_a_parent_in_another_process_is_followed_if_it_was_read_and_not_awaited_if_not(traces, snap):
    traces.call(1, 2, traces.agent(0, 9), service="gateway")["flags"] = 0x300
    request = traces.span(20, 25, {"traceId": "f" * 32, "spanId": "e" * 16})
    request |= {"flags": 0x300, "events": None, "status": None}
    traces.call(21, 22, request, conversation="own"), traces.span(23, 24, request, operation="execute_tool")
    book = snap(when(30), otel=traces)
    assert values(book, "select purpose, latency_ms from run_totals") == [("recall", 9000), ("main", 5000)]
    assert totals(book, "sessions") == 2 and not book.manifest.skipped


def test_spans_that_are_each_others_parents_still_count(traces, snap):
    first = traces.span(0, 5)
    first["parentSpanId"] = traces.call(1, 2, first)["spanId"]
    assert totals(snap(otel=traces), "calls") == 1


@pytest.mark.parametrize(
    "named",
    [
        {"gen_ai.request.model": "big", "gen_ai.usage.prompt_tokens": 1000, "gen_ai.usage.completion_tokens": 10.0}
        | {"gen_ai.usage.cache_read_input_tokens": "600", "gen_ai.usage.cache_creation.input_tokens": 100},
        {"llm.request.type": "chat", "model": "big", "input": 300, "output": 10, "read": 600, "written": 100},
        {"openinference.span.kind": "LLM", "llm.model_name": "big", "llm.token_count.prompt": 1000}
        | {"llm.token_count.completion": 10, "llm.token_count.prompt_details.cache_read": 600, "written": 100},
    ],
)
def test_earlier_and_other_attribute_names(traces, snap, named):
    traces.span(0, 1, scope="other", **named)
    query = "select model, uncached_input_tokens, cache_read_tokens, cache_write_5m_tokens, output_tokens from models"
    assert values(snap(otel=traces), query) == [("big", 300, 600, 100, 10)]


def test_an_absent_cache_count_is_zero_only_where_its_instrumentation_leaves_out_zeros(traces, snap):
    for at, (scope, read) in enumerate(
        [("omits", 5), ("omits", None), ("writes", 0), ("writes", None), ("never", None)]
    ):
        traces.call(at, at + 1, scope=scope, read=read)
    assert values(snap(otel=traces), "select cache_read_tokens from model_usage order by occurred_at") == [
        5,
        0,
        0,
        None,
        None,
    ]


def test_the_client_library_is_not_taken_for_the_seller(traces, snap):
    for at, (model, host) in enumerate([("gpt-5-mini", None), ("glm-5.3", "api.z.ai"), ("glm-5.3", "10.0.0.7")]):
        traces.call(at, at + 1, model=model, **{"gen_ai.provider.name": "openai", "server.address": host})
    book = snap(otel=traces)
    assert values(book, "select provider from model_usage order by occurred_at") == ["openai", "zai", None]
    assert "10.0.0.7" not in stored_text(book)


def test_evaluations_join_by_span_reply_or_event_and_the_rest_are_counted(traces, snap):
    traces.score(50, traces.run(0, conversation="span"), 0.25)
    traces.run(10, conversation="reply", reply="r")
    traces.score(50, traces.run(20, conversation="judge", agent="grader"), None, label="Pass", reply="r")
    case = traces.span(30, 40)
    traces.call(31, 32, traces.agent(31, 32, case, conversation="sibling"))
    traces.score(50, traces.span(33, 34, case), 0.5)
    judged = {"gen_ai.evaluation.name": "recall", "gen_ai.evaluation.score.value": 0.75}
    traces.run(40, conversation="event")["events"] = [
        {"name": "gen_ai.evaluation.result", "attributes": attributes(judged)}
    ]
    traces.score(50, None, 1, reply="nobody's")
    book = snap(otel=traces)
    found = dict(values(book, "select conversation_id, score from run_totals"))
    assert found == {"span": 0.25, "reply": 1, "judge": None, "sibling": 0.5, "event": 0.75}
    assert [(one.reason, one.records) for one in book.manifest.skipped] == [(otel.UNMATCHED, 1)]


def test_the_cutoff_pins_a_run_that_was_going_on(traces, snap):
    traces.run(0, score=1)
    agent = traces.agent(100, 200)
    traces.call(101, 110, agent)
    ended, traces.lines = traces.lines.pop(-2), traces.lines
    early = snap(when(150), otel=traces)
    traces.lines.append(ended), traces.call(140, 190, agent, read=900), traces.score(160, agent, 1)
    assert snap(when(150), otel=traces).manifest.fingerprint == early.manifest.fingerprint
    assert totals(early, "calls") == 2 and values(early, "select runs from trials") == [1]
    since = snap(since=when(105), otel=traces)
    assert totals(since, "sessions, calls") == (0, 2) and values(since, "from trials") == []


def test_no_text_reaches_the_snapshot(traces, snap):
    traces.run(0, score=1, conversation="ada@example.com", stop=[SECRET], agent="/home/ada/agents/recall")
    traces.run(5, conversation=SECRET, error=SECRET, level=SECRET, effort=SECRET)
    stored = stored_text(snap(otel=traces, prices=PRICES))
    assert "recall" in stored and not any(word in stored for word in ("kettle", "/ada", "example"))


def test_what_is_not_otlp_is_refused(tmp_path, snap, traces):
    traces.run(0)
    (tmp_path / "laid-out.json").write_text(json.dumps(traces.lines[0], indent=2))
    (tmp_path / "cut.jsonl.gz").write_bytes(b"not gzip")
    for name, cause in (
        ("laid-out.json", "one JSON record to a line"),
        ("cut.jsonl.gz", "cannot be read"),
        ("no", "no such"),
    ):
        with pytest.raises(InputError, match=cause):
            snap(otel=tmp_path / name)


def test_a_setting_on_a_runs_span_holds_for_its_own_calls(traces, snap):
    agent = traces.agent(0, 9, effort="high", level="max")
    traces.call(1, 2, agent), traces.call(4, 5, traces.agent(3, 6, agent, "search"))
    query = "select effort, level from model_usage order by occurred_at"
    assert values(snap(otel=traces), query) == [("high", "max"), (None, "max")]
