"""Bring the rolling store up to now, doing only what the changes since the last time call for."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from tallybook.basics.scope import Scope
from tallybook.basics.zones import freeze_offsets, load_zone
from tallybook.collecting.price_library import library_stamp
from tallybook.collecting.prices import ModelUse, freeze_plans, freeze_prices
from tallybook.collecting.projects import Projects
from tallybook.collecting.rolling.chunks import NAMED, decode
from tallybook.collecting.rolling.commits import Commits, read_commits
from tallybook.collecting.rolling.intake import AgentState, Intake
from tallybook.collecting.rolling.packing import Packed
from tallybook.collecting.rolling.store import Store
from tallybook.collecting.rolling.summary import can_answer, models_in_use, summed_rows
from tallybook.collecting.rolling.sums import Grid, Summer, Sums
from tallybook.collecting.rolling.units import UnitFacts, take_in, unit_facts
from tallybook.collecting.rolling.writing import write_units
from tallybook.collecting.user_prices import price_advice, read_user_prices
from tallybook.snapshot.manifest import MANIFEST, Manifest, SkippedRecords, SourceKind, unwritten_resources
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.workspace import cache
from tallybook.workspace.changes import Changes
from tallybook.workspace.places import prices_file
from tallybook_collectors.base import Context, moment
from tallybook_collectors.memory import Memory
from tallybook_collectors.records import Price
from tallybook_collectors.registry import AGENTS, Machine

_CACHE = "rolling"


@dataclass
class _State:
    """It can all be worked out again from the store and the sources, and so lies in the cache."""

    grid: Grid
    sums: Sums | None = None
    agents: dict[str, AgentState] = field(default_factory=dict)
    commits: Commits | None = None
    unit_facts: UnitFacts | None = None
    rates: dict[str, Any] = field(default_factory=dict)
    watch: str = ""


class Rolling:
    """A rolling store, with its lock held. Without `update`, it is as it was left."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self.store, self._notify = Store(folder, notify), notify
        head = self.store.head
        self._context = Context(head.cutoff, load_zone(head.zone), home=Path.home())
        self._state: _State = cache.load(_CACHE, head.generation) or _State(Grid.of(head.zone, ()))
        self._memory = Memory(self._state.rates)
        self._projects = Projects(Path.home(), head.cutoff, head.projects)
        self._small: dict[str, bytes] | None = None
        self._listed: list[Any] | None = None
        self.advice: list[str] = []
        self.is_current = False

    @property
    def found(self) -> dict[str, list[str]]:
        return {name: agent.found for name, agent in self._state.agents.items() if agent.found}

    @property
    def notes(self) -> list[str]:
        return [note for agent in self._state.agents.values() for note in agent.notes]

    def update(self, context: Context, changes: Changes) -> None:
        store, state = self.store, self._state
        self._context, self._projects = context, Projects(context.home, context.cutoff, store.head.projects)
        self.is_current = True
        changes.trust(state.watch)
        store.mend(changes.of("store"))
        self._regrid(Grid.of(context.zone.key, self._prices(ahead=True)) if state.sums else None)
        if not store.head.generation or (store.folder / MANIFEST).exists() or changes.of("store") is None:
            self._take_over()
        if not store.units and not state.sums:
            state.sums = Sums.empty()
        self._read_agents(changes)
        state.commits = read_commits(store, self._projects, context, state.commits, changes)
        if store.units or store.head.generation or self.found:
            store.head.projects, store.head.zone = self._projects.state, context.zone.key
            store.commit(context.cutoff)
            self._tables(), self._unit_facts()
            is_pending = any(agent.is_pending for agent in state.agents.values()) or state.commits.due is not None
            library = (Path(path) for path, *_ in library_stamp())
            changes.watch("store", [*store.files(), prices_file(), *library])
            state.rates, state.watch = (
                self._memory.kept,
                changes.save(is_pending or store.head.latest >= context.cutoff),
            )
            cache.save(_CACHE, store.head.generation, state)

    def tables(self, scope: Scope | None = None) -> StoredSnapshot:
        """With a scope, they need serve only the daily table and the cache split in it."""
        manifest, small = self.manifest(), self._tables()
        is_past = self.store.head.latest < self._context.cutoff
        if scope is not None and is_past and can_answer(Summer(self._state.grid), scope):
            return summed_rows(self.store.folder, manifest, small, self._sums(), scope)
        from tallybook.collecting.rolling.tables import all_rows

        return all_rows(self.store, manifest, small)

    def manifest(self) -> Manifest:
        head, commits, context = self.store.head, self.commits, self._context
        sources = [SourceKind(name, "sessions", sorted(places)) for name, places in head.places.items()]
        sources += [SourceKind("git", "commits", is_found=True)] if commits.tables["repositories"] else []
        skipped = self._unit_facts().skipped.copy()
        others = [("git", commits.skipped), *((name, one.skipped.items()) for name, one in self._state.agents.items())]
        for source, reasons in others:
            for reason, records in reasons:
                skipped[source, reason] += records
        rows = self._sums().rows + Counter({name: lines.count(b"\n") for name, lines in self._tables().items()})
        return Manifest(
            created=moment(head.cutoff),
            cutoff=moment(context.cutoff).astimezone(context.zone),
            since=None,
            timezone=context.zone.key,
            synthetic=None,
            sources=sorted(sources, key=lambda source: source.kind),
            skipped=[SkippedRecords(source, why, records) for (source, why), records in sorted(skipped.items())],
            resources=unwritten_resources(rows),
        )

    def _take_over(self) -> None:
        folder = self.store.folder
        if any(folder.glob("*.parquet")) or folder.with_name(f".{folder.name}-replaced").exists():
            from tallybook.collecting.rolling.takeover import take_over

            take_over(self.store, Summer(self._state.grid))

    def _read_agents(self, changes: Changes) -> None:
        state, store, summer = self._state, self.store, Summer(self._state.grid)
        searches, packs = set[tuple[Path, str]](), dict[int, Packed]()
        machine = Machine(Path.home(), os.environ, lambda folder, pattern: searches.add((folder, pattern)))
        places = {agent.name: list(map(str, agent.places(machine))) for agent in AGENTS}
        changes.watch_searches(searches)
        for agent in sorted(AGENTS, key=lambda agent: bool(agent.also_stores)):
            hosted = [run for run in self._unit_facts().hosted_runs if run.host == agent.name]
            now = AgentState(places[agent.name], hosted)
            earlier = state.agents.get(agent.name) or AgentState([])
            if changes.of(agent.name) != {} or not earlier.serves(now):
                intake = Intake(agent, earlier, now, summer, self._context)
                intake.memory.lasting = store.state(agent.name)
                intake.run(changes)
                store.save_state(agent.name, intake.memory.lasting)
                packs |= take_in(store, intake, summer, self._context.cutoff)
                state.agents[agent.name], state.unit_facts = now, None if intake.read else state.unit_facts
        if packs:
            firsts = sorted((pair for one in packs.values() for pair in one.firsts.items()), key=lambda pair: -pair[1])
            self._projects.learn({folder: at for folder, at in firsts if not folder.startswith(NAMED)})
            write_units(store, packs, summer, self._tally)

    def _tally(self, sums: Sums, is_removed: bool) -> None:
        if self._state.sums:
            self._state.sums.include(sums, self._project_of, is_removed)

    def _project_of(self, folder: str | None) -> str | None:
        return folder[1:] if folder and folder.startswith(NAMED) else self._projects.checkout(folder)[0]

    def _unit_facts(self) -> UnitFacts:
        self._state.unit_facts = self._state.unit_facts or unit_facts(self.store)
        return self._state.unit_facts

    @property
    def commits(self) -> Commits:
        self._state.commits = self._state.commits or read_commits(self.store, None, self._context, None, Changes())
        return self._state.commits

    def _regrid(self, grid: Grid | None) -> None:
        state = self._state
        grid = grid or Grid.of(self._context.zone.key, ())
        if not state.grid.serves(grid, self.store.head.latest):
            state.sums = None
        state.grid = grid

    def _sums(self) -> Sums:
        state = self._state
        if state.sums is None:
            state.sums, summer = Sums.empty(), Summer(state.grid)
            for part in filter(None, (unit.counted for unit in self.store.units.values())):
                state.sums.include(summer.sums(decode(self.store.read(part))), self._project_of)
        return state.sums

    def _prices(self, ahead: bool = False, uses: list[ModelUse] | None = None) -> list[Price]:
        """With `ahead`, as if every model had been in use up to the cutoff."""
        context = replace(self._context, memory=self._memory)
        if self._listed is None:
            self._listed = read_user_prices(prices_file(), context)
        uses = models_in_use(self._sums()) if uses is None else uses
        if ahead:
            uses = [use._replace(last_at=max(use.last_at, context.cutoff)) for use in uses]
        prices = list(freeze_prices(uses, self._listed, context))
        self._memory.known = self._memory.known | self._memory.kept
        return prices

    def _tables(self) -> dict[str, bytes]:
        """Those that belong to no session, as JSON lines."""
        if self._small is None:
            context, uses = self._context, models_in_use(self._sums())
            self._regrid(Grid.of(context.zone.key, self._prices(True, uses)))
            uses = uses if self._state.sums else models_in_use(self._sums())
            prices, commits, sums = self._prices(False, uses), self.commits, self._sums()
            first = min(context.cutoff, commits.first, *(key[2] for key in (*sums.activity, *sums.usage)))
            tables: dict[str, list[Any]] = {
                "prices": prices,
                "model_plans": list(freeze_plans(uses, self._listed or ())),
                "utc_offsets": freeze_offsets(context.zone, first, context.cutoff),
            }
            self.advice = list(price_advice(prices_file(), self._listed or [], uses, prices))
            encode = msgspec.json.Encoder().encode_lines
            self._small = commits.tables | {name: encode(rows) for name, rows in tables.items()}
        return self._small
