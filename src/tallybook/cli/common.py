"""What several commands share."""

from collections.abc import Callable

import click

from tallybook.places import user_path
from tallybook.text import inert

Command = Callable[..., None]


def tell(note: str) -> None:
    click.echo("\n".join(map(inert, note.split("\n"))), err=True)


snapshot_argument = click.argument("snapshot", required=False, type=user_path)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "md", "csv", "json"], case_sensitive=False),
    default="table",
    help="A table to read, or every column exactly.",
)
