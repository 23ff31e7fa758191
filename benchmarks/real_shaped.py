"""A synthetic Claude Code store with the proportions of real ones, and its true totals.

A megabyte has about 276 lines and 49 calls. Tool results are 58% of the bytes, progress lines 22% and prose 0.7%.
"""

import json
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

_START, _DAYS = 1_781_000_000, 90
_MODEL, _RATES = "claude-sonnet-4-6", {"input": 3, "cache_read": 0.3, "cache_write_5m": 3.75, "output": 15}
_SESSION_BYTES = 1_270_000
CODE = [
    "func",
    "main()",
    "{\n\treturn",
    'fmt.Errorf("open',
    "%s:",
    '%w",',
    "path,",
    "err)",
    "}\n",
    "if",
    "err",
    "!=",
    "nil",
    "//",
    "check",
    "the",
    "value",
]
_OPENINGS = ("Now I will check", "The tests show that", "Let me read", "This change updates", "Next we should move")
_THINGS = ("the parser", "each commit hook", "the session's state", "a failing case", "the `store` package", "its docs")
_ENDINGS = ("before the build runs.", "and nothing else.", "so that it matches the schema.", "in two places.")
_TOOLS = ("Read", "Read", "Bash", "Bash", "Grep", "Edit")


def write_store(home: Path, megabytes: int, seed: int = 1) -> dict[str, Any]:
    """Returns the truth by UTC day, in the form that `make_claude_corpus.py` does."""
    rng, size = Random(seed), 0
    days: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    code = " ".join(rng.choices(CODE, k=200_000))
    while size < megabytes * 10**6:
        session = _Session(rng, code, days)
        path = home / ".claude" / "projects" / session.folder.replace("/", "-") / f"{session.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(b"".join(session.lines(rng.expovariate(1 / _SESSION_BYTES))))
    return {"all": {"days": days}, "corpus": {"bytes": size}}


class _Session:
    def __init__(self, rng: Random, code: str, days: dict[str, dict[str, float]]) -> None:
        self._rng, self._code, self._days = rng, code, days
        self.id, self.folder = self._uuid(), f"/code/project{rng.randrange(8)}"
        self._now, self._context = _START + rng.uniform(0, _DAYS * 86400), 20_000

    def lines(self, size: float) -> Iterator[bytes]:
        while size > 0:
            for record in self._turn():
                yield (line := json.dumps(record, separators=(",", ":")).encode() + b"\n")
                size -= len(line)

    def _turn(self) -> Iterator[dict[str, Any]]:
        self._now += self._rng.uniform(20, 400)
        yield self._line("user", message={"role": "user", "content": self._prose(2)})
        for _ in range(self._rng.randint(2, 16)):
            yield from self._call()

    def _call(self) -> Iterator[dict[str, Any]]:
        rng, tool, key = self._rng, self._rng.choice(_TOOLS), f"toolu_01{self._uuid()[-22:]}"
        self._now += rng.uniform(2, 20)
        counts = Counter(input=3, cache_read=self._context, cache_write_5m=rng.randrange(200, 3000), output=250)
        self._context = self._context + counts["cache_write_5m"] if self._context < 160_000 else 20_000
        day = self._days[datetime.fromtimestamp(self._now, UTC).date().isoformat()]
        usd = sum(count * _RATES[kind] / 1e6 for kind, count in counts.items())
        for name, value in {**counts, "api_calls": 1, "tool_calls": 1, "usd": usd}.items():
            day[name] += value
        names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        usage = dict(zip(names, counts.values(), strict=True)) | {"service_tier": "standard"}
        reply = {"model": _MODEL, "id": f"msg_01{key[8:]}", "role": "assistant", "stop_reason": "tool_use"}
        arguments = {"command": "go test ./..."} if tool == "Bash" else {"file_path": f"{self.folder}/{key[-2:]}.go"}
        blocks = [{"type": "text", "text": self._prose(5)}] * (rng.random() < 0.5)
        for block in [*blocks, {"type": "tool_use", "id": key, "name": tool, "input": arguments}]:
            thought = {"type": "thinking", "thinking": "", "signature": "x" * 2300}
            yield self._line("assistant", message=reply | {"content": [thought, block], "usage": usage})
        for _ in range(3):
            yield self._line("progress", data={"type": "bash_progress", "output": self._text(1050)}, toolUseID=key)
        result = {"tool_use_id": key, "type": "tool_result", "content": (text := self._text(5000))}
        yield self._line("user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": text})

    def _line(self, kind: str, **fields: object) -> dict[str, Any]:
        at = datetime.fromtimestamp(self._now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        opening = {"parentUuid": self._uuid(), "isSidechain": False, "userType": "external", "cwd": self.folder}
        opening |= {"sessionId": self.id, "version": "2.1.40", "gitBranch": "main", "type": kind}
        return opening | fields | {"uuid": self._uuid(), "timestamp": at}

    def _text(self, mean: int) -> str:
        start = self._rng.randrange(len(self._code) // 2)
        return self._code[start : start + int(self._rng.expovariate(1 / mean))]

    def _prose(self, sentences: int) -> str:
        return " ".join(" ".join(map(self._rng.choice, (_OPENINGS, _THINGS, _ENDINGS))) for _ in range(sentences))

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4))
