"""Typed bills with accounting zeros, and with months for dates."""

from datetime import date
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from tallybook import InputError
from tallybook_collectors.money.billing.typed import read_bill

SEPTEMBER, OCTOBER = "2026-09-01..2026-09-30", "2026-10-01..2026-10-31"


def charges(path):
    return [(one.when, one.amount, one.currency) for one in read_bill(path, ZoneInfo("UTC"), date(2026, 11, 5))[0]]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "bill.csv").write_text(text, encoding="utf-8")
        return charges(tmp_path / "bill.csv")

    return read


@pytest.mark.parametrize(
    ("cell", "currency"),
    [
        *((cell, "USD") for cell in ("$-", " $ -   ", '" $-   "', "$\u00a0–", "-", "—", "USD -", "US$-")),
        *(("-   €", "EUR"), ("€ -", "EUR"), ("-,-- €", "EUR"), ("₩-", "KRW"), ("£-", "GBP")),
    ],
)
def test_a_dash_is_zero(read, cell, currency):
    assert read(f"date;cost\n2026-09;{cell}\nTotal;{cell}") == [(SEPTEMBER, 0, currency)]


def test_a_bare_zero_takes_the_bills_currency(read):
    assert read("date,cost\n2026-09,-\n2026-10,€2") == [(SEPTEMBER, 0, "EUR"), (OCTOBER, 2, "EUR")]


def test_dashes_in_columns_of_categories(read):
    lines = read("date,cached,output\n2026-09,-,-\n2026-10,$-,$2.50")
    assert [amount for _, amount, _ in lines] == [0, 0, 0, 2.5]


def test_a_dash_is_no_rate(snap):
    with pytest.raises(InputError, match="not an amount"):
        snap(billing="date,cost\n2026-09,1", prices="model,input,output\nm,-,1")


@pytest.mark.parametrize("header", ["date", "Month", "월"])
@pytest.mark.parametrize(
    "cell",
    [
        *("2026-09", "2026/9", "2026.09", "2026. 9.", "202609", "2026M09", "09/2026", "9.2026", "2026-Sep", "Sep '26"),
        *("Sep 2026", "Sept. 2026", '"September, 2026"', "SEP-2026", "September", "2026년 9월", "2026年9月", "9월"),
    ],
)
def test_a_month_is_all_its_days(read, header, cell):
    assert read(f"{header},cost\n{cell},30") == [(SEPTEMBER, 30, "USD")]


@pytest.mark.parametrize(
    "cells",
    [
        *("Sep-26 Oct-26", "26-Sep 26-Oct", "09/26 10/26", "9 10", "2026-09-01 2026-10-01", "2026-09-30 2026-10-31"),
        *("9/1/2026 10/1/2026", "01/09/2026 01/10/2026"),
    ],
)
def test_a_column_of_months_settles_what_could_be_days(read, cells):
    lines = read("month,cost\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    assert [when for when, *_ in lines] == [SEPTEMBER, OCTOBER]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("date,cost\n2026-07..2026-09,1", "2026-07-01..2026-09-30"),
        ("date,cost\nNov – Feb 2024,1", "2023-11-01..2024-02-29"),
        ("date,cost\nJan - Nov,1", "2026-01-01..2026-11-30"),
        ("month,cost\nDecember,1", "2025-12-01..2025-12-31"),
        ("year,month,cost\n2024,2,1", "2024-02-01..2024-02-29"),
        ("year,month,cost\n2024,2월,1", "2024-02-01..2024-02-29"),
        ("month,date,cost\nSeptember,2026-09-01,1", "2026-09-01..2026-09-01"),
        ("month,cost\n2026-09-14,1", "2026-09-14..2026-09-14"),
    ],
)
def test_ranges_and_years_of_months(read, text, days):
    assert read(text) == [(days, 1, "USD")]


@pytest.mark.parametrize(("shown", "days"), [("mmm-yy", SEPTEMBER), ("yyyy-mm-dd", "2026-09-01..2026-09-01")])
def test_a_workbooks_date_is_a_month_if_shown_as_one(tmp_path, shown, days):
    book = openpyxl.Workbook()
    book.active.append(["date", "cost"])
    book.active.append([date(2026, 9, 1), 30])
    book.active["A2"].number_format = shown
    book.save(tmp_path / "bill.xlsx")
    assert charges(tmp_path / "bill.xlsx") == [(days, 30, "USD")]
