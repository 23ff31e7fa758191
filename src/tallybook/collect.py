"""Run the collectors and freeze what they read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from tallybook.discovery import find_repositories
from tallybook.prices import ModelUse, freeze_prices, load_library, unused_rates
from tallybook.scope import folded
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.fingerprint import snapshot_fingerprint
from tallybook.snapshot.history import Earlier, carry_over
from tallybook.snapshot.manifest import Manifest, SkippedRecords, SourceKind
from tallybook.snapshot.once import count_once
from tallybook.snapshot.projects import keep_projects
from tallybook.snapshot.writer import drafting, require_unused, write_manifest, write_tables
from tallybook.zones import freeze_offsets
from tallybook_collectors.base import Context, InputError, Note, Skipped, Spooled, Worked, moment
from tallybook_collectors.rates import ListedRate
from tallybook_collectors.records import Instant
from tallybook_collectors.registry import AGENTS, SOURCES, Source

_DATED_BY = {"sessions": "started_at", "commits": "committed_at"} | dict.fromkeys(
    ("messages", "extra_rows", "tool_calls", "model_usage"), "occurred_at"
)
_NAME_A_SOURCE = "Name a source, as in --hermes ~/.hermes or --git REPO, or in tallybook.toml."
[_GIT] = (source for source in SOURCES if source.holds == "commits")


@dataclass(frozen=True)
class Order:
    """What to collect. `sources` are paths by kind."""

    sources: Mapping[str, Sequence[Path]]
    prices: Path | None = None
    projects: Sequence[str] = ()
    finds_repositories: bool = False
    synthetic: str | None = None


Tell = Callable[[str], None]


def collect(order: Order, context: Context, destination: Path, tell: Tell = lambda _note: None) -> Manifest:
    """Write a new snapshot. Raises InputError, and then writes nothing."""
    require_unused(destination)
    with drafting(destination) as draft:
        return fill(draft, order, context, tell)


def fill(draft: Draft, order: Order, context: Context, tell: Tell, earlier: Earlier | None = None) -> Manifest:
    context = replace(context, spool=draft.scratch)
    listed = _price_list(order.prices, context)
    gathered = _Gathered(draft, tell, wants_library=not order.prices and not context.memory.known)
    named = [source for source in SOURCES if order.sources.get(source.name)]
    for source in named:
        gathered.run(source, order.sources[source.name], context)
    draft.start_loading()
    if order.finds_repositories and (repositories := gathered.repositories(order.projects, context)):
        gathered.run(_GIT, repositories, replace(context, is_discovered=True))
        named += [_GIT] if "repositories" in gathered.tables else []
    if not earlier and not gathered.tables and all(source.holds == "money" for source in named):
        raise InputError(f"There is nothing to collect.\n{_NAME_A_SOURCE}")

    final_agents = [agent.name for agent in AGENTS if agent.is_final]
    if earlier:
        carry_over(draft, earlier, [name for name in final_agents if name in gathered.fruitful])
    if earlier or any(source in AGENTS and not source.is_final for source in named):
        count_once(draft, context, final_agents)
    projects = keep_projects(draft, order.projects) if order.projects else None
    uses = _models_in_use(draft)
    first = _first_instant(draft, context)
    draft.add(list(freeze_prices(uses, listed, context)))
    if unused := unused_rates(uses, listed):
        tell(f"{order.prices}: no call matches the model and provider of {', '.join(unused[:8])}.")
    draft.add(freeze_offsets(context.zone, first, context.cutoff))

    resources = write_tables(draft, earlier)
    pinned = {resource.name: resource.fingerprint for resource in resources if resource.fingerprint}
    kinds = {(source.name, source.holds) for source in named}
    kinds.update((source.kind, source.holds) for source in (earlier.manifest.sources if earlier else ()))
    manifest = Manifest(
        created=datetime.now(UTC),
        cutoff=moment(context.cutoff).astimezone(context.zone),
        since=None if context.since is None else moment(context.since).astimezone(context.zone),
        timezone=context.zone.key,
        synthetic=order.synthetic,
        sources=[SourceKind(*kind) for kind in sorted(kinds)],
        projects=projects,
        skipped=[SkippedRecords(*key, records) for key, records in sorted(gathered.skipped.items()) if records],
        fingerprint=snapshot_fingerprint(context.cutoff, context.since, context.zone.key, pinned),
        resources=resources,
    )
    write_manifest(draft, manifest)
    return manifest


@dataclass
class _Gathered:
    draft: Draft
    tell: Tell
    wants_library: bool
    skipped: Counter[tuple[str, str]] = field(default_factory=Counter)
    worked: set[Worked] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    fruitful: set[str] = field(default_factory=set)

    def run(self, source: Source, paths: Sequence[Path], context: Context) -> None:
        for batch in source.collector()(paths, context):
            if isinstance(batch, Note):
                self.tell(batch.text)
            elif isinstance(batch, Skipped):
                self.skipped[source.name, batch.reason] += batch.records
            elif isinstance(batch, Worked):
                self.worked.add(batch)
            elif isinstance(batch, Spooled):
                self.draft.add_spooled(batch)
                self._saw(source, batch.table)
            elif batch:
                self.draft.add(batch)
                self._saw(source, batch[0].table)

    def repositories(self, projects: Sequence[str], context: Context) -> list[Path]:
        wanted = set(map(folded, projects))
        worked = (each for each in self.worked if not wanted or folded(each.project or "") in wanted)
        found = find_repositories({folder for each in worked for folder in each.folders}, context.home)
        if found:
            names = ", ".join(path.name for path in found[:5]) + (f" and {len(found) - 5} more" if found[5:] else "")
            self.tell(f"Found {'git':<12} {names} ({'by --author' if context.authors else 'your own commits'})")
        return found

    def _saw(self, source: Source, table: str) -> None:
        self.tables.add(table)
        self.fruitful.add(source.name)
        if table == "model_usage" and self.wants_library:
            self.wants_library = False
            self.draft.meanwhile(load_library)


def _price_list(path: Path | None, context: Context) -> list[ListedRate]:
    if path is None:
        return []
    from tallybook_collectors.price_list import read_price_list

    return read_price_list(path, context.zone)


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
    firsts = (f"(select epoch_us(min({column})) from {table})" for table, column in _DATED_BY.items())
    [(first,)] = draft.query(f"select least({context.cutoff}, {', '.join(firsts)})")
    return int(first)
