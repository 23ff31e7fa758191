"""The user's `prices.csv`: reading it, and saying what it lacks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tallybook.collecting.prices import ModelUse, unpriced_models, unused_rates
from tallybook.workspace.places import prices_file
from tallybook_collectors.base import Context, moment
from tallybook_collectors.money.rates import ListedRate
from tallybook_collectors.records import Price

_MOST_NAMED = 8


def read_user_prices(path: Path | None, context: Context) -> list[ListedRate]:
    if path is None or _is_unwritten(path):
        return []
    from tallybook_collectors.money.price_list import read_price_list

    return read_price_list(path, context.zone, moment(context.cutoff).astimezone(context.zone).date())


def price_advice(
    path: Path, listed: Sequence[ListedRate], uses: Sequence[ModelUse], prices: Sequence[Price]
) -> Iterator[str]:
    """For the terminal alone, as it names the file. The config folder's serves every store, so may have spare rows."""
    if unpriced := unpriced_models(uses, prices):
        from tallybook_collectors.money.price_list import lines_to_add

        lines = lines_to_add(None if _is_unwritten(path) else path, unpriced[:_MOST_NAMED])
        opening = f"Some calls have no price. Put this in {path}, with USD per million tokens for the capitals:"
        rest = [f"{len(unpriced) - _MOST_NAMED} more will be named after these."] if unpriced[_MOST_NAMED:] else []
        yield "\n".join([opening, *lines, *rest])
    if path != prices_file() and (unused := unused_rates(uses, listed)):
        yield f"{path}: no call matches the model and provider of {', '.join(unused[:_MOST_NAMED])}."


def _is_unwritten(path: Path) -> bool:
    """A file that the user names has to exist."""
    return path == prices_file() and not (path.exists() and path.stat().st_size)
