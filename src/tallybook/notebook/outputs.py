"""A cell's prose and tables. They are the same on every run."""

from tallybook.basics import text
from tallybook.display.plain import plain
from tallybook.display.table import Table
from tallybook.query.book import Book
from tallybook.query.views import grain, user_views
from tallybook.snapshot.schema import TABLES

_MAX_ROWS = 200


class Prose:
    def __init__(self, sentences: list[str]) -> None:
        self.sentences = sentences

    def __repr__(self) -> str:
        return "\n".join(map(text.inert, self.sentences))

    def _repr_html_(self) -> str:
        return text.as_html(self.sentences)


def say(*parts: list[str]) -> Prose:
    """Sentences from `tallybook.findings`."""
    return Prose([sentence for part in parts for sentence in part] or ["The snapshot has nothing on this."])


def show(book: Book, query: str) -> Table:
    """A query's result as a table to read. For one to work with, use `book.sql`."""
    rows = book.rows(query)
    table = plain(rows._replace(values=rows.values[:_MAX_ROWS]))
    if not rows.values:
        table.notes.append("No rows.")
    elif len(rows.values) > _MAX_ROWS:
        table.notes.append(f"The first {_MAX_ROWS} of {text.count(len(rows.values))} rows.")
    return table


def contents(book: Book) -> Table:
    """The snapshot's tables, with their sizes and whether the cutoff fixes them."""
    body = [
        [
            one.name,
            text.count(one.rows),
            "pinned" if one.fingerprint else "as collected",
            TABLES[one.name].description.replace("`", ""),
        ]
        for one in book.manifest.resources
        if one.name in TABLES
    ]
    return Table(["Table", "Rows", "State", "Holds"], body, [False, True, False, False])


def views() -> Table:
    return Table(["View", "Holds"], [[name, grain(name)] for name in user_views()], [False, False])
