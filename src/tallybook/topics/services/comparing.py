"""Two trials, side by side."""

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.scope import match_names
from tallybook.query.book import Book, Rows
from tallybook.topics.services.wording import MEASURE_TITLES, measure_forms, signed
from tallybook_collectors.base import InputError
from tallybook_collectors.common.sql import literal


def compared(book: Book, first: str, second: str) -> Rows:
    """Their rows of `trial_comparisons`. Names are taken in any case. Raises InputError for one that no trial has."""
    known = [trial for (trial,) in book.rows("select trial from trials").values]
    try:
        a, b = (match_names("trial", [wanted], known)[0] for wanted in (first, second))
    except InputError as error:
        raise InputError(str(error).replace("--trial", "--compare", 1)) from None
    rows = book.rows(f"from trial_comparisons where trial_a = {literal(a)} and trial_b = {literal(b)}")
    if not rows.values:
        fault = "both names are one trial's" if a == b else "only the 200 largest trials are compared"
        raise InputError(f"--compare: {fault}.\nName two that tallybook trials lists.")
    return rows


def thinking_pairs(book: Book, most: int = 3) -> list[tuple[str, str]]:
    """Trials that differ in effort or thinking budget alone, the one with less first."""
    query = f"""
        select trial_a, trial_b
        from trial_comparisons
        inner join trials as a on trial_a = a.trial
        inner join trials as b on trial_b = b.trial
        where measure = 'score'
            and only_thinking_differs
            and not (a.is_mixed or b.is_mixed)
            and (coalesce(a.thinking_budget_tokens, -1), coalesce(level_rank(a.effort), 0), a.trial)
                < (coalesce(b.thinking_budget_tokens, -1), coalesce(level_rank(b.effort), 0), b.trial)
        order by trial_comparisons.too_few, difference is null, a.first_at, trial_a, trial_b
        limit {most}"""
    return [(a, b) for a, b in book.rows(query).values]


def verdict(book: Book, rows: Rows) -> str:
    """Without a full stop, to serve as a title too."""
    measures, forms = rows.dicts(), measure_forms(book)
    names = {"a": text.inert(measures[0]["trial_a"]), "b": text.inert(measures[0]["trial_b"])}
    if measures[0]["too_few"]:
        return say("There are too few runs to tell {b} from {a}", **names)
    clear = [
        f"{translated(MEASURE_TITLES[row['measure']]).lower()} {signed(row['difference'], forms[row['measure']])}"
        for row in measures
        if row["is_clear"]
    ]
    if not clear:
        return say("These runs show no clear difference between {a} and {b}", **names)
    return say("Against {a}, {b} clearly differs: {measures}", measures=text.listed(clear), **names)
