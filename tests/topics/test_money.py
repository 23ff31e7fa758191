"""The views that turn a bill and prices into daily cost and the cache split."""

from decimal import Decimal

import pytest

from stores import totals, values

MILLION = 10**6
PRICES = "model,input,cached_input,output\nbig,1.00,0.10,4.00\n"  # a turn below lists at 1 + 0.2 + 0.8
SPLIT = "select cost::double from cache_split"
CUTOFF = "2026-09-16T12:00"


@pytest.fixture
def billed(store, snap):
    for day in (14, 15):
        store.session(f"2026-09-{day}T10:00").turn(tokens=(MILLION, 2 * MILLION, MILLION // 5))

    def collected(*rows, header="date,cost,category", prices=PRICES):
        return snap(CUTOFF, hermes=store, billing="\n".join([header, *rows]), prices=prices)

    return collected


def basis(book):
    return values(book, "select distinct basis, coalesce(note, '') from cache_split")[0]


CATEGORIES = [f"2026-09-14..2026-09-15,{cost}" for cost in ("1.00,uncached_input", "0.40,Cached Input", "0.60,output")]


def test_categories_break_the_days_down_and_are_not_added(billed):
    book = billed("2026-09-14,1.50,", "2026-09-15,0.49,", *CATEGORIES, "2026-09-15,20,subscription")
    assert values(book, "select billed_cost::double from daily") == [1.5, 20.49, None]
    assert (values(book, SPLIT), basis(book)) == ([1, 0.4, 0, 0.6, 0], ("billed", ""))
    assert totals(book, "cached_cost_share, cost_without_cache::double, no_cache_multiple") == (0.2, 3.6, 1.8)
    gaps = dict(values(book, "select name, gap from reconciliation"))
    assert (gaps["bill_days_vs_categories"], gaps["billed_vs_estimated"]) == (Decimal("-0.01"), Decimal("-2.01"))


def test_categories_alone_are_the_total(billed):
    assert values(billed(*CATEGORIES), "select billed_cost from daily") == [1, 1, None]


def test_categories_of_another_key_are_added(billed):
    header = "date,cost,category,key"
    assert totals(billed("2026-09-14,5,,a", "2026-09-14,2,output,b", header=header), "billed_cost") == 7
    assert totals(billed("2026-09-14,5,,a", "2026-09-14,2,output,", header=header), "billed_cost") == 5


def test_a_category_left_out_is_unknown_and_the_rest_is_other(billed):
    book = billed("2026-09-14..2026-09-15,2.00,", *CATEGORIES[:2])
    assert values(book, SPLIT) == [1, 0.4, 0, None, 0.6]
    assert totals(book, "cached_cost_share") == 0.2


def test_an_allocation_covers_the_billed_days_and_no_tax(billed):
    book = billed("2026-09-14,1.00,", "2026-09-14,0.10,tax")
    assert (values(book, SPLIT), basis(book)[0]) == ([0.5, 0.1, 0, 0.4, 0], "allocated")
    assert values(book, "select tokens from cache_split")[:2] == [MILLION, 2 * MILLION]
    assert totals(book, "billed_cost::double, estimated_cost, cost_without_cache::double") == (1.1, 4, 1.9)
    [(gap, why)] = values(book, "select gap, explanation from reconciliation where name = 'active_days_vs_billed'")
    assert gap == 1 and "2026-09-15" in why


def test_an_allocation_and_a_spread_add_up_exactly(billed):
    book = billed("2026-09-13..2026-09-15,10.00,", prices=PRICES.replace("4.00", "3.70"))
    assert values(book, "select sum(cost) from cache_split") == [10]
    assert values(book, "select sum(billed_cost) from daily") == [10]


def test_a_range_past_the_cutoff_is_cut_and_its_categories_are_not_used(billed):
    book = billed("2026-09-14,2,", "2026-09-14..2026-09-20,7,output", "2026-09-15..2026-09-24,10,subscription")
    why = "A category of the bill covers days outside the period. Tokens that the bill does not cover are left out."
    assert basis(book) == ("allocated", why)
    assert totals(book, "billed_cost") == 4


def test_with_two_providers_the_bill_must_say_whose_it_is(store, billed):
    store.session("2026-09-14T11:00", billing_provider="rival").turn(tokens=(50 * MILLION, 0, 0))
    unclear = billed("2026-09-14,1.00,")
    assert basis(unclear)[0] == "estimated" and "name one of acme, rival" in basis(unclear)[1]
    named = billed("2026-09-14,1.00,Acme", header="date,cost,provider")
    assert (values(named, SPLIT), basis(named)[0]) == ([0.5, 0.1, 0, 0.4, 0], "allocated")
    both = billed("2026-09-14,1.00,acme", "2026-09-14,3.00,rival", header="date,cost,provider")
    assert values(both, SPLIT) == [3.5, 0.1, 0, 0.4, 0]
    assert basis(billed("2026-09-14,1.00,nobody", header="date,cost,provider"))[0] == "estimated"


def test_currencies_are_never_added(billed):
    book = billed("2026-09-14,1,USD", "2026-09-14,900,KRW", "2026-09-15,800,KRW", header="date,cost,currency")
    assert values(book, "select billed_cost, billed_currency from daily") == [(None, None), (800, "KRW"), (None, None)]
    assert values(book, "select billed_cost from daily_money") == [900, 1, 800]
    assert (totals(book, "billed_cost"), basis(book)[0]) == (None, "estimated")


def test_no_bill_gives_an_estimate_with_what_it_leaves_out(store, billed):
    store.session("2026-09-16T10:00").turn(model="unheard-of")
    book = billed()
    assert values(book, SPLIT) == [2, 0.4, 0, 1.6, 0]
    assert "1,110 tokens have no price" in basis(book)[1]
    assert values(book, "select estimated_cost from daily") == [2, 2, None]
    assert totals(book, "billed_cost, estimated_cost, unpriced_tokens") == (None, 4, 1110)


def test_nothing_priced_is_null_not_zero(billed):
    book = billed("2026-09-14,1.00,", prices=None)
    assert values(book, SPLIT) == [None] * 5
    assert totals(book, "billed_cost, estimated_cost, cached_cost_share, no_cache_multiple") == (1, None, None, None)
    assert values(book, "select distinct estimated_cost from daily") == [None]


def test_a_bill_alone_still_has_its_split(snap):
    book = snap(CUTOFF, billing="\n".join(["date,cost,category", *CATEGORIES]))
    assert (values(book, SPLIT), basis(book)[0]) == ([1, 0.4, 0, 0.6, 0], "billed")
    assert totals(book, "sessions, commits, no_cache_multiple") == (None, None, None)


@pytest.mark.parametrize("uncached", ["0.00", "5.00"], ids=["rounded away", "mostly unrecorded"])
def test_a_few_uncached_tokens_do_not_set_the_cost_without_a_cache(store, snap, uncached):
    store.session("2026-09-14T10:00").turn(tokens=(3, 10 * MILLION, 0))
    bill = f"date,cost,category\n2026-09-14,{uncached},uncached_input\n2026-09-14,0.50,cached_input"
    book = snap(CUTOFF, hermes=store, billing=bill, prices=PRICES)
    assert totals(book, "cost_without_cache") == 5 + Decimal(uncached) and "follows list prices" in basis(book)[1]
