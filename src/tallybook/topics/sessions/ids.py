"""A session by the start of its id, and the shortest start that names it."""

from collections.abc import Iterable
from itertools import count, pairwise

from tallybook.basics.text import first_few
from tallybook.query.book import Book, Rows
from tallybook_collectors.base import InputError

_SHORTEST = 8
_ROOTS = """
    select session_id, root_id from stg_roots
    union select distinct session_id, session_id from all_model_usage anti join stg_roots using (session_id)"""


def session_costs(book: Book) -> Rows:
    """Always by this one query, whose answer the commands keep: the views behind it are slow to plan."""
    return book.rows("from session_costs")


def find_session(book: Book, prefix: str | None) -> str:
    """A subagent's id names the session that started it. With no id, it is the costliest session."""
    if prefix is None:
        for costliest, *_ in session_costs(book).values:
            return str(costliest)
        raise InputError("There is no session here.\nWiden the filters, or collect an agent's sessions.")
    wanted, pairs = prefix.strip(), _roots(book)
    begun = [(own, root) for own, root in pairs if wanted and own.casefold().startswith(wanted.casefold())]
    found = sorted(
        {root for own, root in begun if own == wanted}
        or {root for own, root in begun if own == root}
        or {root for _, root in begun}
        or {root for own, root in pairs if wanted and own.rpartition("/")[2].startswith(wanted)}
    )
    if not found:
        raise InputError(f'No session\'s id begins with "{prefix}".\nTo list them: tallybook sessions')
    if found[1:]:
        raise InputError(f'{len(found):,} sessions begin with "{prefix}".\nWrite more of one: {first_few(found, 5)}.')
    return found[0]


def short_ids(book: Book, ids: Iterable[str]) -> dict[str, str]:
    """Each is unique among all of the snapshot's sessions, so it serves without the filters too."""
    known = sorted({root.casefold() for _, root in _roots(book)})
    shared: dict[str, int] = {}
    for one, other in pairwise(known):
        size = next(size for size in count(_SHORTEST) if one[:size] != other[:size])
        shared |= {one: max(size, shared.get(one, 0)), other: size}
    return {one: one[: shared.get(one.casefold(), _SHORTEST)] for one in ids}


def _roots(book: Book) -> list[tuple[str, str]]:
    pairs = book.rows(_ROOTS).values
    return [*pairs, *{(root, root) for _, root in pairs}]
