"""Sentences about a service. Each is said only where the data supports it."""

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.basics.text import count, counted, money, percent, seconds, unit_cost
from tallybook.query.book import Book
from tallybook.topics.services.wording import Row, clock, interval, name, part, score_form
from tallybook_collectors.common.sql import literal

_MOST = 5  # sentences of one kind
_SLOWER = 4  # how many times its latency on small inputs a trial must take on large ones to be named
_BAND_RUNS = 3


def faults(book: Book) -> list[str]:
    """All that is wrong with how the service ran."""
    found = (timeouts, slow_under_load, broken_caches, cut_replies, inverted_caps, suspect_changes)
    return [sentence for finding in found for sentence in finding(book)]


def scored_trials(book: Book) -> list[Row]:
    """Those of the purpose with the most scores, the best first. Scores of different purposes are not comparable."""
    rows = book.rows("from trials where score is not null").dicts()
    return [row for row in rows if row["purpose"] == rows[0]["purpose"]]


def leaders(book: Book) -> list[str]:
    scored, shown = scored_trials(book), score_form(book)
    enough = [row for row in scored if not row["too_few"]]
    if not enough:
        return [say("No trial with scores has the ten runs that it takes to rank them.")] if scored else []
    best = enough[0]
    figures = {"score": shown(best["score"]), "interval": interval(best["score_low"], best["score_high"], shown)}
    template = "No trial of ten runs or more scored above {trial}: {score} (95% interval {interval})."
    sentences = [say(template, trial=best["trial"], **figures)]
    [(level,)] = book.rows(f"""
        select count(*) from trial_comparisons semi join (from trials where purpose = {literal(best["purpose"])})
            on trial_b = trial
        where trial_a = {literal(best["trial"])} and measure = 'score' and difference is not null
            and not too_few and not is_clear""").values
    if level:
        sentences.append(say("These runs cannot tell its score from that of {others}.", others=counted(level, "trial")))
    if priced := [row for row in enough if row["cost_per_correct_answer"] is not None]:
        cheapest = min(priced, key=lambda row: row["cost_per_correct_answer"])
        figures = {"amount": unit_cost(cheapest["cost_per_correct_answer"]), "score": shown(cheapest["score"])}
        template = "A correct answer cost least with {trial}: {amount}, at a score of {score}."
        sentences.append(say(template, trial=cheapest["trial"], **figures))
    return sentences


def timeouts(book: Book) -> list[str]:
    rows = book.rows(f"from trials where timed_out_runs > 0 order by timeout_share desc, trial limit {_MOST}").dicts()
    template = "{trial} timed out in {some} of {runs}."
    return [
        say(template, trial=row["trial"], some=count(row["timed_out_runs"]), runs=counted(row["runs"], "run"))
        for row in rows
    ]


def slowdowns(book: Book) -> list[Row]:
    """Each trial's smallest band of input beside its largest, the one that slows most first."""
    return list(
        book.rows(f"""
            select
                trial,
                min(median_input_tokens) as small,
                max(median_input_tokens) as large,
                arg_min(median_latency_ms, from_input_tokens) as quick,
                arg_max(median_latency_ms, from_input_tokens) as slow
            from trial_latency
            where from_input_tokens is not null and runs >= {_BAND_RUNS} and median_latency_ms > 0
            group by trial
            having slow >= {_SLOWER} * quick
            order by slow / quick desc, trial""").dicts()
    )


def slowdown(row: Row) -> str:
    sizes = {size: text.compact(round(row[size])) for size in ("small", "large")}
    times = {time: seconds(row[time]) for time in ("quick", "slow")}
    return say(
        "{trial} took {quick} at {small} input tokens, and {slow} at {large}", **sizes, **times, trial=row["trial"]
    )


def slow_under_load(book: Book) -> list[str]:
    return [f"{slowdown(row)}." for row in slowdowns(book)[:_MOST]]


def trial_caveats(book: Book) -> list[str]:
    rows, sentences = book.rows("from trials").dicts(), []
    if any(row["too_few"] for row in rows):
        sentences.append(say("* Fewer than ten runs: too few to judge by."))
    if any(row["timeouts"] or row["errors"] for row in rows):
        template = (
            "Timeouts and errors are calls, retried ones too. Failed for good, and counted in every figure: {runs}."
        )
        sentences.append(say(template, runs=counted(sum(row["failed_runs"] for row in rows), "run")))
    for applies, template in (
        (lambda row: row["is_mixed"], "Not all runs had the same settings in {trials}."),
        (lambda row: row["fallback_runs"], "A fallback model answered some runs of {trials}."),
        (lambda row: 0 < row["scored_runs"] < row["runs"], "Some runs have no score in {trials}."),
        (lambda row: row["priced_runs"] < row["runs"], "Some runs have no known cost in {trials}."),
        (lambda row: row["unsplit_input_tokens"], "With no cache figures, input is priced as uncached in {trials}."),
    ):
        if names := [row["trial"] for row in rows if applies(row)]:  # type: ignore[no-untyped-call]
            sentences.append(say(template, trials=text.first_few(names, 3)))
    metrics = book.rows("select distinct name from scores where name is not null").values
    if metrics[1:] and (used := sorted({row["score_name"] for row in rows if row["score_name"]})):
        sentences.append(say("Of several evaluations, the score is that of {names}.", names=text.listed(used)))
    return sentences


