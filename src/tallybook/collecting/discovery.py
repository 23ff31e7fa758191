"""Find the agents' stores on this machine, and the repositories that their sessions worked in."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tallybook_collectors.registry import Machine, Source


def find_stores(agents: Iterable[Source], machine: Machine) -> dict[str, list[Path]]:
    found = {agent.name: [path for path in agent.places(machine) if holds_store(path, agent)] for agent in agents}
    return {name: paths for name, paths in found.items() if paths}


def where_looked(agents: Iterable[Source], machine: Machine) -> str:
    return "\n".join(f"  {agent.name:<12} {', '.join(map(str, agent.places(machine)))}" for agent in agents)


def find_repositories(folders: Iterable[str], home: Path | None) -> list[Path]:
    """A repository of a home folder's settings holds every project, and is taken only for work in that folder."""
    found = set()
    for folder in filter(Path.is_absolute, map(Path, folders)):
        with suppress(OSError, ValueError):
            if folder.is_dir():
                above = [parent for parent in folder.parents if parent != home]
                found.update([top.resolve() for top in (folder, *above) if (top / ".git").exists()][:1])
    return sorted(found)


def holds_store(place: Path, source: Source) -> bool:
    return place.is_file() or any(next(place.glob(mark), None) for mark in source.marks)
