"""The command line: thin commands over plain functions. Each imports only what it needs, to start quickly."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tallybook import places, text
from tallybook.text import inert
from tallybook.workspace import copy_notebooks, init_workspace, read_settings, user_path
from tallybook_collectors.base import Context, InputError
from tallybook_collectors.registry import SOURCES

if TYPE_CHECKING:
    from tallybook.book import Book

Command = Callable[..., None]

snapshot_argument = click.argument("snapshot", required=False, type=user_path)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "md", "csv", "json"], case_sensitive=False),
    default="table",
    help="A table to read, or every column exactly.",
)


def source_options(command: Command) -> Command:
    for source in reversed(SOURCES):
        command = click.option(f"--{source.name}", multiple=True, metavar=source.metavar, help=source.help)(command)
    return command


def tell(note: str) -> None:
    click.echo("\n".join(map(inert, note.split("\n"))), err=True)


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
            unwritten = " No snapshot was written." if ctx.invoked_subcommand == "collect" else ""
            tell(f"error: {error}{unwritten}")
            ctx.exit(2)


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tallybook")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """What AI agents did and what it cost, in numbers that come out the same next month.

    Start with `tallybook demo`. Where SNAPSHOT is left out, the newest one is used.
    """
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@cli.command()
@source_options
@click.option("--author", multiple=True, metavar="WHO", help="Only commits whose author's name or address holds this.")
@click.option("--prices", metavar="FILE", help="Your own rates: CSV with model, input, cached_input and output.")
@click.option("--cutoff", metavar="T", help="Count what came before this time, or through this date. Default: now.")
@click.option("--since", metavar="T", help="Count from this time or date on.")
@click.option("--tz", metavar="ZONE", help="The zone of the days, such as Asia/Seoul. Default: this machine's.")
@click.option("--out", metavar="DIR", help="The new snapshot's folder.")
def collect(**flags: Any) -> None:
    """Read the sources up to a cutoff into a new snapshot.

    Prints the snapshot's folder. Source flags repeat. Each flag has a key in tallybook.toml.
    """
    from tallybook.collect import collect
    from tallybook.progress import progress_bar
    from tallybook.times import local_text, parse_period, parse_zone

    given = {name.replace("_", "-"): value for name, value in flags.items() if value not in (None, ())}
    if blank := [name for name, value in given.items() if value == "" or (isinstance(value, tuple) and "" in value)]:
        raise InputError(f"--{blank[0]}: is empty.\nGive it a value, or leave it out.")
    workspace = places.find_workspace()
    settings: dict[str, Any] = {**(read_settings(workspace) if workspace else {}), **given}
    sources = {source.name: [user_path(path) for path in settings.get(source.name, ())] for source in SOURCES}
    now, zone = datetime.now(UTC), parse_zone(settings.get("tz"))
    cutoff, since = parse_period(settings.get("cutoff"), settings.get("since"), zone, now)
    destination = user_path(settings["out"]) if "out" in settings else places.new_snapshot_path(now)
    prices = user_path(settings["prices"]) if "prices" in settings else None
    with progress_bar() as progress:
        context = Context(cutoff, zone, since, Path.home(), settings.get("author", ()), progress)
        manifest = collect(sources, context, destination, prices=prices, tell=tell)
    rows = {resource.name: resource.rows for resource in manifest.resources}
    nouns = {"sessions": "session", "messages": "message", "commits": "commit", "billing": "bill line"}
    found = [text.counted(rows[table], noun) for table, noun in nouns.items() if rows[table]]
    tell(f"Collected {text.listed(found) or 'nothing'} before {local_text(manifest.cutoff)} ({zone.key}).")
    for skipped in manifest.skipped:
        tell(str(skipped))
    tell(f"Fingerprint {manifest.short_fingerprint}. To read it: tallybook daily{' DIR' if 'out' in settings else ''}")
    click.echo(inert(str(destination)))


@cli.command()
@snapshot_argument
@format_option
def daily(snapshot: Path | None, form: str) -> None:
    """Sessions, messages, tool calls, commits and cost by day."""
    _print_view(_open(snapshot), "daily", form)


@cli.command()
@snapshot_argument
@format_option
def cache(snapshot: Path | None, form: str) -> None:
    """What the prompt cache took and saved."""
    _print_view(_open(snapshot), "cache_split", form)


@cli.command()
@click.argument("view")
@snapshot_argument
@format_option
def show(view: str, snapshot: Path | None, form: str) -> None:
    """Print a view, such as totals, models or reconciliation, or a table."""
    from tallybook.snapshot.schema import TABLES
    from tallybook.views import PUBLIC_VIEWS

    name = view.lower().replace("-", "_")
    if name not in (*PUBLIC_VIEWS, *TABLES):
        raise InputError(f'There is no view "{view}".\nViews: {", ".join(PUBLIC_VIEWS)}. Tables: {", ".join(TABLES)}.')
    _print_view(_open(snapshot), name, form)


@cli.command()
@click.argument("query")
@snapshot_argument
@format_option
def sql(query: str, snapshot: Path | None, form: str) -> None:
    """Run a DuckDB query on a snapshot."""
    from tallybook import tables
    from tallybook.formats import FORMATS

    rows = _open(snapshot).rows(query.encode(errors="replace").decode())
    click.echo(tables.plain(rows).text() if form == "table" else FORMATS[form](rows))


@cli.command()
@click.argument("folder", metavar="[DIR]", default=".", type=user_path)
def init(folder: Path) -> None:
    """Make a workspace: settings, a bill, prices and the notebooks.

    Files that exist are kept.
    """
    for path, is_new in init_workspace(folder).items():
        tell(f"{'wrote' if is_new else 'kept '} {path}")
    tell(f"Name your sources in {folder / places.CONFIG} and type in the bill. Then, in that folder: tallybook collect")


@cli.command()
@snapshot_argument
def lab(snapshot: Path | None) -> None:
    """Open the notebooks in JupyterLab."""
    from importlib.util import find_spec

    if find_spec("jupyterlab") is None:
        raise InputError("JupyterLab is not installed.\nInstall Tallybook's lab extra, or run: pip install jupyterlab")
    workspace = places.find_workspace()
    # In a workspace the notebooks find the newest snapshot themselves, also one collected later.
    if snapshot := snapshot or (None if workspace else places.newest_snapshot(places.snapshots_folder())):
        os.environ[places.SNAPSHOT_VARIABLE] = str(_open(snapshot).path.resolve())
    folder = (workspace or places.data_folder()) / "notebooks"
    if not any(folder.glob("*.ipynb")):
        copy_notebooks(folder)
    tell(f"The notebooks are in {folder}. Their saved outputs may be of the demo: choose Run > Run All Cells.")
    os.chdir(workspace or folder)
    start = ["--LabApp.default_url=/lab/tree/notebooks"] if workspace else []
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyterlab", *start])


@cli.command()
@click.argument("name", required=False, default="hackathon", type=click.Choice(["hackathon"]), metavar="[NAME]")
@click.option("--out", metavar="DIR", type=user_path, help="Where to write sources/ and snapshot/.")
@format_option
def demo(name: str, out: Path | None, form: str) -> None:
    """Build synthetic sources, collect them and print the tables.

    Another --format gives the daily table alone.
    """
    from tallybook import tables
    from tallybook.demo import build_demo
    from tallybook.progress import progress_bar

    with progress_bar() as progress:
        book = _open(build_demo(out or places.data_folder() / "demo", progress))
    if form != "table":
        _print_view(book, "daily", form)
        return
    for title, table in {
        "Day by day": tables.daily(book),
        "Where the money went": tables.cache_split(book),
        "What does not add up": tables.reconciliation(book, gaps_only=True),
    }.items():
        click.echo(f"\n{title} (synthetic data)\n\n{table.text()}")
    tell("\nFor your own numbers: tallybook collect --hermes ~/.hermes --git REPO --billing FILE")


def _open(snapshot: Path | None) -> Book:
    from tallybook.book import Book

    book = Book(snapshot or places.default_snapshot())
    tell(book.describe(str(book.path)))
    return book


def _print_view(book: Book, name: str, form: str) -> None:
    from tallybook import tables
    from tallybook.formats import FORMATS

    click.echo(tables.view(book, name).text() if form == "table" else FORMATS[form](book.rows(f"from {name}")))


def main() -> None:
    for ending in (signal.SIGINT, signal.SIGTERM):  # by an exception, so that a collection clears its draft away
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    cli(prog_name="tallybook")
