"""For each agent, `write(folder, runs)` stores the runs of a script in the agent's own folder, as the agent would."""

from importlib import import_module

from tallybook.demo.agents import WRITERS


def writer_of(agent):
    """The demo's, else the module here that is named after the agent."""
    return WRITERS.get(agent) or import_module(f"writers.{agent.replace('-', '_')}").write
