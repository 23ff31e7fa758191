"""Where the gap between the bill and the estimate arose. Each provider's bill in USD is taken alone."""

from decimal import Decimal
from itertools import accumulate
from typing import Any

from tallybook.basics import text
from tallybook.basics.language import say
from tallybook.query.book import Book
from tallybook_collectors.common.sql import literal

_MOST = 5
_NOTABLE = Decimal("0.05")  # of the estimate
_GAP = "sum(coalesce(billed_cost, 0) - coalesce(estimated_cost, 0))"
_COMPARED = "billed_cost is not null and billed_currency = 'USD' and status <> 'unclear'"

_Part = tuple[str, Decimal]


def notable(book: Book) -> list[str]:
    return [_size(row) for row in _gaps(book) if abs(row["gap"]) >= _NOTABLE * row["listed"]]


def origins(book: Book) -> list[str]:
    sentences = []
    for row in _gaps(book):
        own, gap = f"provider is not distinct from {literal(row['provider'])}", row["gap"]
        days = book.rows(
            f"select day::varchar, {_GAP} from bill_by_day where {_COMPARED} and {own} group by day"
        ).values
        models = book.rows(f"""
            select model, {_GAP} from bill_by_model
            where {own} and coalesce(billed_currency, 'USD') = 'USD' group by model""").values
        largest, is_most = _largest(days, gap)
        template = (
            "Most of that gap is from {parts}." if is_most else "No few days make most of it. The largest: {parts}."
        )
        said = [_size(row), say(template, parts=_listed(largest))]
        if all(model for model, _ in models):
            said.append(say("By model, the largest part is from {parts}.", parts=_listed(_largest(models, gap)[0])))
        else:
            said += _models_in_use(book, row["provider"], [day for day, _ in largest])
        sentences.append(" ".join(said))
    return sentences


def _gaps(book: Book) -> list[dict[str, Any]]:
    if not book.rows("from stg_bill_days limit 1").values:
        return []
    return book.rows(f"""
        select provider, {_GAP} as gap, sum(estimated_cost) as listed from bill_by_day where {_COMPARED}
        group by provider having listed > 0 and abs(gap) >= 0.01 order by abs(gap) desc, provider""").dicts()


def _size(row: dict[str, Any]) -> str:
    above, below = "The bill for usage is {gap} above its estimate.", "The bill for usage is {gap} below its estimate."
    whose = f"{row['provider']}: " if row["provider"] else ""
    return whose + say(above if row["gap"] > 0 else below, gap=text.money(abs(row["gap"])))


def _largest(parts: list[Any], gap: Decimal) -> tuple[list[_Part], bool]:
    """The fewest parts that make over half of the gap, and whether so few do."""
    ranked = sorted((part for part in parts if part[1] * gap > 0), key=lambda part: (-abs(part[1]), part[0]))[:_MOST]
    sums = accumulate(abs(amount) for _, amount in ranked)
    enough = next((count for count, amount in enumerate(sums, 1) if 2 * amount > abs(gap)), None)
    return ranked[: enough or 3], enough is not None


def _listed(parts: list[_Part]) -> str:
    return text.listed([f"{name} ({text.money(abs(amount))})" for name, amount in parts])


def _models_in_use(book: Book, provider: str | None, days: list[str]) -> list[str]:
    models = book.rows(f"""
        select model from stg_covered_usage
        where owner = {literal(provider or "")} and bill_day::varchar in ({", ".join(map(literal, days))})
        group by model having sum(estimated_cost) > 0 order by sum(estimated_cost) desc, model""").values
    template = "The bill is not all by model. In use then, the dearest first: {models}."
    return [say(template, models=text.first_few([model for (model,) in models], 3))] if models else []
