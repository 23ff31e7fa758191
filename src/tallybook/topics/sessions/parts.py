"""A session's story for reading. It is a list of parts, each of which gives blocks or, with nothing to say, none."""

from collections import Counter
from collections.abc import Callable, Iterator

from tallybook.basics import text
from tallybook.display.page import Block, Page, Verbatim
from tallybook.display.table import Table
from tallybook.query.book import Book
from tallybook.topics.health.sentences import KINDS
from tallybook.topics.sessions import costs
from tallybook.topics.sessions.listing import Row, added, hours, minute
from tallybook.topics.sessions.sentences import drivers, has_sessions
from tallybook.topics.sessions.story import Story

_MOST_TURNS, _MOST_SUBAGENTS, _MOST_NAMED = 8, 3, 5
_MOST_OWNERS = 3
_BARS, _MOST_BARS = "▁▂▃▄▅▆▇█", 50


def session(book: Book, session: str | None = None) -> Page:
    """The story of the session whose id begins so, or else of the costliest."""
    if session is None and not has_sessions(book):
        return Page([["There is no session here."]])
    story = Story(book, session)
    return Page([block for part in PARTS for block in part(story)])


def _heading(story: Story) -> Iterator[Block]:
    row = story.summary
    named = [f"{part} {row[part]}" for part in ("project", "branch", "person") if row[part]]
    named += [f"pull request {row['pull_request']}"] if row["pull_request"] else []
    end = f" to {minute(row['last_active_at'])}" if row["last_active_at"] else ""
    work = (
        [f"{hours(row['active_seconds'])} active", text.counted(row["prompts"], "prompt")]
        if row["prompts"] is not None
        else []
    )
    yield [
        f"Session {story.id}",
        ", ".join(filter(None, [row["agent"], row["model"], *named])),
        ", ".join([minute(row["started_at"]) + end, *work]),
    ]


def _drivers(story: Story) -> Iterator[Block]:
    yield drivers(story)


def _context(story: Story) -> Iterator[Block]:
    sizes = [row["context_tokens"] for row in story.context]
    if len(sizes) > 1:
        count, peak = min(len(sizes), _MOST_BARS), max(sizes)
        highs = (max(sizes[place * len(sizes) // count : (place + 1) * len(sizes) // count]) for place in range(count))
        bars = "".join(_BARS[(high * len(_BARS) - 1) // peak] for high in highs)
        yield [f"Context by call: {bars} peak {text.compact(peak)}"]


def _turns(story: Story) -> Iterator[Block]:
    """The costliest, in their order."""
    turns = story.turns.dicts()
    ranked = sorted(turns, key=lambda row: (-(row["estimated_cost"] or 0), -row["calls"]))
    shown, rest = sorted(ranked[:_MOST_TURNS], key=lambda row: row["turn"]), ranked[_MOST_TURNS:]

    def cells(label: str, began: str, own: list[Row]) -> list[str]:
        peak = max(filter(None, (row["peak_context_tokens"] for row in own)), default=None)
        compactions, delegated = added(own, "compactions"), added(own, "subagent_cost")
        return [
            *(label, began, text.count(added(own, "calls")), text.count(added(own, "tool_calls")), text.compact(peak)),
            text.count(compactions) if compactions else "",
            text.money(delegated) if delegated else "",
            text.money(added(own, "estimated_cost")),
        ]

    if turns:
        body = [cells(str(row["turn"]), minute(row["started_at"]), [row]) for row in shown]
        body += [cells(f"{len(rest):,} more", "", rest)] if rest else []
        header = ["Turn", "Started", "Calls", "Tools", "Context", "Compacted", "Subagents", "Estimated"]
        table = Table(header, body, [False] * 2 + [True] * 6, [cells("Total", "", turns)], spare=("Tools",))
        yield table.without_empty_columns(kept=1)


def _subagents(story: Story) -> Iterator[Block]:
    shown, rest = story.subagents[:_MOST_SUBAGENTS], story.subagents[_MOST_SUBAGENTS:]

    def cells(labels: list[str], own: list[Row]) -> list[str]:
        return [*map(text.inert, labels), text.count(added(own, "calls")), text.money(added(own, "estimated_cost"))]

    body = [
        cells([row["session_id"].removeprefix(f"{story.id}/"), minute(row["first_call_at"]), row["model"] or ""], [row])
        for row in shown
    ]
    body += [cells([f"{len(rest):,} more", "", ""], rest)] if rest else []
    if body:
        header = ["Subagent", "Started", "Model", "Calls", "Estimated"]
        yield Table(header, body, [False] * 3 + [True] * 2, clipped=("Subagent", "Model"))


def _costs(story: Story) -> Iterator[Block]:
    tables = costs.cache_misses(story.book, story.id), costs.context_costs(story.book, story.id, _MOST_OWNERS)
    yield from (table for table in tables if table.body)


def _work(story: Story) -> Iterator[Block]:
    lines = []
    if story.tools:
        tools = [f"{row['tool'] or text.UNNAMED} {row['tool_calls']:,}" for row in story.tools]
        failed = (
            f"{text.count(added(story.tools, 'failures'))} of {text.count(added(story.tools, 'tool_calls'))} failed"
        )
        lines.append(f"Tools: {text.first_few(tools, _MOST_NAMED)}; {failed}.")
    if story.summary["commits"] is not None:
        lines.append(f"Commits: {text.first_few([row['sha'][:7] for row in story.commits], _MOST_NAMED) or 'none'}.")
    if story.summary["findings"] is not None:
        kinds = Counter(KINDS[row["kind"]] for row in story.findings)
        found = text.listed([text.counted(count, kind) for kind, count in kinds.most_common()])
        lines.append(f"Findings: {found}. For each: tallybook show findings" if found else "Findings: none.")
    if lines:
        yield lines


def _resume(story: Story) -> Iterator[Block]:
    if story.resume_command:
        yield Verbatim("To reopen it:", story.resume_command)


PARTS: tuple[Callable[[Story], Iterator[Block]], ...] = (
    _heading,
    _drivers,
    _context,
    _turns,
    _subagents,
    _costs,
    _work,
    _resume,
)
