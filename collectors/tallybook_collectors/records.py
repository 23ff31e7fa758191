"""The record types, which are also the snapshot's schema and its data dictionary."""

from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal
from zlib import crc32

from msgspec import Struct

Instant = Annotated[int, "instant"]
"""Microseconds since 1970-01-01 UTC."""

SessionId = Annotated[str, "The session that it belongs to."]
Provider = Annotated[str | None, "The provider, as the agent names it."]
Model = Annotated[str | None, "The model, as the agent names it."]
ServiceTier = Annotated[str | None, "A way of serving that has its own rates, such as `fast`; null for the usual."]
CardList = Annotated[str, "The file, from its repository or from the folder above what was named."]
CardLabel = Annotated[str | None, "The heading that the group stands under."]
Purpose = Annotated[str, "`main`, or the agent's name for a side task, such as `compression`."]


def _spooled_name(column: str) -> str:
    """Rows pass to DuckDB as JSON, where the columns' own names would be half of the bytes. A clash fails at import."""
    return f"{crc32(column.encode()) % 0x8000:x}"


class Record(Struct, gc=False, omit_defaults=True, rename=_spooled_name):
    """A row of a snapshot table. The docstring states the grain."""

    table: ClassVar[str]
    unique: ClassVar[tuple[str, ...]]
    """Its key."""
    union: ClassVar[Literal["once", "keep", "replace"]]
    """What happens when two sets of rows meet. `once`: a session's event, which may have been copied to another, and
    counts where it first happened. `keep`: an earlier row stays until its source gives it anew. `replace`: given anew
    with each collection, and never kept."""
    prefer: ClassVar[str] = ""
    """SQL that puts the best row of a key first in a merge. Where a `replace` table has none, the rows must agree."""
    dated_by: ClassVar[str | None] = None
    """The column by which a row is in a period or not."""
    pinned: ClassVar[bool] = True
    """False for facts that hold only at collection time, which stay outside the fingerprint."""


class Event(Record):
    """Something that happened in a session."""

    union = "once"
    dated_by = "occurred_at"

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        """The lowest of a key stays: that of the original session, and there the one that was read last."""
        return standing, is_kept, self.occurred_at  # type: ignore[attr-defined]


class Session(Record):
    """One row per session, subagents included. With `since`, also older ones that were active after it."""

    table = "sessions"
    unique = ("session_id",)
    union = "keep"
    dated_by = "started_at"

    session_id: Annotated[str, "The agent's id for the session."]
    agent: Annotated[str, "The agent that ran it."]
    kind: Annotated[str, "`root`, `fork`, `subagent`, `continuation` or `scheduled`."]
    parent_session_id: Annotated[str | None, "The session that it came from."]
    project: Annotated[str | None, "Its repository's name, else its folder's; `~` for a home folder."]
    started_at: Annotated[Instant, "When it began."]
    is_measured: Annotated[bool | None, "Whether its replies and tool calls were read for `observations`."] = None
    checkout: Annotated[int | None, "Numbers its working tree among those of its project."] = None


class Message(Event):
    """One row per user turn, model reply or tool result. No copies or compaction summaries."""

    table = "messages"
    unique = ("message_id",)

    message_id: Annotated[str, "The agent's id for it, or one made from its session and time."]
    session_id: SessionId
    occurred_at: Annotated[Instant, "When it was first stored."]
    role: Annotated[str, "`user`, `assistant` or `tool`."]
    is_prompt: Annotated[bool, "Whether a person typed it."]


class ExtraRow(Event):
    """One row per stored row that is not a message. With `messages`, these make up `message_rows`."""

    table = "extra_rows"
    unique = ("row_id",)

    row_id: Annotated[str, "The agent's id for it, or one made from its session and time."]
    session_id: SessionId
    occurred_at: Annotated[Instant, "The time that the row carries; a copy may keep its original's."]
    kind: Annotated[str, "`copy`, `summary` (of a compaction) or `other` (the agent's bookkeeping)."]


