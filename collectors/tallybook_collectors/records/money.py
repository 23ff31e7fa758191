"""Bills, rates, and the zone rules that decide their days."""

from decimal import Decimal
from typing import Annotated

from tallybook_collectors.records.base import Holds, Instant, Model, Provider, Record, ServiceTier


class ModelPlan(Record):
    """One row per model in use and date from which `prices.csv` says how it is paid for."""

    table = "model_plans"
    unique = ("provider", "model", "valid_from")
    union = "replace"

    provider: Provider
    model: Model
    valid_from: Annotated[Instant, "From when; 1970 for always."]
    plan: Annotated[str, "`flat`, `local` or `metered`."]


class BillLine(Record):
    """One row per line of a bill."""

    table = "billing"
    unique = ("line_id",)
    union = "replace"

    line_id: Annotated[str, "The line's days or times, and its place among the lines for those."]
    period_start: Annotated[Instant, "The start of its first day or its hour, or its time."]
    period_end: Annotated[Instant, "The end of that, exclusive; a microsecond later for a time."]
    timezone: Annotated[str, "The zone of those days, or their offset such as `+08:00`."]
    amount: Annotated[Decimal, "The charge; negative for a refund."]
    currency: Annotated[str, "A three-letter code."]
    category: Annotated[str | None, "A token category, another kind of charge, or null for plain usage."]
    provider: Annotated[str | None, "The provider that the line names."]
    model: Annotated[str | None, "The model that the line names."]
    key: Annotated[str | None, "`key-1`, `key-2` and so on, in place of what was typed."]
    export: Annotated[str | None, "The layout of the export that it came from; null for a typed bill."] = None
    person: Annotated[str | None, "Whose bill it is; null if no one was named, or if several people share it."] = None


class BillTokens(Record):
    """One row per model and day or hour for which an export has tokens; for single requests, per quarter hour."""

    table = "bill_tokens"
    unique = ("line_id",)
    union = "replace"
    prefer = "output_tokens desc, uncached_input_tokens desc, cache_read_tokens desc, cache_write_tokens desc"

    line_id: Annotated[str, "Its times, provider and model."]
    period_start: Annotated[Instant, "The start of its day or hour, or the time of its first request."]
    period_end: Annotated[Instant, "The end of that, exclusive; a microsecond later for requests."]
    timezone: Annotated[str, "The zone of those days, or their offset."]
    provider: Annotated[str | None, "The provider whose export it is."]
    model: Annotated[str | None, "The model, as the export names it."]
    uncached_input_tokens: Annotated[int | None, "Input neither read from the cache nor written to it."]
    cache_read_tokens: Annotated[int | None, "Input read from the cache."]
    cache_write_tokens: Annotated[int | None, "Input written to the cache."]
    output_tokens: Annotated[int | None, "Output."]


class ExchangeRate(Record):
    """One row per currency that the user gave a rate for. The views show its amounts in USD."""

    table = "exchange_rates"
    unique = ("currency",)
    union = "replace"

    currency: Annotated[str, "A three-letter code."]
    units: Annotated[int, "So many of it are worth `dollars`."]
    dollars: Annotated[int, "In USD."]


class Price(Record):
    """One row per rate used, in USD per million tokens."""

    table = "prices"
    unique = ("provider", "model", "service_tier", "region", "valid_from", "min_input_tokens")
    union = "replace"

    provider: Provider
    model: Model
    valid_from: Annotated[Instant, "The start of the time that this row prices."]
    valid_to: Annotated[Instant, "Its end, exclusive."]
    min_input_tokens: Annotated[int, "The tier: the smallest whole input of one call that it covers."]
    max_input_tokens: Annotated[int | None, "The largest; null for no limit."]
    input: Annotated[Decimal, "The rate for uncached input."]
    cached_input: Annotated[Decimal, "The rate for cache reads."]
    cache_write_5m: Annotated[Decimal, "The rate for five-minute cache writes."]
    cache_write_1h: Annotated[Decimal, "The rate for one-hour cache writes."]
    output: Annotated[Decimal, "The rate for output."]
    source: Annotated[str, Holds("source", "phrase"), "Where the rate came from."]
    service_tier: ServiceTier = None
    region: Annotated[str | None, "The region of the calls that it prices; null for any that name none."] = None
    web_search: Annotated[Decimal | None, "The fee for one search, in USD."] = None


class UtcOffset(Record):
    """One row per offset from UTC that the snapshot's zone had in the period. These decide the days."""

    table = "utc_offsets"
    unique = ("valid_from",)
    union = "replace"

    valid_from: Annotated[Instant, "When it came into force, or the start of the time covered."]
    offset_seconds: Annotated[int, "Local time minus UTC."]
