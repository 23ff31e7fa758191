"""Where a snapshot's sources were, and what its stand-ins stand for. That stays in this machine's data folder."""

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
    sources = {kind: [os.fsencode(path.absolute()) for path in listed] for kind, listed in paths.items()}
    zone = context.billing_zone.key if context.billing_zone else None
    receipt = Receipt(sources, list(map(os.fsencode, context.authors)), zone)
    _write(_file(manifest), receipt)


def read_receipt(manifest: Manifest) -> dict[str, Any] | None:
    """The settings of that collection, by the names of their flags."""
    with suppress(OSError, ValueError):
        receipt = msgspec.msgpack.decode(_file(manifest).read_bytes(), type=Receipt)
        listed = {**receipt.sources, "author": receipt.authors}
        return {name: list(map(os.fsdecode, each)) for name, each in listed.items()} | {
            "billing-tz": receipt.billing_zone
        }
    return None


def write_real_names(manifest: Manifest, stand_ins: Mapping[str, Mapping[str, str]]) -> None:
    real = {noun: {new: old for old, new in pairs.items()} for noun, pairs in stand_ins.items()}
    _write(_file(manifest).with_suffix(".names"), real)


def read_real_names(manifest: Manifest) -> dict[str, dict[str, str]]:
    """By noun and stand-in."""
    with suppress(OSError, ValueError):
        content = _file(manifest).with_suffix(".names").read_bytes()
        return msgspec.msgpack.decode(content, type=dict[str, dict[str, str]])
    return {}


def _write(file: Path, content: object) -> None:
    """A snapshot is whole without its receipts, so failing to write one is no error."""
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_bytes(msgspec.msgpack.encode(content))


def _file(manifest: Manifest) -> Path:
    return data_folder() / "receipts" / manifest.identity
