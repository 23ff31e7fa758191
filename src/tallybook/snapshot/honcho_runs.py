"""Leave one account of each Honcho run. Its outputs share no id, so two snapshots may know a run under two."""

from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.schema import BY_SESSION

_NEAR = "interval 2 second"


def drop_duplicate_runs(draft: Draft) -> None:
    """Of a kept run and another that ended with it and has its tokens, the one from the fuller output stays."""
    if not draft.sums("runs")[0] or not draft.query(f"from runs where {KEPT} and origin is not null limit 1"):
        return
    draft.query(f"""
        create or replace table retold as
        with sided as (
            select *, {KEPT} as is_kept, list_position(['metrics', 'trace', 'events'], origin) as detail
            from runs
            where origin is not null
        )

        select own.session_id
        from (from sided qualify count(distinct is_kept) over (partition by session_id) = 1) as own
        semi join sided as other
            on (own.purpose, own.input_tokens, own.output_tokens)
                = (other.purpose, other.input_tokens, other.output_tokens)
            and own.is_kept <> other.is_kept
            and own.detail < other.detail
            and other.occurred_at between own.occurred_at - {_NEAR} and own.occurred_at + {_NEAR}""")
    draft.remove(dict.fromkeys(BY_SESSION, "session_id in (from retold)"))
    # A run's totals stand in for the calls whose events one side lacks, until the other side brings those.
    draft.query(f"""
        create or replace table explained as
        with sides as (
            select session_id, {KEPT} as is_kept, count(*) filter (not ends_with(usage_id, '/rest')) as events
            from model_usage semi join (from runs where origin = 'events') using (session_id)
            group by all
        )

        select session_id || '/rest' as key, arg_min(is_kept, events) as is_kept
        from sides group by session_id having min(events) < max(events)""")
    draft.remove(
        {
            name: f"({key}, {KEPT}) in (select (key, is_kept) from explained)"
            for name, key in (("model_usage", "usage_id"), ("messages", "split_part(message_id, '#', 1)"))
        }
    )
