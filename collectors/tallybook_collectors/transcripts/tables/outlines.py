"""From what is cheap to learn of each session, work out its stamp and where a fork's originals may be."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple
from zlib import crc32

from tallybook_collectors.memory import Memory, Stamp
from tallybook_collectors.records import Instant

NEVER = 2**62

Outline = tuple[Instant, Instant, Instant, int, int]
"""When a session and its first and last message were created, or `NEVER`, `NEVER` and 0; its size; and a checksum."""
Span = tuple[Instant, Instant, Instant]
"""The three times of an outline."""
Owners = Sequence[tuple[str, Instant]]
"""Sessions that count a fork's copies, oldest first, each with the time of the last that it counts."""


class Plan(NamedTuple):
    stamp: Stamp
    stores: Sequence[int]
    """The places, among the outlined stores, of those that hold it."""
    originals: Sequence[str] = ()
    """The sessions that it may have copied from, oldest first."""
    earlier_owners: Owners = ()
    """For the copies whose originals an earlier run counted, and which may since have been deleted or undone."""


def checksum(value: object) -> int:
    return crc32(repr(value).encode())


def plan_sessions(stores: Sequence[Mapping[str, Outline]]) -> tuple[dict[str, Plan], dict[str, Span]]:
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
    return plans | _fork_plans(plans, spans), spans


def remember_owners(
    plans: dict[str, Plan], spans: dict[str, Span], memory: Memory, find_owners: Callable[[str, Owners], Owners]
) -> None:
    """They are settled when a fork is first seen whole, and hold whatever then becomes of the originals."""
    known: dict[str, Any] = memory.lasting or {}  # each session's span, followed by a fork's owners
    by_first: dict[Instant, list[tuple[Instant, str, Instant]]] = defaultdict(list)
    for key, (created, first, last, *_) in known.items():
        by_first[first].append((first if created == NEVER else created, key, last))
    lasting: dict[str, Any] = dict(spans)
    for key, (created, first, last) in spans.items():
        if first < created < NEVER:
            earlier = known.get(key, ())
            owners = earlier[3:]
            if not earlier or earlier[2] < last < created:
                seen = [(other, until) for began, other, until in sorted(by_first[first]) if began < created]
                owners = find_owners(key, seen)
            plans[key], lasting[key] = plans[key]._replace(earlier_owners=owners), (created, first, last, *owners)
    memory.lasting = known | {key: one for key, one in lasting.items() if key.isprintable()}  # not a damaged id


def _fork_plans(plans: dict[str, Plan], spans: dict[str, Span]) -> dict[str, Plan]:
    """A fork has messages older than itself. Their originals are in an older session that was at work by then."""
    by_age = sorted(
        (first if began == NEVER else began, key, first, last) for key, (began, first, last) in spans.items()
    )
    reach = list(accumulate((last for *_, last in by_age), max))
    forks = {}
    for place, (created, key, first, _) in enumerate(by_age):
        if first < created:
            older = [other for _, other, _, last in by_age[bisect_left(reach, first) : place] if last >= first]
            kin = [plans[other].stamp for other in older if spans[other][1] == first]
            forks[key] = Plan((*plans[key].stamp, checksum((older, kin))), plans[key].stores, older)
    return forks
