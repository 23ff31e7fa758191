"""Calls that a log gives no counts for, from `session-store.db`. Its rows have no response id, so they go by time."""

import sqlite3
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tallybook_collectors.agents.copilot_cli.shapes import Used
from tallybook_collectors.agents.copilot_cli.usage import GITHUB, Reply, recorded_call
from tallybook_collectors.base import SECOND
from tallybook_collectors.common.databases import connect
from tallybook_collectors.common.skips import UNREADABLE_STORE
from tallybook_collectors.transcripts.lines import Parser
from tallybook_collectors.transcripts.reading import Reading
from tallybook_collectors.transcripts.values import Time, instant_of

_NEAR = 5 * SECOND
_HAS_CALLS = "select 1 from sqlite_master where name = 'assistant_usage_events'"
_CALLS = """
    select json_object(
        'at', strftime('%Y-%m-%dT%H:%M:%fZ', created_at), 'agent', coalesce(agent_id, parent_tool_call_id),
        'model', model, 'inputTokens', input_tokens, 'outputTokens', output_tokens, 'duration', duration_ms,
        'cacheReadTokens', cache_read_tokens, 'cacheWriteTokens', cache_write_tokens, 'cost', request_multiplier,
        'reasoningTokens', reasoning_tokens, 'initiator', initiator, 'finishReason', finish_reason,
        'reasoningEffort', reasoning_effort, 'copilotUsage', json_object('totalNanoAiu', total_nano_aiu)
    )
    from assistant_usage_events
    where session_id = ? and initiator is not 'compaction'
    order by julianday(created_at), id"""


class _Row(Used, rename="camel"):
    at: Time | None = None
    agent: str | None = None


_ROWS = Parser(_Row, r"^\.at$")


def add_indexed_calls(database: Path, session_id: str, replies: Sequence[Reply], reading: Reading) -> list[Reply]:
    """Returns the replies that it has no row for."""
    rows, unmatched = _rows(database, session_id, reading), []
    times = [instant_of(row.at) or 0 for row in rows]
    owners = [f"{session_id}/{row.agent}" if row.agent else session_id for row in rows]
    for reply in replies:
        near = range(bisect_left(times, reply.at - _NEAR), bisect_left(times, reply.at + _NEAR))
        fitting = [
            one for one in near if owners[one] == reply.thread.id and reply.output in (0, rows[one].output_tokens)
        ]
        if fitting:
            _, place = min((abs(times[one] - reply.at), one) for one in fitting)
            row, owners[place] = rows[place], ""
            provider = GITHUB if row.cost or (row.copilot_usage and row.copilot_usage.total_nano_aiu) else None
            call = recorded_call(reply.usage_id(row.model), reply.thread.id, reply.at, provider, row, "main")
            call.branch = reply.branch
            reply.thread.usage.append(call)
        else:
            unmatched.append(reply)
    return unmatched


def _rows(database: Path, session_id: str, reading: Reading) -> list[_Row]:
    try:
        with closing(connect(database)) as db:
            stored = db.execute(_CALLS, [session_id]).fetchall() if db.execute(_HAS_CALLS).fetchone() else []
    except sqlite3.Error:
        reading.skipped[UNREADABLE_STORE] += 1
        reading.is_pending = True
        return []
    return [row for (text,) in stored if (row := _ROWS.one(text, reading.skipped)) and row.at]
