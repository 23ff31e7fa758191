"""Join two accounts of a final agent's sessions, whose rows have no lasting key and whose tokens rest on counters.

After a rewrite, copies pass for messages, and without the log, counters are shared out over calls that an earlier
snapshot has one by one. So one side has the say on each session: the earlier snapshot over its own period if it
holds more, and else the draft. What the counters hold beyond the rows that stay is then worked out anew.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.schema import COUNTERS
from tallybook.snapshot.stored import StoredSnapshot
from tallybook_collectors.common.shares import apportion
from tallybook_collectors.common.sql import one_of, within
from tallybook_collectors.records import Usage
from tallybook_collectors.registry import FINAL_AGENTS

_IS_SHARE = "ends_with(usage_id, ':' || purpose)"  # of a counter, as against a logged call
_IS_MEASURED_ANEW = f"session_id in (select session_id from sessions where is_measured and not {KEPT})"
_AMOUNTS = ("calls", "uncached_input_tokens", "cache_read_tokens", "cache_write_5m_tokens", "output_tokens")


def join_counters(draft: Draft, earlier: StoredSnapshot, window: range) -> None:
    period = within("occurred_at", earlier.manifest.window)
    draft.query(f"create or replace table say as {_say(period, earlier.manifest.window.stop - window.stop)}")

    def where(condition: str) -> str:
        return f"session_id in (select session_id from say where {condition})"

    stays = f"{KEPT} and not ({_IS_SHARE} and {where('reopens')})"
    stays_fresh = f"not {KEPT} and not {period} and not {_IS_SHARE}"
    rest = list(_rest(draft, period, stays, stays_fresh))
    overruled = f"if({KEPT}, {where('not keeps_rows')}, {period} and {where('keeps_rows')})"
    is_known = f"tool_call_id in (select tool_call_id from tool_calls where {KEPT} and failed is null)"
    draft.remove(
        {
            "messages": overruled,
            "extra_rows": overruled,
            "tool_calls": f"{overruled} and ({KEPT} or not {is_known})",  # its result may have come since
            "model_usage": f"""({KEPT} and {where("not keeps_usage")})
                or ({where("keeps_usage")} and not ({stays}) and not ({stays_fresh}))""",
            "sessions": f"{KEPT} and {where('has_parent')} and (is_measured is null or {_IS_MEASURED_ANEW})",
        }
        | dict.fromkeys(COUNTERS, f"{KEPT} and {where('is_live')}")
    )
    # The side with the say may never have been measured, so the other's measures stay with the messages that do.
    draft.remove({"observations": f"{overruled} and message_id not in (select message_id from messages)"})
    draft.add(rest)


def _say(period: str, ahead: int) -> str:
    """One row per session. `ahead` is how far the earlier snapshot's cutoff lies after the draft's.

    Tokens go by chain, since a rotation logs a call under one session and counts it in the next.
    """
    is_final = one_of("agent", FINAL_AGENTS)
    return f"""
        with recursive facts as (
            select session_id, {KEPT} as is_kept, 1 as sessions, parent_session_id as parent from sessions
            union all by name
            select session_id, {KEPT} as is_kept, count(*) as messages, bit_xor(hash(message_id)) as keys
            from messages where {period} group by all
            union all by name
            select session_id, {KEPT} as is_kept, count(*) as extras from extra_rows where {period} group by all
            union all by name
            select
                session_id,
                {KEPT} as is_kept,
                count(*) filter (not {_IS_SHARE}) as logged,
                bool_or({_IS_SHARE} and basis = 'unpinned') as is_unpinned
            from model_usage where {period} group by all
        ),

        compared as (
            select
                session_id,
                count(sessions) filter (not is_kept) > 0 as is_live,
                count(sessions) filter (is_kept) > 0 and not is_live as is_gone,
                count(parent) filter (not is_kept) > 0 as has_parent,
                count(parent) filter (is_kept) > 0 as had_parent,
                coalesce(sum(if(is_kept, 1, -1) * messages), 0) as lost_messages,
                lost_messages + coalesce(sum(if(is_kept, 1, -1) * extras), 0) as lost_rows,
                coalesce(sum(if(is_kept, 1, -1) * logged), 0) as lost_calls,
                coalesce(bool_or(is_kept and is_unpinned), false) as was_unpinned,
                -- A later cutoff lets in copies that carry earlier times, and those are no loss.
                is_gone or if(
                    had_parent <> has_parent,
                    had_parent,
                    lost_messages > 0 or (lost_rows > 0 and ({ahead} <= 0 or coalesce(bit_xor(keys), 0) <> 0))
                ) as keeps_rows
            from facts
            anti join (from sessions where not {is_final}) using (session_id)
            group by session_id
        ),

        links as (
            select distinct session_id as child, parent_session_id as parent from sessions where kind = 'continuation'
        ),

        ancestry (session_id, head) as (
            select child, parent from links
            union select session_id, parent from ancestry inner join links on head = child
        ),

        heads as (
            select session_id, min(head) as head from ancestry anti join links on head = child group by session_id
        )

        select
            session_id,
            coalesce(head, session_id) as chain,
            is_live,
            has_parent,
            keeps_rows,
            bool_or(keeps_rows or lost_calls > 0) over whole as keeps_usage,
            keeps_usage and is_live and {ahead} < 0 and bool_or(was_unpinned) over whole as reopens
        from compared
        left join heads using (session_id)
        window whole as (partition by coalesce(head, session_id))"""


def _rest(draft: Draft, period: str, stays: str, stays_fresh: str) -> Iterator[Usage]:
    """The draft's shares outside the earlier period, cut down to what the counters hold beyond all that stays."""
    source = "from model_usage inner join say using (session_id) where keeps_usage and is_live"
    rows = draft.query(f"""
        select
            chain, purpose, provider, model, usage_id, session_id, epoch_us(occurred_at), basis, agent,
            {", ".join(_AMOUNTS)}
        {source} and not {KEPT} and {_IS_SHARE} and (reopens or not {period})
        order by all""")
    if not rows:
        return
    sign = f"case when {stays} then -1 when {KEPT} or ({stays_fresh}) then 0 else 1 end"
    sums = ", ".join(f"coalesce(sum(({sign}) * {amount}), 0)" for amount in _AMOUNTS)
    balances: dict[tuple[str, str], dict[tuple[Any, ...], list[int]]] = defaultdict(dict)
    for chain, purpose, provider, model, *left in draft.query(
        f"select chain, purpose, provider, model, {sums} {source} group by all"
    ):
        balances[chain, purpose][provider, model] = left
    for account, group in groupby(rows, key=lambda row: row[:2]):
        routes = {route: list(own) for route, own in groupby(group, key=lambda row: row[2:4])}
        columns = [_shared(balances[account], routes, kind) for kind in range(len(_AMOUNTS))]
        every = (row for own in routes.values() for row in own)
        for (_, purpose, provider, model, key, session_id, at, basis, agent, *_), *amounts in zip(
            every, *columns, strict=True
        ):
            calls, fresh, read, written, output = amounts
            if any(amounts):
                counts = (calls, 0, fresh, read, written, 0, output)
                yield Usage(key, session_id, at, provider, model, purpose, basis, *counts, agent=agent)


def _shared(
    balances: dict[tuple[Any, ...], list[int]], routes: dict[tuple[Any, ...], list[tuple[Any, ...]]], kind: int
) -> list[int]:
    """One amount for each row. An old counter mixes models, so one model's calls may come off another's balance."""
    open_amounts = [max(balances[route][kind], 0) for route in routes]
    whole = min(sum(open_amounts), max(sum(left[kind] for left in balances.values()), 0))
    amounts = []
    for own, part in zip(routes.values(), apportion(whole, open_amounts) if whole else [0] * len(routes), strict=True):
        weights = [row[kind - len(_AMOUNTS)] for row in own]
        amounts += apportion(part, weights if any(weights) else [1] * len(own))
    return amounts