class ToolCall(Event):
    """One row per tool call."""

    table = "tool_calls"
    unique = ("tool_call_id",)

    tool_call_id: Annotated[str, "The agent's id for it, or the reply's `message_id` and its place there."]
    session_id: SessionId
    occurred_at: Annotated[Instant, "The time of the reply that made the call."]
    tool: Annotated[str | None, "The tool's name."]
    failed: Annotated[bool | None, "Whether its result is an error; null with no result by the cutoff."]

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        return standing, self.failed is None, is_kept, self.occurred_at


class Observation(Event):
    """One row per thing measured in a reply or a tool call while collecting. `findings` is worked out from these."""

    table = "observations"
    unique = ("observation_id",)

    observation_id: Annotated[str, "The id of the reply or the tool call, and the kind."]
    session_id: SessionId
    occurred_at: Annotated[Instant, "The time of the reply, or of the tool's result."]
    message_id: Annotated[str, "The reply that said it, or made the call."]
    kind: Annotated[
        str, "`repetition_loop`, `pseudo_tool_call`, `commit_claim`, `commit` (a command) or `write` (to a file)."
    ]
    detail: Annotated[
        str | None, "The rule that matched; for a commit, `confirmed`, `succeeded`, `unclear` or `failed`."
    ] = None
    score: Annotated[int | None, "How many repeats, or imitated calls."] = None
    subject: Annotated[
        str | None,
        "The start of a commit id that was named or printed, or a hash of the file's path within the project.",
    ] = None
    began_at: Annotated[Instant | None, "The earliest that a commit command can have run."] = None


class Usage(Event):
    """One row per model call, or per part of a counter that no logged call explains."""

    table = "model_usage"
    unique = ("usage_id",)

    usage_id: Annotated[str, "The id of the reply, or one made from the session, the time and the route."]
    session_id: Annotated[str, "The session that made the call; the agent may since have deleted it."]
    occurred_at: Annotated[Instant, "When the call ended, or the time that its share was given."]
    provider: Provider
    model: Model
    purpose: Purpose
    basis: Annotated[
        str,
        "`call`; `counter` (the total is exact, the time is apportioned); or `unpinned` "
        "(apportioned from a counter that kept growing after the cutoff).",
    ]
    calls: Annotated[int, "Calls that were answered."]
    failed_calls: Annotated[int, "Calls that failed."]
    uncached_input_tokens: Annotated[int | None, "Input neither read from the cache nor written to it."]
    cache_read_tokens: Annotated[int | None, "Input read from the cache."]
    cache_write_5m_tokens: Annotated[int | None, "Input written to the cache for five minutes."]
    cache_write_1h_tokens: Annotated[int | None, "Input written to the cache for an hour."]
    output_tokens: Annotated[int | None, "Output, reasoning included."]
    reasoning_tokens: Annotated[int | None, "The part of the output that was reasoning."] = None
    latency_ms: Annotated[int | None, "How long the call took."] = None
    stop_reason: Annotated[str | None, "Why the model stopped."] = None
    service_tier: ServiceTier = None
    unsplit_input_tokens: Annotated[int | None, "Input of which the cached part is unknown."] = None
    error: Annotated[str | None, "How it failed: `timeout`, `rate_limit`, `overloaded`, `cancelled` or `other`."] = None
    requested_model: Annotated[str | None, "The model that was asked for, where that is recorded apart."] = None
    max_output_tokens: Annotated[int | None, "The cap on its output."] = None
    effort: Annotated[str | None, "The reasoning effort that was asked for."] = None
    thinking_budget_tokens: Annotated[int | None, "The tokens allowed for thinking; 0 where it was off."] = None
    level: Annotated[str | None, "The service's own level of work, such as Honcho's `minimal` to `max`."] = None
    agent: Annotated[str | None, "The agent that made the call."] = None  # filled in for the collector
    region: Annotated[str | None, "Where inference was kept, if that has its own rates: `us`."] = None
    web_searches: Annotated[int | None, "Searches that the provider ran for it, and charges for."] = None
    missing_output_tokens: Annotated[
        int | None, "Where the stored output is a placeholder, how much more its text suggests; else null."
    ] = None

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        gaps = self.model is None, self.level is None, self.effort is None and self.thinking_budget_tokens is None
        output = -1 if self.output_tokens is None else self.output_tokens
        missing = self.missing_output_tokens is not None, -(self.missing_output_tokens or 0)
        return -output, standing, missing, self.unsplit_input_tokens is not None, gaps, is_kept, self.occurred_at


