"""Sessions written once, and stored as any of the agents would."""

import shutil
from itertools import count

from stores import at
from tallybook.demo.agents.script import Run, Step, Turn
from tallybook_collectors import registry
from writers import writer_of

AGENTS = [agent.name for agent in registry.AGENTS]
NOON = "2026-09-14T12:00"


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
        shutil.rmtree(self.home, ignore_errors=True)
        writer_of(self.agent)(self.home, self.runs)
        return self.home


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
