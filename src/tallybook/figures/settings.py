"""Figures of a service's cache, caps, settings and purposes."""

from matplotlib import dates

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.figures.chart import ACCENT, GREY, MUTED, Chart, is_narrow, nothing_to_draw, styled
from tallybook.figures.horizontal import draw_bars, pair_height, shortened
from tallybook.query.book import Book
from tallybook.topics.services import sentences as service
from tallybook.topics.services.wording import PLAN_LABELS, Row, clock, name, part
from tallybook.topics.usage import sentences as usage

_MAX_BARS = 16
_MAX_MARKS = 2000


@styled()
def cache_hits(book: Book) -> Chart:
    rows = book.rows(f"""
        select model, status, is_broken, repeats, hits, hit_share, lost_cost from cache_health
        where repeats > 0 or is_broken or status = 'unknown' limit {_MAX_BARS}""")
    models = rows.dicts()
    if not any(row["repeats"] for row in models):
        return nothing_to_draw(
            book, "cache_hits", "No cache to test", "No call with cache figures repeated a large input.", rows
        )
    broken = [name(row["model"]) for row in models if row["is_broken"]]
    title = (
        say("The cache does little or nothing for {models}", models=text.first_few(broken, 3))
        if broken
        else say("No model's cache is shown to be broken")
    )
    subtitle = say("The share of repeated large inputs that read the cache.")
    chart = Chart(book, "cache_hits", title, subtitle, rows, 0.2 + (0.4 if is_narrow() else 0.28) * len(models))

    def label(row: Row) -> str:
        if row["hit_share"] is None:
            return say("unknown")
        share = f"{text.percent(row['hit_share'])}  ({text.count(row['hits'])}/{text.count(row['repeats'])})"
        is_costly = row["is_broken"] and row["lost_cost"]
        if not is_costly:
            return share
        loss = say("{share}, up to {amount} lost", share=share, amount=text.money(row["lost_cost"]))
        return loss.replace(", ", ",\n") if is_narrow() else loss

    axes = chart.subplots()
    names = [shortened(name(row["model"])) for row in models]
    draw_bars(
        axes,
        names,
        [row["hit_share"] for row in models],
        list(map(label, models)),
        [bool(row["is_broken"]) for row in models],
    )
    axes.set_xlim(0, 1.7 if is_narrow() else 1.25)
    for words, row in zip(axes.texts, models, strict=True):
        if row["is_broken"]:
            words.set(color=ACCENT, weight="bold")
    return chart


@styled()
def cap_ladder(book: Book) -> Chart:
    """Of the purpose whose ladder is out of order, or else of the one with the most levels."""
    every = book.rows("from cap_ladder")
    ladders: dict[str | None, list[Row]] = {}
    for row in every.dicts():
        ladders.setdefault(row["purpose"], []).append(row)
    levels = max(ladders.values(), key=lambda own: (any(row["is_inverted"] for row in own), len(own)), default=[])[
        :_MAX_BARS
    ]
    rows = every._replace(values=[tuple(row.values()) for row in levels])
    panels = [
        panel
        for panel in (
            (say("Turn cap"), "turn_cap", "more_turns_at"),
            (say("Output cap"), "max_output_tokens", "more_output_at"),
        )
        if sum(row[panel[1]] is not None for row in levels) > 1
    ]
    if not panels:
        return nothing_to_draw(book, "cap_ladder", "No ladder of caps", "That takes two levels with known caps.", rows)
    inverted = [row["level"] for row in levels if row["is_inverted"]]
    title = (
        say("At {levels}, a cap is below that of a lower level", levels=text.first_few(inverted, 3))
        if inverted
        else say("No level has a lower cap than one below it")
    )
    subtitle = say("The caps of each level, from the lowest down. Turn caps are from tallybook.toml.")
    if panels[0][1] != "turn_cap":
        title = title if inverted else say("No level has a lower output cap than one below it")
        subtitle = say("Traces record no turn cap, so one that tallybook.toml does not give is unknown.")
    height = pair_height(len(levels), 0.3) if panels[1:] else 0.5 + 0.3 * len(levels)
    chart = Chart(book, "cap_ladder", title, subtitle, rows, height)
    for axes, (heading, cap, flag) in zip(chart.pair() if panels[1:] else [chart.subplots()], panels, strict=True):
        labels = [say("unknown") if row[cap] is None else text.count(row[cap]) for row in levels]
        names = [shortened(part(row)) for row in levels]
        draw_bars(axes, names, [row[cap] for row in levels], labels, [bool(row[flag]) for row in levels])
        axes.set_title(heading)
    return chart