class Run(Event):
    """One row per run of a service that was traced. A run is a session, which has its start."""

    table = "runs"
    unique = ("session_id",)

    session_id: Annotated[str, "Its session."]
    occurred_at: Annotated[Instant, "When it ended."]
    purpose: Annotated[str, "What it was for: its agent's name, or `main`."]
    level: Annotated[str | None, "The service's own level of work."]
    timing: Annotated[str, "`whole`; `calls`, where only those are timed and it may not have ended; or `none`."]
    error: Annotated[str | None, "How it failed, where that is recorded apart from its calls."] = None
    conversation_id: Annotated[str | None, "The application's id for it, which several runs may share."] = None
    trace_id: Annotated[str | None, "Its OpenTelemetry trace."] = None
    trial: Annotated[str | None, "The label that its spans give it."] = None
    turns: Annotated[int | None, "The service's own count of its turns."] = None
    knows_effort: Annotated[bool | None, "Whether a null effort on its calls means unset; null if unclear."] = None
    origin: Annotated[str | None, "The fullest of Honcho's outputs that has it: `events`, `trace` or `metrics`."] = None
    input_tokens: Annotated[int | None, "Honcho's own total, by which its outputs are joined."] = None
    output_tokens: Annotated[int | None, "Likewise."] = None

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        timing, effort = (self.timing != "whole", self.timing), (self.knows_effort is None, not self.knows_effort)
        gaps = self.purpose == "embedding", timing, effort, self.level is None
        return gaps, -self.occurred_at, is_kept, self.trace_id is None, self.trace_id


class Score(Event):
    """One row per evaluation event, and one per run that was given a typed score or label."""

    table = "scores"
    unique = ("score_id",)

    score_id: Annotated[str, "Made from its run, its name and its time."]
    session_id: Annotated[str, "The run that was judged."]
    occurred_at: Annotated[Instant, "The event's time; for a typed one, the run's end."]
    source: Annotated[str, "`event` or `typed`."]
    name: Annotated[str | None, "What an event measures."] = None
    score: Annotated[Decimal | None, "The score; a pass alone is 1, and a fail 0."] = None
    is_correct: Annotated[bool | None, "Whether an event's label is a pass or a fail."] = None
    trial: Annotated[str | None, "The label that was typed."] = None

    def rank(self, standing: object, is_kept: bool) -> tuple[Any, ...]:
        return is_kept, self.score is None, self.score, self.is_correct is None, self.is_correct


class TurnCap(Record):
    """One row per purpose or level to which `tallybook.toml` gave a turn cap."""

    table = "turn_caps"
    unique = ("purpose", "level")
    union = "replace"

    purpose: Annotated[str | None, "In lower case; null for any."]
    level: Annotated[str | None, "Likewise."]
    turn_cap: Annotated[int, "The most turns that a run may take."]
    place: Annotated[int, "Its place in the file, which orders levels that have names of their own."]


class ModelPlan(Record):
    """One row per model in use and date from which `prices.csv` says how it is paid for."""

    table = "model_plans"
    unique = ("provider", "model", "valid_from")
    union = "replace"

    provider: Provider
    model: Model
    valid_from: Annotated[Instant, "From when; 1970 for always."]
    plan: Annotated[str, "`flat`, `local` or `metered`."]


class Commit(Record):
    """One row per commit."""

    table = "commits"
    unique = ("sha",)
    union = "keep"
    prefer = "insertions is null, repo, insertions"
    dated_by = "committed_at"

    repo: Annotated[str, "Its repository's project; the first by name where several hold the commit."]
    sha: Annotated[str, "The commit's id."]
    committed_at: Annotated[Instant, "Committer time, which decides its day."]
    authored_at: Annotated[Instant | None, "Author time."]
    insertions: Annotated[int | None, "Lines added; 0 for a merge, null where the clone cannot tell."]
    deletions: Annotated[int | None, "Lines removed, likewise."]


