"""One invented script, stored in each agent's way, against the script itself."""

from dataclasses import replace
from random import Random

import pytest

from agent_stores import rows_in
from stores import values
from tallybook.demo.agents import WRITERS
from tallybook.demo.agents.script import write_script
from tallybook_collectors.base import moment


def until(runs, cutoff):
    """What had begun by then."""
    begun = [run for run in runs if run.started_at < cutoff]
    turns = (
        [
            turn._replace(steps=[step for step in turn.steps if step.at < cutoff])
            for turn in run.turns
            if turn.at < cutoff
        ]
        for run in begun
    )
    return [replace(run, turns=own) for run, own in zip(begun, turns, strict=True)]


@pytest.mark.parametrize("agent", WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_the_script_is_read_back_and_a_cutoff_is_pinned(tmp_path, snap, agent, seed):
    rng = Random(seed)
    runs = write_script(rng, days=1)
    steps = [step for run in runs for turn in run.turns for step in turn.steps]
    WRITERS[agent](tmp_path / "grown", runs)
    book = snap(**{agent: tmp_path / "grown"})
    assert values(book, "select calls, input_tokens, output_tokens, tool_calls, sessions from totals") == [
        (
            len(steps),
            sum(step.fresh + step.cached + step.written for step in steps),
            sum(step.output for step in steps),
            sum(bool(step.tool) for step in steps),
            len(runs),
        )
    ]
    assert rows_in(book, "tool_calls where failed") == sum(step.failed for step in steps)
    assert rows_in(book, "messages where is_prompt") == sum(len(run.turns) for run in runs if not run.parent)

    for cutoff in (rng.choice(steps).at + 1, rng.choice(steps).done_at):
        WRITERS[agent](tmp_path / str(cutoff), until(runs, cutoff))
        books = [snap(moment(cutoff).isoformat(), **{agent: tmp_path / name}) for name in (str(cutoff), "grown")]
        assert books[0].manifest.fingerprint == books[1].manifest.fingerprint
