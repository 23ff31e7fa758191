import ast
import string
import subprocess
import sys

from conftest import ROOT
from tallybook.basics.language import catalogue, in_language
from tallybook.basics.reasons import REASONS, in_words


def test_every_sentence_has_a_translation_with_no_other_slot():
    def slots(template):
        return {name for _, name, *_ in string.Formatter().parse(template) if name}

    sources = (ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "src").rglob("*.py"))
    calls = [node for tree in sources for node in ast.walk(tree) if isinstance(node, ast.Call)]
    said = {
        c.args[0].value for c in calls if getattr(c.func, "id", "") == "say" and isinstance(c.args[0], ast.Constant)
    }
    assert len(said) > 50 and {*said, *REASONS.values()} - catalogue("ko").keys() == set()
    assert [key for key, korean in catalogue("ko").items() if slots(korean) - slots(key) - {"number"}] == []


def test_reason_codes_are_put_into_the_readers_language_and_a_name_stays_as_it_is():
    with in_language("ko"):
        said = in_words("unclear_owner unpriced", names="A. {count}", count="1,200")
    assert "공급자(A. {count})의" in said and "토큰 1,200개는" in said


def test_english_needs_no_catalogue():
    program = "import sys; from tallybook.basics.language import say; print(say('day'), 'babel' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "day False\n"
