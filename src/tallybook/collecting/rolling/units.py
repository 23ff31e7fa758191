"""Match what was read to the store's units, and gather what those say beside their rows."""

import os
from collections import Counter
from typing import NamedTuple

from tallybook.collecting.rolling.chunks import KEPT_UNIT
from tallybook.collecting.rolling.history import History
from tallybook.collecting.rolling.intake import Intake
from tallybook.collecting.rolling.packing import Packed
from tallybook.collecting.rolling.store import Store, Unit
from tallybook.collecting.rolling.sums import Summer
from tallybook_collectors.base import HostedRun
from tallybook_collectors.records import Instant


class UnitFacts(NamedTuple):
    skipped: Counter[tuple[str, str]]
    """By agent and reason."""
    hosted_runs: list[HostedRun]


def unit_facts(store: Store) -> UnitFacts:
    """A snapshot that was taken over tells of files that may still be there, so its skips are not added to theirs."""
    own, kept, units = Counter[tuple[str, str]](), Counter[tuple[str, str]](), store.units.values()
    for unit in (unit for unit in units if unit.skipped):
        (kept if unit.key == KEPT_UNIT else own).update({(unit.agent, why): count for why, count in unit.skipped})
    if kept:
        agents = {unit.agent for unit in units if unit.rows and unit.key.startswith(KEPT_UNIT)}
        own |= Counter({key: count for key, count in kept.items() if key[0] in agents})
    return UnitFacts(own, [run for unit in units if unit.hosted_runs for run in unit.hosted_runs])


def take_in(store: Store, intake: Intake, summer: Summer, cutoff: Instant) -> dict[int, Packed]:
    """The new rows of each unit that has any, with what it has lost since it was last read."""
    head, agent, listed = store.head, intake.agent.name, intake.state.stamps
    if intake.state.labels:
        head.places.setdefault(agent, set()).update(intake.state.labels.values())
    if not (packs := _changed(store, intake)):
        return {}
    # A clock that was wrong must neither push rows out, nor hide those that have come since.
    read_until = head.read_until.get(agent, 0)
    before = range(read_until if read_until <= cutoff else head.latest + 1)
    history = History(store, packs, summer, before, range(max(cutoff, head.latest + 1)))
    history.keep(lambda unit: unit.agent == agent and os.fsdecode(unit.key) not in listed)
    for unit in (store.units[number] for number, packed in packs.items() if not packed.rows):
        if os.fsdecode(unit.key) not in listed:  # it has moved, and its doubts with it
            unit.skipped = unit.hosted_runs = ()
    head.read_until[agent] = cutoff
    return packs


def _changed(store: Store, intake: Intake) -> dict[int, Packed]:
    agent, packs = intake.agent.name, {}
    known = {unit.key: unit for unit in store.units.values() if unit.agent == agent} if intake.read else {}
    for name, (state, packed) in intake.read.items():
        unit = known.get(key := os.fsencode(name)) or Unit(len(store.units), agent, key)
        facts = tuple(sorted(state.skipped.items())), tuple(state.hosted_runs)
        if key not in known or (unit.skipped, unit.hosted_runs) != facts:
            unit.skipped, unit.hosted_runs = facts
            store.save(unit)
        if packed.rows != (unit.rows and store.read(unit.rows)):
            packs[unit.number] = packed
        store.head.folders.update(folder for pair in state.worked for folder in pair if folder)
    return packs
