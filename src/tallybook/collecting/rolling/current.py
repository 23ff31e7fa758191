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
from tallybook.collecting.rolling.chunks import KEPT_UNIT, NAMED, decode
from tallybook.collecting.rolling.commits import Commits, read_commits
from tallybook.collecting.rolling.history import History
from tallybook.collecting.rolling.intake import AgentState, Intake
from tallybook.collecting.rolling.packing import Packed
from tallybook.collecting.rolling.store import Store, Unit
from tallybook.collecting.rolling.summary import can_answer, models_in_use, summed_rows
from tallybook.collecting.rolling.sums import Grid, Summer, Sums
from tallybook.collecting.rolling.writing import write_units
from tallybook.collecting.user_prices import price_advice, read_user_prices
from tallybook.snapshot.manifest import MANIFEST, Manifest, SkippedRecords, SourceKind, unwritten_resources
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.workspace import cache
from tallybook.workspace.changes import Changes
from tallybook.workspace.places import prices_file
from tallybook_collectors.base import Context, HostedRun, moment
from tallybook_collectors.memory import Memory, Watchlist
from tallybook_collectors.records import Price
from tallybook_collectors.registry import AGENTS, Machine, Source

_CACHE = "rolling"


@dataclass
class _State:
    """It can all be worked out again from the store and the sources, and so lies in the cache."""

    grid: Grid
    sums: Sums | None = None
    agents: dict[str, AgentState] = field(default_factory=dict)
    commits: Commits | None = None
    skipped: Counter[tuple[str, str]] | None = None
    hosted_runs: list[HostedRun] = field(default_factory=list)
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
        machine = Machine(Path.home(), os.environ)
        for agent in sorted(AGENTS, key=lambda agent: bool(agent.also_stores)):
            self._update_agent(agent, list(map(str, agent.places(machine))), changes)
        state.commits = read_commits(store, self._projects, context, state.commits, changes)
        if store.units or store.head.generation or self.found:
            store.head.projects, store.head.zone = self._projects.state, context.zone.key
            store.commit(context.cutoff)
            self._tables()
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
        skipped = self._skipped() + sum(
            (Counter({("git", reason): count}) for reason, count in commits.skipped), Counter()
        )
        for name, agent in self._state.agents.items():
            skipped += Counter[tuple[str, str]]({(name, reason): count for reason, count in agent.skipped.items()})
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

    def _update_agent(self, agent: Source, places: list[str], changes: Changes) -> None:
        state, store = self._state, self.store
        self._skipped()
        now = AgentState(places, [run for run in state.hosted_runs if run.host == agent.name])
        earlier, changed = state.agents.get(agent.name) or AgentState([]), changes.of(agent.name)
        if (
            changed == {}
            and not earlier.is_pending
            and (earlier.looked_in, earlier.hosted_runs) == (places, now.hosted_runs)
        ):
            return
        summer = Summer(state.grid)
        intake = Intake(agent, earlier, now, summer, self._context)
        intake.run(watchlist := Watchlist(changes.stamps(agent.name), changed or {}, earlier.walks if changed else {}))
        changes.keep(agent.name, watchlist.stamps)
        state.agents[agent.name] = now
        if now.labels:
            store.head.places.setdefault(agent.name, set()).update(now.labels.values())
        if packs := self._changed_units(agent.name, intake):
            head, cutoff = store.head, self._context.cutoff
            read_until = head.read_until.get(agent.name, 0)
            # A clock that was wrong must neither push rows out, nor hide those that have come since.
            before = range(read_until if read_until <= cutoff else head.latest + 1)
            history = History(store, packs, summer, before, range(max(cutoff, head.latest + 1)))
            history.keep(lambda unit: unit.agent == agent.name and os.fsdecode(unit.key) not in now.stamps)
            for unit in (store.units[number] for number, packed in packs.items() if not packed.rows):
                unit.skipped = unit.skipped if os.fsdecode(unit.key) in now.stamps else ()  # it has moved
            self._write(packs, summer)
            head.read_until[agent.name], state.skipped = cutoff, None

    def _changed_units(self, agent: str, intake: Intake) -> dict[int, Packed]:
        if not intake.read:
            return {}
        store, packs = self.store, {}
        numbers = {unit.key: unit.number for unit in store.units.values() if unit.agent == agent}
        for name, (read, packed) in intake.read.items():
            key = os.fsencode(name)
            unit = store.units[numbers[key]] if key in numbers else Unit(len(store.units), agent, key)
            facts = tuple(sorted(read.skipped.items())), tuple(read.hosted_runs)
            if key not in numbers or (unit.skipped, unit.hosted_runs) != facts:
                unit.skipped, unit.hosted_runs = facts
                store.save(unit)
                self._state.skipped = None
            if packed.rows != (unit.rows and store.read(unit.rows)):
                packs[unit.number] = packed
            store.head.folders.update(folder for pair in read.worked for folder in pair if folder)
        return packs

    def _write(self, packs: dict[int, Packed], summer: Summer) -> None:
        firsts = sorted(
            (pair for packed in packs.values() for pair in packed.firsts.items()), key=lambda pair: -pair[1]
        )
        self._projects.learn({folder: at for folder, at in firsts if not folder.startswith(NAMED)})
        sums = self._state.sums

        def tally(some: Sums, is_removed: bool) -> None:
            if sums:
                sums.include(some, self._project_of, is_removed)

        write_units(self.store, packs, summer, tally)

    def _project_of(self, folder: str | None) -> str | None:
        return folder[1:] if folder and folder.startswith(NAMED) else self._projects.checkout(folder)[0]

    def _skipped(self) -> Counter[tuple[str, str]]:
        """A snapshot that was taken over tells of files that may still be there, so the two are not added."""
        state = self._state
        if state.skipped is None:
            own, kept = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
            units = self.store.units.values()
            has_kept = {unit.agent for unit in units if unit.rows and unit.key.startswith(KEPT_UNIT)}
            for unit in (unit for unit in units if unit.skipped and (unit.key != KEPT_UNIT or unit.agent in has_kept)):
                (kept if unit.key == KEPT_UNIT else own).update({(unit.agent, why): n for why, n in unit.skipped})
            state.skipped, state.hosted_runs = own | kept, [run for unit in units for run in unit.hosted_runs]
        return state.skipped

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
