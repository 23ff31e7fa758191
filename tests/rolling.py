"""What the tests of the rolling store share."""

import subprocess
import sys

from tallybook.snapshot.schema import TABLES


def contents(book, leaving=()):
    names = TABLES.keys() - {"session_sources", *leaving}
    return {name: book.rows(f"from {name} order by all").values for name in names}


def start(*arguments, before="", **more):
    """The real program, after some Python."""
    program = f"{before}\nfrom tallybook.__main__ import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)], **pipes, **more)


def finished(*arguments, **more):
    process = start(*arguments, **more)
    return *process.communicate(), process.returncode
