"""Find the header and the rows of a typed table, and gather its faults so that they are told at once."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, TypeVar

from tallybook_collectors.base import InputError

MAX_BYTES = 20_000_000
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_FAULTS_SHOWN = 20
_SAVE_AS = 'Save it as "CSV UTF-8".'
_UNIT = re.compile(r"(.*?)\s*[(\[](.*)[)\]]|(.*?)[ _](?:in[ _])?(usd|eur|gbp|krw|jpy|cny|[$€£₩])", re.IGNORECASE)

T = TypeVar("T")


class Layout(NamedTuple):
    """The columns that a kind of table may have, each with the other names that people give it."""

    names: Mapping[str, Sequence[str]]
    is_header: Callable[[set[str]], bool]
    example: str


class Line(NamedTuple):
    number: int
    cells: dict[str, str]  # by column, blank cells left out


@dataclass
class Table:
    path: Path
    separator: str = ","
    units: dict[str, str] = field(default_factory=dict)  # every column found, with the unit in its header
    ignored: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    _faults: list[tuple[int, str]] = field(default_factory=list)

    def column(self, *names: str) -> list[str]:
        return [line.cells[name] for line in self.lines for name in names if name in line.cells]

    def read(self, line: Line, column: str, parse: Callable[[str], T]) -> T | None:
        """The cell's value. A ValueError from `parse` is kept as a fault."""
        try:
            return parse(line.cells.get(column, ""))
        except ValueError as error:
            self.fault(line.number, column, str(error))
            return None

    def fault(self, number: int, column: str | None, what: str) -> None:
        self._faults.append((number, f"{self.path}, line {number}{f', column {column}' if column else ''}: {what}"))

    def raise_faults(self) -> None:
        if faults := [text for _, text in sorted(self._faults, key=lambda fault: fault[0])]:
            more = [f"... and {len(faults) - _FAULTS_SHOWN:,} more."] if len(faults) > _FAULTS_SHOWN else []
            raise InputError("\n".join([*faults[:_FAULTS_SHOWN], *more]))


def quoted(cell: str) -> str:
    return f'"{cell[:40]}{"..." if len(cell) > 40 else ""}"' if cell else "an empty cell"


def plain_word(text: str) -> str:
    """`Cached Input` and `cached-input` are both `cached_input`."""
    return re.sub(r"[\s_-]+", "_", text.casefold().strip(" :*#"))


def read_table(path: Path, layout: Layout) -> Table:
    """Title rows above the header, blank rows and comment lines are passed over."""
    text = _text(path)
    known = {plain_word(alias): name for name, aliases in layout.names.items() for alias in (name, *aliases)}
    lines = io.StringIO(text, newline=None).readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            header = [_heading(cell, known) for cell in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            if layout.is_header({known[word] for word, _ in header if word in known}):
                table = Table(path, separator)
                columns = _columns(table, start + 1, header, known)
                table.lines = list(_lines(table, lines, start + 1, columns))
                return table
    first = next((line.strip() for line in lines if line.strip()), None)
    found = f"has no header that names the columns; it begins {quoted(first)}" if first else "is empty"
    raise InputError(f"{path}: {found}.\nThe first line should be like: {layout.example}")


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path}: is over the limit of {MAX_BYTES // 10**6} MB.\nAdd up its rows by day.")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.\nName a CSV file that exists.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: is not UTF-8 text.\n{_SAVE_AS}") from error
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text.\n{_SAVE_AS}")
    return text


def _clean(cell: str) -> str:
    """Without full-width forms, odd spaces or invisible marks."""
    if not cell.isascii():
        cell = "".join(char for char in unicodedata.normalize("NFKC", cell) if unicodedata.category(char) != "Cf")
    return cell.strip()


def _heading(cell: str, known: Mapping[str, str]) -> tuple[str, str]:
    """The heading's word and its unit, as in `Cost (USD)`."""
    text = _clean(cell).strip('"')
    if plain_word(text) not in known and (match := _UNIT.fullmatch(text[:100])):
        return plain_word(match[1] or match[3] or ""), (match[2] or match[4] or "").strip()
    return plain_word(text), ""


def _columns(table: Table, number: int, header: list[tuple[str, str]], known: Mapping[str, str]) -> list[str | None]:
    """Each position's column: "" for one that is ignored, None for one with no heading."""
    columns: list[str | None] = []
    for word, unit in header:
        name = known.get(word)
        if name in table.units:
            table.fault(number, None, f"two columns are both the {name}. Rename or remove one.")
        elif name:
            table.units[name] = unit
        elif close := get_close_matches(word, known, n=1, cutoff=0.8):
            table.fault(
                number, None, f"there is no column {quoted(word)}. Write {close[0]}, or another name to ignore it."
            )
        elif word:
            table.ignored.append(word)
        columns.append(name or ("" if word else None))
    table.raise_faults()
    return columns


def _lines(table: Table, lines: list[str], start: int, columns: list[str | None]) -> Iterator[Line]:
    body = ("\n" if line.lstrip().startswith("# ") else line.rstrip() + "\n" for line in lines[start:])
    reader = csv.reader(body, delimiter=table.separator, skipinitialspace=True, strict=True)
    last = max(index for index, name in enumerate(columns) if name is not None)
    first = min(index for index, name in enumerate(columns) if name is not None)
    number = start + 1
    try:
        for row in reader:
            cells = [_clean(cell) for cell in row]
            stray = [
                cell
                for index, cell in enumerate(cells)
                if cell and index > first and (index > last or columns[index] is None)
            ]
            if stray:
                what = f"{quoted(stray[0])} has no column."
                table.fault(number, None, f'{what} Put quotes around a value that holds a separator, as in "1,211.18".')
            elif named := {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}:
                yield Line(number, named)
            number = start + reader.line_num + 1
    except csv.Error as error:
        table.fault(number, None, f"is not valid CSV ({error}). Check its quotation marks.")
