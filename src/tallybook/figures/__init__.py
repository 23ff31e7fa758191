"""Figures fit to publish. Each is a matplotlib `Figure` that knows its data and its alt text."""

from tallybook.figures.cards import cards_and_sessions, cards_by_group
from tallybook.figures.chart import Chart
from tallybook.figures.days import billed_and_estimated, day_by_day, tokens_by_day
from tallybook.figures.health import errors_by_concurrency, finding_rates, sessions_at_once
from tallybook.figures.parts import bars, cache_saving, cache_shares, gaps
from tallybook.figures.work import hour_of_day, shares, subagent_share, tool_failures

__all__ = [
    "Chart",
    "bars",
    "billed_and_estimated",
    "cache_saving",
    "cache_shares",
    "cards_and_sessions",
    "cards_by_group",
    "day_by_day",
    "errors_by_concurrency",
    "finding_rates",
    "gaps",
    "hour_of_day",
    "sessions_at_once",
    "shares",
    "subagent_share",
    "tokens_by_day",
    "tool_failures",
]
