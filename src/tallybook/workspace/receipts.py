"""Where a snapshot's sources were. That stays on this machine, in the data folder, for `verify --sources`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tallybook.snapshot.manifest import Manifest
from tallybook.workspace.places import data_folder
from tallybook_collectors.base import Context


class Receipt(msgspec.Struct):
    sources: dict[str, list[bytes]]  # as bytes, since a path need not be valid text
    authors: list[bytes]
    billing_zone: str | None = None


def write_receipt(manifest: Manifest, paths: Mapping[str, Sequence[Path]], context: Context) -> None:
    """A snapshot is whole without one, so failing to write it is no error."""
    sources = {kind: [os.fsencode(path.absolute()) for path in listed] for kind, listed in paths.items()}
    zone = context.billing_zone.key if context.billing_zone else None
    receipt = Receipt(sources, list(map(os.fsencode, context.authors)), zone)
    with suppress(OSError):
        _file(manifest).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _file(manifest).write_bytes(msgspec.msgpack.encode(receipt))


def read_receipt(manifest: Manifest) -> dict[str, Any] | None:
    """The settings of that collection, by the names of their flags."""
    with suppress(OSError, ValueError):
        receipt = msgspec.msgpack.decode(_file(manifest).read_bytes(), type=Receipt)
        listed = {**receipt.sources, "author": receipt.authors}
        return {name: list(map(os.fsdecode, each)) for name, each in listed.items()} | {
            "billing-tz": receipt.billing_zone
        }
    return None


def _file(manifest: Manifest) -> Path:
    return data_folder() / "receipts" / manifest.identity