class CardCount(Record):
    """One row per group of cards that git held at the cutoff, and per file and day on which its totals changed."""

    table = "card_counts"
    unique = ("count_id",)
    union = "replace"

    count_id: Annotated[str, "The list, and the group's place or the time."]
    list: CardList
    place: Annotated[int | None, "The group's place in its file; null for a file's totals."]
    label: CardLabel
    cards: Annotated[int, "Checkboxes."]
    done: Annotated[int, "Those that are ticked."]
    counted_at: Annotated[Instant, "The time of the commit that left it so."]
    is_current: Annotated[bool, "True for a group at the cutoff, and false for a file's totals."]


class LooseCardCount(Record):
    """One row per group of cards in a file that git does not track."""

    table = "loose_card_counts"
    unique = ("count_id",)
    union = "replace"
    pinned = False

    count_id: Annotated[str, "The list, and the group's place."]
    list: CardList
    place: Annotated[int, "The group's place in its file."]
    label: CardLabel
    cards: Annotated[int, "Checkboxes."]
    done: Annotated[int, "Those that are ticked."]


class BillLine(Record):
    """One row per line of a bill."""

    table = "billing"
    unique = ("line_id",)
    union = "replace"

    line_id: Annotated[str, "The line's days or times, and its place among the lines for those."]
    period_start: Annotated[Instant, "The start of its first day or its hour, or its time."]
    period_end: Annotated[Instant, "The end of that, exclusive; a microsecond later for a time."]
    timezone: Annotated[str, "The zone of those days, or their offset such as `+08:00`."]
    amount: Annotated[Decimal, "The charge; negative for a refund."]
    currency: Annotated[str, "A three-letter code."]
    category: Annotated[str | None, "A token category, another kind of charge, or null for plain usage."]
    provider: Annotated[str | None, "The provider that the line names."]
    model: Annotated[str | None, "The model that the line names."]
    key: Annotated[str | None, "`key-1`, `key-2` and so on, in place of what was typed."]
    export: Annotated[str | None, "The layout of the export that it came from; null for a typed bill."] = None


class BillTokens(Record):
    """One row per model and day or hour for which an export has tokens; for single requests, per quarter hour."""

    table = "bill_tokens"
    unique = ("line_id",)
    union = "replace"
    prefer = "output_tokens desc, uncached_input_tokens desc, cache_read_tokens desc, cache_write_tokens desc"

    line_id: Annotated[str, "Its times, provider and model."]
    period_start: Annotated[Instant, "The start of its day or hour, or the time of its first request."]
    period_end: Annotated[Instant, "The end of that, exclusive; a microsecond later for requests."]
    timezone: Annotated[str, "The zone of those days, or their offset."]
    provider: Annotated[str | None, "The provider whose export it is."]
    model: Annotated[str | None, "The model, as the export names it."]
    uncached_input_tokens: Annotated[int | None, "Input neither read from the cache nor written to it."]
    cache_read_tokens: Annotated[int | None, "Input read from the cache."]
    cache_write_tokens: Annotated[int | None, "Input written to the cache."]
    output_tokens: Annotated[int | None, "Output."]


class ExchangeRate(Record):
    """One row per currency that the user gave a rate for. The views show its amounts in USD."""

    table = "exchange_rates"
    unique = ("currency",)
    union = "replace"

    currency: Annotated[str, "A three-letter code."]
    units: Annotated[int, "So many of it are worth `dollars`."]
    dollars: Annotated[int, "In USD."]


class Price(Record):
    """One row per rate used, in USD per million tokens."""

    table = "prices"
    unique = ("provider", "model", "service_tier", "region", "valid_from", "min_input_tokens")
    union = "replace"

    provider: Provider
    model: Model
    valid_from: Annotated[Instant, "The start of the time that this row prices."]
    valid_to: Annotated[Instant, "Its end, exclusive."]
    min_input_tokens: Annotated[int, "The tier: the smallest whole input of one call that it covers."]
    max_input_tokens: Annotated[int | None, "The largest; null for no limit."]
    input: Annotated[Decimal, "The rate for uncached input."]
    cached_input: Annotated[Decimal, "The rate for cache reads."]
    cache_write_5m: Annotated[Decimal, "The rate for five-minute cache writes."]
    cache_write_1h: Annotated[Decimal, "The rate for one-hour cache writes."]
    output: Annotated[Decimal, "The rate for output."]
    source: Annotated[str, "Where the rate came from."]
    service_tier: ServiceTier = None
    region: Annotated[str | None, "The region of the calls that it prices; null for any that name none."] = None
    web_search: Annotated[Decimal | None, "The fee for one search, in USD."] = None


