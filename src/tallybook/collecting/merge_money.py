"""The bill and the rates of a merged snapshot."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from msgspec import structs

from tallybook.basics.text import counted, listed
from tallybook.collecting.gather import Notify
from tallybook.collecting.prices import USER_RATES, ModelUse, route_of
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.schema import INSTANT, TABLES
from tallybook.snapshot.stored import StoredSnapshot
from tallybook_collectors.records import BillLine, Price


class _Bill(NamedTuple):
    """Its lines by their days. A merged snapshot marks each of several bills with `@` and a number."""

    periods: dict[str, list[BillLine]]
    places: frozenset[str]
    export: str | None

    def charges(self, days: str) -> list[str]:
        lines = self.periods[days]
        return sorted(repr((line.amount, line.currency, line.category, line.provider, line.model)) for line in lines)

    def is_same(self, other: "_Bill") -> bool:
        """It comes from the same file, or agrees on most of the times that both charge for. For an export, half do."""
        if self.export != other.export:
            return False
        common = self.periods.keys() & other.periods.keys()
        charged = [days for days in common if any(line.amount for bill in (self, other) for line in bill.periods[days])]
        alike = sum(self.charges(days) == other.charges(days) for days in charged or common)
        return bool(self.places & other.places) or 2 * alike + bool(self.export and alike) > len(charged or common)


def merged_bill(draft: Draft, parts: Sequence[StoredSnapshot], window: range, notify: Notify) -> list[BillLine]:
    """Of two versions of a bill, the one collected last has the say on each day that it covers."""
    bills: list[_Bill] = []
    for part in sorted(parts, key=lambda part: (part.manifest.created, part.manifest.fingerprint), reverse=True):
        others = bills[:]
        for bill in _bills(draft, part):
            if (same := next((other for other in others if other.is_same(bill)), None)) is None:
                bills.append(bill)
                continue
            others = [other for other in others if other is not same]
            changed = sum(same.charges(days) != bill.charges(days) for days in same.periods.keys() & bill.periods)
            newer = f" They differ on {counted(changed, 'date')}, where the later one is taken." if changed else ""
            notify(f"{part.folder} holds a bill that another of the snapshots holds too, and it counts once.{newer}")
            same.periods.update(_beyond(same, bill))
    inside = (
        [line for days in sorted(bill.periods) for line in bill.periods[days] if _overlaps(line, window)]
        for bill in bills
    )
    merged = []
    for _, group in groupby(
        sorted(filter(None, inside), key=lambda lines: (lines[0].export or "", repr(lines))), _export
    ):
        distinct = list(group)
        if distinct[1:]:
            notify(f"The snapshots hold {len(distinct)} different bills, which are added together.")
            distinct = [list(_marked(lines, number)) for number, lines in enumerate(distinct, 1)]
        merged += [line for lines in distinct for line in lines]
    return merged


def _export(lines: list[BillLine]) -> str | None:
    return lines[0].export


def _beyond(known: _Bill, other: _Bill) -> dict[str, list[BillLine]]:
    """The other's periods that touch none of the known ones."""
    spans = sorted((lines[0].period_start, lines[0].period_end) for lines in known.periods.values())
    reach = [0, *accumulate((end for _, end in spans), max)]
    return {
        days: lines
        for days, lines in other.periods.items()
        if reach[bisect_left(spans, (lines[0].period_end,))] <= lines[0].period_start
    }


def _overlaps(line: BillLine, window: range) -> bool:
    return line.period_start < window.stop and line.period_end > window.start


def _bills(draft: Draft, part: StoredSnapshot) -> list[_Bill]:
    bills: dict[tuple[str | None, str], dict[str, list[BillLine]]] = defaultdict(lambda: defaultdict(list))
    for line in (BillLine(*row) for row in _rows(draft, part, "billing")):
        line.line_id, _, number = line.line_id.partition("@")
        line.key = (line.key or "").partition("@")[0] or None
        bills[line.export, number][line.line_id.partition("/")[0]].append(line)
    places = [place for source in part.manifest.sources if source.holds == "money" for place in source.places]
    return [_Bill(dict(bills[key]), frozenset(places if len(bills) == 1 else ()), key[0]) for key in bills]


def _marked(lines: list[BillLine], number: int) -> Iterator[BillLine]:
    """Keys keep one bill's categories from breaking down another's days."""
    has_keys = any(line.key for line in lines)
    for line in lines:
        key = f"{line.key or ''}@{number}" if line.key or not has_keys else None
        yield structs.replace(line, line_id=f"{line.line_id}@{number}", key=key)


def merged_prices(
    draft: Draft, parts: Sequence[StoredSnapshot], notify: Notify, uses: Iterable[ModelUse]
) -> Iterator[Price]:
    """Where the frozen rates differ, a user's own win over the library's, and then the higher."""
    tariffs: dict[object, list[list[Price]]] = defaultdict(list)
    for part in parts:
        spans: dict[tuple[Any, ...], list[Price]] = defaultdict(list)
        for price in (Price(*row) for row in _rows(draft, part, "prices")):
            spans[route_of(price), price.valid_from].append(price)
        for (route, _), tiers in spans.items():
            tariffs[route].append(tiers)
    disputed = set()
    for use in uses:
        (start, end), offers = use.days, tariffs[use.route]
        edges = {start, end, *(at for tiers in offers for at in (tiers[0].valid_from, tiers[0].valid_to))}
        steps = []
        for low, high in pairwise(sorted(at for at in edges if start <= at <= end)):
            valid = [_undated(tiers) for tiers in offers if tiers[0].valid_from <= low < tiers[0].valid_to]
            if len({repr(_rates(tiers)) for tiers in valid}) > 1:
                disputed.add(use.model)
            best = max(valid, key=_precedence, default=[])
            fee = max((tiers[0].web_search for tiers in valid if tiers[0].web_search is not None), default=None)
            steps.append((low, high, [structs.replace(tier, web_search=fee) for tier in best]))
        for tiers, group in groupby(steps, key=lambda step: step[2]):
            same = list(group)
            yield from (structs.replace(tier, valid_from=same[0][0], valid_to=same[-1][1]) for tier in tiers)
    if disputed:
        notify(f"The rates for {listed(sorted(disputed))} differ. A user's own are taken, or else the higher.")


def _precedence(tiers: list[Price]) -> tuple[Any, ...]:
    return tiers[0].source.startswith(USER_RATES), _rates(tiers), repr(tiers)


def _undated(tiers: list[Price]) -> list[Price]:
    return [structs.replace(tier, valid_from=0, valid_to=0) for tier in tiers]


def _rates(tiers: list[Price]) -> list[tuple[Any, ...]]:
    return [(tier.input, tier.output, tier.cached_input, tier.cache_write_5m, tier.cache_write_1h) for tier in tiers]


def _rows(draft: Draft, part: StoredSnapshot, name: str) -> list[tuple[Any, ...]]:
    cells = (f'epoch_us("{c.name}")' if c.type is INSTANT else f'"{c.name}"' for c in TABLES[name].columns)
    return draft.query(f"select {', '.join(cells)} from {part.rows(name)} order by all")
