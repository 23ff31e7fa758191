"""Precision and recall of the rules for replies on the model-labelled sets, and their time on very long replies.

    python benchmarks/text_rules.py [--misses SET]

Exit status 1 means a missed target.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallybook_collectors.measures.replies import CLAIM, IMITATION, LOOP, read_reply
from tallybook_collectors.measures.tools import read_use

SETS = Path(__file__).parent / "replies"
KINDS = (LOOP, CLAIM, IMITATION)
PRECISION, RECALL, MOST_GROWTH = 0.9, 0.8, 15
PIECES = {
    "ordinary sentences": "Step {} changes the parser, and the commit hook still passes. ",
    "Korean lines": "{}번째 파일을 고쳤고 커밋은 아직 안 했습니다.\n",
    "one line, over and over": "Let me check the file.\n",
    "one word, no end": "commit ",
    "one letter": "a",
    "spaces": " ",
    "open quotes and tags": "\"'`<tool_call [main “ <<A git commit (",
    "open brackets": "[",
    "fences": "```\n",
}


def scores() -> Iterator[bool]:
    print("| Set | Kind | True | Found | Wrongly | Precision | Recall |\n| --- | --- | --: | --: | --: | --: | --: |")
    for path in sorted(SETS.glob("*.jsonl"), reverse=True):
        replies = labelled(path)
        for kind in (*KINDS, "all"):
            pairs = [
                (one in reply["labels"], one in reply["found"])
                for reply in replies
                for one in KINDS
                if kind in (one, "all")
            ]
            true, found, wrongly = (
                sum(label for label, _ in pairs),
                pairs.count((True, True)),
                pairs.count((False, True)),
            )
            precision, recall = found / (found + wrongly), found / true
            print(f"| {path.stem} | {kind} | {true} | {found} | {wrongly} | {precision:.2f} | {recall:.2f} |")
            yield precision >= PRECISION and recall > RECALL


def labelled(path: Path) -> list[dict[str, Any]]:
    replies = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    return [reply | {"found": [sign.kind for sign in read_reply(reply["text"])]} for reply in replies]


def times() -> Iterator[bool]:
    print("\n| 5 MB of | Seconds | Against a tenth |\n| --- | --: | --: |")
    for name, piece in PIECES.items():
        small, large = (seconds(piece, size) for size in (500_000, 5_000_000))
        print(f"| {name} | {large:.2f} | {large / small:.1f} |")
        yield large / small <= MOST_GROWTH


def seconds(piece: str, size: int) -> float:
    """As a reply, and as a command and its output."""
    text = "Committed? <x> [y] ....\n" + "".join(piece.format(n) for n in range(size // len(piece.encode())))
    start = time.process_time()
    read_reply(text)
    read_use("bash", f"git commit {text}".encode(), text.encode(), False)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", metavar="SET", help="list the replies of a set that the rules get wrong")
    if name := parser.parse_args().misses:
        for reply in labelled(SETS / f"{name}.jsonl"):
            if {*reply["labels"]} != {*reply["found"]}:
                print(reply["id"], reply["labels"], reply["found"], repr(reply["text"][:700]))
    else:
        sys.exit(0 if all([*scores(), *times()]) else 1)


if __name__ == "__main__":
    main()
