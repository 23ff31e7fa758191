"""A bill as people type it gives the clean file's result, or a message that names the cause."""

from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stores import totals, values
from tallybook import InputError
from tallybook_collectors.base import Context
from tallybook_collectors.money import billing

LINES = "select day(period_start), amount::double, currency from billing order by all"


@pytest.mark.parametrize(
    "text",
    [
        "date,cost\n2026-09-04,1.5\n2026-09-14,1211.18",
        '\ufeffDate,Cost (USD)\r\n9/4/2026,$1.50 \r\n9/14/2026,"$1,211.18"\r\n,\r\n',
        "September\n\n DAY ; Amount ;Note\n04.09.2026;1,50;set-up\n\n14.09.2026;1.211,18\nTotal;1.212,68;\n",
        "날짜\t비용\n2026. 9. 4.\tUSD 1.50\n2026년 9월 14일 (월)\t1 211.18\n",
        'cost,date,who\r# a comment\r1.5,"Sep 4, 2026",me\r1.21118E+03,14-Sep-26,me\r',
        "date,cost\n2026-09-04 00:00:00,1.5\u00a0\n20260914,\uff11\uff12\uff11\uff11.18\n",
    ],
)
def test_spellings(snap, text):
    assert values(snap(billing=text), LINES) == [(4, 1.5, "USD"), (14, 1211.18, "USD")]


@pytest.mark.parametrize("cell", ["-2.50", "(2.50)", "-$2.50", "$-2.50", "($2.50)", "$(2.50)", "−2.50", "2.50-"])
def test_refunds(snap, cell):
    assert values(snap(billing=f"date,cost\n2026-09-04,{cell}"), LINES) == [(4, -2.5, "USD")]


@pytest.mark.parametrize(
    "text", ['cost\n2026-09-04,"₩12,000"', "cost (KRW)\n2026-09-04,12000", "cost,currency\n2026-09-04,12000,krw"]
)
def test_currencies(snap, text):
    assert values(snap(billing=f"date,{text}"), LINES) == [(4, 12000, "KRW")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2026-09-14,l3.32", 'line 2, column cost: "l3.32" is not an amount'),
        ("2026-09-14,Sep 14", "not an amount"),
        ("2026-09-14,NaN", "not an amount"),
        ("2026-09-14,1e99", "over the limit"),
        ("2026-09-14,", "Write 0 if nothing was billed"),
        (",3.00", "an empty cell is not a date"),
        ("2026-09-14,1,211.18", "has no column"),
        ('2026-09-14,"1,211"', "could be 1211 or 1.211"),
        ('2026-09-14,1.50\n2026-09-15,2.50\n2026-09-16,"3,50"', "line 4.*decimal mark"),
        ("2026-09-14,€2.00\n2026-09-15,3.00", "names no currency"),
        ("2026-09-14,¥200", "yen or yuan"),
        ("2026-02-30,1", "not a date"),
        ("2026-14-09,1", "not a date"),
        ("09-04,1", "day/month or month/day"),
        ("2024-09-13,1\n09-14,1", "lacks its year"),
        ("Sep-26,1", "a day or a whole month"),
        ("02-29,1", "not a day in 2026"),
        ("2026-13,1", "not a date"),
        ("2026.1,1", "January, or October"),
        ("2026-09..2026-07,1", "ends before it starts"),
        ("2026-09-14,$-x", "not an amount"),
        ("46279,1", "not a date"),
        ("03/04/2026,1", "day/month or month/day"),
        ("26-09-14,1", "its day or its year"),
        ("14/09/2026,1\n09/15/2026,1", "another order"),
        ("2026-09-14 13:00..2026-09-15,1", "time of day"),
        ("2026-09-14..2026-09-01,1", "ends before it starts"),
        ("2001-01-01..2099-01-01,1", "ten years"),
        ("2026-09-14,1\nTotal,2", "total is 2, but the rows add up to 1"),
        ('2026-09-14,"1\n2026-09-15,2', "line 2: is not valid CSV"),
        ("x,1\n2026-09-14,y", "(?s)line 2, column date.*line 3, column cost"),
    ],
)
def test_bad_rows(snap, rows, message):
    with pytest.raises(InputError, match=message):
        snap(billing=f"date,cost\n{rows}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("2026-09-14,1\n", "no header"),
        ("date,cost,curency\n", "Write currency"),
        ("date,cost,amount\n", "two columns"),
        ("date,cost,currency\n2026-09-14,€1,USD", "different currencies"),
        ("date,cost,category\n2026-09-14,1,ouput", "token categories"),
        ("date,cost,category\n2026-09-14,1,input", "token categories"),
        ("date,cost,category\n2026-09-14,11,91", "comma"),
        ("date,cost,note\n2026-09-14,1,211.18", "comma"),
        ("date,cost\n" + "2020-01-01..2029-01-01,1\n" * 700, "days in all"),
        ("date,cost\n" + "x" * 20_000_000, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files(snap, text, message):
    with pytest.raises(InputError, match=message):
        snap(billing=text)


def test_keys_are_numbered_and_neither_order_nor_later_days_matter(snap):
    rows = ["2026-09-14,1,sk-secret-b,private", "2026-09-15,2,sk-secret-a,", "2026-09-15,3,sk-secret-b,"]
    one = snap("2026-09-15T01:00", billing="\n".join(["date,cost,key,note", *rows]))
    other = snap("2026-09-15T01:00", billing="\n".join(["date,cost,key,note", "2026-09-16,9,sk-0,", *reversed(rows)]))
    assert values(one, "select key from billing order by amount") == ["key-1", "key-2", "key-1"]
    assert one.manifest.fingerprint == other.manifest.fingerprint
    assert values(other, "select billed_cost, partial from daily") == [(1, False), (5, True)]


def test_the_same_bill_named_twice_counts_once(snap):
    assert totals(snap(billing=["date,cost\n2026-09-14,1.10"] * 2), "billed_cost") == Decimal("1.10")


CELLS = st.text("0123456789.,-/ $€()\"'e;:T+\n년Sep", max_size=14) | st.text(max_size=6)


@given(st.lists(st.tuples(CELLS | st.just("2026-09-14"), CELLS, CELLS), max_size=3))
def test_any_text_gives_lines_or_an_input_error(tmp_path, rows):
    path = tmp_path / "bill.csv"
    path.write_bytes("\n".join(["date,cost,currency", *map(",".join, rows)]).encode())
    try:
        *_, lines = billing.collect([path], Context(2**52, ZoneInfo("UTC")))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(line.amount.is_finite() and len(line.currency) == 3 for line in lines)
