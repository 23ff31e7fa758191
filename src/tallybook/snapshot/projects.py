"""Limit a draft to some projects, so that a snapshot for publication holds no unrelated work."""

from collections.abc import Sequence

from tallybook.basics.scope import match_names
from tallybook.snapshot.draft import Draft
from tallybook.snapshot.schema import BY_SESSION
from tallybook_collectors.common.sql import one_of


def keep_projects(draft: Draft, wanted: Sequence[str]) -> list[str]:
    """Returns their names as stored. Raises InputError for one that no session has."""
    known = [name for (name,) in draft.query("select distinct project from sessions where project is not null")]
    projects = match_names("project", wanted, known)
    drop_other_projects(draft, projects)
    return projects


def drop_other_projects(draft: Draft, projects: Sequence[str]) -> None:
    """The names are as stored."""
    draft.query(f"create table wanted as select session_id from sessions where {one_of('project', projects)}")
    draft.remove(dict.fromkeys(BY_SESSION, "session_id not in (select session_id from wanted)"))
