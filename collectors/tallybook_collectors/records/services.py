"""A service's runs, their scores and their caps."""

from decimal import Decimal
from typing import Annotated, Any

from tallybook_collectors.records.base import Event, Instant, Record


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
