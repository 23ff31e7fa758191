"""Fingerprints, which depend on the rows alone: not on their order, the Parquet writer or the machine."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import duckdb

from tallybook.snapshot.schema import Column
from tallybook_collectors.records import Instant

RowSums = tuple[int, int, int]
"""The number of rows, and the sums of the first and second 64 bits of each row's SHA-256."""


def sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def row_sums(db: duckdb.DuckDBPyConnection, source: str, columns: Sequence[Column]) -> RowSums:
    cells = (column.type.canonical.format(f'"{column.name}"') for column in sorted(columns))
    line = ", ".join(f"coalesce({cell}, '')" for cell in cells)
    query = f"""
        select count(*), sum(('0x' || digest[1:16])::ubigint), sum(('0x' || digest[17:32])::ubigint)
        from (select sha256(concat_ws('|', {line})) as digest from {source})"""
    [(rows, high, low)] = db.execute(query).fetchall()
    return rows, high or 0, low or 0


def table_fingerprint(columns: Sequence[Column], parts: Iterable[RowSums]) -> str:
    """`parts` are the sums of any division of the table's rows."""
    sums = map(sum, zip((0, 0, 0), *parts, strict=True))
    return sha256("|".join([*sorted(column.name for column in columns), *map(str, sums)]).encode())


def snapshot_fingerprint(cutoff: Instant, since: Instant | None, timezone: str, tables: Mapping[str, str]) -> str:
    lines = [str(cutoff), "" if since is None else str(since), timezone]
    return sha256("\n".join([*lines, *(f"{name} {tables[name]}" for name in sorted(tables))]).encode())
