"""The tables of a snapshot on disk, as today's schema has them, whichever release wrote it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tallybook.snapshot.fingerprint import RowSums
from tallybook.snapshot.manifest import Manifest
from tallybook.snapshot.schema import TABLES
from tallybook_collectors.common.sql import literal, read_parquet
from tallybook_collectors.registry import FINAL_AGENTS


class StoredSnapshot(NamedTuple):
    """Its files have been checked."""

    folder: Path
    manifest: Manifest
    sums: Mapping[str, RowSums] = {}
    """Of tables that will be taken whole, where they are known and so need not be worked out again."""

    def rows(self, name: str) -> str:
        """SQL that reads a table. A table or column that the snapshot lacks reads as not collected."""
        table, stored = TABLES[name], self.manifest.stored_columns(name)
        cells = {column: f"stored.{column}" for column in stored or ()}
        source = "where false" if stored is None else f"from {read_parquet(self.folder.resolve() / table.file)} stored"
        if name == "model_usage" and stored and "agent" not in stored:
            # Up to 0.3.0 only a session named its agent, and only a final agent's calls outlived their session.
            cells["agent"] = f"coalesce(sessions.agent, {literal(FINAL_AGENTS[0])})"
            source += f" left join {self.rows('sessions')} sessions using (session_id)"
        columns = (f'{cells.get(one.name, "null")}::{one.type.sql} as "{one.name}"' for one in table.columns)
        return f"(select {', '.join(columns)} {source})"