def broken_caches(book: Book) -> list[str]:
    sentences = []
    for row in book.rows(f"from cache_health where is_broken limit {_MOST}").dicts():
        if row["status"] == "writes never read":
            written = counted(row["cache_write_tokens"], "token")
            said = say(
                "{model} wrote {tokens} to the cache and read none back.", model=name(row["model"]), tokens=written
            )
        else:
            template = "{model} read the cache on {hits} of {repeats} that repeated a large input."
            said = say(
                template, model=name(row["model"]), hits=count(row["hits"]), repeats=counted(row["repeats"], "call")
            )
        loss = [say("That lost up to {amount}.", amount=money(row["lost_cost"]))] if row["lost_cost"] else []
        sentences.append(" ".join([said, *loss]))
    return sentences


def unknown_caches(book: Book) -> list[str]:
    models = [name(model) for (model,) in book.rows("select model from cache_health where status = 'unknown'").values]
    template = "No cache figures were recorded for {models}, so whether the cache works there is unknown."
    return [say(template, models=text.first_few(models, _MOST))] if models else []


def cut_replies(book: Book) -> list[str]:
    sentences = []
    query = f"from caps where cut_replies > 0 order by cut_cost desc, cut_replies desc, model, level limit {_MOST}"
    for row in book.rows(query).dicts():
        figures = {"some": count(row["cut_replies"]), "calls": counted(row["calls"], "call"), "part": part(row)}
        said = (
            say(
                "A cap of {cap} cut {some} of {calls} to {model} ({part}).",
                cap=counted(cap, "token"),
                model=name(row["model"]),
                **figures,
            )
            if (cap := row["max_output_tokens"])
            else say("An output cap cut {some} of {calls} to {model} ({part}).", model=name(row["model"]), **figures)
        )
        paid = [say("What it cut cost {amount}.", amount=money(row["cut_cost"]))] if row["cut_cost"] else []
        sentences.append(" ".join([said, *paid]))
    return sentences


def inverted_caps(book: Book) -> list[str]:
    sentences, levels = [], book.rows("from cap_ladder").dicts()
    for purpose in dict.fromkeys(row["purpose"] for row in levels if row["is_inverted"]):
        ladder = [row for row in levels if row["purpose"] == purpose]
        for cap, flag, template in (
            ("turn_cap", "more_turns_at", "From {first} to {last}, the turn caps run {caps}."),
            ("max_output_tokens", "more_output_at", "From {first} to {last}, the output caps run {caps}."),
        ):
            if lower := [row["level"] for row in ladder if row[flag]]:
                known = [row for row in ladder if row[cap] is not None]
                caps = ", ".join(str(row[cap]) for row in known)
                run = say(template, first=part(known[0]), last=known[-1]["level"], caps=caps)
                sentences.append(
                    f"{run} {say('At {levels}, the cap is below that of a lower level.', levels=text.listed(lower))}"
                )
    return sentences


def turn_caps_hit(book: Book) -> list[str]:
    rows = book.rows(f"""
        select purpose, level, turn_cap, sum(turn_cap_hits) as hits, sum(runs) as runs
        from caps where turn_cap is not null group by all having hits > 0 order by hits desc, purpose, level
        limit {_MOST}""").dicts()
    template = "At {part}, {hits} of {runs} hit the turn cap of {cap}."
    return [
        say(template, part=part(row), hits=count(row["hits"]), runs=counted(row["runs"], "run"), cap=row["turn_cap"])
        for row in rows
    ]


def suspect_changes(book: Book) -> list[str]:
    """A service's. Within an agent's session, changing back is the user's own doing."""
    rows = book.rows("""
        select epoch_us(changed_at) as began, * exclude (changed_at)
        from setting_changes semi join runs using (session_id)
        where is_revert or is_inside_trial
        order by is_inside_trial desc, began, purpose""").dicts()
    sentences = []
    for row in rows[:_MOST]:
        where = {"time": clock(book, row["began"]), "part": part(row), "change": row["change"]}
        said = (
            say("At {time}, {part} went back to earlier settings: {change}.", **where)
            if row["is_revert"]
            else say("At {time}, the settings of {part} changed: {change}.", **where)
        )
        inside = [say("That was inside the trial {trial}.", trial=row["trial"])] if row["is_inside_trial"] else []
        sentences.append(" ".join([said, *inside]))
    if rows[_MOST:]:
        sentences.append(say("Such changes in all: {count}.", count=count(len(rows))))
    return sentences


def change_caveats(book: Book) -> list[str]:
    query = "from setting_changes where agent = 'honcho' and purpose = 'recall' and level is null limit 1"
    template = (
        "Honcho's reasoning traces name no level, so without its metrics or events another level shows as a change."
    )
    return [say(template)] if book.rows(query).values else []


def costliest_purpose(book: Book) -> str | None:
    rows = book.rows("""
        select purpose, sum(equivalent_share) as share from cost_by_purpose
        group by purpose having share > 0 order by share desc, purpose""").values
    if not rows:
        return None
    return say(
        "At metered rates, {purpose} takes {share} of the cost", purpose=name(rows[0][0]), share=percent(rows[0][1])
    )


def unmetered(book: Book) -> list[str]:
    rows = book.rows("""
        select plan, sum(metered_equivalent_cost) as cost from cost_by_purpose
        where plan <> 'metered' group by plan having cost is not null order by plan""").values
    templates = {
        "flat": "Metered, the calls to flat-rate models would have cost {amount}.",
        "local": "Metered, the calls to local models would have cost {amount}.",
    }
    return [say(templates[plan], amount=money(cost)) for plan, cost in rows if plan in templates]
