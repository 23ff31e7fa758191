"""Look past a collection's filters and its period, to count what they hide."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path

from tallybook.collecting.discovery import find_stores
from tallybook.collecting.gather import GIT, Request, SourceReader
from tallybook.collecting.projects import Projects
from tallybook.snapshot.draft import Draft
from tallybook_collectors.base import Batch, Context, HostedRun, InputError, SpoolFile, moment
from tallybook_collectors.common.sql import literal, read_parquet, within
from tallybook_collectors.records import Instant, Usage
from tallybook_collectors.registry import AGENTS, CALLERS, Machine, Source


class _CallReader(SourceReader):
    def _take(self, source: Source, batches: Iterable[Batch]) -> None:
        super()._take(source, filter(_bears_on_calls, batches))


def _bears_on_calls(batch: Batch) -> bool:
    if isinstance(batch, SpoolFile):
        if batch.table != Usage.table:
            Path(batch.file).unlink()
        return batch.table == Usage.table
    return isinstance(batch, HostedRun) or any(isinstance(first, Usage) for first in batch[:1])


def calls_outside(draft: Draft, request: Request, context: Context, now: Instant) -> str:
    """SQL for the calls that the sources hold outside the period. Collectors stop at its edges, so they run again."""
    if context.since is None and now <= context.cutoff:
        return "from (select * exclude (part) from model_usage where false)"
    callers = {one.name: request.sources.get(one.name, ()) for one in CALLERS}
    file = draft.scratch / "outside.parquet"
    with tempfile.TemporaryDirectory(dir=draft.scratch) as scratch, closing(Draft(*[Path(scratch)] * 2)) as wide:
        always = replace(context, since=None, cutoff=max(now, context.cutoff))
        _CallReader(wide, lambda _note: None).read(Request(callers), always)
        outside = f"select * exclude (part) from model_usage where not {within('occurred_at', context.window)}"
        wide.query(f"copy ({outside}) to {literal(file)}")
    draft.make_room_for_joins()
    return f"""
        from {read_parquet(file)} anti join (from model_usage where basis = 'call') using (usage_id)
        qualify row_number() over (partition by usage_id order by occurred_at) = 1"""


def unread_agents(sources: Mapping[str, Sequence[Path]], machine: Machine) -> list[str]:
    """Those with a store in its usual place, of which the sources name nothing, or only a part."""
    stores = find_stores(AGENTS, machine)
    return [
        agent.name
        for agent in AGENTS
        if not all(_is_named(store, agent, sources.get(agent.name, ())) for store in stores.get(agent.name, ()))
    ]


def _is_named(store: Path, agent: Source, paths: Sequence[Path]) -> bool:
    named = {Path(os.path.realpath(path)) for path in paths}  # `resolve` raises at a loop of links

    def is_inside(path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return not named.isdisjoint([real, *real.parents])

    files = (file for mark in agent.marks for file in store.glob(mark))
    return is_inside(store) or (bool(named) and store.is_dir() and all(map(is_inside, files)))


def last_commit_elsewhere(reader: SourceReader, projects: Projects) -> datetime | None:
    """In the repositories that the sessions worked in, and that were not read."""
    if GIT.name not in reader.paths:
        return None
    from tallybook_collectors.repos.git.history import LAST_INSTANT, shared_refs
    from tallybook_collectors.repos.repository import Repo

    read = {name for (name,) in reader.draft.query("select repo from repositories")}
    found = projects.found(chain(*([*each.folders, *filter(None, [each.project])] for each in reader.worked)))
    times: list[Instant] = []
    for path in (path for path, name in found.items() if name not in read):
        with suppress(InputError):
            repo = Repo(path)
            times += (min(at, LAST_INSTANT) for at, _ in repo.times(*shared_refs(repo)))
    return moment(max(times)) if times else None
