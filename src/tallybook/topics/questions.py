"""The question that each view answers."""

from tallybook.query.book import Rows
from tallybook.query.views import grain, user_views
from tallybook.snapshot.schema import TABLES

_QUESTIONS = {
    "agents": "Which agent did the work?",
    "bill_by_day": "On which days is the bill not the estimate?",
    "bill_by_kind": "For which kinds of token is the bill not the estimate?",
    "bill_by_model": "For which models is the bill not the estimate?",
    "bill_by_tokens": "Did the provider count the same tokens?",
    "branches": "What did each branch cost?",
    "cache_health": "Does each model's cache work?",
    "cache_lifetimes": "Would the other cache lifetime have cost less?",
    "cache_misses": "Where was the cache lost, and why?",
    "cache_split": "Which kinds of token took the money?",
    "cap_ladder": "Does a higher level get a higher cap?",
    "caps": "Which caps were reached?",
    "cards": "When was each task card opened and done?",
    "cards_by_day": "How many task cards were done each day?",
    "commit_sessions": "Which session made each commit?",
    "concurrency": "How many sessions ran at once?",
    "context_costs": "What fills the context, and what does that cost?",
    "copilot_charges": "How many requests and credits did Copilot count?",
    "cost_by_purpose": "What did a service spend its money on?",
    "daily": "What happened each day, and what did it cost?",
    "daily_money": "What was billed each day?",
    "errors_by_concurrency": "Do more calls fail when more sessions run?",
    "finding_rates": "In which sessions do agents break down most?",
    "findings": "Where did an agent break down?",
    "flat_plans": "Was a flat plan worth its price?",
    "hours_of_day": "At what hours is the work done?",
    "limit_stops": "When did a plan's limit stop work?",
    "mcp_server_costs": "What do each MCP server's results cost?",
    "models": "Which models were used, and what did each cost?",
    "people": "Whose work cost most?",
    "priced_usage": "What did each model call cost?",
    "projects": "Which project cost most?",
    "reconciliation": "What does not add up?",
    "run_totals": "What did each run of a service take?",
    "session_allocations": "What is each session's share of the bill?",
    "session_costs": "Which session cost most, with its subagents?",
    "session_health": "How did each session go?",
    "session_totals": "What did each session or subagent cost by itself?",
    "session_turns": "What did each prompt go on to cost?",
    "setting_changes": "When did a service's settings change?",
    "skill_costs": "What do each skill's instructions cost?",
    "startup_context": "How large is the context before any work?",
    "subagent_costs": "What does each type of subagent cost?",
    "tools": "Which tools are used, and which fail?",
    "totals": "What does it all come to?",
    "trial_comparisons": "How does one trial differ from another?",
    "trial_latency": "Does a longer input make a trial slower?",
    "trials": "Which model and settings did best?",
    "unattended_spend": "What did the work cost with nobody there?",
    "unit_costs": "What did a session, a message or a commit cost?",
}


def view_questions() -> Rows:
    """A view without a question says what its rows are."""
    return Rows(["view", "question"], [(name, _QUESTIONS.get(name) or _opening(grain(name))) for name in user_views()])


def table_contents() -> Rows:
    return Rows(["table", "holds"], [(name, _opening(TABLES[name].description)) for name in sorted(TABLES)])


def _opening(description: str) -> str:
    return " ".join(description.replace("`", "").split()).partition(". ")[0].removesuffix(".") + "."
