"""From what is cheap to learn of each session, work out its stamp and where a fork's originals may be."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from tallybook_collectors.memory import Memory, Stamp
from tallybook_collectors.records import Instant

NEVER = 2**62

Outline = tuple[Instant, Instant, Instant, int, int]
"""When a session and its first and last message were created, or `NEVER`, `NEVER` and 0; its size; and a checksum."""
Span = tuple[Instant, Instant, Instant]
"""The three times of an outline."""


class Plan(NamedTuple):
    stamp: Stamp
    stores: Sequence[int]
    """The places, among the outlined stores, of those that hold it."""
    originals: Sequence[str] = ()
    """The sessions that it may have copied from, oldest first."""
    deleted_originals: Sequence[tuple[str, Instant]] = ()
    """Those that an earlier run counted and that are gone, each with the time of its last message."""


def checksum(value: object) -> int:
    return crc32(repr(value).encode())


def plan_sessions(stores: Sequence[Mapping[str, Outline]], memory: Memory) -> dict[str, Plan]:
    spans: dict[str, Span] = {}
    plans: dict[str, Plan] = {}
    for place, outlines in enumerate(stores):
        for key, (created, first, last, size, mark) in outlines.items():
            if twin := plans.get(key):
                began, earliest, latest = spans[key]
                spans[key] = created if began == NEVER else began, min(first, earliest), max(last, latest)
                plans[key] = Plan((twin.stamp[0] + size, *twin.stamp[1:], mark), (*twin.stores, place))
            else:
                spans[key], plans[key] = (created, first, last), Plan((size, mark), (place,))
    known: dict[str, Span] = memory.lasting or {}
    memory.lasting = known | {key: span for key, span in spans.items() if key.isprintable()}  # not a damaged id
    return plans | _fork_plans(plans, spans, {key: known[key] for key in known.keys() - spans.keys()})


def _fork_plans(plans: dict[str, Plan], spans: dict[str, Span], deleted: dict[str, Span]) -> dict[str, Plan]:
    """A fork has messages older than itself. Their originals are in an older session that was at work by then."""
    deleted_by_first: dict[Instant, list[tuple[Instant, str, Instant]]] = defaultdict(list)
    for key, (created, first, last) in deleted.items():
        deleted_by_first[first].append((first if created == NEVER else created, key, last))
    by_age = sorted(
        (first if began == NEVER else began, key, first, last) for key, (began, first, last) in spans.items()
    )
    reach = list(accumulate((last for *_, last in by_age), max))
    forks = {}
    for place, (created, key, first, _) in enumerate(by_age):
        if first < created:
            older = [other for _, other, _, last in by_age[bisect_left(reach, first) : place] if last >= first]
            gone = [(other, last) for began, other, last in sorted(deleted_by_first[first]) if began < created]
            kin = [plans[other].stamp for other in older if spans[other][1] == first]
            forks[key] = Plan((*plans[key].stamp, checksum((older, gone, kin))), plans[key].stores, older, gone)
    return forks
