"""Store runs as Kimi Code does: a log for each agent of a session, whose usage names the model by an alias."""

from pathlib import Path

from tallybook.demo.agents.files import PROMPT, write_lines
from tallybook.demo.agents.script import Run

TOOLS = {"read": "Read", "shell": "Bash", "edit": "Edit", "search": "Grep", "delegate": "Agent"}


def write(folder: Path, runs: list[Run]) -> None:
    for run in runs:
        session = folder / "sessions" / f"wd_{run.project}_0" / f"session_{run.parent or run.id}"
        if not run.parent:
            write_lines(
                session / "state.json", [{"cwd": run.folder, "title": PROMPT, "createdAt": run.started_at // 1000}]
            )
        lines = [{"type": kind, **fields, "time": at // 1000} for at, kind, fields in records(run)]
        header = {"type": "metadata", "protocol_version": "1.5", "created_at": run.started_at // 1000}
        write_lines(session / "agents" / (f"agent-{run.id}" if run.parent else "main") / "wire.jsonl", [header, *lines])


def loop_event(at, kind, **fields):
    return at, "context.append_loop_event", {"event": {"type": kind, **fields}}


def records(run):
    origin = {"kind": "system_trigger" if run.parent else "user"}
    for turn in run.turns:
        content = [{"type": "text", "text": PROMPT}]
        yield turn.at, "turn.prompt", {"input": content, "origin": origin, "promptId": turn.id}
        yield turn.at, "context.append_message", {"message": {"role": "user", "content": content, "origin": origin}}
        for step in turn.steps:
            used = {
                "inputOther": step.fresh,
                "inputCacheRead": step.cached,
                "inputCacheCreation": step.written,
                "output": step.output,
            }
            yield loop_event(step.at, "step.begin", uuid=step.id)
            yield step.at, "usage.record", {"model": f"gateway/{run.model}", "usage": used, "usageScope": "turn"}
            yield loop_event(step.at, "content.part", part={"type": "text", "text": step.text})
            if step.tool:
                call = {"toolCallId": f"call_{step.id}"}
                yield loop_event(step.at, "tool.call", **call, name=TOOLS[step.tool], args=step.arguments("path"))
                yield loop_event(
                    step.done_at, "tool.result", **call, result={"output": step.result, "isError": step.failed}
                )
            ended_at = step.done_at if step.tool else step.at
            yield loop_event(ended_at, "step.end", usage=used, model=run.model, llmFirstTokenLatencyMs=900)
