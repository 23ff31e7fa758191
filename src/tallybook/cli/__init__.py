"""The command line: thin commands over plain functions. Each imports only what it needs, to start quickly."""

import gc
import io
import signal
import sys
from typing import Any

import click

from tallybook.cli import checking, collecting, exploring, printing
from tallybook.cli.common import format_option, notify
from tallybook_collectors.base import InputError

_ENDINGS = (signal.SIGINT, signal.SIGTERM)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            if isinstance(error, OSError):
                place = f"{error.filename}: " if error.filename else ""
                error = InputError(f"{place}{error.strerror}.\nCheck the path, its permissions and the free space.")
            unwritten = " No snapshot was written." if ctx.invoked_subcommand in ("collect", "merge") else ""
            notify(f"error: {error}{unwritten}")
            ctx.exit(2)


@click.group(
    cls=Commands,
    commands=[collecting.collect, collecting.merge, *printing.COMMANDS, *checking.COMMANDS, *exploring.COMMANDS],
    invoke_without_command=True,
    subcommand_metavar="[COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@collecting.zone_option
@format_option
@click.version_option(package_name="tallybook")
@click.pass_context
def cli(ctx: click.Context, tz: str | None, form: str) -> None:
    """What AI agents did and what it cost, in numbers that come out the same next month.

    With no command: find the agents on this machine, bring the rolling snapshot up to now, and print the daily
    table and the cache split. Where SNAPSHOT is left out, the newest one is used.
    """
    if ctx.invoked_subcommand is None:
        collecting.update_and_print(tz, form)
    elif tz is not None or form != "table":
        raise click.UsageError(f"Put {'--format' if tz is None else '--tz'} after {ctx.invoked_subcommand}.")


def _end(number: int, _frame: object) -> None:
    """By an exception, so that a collection stops its workers and clears its draft away, and only once."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    for ending in _ENDINGS:
        signal.signal(ending, _end)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    gc.set_threshold(200_000)  # records form no cycles, so looking for them often is time lost
    try:
        cli(prog_name="tallybook")
    finally:
        gc.freeze()
