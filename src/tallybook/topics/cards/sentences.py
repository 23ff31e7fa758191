"""How many task cards were done."""

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.text import counted
from tallybook.query.book import Book


def cards(book: Book) -> list[str]:
    row = book.row("""
        select
            count(*) as groups,
            sum(cards) as all_cards,
            sum(cards_done) as done,
            sum(cards) filter (not is_pinned) as loose,
            (select sessions from totals) as sessions
        from cards""")
    if not row["groups"]:
        return []
    sentences = [
        say(
            "Of {cards} in {groups}, {done} were done.",
            cards=counted(row["all_cards"], "card"),
            groups=counted(row["groups"], "group"),
            done=text.count(row["done"]),
        )
    ]
    if row["sessions"] and not book.manifest.since:
        each = f"{row['sessions'] / row['all_cards']:,.2f}"
        sentences.append(
            say("With {sessions}, that is {each} to a card.", sessions=counted(row["sessions"], "session"), each=each)
        )
    if row["loose"]:
        sentences.append(
            say(
                "Not pinned to the cutoff, but counted as they stood when collected: {cards}.",
                cards=counted(row["loose"], "card"),
            )
        )
    return sentences
