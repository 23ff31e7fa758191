"""What may hide evidence from more than one rule."""

from collections.abc import Collection

from tallybook.basics.language import say
from tallybook.basics.text import count, counted, listed
from tallybook.query.book import Book
from tallybook_collectors.registry import CALLERS

TITLES = {source.name: source.title for source in CALLERS}


def period_doubts(book: Book) -> list[str]:
    left_out, doubts = book.manifest.omissions, []
    if left_out.is_uncounted:
        doubts.append(say("An earlier release collected only a part, and did not count the rest. Collect again."))
    if short := left_out.short_snapshots:
        doubts.append(say("The cutoff is later than that of {count} of the merged snapshots.", count=count(short)))
    return doubts


def unread_sources(book: Book, kinds: Collection[str] = TITLES) -> list[str]:
    unread = [TITLES.get(kind, kind) for kind in book.manifest.omissions.sources if kind in kinds]
    if not unread:
        return []
    return [say("Sessions of {agents} were there, and were not collected. Add --agent all.", agents=listed(unread))]


def unread_calls(book: Book, kinds: Collection[str] = TITLES) -> list[str]:
    doubts = [*period_doubts(book), *unread_sources(book, kinds)]
    if records := unreadable(book, kinds):
        doubts.append(
            say("A call may be hidden in {records} that could not be read.", records=counted(records, "record"))
        )
    return doubts


def unreadable(book: Book, kinds: Collection[str]) -> int:
    return sum(one.records for one in book.manifest.skipped if one.source in kinds and one.code == "unreadable")
