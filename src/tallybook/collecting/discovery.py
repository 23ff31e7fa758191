"""Find the agents' stores on this machine."""

from collections.abc import Iterable
from pathlib import Path

from tallybook_collectors.registry import Machine, Source


def find_stores(agents: Iterable[Source], machine: Machine) -> dict[str, list[Path]]:
    found = {agent.name: [path for path in agent.places(machine) if holds_store(path, agent)] for agent in agents}
    return {name: paths for name, paths in found.items() if paths}


def where_looked(agents: Iterable[Source], machine: Machine) -> str:
    return "\n".join(f"  {agent.name:<12} {', '.join(map(str, agent.places(machine)))}" for agent in agents)


def holds_store(place: Path, source: Source) -> bool:
    return place.is_file() or any(next(place.glob(mark), None) for mark in source.marks)
