"""Seeded random histories: days add up in any zone, and nothing after the cutoff moves a pinned figure."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from stores import Hermes, at, totals, values

# Each zone with a day on which its clocks change: at midnight, by half an hour, or skipping a whole day.
CHANGES = [
    ("America/New_York", "2026-03-08"),
    ("Europe/Berlin", "2026-10-25"),
    ("America/Santiago", "2026-09-06"),
    ("America/Havana", "2026-11-01"),
    ("Australia/Lord_Howe", "2026-04-05"),
    ("Pacific/Apia", "2011-12-30"),
    ("Asia/Kathmandu", "2026-09-14"),
]
ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["turn", "tool", "tool", "new", "compact", "resume_compact", "rotate", "branch", "subagent"]),
        st.integers(0, 50),
        st.integers(1, 9 * 3600),
    ),
    min_size=6,
    max_size=16,
)
MEASURES = "sessions, messages, message_rows, tool_calls, calls, output_tokens"


def play(store, sessions, actions, now, logged=True):
    """Returns the time afterwards, and the time of each real message."""
    real = []
    for action, which, pause in actions:
        now += pause
        if action == "new" or not sessions:
            sessions.append(store.session(now))
        place = which % len(sessions)
        session = sessions[place]
        session.now = now
        if action in ("compact", "resume_compact") and len(session.live) > 4:
            session.compact(keep_times=action == "resume_compact")
        elif action == "rotate" and len(session.live) > 4:
            session = sessions[place] = session.compact(into=session.child("compression"))
        elif action == "branch" and session.live:
            sessions.append(session := session.branch())
        elif action == "subagent":
            session = session.child(source="subagent")
        first = len(store.rows)
        tool = f"call_{which % 3}" if action == "tool" else None
        session.turn("continue", "OK.", tool=tool, tokens=(pause, which * 100, 7), logged=logged)
        real += [row["timestamp"] for row in store.rows[first:]]
        now = session.now
    return now, real


@settings(max_examples=15)
@given(st.sampled_from(CHANGES), ACTIONS, st.booleans(), st.integers(1, 99_999))
def test_days_add_up_to_totals(tmp_path, snap, change, actions, logged, cents):
    (zone, day), store = change, Hermes(tmp_path / "hermes", "Asia/Seoul")
    start = at(day) - 20 * 3600
    _, real = play(store, [], actions, start, logged)
    first, last = (datetime.fromisoformat(day).date() + timedelta(days) for days in (-2, 2))
    bill = f"date,cost\n{first}..{last},{cents / 100:.2f}"
    book = snap(datetime.fromtimestamp(start + 8 * 86_400, UTC).isoformat(), zone, hermes=store, billing=bill)

    by_day = Counter(datetime.fromtimestamp(when, ZoneInfo(zone)).date() for when in real)
    assert dict(values(book, "select day, messages from daily where messages > 0")) == by_day
    days = values(book, "select day from daily")
    assert days == [first + timedelta(number) for number in range(len(days))]
    calls = sum(row["api_call_count"] for row in store.sessions)
    tools = calls - len(actions)
    expected = (len(store.sessions), len(real), len(store.rows), tools, calls, 7 * calls)
    sums = ", ".join(f"sum({name})" for name in MEASURES.split(", "))
    assert values(book, f"select {sums} from daily") == [expected] == [totals(book, MEASURES)]
    assert values(book, "select sum(billed_cost) * 100 from daily") == [cents]


@settings(max_examples=15)
@given(ACTIONS, ACTIONS, st.floats(0.3, 1), st.booleans(), st.booleans())
def test_nothing_after_the_cutoff_changes_a_pinned_figure(tmp_path, snap, before, after, share, usage_table, logged):
    store, sessions, start = Hermes(tmp_path / "hermes", "Europe/Berlin", usage_table), [], at("2026-10-23")
    now, _ = play(store, sessions, before, start)
    cutoff = datetime.fromtimestamp(start + share * (now + 0.5 - start), UTC).isoformat()
    earlier = snap(cutoff, "Asia/Seoul", hermes=store)
    play(store, sessions, after, now, logged)
    later = snap(cutoff, "Asia/Seoul", hermes=store)
    assert later.rows("from daily") == earlier.rows("from daily")
    assert later.manifest.fingerprint == earlier.manifest.fingerprint
