"""How the sessions went, in tables for reading. The views have every column."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.display.table import Table, terminal_width
from tallybook.query.book import Book
from tallybook.topics.health.sentences import KINDS, Band, band_label, fine_percent, is_measured

_WIDE = 100


def findings(book: Book) -> Table:
    """Each with the ids by which to look it up."""
    body = []
    for row in book.rows("from findings").dicts():
        rule = "" if row["kind"] == "edit_collision" else row["detail"]
        body.append(
            [
                _time(row["occurred_at"], "seconds"),
                KINDS[row["kind"]],
                rule,
                text.count(row["score"]),
                text.money(row["reply_cost"]),
            ]
        )
        ids = {"session": row["session_id"], "message": row["message_id"], "with": row["other_session_id"]}
        body += ([f"  {name} {text.inert(key)}"] for name, key in ids.items() if key)
    notes = [] if body else ["Nothing was found." if is_measured(book) else "No session's text was measured."]
    return Table(["Time", "Finding", "Rule", "Score", "Reply"], body, [False, False, False, True, True], notes=notes)


def sessions(book: Book, worst: int | None = None) -> Table:
    """All of them for a terminal, each with its id, or else those with the most findings."""
    chosen = f"where findings > 0 order by findings desc, started_at, session_id limit {worst}" if worst else ""
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "Started": ("started_at", _time),
        "Messages": ("messages", text.count),
        "Compacted": ("compactions", text.count),
        "Peak context": ("peak_context_tokens", text.compact),
        "Active": ("active_seconds", duration),
        "Tools failed": ("tool_failure_share", text.percent),
        "Findings": ("findings", text.count),
        "Commits": ("commits", text.count),
        "Estimated": ("estimated_cost", text.money),
    }
    notes = []
    if not worst and terminal_width() < _WIDE:
        del columns["Peak context"], columns["Commits"]
        notes.append("A wider terminal, or --format csv, also shows the peak context and the commits.")
    body = []
    for row in book.rows(f"from session_health {chosen}").dicts():
        body.append([shown(row[name]) for name, shown in columns.values()])
        if not worst:
            body.append([text.inert(f"  {row['agent']} {row['session_id']} {row['project'] or ''}".rstrip())])
    return Table(list(map(translated, columns)), body, [False] + [True] * (len(columns) - 1), notes=notes, names=0)


def crowding(book: Book) -> Table:
    body = [
        [
            text.count(band["sessions_at_once"]),
            duration(band["active_seconds"]),
            *(text.count(band[name]) for name in ("calls", "failed_calls", "rate_limited_calls")),
            *_share(band, "failed_share"),
        ]
        for band in book.rows("from errors_by_concurrency").dicts()
    ]
    return Table(["At once", "For", "Answered", "Failed", "Rate limits", "Share", "95% interval"], body, [True] * 7)


def rates(book: Book) -> Table:
    titles = {"messages": "Messages so far", "compactions": "Compactions so far"}
    body = [
        [
            f"{titles[band['measure']]}: {band_label(band)}",
            *(text.count(band[name]) for name in ("sessions", "replies", "replies_with_findings")),
            *_share(band, "finding_share"),
        ]
        for band in book.rows("from finding_rates").dicts()
    ]
    header = ["Band", "Sessions", "Replies", "Went wrong", "Share", "95% interval"]
    return Table(header, body, [False] + [True] * 5, names=0)


def unattended(book: Book) -> Table:
    rows = book.rows("from unattended_spend").dicts()
    body = [
        [
            text.inert(" ".join(filter(None, [row["agent"], row["job"] or row["project"]]))),
            duration(row["period_seconds"]),
            text.count(row["runs"]),
            _time(row["first_run_at"]),
            _time(row["last_run_at"]),
            text.money(row["estimated_cost"]),
            f"{text.count(row['runs_after_people'])} ({text.money(row['cost_after_people'])})"
            if row["outlived_people"]
            else "",
        ]
        for row in rows
    ]
    header = ["Job", "Every", "Runs", "First", "Last", "Estimated", "After people stopped"]
    notes = [] if rows else ["No session began on a schedule or at strictly regular times."]
    return Table(
        list(map(translated, header)), body, [False, True, True, False, False, True, True], notes=notes, names=0
    )


def _share(band: Band, column: str) -> list[str]:
    interval = f"{fine_percent(band['low_share'])} – {fine_percent(band['high_share'])}"
    return [fine_percent(band[column]), interval if band["has_enough_data"] else "too little data"]


def duration(seconds: int | None) -> str:
    if seconds is None:
        return text.UNKNOWN
    if seconds >= 86400 and seconds % 86400 == 0:
        return text.counted(seconds // 86400, "day")
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = [say("{count} h", count=hours)] * bool(hours) + [say("{count} min", count=minutes)] * bool(minutes)
    return " ".join(parts) if seconds >= 60 else say("{count} s", count=seconds)


def _time(moment: datetime, precision: str = "minutes") -> str:
    return moment.replace(tzinfo=None).isoformat(" ", precision)
