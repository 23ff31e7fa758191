"""Choose what a collection keeps from the snapshots in its folder."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import structs

from tallybook.collecting.gather import Notify, Request, SourceReader
from tallybook.collecting.opening import stored_rolling
from tallybook.collecting.real_names import keep_rates, matched, real_places, with_real_names
from tallybook.collecting.renamed_copies import drop_renamed_copies
from tallybook.snapshot.gate import PREFIX
from tallybook.snapshot.history import carry_over, sessions_within
from tallybook.snapshot.manifest import (
    MANIFEST,
    DamagedSnapshot,
    SourceKind,
    check_files,
    file_faults,
    place_of,
    read_manifest,
)
from tallybook.snapshot.matching import matches
from tallybook.snapshot.renaming import draft_tables, renamed, stored_tables
from tallybook.snapshot.stored import StoredSnapshot
from tallybook.workspace.places import is_store, rolling_snapshot, snapshots_in
from tallybook_collectors.base import Context, InputError
from tallybook_collectors.common.sql import one_of, within
from tallybook_collectors.records import Instant


class History:
    """The snapshots of the same stores, without any that another has all of. Those that reach furthest come first."""

    def __init__(self, folder: Path, reader: SourceReader, request: Request, cutoff: Instant) -> None:
        self._draft, self._request = reader.draft, request
        self._places = {place for places in reader.places.values() for place in places}
        self._places |= {place_of(kind, path.resolve()) for kind, paths in request.searched.items() for path in paths}
        self.snapshots: list[StoredSnapshot] = []
        self.sources: list[SourceKind] = []
        self.supersedes: set[str] = set()
        self.skipped: Counter[tuple[str, str]] = Counter()
        """What could not be read in the sources of the rows that are kept."""
        self._shared: list[set[str]] = []
        covered: set[str] = set()
        found = [*_snapshots(folder, reader.notify), *self._rolling(reader.notify)]
        for one in sorted(found, key=lambda one: (min(one.manifest.window.stop, cutoff), one.manifest.created))[::-1]:
            if one.manifest.identity not in covered and (known := self._recognised(one, reader)):
                strangers = self._strangers(one := known, reader)
                if shared := (one.manifest.places & self._places) - strangers:
                    self.snapshots.append(one)
                    self._shared.append(shared)
                    covered.update(() if strangers else one.manifest.supersedes)

    def _recognised(self, one: StoredSnapshot, reader: SourceReader) -> StoredSnapshot | None:
        """With real names and places, if it has one of the stores. Its receipts tell that, or the sessions do."""
        places = real_places(one.manifest)
        if places & self._places:
            return with_real_names(self._draft.query, _checked(one))
        is_unknown = any(place.startswith(PREFIX) for place in places)
        if not is_unknown or not {kind.kind for kind in one.manifest.sources} & reader.places.keys():
            return None
        if file_faults(one.folder, one.manifest):
            reader.notify(f"{one.folder} is damaged, so no history is kept from it.")
            return None
        one = with_real_names(self._draft.query, one)
        one = renamed(
            one, matches(self._draft.query, [draft_tables(self._draft), stored_tables(one)], only_ids=True)[1]
        )
        transcripts = [place for place, path in reader.agent_folders.items() if path.suffix.startswith(".json")]
        stores = self._draft.query(f"""
            select distinct on (theirs.place) theirs.place, ours.place
            from {one.rows("session_sources")} as theirs inner join ({self._known()}) as ours using (session_id)
            where {one_of("ours.place", self._places.difference(transcripts))}
            group by all order by count(*) desc, ours.place""")
        return renamed(one, {"store": dict(stores)}) if stores else None

    def _known(self) -> str:
        """SQL for the sessions that today's stores have, or had."""
        earlier = (f"from {it.rows('session_sources')}" for it in self.snapshots)
        return " union all ".join(["select session_id, place from session_sources", *earlier])

    def _rolling(self, notify: Notify) -> Iterator[StoredSnapshot]:
        """Wherever the new snapshot goes."""
        if is_store(rolling_snapshot()):
            with stored_rolling(notify) as rolling:
                if self._places & set().union(*rolling.store.head.places.values()):
                    yield rolling.tables()
        elif (rolling_snapshot() / MANIFEST).exists():
            yield StoredSnapshot(rolling_snapshot(), read_manifest(rolling_snapshot()))

    def _strangers(self, one: StoredSnapshot, reader: SourceReader) -> set[str]:
        """The folders, none of an agent's usual ones, in which it had a store that shares no session with today's."""
        unusual = {
            place: path for place, path in reader.agent_folders.items() if path not in self._request.usual_places
        }
        if one.folder == rolling_snapshot() or not unusual.keys() & one.manifest.places:
            return set()
        known = self._known()
        apart = self._draft.query(f"""
            select place from {one.rows("session_sources")} as theirs
            where {one_of("place", unusual)} and place in (select place from session_sources)
            group by place having not bool_or((session_id, place) in (select (session_id, place) from ({known})))""")
        for (place,) in apart:
            reader.notify(
                f"{unusual[place]} shares no session with what {one.folder} has from there, so it is taken for another "
                "store, and inherits nothing. To join the two: tallybook merge"
            )
        return {place for (place,) in apart}

    def join(self, context: Context) -> None:
        for earlier, places in zip(self.snapshots, self._shared, strict=True):
            one = matched(self._draft, earlier)
            manifest, window = one.manifest, context.window
            is_whole = manifest.places <= places and not self._request.projects
            conditions = sessions_within(one, window, places)
            shared = (structs.replace(kind, places=sorted(places & {*kind.places})) for kind in manifest.sources)
            self.sources += (kind for kind in shared if kind.places and kind.holds == "sessions")
            found = [kind for kind in manifest.sources if kind.is_found]
            if found and self._request.finds_repositories and not context.authors:
                conditions |= self._repositories(one, conditions["sessions"], window, is_whole)
                self.sources += found
                found = []
            self._keep_doubts(one, conditions["sessions"], window)
            carry_over(self._draft, one, conditions, window)
            keep_rates(self._draft, one)
            if is_whole and not found and window.start <= manifest.window.start < manifest.window.stop <= window.stop:
                self.supersedes.update([manifest.identity, *manifest.supersedes])
        drop_renamed_copies(self._draft, context.window)

    def _keep_doubts(self, one: StoredSnapshot, chosen: str, window: range) -> None:
        """An agent's skipped records go with the sessions that its store no longer has."""
        if doubts := [each for each in one.manifest.skipped if each.code == "unreadable"]:
            active = f"select session_id from {one.rows('messages')} where {within('occurred_at', window)}"
            gone = f"{one.rows('sessions')} anti join sessions using (session_id) where session_id in ({active})"
            agents = {agent for (agent,) in self._draft.query(f"select distinct agent from {gone} and {chosen}")}
            self.skipped |= Counter({(it.source, it.reason): it.records for it in doubts if it.source in agents})

    def _repositories(self, one: StoredSnapshot, sessions: str, window: range, is_whole: bool) -> dict[str, str]:
        """A repository is no longer found once it, or the last session that worked in it, has been deleted."""
        if self._request.projects:
            sessions += f" and {one_of('lower(project)', map(str.lower, self._request.projects))}"
        repos = "true" if is_whole else f"repo in (select project from {one.rows('sessions')} where {sessions})"
        commits = f"{repos} and {within('committed_at', window)}"
        others = f"{repos} and {within('authored_at', window)}"
        states = f"sha in (select sha from {one.rows('commits')} where {commits})"
        return {"repositories": repos, "commits": commits, "commit_states": states, "other_commits": others}


def union_of_sources(kinds: Iterable[SourceKind]) -> list[SourceKind]:
    joined: dict[str, SourceKind] = {}
    for kind in kinds:
        known = joined.get(kind.kind, kind)
        places, is_found = sorted({*known.places, *kind.places}), known.is_found and kind.is_found
        joined[kind.kind] = SourceKind(kind.kind, kind.holds, places, is_found)
    return [joined[name] for name in sorted(joined)]


def _snapshots(folder: Path, notify: Notify) -> Iterator[StoredSnapshot]:
    for path in (path for path in snapshots_in(folder) if path != rolling_snapshot()):
        try:
            manifest = read_manifest(path)
        except (InputError, OSError):
            if (path / "messages.parquet").exists():
                notify(f"{path} cannot be opened, so no history is kept from it.")
        else:
            yield StoredSnapshot(path, manifest)


def _checked(one: StoredSnapshot) -> StoredSnapshot:
    try:
        if one.selects is None:
            check_files(one.folder, one.manifest)
    except DamagedSnapshot as error:
        remedy = "It may hold history that the agent has deleted. Restore it, move it away, or collect with --fresh."
        raise InputError("\n".join([*error.faults, remedy])) from error
    return one
