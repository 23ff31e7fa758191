"""Figures of task cards."""

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.figures.chart import ACCENT, GREY, Chart, nothing_to_draw, styled
from tallybook.figures.day_axis import day_bars, day_slots, day_subtitle, finish_days, legend
from tallybook.figures.horizontal import draw_bars, shortened
from tallybook.query.book import Book
from tallybook.topics.cards import sentences as card_sentences

_MAX_GROUPS = 30
_NO_CARDS = "No cards to show", "They are collected with --cards."


@styled()
def cards_by_group(book: Book) -> Chart:
    """In the order in which they are written. Of very many groups, the largest."""
    rows = book.rows(f"""
        select * exclude (place) from (select *, row_number() over () as place from cards)
        qualify row_number() over (order by cards desc, place) <= {_MAX_GROUPS}
        order by place""")
    groups = rows.dicts()
    if not groups:
        return nothing_to_draw(book, "cards_by_group", *_NO_CARDS, rows)
    [(count, whole)] = book.rows("select count(*), sum(cards) from cards").values
    sizes, done = [group["cards"] for group in groups], [group["cards_done"] for group in groups]
    said = card_sentences.cards(book)
    title = said[0].removesuffix(".")
    if count > 4:
        share = text.percent(sum(sorted(sizes)[-2:]) / whole)
        title = say(
            "The two largest of {groups} hold {share} of the cards", groups=text.counted(count, "group"), share=share
        )
    notes = [say("Cards done, and cards in all, by group.")]
    notes += [say("Only the {count} largest are shown.", count=len(groups))] * (count > len(groups))
    notes += said[-1:] * (not all(group["is_pinned"] for group in groups))
    chart = Chart(book, "cards_by_group", title, " ".join(notes), rows, 0.45 + 0.22 * len(groups))
    names = [shortened(text.inert(group["label"] or group["list"].rpartition("/")[2])) for group in groups]
    labels = [f"{text.count(part)}/{text.count(size)}" for part, size in zip(done, sizes, strict=True)]
    draw_bars(axes := chart.subplots(), names, sizes, labels, [False] * len(groups))
    axes.barh(range(len(groups)), done, 0.66, color=ACCENT)
    axes.set_xlim(0, 1.35 * max(sizes))
    legend(axes, {say("Done"): ACCENT, say("Open"): GREY})
    return chart


@styled()
def cards_and_sessions(book: Book) -> Chart:
    rows = book.rows("""
        select day, cards_done, cards - cards_done as cards_open, sessions_so_far, partial
        from cards_by_day inner join daily using (day) order by day""")
    days, name = day_slots(book, rows), "cards_and_sessions"
    if not days or days[-1]["cards_done"] is None or not days[-1]["sessions_so_far"]:
        return nothing_to_draw(book, name, _NO_CARDS[0], "That takes both cards and sessions.", rows)
    title = say(
        "{cards} were done over {sessions}",
        cards=text.counted(days[-1]["cards_done"], "card"),
        sessions=text.counted(days[-1]["sessions_so_far"], "session"),
    )
    chart = Chart(book, name, title, day_subtitle(book, say("At the end of each day"), days, ["cards_done"]), rows, 3.4)
    cards, sessions = chart.panels(2)
    day_bars(cards, days, "cards_done", ACCENT)
    day_bars(cards, days, "cards_open", GREY, bottom=[day["cards_done"] or 0 for day in days])
    day_bars(sessions, days, "sessions_so_far", GREY, text.count)
    for axes, heading in ((cards, say("Cards")), (sessions, say("Sessions so far"))):
        finish_days(axes, days, whole_numbers=True)
        axes.set_title(heading)
    legend(cards, {say("Done"): ACCENT, say("Open"): GREY})
    return chart
