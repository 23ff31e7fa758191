"""What lost caches and the parts of the context cost, in a book or in one of its sessions."""

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.display.table import Table
from tallybook.query.book import Book, Rows
from tallybook.topics.sessions.listing import Row, added
from tallybook_collectors.common.sql import literal

_MOST_OWNERS = 10


def misses_by_cause(book: Book, session: str | None = None) -> Rows:
    return book.rows(f"""
        select cause, count(*) as misses, sum(lost_tokens)::bigint as lost_tokens, sum(lost_cost) as lost_cost
        from cache_misses where {_of(session)}
        group by cause order by lost_cost desc nulls last, cause""")


def context_by_owner(book: Book, session: str | None = None) -> Rows:
    return book.rows(f"""
        select source, tool, sum(added_tokens)::bigint as added_tokens, sum(estimated_cost) as estimated_cost
        from context_costs where {_of(session)}
        group by all order by estimated_cost desc nulls last, added_tokens desc, source, tool""")


def startup_by_week(book: Book) -> Rows:
    """Of the agent and project with the most new sessions, since others begin with other instructions."""
    return book.rows("""
        select week, agent, project, sessions, median_tokens from startup_context
        where hash(agent, project) = (
            select hash(agent, project) from startup_context
            group by agent, project order by sum(sessions) desc, agent, project limit 1)
        order by week""")


def cache_misses(book: Book, session: str | None = None) -> Table:
    rows = misses_by_cause(book, session).dicts()

    def cells(label: str, own: list[Row]) -> list[str]:
        sizes = text.count(added(own, "misses")), text.compact(added(own, "lost_tokens"))
        return [label, *sizes, text.money(added(own, "lost_cost"))]

    header = [say("Cache lost"), say("Misses"), say("Tokens sent anew"), say("Lost cost")]
    body = [cells(cause_label(row["cause"]), [row]) for row in rows]
    return Table(header, body, [False, True, True, True], [cells(say("Total"), rows)] if rows[1:] else [])


def context_costs(book: Book, session: str | None = None, most: int = _MOST_OWNERS) -> Table:
    rows = context_by_owner(book, session).dicts()
    whole = added(rows, "estimated_cost")

    def cells(label: str, own: list[Row]) -> list[str]:
        cost = added(own, "estimated_cost")
        share = text.percent(cost / whole if whole and cost is not None else None)
        return [text.inert(label), text.compact(added(own, "added_tokens")), text.money(cost), share]

    body = [cells(owner_label(row), [row]) for row in rows[:most]]
    body += [cells(say("{count} more", count=text.count(len(rows) - most)), rows[most:])] if rows[most:] else []
    header = [say("In the context"), say("Tokens added"), say("Input cost"), say("Share")]
    return Table(header, body, [False, True, True, True], [cells(say("Total"), rows)] if rows else [], names=0)


def cause_label(cause: str) -> str:
    return {
        "idle": say("After a pause"),
        "compaction": say("After a compaction"),
        "model_switch": say("After a change of model"),
        "unexplained": say("Unexplained"),
    }[cause]


def owner_label(row: Row) -> str:
    if row["tool"]:
        return say("{tool} results", tool=row["tool"])
    return {
        "start": say("Start-up context"),
        "summary": say("Context after a compaction"),
        "reply": say("The model's replies"),
        "prompt": say("Later prompts"),
        "injected": say("Added by the agent"),
        "tool": say("Results of unnamed tools"),
        None: say("Source not recorded"),
    }[row["source"]]


def _of(session: str | None) -> str:
    if session is None:
        return "true"
    key = literal(session)
    return f"session_id = {key} or session_id in (select session_id from stg_roots where root_id = {key})"
