"""Count what a snapshot lacks, so that no rule passes on evidence that was left out. No name of it is kept."""

from collections.abc import Sequence

from tallybook.snapshot.draft import Draft
from tallybook.snapshot.manifest import LeftOut

_SETTINGS = ["agent", "purpose", "level", "model", "requested_model"]
_SETTINGS += ["effort", "thinking_budget_tokens", "max_output_tokens"]
ANSWERED = "(calls > 0 or output_tokens > 0 or uncached_input_tokens > 0)"


def count_calls(draft: Draft, calls: str) -> LeftOut:
    """`calls` is SQL for rows of `model_usage` that the draft does not hold. Its own calls and bill are complete."""
    if not draft.query(f"from {calls} limit 1"):
        return LeftOut()
    draft.query(f"""
        create or replace table missed as
        select
            {", ".join(_SETTINGS)}, provider, null::varchar as person, max(occurred_at) as occurred_at,
            sum(greatest(calls, 1)) as calls
        from {calls} where {ANSWERED}
        group by {", ".join(_SETTINGS)}, provider, epoch_us(occurred_at) // 900000000""")
    held = f"(select distinct {', '.join(_SETTINGS)} from model_usage where {ANSWERED}) as held"
    alike = " and ".join(f"missed.{name} is not distinct from held.{name}" for name in _SETTINGS)
    unlike = (f"missed anti join {held} using (model)", f"missed anti join {held} on {alike}", unbilled("missed"))
    counts = ", ".join(f"(select coalesce(sum(calls), 0) from {rows})" for rows in ("missed", *unlike))
    return LeftOut(*draft.query(f"select {counts}")[0])


def unbilled(calls: str) -> str:
    """SQL for those of `calls` that no line of the bill can be for. An export that is no one's is everyone's."""
    is_request = "period_end - period_start < interval 1 hour"
    day = "date_trunc('day', period_start)"
    return f"""
        {calls} as used anti join (
            select distinct
                if({is_request}, {day} - interval 1 hour, period_start) as starts_at,
                if({is_request}, {day} + interval 25 hour, period_end) as ends_at,
                provider, if(export is null, model, null) as model, person, export
            from billing where coalesce(category not in ('tax', 'credit', 'adjustment'), true)
        ) as line
            on used.occurred_at >= starts_at and used.occurred_at < ends_at
            and (line.provider is null or lower(line.provider) = lower(used.provider))
            and (line.model is null or contains({_plain("used.model")}, {_plain("line.model")}))
            and (used.person is null or used.person = line.person or (line.person is null and export is not null))"""


def _plain(model: str) -> str:
    return f"regexp_replace(lower({model}), '^.*/|[ ._-]', '', 'g')"


def added_up(parts: Sequence[LeftOut]) -> LeftOut:
    return LeftOut(
        calls=sum(one.calls for one in parts),
        calls_to_other_models=sum(one.calls_to_other_models for one in parts),
        calls_with_other_settings=sum(one.calls_with_other_settings for one in parts),
        unbilled_calls=sum(one.unbilled_calls for one in parts),
        bill_lines=sum(one.bill_lines for one in parts),
        sources=sorted({kind for one in parts for kind in one.sources}),
        last_commit_at=max(filter(None, (one.last_commit_at for one in parts)), default=None),
        short_snapshots=sum(one.short_snapshots for one in parts),
        is_uncounted=any(one.is_uncounted for one in parts),
    )
