"""DuckDB for one book. It takes as long to start as the rolling store to update, so a command can start it beside."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, cast

from tallybook_collectors import InputError
from tallybook_collectors.common.sql import connect

if TYPE_CHECKING:
    import pandas as pd

Steps = Mapping[str, tuple[str, Sequence[str]]]
"""By name, a statement and the names of those that must run before it."""

_started: list[Engine] = []


class EngineError(Exception):
    """DuckDB's own message."""


class Engine:
    def __init__(self) -> None:
        self._db = connect()

    def rows(self, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
        with _messages():
            result = self._db.execute(query)
            return [column[0] for column in result.description], result.fetchall()

    def frame(self, query: str) -> pd.DataFrame:
        with _messages():
            return self._db.execute(query).df()

    def kinds(self, query: str) -> list[str]:
        with _messages():
            return [statement.type.name for statement in self._db.extract_statements(query)]

    def run(self, steps: Steps) -> None:
        """Several at a time, since DuckDB spends longer planning most of them than running them."""
        from concurrent.futures import Future, ThreadPoolExecutor

        jobs: dict[str, Future[None]] = {}

        def run_one(statement: str, needs: Sequence[str]) -> None:
            for need in needs:
                jobs[need].result()
            with _messages(), closing(self._db.cursor()) as db:
                db.execute(statement)

        with ThreadPoolExecutor(len(steps)) as pool:
            for name, step in steps.items():
                jobs[name] = pool.submit(run_one, *step)
        for job in jobs.values():
            job.result()


def new_engine() -> Engine:
    return _started.pop() if _started else Engine()


@contextmanager
def starting_engine() -> Iterator[None]:
    """Start the next `new_engine` in another process, which ends with the block. Use it before any thread runs."""
    process, ends = None, list[int]()
    with suppress(OSError):
        if sys.platform == "linux":
            ends += os.pipe()
            ends += os.pipe()
            process = os.fork()
    if process is None:
        for end in ends:
            os.close(end)
        yield
        return
    is_child = process == 0
    incoming, outgoing = (ends[0], ends[3]) if is_child else (ends[2], ends[1])
    for end in set(ends) - {incoming, outgoing}:
        os.close(end)
    with os.fdopen(incoming, "rb") as reader, os.fdopen(outgoing, "wb") as writer:
        if is_child:
            _serve(reader, writer)
        _started.append(cast(Engine, _Remote(reader, writer)))
        try:
            yield
        finally:
            _started.clear()
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


class _Remote:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            try:
                _send(self._writer, (method, arguments))
                result, fault = pickle.load(self._reader)
            except (EOFError, BrokenPipeError) as error:
                raise InputError("The process that runs queries ended.\nFree some memory, then try again.") from error
            if fault:
                raise EngineError(fault)
            return result

        return call


def _serve(reader: IO[bytes], writer: IO[bytes]) -> None:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        engine = Engine()
        engine.run({"": ("select make_timestamptz(0)::date", ())})  # what is slow only the first time
        while True:
            method, arguments = pickle.load(reader)
            try:
                _send(writer, (getattr(engine, method)(*arguments), None))
            except EngineError as error:
                _send(writer, (None, str(error)))
    finally:
        os._exit(0)


def _send(writer: IO[bytes], message: object) -> None:
    pickle.dump(message, writer)
    writer.flush()


@contextmanager
def _messages() -> Iterator[None]:
    import _duckdb as duckdb

    try:
        yield
    except duckdb.Error as error:
        raise EngineError(str(error)) from None
