"""Sentences worked out from a snapshot. Each is said only where the data supports it."""

from datetime import date

from tallybook import text
from tallybook.book import Book, Rows
from tallybook.text import count, counted, money, percent

MEASURES = {"sessions": "session", "messages": "message", "tool_calls": "tool call", "commits": "commit"}


def activity(book: Book) -> list[str]:
    totals, days = book.row("from totals"), book.rows("from daily")
    if not days.values:
        return ["Nothing happened before the cutoff."]
    counts = [counted(totals[name], noun) for name, noun in MEASURES.items() if totals[name] is not None]
    span = f"{counted(len(days.values), 'day')}, {days.values[0][0]} to {days.values[-1][0]}"
    sentences = [f"The snapshot covers {span}{f': {text.listed(counts)}' if counts else ''}."]
    if totals["billed_cost"] is not None:
        sentences.append(f"The bill for those days is {money(totals['billed_cost'], totals['billed_currency'])}.")
    return sentences + [f"{finding}." for finding, _ in filter(None, [concentration(days)])]


def concentration(days: Rows) -> tuple[str, list[date]] | None:
    """How much of the work fell on the busiest day or two, by the first measure that has any, and those days."""
    rows = days.dicts()
    verbs = {"sessions": "began", "messages": "were written", "commits": "were made"}
    measure = next((name for name in verbs if any(row[name] for row in rows)), None)
    if measure is None:
        return None
    active = sorted((row for row in rows if row[measure]), key=lambda row: -row[measure])
    top = active[: 2 if len(active) > 4 else 1]
    whole = sum(row[measure] for row in active)
    verb = verbs[measure].replace("were", "was") if whole == 1 else verbs[measure]
    if len(active) > len(top) and active[len(top)][measure] == top[-1][measure]:  # no day stands out
        return f"{counted(whole, MEASURES[measure])} {verb} on {counted(len(active), 'day')}", []
    share, busiest = percent(sum(row[measure] for row in top) / whole), sorted(row["day"] for row in top)
    with_year = rows[0]["day"].year != rows[-1]["day"].year
    part = f"{share} of {measure}" if len(active) > 1 else counted(whole, MEASURES[measure])
    return f"{part} {verb} on {text.day_list(busiest, with_year)}", busiest


def daily_footnotes(book: Book, has_unknowns: bool = True) -> list[str]:
    days, every = book.rows("from stg_periods").dicts(), book.scope.every
    notes = []
    if any(row["partial"] for row in days):
        whole = every == "day" and any(row["partial"] and row["billed_cost"] is not None for row in days)
        notes.append(f"* Only part of this {every} is in the period{'; its bill is kept whole' if whole else ''}.")
    shown = (*MEASURES, "billed_cost", "estimated_cost")
    if has_unknowns and any(row[name] is None for row in days for name in shown):
        notes.append(f'"{text.UNKNOWN}" is unknown, not zero: no bill, no price, or a source not collected.')
    if unpushed := [row for row in days if row["unpushed_commits"]]:
        dates = sorted({str(row["day"]) for row in unpushed})
        when = f" ({', '.join(dates)})" if len(dates) <= 3 and every in ("hour", "day") else ""
        notes.append(f"Not pushed: {counted(sum(row['unpushed_commits'] for row in unpushed), 'commit')}{when}.")
    bills = book.rows("""
        select billed_currency, sum(billed_cost), count(*) filter (billed_is_spread)
        from daily_money group by billed_currency order by billed_currency""").values
    if len(bills) > 1:
        sums = text.listed([money(amount, currency) for currency, amount, _ in bills])
        notes.append(f"Billed: {sums}. Currencies are not added together; the view daily_money has each by day.")
    if any(spread for _, _, spread in bills):
        notes.append("A charge for a range of days is spread evenly over them.")
    return [*notes, *unpriced(book), *limits(book)]


def unpriced(book: Book) -> list[str]:
    rows = book.rows("""
        select coalesce(model, '(unnamed)'), sum(unpriced_tokens) as tokens
        from stg_usage_days
        group by model
        having tokens > 0
        order by sum(input_tokens + output_tokens) desc, model""").values
    if not rows:
        return []
    names = [name for name, _ in rows[:5]] + ([f"{len(rows) - 5} more"] if len(rows) > 5 else [])
    tokens = counted(sum(tokens for _, tokens in rows), "token")
    return [f"Estimates leave out {tokens} with no price, on {text.listed(names)}."]


