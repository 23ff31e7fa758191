"""Bare `tallybook`."""

import time

from agent_stores import START, Claude


def test_it_is_one_screen_whose_rows_add_up(scratch_home, run):
    now = time.time() - START - 10
    for days in range(40):
        Claude(scratch_home / ".claude", f"day-{days}", start=now - days * 86_400).turn().write()
    noon = f"Etc/GMT{time.gmtime().tm_hour - 12:+}"
    result = run("--tz", noon)
    rows = {line[:17].strip(): line[17:].split()[:2] for line in result.stdout.splitlines()}
    assert [rows[name] for name in ("Today", "Last 7 days", "33 earlier days", "Total")] == [
        [str(sessions), str(2 * sessions)] for sessions in (1, 7, 33, 40)
    ]
    assert len((result.stderr + result.stdout).splitlines()) <= 24
    assert "Billed" not in result.stdout and "Commits" not in result.stdout
