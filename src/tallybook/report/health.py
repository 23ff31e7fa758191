"""The report's sections on how the sessions went, and on task cards."""

from collections.abc import Iterator

from tallybook import figures, health_findings, health_tables
from tallybook.book import Book
from tallybook.language import say
from tallybook.report.blocks import Block, Grid, Heading, Sentences, drawn

FIGURES = ("finding_rates", "sessions_at_once", "errors_by_concurrency", "cards_by_group", "cards_and_sessions")
_OF_CARDS = ("cards", "cards_by_day")
VIEWS = (
    *("findings", "session_health", "commit_sessions", "finding_rates", "concurrency", "errors_by_concurrency"),
    *("unattended_spend", *_OF_CARDS),
)
_WORST = 8


def exported_views(book: Book) -> tuple[str, ...]:
    return VIEWS if health_findings.is_measured(book) else _OF_CARDS


def health(book: Book) -> Iterator[Block]:
    if not health_findings.is_measured(book):
        return
    said = (health_findings.breakdowns, health_findings.when_to_restart, health_findings.commits)
    yield Heading(say("How the sessions went"))
    yield Sentences([sentence for finding in said for sentence in finding(book)])
    yield from drawn(book, figures.finding_rates)
    if (worst := health_tables.sessions(book, _WORST)).body:
        worst.notes.append(say("The sessions with the most findings."))
        worst.notes.append(say("Rules find these, and can be wrong. All are in tables/findings.csv."))
        yield Grid(worst)
    if book.rows("from concurrency where peak_sessions > 1 or failed_calls > 0 limit 1").values:
        yield from (Heading(say("Sessions at work at once")), Sentences(health_findings.crowding(book)))
        yield from drawn(book, figures.sessions_at_once, figures.errors_by_concurrency)
    if sentences := health_findings.unattended(book):
        yield from (Heading(say("Unattended spend")), Sentences(sentences), Grid(health_tables.unattended(book)))


def cards(book: Book) -> Iterator[Block]:
    if sentences := health_findings.cards(book):
        yield from (Heading(say("Task cards")), Sentences(sentences))
        yield from drawn(book, figures.cards_by_group, figures.cards_and_sessions)
