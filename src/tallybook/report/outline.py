"""What the report says, and in what order. A part appears only where the data supports it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tallybook import figures
from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.scope import Scope
from tallybook.basics.times import local_text
from tallybook.display.table import Table
from tallybook.query.book import Book, Rows
from tallybook.report import health, services
from tallybook.report.blocks import Block, Counts, Facts, Grid, Heading, Sentences, Title, Verdicts, draw_figures
from tallybook.topics import headlines
from tallybook.topics.bill import sentences as bill
from tallybook.topics.bill import tables as bill_tables
from tallybook.topics.rules.check import verdicts
from tallybook.topics.rules.verdict import verdict_rows
from tallybook.topics.usage import periods, tables
from tallybook.topics.usage import sentences as usage

FIGURE_NAMES = (
    *("day_by_day", "tokens_by_day", "cache_shares", "cache_saving", "billed_and_estimated"),
    *("shares_by_model", "shares_by_agent", "gaps"),
    *health.FIGURES,
    *services.FIGURE_NAMES,
)
_BILL_VIEWS = ("bill_by_day", "bill_by_model", "bill_by_kind", "bill_by_tokens", "flat_plans", "unit_costs")
_VIEWS = (
    "totals",
    "daily",
    "daily_money",
    "cache_split",
    "models",
    "agents",
    "projects",
    "reconciliation",
    *_BILL_VIEWS,
)
TABLE_NAMES = (*_VIEWS, *health.VIEWS, *services.VIEWS, "monthly", "checks")
_LONG_DAYS = 62
_COUNTS = {"sessions": "Sessions", "messages": "Messages", "tool_calls": "Tool calls", "commits": "Commits"}


def outline(book: Book, rules: Mapping[str, Any]) -> Iterator[Block]:
    judged = verdicts(book, rules)
    synthetic = translated(" ".join((book.manifest.synthetic or "").split()))
    origin = say("Snapshot {fingerprint}, {period}.", fingerprint=book.short_fingerprint, period=book.period)
    yield Title(say("What the agents did, and what it cost"), list(filter(None, [origin, synthetic])))
    yield _counts(book)
    said = (
        usage.activity,
        usage.token_mix,
        usage.cache_cost,
        usage.cache_effect,
        usage.cache_scope,
    )
    yield Sentences([sentence for finding in said for sentence in finding(book)])
    yield from services.sections(book)
    yield from _days(book)
    yield from _money(book)
    yield from _bill(book)
    yield from _models(book)
    yield from health.health(book)
    yield from health.cards(book)
    if judged:
        yield from (Heading(say("Rules")), Verdicts(judged))
    yield from _provenance(book)


def exported_tables(book: Book, blocks: Sequence[Block]) -> Iterator[tuple[str, Rows]]:
    """Every column, exactly."""
    names = (*_VIEWS, *health.exported_views(book), *services.exported_views(book))
    yield from ((name, rows) for name in names if (rows := book.rows(f"from {name}")).values)
    if _is_long(book):
        yield "monthly", headlines.exact_rows(_by_month(book), "daily")
    yield from (("checks", verdict_rows(block.items)) for block in blocks if isinstance(block, Verdicts))


def _counts(book: Book) -> Counts:
    totals = book.row("from totals")
    values = {
        translated(title): text.count(totals[name]) for name, title in _COUNTS.items() if totals[name] is not None
    }
    if totals["billed_cost"] is not None:
        values[say("Billed")] = text.money(totals["billed_cost"], totals["billed_currency"])
    if totals["estimated_cost"] is not None:
        title = say("Estimated, in part") if totals["unpriced_tokens"] else say("Estimated at list prices")
        values[title] = text.money(totals["estimated_cost"])
    return Counts(values)


def _days(book: Book) -> Iterator[Block]:
    if not book.rows("from daily limit 1").values:
        return
    yield Heading(say("Day by day"))
    if _is_long(book):
        yield Grid(_for_readers(book, periods.daily(_by_month(book))))
    yield Grid(_for_readers(book, periods.daily(book)), say("Every day") if _is_long(book) else None)
    yield from draw_figures(book, figures.day_by_day, figures.tokens_by_day)


def _money(book: Book) -> Iterator[Block]:
    if book.rows("from cache_split where tokens > 0 or cost <> 0").values:
        split = _for_readers(book, tables.cache_split(book))
        yield from (Heading(say("Where the money went")), Grid(replace(split, notes=usage.split_basis(book))))
        yield from draw_figures(book, figures.cache_shares, figures.cache_saving)


def _bill(book: Book) -> Iterator[Block]:
    if not book.rows("from stg_bill_days limit 1").values and not book.rows("from bill_by_tokens limit 1").values:
        return
    said = (bill.gaps, bill.causes, bill.plans, bill.unit_costs)
    yield Heading(say("Why the bill is not the estimate"))
    yield Sentences([sentence for finding in said for sentence in finding(book)])
    yield from draw_figures(book, figures.billed_and_estimated)
    names_models = book.rows("from bill_by_model where model is not null and billed_cost is not null").values
    shown = [*([bill_tables.by_model] if names_models else []), bill_tables.by_kind, bill_tables.by_tokens]
    yield from (Grid(table) for make in shown if (table := make(book)).body)


def _models(book: Book) -> Iterator[Block]:
    for part, heading, least in (("model", say("Models"), 1), ("agent", say("Agents"), 2)):
        if (count := len(book.rows(f"from {part}s").values)) >= least:
            yield from (Heading(heading), Grid(_for_readers(book, headlines.view(book, f"{part}s"))))
            yield from draw_figures(book, *([partial(figures.shares, by=part)] if count > 1 else []))


def _provenance(book: Book) -> Iterator[Block]:
    manifest = book.manifest
    yield Heading(say("Where the numbers came from"))
    facts = {
        say("Cutoff"): local_text(manifest.cutoff),
        say("Since"): local_text(manifest.since) if manifest.since else "",
        say("Time zone"): manifest.timezone,
        say("Sources"): text.listed(usage.source_titles(book)),
        say("Projects"): text.listed(manifest.projects or []),
        say("Fingerprint"): book.fingerprint,
    }
    yield Facts({name: value for name, value in facts.items() if value})
    yield Sentences(
        [
            *_origins(book),
            *usage.kept_rows(manifest),
            *usage.unpriced(book),
            *usage.limits(book),
        ]
    )
    if (pairs := tables.reconciliation(book)).body:
        yield Grid(pairs)
    if book.rows("from reconciliation where gap <> 0").values:
        yield from draw_figures(book, figures.gaps)


def _origins(book: Book) -> Iterator[str]:
    manifest = book.manifest
    yield say("Anyone who has the snapshot can check it against this fingerprint with tallybook verify.")
    if manifest.holds("sessions"):
        yield say(
            "Sessions, messages, tool calls and tokens can be collected again, while the agents keep their records."
        )
    if manifest.holds("commits"):
        yield say("Commits can be collected again from git. Whether one was pushed is as it stood when collected.")
    exports = [export for (export,) in book.rows("select distinct export from billing order by export").values]
    if None in exports:
        yield say("Amounts that were typed from the provider's console cannot be collected again.")
    if named := text.listed([export for export in exports if export]):
        yield say(
            "Amounts exported by {exports} can be collected again from the same files.",
            exports=named,
        )
    if not exports:
        yield say("No bill was entered, so no figure here is money that was charged.")
    rates = book.rows("select distinct split_part(source, ':', 1) from prices order by all").values
    if rates:
        sources = text.listed([translated(source) for (source,) in rates])
        yield say("Estimates use rates that are frozen in the snapshot, from: {sources}.", sources=sources)
    yield from usage.unrecorded(book)
    if manifest.is_merged:
        yield say("Several snapshots were merged into this one, at the earliest of their cutoffs.")


def _for_readers(book: Book, table: Table) -> Table:
    """Without advice that is meant for whoever collects."""
    return replace(table, notes=[note for note in table.notes if note not in usage.price_hint(book)])


def _is_long(book: Book) -> bool:
    return len(book.rows("select day from daily").values) > _LONG_DAYS


def _by_month(book: Book) -> Book:
    return Book(book.stored, scope=Scope(every="month"))
