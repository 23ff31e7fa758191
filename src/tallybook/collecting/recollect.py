"""Collect a snapshot's sources again at its cutoff, and say where the rows differ."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from tallybook.basics.text import counted, first_few
from tallybook.basics.times import parse_billing_zone, parse_zone
from tallybook.basics.zones import zone_macros
from tallybook.collecting.collect import deduplicate
from tallybook.collecting.discovery import holds_store
from tallybook.collecting.gather import GIT, Notify, SourceReader
from tallybook.collecting.real_names import matched, with_real_names
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.history import carry_over, sessions_within
from tallybook.snapshot.projects import drop_other_projects, restore_files, restore_projects
from tallybook.snapshot.schema import DATED_BY, TABLES
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.snapshot.typed_scores import attach_scores
from tallybook.snapshot.verify import Discrepancy
from tallybook_collectors.base import Context, InputError
from tallybook_collectors.registry import SOURCES

_BILLED = ("billing", "bill_tokens")
_COMPARED = DATED_BY | dict.fromkeys(_BILLED, "period_start") | {"card_counts": "counted_at"}
_DAYS_NAMED = 12
_MEANINGS = {
    "differs": "{rows} that the sources give otherwise, or that only one side has, on {days}.",
    "gone": "{rows} whose source is gone, on {days}.",
    "unpinned": "{rows} shared out from counters that have grown since, on {days}.",
}


class Comparison(NamedTuple):
    findings: list[Discrepancy]
    rows: int
    confirmed: int


def compare_with_sources(
    snapshot: StoredSnapshot, sources: Mapping[str, Sequence[Path]], settings: Mapping[str, Any], notify: Notify
) -> Comparison:
    """Rates, zone rules and where each folder led are frozen in the snapshot, and are not compared."""
    manifest = snapshot.manifest
    since = manifest.window.start if manifest.since else None
    context = Context(
        manifest.window.stop, parse_zone(manifest.timezone), since, Path.home(), settings.get("author", ())
    )
    context = replace(context, billing_zone=parse_billing_zone(settings.get("billing-tz")))
    with tempfile.TemporaryDirectory() as scratch, closing(Draft(Path(scratch), Path(scratch))) as draft:
        reader = SourceReader(draft, notify)
        snapshot = with_real_names(draft.query, snapshot)
        _read(reader, snapshot, sources, context)
        deduplicate(reader, context)
        manifest = (snapshot := matched(draft, snapshot)).manifest
        for name in _COMPARED:
            draft.query(f"create table read_{name} as from {name}")
        # Joining the snapshot in, as a collection would, undoes what the loss of some rows does to the others.
        carry_over(draft, snapshot, sessions_within(snapshot, context.window), context.window)
        if "scores" in reader.paths:
            attach_scores(draft, reader.grades, context.window, lambda _note: None)
            draft.query(f"insert into read_scores from {snapshot.rows('scores')}, (select 0) where source = 'typed'")
        if manifest.projects:
            drop_other_projects(draft, manifest.projects)
        offsets = f"select epoch_us(valid_from), offset_seconds from {snapshot.rows('utc_offsets')} order by all"
        draft.query(zone_macros(draft.query(offsets)))
        is_read = dict.fromkeys(_BILLED, str("billing" in reader.paths)) | {
            "commits": "repo in (select repo from repositories)",
            "card_counts": "list in (select list from card_counts)",
        }
        names = (name for name in _COMPARED if manifest.stored_columns(name) is not None)
        tables = [_compared(draft, snapshot, name, is_read.get(name)) for name in names]
    findings = [finding for table in tables for finding in table.findings]
    rows, confirmed = sum(table.rows for table in tables), sum(table.confirmed for table in tables)
    if not confirmed:
        findings.append(Discrepancy("unconfirmed", "sources", f"They confirm none of {counted(rows, 'row')}."))
    return Comparison(findings, rows, confirmed)


def _read(
    reader: SourceReader, snapshot: StoredSnapshot, sources: Mapping[str, Sequence[Path]], context: Context
) -> None:
    """A store that has gone, or has been emptied, is left out."""
    for source in (source for source in SOURCES if source is not GIT):
        paths = sources.get(source.name, ())
        there = [path for path in paths if holds_store(path, source)]
        others = [path for path in paths if path not in there]
        if there and not (others and source.holds in ("money", "scores")):  # a part of these reads otherwise
            reader.run(source, there, context)
        for path in others:
            if source.holds == "sessions":
                with suppress(InputError):  # unless it is a folder of sessions in a layout of the user's own
                    reader.run(source, [path], context)
                    continue
            reader.notify(f"{path} is gone, or holds nothing any more.")
    projects = reader.name_projects(context, [snapshot])
    restore_projects(reader.draft, snapshot)
    restore_files(reader.draft, snapshot)
    for kind in (kind for kind in snapshot.manifest.sources if kind.holds == "commits"):
        found = reader.repositories(projects, (), context) if kind.is_found and "git" not in sources else ()
        tips = reader.draft.query(f"select repo, tip from {snapshot.rows('repositories')} where tip is not null")
        if pinned := dict(_at_tips(sources.get("git") or found, tips, reader.notify)):
            reader.run_git(pinned, replace(context, is_discovered=kind.is_found))


def _at_tips(paths: Iterable[Path], tips: list[tuple[str, str]], notify: Notify) -> Iterator[tuple[Path, str]]:
    """Each repository as `PATH@TIP`, so that what has been merged or checked out since plays no part."""
    from tallybook_collectors.repos.repository import Repo

    holders: dict[str, list[Repo]] = defaultdict(list)
    for path in paths:
        with suppress(InputError):
            repo = Repo(path)
            for tip in repo.held([tip for _, tip in tips]):
                holders[tip].append(repo)
    for name, tip in sorted(tips):
        if holders[tip]:
            repo = min(
                holders[tip], key=lambda one: (bool(one.shallow_edge or one.is_partial), one.folder.name != name)
            )
            yield Path(f"{repo.path}@{tip}"), name
        else:
            notify(f"The repository {name} is gone, or no longer has the commit {tip[:12]} that it was read from.")


def _compared(draft: Draft, snapshot: StoredSnapshot, name: str, is_read: str | None) -> Comparison:
    """On the columns that both sides have. `is_read` is for a table whose rows go only with their whole source."""
    stored = (snapshot.manifest.stored_columns(name) or set()) - {"repo", "person"}
    [key] = TABLES[name].unique
    columns = ", ".join(f'"{column.name}"' for column in TABLES[name].columns if column.name in stored)
    theirs, ours = f"select {columns} from {snapshot.rows(name)}", f"select {columns} from {name}"
    gone = f"from {snapshot.rows(name)} anti join read_{name} using ({key}) where not ({is_read or 'false'})"
    sides, finding = [f"({theirs} except {ours})", f"({ours} except {theirs})"], "'differs'"
    if name == "model_usage":
        # The join prefers a call's larger counts, but here the source must give the very same.
        calls = f"from read_model_usage semi join ({theirs}) using (usage_id, session_id) where basis = 'call'"
        sides.append(f"(select {columns} {calls} except {theirs})")
        unpinned = f"select session_id from ({theirs} union all {ours}) where basis = 'unpinned'"
        finding = f"if(basis <> 'call' and session_id in ({unpinned}), 'unpinned', 'differs')"
    differing = f"from ({' union all '.join(sides)}) anti join ({gone}) using ({key})"
    day = f"local_day({_COMPARED[name]})"
    days: dict[str, Counter[date]] = defaultdict(Counter)
    for kind, when, rows in draft.query(f"""
        select {finding}, {day}, count(distinct {key}) {differing} group by all
        union all select 'gone', {day}, count(*) {gone} group by all
        order by all"""):
        days[kind][when] = rows
    findings = []
    for kind, counts in days.items():
        named = first_few([str(when) for when in counts], _DAYS_NAMED)
        findings.append(
            Discrepancy(kind, name, _MEANINGS[kind].format(rows=counted(counts.total(), "row"), days=named))
        )
    [(rows, confirmed)] = draft.query(f"""
        select count(*), count(*) filter ({key} in (select {key} from read_{name} except select {key} {differing}))
        from {snapshot.rows(name)}""")
    return Comparison(findings, rows, confirmed)
