"""Results kept from one command to the next, since starting DuckDB and planning take longer than all the rest."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tallybook.workspace import cache

if TYPE_CHECKING:
    from tallybook.query.book import Book

_MOST_KEPT = 24


@contextmanager
def cached_answers(book: Book, state: object) -> Iterator[None]:
    """`state` differs whenever the book's rows do."""
    asked = repr((state, book.scope))
    name = f"answers-{hashlib.sha256(asked.encode()).hexdigest()[:16]}"
    book.answers = answers = cache.load(name, asked) or {}
    known = set(answers)
    yield
    if answers.keys() - known:
        cache.save(name, asked, dict(list(answers.items())[-_MOST_KEPT:]))