def price_hint(book: Book) -> list[str]:
    hint = "To price a model, put its rates in prices.csv and collect with --prices."
    return [hint] if book.row("from stg_sums")["unpriced_tokens"] else []


def limits(book: Book) -> list[str]:
    """What keeps a figure from being exact or repeatable."""
    notes = []
    if unpinned := book.row("from stg_sums")["unpinned_tokens"]:
        notes.append(
            f"Not pinned: {counted(unpinned, 'token')}, a share of counters that kept growing after the cutoff."
        )
    if shallow := book.rows("select distinct repo from repositories where is_shallow order by repo").values:
        notes.append(
            f"Older commits are missing from the shallow clone of {text.listed([name for (name,) in shallow])}."
        )
    return notes + [str(skipped) for skipped in book.manifest.skipped]


def split_basis(book: Book) -> list[str]:
    row = book.row("select basis, note, sum(cost) over () as cost from cache_split limit 1")
    basis = "unknown" if row["cost"] is None else text.BASIS_LABELS[row["basis"]]
    return [" ".join(filter(None, [f"Costs are {basis}.", row["note"]]))]


def cache_effect(book: Book) -> list[str]:
    totals = book.row("from totals")
    sentences = []
    if totals["cached_input_share"] is not None:
        sentences.append(f"{percent(totals['cached_input_share'])} of all input was read from the cache.")
    if totals["no_cache_multiple"] is not None:
        without, currency = totals["cost_without_cache"], totals["split_currency"]
        saved = without - totals["cost_with_cache"]
        effect = (
            f"saved {money(saved, currency)}" if saved >= 0 else f"cost {money(-saved, currency)} more than it saved"
        )
        sentences.append(
            f"Without a cache it would have cost {money(without, currency)}, "
            f"{text.multiple(totals['no_cache_multiple'])} as much: the cache {effect}."
        )
    return sentences


def token_mix(book: Book) -> list[str]:
    totals = book.row("from totals")
    read, written = totals["input_tokens"], totals["output_tokens"]
    if not read or not written:
        return ["The snapshot holds no token counts."]
    ratio = f"{read / written:,.{0 if read >= 10 * written else 1}f} to 1"
    return [f"The models read {count(read)} tokens and wrote {count(written)}: {ratio}."]


def leaders(book: Book) -> list[str]:
    """The agent, the model and the project with the most tokens, where there is a choice."""
    sentences = []
    for part, view in {"agent": "agents", "model": "models", "project": "projects"}.items():
        rows = book.rows(f"""
            select {part}, (input_tokens + output_tokens) / sum(input_tokens + output_tokens) over () as share
            from {view} where input_tokens + output_tokens > 0 order by share desc, {part}""").values
        names = [name or text.UNNAMED for name, _ in rows]
        if len(rows) == 1:
            sentences.append(f"The only {part} with any tokens is {names[0]}.")
        elif rows and rows[0][1] > rows[1][1]:
            sentences.append(f"Of {counted(len(rows), part)}, {names[0]} has the most tokens: {percent(rows[0][1])}.")
    return sentences


def bill_against_estimate(book: Book) -> list[str]:
    pairs = book.rows("from reconciliation where name = 'billed_vs_estimated'").dicts()
    return [
        f"The bill for usage is {money(pair['left_value'], pair['unit'])}. "
        + (
            "There is no estimate to set beside it."
            if pair["right_value"] is None
            else f"At list prices, the tokens of the billed days come to {money(pair['right_value'])}."
        )
        for pair in pairs
    ] or ["The snapshot has no bill for usage."]


def provenance(book: Book) -> list[str]:
    kinds = [source.kind for source in book.manifest.sources]
    compared, apart = book.rows("select count(gap), count(*) filter (gap <> 0) from reconciliation").values[0]
    verb = "does" if apart == 1 else "do"
    return [
        f"The sources are {text.listed(kinds)}, with {book.period}.",
        f"Of {counted(compared, 'pair')} of figures that ought to agree, {apart} {verb} not.",
        *limits(book),
    ]
