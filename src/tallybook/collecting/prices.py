"""Resolve each model once, and flatten its rates into the rows that the snapshot freezes."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache
from importlib import import_module
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from tallybook_collectors.base import DAY, MINUTE, Context, moment
from tallybook_collectors.money.rates import ListedRate, Rates
from tallybook_collectors.records import Instant, ModelPlan, Price

USER_RATES = "prices.csv"
_DAYS_AHEAD = 30
_FREE = Rates(*[Decimal(0)] * 5)
_LIBRARY_KEYS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")


class ModelUse(NamedTuple):
    provider: str | None
    model: str
    service_tier: str | None
    first_at: Instant
    last_at: Instant


class _Tariff(NamedTuple):
    source: str
    tiers: tuple[tuple[int, Rates], ...]  # each with the smallest input that it covers


_Span = tuple[Instant, Instant, _Tariff]


def freeze_prices(uses: Iterable[ModelUse], listed: Sequence[ListedRate], context: Context) -> Iterator[Price]:
    """Rows for the UTC days on which each model was in use. A model without a rate gets none."""
    for use in uses:
        start, end = use.first_at // DAY * DAY, use.last_at // DAY * DAY + DAY
        # The library takes longer to load than an update does, so its rates are remembered a little ahead.
        key, stamp = f"prices {use[:3]}", (start, tuple(listed))
        spans: list[_Span]
        reach, spans = context.memory.recall(key, stamp) or (0, [])
        if reach < end:
            reach = max(end, context.cutoff // DAY * DAY + _DAYS_AHEAD * DAY)
            spans = list(_spans(use, [own for own in _own_rates(use, listed) if own.rates], start, reach))
            context.memory.keep(key, stamp, (reach, spans))
        for low, high, tariff in spans:
            tops = [*(smallest - 1 for smallest, _ in tariff.tiers[1:]), None]
            for (smallest, rates), top in zip(tariff.tiers, tops, strict=True):
                if low < end:
                    span, origin = (low, min(high, end), smallest, top), {"source": tariff.source, **rates._asdict()}
                    yield Price(use.provider, use.model, *span, **origin, service_tier=use.service_tier)


def freeze_plans(uses: Iterable[ModelUse], listed: Sequence[ListedRate]) -> Iterator[ModelPlan]:
    """For the models that the user's list marks as flat-rate or local at any time."""
    for use in {use[:2]: use for use in uses}.values():
        own = _own_rates(use, listed)
        if any(rate.plan != "metered" for rate in own):
            for start in sorted({rate.start or 0 for rate in own}):
                plan = next(rate.plan for rate in reversed(own) if (rate.start or 0) <= start)
                yield ModelPlan(use.provider, use.model, start, plan)


def load_library() -> None:
    import_module("genai_prices.data")


def _spans(use: ModelUse, own: Sequence[ListedRate], start: Instant, end: Instant) -> Iterator[_Span]:
    edges = {start, end, *(rate.start for rate in own if rate.start and start < rate.start < end)}
    if not any((rate.start or 0) <= start for rate in own):
        edges.update(range(start, end, _step(use)))
    steps = [(low, high, _tariff(use, own, low)) for low, high in pairwise(sorted(edges))]
    for tariff, group in groupby(steps, key=lambda step: step[2]):
        if tariff:
            same = list(group)
            yield same[0][0], same[-1][1], tariff


def unused_rates(uses: Iterable[ModelUse], listed: Sequence[ListedRate]) -> list[str]:
    """The user's models that price nothing, as a misspelt one does."""
    matched = {rate.model for use in uses for rate in _own_rates(use, listed)}
    return sorted({rate.model for rate in listed} - matched)


def _own_rates(use: ModelUse, listed: Sequence[ListedRate]) -> list[ListedRate]:
    """The user's rows for this model, the one that wins last: exact name, then provider, then latest date."""
    model, provider = use.model.casefold(), (use.provider or "").casefold()
    rows = [
        rate for rate in listed if rate.model in (model, model.rpartition("/")[2]) and rate.provider in (None, provider)
    ]
    return sorted(rows, key=lambda rate: (rate.model == model, rate.provider is not None, rate.start or 0))


def _tariff(use: ModelUse, own: Sequence[ListedRate], at: Instant) -> _Tariff | None:
    for rate in reversed(own):
        if rate.rates and (rate.start or 0) <= at:
            return _Tariff(USER_RATES, ((0, rate.rates),))
    if use.model.casefold().endswith(":free"):  # the library would match the paid model
        return _Tariff("the name ends in :free", ((0, _FREE),))
    if not (found := _library_model(use.provider, use.model)):
        return None
    source, model = found
    price = model.get_prices(moment(at), {"speed": use.service_tier} if use.service_tier else None)
    values = [getattr(price, key) for key in _LIBRARY_KEYS]
    if values[0] is None and any(vars(price).values()):
        return None  # charged by the request, the second or the image
    starts = {0, *(tier.start + 1 for value in values for tier in getattr(value, "tiers", ()))}
    tiers = []
    for smallest in sorted(starts):
        plain, read, write, write_1h, output = (_at_size(value, smallest) for value in values)
        tiers.append((smallest, Rates.filled(plain or Decimal(0), read, write, write_1h, output or Decimal(0))))
    return _Tariff(source, tuple(tiers))


def _at_size(value: Any, tokens: int) -> Decimal | None:
    if value is None or isinstance(value, Decimal):
        return value
    return Decimal(next((tier.price for tier in reversed(value.tiers) if tokens > tier.start), value.base))


def _step(use: ModelUse) -> int:
    """How often the library's rate can change: daily, or by the half hour with a time-of-day rule."""
    found = _library_model(use.provider, use.model)
    rules = found[1].prices if found and isinstance(found[1].prices, list) else []
    return 30 * MINUTE if any(hasattr(rule.constraint, "start_time") for rule in rules) else DAY


@cache
def _library_model(provider: str | None, model: str) -> tuple[str, Any] | None:
    """The provider's own entry. Where the library does not know the provider, the model's maker's."""
    import genai_prices
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    library = get_snapshot()
    vendor, _, bare = model.rpartition("/")
    provider = {"bedrock": "aws"}.get(provider or "", provider)
    tries: list[tuple[str | None, str]]
    if provider and find_provider_by_id(library.providers, provider):
        tries = [(provider, model), (provider, bare)]
    elif vendor:
        tries = [(vendor, bare), ("openrouter", model), (None, bare)]
    else:
        tries = [(None, model)]
    for provider_id, name in tries:
        try:
            seller, entry = library.find_provider_model(name, None, provider_id, None)
        except LookupError:
            continue
        return f"genai-prices {genai_prices.__version__}: {seller.id}/{entry.id}", entry
    return None
