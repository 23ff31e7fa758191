"""The few changes that would have saved most."""

from decimal import Decimal
from typing import Any

from tallybook.query.book import Book, Rows
from tallybook_collectors.common.controls import controls_of
from tallybook_collectors.common.sql import literal

Row = dict[str, Any]
LEAST_SHARE, LEAST_SAVING = Decimal("0.01"), 1
_MOST, _MOST_SESSIONS = 5, 3
_LARGE_RESULT_TOKENS = 1000


def advice(book: Book) -> Rows:
    """A lifetime is advised only where the agent has a setting for it, and then the misses get what it leaves."""
    agents = [agent for (agent,) in book.rows("select distinct agent from stg_savings order by all").values]
    settable = [agent for agent in agents if controls_of(agent).lifetime]
    apart = [agent for agent in agents if controls_of(agent).subagent_lifetime]
    return book.rows(f"""
        with least as (
            select greatest({LEAST_SAVING}, {LEAST_SHARE} * sum(estimated_cost)) as least_saving from stg_cache_calls
        ),
        grouped as (
            select *, if(is_subagent and {_among(apart)}, 'subagents', 'sessions') as setting from stg_savings
        ),
        advised as (
            select agent, setting, lifetime as advised
            from grouped
            where kind = 'lifetime' and {_among(settable)}
            group by agent, setting, lifetime
            having sum(saving) >= (from least)
            qualify row_number() over (partition by agent, setting order by sum(saving) desc, lifetime) = 1
        ),
        by_session as (
            select
                kind,
                agent,
                if(kind = 'lifetime', setting, subject) as subject,
                lifetime,
                root_id,
                sum(coalesce(case advised when '5m' then saving_with_5m when '1h' then saving_with_1h end, saving))
                    as saving,
                sum(cases - if(advised = '1h', coalesce(regained_cases, 0), 0)) as cases,
                sum(tokens - if(advised = '1h', coalesce(regained_tokens, 0), 0)) as tokens,
                bool_or(advised = '1h' and regained_cases > 0) as leaves_out_regained,
                sum(actual_cost) as actual_cost,
                min(lean_tokens) as lean_tokens,
                max(last_at) as last_at,
                arg_max(is_used, (last_at, session_id)) as is_used
            from grouped
            left join advised using (agent, setting)
            where kind <> 'lifetime' or lifetime = advised
            group by all
        ),
        summed as (
            select
                kind,
                agent,
                subject,
                sum(saving) as saving,
                kind <> 'lifetime' as is_upper_bound,
                sum(cases)::bigint as cases,
                round(sum(tokens) / nullif(sum(cases), 0))::bigint as mean_tokens,
                min(lean_tokens) as lean_tokens,
                lifetime,
                sum(actual_cost) as actual_cost,
                coalesce(bool_or(leaves_out_regained), false) as leaves_out_regained,
                arg_max(is_used, (last_at, root_id)) as is_in_use,
                (list(root_id order by saving desc, root_id) filter (saving > 0))[:{_MOST_SESSIONS}] as session_ids,
                (list(saving order by saving desc, root_id) filter (saving > 0))[:{_MOST_SESSIONS}] as session_savings
            from by_session
            group by kind, agent, subject, lifetime
        )
        from summed
        where saving >= (from least) and (kind <> 'tool' or mean_tokens >= {_LARGE_RESULT_TOKENS})
        qualify kind <> 'tool' or row_number() over (partition by kind, agent order by saving desc, subject) = 1
        order by saving desc, kind, agent, subject
        limit {_MOST}""")


def _among(agents: list[str]) -> str:
    return f"agent in ({', '.join(map(literal, ['', *agents]))})"