@styled()
def settings_over_time(book: Book) -> Chart:
    """Of the purpose and level with the most suspect changes, or else with the most changes."""
    rows = book.rows(f"""
        with changes as (
            select stream, session_id, is_revert, is_inside_trial
            from setting_changes semi join runs using (session_id)
            inner join stg_setting_steps using (session_id, purpose)
        ),

        chosen as (
            select stream from changes group by stream
            order by sum(is_inside_trial::int) desc, sum(is_revert::int) desc, count(*) desc, min(session_id) limit 1
        )

        select
            epoch_us(started_at) as began,
            local_time(started_at) as local_time,
            purpose,
            level,
            concat_ws(
                ' ',
                model,
                if(count(distinct model_key(served_model)) over same > 1, '→ ' || served_model, null),
                'effort=' || effort,
                'thinking=' || thinking_budget_tokens,
                if(count(distinct max_output_tokens) over same > 1, 'cap=' || max_output_tokens, null)
            ) as settings,
            coalesce(is_revert, false) as is_revert,
            coalesce(is_inside_trial, false) as is_inside_trial
        from stg_setting_steps semi join chosen using (stream)
        left join changes using (stream, session_id)
        window same as (partition by model)
        qualify changes.is_revert is not null
            or (row_number() over (order by started_at, place) - 1) % (count(*) over () // {_MAX_MARKS} + 1) = 0
        order by started_at, place""")
    runs, figure = rows.dicts(), "settings_over_time"
    rows = type(rows)(rows.columns[1:], [row[1:] for row in rows.values])
    names = list(dict.fromkeys(row["settings"] for row in runs))
    if not 1 < len(names) <= 2 * _MAX_BARS:
        reason = say("No service's settings changed from run to run.")
        if names:
            reason = say("The changes are too many or too slight to draw. The table lists them.")
        return nothing_to_draw(book, figure, "No settings to draw", reason, rows)
    suspect = sorted(
        (row for row in runs if row["is_revert"] or row["is_inside_trial"]), key=lambda row: not row["is_inside_trial"]
    )
    title = say("{part} ran with {count} different settings", part=part(runs[0]), count=len(names))
    if suspect:
        where = {"time": clock(book, suspect[0]["began"]), "part": part(runs[0])}
        is_back = suspect[0]["is_revert"]
        title = (
            say("At {time}, {part} went back to earlier settings", **where)
            if is_back
            else say("At {time}, {part} changed settings inside a trial", **where)
        )
    subtitle = say(
        "Each mark is a run. Blue is a change back, or one inside a trial. Times are in {zone}.",
        zone=book.manifest.timezone,
    )
    chart = Chart(book, figure, title, subtitle, rows, 0.7 + 0.24 * len(names))
    axes = chart.subplots()
    times, places = [row["local_time"] for row in runs], [names.index(row["settings"]) for row in runs]
    axes.step(times, places, where="post", color=GREY, linewidth=0.7)
    axes.plot(times, places, "|", color=MUTED, markersize=6)
    axes.plot(
        [row["local_time"] for row in suspect], [names.index(row["settings"]) for row in suspect], "o", color=ACCENT
    )
    axes.set_yticks(range(len(names)), [shortened(text.inert(one)) for one in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    locator = dates.AutoDateLocator(minticks=2, maxticks=3 if is_narrow() else 8)  # type: ignore[no-untyped-call]
    forms = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%H:%M:%S"]
    at_zero, offsets = ["%Y", "%Y-%m", "%m-%d", "%m-%d", "%H:%M", "%H:%M:%S"], ["", "", "%Y", *["%Y-%m-%d"] * 3]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, None, forms, offsets, at_zero))  # type: ignore[no-untyped-call]
    return chart


@styled()
def cost_by_purpose(book: Book) -> Chart:
    rows = book.rows(f"""
        select purpose, plan, metered_equivalent_cost, equivalent_share from cost_by_purpose limit {_MAX_BARS}""")
    parts, title = rows.dicts(), service.costliest_purpose(book)
    if not title:
        return nothing_to_draw(book, "cost_by_purpose", "No cost to divide", "No call has a price.", rows)
    notes = [say("Blue is metered. Grey is what a flat-rate or local model would have cost metered.")]
    is_metered = [row["plan"] == "metered" for row in parts]
    subtitle = " ".join(
        [
            *(notes * (not all(is_metered)) or [say("Costs are estimated at list prices.")]),
            *usage.unpriced(book),
        ]
    )
    chart = Chart(book, "cost_by_purpose", title, subtitle, rows, 0.2 + 0.3 * len(parts))
    costs = [row["metered_equivalent_cost"] for row in parts]
    labels = [
        (say("unknown") if cost is None else text.money(cost))
        + ("" if metered else f"  ({translated(PLAN_LABELS.get(row['plan'], '')).lower()})")
        for row, cost, metered in zip(parts, costs, is_metered, strict=True)
    ]
    axes = chart.subplots()
    draw_bars(axes, [shortened(name(row["purpose"])) for row in parts], costs, labels, is_metered)
    axes.set_xlim(0, float(max(cost or 0 for cost in costs)) * (1.7 if is_narrow() else 1.25))
    return chart
