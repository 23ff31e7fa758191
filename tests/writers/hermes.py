"""Store runs as Hermes does: rows and counters in a database, and a line in the log for each call."""

import json

from stores import Hermes
from tallybook.demo.agents.files import PROMPT

_TOOLS = {"shell": "terminal", "edit": "write_file", "read": "read_file", "search": "search_files"}


def write(folder, runs):
    store = Hermes(folder)
    for run in runs:
        link = {"parent_session_id": run.parent, "model_config": json.dumps({"_delegate_from": run.parent})}
        session = store.session(run.started_at / 1e6, id=run.id, cwd=run.folder, model=run.model, **link)
        for turn in run.turns:
            session.add("user", PROMPT, timestamp=turn.at / 1e6)
            for step in turn.steps:
                _add_step(session, step, run.model)
    store.write()


def _add_step(session, step, model):
    session.now = step.at / 1e6 - 3.02
    session.call((step.fresh, step.cached, step.output), step.written, model)
    logged_at, line = session.store.log.pop()
    session.store.log.append((logged_at, f"{line.rstrip()} write={step.written}\n"))
    call = {"name": _TOOLS.get(step.tool, "delegate_task"), "arguments": json.dumps(step.arguments("path"))}
    calls = json.dumps([{"id": step.id, "function": call}]) if step.tool else None
    session.add("assistant", step.text, timestamp=step.at / 1e6, tool_calls=calls, finish_reason="stop")
    if step.tool:
        result = json.dumps({"output": step.result, "exit_code": int(step.failed)})
        session.add("tool", result, timestamp=step.done_at / 1e6, tool_call_id=step.id)
