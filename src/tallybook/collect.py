"""Run the collectors and freeze what they read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from tallybook.prices import ModelUse, freeze_prices, unused_rates
from tallybook.snapshot.fingerprint import snapshot_fingerprint
from tallybook.snapshot.manifest import Manifest, SkippedRecords, SourceKind
from tallybook.snapshot.writer import Draft, drafting
from tallybook.zones import freeze_offsets
from tallybook_collectors.base import Context, InputError, Note, Skipped, moment
from tallybook_collectors.price_list import read_price_list
from tallybook_collectors.records import Instant
from tallybook_collectors.registry import SOURCES

_DATED_BY = {"sessions": "started_at", "commits": "committed_at"} | dict.fromkeys(
    ("messages", "extra_rows", "model_usage"), "occurred_at"
)
_NAME_A_SOURCE = "Name a source, as in --hermes ~/.hermes or --git REPO, or in tallybook.toml."


def collect(
    sources: Mapping[str, Sequence[Path]],
    context: Context,
    destination: Path,
    *,
    prices: Path | None = None,
    synthetic: str | None = None,
    tell: Callable[[str], None] = lambda _note: None,
) -> Manifest:
    """Write a snapshot of `sources`, which are paths by kind. Raises InputError, and then writes nothing."""
    listed = read_price_list(prices, context.zone) if prices else []
    named = [source for source in SOURCES if sources.get(source.name)]
    skipped: Counter[tuple[str, str]] = Counter()
    has_lines = False
    with drafting(destination) as draft:
        for source in named:
            for batch in source.collector()(sources[source.name], context):
                if isinstance(batch, Note):
                    tell(batch.text)
                elif isinstance(batch, Skipped):
                    skipped[source.name, batch.reason] += batch.records
                else:
                    draft.add(batch)
                    has_lines = has_lines or bool(batch)
        if not has_lines and all(source.holds == "money" for source in named):  # as in a new workspace
            raise InputError(f"There is nothing to collect.\n{_NAME_A_SOURCE}")
        uses = _models_in_use(draft)
        draft.add(list(freeze_prices(uses, listed)))
        if unused := unused_rates(uses, listed):
            tell(f"{prices}: no call matches the model and provider of {', '.join(unused[:8])}.")
        draft.add(freeze_offsets(context.zone, _first_instant(draft, context), context.cutoff))
        resources = draft.write_tables()
        pinned = {resource.name: resource.fingerprint for resource in resources if resource.fingerprint}
        manifest = Manifest(
            created=datetime.now(UTC),
            cutoff=moment(context.cutoff).astimezone(context.zone),
            since=None if context.since is None else moment(context.since).astimezone(context.zone),
            timezone=context.zone.key,
            synthetic=synthetic,
            sources=[SourceKind(source.name, source.holds) for source in named],
            skipped=[SkippedRecords(*key, records) for key, records in sorted(skipped.items()) if records],
            fingerprint=snapshot_fingerprint(context.cutoff, context.since, context.zone.key, pinned),
            resources=resources,
        )
        draft.write_manifest(manifest)
    return manifest


def _models_in_use(draft: Draft) -> list[ModelUse]:
    query = f"""
        select provider, model, epoch_us(min(occurred_at)), epoch_us(max(occurred_at))
        from {draft.rows_so_far("model_usage")}
        where model is not null and output_tokens is not null
        group by provider, model
        order by provider, model"""
    return [ModelUse(*row) for row in draft.db.execute(query).fetchall()]


def _first_instant(draft: Draft, context: Context) -> Instant:
    if context.since is not None:
        return context.since
    firsts = (
        f"(select epoch_us(min({column})) from {draft.rows_so_far(table)})" for table, column in _DATED_BY.items()
    )
    [(first,)] = draft.db.execute(f"select least({context.cutoff}, {', '.join(firsts)})").fetchall()
    return int(first)
