"""A plan's windows, recorded or inferred, and the work done in each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tallybook.query.book import Book, Rows
from tallybook_collectors.base import HOUR, MINUTE
from tallybook_collectors.common.controls import controls_of
from tallybook_collectors.common.sql import literal
from tallybook_collectors.records import Instant

_Series = tuple[str, str | None, str | None, int]
"""An agent, a person, an allowance, and the length of its windows in minutes."""


class _Window(NamedTuple):
    begins: Instant
    ends: Instant
    basis: str = "inferred"
    family: str = ""
    """The models that it counts, where that is not all."""
    used_share: float | None = None
    read_at: Instant | None = None
    hits: int = 0


def plan_windows(book: Book) -> Rows:
    """Those with work that meets the filters, which never move a window."""
    windows = [(*key, *one) for key, own in _series(book).items() for one in own]
    listed = ", ".join(f"({', '.join(_value(value) for value in one)})" for one in windows)
    return book.rows(f"""
        with windows as (
            from (values {listed or "('', '', '', 0, 0, 0, '', '', 0, 0, 0)"}) as listed
                (agent, person, allowance, minutes, begins, ends, basis, family, used_share, read_at, hits)
        ),
        calls as (
            select agent as caller, person as whose, epoch_us(occurred_at) as at_us, priced_usage.* exclude (agent)
            from priced_usage left join (select session_id, person from all_sessions) using (session_id)
        ),
        hours as (select *, unnest(generate_series(begins // {HOUR}, ends // {HOUR})) as hour from windows)
        select
            agent,
            person::varchar as person,
            allowance::varchar as allowance,
            minutes as window_minutes,
            make_timestamptz(begins::bigint) as started_at,
            make_timestamptz(ends::bigint) as resets_at,
            hours.basis,
            used_share::double as used_share,
            make_timestamptz(read_at::bigint) as read_at,
            hits,
            coalesce(sum(calls.calls), 0)::bigint as calls,
            sum(input_tokens + output_tokens)::bigint as tokens,
            sum(estimated_cost) as estimated_cost
        from hours
        join calls on agent = caller and person::varchar is not distinct from whose and hour = at_us // {HOUR}
            and at_us >= begins and at_us < ends and contains(coalesce(model, ''), family)
        group by all
        order by started_at, agent, person, window_minutes, allowance""")


def _value(value: object) -> str:
    return literal(value) if isinstance(value, str) else "null" if value is None else str(value)


def _series(book: Book) -> dict[_Series, list[_Window]]:
    series: dict[_Series, list[_Window]] = defaultdict(list)
    for row in book.rows("from stg_windows").dicts():
        minutes, basis = row["window_minutes"], "recorded"
        usual = controls_of(row["agent"]).window_minutes
        if not minutes and row["ends"] - row["first_told"] <= usual * MINUTE:  # a hit that names no window
            minutes, basis = usual, "inferred"
        if minutes:
            facts = row["family"], row["used_share"], row["read_at"], row["hits"]
            window = _Window(row["ends"] - minutes * MINUTE, row["ends"], basis, *facts)
            series[row["agent"], row["person"], row["allowance"], minutes].append(window)
    for own in series.values():  # a window can be reset early
        own[:-1] = [one._replace(ends=min(one.ends, later.begins)) for one, later in pairwise(own)]
    times = book.rows(f"""
        select agent, person, list(at_us order by at_us) from (
            select agent, person, max(epoch_us(occurred_at)) as at_us
            from all_model_usage left join (select session_id, person from all_sessions) using (session_id)
            where calls > 0 group by agent, person, epoch_us(occurred_at) // {MINUTE})
        group by all order by all""")
    for agent, person, calls in times.values:
        if minutes := controls_of(agent).window_minutes:
            own = series[agent, person, None, minutes]
            own += list(_inferred(calls, own, minutes * MINUTE))
    return series


def _inferred(calls: list[Instant], recorded: list[_Window], length: int) -> Iterator[_Window]:
    """A call outside every window opens one, from the full hour before it."""
    waiting, covered = recorded[::-1], 0
    for at in calls:
        while waiting and waiting[-1].begins <= at:
            covered = max(covered, waiting.pop().ends)
        if at >= covered:
            begins = max(at // HOUR * HOUR, covered)
            covered = min(begins + length, waiting[-1].begins) if waiting else begins + length
            yield _Window(begins, covered)
