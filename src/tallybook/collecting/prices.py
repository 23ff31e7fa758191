"""Resolve each model once, and flatten its rates into the rows that the snapshot freezes."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from tallybook.collecting.price_library import Listing, Tariff, find_listing, library_stamp
from tallybook.collecting.price_library import load_library as load_library
from tallybook.collecting.price_names import is_free, is_local, model_name, tier_name, tier_spellings, without_vendor
from tallybook_collectors.base import DAY, Context, moment
from tallybook_collectors.money.rates import ListedRate, Rates
from tallybook_collectors.records import Instant, ModelPlan, Price

USER_RATES = "prices.csv"
_DAYS_AHEAD = 30
_NOTHING = ((0, Rates(*[Decimal(0)] * 5)),)
_REGION_FACTORS = {"us": Decimal("1.1")}


class ModelUse(NamedTuple):
    provider: str | None
    model: str
    service_tier: str | None
    region: str | None
    first_at: Instant
    last_at: Instant

    @property
    def route(self) -> tuple[str | None, ...]:
        """What a rate is for."""
        return self.provider, self.model, self.service_tier, self.region

    @property
    def days(self) -> tuple[Instant, Instant]:
        """The start and the end of the UTC days on which it was in use."""
        return self.first_at // DAY * DAY, self.last_at // DAY * DAY + DAY


_Span = tuple[Instant, Instant, Tariff]


def route_of(price: Price) -> tuple[str | None, ...]:
    return price.provider, price.model, price.service_tier, price.region


def freeze_prices(uses: Iterable[ModelUse], listed: Sequence[ListedRate], context: Context) -> Iterator[Price]:
    """Rows for the UTC days on which each model was in use. A model without a rate gets none."""
    library = library_stamp()
    for use in uses:
        (start, end), own = use.days, _own_rates(use, listed)
        # The library takes longer to load than an update does, so its rates are remembered a little ahead.
        key, stamp = f"prices {use.route}", (start, tuple(own), library)
        spans: list[_Span]
        reach, spans = context.memory.recall(key, stamp) or (0, [])
        if reach < end:
            reach = max(end, context.cutoff // DAY * DAY + _DAYS_AHEAD * DAY)
            spans = list(_spans(use, own, start, reach))
            context.memory.keep(key, stamp, (reach, spans))
        for low, high, tariff in spans:
            if low < end:
                yield from _rows(use, low, min(high, end), tariff)


def freeze_plans(uses: Iterable[ModelUse], listed: Sequence[ListedRate]) -> Iterator[ModelPlan]:
    """For the models that the user's list marks as flat-rate or local at any time."""
    for use in {use[:2]: use for use in uses}.values():
        own = _own_rows(use._replace(service_tier=None), listed)
        if any(rate.plan != "metered" for rate in own):
            for start in sorted({rate.start or 0 for rate in own}):
                plan = next(rate.plan for rate in reversed(own) if (rate.start or 0) <= start)
                yield ModelPlan(use.provider, use.model, start, plan)


def unused_rates(uses: Iterable[ModelUse], listed: Sequence[ListedRate]) -> list[str]:
    """The user's models that match no call in any tier, as a misspelt one does."""
    either = (one for use in uses for one in (use, use._replace(service_tier=None)))
    matched = {rate.model for use in either for rate in _own_rows(use, listed)}
    return sorted({rate.model for rate in listed} - matched)


def unpriced_models(uses: Iterable[ModelUse], prices: Iterable[Price]) -> list[tuple[str, str | None]]:
    """Each model and tier whose first call has no rate."""
    starts = {route_of(price): price.valid_from for price in sorted(prices, key=lambda price: -price.valid_from)}
    unpriced = (use for use in uses if starts.get(use.route, use.first_at + 1) > use.first_at)
    return list(dict.fromkeys((use.model, tier_name(use.service_tier)) for use in unpriced))


def _rows(use: ModelUse, start: Instant, end: Instant, tariff: Tariff) -> Iterator[Price]:
    source, factor = tariff.source, _REGION_FACTORS.get(use.region or "", 1)
    if factor != 1:
        source += f"{',' if ':' in source else ':'} times {factor} in the region {use.region}"
    tops = [*(smallest - 1 for smallest, _ in tariff.bands[1:]), None]
    for (smallest, rates), top in zip(tariff.bands, tops, strict=True):
        yield Price(
            provider=use.provider,
            model=use.model,
            service_tier=use.service_tier,
            region=use.region,
            valid_from=start,
            valid_to=end,
            min_input_tokens=smallest,
            max_input_tokens=top,
            source=source,
            web_search=tariff.web_search,
            **{kind: rate * factor for kind, rate in rates._asdict().items()},
        )


def _spans(use: ModelUse, own: Sequence[ListedRate], start: Instant, end: Instant) -> Iterator[_Span]:
    edges = {start, end, *(rate.start for rate in own if rate.start and start < rate.start < end)}
    if not any((rate.start or 0) <= start for rate in own) and not _no_charge(use) and (listing := _listing(use)):
        edges.update(range(start, end, listing.step or end - start))
    steps = [(low, high, _tariff(use, own, low)) for low, high in pairwise(sorted(edges))]
    for tariff, group in groupby(steps, key=lambda step: step[2]):
        if tariff:
            same = list(group)
            yield same[0][0], same[-1][1], tariff


def _tariff(use: ModelUse, own: Sequence[ListedRate], at: Instant) -> Tariff | None:
    for rate in reversed(own):
        if rate.rates and (rate.start or 0) <= at:
            return Tariff(USER_RATES, ((0, rate.rates),))
    if reason := _no_charge(use):  # the library would match the paid model
        return Tariff(reason, _NOTHING, Decimal(0))
    return listing.tariff(moment(at)) if (listing := _listing(use)) else None


def _no_charge(use: ModelUse) -> str | None:
    return "a free model" if is_free(use.model) else "a local model" if is_local(use.provider, use.model) else None


def _listing(use: ModelUse) -> Listing | None:
    return find_listing(use.provider, use.model, tier_name(use.service_tier))


def _own_rates(use: ModelUse, listed: Sequence[ListedRate]) -> list[ListedRate]:
    return [row for row in _own_rows(use, listed) if row.rates]


def _own_rows(use: ModelUse, listed: Sequence[ListedRate]) -> list[ListedRate]:
    """The user's rows for this model and tier, the one that wins last: nearest name, provider, then latest date."""
    model, name, tier = use.model.casefold(), model_name(use.model), tier_name(use.service_tier)
    names: list[tuple[str, str | None]] = [(model, None), (name.plain, None)] if tier in (None, name.tier) else []
    if tier := tier or name.tier:
        for spelling in tier_spellings(tier):
            for stem in (model, name.base):
                names += [(stem, spelling), (f"{stem}-{spelling}", None)]
    names += [(without_vendor(stem), spelling) for stem, spelling in names]
    provider = (use.provider or "").casefold()
    rows = [
        (-names.index(key), row.provider is not None, row.start or 0, row)
        for row in listed
        if (key := (row.model, tier_name(row.tier))) in names and row.provider in (None, provider)
    ]
    return [row for *_, row in sorted(rows, key=lambda ranked: ranked[:3])]
