"""Where a snapshot's sources were. That stays on this machine, in the data folder, for `verify --sources`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from tallybook.places import data_folder
from tallybook.snapshot.manifest import Manifest


class Receipt(msgspec.Struct):
    sources: dict[str, list[bytes]]  # as bytes, since a path need not be valid text
    authors: list[bytes]


def write_receipt(manifest: Manifest, paths: Mapping[str, Sequence[Path]], authors: Sequence[str]) -> None:
    """A snapshot is whole without one, so failing to write it is no error."""
    sources = {kind: [os.fsencode(path.absolute()) for path in listed] for kind, listed in paths.items()}
    with suppress(OSError):
        _file(manifest).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _file(manifest).write_bytes(msgspec.msgpack.encode(Receipt(sources, list(map(os.fsencode, authors)))))


def read_receipt(manifest: Manifest) -> tuple[dict[str, list[Path]], list[str]] | None:
    """The paths by kind, and the authors."""
    with suppress(OSError, ValueError):
        receipt = msgspec.msgpack.decode(_file(manifest).read_bytes(), type=Receipt)
        sources = {kind: [Path(os.fsdecode(path)) for path in listed] for kind, listed in receipt.sources.items()}
        return sources, list(map(os.fsdecode, receipt.authors))
    return None


def _file(manifest: Manifest) -> Path:
    return data_folder() / "receipts" / manifest.identity
