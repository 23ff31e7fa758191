from datetime import UTC, datetime
from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price

from stores import totals, values
from tallybook import InputError

COSTS = "select estimated_cost from priced_usage order by occurred_at"


@pytest.mark.parametrize(
    ("provider", "model", "seller", "name"),
    [
        ("anthropic", "claude-haiku-5-5", "anthropic", "claude-haiku-5-5"),
        ("anthropic", "anthropic/claude-sonnet-5-5", "anthropic", "claude-sonnet-5-5"),
        ("custom", "GPT-6-luna", "openai", "gpt-6-luna"),
        ("zai", "glm-5.3", "zai", "glm-5.3"),
        ("custom", "upstage/solar-pro4", "openrouter", "upstage/solar-pro4"),
        ("deepseek", "deepseek-chat", "deepseek", "deepseek-chat"),
    ],
)
def test_sql_agrees_with_the_library_call_by_call(store, snap, provider, model, seller, name):
    session, expected = store.session("2026-10-19T00:10", billing_provider=provider), []
    for uncached in (10, 98_000, 98_001, 400_000) * 3:
        session.turn(tokens=(uncached, 2000, 700), model=model)
        usage = Usage(input_tokens=uncached + 2000, cache_read_tokens=2000, output_tokens=700)
        when = datetime.fromtimestamp(session.now, UTC)
        expected.append(calc_price(usage, name, provider_id=seller, genai_request_timestamp=when).total_price)
        session.wait(4 * 3600)
    assert values(snap("2026-11-01T00:00", hermes=store), COSTS) == expected


def test_the_users_dated_rates_win_from_their_day(store, snap):
    session = store.session("2026-09-14T14:00", billing_provider="openai")
    for _ in range(3):
        session.turn(tokens=(1000, 0, 0), model="gpt-6-luna").wait(86_400 - 3600)
    prices = """Model;Input;Output;From;Provider
        GPT-6-Luna;2,00;1;2026-09-15;
        gpt-6-luna;3,00;1;2026-09-16T12:00Z;
        gpt-6-luna;9,00;1;;azure"""
    book = snap(tz="Asia/Seoul", hermes=store, prices=prices)
    assert values(book, COSTS) == [Decimal("0.0001"), Decimal("0.002"), Decimal("0.003")]
    assert (
        values(book, "select source from prices where min_input_tokens = 0 order by valid_from")[1:]
        == ["prices.csv"] * 2
    )


def test_absent_cache_rates_are_the_input_rate(store, snap):
    store.session("2026-09-14T10:00").turn(tokens=(0, 10**6, 0), write=10**6)
    assert totals(snap(hermes=store, prices="model,input,cached_input,output\nbig,2.5,,1"), "estimated_cost") == 5


def test_a_rate_that_matches_no_call_is_pointed_out(store, snap):
    store.session("2026-09-14T10:00").turn()
    assert snap(hermes=store, prices="model,input,output\nbig,1,1\nbgi,1,1").notes[-1].endswith("provider of bgi.")


def test_free_is_zero_and_unknown_is_null(store, snap):
    store.session("2026-09-14T10:00").turn(model="claude-sonnet-4-5:free").turn(model="solar-pro4")
    assert values(snap(hermes=store), COSTS) == [0, None]


def test_a_counter_is_not_priced_as_one_long_request(store, snap):
    session = store.session("2026-10-20T10:00", billing_provider="anthropic")
    for _ in range(20):
        session.turn(tokens=(50_000, 0, 0), model="claude-haiku-5-5", logged=False)
    assert totals(snap("2026-11-01T00:00", hermes=store), "estimated_cost") == Decimal("0.10")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,input\n", "no header"),
        ("model,input,output\nbig,,1", "line 2, column input: an empty cell"),
        ("model,input,output\nbig,-1,1", "not a rate"),
        ("model,input (per 1K),output\nbig,1,1", "not a rate per million"),
        ("model,input,output,currency\nbig,1,1,EUR", "estimates are in USD"),
        ("model,input,output\nbig,1,1\nBIG,2,1", "already has other rates"),
        ("model,input,output\n,1,1", "column model"),
    ],
)
def test_bad_price_lists(store, snap, text, message):
    with pytest.raises(InputError, match=message):
        snap(hermes=store, prices=text)
