"""Keep what a unit has lost since it was last read. Mostly that is nothing, and its new rows just replace the old."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from tallybook.collecting.rolling.chunks import KEYS, Rows, decode, encode, json_lines, sessions_of
from tallybook.collecting.rolling.packing import Packed, pack
from tallybook.collecting.rolling.store import Store, Unit
from tallybook.collecting.rolling.sums import Summer
from tallybook.snapshot.copies import Rival, best_session
from tallybook.snapshot.schema import BY_SESSION, EVENTS

_JOIN_ROWS = 100_000
_Group = tuple[dict[int, Rows], dict[int, Rows]]
"""Some units' new rows, and the old rows that they follow: their own, or those of a unit that is gone."""


def connected(starts: Iterable[int], links: Callable[[int], Iterable[int]]) -> Iterator[list[int]]:
    seen: set[int] = set()
    for start in starts:
        group = [] if start in seen else [start]
        seen.add(start)
        for number in group:
            group += (others := set(links(number)) - seen)
            seen |= others
        if group:
            yield sorted(group)


class History:
    """Of one agent. `packs` are changed in place, and gain the units that gave rows up."""

    def __init__(self, store: Store, packs: dict[int, Packed], summer: Summer, earlier: range, window: range) -> None:
        self._store, self._packs, self._summer, self._earlier, self._window = store, packs, summer, earlier, window
        self._waiting: _Group = {}, {}
        self._size = 0

    def keep(self, is_gone: Callable[[Unit], bool]) -> None:
        units, fresh = self._store.units, dict(self._packs)
        links: dict[int, set[int]] = defaultdict(set)
        for number, packed in fresh.items():
            for _, other in self._store.holders(packed.sessions):
                if other not in fresh and units[other].rows and is_gone(units[other]):
                    links[number].add(other)
                    links[other].add(number)
        for group in connected(fresh, links.__getitem__):
            old = {number: decode(self._store.read(part)) for number in group if (part := units[number].rows)}
            if old:
                self._follow({one: decode(fresh[one].rows or encode({})) for one in group if one in fresh}, old)
        self._join()

    def _follow(self, new: dict[int, Rows], old: dict[int, Rows]) -> None:
        sessions = set(chain(*map(sessions_of, new.values())))
        followed = {number: rows if number in new else _only(rows, sessions) for number, rows in old.items()}
        if _has_lost(_together(followed.values()), _together(new.values())):
            self._waiting[0].update(new)
            self._waiting[1].update(old)
            self._size += sum(len(own) for rows in (*new.values(), *old.values()) for own in rows.values())
            if self._size > _JOIN_ROWS:
                self._join()
            return
        for number in old.keys() - new.keys():
            self._packs[number] = pack(self._summer, _only(old[number], sessions_of(old[number]) - sessions))
        earlier = _together(followed.values())
        for number, rows in new.items():
            if (known := _with_what_was_known(rows, earlier)) != rows:
                self._packs[number] = pack(self._summer, known)

    def _join(self) -> None:
        """By the rules of `collect`. Each session then goes to the unit that has it now, or stays where it was."""
        (new, old), self._waiting, self._size = self._waiting, ({}, {}), 0
        if not old:
            return
        owners = {key: number for number, rows in (*old.items(), *new.items()) for key in sessions_of(rows)}
        joined: dict[int, Rows] = {number: defaultdict(list) for number in (*old, *new)}
        for name, rows in self._joined(_together(new.values()), _together(old.values())).items():
            for row in rows:
                joined[owners.get(row.session_id, min(new))][name].append(row)
        self._packs.update((number, pack(self._summer, rows)) for number, rows in joined.items())

    def _joined(self, new: Rows, old: Rows) -> Rows:
        from tallybook.collecting.rolling.tables import spooled_snapshot
        from tallybook.snapshot.draft import Draft
        from tallybook.snapshot.history import EVERYTHING, carry_over, drop_orphans

        with tempfile.TemporaryDirectory() as scratch, closing(Draft(Path(scratch), Path(scratch))) as draft:
            for rows in new.values():
                draft.add(rows)
            earlier = spooled_snapshot(Path(scratch), json_lines(encode(old)), self._earlier.stop)
            carry_over(draft, earlier, EVERYTHING, self._window)
            drop_orphans(draft)
            return {name: draft.records(name) for name in BY_SESSION if draft.has_rows(name)}


def _together(units: Iterable[Rows]) -> Rows:
    together: Rows = defaultdict(list)
    for rows in units:
        for name, own in rows.items():
            together[name] += own
    return together


def _only(rows: Rows, sessions: set[str]) -> Rows:
    return {name: [row for row in own if row.session_id in sessions] for name, own in rows.items()}


def _has_lost(old: Rows, new: Rows) -> bool:
    """Whether the old rows may hold anything that the new do not."""
    if not sessions_of(old) <= sessions_of(new) or not {*map(KEYS["sessions"], old["sessions"])} <= {
        *map(KEYS["sessions"], new["sessions"])
    }:
        return True
    for name in (name for name in EVENTS if new[name][: len(old[name])] != old[name]):
        present = {(row.session_id, KEYS[name](row)): row for row in new[name]}
        if name == "extra_rows":  # the mark of a copy, which will be made again
            present |= {(row.session_id, f"{row.session_id}:{row.message_id}"): row for row in new["messages"]}
        if any(_is_lost(name, row, present.get((row.session_id, KEYS[name](row)))) for row in old[name]):
            return True
    return False


def _is_lost(name: str, old: Any, new: Any) -> bool:
    if new is None:  # a counter is shared out anew each time
        return not (name == "model_usage" and old.usage_id.endswith(f":{old.purpose}"))
    outcome = {"tool_calls": "failed", "model_usage": "output_tokens"}.get(name)
    return bool(outcome and getattr(new, outcome) is None and getattr(old, outcome) is not None)


def _with_what_was_known(rows: Rows, old: Rows) -> Rows:
    """Of its sessions' origins, and of the stores that held them."""
    if not rows:
        return rows
    earlier: dict[str, list[Rival]] = defaultdict(list)
    for session in old["sessions"]:
        earlier[session.session_id].append(Rival(session, True))
    sessions = [best_session([Rival(one, False), *earlier[one.session_id]]) for one in rows.get("sessions", ())]
    own, sources = sessions_of(rows), rows.get("session_sources", [])
    others = [one for one in old["session_sources"] if one.session_id in own and one not in sources]
    return rows | {name: own for name, own in (("sessions", sessions), ("session_sources", sources + others)) if own}
