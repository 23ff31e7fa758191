"""Whether a book has the data for a notebook's question."""

from tallybook.basics.scope import WHOLE
from tallybook.query.book import Book
from tallybook_collectors.base import InputError

_COLLECT = "To add them: tallybook collect"
_NEEDS = {
    "activity": (("messages", "model_usage", "commits", "billing"), "no activity", ""),
    "costs": (("model_usage", "billing"), "no model calls and no bill", ""),
    "sessions": (("sessions", "model_usage"), "no sessions", ""),
    "tools": (("tool_calls",), "no tool calls", ""),
    "findings": (("findings",), "no findings to show", ""),
    "commits": (("commits",), "no commits", f"{_COLLECT} --git REPO"),
    "repositories": (("repositories",), "no repositories", f"{_COLLECT} --git REPO"),
    "bill": (("billing", "bill_tokens"), "no bill", "To add one: tallybook collect --billing FILE"),
    "cards": (("card_counts", "loose_card_counts"), "no task cards", f"{_COLLECT} --cards PATH"),
    "runs": (("runs",), "no runs of a service", f"{_COLLECT} --otel PATH"),
}


def require(book: Book, need: str) -> bool:
    """Whether the book has it. If not, one line says so, and what to do."""
    if need not in _NEEDS:
        raise InputError(f'A notebook cannot require "{need}".\nWrite one of: {", ".join(_NEEDS)}.')
    tables, lacking, remedy = _NEEDS[need]
    if _has_rows(book, tables):
        return True
    if book.scope != WHOLE and _has_rows(Book(book.stored), tables):
        print(f"This part of the snapshot has {lacking}. Widen the filters.")
    else:
        print(f"The snapshot has {lacking}. {remedy}".rstrip())
    return False


def _has_rows(book: Book, tables: tuple[str, ...]) -> bool:
    return any(book.rows(f"select 1 from {table} limit 1").values for table in tables)
