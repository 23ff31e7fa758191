"""Hermes Agent: `state.db`, `logs/agent.log` and the same for each profile. See `docs/sources/hermes.md`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

from tallybook_collectors.agents.hermes.clock import Clock
from tallybook_collectors.agents.hermes.copies import mark_copies
from tallybook_collectors.agents.hermes.counters import MAIN
from tallybook_collectors.agents.hermes.log import Log, LoggedCall
from tallybook_collectors.agents.hermes.rows import Row, read_rows
from tallybook_collectors.agents.hermes.sessions import StoredSession, read_sessions
from tallybook_collectors.agents.hermes.store import Store, find_databases
from tallybook_collectors.agents.hermes.transcript import Transcript
from tallybook_collectors.agents.hermes.usage import chain_usage
from tallybook_collectors.base import Batch, Context, Note, ProjectFolders, Skipped, StoreSessions
from tallybook_collectors.common.folders import folder_text
from tallybook_collectors.memory import database_stamp, stamp_of
from tallybook_collectors.records import Instant, MessageCounter, Session, Usage

_AT = attrgetter("at")


@dataclass
class _Home:
    place: Path
    sessions: dict[bytes, StoredSession]
    log: Log
    clock: Clock

    def calls(self, key: bytes, session_id: str, replies: Sequence[Instant], skipped: Counter[str]) -> list[LoggedCall]:
        logged = self.log.take(key, session_id)
        placed = self.clock.place(logged, replies)
        skipped["model call in the log whose time zone the store does not show"] += len(logged) - len(placed)
        return placed


def collect(paths: Sequence[Path], context: Context) -> Iterator[Batch]:
    """Read each store at one instant, a family of sessions at a time. No store is changed.

    Raises InputError if a store cannot be read; no rows always means no sessions.
    """
    databases = find_databases(paths)
    yield from (StoreSessions(_place(database)) for database in databases)
    logs = stamp_of(file for database in databases for file in database.parent.glob("logs/agent.log*"))
    stamp = (*map(database_stamp, databases), *sorted(logs))
    if (remembered := context.memory.recall("hermes", stamp)) is not None:
        yield from remembered
        return
    state: dict[Skipped | ProjectFolders, None] = {}
    latest = [modified // 1000 for _, _, modified, *_ in logs]
    for batch in _read(databases, context, latest.append):
        if isinstance(batch, Skipped | ProjectFolders):
            state[batch] = None
        yield batch
    if max(latest, default=0) < context.cutoff:
        context.memory.keep("hermes", stamp, state)


def _place(database: Path) -> Path:
    return database.parent.resolve() if database.name == "state.db" else database.resolve()


def _read(databases: Sequence[Path], context: Context, saw: Callable[[Instant], None]) -> Iterator[Batch]:
    skipped: Counter[str] = Counter()
    with ExitStack() as resources:
        stores = [Store(path, resources) for path in databases]
        sessions = read_sessions(stores, skipped)
        if sessions.repeated:
            yield Note(f"{sessions.repeated:,} sessions are in several Hermes stores; each is read from the fullest.")
        # The log is read after the database's instant, so it holds every call that the counters do.
        homes = []
        for store, own in sessions.by_store.items():
            log = Log(store.path.parent, skipped, partial(context.progress, "log bytes"))
            homes.append(_Home(_place(store.path), own, log, Clock(own.values())))
            if own and not log.files:
                yield Note(f"{store.path} has no logs/agent.log beside it; tokens are apportioned over replies.")

        saw(max((session.started_at for family in sessions.families for session in family), default=0))
        families = [family for family in sessions.families if min(s.started_at for s in family) < context.cutoff]
        total, done = sum(session.rows for family in families for session in family), 0
        for family in families:
            rows = {session: read_rows(session, skipped) for session in family}
            mark_copies(rows)
            saw(max(max(map(_AT, each), default=0) for each in rows.values()))
            for chain in _chains(rows):
                yield from _chain_records(chain, homes, context, skipped)
            done += sum(session.rows for session in family)
            context.progress("messages", done, total)
        yield from (StoreSessions(home.place, [one.id for one in home.sessions.values()]) for home in homes)
        yield from _deleted_sessions(homes, context, skipped)
    yield from (Skipped(reason, records) for reason, records in sorted(skipped.items()) if records)


def _chains(family: dict[StoredSession, list[Row]]) -> list[dict[StoredSession, list[Row]]]:
    """A session and its continuations are one conversation."""
    head: dict[StoredSession, StoredSession] = {}
    chains: dict[StoredSession, dict[StoredSession, list[Row]]] = defaultdict(dict)
    for session, rows in family.items():
        head[session] = head[session.parent] if session.parent and session.kind == "continuation" else session
        chains[head[session]][session] = rows
    return list(chains.values())


def _chain_records(
    chain: dict[StoredSession, list[Row]], homes: list[_Home], context: Context, skipped: Counter[str]
) -> Iterator[Batch]:
    replies = {
        session.id: sorted([row.at for row in rows if row.role == "assistant" and row.metered and not row.extra])
        for session, rows in chain.items()
    }
    every_reply = sorted([at for times in replies.values() for at in times])
    calls = []
    for session in chain:
        holders = [home for home in homes if home.sessions.get(session.stored_id) is session]
        calls += _each_once([home.calls(session.stored_id, session.id, every_reply, skipped) for home in holders])
    counters = [counter for session in chain for counter in session.counters]
    usage = chain_usage(calls, counters, replies, {session.id: session.started_at for session in chain}, context)
    _add_settings(usage, chain)
    yield usage

    transcript = Transcript(context.window, next(iter(chain)).kind not in ("subagent", "scheduled"))
    spent = {row.session_id for row in usage}
    for session, rows in chain.items():
        if session.started_at >= context.cutoff:
            continue
        inside = transcript.add(session.id, session.started_at, rows)
        if inside or session.id in spent or session.started_at in context.window:
            parent, project = session.parent.id if session.parent else None, folder_text(session.folder)
            yield [Session(session.id, "hermes", session.kind or "root", parent, project, session.started_at, True)]
            if session.folder:
                yield ProjectFolders(project, frozenset([session.folder]))
            yield [counter for counter in session.counters if (counter.first_seen_at or 0) < context.cutoff]
            if session.message_count is not None:
                yield [MessageCounter(session.id, session.message_count, len(rows) - inside)]
    yield from (transcript.messages, transcript.tool_calls, transcript.extra_rows)
    yield transcript.watch.observations(next(iter(chain)).folder)


def _add_settings(usage: list[Usage], sessions: Iterable[StoredSession]) -> None:
    """Hermes records them once, when a session begins."""
    settings = {one.id: one.config for one in sessions if one.config.max_tokens or one.config.reasoning_config}
    for call in usage if settings else ():
        if call.purpose == MAIN and (config := settings.get(call.session_id)):
            call.max_output_tokens, call.effort = config.max_tokens, config.effort


def _deleted_sessions(homes: list[_Home], context: Context, skipped: Counter[str]) -> Iterator[Batch]:
    """The log outlives a deleted session, and its calls were paid for all the same."""
    known = {key for home in homes for key in home.sessions}
    for home in homes:
        yield StoreSessions(
            home.place, [key.decode(errors="replace") for key in home.log.sessions() if key not in known]
        )
    for key in sorted({key for home in homes for key in home.log.sessions()} - known):
        calls = _each_once([home.calls(key, key.decode(errors="replace"), (), skipped) for home in homes])
        yield chain_usage(calls, (), {}, {}, context)


def _each_once(logs: list[list[LoggedCall]]) -> list[LoggedCall]:
    """A cloned profile's log repeats the original's."""
    if len(logs) == 1:
        return logs[0]
    return list({(call.at, call.model, call.fresh, call.output): call for log in logs for call in log}.values())
