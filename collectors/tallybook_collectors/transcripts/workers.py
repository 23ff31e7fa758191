"""Share work out among processes, since parsing JSON holds Python's lock."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tallybook_collectors.base import InputError

_MAX_WORKERS = 6
_TASKS_AHEAD = 8

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """The results in order, few of them waiting at once. However it ends, the workers end with it, at once.

    A little work is done in this process, as is any for which the system allows no other.
    """
    wanted, workers = min(_MAX_WORKERS, _cores(), len(tasks) // 2), dict[Any, Any]()
    try:
        with suppress(OSError):
            while len(workers) < wanted > 1:
                _start(work, tasks, workers)
        yield from _results(list(workers), len(tasks)) if workers else map(work, tasks)
    finally:
        for process in workers.values():
            process.kill()
        for line, process in workers.items():
            process.join()
            process.close()
            line.close()


def _start(work: Callable[[Any], Any], tasks: Sequence[Any], workers: dict[Any, Any]) -> None:
    import multiprocessing

    # Forking saves each worker its imports, but is safe only on Linux and while no other thread runs.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(work, tasks, theirs), daemon=True)
        process.start()
        workers[ours] = process


def _results(idle: list[Any], count: int) -> Iterator[Any]:
    from multiprocessing.connection import wait

    busy: dict[Any, int] = {}
    done: dict[int, tuple[Any, BaseException | None]] = {}
    given, ahead = 0, len(idle) * _TASKS_AHEAD
    for wanted in range(count):
        try:
            while True:
                while idle and given < min(count, wanted + ahead):
                    idle[-1].send(given)
                    busy[idle.pop()], given = given, given + 1
                if wanted in done:
                    break
                line: Any
                for line in wait(list(busy)):
                    done[busy.pop(line)] = line.recv()
                    idle.append(line)
        except (EOFError, ConnectionError) as error:
            raise InputError("A process that was reading was killed.\nFree some memory, then try again.") from error
        result, fault = done.pop(wanted)
        if fault:
            raise fault
        yield result


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _serve(work: Callable[[Any], Any], tasks: Sequence[Any], line: Any) -> None:
    """Leave an interrupt to the parent, and end when it does, however it ends."""
    from multiprocessing import parent_process

    def follow() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            task = tasks[line.recv()]
            try:
                outcome: tuple[Any, Exception | None] = work(task), None
            except Exception as error:
                outcome = None, error
            line.send(outcome)
