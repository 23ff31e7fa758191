"""An agent may replace the calls that it rolls back by their sum. The sum gives up those that are known one by one."""

from itertools import groupby
from operator import attrgetter

from tallybook.snapshot.draft import KEPT, Draft
from tallybook_collectors.common.sql import one_of
from tallybook_collectors.records.sessions import ROLLED_BACK

_TOKENS = ("uncached_input_tokens", "cache_read_tokens", "cache_write_5m_tokens", "output_tokens")
_IS_SUM = one_of("purpose", [ROLLED_BACK])
_AFFECTED = f"model_usage where session_id in (select session_id from model_usage where {_IS_SUM})"


def totals_at_rollbacks(draft: Draft) -> dict[str, list[int]]:
    """By each sum's id, all its session's tokens up to then. Ask while the kept rows are still whole."""
    totals = ", ".join(f"coalesce(sum({column}) over earlier, 0)" for column in _TOKENS)
    rows = draft.query(f"""
        select usage_id, {totals}
        from (select distinct on (usage_id, {KEPT}) * from {_AFFECTED} order by output_tokens desc)
        window earlier as (partition by session_id, {KEPT} order by occurred_at)
        qualify {_IS_SUM}
        order by {KEPT} desc""")
    return {key: tokens for key, *tokens in rows}


def shrink_rollbacks(draft: Draft, totals: dict[str, list[int]]) -> None:
    """Each sum becomes what its total holds beyond the rows before it."""
    if not totals:
        return
    calls = draft.records("model_usage", f"{_AFFECTED} order by session_id, occurred_at, {_IS_SUM}")
    for _, own in groupby(calls, attrgetter("session_id")):
        known = [0] * len(_TOKENS)
        for call in own:
            for place, column in enumerate(_TOKENS):
                if call.usage_id in totals:
                    setattr(call, column, max(totals[call.usage_id][place] - known[place], 0))
                known[place] += getattr(call, column) or 0
    draft.remove({"model_usage": _IS_SUM})
    draft.add([call for call in calls if call.purpose == ROLLED_BACK and any(attrgetter(*_TOKENS)(call))])
