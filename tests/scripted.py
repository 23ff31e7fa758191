"""Sessions written once, and stored as any of the five agents would."""

import json
from itertools import count

from stores import Hermes, at
from tallybook.demo.agents import WRITERS
from tallybook.demo.agents.script import Run, Step, Turn

AGENTS = [*WRITERS, "hermes"]
NOON = "2026-09-14T12:00"
_HERMES_TOOLS = {"shell": "terminal", "edit": "write_file", "read": "read_file"}


class Script:
    def __init__(self, home, agent="claude-code"):
        self.home, self.agent, self.runs, self.numbers = home, agent, [], count()

    def session(self, start=NOON, seconds=0, project="shop", parent=None):
        began = round((at(start) + seconds) * 10**6)
        run = Run(self.key(began), self.agent, project, "claude-sonnet-4-6", parent and parent.run.id, began)
        self.runs.append(run)
        return Session(self, run).prompt(0)

    def key(self, time):
        digits = f"{time // 1000:012x}"
        return f"{digits[:8]}-{digits[8:]}-7000-8000-{next(self.numbers):012x}"

    @property
    def source(self):
        return {self.agent: self}

    def write(self):
        if self.agent == "hermes":
            return self.as_hermes().write()
        (self.home / "opencode.db").unlink(missing_ok=True)
        WRITERS[self.agent](self.home, self.runs)
        return self.home

    def as_hermes(self):
        store = Hermes(self.home)
        for run in self.runs:
            link = {"parent_session_id": run.parent, "model_config": json.dumps({"_delegate_from": run.parent})}
            session = store.session(run.started_at / 1e6, id=run.id, cwd=run.folder, **link)
            for turn in run.turns:
                session.add("user", "Go on.", timestamp=turn.at / 1e6)
                for step in turn.steps:
                    call = {"name": _HERMES_TOOLS.get(step.tool), "arguments": json.dumps(step.arguments("path"))}
                    calls = json.dumps([{"id": step.id, "function": call}]) if step.tool else None
                    session.add("assistant", step.text, timestamp=step.at / 1e6, tool_calls=calls, finish_reason="stop")
                    if step.tool:
                        result = json.dumps({"output": step.result, "exit_code": int(step.failed)})
                        session.add("tool", result, timestamp=step.done_at / 1e6, tool_call_id=step.id)
        return store


class Session:
    """A reply comes two seconds after what went before, and its tool takes two more."""

    def __init__(self, script, run):
        self.script, self.run, self.now = script, run, run.started_at

    def prompt(self, pause=20):
        self.now += (pause + 1) * 10**6
        self.run.turns.append(Turn(self.script.key(self.now), self.now, []))
        return self

    def say(self, text="Fine.", tool=None, failed=False, **more):
        said = self.now + 2 * 10**6
        self.now = said + 2 * 10**6 * bool(tool)
        step = Step(self.script.key(said), said, 100, 1000, 0, 10, 0, tool, failed, self.now, text, **more)
        self.run.turns[-1].steps.append(step)
        return self

    def shell(self, command, printed=" ", failed=False, text="Fine."):
        return self.say(text, "shell", failed, target=command, printed=printed)

    def edit(self, path="cart.py", failed=False):
        return self.say("Fine.", "edit", failed, target=path)
