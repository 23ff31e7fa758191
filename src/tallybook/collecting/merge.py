"""One snapshot from several, each row once."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from tallybook.basics.text import listed
from tallybook.basics.times import parse_zone
from tallybook.collecting.collect import write_snapshot
from tallybook.collecting.gather import Notify
from tallybook.collecting.history import union_of_sources
from tallybook.collecting.merge_money import merged_bill, merged_prices, merged_tokens_and_rates
from tallybook.snapshot.draft import Draft, StoredSnapshot
from tallybook.snapshot.history import carry_over, sessions_within
from tallybook.snapshot.manifest import Manifest, SkippedRecords, check_files, read_manifest, require_known_columns
from tallybook.snapshot.writer import new_draft, require_unused
from tallybook_collectors.base import Context, InputError, instant
from tallybook_collectors.common.sql import within


def merge(
    folders: Sequence[Path], destination: Path, zone: ZoneInfo | None = None, notify: Notify = lambda _note: None
) -> Manifest:
    """The period is the one that all of them cover. The order of `folders` plays no part."""
    require_unused(destination)
    parts = sorted(map(_opened, folders), key=_precedence)
    manifests = [part.manifest for part in parts]
    since = max((instant(one.since) for one in manifests if one.since), default=None)
    context = Context(manifests[0].window.stop, zone or _only_zone(manifests), since)
    if not context.window:
        raise InputError("The snapshots have no time in common.\nCollect them again with one --cutoff and --since.")
    skipped: Counter[tuple[str, str]] = Counter()
    kept: Counter[str] = Counter()
    for one in manifests:
        skipped |= Counter({(each.source, each.reason): each.records for each in one.skipped})
        kept |= Counter(one.kept)
    credits = dict.fromkeys(sorted(one.synthetic for one in manifests if one.synthetic))
    projects = sorted({name for one in manifests for name in one.projects or ()})
    with new_draft(destination) as draft:
        for part in parts:
            carry_over(draft, part, sessions_within(part, context.window), context.window)
        _merge_commits(draft, parts, context.window)
        _merge_cards(draft, parts, context.window)
        draft.add(merged_bill(draft, parts, context.window, notify))
        merged_tokens_and_rates(draft, parts, context.window)
        _merge_settings(draft, parts)
        return write_snapshot(
            draft,
            context,
            partial(merged_prices, draft, parts, notify),
            synthetic="\n".join(credits) or None,
            sources=union_of_sources(kind for one in manifests for kind in one.sources),
            projects=projects if all(one.projects for one in manifests) else None,
            skipped=[SkippedRecords(*key, records) for key, records in sorted(skipped.items())],
            kept=dict(sorted(kept.items())),
            is_merged=True,
        )


def _opened(folder: Path) -> StoredSnapshot:
    manifest = read_manifest(folder)
    check_files(folder, manifest)
    require_known_columns(folder, manifest)
    return StoredSnapshot(folder, manifest)


def _precedence(part: StoredSnapshot) -> tuple[int, int, str]:
    """Where two differ on one row, that of the earliest cutoff wins, and then that of the latest collection."""
    return part.manifest.window.stop, -instant(part.manifest.created), part.manifest.fingerprint


def _only_zone(manifests: Sequence[Manifest]) -> ZoneInfo:
    zones = sorted({manifest.timezone for manifest in manifests})
    if len(zones) > 1:
        raise InputError(f"The snapshots count days in {listed(zones)}.\nChoose one, as in --tz {zones[0]}.")
    return parse_zone(zones[0])


def _every(parts: Sequence[StoredSnapshot], name: str) -> str:
    return f"({' union all '.join(f'from {part.rows(name)}' for part in parts)})"


def _merge_settings(draft: Draft, parts: Sequence[StoredSnapshot]) -> None:
    """The turn caps and the models' plans, which the user gave and on which the snapshots must agree."""
    caps, plans = _every(parts, "turn_caps"), _every(parts, "model_plans")
    draft.insert("turn_caps", f"select purpose, level, turn_cap, min(place) from {caps} group by all")
    draft.insert("model_plans", f"select distinct * from {plans}")
    disputed = draft.query("""
        select 'turn caps for ' || concat_ws(' ', purpose, level) from turn_caps group by purpose, level
        having count(*) > 1
        union all
        select 'plans for ' || model from model_plans group by provider, model, valid_from having count(*) > 1
        order by all""")
    if disputed:
        raise InputError(f"The snapshots have different {disputed[0][0]}.\nCollect them with the same.")


def _merge_commits(draft: Draft, parts: Sequence[StoredSnapshot], window: range) -> None:
    every = partial(_every, parts)
    commits = f"from {every('commits')} where {within('committed_at', window)}"
    draft.insert("commits", f"select distinct on (sha) * {commits} order by insertions is null, repo, insertions")
    states = f"select sha, bool_or(pushed) from {every('commit_states')} semi join commits using (sha) group by sha"
    draft.insert("commit_states", states)
    others = f"{every('other_commits')} anti join commits using (sha) where {within('authored_at', window)}"
    draft.insert("other_commits", f"select distinct * from {others}")
    facts = "bool_and(is_shallow), bool_or(has_remote), max(merged_later)"
    draft.insert("repositories", f"select repo, tip, {facts} from {every('repositories')} group by repo, tip")


def _merge_cards(draft: Draft, parts: Sequence[StoredSnapshot], window: range) -> None:
    """Each list comes from the first snapshot that has it. Groups that changed after the cutoff are not pinned."""
    for part in parts:
        draft.query(
            "create or replace table listed as select list from card_counts union select list from loose_card_counts"
        )
        new = "anti join listed using (list)"
        is_early = f"epoch_us(counted_at) < {window.stop}"
        draft.insert("card_counts", f"from {part.rows('card_counts')} {new} where {is_early}")
        late = f"select * exclude (counted_at, is_current) from {part.rows('card_counts')} where is_current"
        late += f" and not {is_early}"
        draft.insert("loose_card_counts", f"from ({late} union all from {part.rows('loose_card_counts')}) {new}")
