"""Store runs as Copilot CLI does: a log of events for each session, with its subagents' among them."""

from collections import Counter, defaultdict
from pathlib import Path

from tallybook.demo.agents.files import PROMPT, stamp, write_lines
from tallybook.demo.agents.script import Run

TOOLS = {"read": "view", "shell": "bash", "edit": "edit", "search": "grep", "delegate": "task"}


def write(folder: Path, runs: list[Run]) -> None:
    logs = defaultdict(list)
    for run in runs:
        inside = {"agentId": run.id} if run.parent else {}
        logs[run.parent or run.id] += [
            {"type": kind, "data": data, "id": f"{run.id}-{place}", "timestamp": stamp(at)} | inside
            for place, (at, kind, data) in enumerate(events(run))
        ]
    for session, lines in logs.items():
        lines.sort(key=lambda line: line["timestamp"])
        write_lines(folder / "session-state" / session / "events.jsonl", lines)


def events(run):
    if not run.parent:
        context = {"cwd": run.folder, "branch": "main"}
        yield run.started_at, "session.start", {"sessionId": run.id, "selectedModel": run.model, "context": context}
    total, calls = Counter(), 0
    for turn in run.turns:
        yield turn.at, "user.message", {"content": PROMPT, "transformedContent": PROMPT}
        for step in turn.steps:
            used = {
                "inputTokens": step.fresh + step.cached + step.written,
                "cacheReadTokens": step.cached,
                "cacheWriteTokens": step.written,
                "outputTokens": step.output,
                "reasoningTokens": step.reasoning,
            }
            total.update(used)
            calls += 1
            charge = {"cost": 1, "initiator": "user" if step is turn.steps[0] and not run.parent else "agent"}
            yield step.at, "session.usage_record", {"usage": used | charge | {"model": run.model, "duration": 900}}
            request = {
                "toolCallId": f"call_{step.id}",
                "name": TOOLS.get(step.tool),
                "arguments": step.arguments("path"),
            }
            said = {"model": run.model, "content": step.text, "apiCallId": step.id}
            yield step.at, "assistant.message", said | {"toolRequests": [request] if step.tool else []}
            if step.tool:
                yield step.at, "tool.execution_start", request
                outcome = {"success": not step.failed}
                if step.tool == "shell":
                    outcome = {"success": True, "shellExecution": {"exitCode": int(step.failed)}}
                result = {"toolCallId": request["toolCallId"], "result": {"content": step.result}}
                yield step.done_at, "tool.execution_complete", result | outcome
    if calls and not run.parent:
        metrics = {"modelMetrics": {run.model: {"requests": {"count": calls}, "usage": dict(total)}}}
        yield step.done_at, "session.shutdown", metrics | {"accountingSnapshot": metrics}
