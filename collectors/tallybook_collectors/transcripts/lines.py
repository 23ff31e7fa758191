"""JSON records from a stream, a block at a time. A bad record costs no other, and is counted."""

import codecs
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Generic, TypeVar

import msgspec

from tallybook_collectors.common.skips import WRONG_COUNT, WRONG_FIELD
from tallybook_collectors.transcripts.splices import pieces

MAX_LINE_BYTES = 128 << 20
TOO_LONG = f"record of more than {MAX_LINE_BYTES >> 20} MiB"
NOT_JSON = "record that is half-written or not JSON"
WRONG_TYPE = "record with an id, time or count of an unexpected type"

_BLOCK_BYTES = 1 << 18  # small enough for the allocator to reuse, which saves most page faults
_MAX_REPAIRS = 16
_FAULT_PATH = re.compile(r" - at `\$(.+)`$")
_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]")
# Not within a running total, where a count that is left out would read as a fresh start.
_COUNT_FAULT = re.compile(r"(?:Expected `int|.*out of range).* - at `(?!.*total_\w*usage).*(?:tokens|usage)")
_OPENING = re.compile(rb'\{\s*"[\w$-]+"\s*:')
_FAULTS = (ValueError, RecursionError)

T = TypeVar("T")


class Parser(Generic[T]):
    """For records of one type. A wrong token count is left out, as is any wrong field that is not `essential`."""

    def __init__(self, record: type[T], essential: str, opening: re.Pattern[bytes] = _OPENING) -> None:
        self._opening = opening
        self._decoder = msgspec.json.Decoder(record)
        self._essential = re.compile(essential)

    def lines(self, stream: BufferedIOBase, skipped: Counter[str]) -> Iterator[list[T]]:
        for block in _blocks(stream, skipped):
            try:
                records = self._decoder.decode_lines(block)
            except _FAULTS:
                lines = (line for line in bytes(block).split(b"\n") if line.strip())
                records = [record for line in lines for record in self._line(line, skipped)]
            yield records

    def one(self, data: bytes | msgspec.Raw, skipped: Counter[str]) -> T | None:
        try:
            return self._decoder.decode(data)
        except _FAULTS:
            return self._repaired(bytes(data), skipped)

    def _line(self, line: bytes, skipped: Counter[str]) -> list[T]:
        """A writer that was killed leaves half a line, and the next one appends its first record to that."""
        before = skipped[NOT_JSON]
        records = [self.one(line, skipped)]
        if skipped[NOT_JSON] > before:
            skipped[NOT_JSON] = before
            records = [self.one(piece, skipped) for piece in pieces(line, self._opening)]
        return [record for record in records if record is not None]

    def _repaired(self, data: bytes, skipped: Counter[str]) -> T | None:
        """The standard library reads what msgspec refuses: lone surrogates and control characters in text."""
        try:
            content = _LENIENT.decode(data.decode("utf-8-sig", errors="replace"))
            repairs: list[str] = []
            while len(repairs) < _MAX_REPAIRS:
                try:
                    record = self._decoder.decode(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
                except msgspec.ValidationError as error:
                    if not (reason := self._drop(content, str(error))):
                        break
                    repairs.append(reason)
                else:
                    skipped.update(repairs)
                    return record
        except _FAULTS:
            skipped[NOT_JSON] += 1
        else:
            skipped[WRONG_TYPE] += 1
        return None

    def _drop(self, content: object, complaint: str) -> str | None:
        """Remove the field that is complained of, if the record can do without it, and give the reason."""
        path, is_count = _FAULT_PATH.search(complaint), _COUNT_FAULT.match(complaint)
        if not path or (self._essential.search(path[1]) and not is_count):
            return None
        *way, last = (name or int(index) for name, index in _STEP.findall(path[1]))
        for step in way:
            content = content[step]  # type: ignore[index]
        del content[last]  # type: ignore[attr-defined]
        return WRONG_COUNT if is_count else WRONG_FIELD


def _number(text: str) -> float | str:
    """A gateway may write a count as `100.0`."""
    number = float(text)
    return int(number) if number.is_integer() else number if math.isfinite(number) else text


_LENIENT = json.JSONDecoder(strict=False, parse_constant=str, parse_float=_number)


def _blocks(stream: BufferedIOBase, skipped: Counter[str]) -> Iterator[bytes | memoryview]:
    """Whole lines. No more than the limit of an overlong one is ever held."""
    start: list[bytes] = []  # of the line that the last block cut
    size = 0
    block = stream.read1(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    while block:
        first, last = block.find(b"\n") + 1 if size else 0, block.rfind(b"\n") + 1
        if last:
            if size + first > MAX_LINE_BYTES:
                skipped[TOO_LONG] += 1
            elif size:
                yield b"".join([*start, block[:first]])
            yield memoryview(block)[first:last]
            start, size = [], 0
        size += len(block) - last
        start = [*start, block[last:]] if size <= MAX_LINE_BYTES else []
        block = stream.read1(_BLOCK_BYTES)
    if size > MAX_LINE_BYTES:
        skipped[TOO_LONG] += 1
    elif size:
        yield b"".join(start)
