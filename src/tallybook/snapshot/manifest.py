"""`datapackage.json`: what a snapshot holds, and the checks made whenever one is opened."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from tallybook.engine import read_parquet
from tallybook.snapshot.fingerprint import sha256
from tallybook.snapshot.schema import TABLES, Table
from tallybook_collectors.base import InputError

FORMAT_VERSION = 1
MANIFEST = "datapackage.json"
RESTORE = "Restore the snapshot from a copy, or collect again."

Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Field(Struct):
    name: str
    type: str


class Schema(Struct):
    fields: list[Field]
    unique: list[list[str]] = msgspec.field(name="uniqueKeys")


class Resource(Struct):
    name: str
    path: str
    format: str
    rows: int
    bytes: int
    hash: str
    fingerprint: str | None  # None for a table of facts that hold only at collection time
    schema: Schema


class SourceKind(Struct):
    kind: str
    holds: str


class SkippedRecords(Struct):
    source: str
    reason: str
    records: int

    def __str__(self) -> str:
        return f"Skipped {self.records:,} in {self.source}: {self.reason}."


class Manifest(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    created: Moment
    cutoff: Moment
    since: Moment | None
    timezone: str
    synthetic: str | None  # for made-up data, what it imitates
    sources: list[SourceKind]
    projects: list[str] | None = None  # where the collection was limited to some
    skipped: list[SkippedRecords]
    fingerprint: str
    resources: list[Resource]

    def holds(self, what: str) -> bool:
        return any(source.holds == what for source in self.sources)

    @property
    def short_fingerprint(self) -> str:
        return self.fingerprint.removeprefix("sha256:")[:12]


def encode_manifest(manifest: Manifest) -> bytes:
    content = msgspec.to_builtins(manifest)
    return (json.dumps({**content, "checksum": _checksum(content)}, indent=2) + "\n").encode()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        found = f"has no {MANIFEST}, so it is not a snapshot" if folder.exists() else "no such folder"
        raise InputError(f"{folder}: {found}.\nName a folder that tallybook collect wrote.")
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        version = content.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: is in format {version}, and this release reads {FORMAT_VERSION}.\nUpgrade Tallybook."
            )
        if content.pop("checksum", None) != _checksum(content):
            raise InputError(f"{path}: does not match its own checksum.\n{RESTORE}")
        return msgspec.convert(content, Manifest)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not a snapshot's manifest: {error}.\n{RESTORE}") from error


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"


def check_files(folder: Path, manifest: Manifest) -> None:
    """Only the tables that this release knows are looked at, under their own names."""
    faults = []
    for resource in manifest.resources:
        if resource.name in TABLES:
            path = folder / TABLES[resource.name].file
            if not path.is_file():
                faults.append(f"{path}: is missing.")
            elif file_hash(path) != resource.hash:
                faults.append(f"{path}: was altered after it was collected.")
    if faults:
        raise InputError("\n".join([*faults, RESTORE]))


def stored_rows(folder: Path, manifest: Manifest, table: Table) -> str:
    """SQL that reads a table. A table or column that the snapshot lacks reads as not collected."""
    resource = next((resource for resource in manifest.resources if resource.name == table.name), None)
    stored = {field.name for field in resource.schema.fields} if resource else set()
    cells = (f'{f"stored.{c.name}" if c.name in stored else "null"}::{c.type.sql} as "{c.name}"' for c in table.columns)
    source = f"from {read_parquet(folder.resolve() / table.file)} as stored" if resource else "where false"
    return f"select {', '.join(cells)} {source}"


def _checksum(content: dict[str, Any]) -> str:
    return sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
