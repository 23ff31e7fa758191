import re
from pathlib import Path

import pytest

from tallybook import InputError
from tallybook.workspace.settings import read_settings
from tallybook_collectors.registry import AGENTS


def read(toml):
    Path("tallybook.toml").write_text(toml, encoding="utf-8")
    return read_settings(Path.cwd())


def test_values_become_what_the_flags_would_give(tmp_path):
    assert read('Only_Model = "big"\nsince = 2026-09-07\nbudget = 5\nfresh = true\ngit = "shop"\nout = "o"') == {
        "only-model": ["big"],
        "since": "2026-09-07",
        "budget": "5.0000",
        "fresh": True,
        "git": [str(tmp_path / "shop")],
        "out": str(tmp_path / "o"),
    }


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("fresh = 1", "true or false"),
        ('tz = ["UTC"]', "one text in quotes"),
        ("cutoff = 02:00:00", "one text in quotes"),
        ('git = ["a", " "]', "text in quotes, or a list"),
        ('out = "a\\u0000"', "one text in quotes"),
    ],
)
def test_a_wrong_value_names_its_key_and_what_to_write(line, wanted):
    with pytest.raises(InputError, match=f"key {line.split()[0]}: .* cannot be used.\nWrite {wanted}"):
        read(line)


def test_the_sample_settings_work_and_show_every_agent(run, scratch_home):
    run("init")
    settings = read(re.sub(r"(?m)^# (?=\[|[\w-]+ = )", "", Path("tallybook.toml").read_text(encoding="utf-8")))
    assert all(Path(settings[agent.name][0]).is_relative_to(scratch_home) for agent in AGENTS)
    assert set(settings["agent"]) <= {agent.name for agent in AGENTS}
