"""Find the transcripts in a state folder, in whichever layouts it has."""

import os
import re
from contextlib import closing
from functools import partial
from pathlib import Path
from zlib import crc32

from tallybook_collectors.agents.openclaw.database import Database
from tallybook_collectors.agents.openclaw.links import Window, indexed_windows
from tallybook_collectors.agents.openclaw.transcript import Transcript, file_entries
from tallybook_collectors.base import InputError
from tallybook_collectors.memory import Stamp, Watchlist, stamp_of
from tallybook_collectors.transcripts.entries.tree import UUID
from tallybook_collectors.transcripts.files import read_error_text, walk

REMEDY = "Give --openclaw the agent's folder, such as ~/.openclaw, or a database or session file in it."
_TRANSCRIPT = re.compile(r"(?<!\.trajectory)(?<!\.acp-stream)\.jsonl(\.(reset|deleted|bak|imported)[.-].*|\.zst)?$")


class Store:
    """A session may be there in several forms. Each is a unit, and the snapshot counts their rows once."""

    def __init__(self, named: Path) -> None:
        if not named.exists():
            raise InputError(f"{named}: no such file or folder.\n{REMEDY}")
        self.named, self.place = named, named.resolve()
        self.transcripts: dict[str, Transcript] = {}
        self.windows: list[Window] = []
        self.databases: list[Database] = []
        self.errors: list[OSError] = []
        agents = self.place / "agents"
        if self.place.suffix == ".sqlite":
            self._add_database(self.place)
        elif self.place.is_file() or self.place.name == "sessions":
            self._add_sessions(self.place)
        else:
            for folder in (self.place, *sorted(agents.glob("*"))):
                self._add_agent(folder)
        if not self.transcripts and self.errors:
            raise InputError(f"{read_error_text(self.errors[0].filename, self.errors[0])}\n{REMEDY}")
        if not self.transcripts and not agents.is_dir():
            raise InputError(f"{named}: holds no OpenClaw sessions.\n{REMEDY}")

    def _add_agent(self, folder: Path) -> None:
        database, imported = folder / "agent/openclaw-agent.sqlite", folder / "session-sqlite-import-archive"
        if os.path.lexists(database):
            self._add_database(database)
        if os.path.lexists(folder / "sessions"):
            self._add_sessions(folder / "sessions")
        if stamp_of([imported]):
            with Watchlist({}, (), {}).recording():  # these files never change, and their names hold session keys
                self._add_files(walk(str(imported), _TRANSCRIPT.search, self.errors.append))

    def _add_database(self, path: Path) -> None:
        try:
            with closing(database := Database(path)):
                self.databases.append(database)
                self.transcripts.update(database.transcripts())
                self.windows += database.windows()
        except OSError as error:
            self.errors.append(error)

    def _add_sessions(self, path: Path) -> None:
        self._add_files(walk(str(path), _TRANSCRIPT.search, self.errors.append))
        self.windows += indexed_windows(path / "sessions.json")

    def _add_files(self, files: dict[str, Stamp]) -> None:
        """Of a name, which may hold a key or a topic's id, a unit's key takes only the session's id."""
        for file, stamp in files.items():
            folder, _, name = file.rpartition(os.sep)
            checksum = f"{crc32(os.fsencode(name)):08x}"
            ids = UUID.findall(name.partition(".checkpoint.")[0])
            session = ids[-1] if ids else checksum
            transcript = Transcript(session, stamp, stamp[1] // 1000, partial(file_entries, file))
            self.transcripts[f"{folder}{os.sep}{session}#{checksum}"] = transcript
