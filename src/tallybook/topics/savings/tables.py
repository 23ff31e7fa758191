"""What could be saved, for reading."""

from collections.abc import Iterator

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.display.page import Block, Page
from tallybook.display.table import Table
from tallybook.query.book import Book, Rows
from tallybook.topics.savings import costs, sentences
from tallybook.topics.savings.advice import advice
from tallybook.topics.savings.plans import plan_table
from tallybook.topics.savings.wording import agent_title, amount, worded
from tallybook.topics.sessions.ids import short_ids
from tallybook.topics.sessions.listing import added
from tallybook.topics.usage.sentences import unpriced

_MOST_OWNERS = 10


def savings(book: Book) -> Page:
    """At most five things to change, the largest first."""
    return Page([sentences.savings(book), *changes(book)])


def savings_screen(book: Book) -> Page:
    plans, lacks_price = plan_table(book), book.rows("from stg_cache_calls where estimated_cost is null limit 1").values
    notes = [*sentences.lost_caches(book), *(unpriced(book) if lacks_price else ())]
    notes.append("Next: tallybook session ID, tallybook show cache_misses, tallybook limits")
    return Page([*savings(book).blocks, *([plans] if plans.body else []), notes])


def changes(book: Book) -> Iterator[list[str]]:
    rows = advice(book).dicts()
    ids = short_ids(book, (one for row in rows for one in row["session_ids"])) if rows else {}
    for number, row in enumerate(rows, 1):
        words, pairs = worded(row), zip(row["session_ids"], row["session_savings"], strict=True)
        yield [
            f"{number}. {words.title} ({agent_title(row['agent'])}): {amount(row)}",
            words.evidence,
            say("To do: {action}", action=words.action),
            say("Most in: {sessions}", sessions=", ".join(f"{ids[one]} ({text.money(own)})" for one, own in pairs)),
        ]


def savings_rows(book: Book) -> Rows:
    """For programs."""
    columns = ["kind", "agent", "subject", "saving", "is_upper_bound", "cases", "mean_tokens", "lifetime"]
    values = [
        (*(row[name] for name in columns), " ".join(row["session_ids"]), *worded(row)) for row in advice(book).dicts()
    ]
    return Rows([*columns, "session_ids", "title", "evidence", "action"], values)


def cache_misses(book: Book, session: str | None = None) -> Table:
    rows = costs.misses_by_cause(book, session).dicts()

    def cells(label: str, own: list[dict[str, object]]) -> list[str]:
        sizes = text.count(added(own, "misses")), text.compact(added(own, "lost_tokens"))
        return [label, *sizes, text.money(added(own, "lost_cost"))]

    header = [say("Cache lost"), say("Misses"), say("Tokens sent anew"), say("Lost cost")]
    body = [cells(costs.cause_label(row["cause"]), [row]) for row in rows]
    return Table(header, body, [False, True, True, True], [cells(say("Total"), rows)] if rows[1:] else [])


def context_costs(book: Book, session: str | None = None, most: int = _MOST_OWNERS) -> Table:
    rows = costs.context_by_owner(book, session).dicts()
    whole = added(rows, "estimated_cost")

    def cells(label: str, own: list[dict[str, object]]) -> list[str]:
        cost = added(own, "estimated_cost")
        share = text.percent(cost / whole if whole and cost is not None else None)
        return [text.inert(label), text.compact(added(own, "added_tokens")), text.money(cost), share]

    body = [cells(costs.owner_label(row), [row]) for row in rows[:most]]
    body += [cells(say("{count} more", count=text.count(len(rows) - most)), rows[most:])] if rows[most:] else []
    header = [say("In the context"), say("Tokens added"), say("Input cost"), say("Share")]
    return Table(header, body, [False, True, True, True], [cells(say("Total"), rows)] if rows else [], names=0)


def session_blocks(book: Book, session: str) -> Iterator[Block]:
    """With its subagents."""
    yield from (table for table in (cache_misses(book, session), context_costs(book, session, 4)) if table.body)
