"""Store runs as Gemini CLI does: a change log, in which a reply is written again when its tool has run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tallybook.demo.agents.files import PROMPT, Line, stamp, write_lines
from tallybook.demo.agents.script import PROJECTS, Run, Step

_TOOLS = {
    "read": "read_file",
    "shell": "run_shell_command",
    "edit": "replace",
    "search": "grep_search",
    "delegate": "invoke_agent",
}


def write(store: Path, runs: Iterable[Run]) -> None:
    for run in runs:
        project = store / "tmp" / f"project-{list(PROJECTS).index(run.project)}"
        name = f"{run.parent}/{run.id}" if run.parent else f"session-{run.id}"
        write_lines(project / "chats" / f"{name}.jsonl", _lines(run))
        (project / ".project_root").write_text(run.folder, encoding="utf-8")


def _lines(run: Run) -> Iterator[Line]:
    yield {"sessionId": run.id, "startTime": stamp(run.started_at), "kind": "subagent" if run.parent else "main"}
    for turn in run.turns:
        yield {"id": turn.id, "timestamp": stamp(turn.at), "type": "user", "content": [{"text": PROMPT}]}
        for step in turn.steps:
            reply: Line = {"id": step.id, "timestamp": stamp(step.at), "type": "gemini", "content": step.text}
            reply |= {"model": run.model, "tokens": _usage(step)}
            yield reply
            if step.tool:
                call: Line = {"id": "call", "name": _TOOLS[step.tool], "timestamp": stamp(step.done_at)}
                call |= {"args": step.arguments("file_path"), "result": step.result}
                yield reply | {"toolCalls": [call | {"status": "error" if step.failed else "success"}]}


def _usage(step: Step) -> dict[str, int]:
    whole, spoken = step.fresh + step.cached + step.written, step.output - step.reasoning
    return {"input": whole, "cached": step.cached, "output": spoken, "thoughts": step.reasoning}
