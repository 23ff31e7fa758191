"""The headline columns of a service's views."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from tallybook.basics import text
from tallybook.basics.language import say, translated
from tallybook.basics.text import count, money, percent, seconds, unit_cost
from tallybook.display.table import Stacked, Table
from tallybook.query.book import Book
from tallybook.topics.services import comparing
from tallybook.topics.services import sentences as service
from tallybook.topics.services.wording import (
    MEASURE_TITLES,
    PLAN_LABELS,
    STATUS_LABELS,
    Row,
    clock,
    interval,
    measure_forms,
    name,
    part,
    score_form,
    signed,
)
from tallybook.topics.usage import sentences as usage

_MAX_ROWS = 60
_NO_RUNS = "The snapshot has no runs. Collect a service's traces with --otel or --honcho."

_Columns = Sequence[tuple[str, Callable[[Row], str]]]


def _table(
    rows: Sequence[Row],
    columns: _Columns,
    notes: Iterable[str] = (),
    words: int = 1,
    names: int = 0,
    most: int = _MAX_ROWS,
) -> Table:
    """The first `words` columns hold text, and the others figures."""
    body = [[shown(row) for _, shown in columns] for row in rows[:most]]
    more = [say("The first {some} of {all} rows.", some=most, all=count(len(rows)))] if rows[most:] else []
    numeric = [place >= words for place in range(len(columns))]
    return Table([translated(title) for title, _ in columns], body, numeric, [], [*more, *notes], names)


def _of(column: str, shown: Callable[..., str] = count) -> Callable[[Row], str]:
    return lambda row: shown(row[column])


def _trial(row: Row) -> str:
    return name(row["trial"]) + ("*" if row["too_few"] else "")


def _tokens(value: float | None) -> str:
    return text.compact(None if value is None else round(value))


def _tenths(value: float | None) -> str:
    return text.UNKNOWN if value is None else f"{value:,.1f}"


def trials(book: Book) -> Table:
    rows, score = book.rows("from trials").dicts(), score_form(book)
    columns: _Columns = [
        ("Trial", _trial),
        ("Runs", _of("runs")),
        ("Score", _of("score", score)),
        ("95% interval", lambda row: interval(row["score_low"], row["score_high"], score)),
        ("Cost per run", _of("cost_per_run", unit_cost)),
        ("Per correct", _of("cost_per_correct_answer", unit_cost)),
        ("Median", _of("median_latency_ms", seconds)),
        ("p95", _of("p95_latency_ms", seconds)),
        *((title, _of(title.lower())) for title in ("Timeouts", "Errors") if any(row[title.lower()] for row in rows)),
    ]
    if not rows:
        return _table(rows, columns, [_NO_RUNS])
    key = say("Median and p95 are the latency of whole runs. Costs are at metered rates.")
    more = say("For turns, tokens, the cache and the interval of the cost: tallybook trials --format csv")
    table = _table(rows, columns, [key, *service.trial_caveats(book), *_frontiers(rows), more]).without_empty_columns()
    table.spare = [title for title in map(translated, ("Per correct", "p95")) if title in table.header]
    return table


def _frontiers(rows: Sequence[Row]) -> list[str]:
    templates = {
        "on_cost_frontier": "On the frontier of cost and score: {trials}.",
        "on_latency_frontier": "On the frontier of latency and score: {trials}.",
    }
    named = {template: [_trial(row) for row in rows if row[column]] for column, template in templates.items()}
    return [say(template, trials=text.first_few(names, 8)) for template, names in named.items() if names]


def comparison(book: Book, first: str | None = None, second: str | None = None) -> Table:
    """Without names, of the first two trials that differ in effort or thinking budget alone."""
    pairs = [(first, second)] if first and second else comparing.thinking_pairs(book, 1)
    if not pairs:
        return _table([], [("Measure", str)], [say("No two trials differ in effort or thinking alone.")])
    compared, forms = comparing.compared(book, *pairs[0]), measure_forms(book)
    rows = compared.dicts()

    def gap(column: str) -> Callable[[Row], str]:
        return lambda row: signed(row[column], forms[row["measure"]])

    columns: _Columns = [
        ("Measure", lambda row: translated(MEASURE_TITLES[row["measure"]])),
        ("A", lambda row: forms[row["measure"]](row["value_a"])),
        ("B", lambda row: forms[row["measure"]](row["value_b"])),
        ("B − A", gap("difference")),
        ("At least", gap("difference_low")),
        ("At most", gap("difference_high")),
    ]
    key = say("A is {a}, and B is {b}. The bounds are a 95% interval.", a=rows[0]["trial_a"], b=rows[0]["trial_b"])
    return _table(rows, columns, [key, f"{comparing.verdict(book, compared)}."])


def trial_latency(book: Book) -> Table:
    def band(row: Row) -> str:
        low, high = row["from_input_tokens"], row["below_input_tokens"]
        return (
            say("unknown") if low is None else f"{low // 1000}k+" if high is None else f"{low // 1000}–{high // 1000}k"
        )

    columns: _Columns = [
        ("Trial", _of("trial", name)),
        ("Input", band),
        ("Runs", _of("runs")),
        ("Timed out", _of("timed_out_runs")),
        ("Median", _of("median_latency_ms", seconds)),
        ("p95", _of("p95_latency_ms", seconds)),
    ]
    rows = book.rows("from trial_latency").dicts()
    return _table(rows, columns, service.slow_under_load(book) if rows else [_NO_RUNS])


def run_totals(book: Book) -> Table:
    score = score_form(book)
    columns: _Columns = [
        ("Run", lambda row: name(row["conversation_id"] or row["trace_id"] or row["session_id"])),
        ("Began", lambda row: clock(book, row["began"], "seconds")),
        ("Trial", lambda row: name(row["trial"] or row["purpose"])),
        ("Latency", _of("latency_ms", seconds)),
        ("Score", _of("score", score)),
        ("Error", lambda row: text.inert(row["error"] or "")),
    ]
    rows = book.rows("select epoch_us(started_at) as began, * exclude (started_at) from run_totals").dicts()
    return _table(rows, columns, [] if rows else [_NO_RUNS], words=3, names=2, most=len(rows))


def cache_health(book: Book) -> Table:
    columns: _Columns = [
        ("Model", _of("model", name)),
        ("Cache", lambda row: translated(STATUS_LABELS[row["status"]])),
        ("Repeats", _of("repeats")),
        ("Hits", _of("hits")),
        ("Cached", _of("cached_input_share", percent)),
        ("Written", _of("cache_write_tokens", _tokens)),
        ("Lost, at most", _of("lost_cost", money)),
    ]
    key = say("A repeat is a large input soon after one of its size, and a hit is a repeat that read the cache.")
    rows = book.rows("from cache_health").dicts()
    notes = [key, say("Cached is a share of all of a model's input, repeats or not.")]
    if any(row["lost_cost"] and not row["is_broken"] for row in rows):
        notes.append(say("A cache that is not broken can still miss some repeats, and lose money on those."))
    return _table(rows, columns, [*notes, *service.broken_caches(book), *service.unknown_caches(book)], words=2)


def caps(book: Book) -> Stacked:
    rows = book.rows("from caps").dicts()
    alike = Counter((row["model"], part(row)) for row in rows)

    def title(row: Row) -> str:
        cap = f" cap={row['max_output_tokens'] or 'unset'}" if alike[row["model"], part(row)] > 1 else ""
        return f"{name(row['model'])}{cap} ({part(row)})"

    first: _Columns = [("Model", title)]
    output: _Columns = [
        ("Replies", _of("calls")),
        ("Output cap", _of("max_output_tokens")),
        ("Median", _of("median_output_tokens")),
        ("Most", _of("largest_output_tokens")),
        ("Cut", _of("cut_replies")),
        ("Cost of those", _of("cut_cost", money)),
    ]
    turns: _Columns = [
        ("Runs", _of("runs")),
        ("Turn cap", _of("turn_cap")),
        ("Median", _of("median_turns", _tenths)),
        ("Most", _of("most_turns")),
        ("Hit the cap", _of("turn_cap_hits")),
    ]
    traced = [row for row in rows if row["runs"]]
    notes = [*service.inverted_caps(book), *service.turn_caps_hit(book)]
    if any(row["turn_cap"] is None for row in traced):
        notes.insert(0, say("Traces record no turn cap, so one that tallybook.toml does not give is unknown."))
    if any(row["runs"] > row["calls"] for row in traced):
        template = (
            "A run counts under the model that it asked for, even if it failed with no turn or a fallback replied."
        )
        notes.insert(0, say(template))
    below = _table(traced, [*first, *turns], notes) if traced else None
    answered = [row for row in rows if row["calls"]]
    return Stacked(**vars(_table(answered, [*first, *output], service.cut_replies(book))), below=below)


def setting_changes(book: Book) -> Table:
    def change(row: Row) -> str:
        marks = [say("back")] * row["is_revert"] + [say("inside a trial")] * row["is_inside_trial"]
        return text.inert(row["change"]) + (f" ({', '.join(marks)})" if marks else "")

    rows = book.rows("select epoch_us(changed_at) as began, * exclude (changed_at) from setting_changes").dicts()
    columns: _Columns = [("When", lambda row: clock(book, row["began"])), ("Purpose", part), ("Change", change)]
    notes = [*service.suspect_changes(book), *service.change_caveats(book)]
    return _table(rows, columns, notes if rows else [say("No setting changed.")], words=3, names=2)


def cost_by_purpose(book: Book) -> Table:
    columns: _Columns = [
        ("Purpose", _of("purpose", name)),
        ("Plan", lambda row: translated(PLAN_LABELS.get(row["plan"], ""))),
        ("Calls", _of("calls")),
        ("Input", _of("input_tokens", _tokens)),
        ("Output", _of("output_tokens", _tokens)),
        ("Metered part", _of("estimated_cost", money)),
        ("Estimated", _of("metered_equivalent_cost", money)),
    ]
    notes = [*service.unmetered(book), *usage.unpriced(book), *usage.unsplit(book)]
    table = _table(book.rows("from cost_by_purpose").dicts(), columns, notes, words=2)
    sums = ("calls", "input_tokens", "output_tokens", "estimated_cost", "metered_equivalent_cost")
    total = book.row(f"select {', '.join(f'sum({column}) as {column}' for column in sums)} from cost_by_purpose")
    table.totals = [[say("Total"), "", *(shown(total) for _, shown in columns[2:])]]
    return table


HEADLINES: dict[str, Callable[[Book], Table]] = {
    table.__name__: table
    for table in (run_totals, trials, trial_latency, cache_health, caps, setting_changes, cost_by_purpose)
}


def demo_tables(book: Book) -> dict[str, Table]:
    return {
        "Which model to run": trials(book),
        "Whether the cache works": cache_health(book),
        "What the caps cut": caps(book),
        "When the settings changed": setting_changes(book),
        "Cost by purpose": cost_by_purpose(book),
    }
