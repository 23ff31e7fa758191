"""Bring the rolling store up to now, and work out what the status line shows."""

import os
import time
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from tallybook.basics import text
from tallybook.basics.zones import load_zone
from tallybook.collecting.rolling.current import Rolling
from tallybook.query.book import Book
from tallybook.workspace import places
from tallybook.workspace.changes import Changes
from tallybook.workspace.lock import locked_if_free
from tallybook.workspace.status import SessionStatus, Status
from tallybook_collectors.base import Context, day_start, instant
from tallybook_collectors.registry import agent_variables


def updated_status(changes: Changes) -> Status | None:
    with locked_if_free(places.rolling_lock()) as is_taken:
        if not is_taken:
            return None
        rolling = Rolling(places.rolling_snapshot(), lambda _note: None)
        zone = load_zone(rolling.store.head.zone)
        rolling.update(Context(time.time_ns() // 1000, zone, home=Path.home()), changes)
        book = Book(rolling.tables())
    rows, now = book.rows("from stg_status order by last_call_at desc, session_id").dicts(), book.manifest.cutoff
    sessions = {
        row["session_id"]: SessionStatus(_cost(row["cost"], row["lacks_price"]), row["warm_until"], row["is_recorded"])
        for row in rows
    }
    today = _cost(sum(row["cost_today"] or Decimal() for row in rows), any(row["lacks_price_today"] for row in rows))
    period = range(instant(now) * 1000, day_start(now.date() + timedelta(days=1), zone) * 1000)
    return Status(changes.token, period, {name: os.environ.get(name) for name in agent_variables()}, today, sessions)


def _cost(amount: text.Number | None, lacks_price: bool) -> str:
    if lacks_price:
        return f"at least {text.money(amount)}" if amount else "unpriced"
    return text.money(amount or 0)
