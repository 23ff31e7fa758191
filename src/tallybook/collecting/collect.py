"""Collect the sources, join in what earlier snapshots hold of them, and freeze the result."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tallybook.basics.zones import freeze_offsets
from tallybook.collecting.gather import Notify, Request, SourceReader
from tallybook.collecting.history import History, union_of_sources
from tallybook.collecting.prices import ModelUse, freeze_plans, freeze_prices, unused_rates
from tallybook.snapshot.deduplicate import count_once
from tallybook.snapshot.draft import Draft, StoredSnapshot
from tallybook.snapshot.history import EVERYTHING, carry_over, drop_orphans
from tallybook.snapshot.manifest import Manifest, SkippedRecords
from tallybook.snapshot.projects import keep_projects
from tallybook.snapshot.schema import DATED_BY
from tallybook.snapshot.typed_scores import attach_scores
from tallybook.snapshot.writer import new_draft, require_unused, write_manifest, write_tables
from tallybook.workspace.receipts import write_receipt
from tallybook_collectors.base import Context, InputError, moment
from tallybook_collectors.common.sql import one_of
from tallybook_collectors.money.rates import ListedRate
from tallybook_collectors.records import Instant, Price
from tallybook_collectors.registry import CALLERS

__all__ = ["Request", "collect", "deduplicate", "gather_rows", "write_snapshot"]

_COUNTED = dict.fromkeys(("sessions", "messages", "tool_calls", "commits"), "count(*)")
_COUNTED["model_usage"] = "count(*) filter (basis = 'call')"
_NAME_A_SOURCE = "Name a source, as in --hermes ~/.hermes or --git REPO, or in tallybook.toml."


def collect(request: Request, context: Context, destination: Path, notify: Notify = lambda _note: None) -> Manifest:
    """Write a new snapshot. Raises InputError, and then writes nothing."""
    require_unused(destination)
    with new_draft(destination) as draft:
        reader = SourceReader(draft, notify)
        manifest = gather_rows(reader, request, context)
    if not request.synthetic:
        write_receipt(manifest, reader.paths, context)
    return manifest


def gather_rows(
    reader: SourceReader, request: Request, context: Context, replaced: StoredSnapshot | None = None
) -> Manifest:
    """`replaced` is the rolling snapshot, all of whose history is kept."""
    draft, listed = reader.draft, _price_list(request.prices, context)
    reader.wants_library = not request.prices and not context.memory.known
    reader.read(request, context)
    draft.add(request.exchange_rates)
    draft.add(request.turn_caps)
    history = History(draft.folder.parent, reader, request, context.cutoff) if request.keeps_history else None
    facts: dict[str, Any] = {"sources": reader.kinds}
    if replaced:
        carry_over(draft, replaced, EVERYTHING, context.window)
        facts["sources"] += replaced.manifest.sources
    elif history and history.snapshots:
        deduplicate(reader, context)
        before = _counts(draft, request.projects)
        history.join(context)
        gains = {name: rows - before[name] for name, rows in _counts(draft, request.projects).items()}
        facts["sources"] += history.sources
        facts |= {"kept": {name: rows for name, rows in gains.items() if rows > 0}}
        facts |= {"supersedes": sorted(history.supersedes)}
    elif reader.tables or any(kind.holds not in ("money", "scores") for kind in reader.kinds):
        deduplicate(reader, context)
    else:
        raise InputError(f"There is nothing to collect.\n{_NAME_A_SOURCE}")

    def prices(uses: list[ModelUse]) -> Iterable[Price]:
        if unused := unused_rates(uses, listed):
            reader.notify(f"{request.prices}: no call matches the model and provider of {', '.join(unused[:8])}.")
        draft.add(list(freeze_plans(uses, listed)))
        return freeze_prices(uses, listed, context)

    if not replaced:
        attach_scores(draft, reader.grades, context.window, reader.notify)
    facts["sources"] = union_of_sources(facts["sources"])
    facts["projects"] = keep_projects(draft, request.projects) if request.projects else None
    facts["skipped"] = [SkippedRecords(*key, records) for key, records in sorted(reader.skipped.items()) if records]
    return write_snapshot(draft, context, prices, replaced, synthetic=request.synthetic, **facts)


def deduplicate(reader: SourceReader, context: Context) -> None:
    """Leave each row once, where a collector has not seen to that itself."""
    if any(agent.name in reader.paths and not agent.is_final for agent in CALLERS):
        reader.draft.make_room_for_joins()
        count_once(reader.draft, context.window)


def write_snapshot(
    draft: Draft,
    context: Context,
    prices: Callable[[list[ModelUse]], Iterable[Price]],
    replaced: StoredSnapshot | None = None,
    **facts: Any,
) -> Manifest:
    """Freeze the rates and the zone's rules, and write the tables and a manifest with these `facts`."""
    drop_orphans(draft)
    uses, first = _models_in_use(draft), _first_instant(draft, context)
    draft.add(list(prices(uses)))
    draft.add(freeze_offsets(context.zone, first, context.cutoff))
    manifest = Manifest(
        created=datetime.now(UTC),
        cutoff=moment(context.cutoff).astimezone(context.zone),
        since=None if context.since is None else moment(context.since).astimezone(context.zone),
        timezone=context.zone.key,
        resources=write_tables(draft, replaced),
        **facts,
    )
    write_manifest(draft, manifest)
    return manifest


def _counts(draft: Draft, projects: Sequence[str]) -> dict[str, int]:
    is_wanted = one_of("lower(project)", map(str.lower, projects))
    chosen = f"session_id in (select session_id from sessions where {is_wanted})"
    counts = (
        f"(select {count} from {name} where {chosen if projects and name != 'commits' else 'true'})"
        for name, count in _COUNTED.items()
    )
    return dict(zip(_COUNTED, draft.query(f"select {', '.join(counts)}")[0], strict=True))


def _price_list(path: Path | None, context: Context) -> list[ListedRate]:
    if path is None:
        return []
    from tallybook_collectors.money.price_list import read_price_list

    return read_price_list(path, context.zone, moment(context.cutoff).astimezone(context.zone).date())


def _models_in_use(draft: Draft) -> list[ModelUse]:
    query = """
        select provider, model, service_tier, epoch_us(min(occurred_at)), epoch_us(max(occurred_at))
        from model_usage
        where model is not null and output_tokens is not null
        group by all
        order by all"""
    return [ModelUse(*row) for row in draft.query(query)]


def _first_instant(draft: Draft, context: Context) -> Instant:
    if context.since is not None:
        return context.since
    columns = DATED_BY | dict.fromkeys(("billing", "bill_tokens"), "period_start")
    firsts = " union all ".join(f"select epoch_us(min({column})) from {table}" for table, column in columns.items())
    return min(int(first) for (first,) in [(context.cutoff,), *draft.query(firsts)] if first is not None)
