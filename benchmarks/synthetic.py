"""Large synthetic sources, each with the counts that a collection of it must give."""

import json
import sqlite3
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from time import gmtime, strftime

from tallybook.demo.git_history import commit_entry, git
from tallybook.demo.hermes_home import INSERT_MESSAGE, SCHEMA, insert_session
from tallybook_collectors.base import SECOND

START = 1_735_689_600  # 2025-01-01 UTC
DEFAULT_LOG_CALLS = 30_000  # about what Hermes's four 5 MB log files hold, among their other lines
_TURNS = 10
_UNUSED_COLUMNS = (  # the rest of Hermes 0.19's messages table
    *("tool_name", "effect_disposition", "token_count", "reasoning", "reasoning_content", "reasoning_details"),
    *("codex_reasoning_items", "codex_message_items", "platform_message_id", "observed", "api_content"),
)
_FILLER = "The cart adds up its items and applies the discount before tax. "

Row = tuple[str, str, str, str | None, str | None, str | None, float]


def write_hermes(home: Path, messages: int, log_calls: int | None) -> Counter[str]:
    """Sessions of 100 rows, every tenth with a compaction. The log keeps the last `log_calls` calls, or all."""
    (home / "logs").mkdir(parents=True)
    truth: Counter[str] = Counter()
    log: deque[str] = deque(maxlen=log_calls)
    with closing(sqlite3.connect(home / "state.db")) as db:
        db.executescript(SCHEMA + "".join(f"alter table messages add column {name};" for name in _UNUSED_COLUMNS))
        for number in range(messages // 100):
            start = START + number * 1500
            session = f"{strftime('%Y%m%d_%H%M%S', gmtime(start))}_{number:06x}"
            rows = list(_session_rows(session, start))
            replies = [row[-1] for row in rows if row[1] == "assistant"]
            truth.update(sessions=1, messages=len(rows), tool_calls=4 * _TURNS, output_tokens=200 * len(replies))
            if number % 10 == 0:
                summary = (session, "user", "[CONTEXT COMPACTION — REFERENCE ONLY]", None, None, None, 0.0)
                batch = [*rows[:3], summary, *rows[40:50]]
                rows[50:50] = [(*row[:-1], rows[49][-1] + 2 + place / SECOND) for place, row in enumerate(batch)]
            truth.update(message_rows=len(rows))
            db.executemany(INSERT_MESSAGE, rows)
            calls = [(4000, 6000, 200)] * len(replies)
            insert_session(db, session, ("openai", "gpt-6-luna"), start, 100, (replies[0], replies[-1]), calls)
            log.extend(
                f"{strftime('%Y-%m-%d %H:%M:%S', gmtime(at))},100 INFO [{session}] agent.conversation_loop: "
                f"API call #{call}: model=gpt-6-luna provider=openai in=10000 out=200 total=10200 latency=2.5s "
                "cache=6000/10000 (60%)\n"
                for call, at in enumerate(replies, 1)
            )
        db.commit()
    with (home / "logs" / "agent.log").open("w", encoding="utf-8") as stream:
        stream.writelines(log)
    return truth


def _session_rows(session: str, start: int) -> Iterator[Row]:
    clock = (start + 1.25 + 7 * step for step in range(10 * _TURNS))
    for turn in range(_TURNS):
        yield session, "user", f"Step {turn}. {_FILLER}", None, None, None, next(clock)
        for step in range(4):
            call = f"call_{session[-6:]}{turn}{step}"
            function = {"name": "terminal", "arguments": f'{{"command": "pytest tests/test_cart.py -k case{step}"}}'}
            calls = json.dumps([{"id": call, "call_id": call, "type": "function", "function": function}])
            yield session, "assistant", "", calls, None, "tool_calls", next(clock)
            result = json.dumps({"output": _FILLER * 4, "exit_code": int(step == 0), "error": None})
            yield session, "tool", result, None, call, None, next(clock)
        yield session, "assistant", f"Step {turn} is done. {_FILLER * 2}", None, None, "stop", next(clock)


def write_git(repository: Path, commits: int) -> Counter[str]:
    """A straight history in which each commit rewrites one of 100 small files; the last 50 are not pushed."""
    git(repository.parent, "init", "--initial-branch=main", repository.name)
    entries = (
        commit_entry(
            number,
            (START + number * 300) * SECOND,
            f"part{number % 10}/file{number % 100}.txt",
            _lines(number),
        )
        for number in range(commits)
    )
    git(repository, "fast-import", "--quiet", given="".join(entries).encode())
    git(repository, "update-ref", "refs/remotes/origin/main", "main~50")
    return Counter(commits=commits, unpushed_commits=50)


def _lines(number: int) -> str:
    return "".join(f"line {line} of version {number if line % 5 == 0 else 0}\n" for line in range(20))