class UtcOffset(Record):
    """One row per offset from UTC that the snapshot's zone had in the period. These decide the days."""

    table = "utc_offsets"
    unique = ("valid_from",)
    union = "replace"

    valid_from: Annotated[Instant, "When it came into force, or the start of the time covered."]
    offset_seconds: Annotated[int, "Local time minus UTC."]


class MessageCounter(Record):
    """One row per session for which the agent keeps a count of messages."""

    table = "message_counters"
    unique = ("session_id",)
    union = "keep"
    pinned = False

    session_id: SessionId
    message_count: Annotated[int, "The agent's own count."]
    rows_outside: Annotated[int, "The session's stored rows that fall outside the snapshot's period."]


class TokenCounter(Record):
    """One row per token counter that the agent keeps, with whatever it has gained since the cutoff."""

    table = "token_counters"
    unique = ("session_id", "provider", "model", "purpose")
    union = "keep"
    pinned = False

    session_id: SessionId
    provider: Provider
    model: Model
    purpose: Purpose
    first_seen_at: Annotated[Instant | None, "Its first call; null where it may mix several models."]
    last_seen_at: Annotated[Instant | None, "Its latest call, likewise."]
    calls: Annotated[int, "Calls counted."]
    uncached_input_tokens: Annotated[int, "Input neither read from the cache nor written to it."]
    cache_read_tokens: Annotated[int, "Input read from the cache."]
    cache_write_tokens: Annotated[int, "Input written to the cache."]
    output_tokens: Annotated[int, "Output, reasoning included."]
    reasoning_tokens: Annotated[int, "The part of the output that was reasoning."]


class SessionSource(Record):
    """One row per session and store that held it."""

    table = "session_sources"
    unique = ("session_id", "place")
    union = "keep"
    pinned = False

    session_id: SessionId
    place: Annotated[str, "The store, as the manifest's `sources` list it: a hash of its kind and path."]


class CommitState(Record):
    """One row per commit."""

    table = "commit_states"
    unique = ("sha",)
    union = "keep"
    prefer = "pushed desc nulls last"
    pinned = False

    sha: Annotated[str, "The commit's id."]
    pushed: Annotated[bool | None, "Whether a remote-tracking branch holds it; null without a remote."]


class OtherCommit(Record):
    """One row per commit of the period that is only on another branch or in a reflog. These can clear a claim."""

    table = "other_commits"
    unique = ("repo", "sha")
    union = "keep"
    prefer = "committed_at"
    dated_by = "authored_at"
    pinned = False

    repo: Annotated[str, "Its repository's project."]
    sha: Annotated[str, "The commit's id."]
    committed_at: Annotated[Instant, "Committer time."]
    authored_at: Annotated[Instant, "Author time."]


class Repository(Record):
    """One row per repository, or per revision of one, that was read."""

    table = "repositories"
    unique = ("repo", "tip")
    union = "keep"
    prefer = "is_shallow, has_remote desc, merged_later desc"
    pinned = False

    repo: Annotated[str, "Its project."]
    tip: Annotated[str | None, "The commit that it was read from; null with none before the cutoff."]
    is_shallow: Annotated[bool, "Whether the clone lacks older history."]
    has_remote: Annotated[bool, "Whether it can tell what was pushed."]
    merged_later: Annotated[int, "Commits made in the period that joined HEAD only after the cutoff."]


RECORD_TYPES: tuple[type[Record], ...] = (
    Session,
    *Event.__subclasses__(),
    *(record for record in Record.__subclasses__() if record not in (Session, Event)),
)
