"""Builders for OTLP and for Honcho's files. Times are seconds after 10:00 UTC on 14 September 2026."""

import json
from datetime import UTC, datetime
from itertools import count

START = int(datetime(2026, 9, 14, 10, tzinfo=UTC).timestamp())
CURRENT = "opentelemetry.instrumentation.genai.openai"
PRICES = "model,input,cached_input,cache_write_5m,output\nbig,10,1,12.5,100\nsmall,1,0.1,1.25,10"
SECRET = "the kettle is blue, says ada@example.com in /home/ada/notes"

_SHORT = {
    "model": "gen_ai.request.model",
    "served": "gen_ai.response.model",
    "reply": "gen_ai.response.id",
    "input": "gen_ai.usage.input_tokens",
    "output": "gen_ai.usage.output_tokens",
    "read": "gen_ai.usage.cache_read.input_tokens",
    "written": "gen_ai.usage.cache_write.input_tokens",
    "cap": "gen_ai.request.max_tokens",
    "effort": "gen_ai.request.reasoning.level",
    "stop": "gen_ai.response.finish_reasons",
    "error": "error.type",
    "conversation": "gen_ai.conversation.id",
    "operation": "gen_ai.operation.name",
    "agent": "gen_ai.agent.name",
    "level": "tallybook.level",
    "trial": "tallybook.trial",
}


def when(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def attributes(values):
    def wrapped(value):
        if isinstance(value, list):
            return {"arrayValue": {"values": list(map(wrapped, value))}}
        kind = {int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]
        return {kind: str(value) if kind == "intValue" else value}

    return [
        {"key": _SHORT.get(key, key), "value": wrapped(value)} for key, value in values.items() if value is not None
    ]


def write_json(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
    return path


class Traces:
    def __init__(self, folder):
        self.folder, self.lines, self._ids = folder, [], count(1)

    def span(self, start, end, parent=None, scope=CURRENT, service="shop", **values):
        span = {
            "traceId": parent["traceId"] if parent else f"{next(self._ids):032x}",
            "spanId": f"{next(self._ids):016x}",
            **({"parentSpanId": parent["spanId"]} if parent else {}),
            "name": SECRET,
            "startTimeUnixNano": str(START * 10**9 + round(start * 10**9)),
            "endTimeUnixNano": str(START * 10**9 + round(end * 10**9)),
            "attributes": attributes(values | {"gen_ai.input.messages": SECRET}),
            "status": {"code": 2, "message": SECRET} if values.get("error") else {},
        }
        resource = {"attributes": attributes({"service.name": service})}
        scoped = {"scope": {"name": scope}, "spans": [span]}
        self.lines.append({"resourceSpans": [{"resource": resource, "scopeSpans": [scoped]}]})
        return span

    def agent(self, start, end, parent=None, agent="recall", **values):
        return self.span(start, end, parent, operation="invoke_agent", agent=agent, **values)

    def call(self, start, end, parent=None, **values):
        answer = {"input": 1000, "output": 100, "reply": f"reply-{next(self._ids)}", "stop": ["stop"]}
        usual = {"operation": "chat", "model": "big"} | ({} if values.get("error") else answer)
        return self.span(start, end, parent, **usual | values)

    def run(self, start, seconds=1, score=None, **values):
        """An agent with one call."""
        own = {name: values.pop(name) for name in ("conversation", "level", "trial", "agent") if name in values}
        agent = self.agent(start, start + seconds, service=values.get("service", "shop"), **own)
        self.call(start, start + seconds, agent, **values)
        if score is not None:
            self.score(start + seconds + 0.1, agent, score)
        return agent

    def score(self, at, span, score, name="recall", label=None, reply=None):
        values = {"name": name, "score.value": score and float(score), "score.label": label, "explanation": SECRET}
        record = {
            "timeUnixNano": str(START * 10**9 + round(at * 10**9)),
            "eventName": "gen_ai.evaluation.result",
            "attributes": attributes(
                {f"gen_ai.evaluation.{key}": one for key, one in values.items()} | {"reply": reply}
            ),
            **({key: span[key] for key in ("traceId", "spanId")} if span else {}),
        }
        self.lines.append({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})

    def write(self):
        write_json(self.folder / "traces.jsonl", self.lines)
        return self.folder


class Honcho:
    def __init__(self, folder):
        self.folder, self.files, self._ids = folder, {"events": [], "traces": [], "metrics": []}, count(1)

    def event(self, kind, at, **data):
        envelope = {"specversion": "1.0", "id": f"evt_{next(self._ids)}", "type": kind, "time": when(at)}
        self.files["events"].append(envelope | {"data": {"workspace_name": "shop", "peer_name": SECRET} | data})

    def call(self, at, run=None, error=None, purpose="dialectic.answer", tokens=(1000, 100), **data):
        usual = {"run_id": run, "call_purpose": purpose, "transport": "openai", "model": "big", "duration_ms": 500.0}
        counts = dict(
            zip(("provider_input_tokens", "provider_output_tokens"), (0, 0) if error else tokens, strict=True)
        )
        rest = {"outcome": "error" if error else "success", "error_class": error, "effective_max_output_tokens": 8192}
        self.event("llm.call.completed", at, **usual | counts | rest | {"cache_read_tokens": 0} | data)

    def query(self, at, run, turns=1, level="low", effort=None, protocol="openai"):
        """It ends at `at`, and each turn takes a second."""
        for turn in range(turns):
            self.call(at - turns + turn + 1, run, transport=protocol)
        totals = {"input_tokens": 1000 * turns, "output_tokens": 100 * turns}
        whole = {"run_id": run, "reasoning_level": level, "total_iterations": turns, "total_duration_ms": 1000 * turns}
        self.event(
            "dialectic.completed", at + 0.003, **totals, **whole, cache_read_tokens=0, tool_calls_count=turns - 1
        )
        trace = {"timestamp": START + at + 0.001, "task_type": "dialectic_chat", "provider": protocol, "model": "big"}
        tools = [{"tool_name": "search", "tool_result": SECRET}] * (turns - 1)
        self.files["traces"].append(
            {
                **trace,
                "settings": {"max_tokens": 8192, "reasoning_effort": effort},
                "input": {"tokens": 1000 * turns, "prompt": SECRET},
                "output": {"tokens": 100 * turns, "content": SECRET, "finish_reasons": ["stop"], "tool_calls": tools},
            }
        )
        context = f"workspace: shop\nobserved: {SECRET}\nreasoning_level: {level}"
        values = totals | {
            "context": context,
            "query": SECRET,
            "total_duration": 1000.0 * turns,
            "tool_calls": turns - 1,
        }
        values["cache_read_input_tokens"] = 0
        metrics = [{"name": f"dialectic_chat_{name}", "value": value} for name, value in values.items()]
        line = {
            "timestamp": START + at + 0.002,
            "task_name": f"dialectic_chat_dialectic_chat_m{run}",
            "metrics": metrics,
        }
        self.files["metrics"].append(line)

    def write(self, names="events traces metrics"):
        for name, lines in self.files.items():
            (self.folder / f"{name}.jsonl").unlink(missing_ok=True)
            if name in names:
                write_json(self.folder / f"{name}.jsonl", lines)
        return self.folder


def stored_text(book):
    tables = (repr(book.rows(f"from {resource.name}").values) for resource in book.manifest.resources)
    return "".join(tables) + (book.path / "datapackage.json").read_text()
