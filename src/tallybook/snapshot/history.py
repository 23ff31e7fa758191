"""Carry an earlier snapshot's rows into a draft, so that history outlives its sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tallybook.engine import literal, one_of
from tallybook.snapshot.draft import KEPT, Draft
from tallybook.snapshot.fingerprint import RowSums
from tallybook.snapshot.manifest import Manifest
from tallybook.snapshot.once import DATED

_COUNTERS = ("message_counters", "token_counters")
_GIT = ("commits", "commit_states", "repositories")


class Earlier(NamedTuple):
    folder: Path
    manifest: Manifest
    sums: Mapping[str, RowSums]
    """Of the tables for which they are known."""


def carry_over(draft: Draft, earlier: Earlier, final_agents: Sequence[str]) -> None:
    """Rows that were also read afresh are left for `count_once`."""
    draft.keep(earlier.folder, earlier.manifest, ["sessions", *DATED, *_COUNTERS, *_GIT], earlier.sums)
    is_final = one_of("agent", final_agents)
    # Once a fork's parent is gone, or is not read because it has not changed, its copies look like originals.
    # So the earlier snapshot has the say on such a session up to its last copy.
    [(forks, finals, repositories)] = draft.query(f"""
        create table copied as
        select session_id, {is_final} as is_final, greatest(started_at - interval 1 microsecond, last_copy) as until
        from sessions
        left join (
            select session_id, max(occurred_at) as last_copy from extra_rows where {KEPT} and kind = 'copy' group by all
        ) using (session_id)
        where {KEPT} and kind in ('fork', 'continuation') and parent_session_id is not null
            and session_id in (select session_id from sessions where not {KEPT});

        select
            (select count(*) from copied),
            (select count(*) from model_usage where not {KEPT}) + (select count(*) from sessions where not {KEPT}),
            (select count(*) from repositories where not {KEPT})""")
    if forks:
        draft.remove({name: f"not {KEPT} and {_is_copied(name)}" for name in DATED})
    if finals and final_agents:
        _replace_sessions(draft, earlier, is_final)
    if repositories:
        _replace_repositories(draft)


def _is_copied(name: str) -> str:
    """Tokens from counters are shared out anew each time, copies or not."""
    counted = "and not is_final" if name == "model_usage" else ""
    return f"exists (from copied where copied.session_id = {name}.session_id and occurred_at <= until {counted})"


def _replace_sessions(draft: Draft, earlier: Earlier, is_final: str) -> None:
    """Rows apportioned from a counter change as it grows, so such a session is taken whole from one side."""
    draft.query(f"""
        create table finals as
        select
            session_id,
            bool_or(not {KEPT}) as is_live,
            bool_or(not {KEPT} and parent_session_id is not null) as has_parent
        from sessions where {is_final} group by session_id""")
    replaced = f"{KEPT} and session_id in (select session_id from finals where is_live)"
    # A log outlives a deleted session, and adds only what came after the earlier snapshot.
    is_deleted = "session_id in (select session_id from finals where not is_live)"
    logged = f"not {KEPT} and {is_deleted} and occurred_at < {literal(earlier.manifest.cutoff)}::timestamptz"
    draft.remove(
        {name: f"{replaced} and not {_is_copied(name)}" for name in DATED}
        | dict.fromkeys(_COUNTERS, replaced)
        | {"model_usage": f"({replaced}) or ({logged})"}
        | {"sessions": f"{KEPT} and session_id in (select session_id from finals where has_parent)"}
    )


def _replace_repositories(draft: Draft) -> None:
    """Amended and rebased commits must not count twice, so only a repository that was not found is kept."""
    draft.query(f"""
        create table found as select distinct repo from repositories where not {KEPT};
        create table replaced as
        select sha from commits where not {KEPT} or repo in (select repo from found)""")
    is_replaced = f"{KEPT} and sha in (select sha from replaced)"
    is_found = f"{KEPT} and repo in (select repo from found)"
    draft.remove({"commits": is_replaced, "commit_states": is_replaced, "repositories": is_found})
