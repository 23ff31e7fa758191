"""What the agents that keep a file for each session have in common. See `docs/adding-a-source.md`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tallybook_collectors.base import Batch, Context, InputError, Note, SpoolFile, StoreSessions
from tallybook_collectors.memory import Stamp
from tallybook_collectors.transcripts.files import error_batches, read_error_text, skip_reason, walk
from tallybook_collectors.transcripts.reading import (
    FileState,
    Reading,
    SpoolWriter,
    require_recognised,
    skips_and_folders,
)
from tallybook_collectors.transcripts.workers import in_parallel

_SMALLEST_TASK, _LARGEST_TASK = 8 << 20, 64 << 20


class Format(NamedTuple):
    agent: str
    title: str
    home: str
    folders: Sequence[str]
    """Patterns for the folders, inside the agent's own, that hold its session files."""
    wanted: Callable[[str], object]
    """Whether a file of this name is one."""
    read: Callable[[Path, Reading], None]
    beside: Callable[[Path], Sequence[Path]] | None = None
    """What else belongs to a session file that is named by itself."""
    depends_on: Callable[[str], Stamp] | None = None
    """A stamp of the other files that `read` looks at."""

    @property
    def remedy(self) -> str:
        return f"Give --{self.agent} the agent's folder, such as {self.home}, or a session file in it."


class _Outcome(NamedTuple):
    state: FileState
    is_lasting: bool
    note: str | None


def collect_files(form: Format, paths: Sequence[Path], context: Context) -> Iterator[Batch]:
    """Read the files that `context.memory` does not know. Raises InputError for a store with nothing usable."""
    errors: list[OSError] = []
    stores = {path: _find(form, path, errors.append) for path in paths}
    yield from error_batches(errors)
    yield from (Note(f"{path} holds no sessions yet.") for path, files in stores.items() if not files)
    stamps = {
        file: stamp + form.depends_on(file) if form.depends_on else stamp
        for files in stores.values()
        for file, stamp in files.items()
    }
    states: dict[str, FileState] = {file: context.memory.recall(file, stamp) for file, stamp in stamps.items()}
    sizes = {file: stamps[file][0] for file, state in states.items() if state is None}
    tasks, total, done = _tasks(sizes), sum(sizes.values()), 0
    work = partial(_read, form, SpoolWriter.of(form.agent, context))
    for files, (rows, outcomes) in zip(tasks, in_parallel(work, tasks), strict=True):
        yield from rows
        for file, outcome in zip(files, outcomes, strict=True):
            states[file] = outcome.state
            if outcome.is_lasting:
                context.memory.keep(file, stamps[file], outcome.state)
            if outcome.note:
                yield Note(outcome.note)
        done += sum(sizes[file] for file in files)
        context.progress(form.title, done, total)
    for path, files_there in stores.items():
        require_recognised(path, (states[file] for file in files_there), form.title, form.remedy)
        read = {key for file in files_there if file in sizes for key in states[file].session_ids}
        yield StoreSessions(_place(form, path), sorted(read))
    yield from skips_and_folders(states.values())


def _place(form: Format, named: Path) -> Path:
    """The agent's folder is one store, also when its folder of sessions is named."""
    path = named.resolve()
    return path.parent if path.name in form.folders[0].split("/")[:1] else path


def _find(form: Format, named: Path, on_error: Callable[[OSError], None]) -> dict[str, Stamp]:
    if not named.exists():
        raise InputError(f"{named}: no such file or folder.\n{form.remedy}")
    path = named.resolve()
    if path.is_dir():
        tops = [top for pattern in form.folders for top in sorted(path.glob(pattern)) if top.is_dir()]
    else:
        tops = [path, *filter(Path.exists, form.beside(path))] if form.beside else []
    errors: list[OSError] = []
    files = {
        file: stamp for top in tops or [path] for file, stamp in walk(str(top), form.wanted, errors.append).items()
    }
    if not files and (errors or not tops):
        found = (
            read_error_text(errors[0].filename, errors[0]) if errors else f"{named}: holds no {form.title} sessions."
        )
        raise InputError(f"{found}\n{form.remedy}")
    for error in errors:
        on_error(error)
    return files


def _tasks(sizes: dict[str, int]) -> list[list[str]]:
    """Large ones cost least, and smaller ones towards the end let the workers finish together."""
    tasks: list[list[str]] = []
    room, left = 0, sum(sizes.values())
    for file, size in sizes.items():
        if room <= 0:
            tasks.append([])
            room = min(max(left // 4, _SMALLEST_TASK), _LARGEST_TASK)
        tasks[-1].append(file)
        room, left = room - size, left - size
    return tasks


def _read(form: Format, writer: SpoolWriter, files: list[str]) -> tuple[list[SpoolFile], list[_Outcome]]:
    endings: list[tuple[bool, str | None]] = []

    def read(file: str) -> Reading:
        reading, note = Reading(writer.window.stop), None
        try:
            form.read(Path(file), reading)
        except OSError as error:
            reading, note = Reading(writer.window.stop, is_pending=True), read_error_text(file, error)
            reading.skipped[skip_reason(error)] += 1
        endings.append((not reading.is_pending, note))
        return reading

    rows, states = writer.pack(map(read, files))
    return rows, [_Outcome(state, *ending) for state, ending in zip(states, endings, strict=True)]
