"""Bills with a column for each category, without years, with times and in workbooks."""

import csv
import io
import zipfile
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stores import totals, values, workbook
from tallybook import InputError
from tallybook_collectors.money.billing.typed import read_bill

UTC = ZoneInfo("UTC")
LINES = "select category, amount::double from billing order by all"


DATES = ["{:%Y-%m-%d}", "{0.month}/{0.day}/{0.year}", "{:%d.%m.%Y}", "{0.year}. {0.month}. {0.day}.", "{:%b %d, %Y}"]
DATES += [
    "{0.day} {0:%B %Y}",
    "{0.year}년 {0.month}월 {0.day}일",
    "{0.month}월 {0.day}일",
    "{:%m-%d}",
    "{:%d.%m.}",
    "{:%a %d %b}",
]
MONEY = {"USD": ["{}", "${}", "{} USD", "US$ {}"], "EUR": ["€{}", "{} €", "EUR {}"], "GBP": ["£{}"]}
HEADERS = [("date", "cost"), ("DAY", "Amount"), ("날짜", "비용"), (" Date ", "Total"), ("일자", "금액")]


@pytest.mark.parametrize("seed", range(150))
def test_a_random_bill_in_a_random_form_is_read_back(tmp_path, seed):
    rng = Random(seed)
    first = date(2026, 1, 13) + timedelta(31 * rng.randrange(11))
    days = sorted({first.replace(day=rng.randrange(13, 29)), *(first + timedelta(rng.randrange(40)) for _ in range(5))})
    bill = [(day, Decimal(rng.randrange(-5000, 500_000)) / 100) for day in days]
    currency, has_comma, is_sheet = rng.choice(list(MONEY)), rng.random() < 0.4, rng.random() < 0.2
    spelling, sign, grouping = rng.choice(DATES), rng.choice(MONEY[currency]), rng.choice(["", ","])

    def money(amount):
        if is_sheet and rng.random() < 0.7:
            return float(amount), f'#,##0.00 "{currency}"'
        digits = f"{abs(amount):{grouping}.2f}".translate(str.maketrans(",.", ".,") if has_comma else {})
        return rng.choice(["-{}", "({})"] if amount < 0 else ["{}", "{} "]).format(sign.format(digits))

    rows = [
        [day if is_sheet and rng.random() < 0.5 and "Y" in spelling else spelling.format(day), money(cost)]
        for day, cost in bill
    ]
    rng.shuffle(rows)
    rows.insert(rng.randrange(len(rows)), [])
    total = [[rng.choice(["Total", "합계"]), money(sum(cost for _, cost in bill))]] * rng.randrange(2)
    rows = [*[["API spend"], []] * rng.randrange(2), rng.choice(HEADERS), *rows, *total]
    if is_sheet:
        path = workbook(tmp_path / "bill.xlsx", rows)
    else:
        text, path = io.StringIO(), tmp_path / "bill.csv"
        csv.writer(text, delimiter=rng.choice(",;\t|"), lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
        path.write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"])))
    charges, _ = read_bill(path, UTC, days[-1] + timedelta(rng.randrange(-3, 200)))
    assert [(one.when[:10], one.amount, one.currency) for one in charges] == [(str(d), c, currency) for d, c in bill]


@pytest.mark.parametrize(
    ("dates", "last", "expected"),
    [
        ("12-30 12-31 01-01", "2027-01-05", "2026-12-30 2026-12-31 2027-01-01"),
        ("09-14 09-15 09-16", "2026-09-15", "2026-09-14 2026-09-15 2026-09-16"),
        ("12-30 01-02", "2026-12-31", "2026-12-30 2027-01-02"),
        ("01-15 09-14", "2026-12-31", "2026-01-15 2026-09-14"),
        ("09-14 11-20", "2026-03-01", "2025-09-14 2025-11-20"),
        ("2026-12-20..01-19", "2027-06-01", "2026-12-20..2027-01-19"),
        ("9월1일~9월30일", "2026-09-15", "2026-09-01..2026-09-30"),
    ],
)
def test_a_missing_year_is_the_latest_that_fits(tmp_path, dates, last, expected):
    (tmp_path / "bill.csv").write_text("date,cost\n" + "".join(f"{day},1\n" for day in dates.split()), encoding="utf-8")
    charges, _ = read_bill(tmp_path / "bill.csv", UTC, date.fromisoformat(last))
    assert ["..".join(dict.fromkeys(charge.when.split(".."))) for charge in charges] == expected.split()


@pytest.mark.parametrize(
    ("text", "lines", "total"),
    [
        (
            "input,cached input,output\n{},1.5,0.2,0.3",
            [("cached_input", 0.2), ("output", 0.3), ("uncached_input", 1.5)],
            2,
        ),
        ("Cached (USD),Total,Tax\n{},1,5.5,0.5", [("cached_input", 1), ("tax", 0.5), (None, 5)], 5.5),
        ("cost,부가세\n{},10,1", [("tax", 1), (None, 10)], 11),
        ("input,output\n{},1.5,0.5", [(None, 2)], 2),
        ("input,output,cost\n{},120000,4000,2", [(None, 2)], 2),
    ],
)
def test_a_column_for_each_category(snap, text, lines, total):
    book = snap(billing=f"date,{text.format('2026-09-14')}")
    assert (values(book, LINES), totals(book, "billed_cost")) == (lines, total)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input,output\n{},120000,4000", "tokens or money"),
        ("uncached,cached,output,total\n{},1.5,0.2,0.3,3.00", "categories add up to 2"),
        ("cost,total\n{0},1,1\n{0},2,3", "line 3, column total.*running total"),
        ("cached,output\n{},0.5,0.5\nTotal,0.5,0.7", "line 3, column output: the total is 0.7"),
    ],
)
def test_columns_that_do_not_add_up(snap, text, message):
    with pytest.raises(InputError, match=message):
        snap(billing=f"date,{text.format('2026-09-14')}")


def test_every_bad_row_of_every_file_is_listed(snap):
    with pytest.raises(InputError) as error:
        snap(billing=["date,cost\n" + "x,1\n" * 60, "date,cost\n2026-09-14,y"])
    assert str(error.value).count("column date") == 60 and "line 2, column cost" in str(error.value)


def test_overlapping_typed_files_count_once_unless_they_differ(snap):
    first = "date,cost\n2026-09-13,1\n2026-09-14,2\n2026-09-15,3\n"
    assert totals(snap(billing=[first, "date,cost\n2026-09-15,3\n2026-09-16,4"]), "billed_cost") == 10
    assert totals(snap(billing=[first, "date,cost\n2026-09-15,7\n2026-09-16,4"]), "billed_cost") == 17
    with pytest.raises(InputError, match="not on 2026-09-15"):
        snap(billing=[first, first.replace(",3", ",3.5")])


def test_a_workbooks_numbers_are_never_in_doubt_and_keep_their_currency(tmp_path, snap):
    rows = [
        ["Date", "Cost"],
        [date(2026, 3, 4), (1.234, "[$€-407]0.000")],
        ["2026-03-05", "2,50 €"],
        [date(2026, 3, 6), (0.1 + 0.2, '0"€"')],
    ]
    book = snap(billing=workbook(tmp_path / "bill.xlsx", [["Notes"]], rows))
    assert values(book, "select amount::double, currency from billing order by line_id") == [
        (1.234, "EUR"),
        (2.5, "EUR"),
        (0.3, "EUR"),
    ]


def test_workbooks_that_cannot_be_read(tmp_path, snap):
    rows, path = [["date", "cost"], ["2026-09-14", 1]], tmp_path / "bill.xlsx"
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 21_000_000)
    for make, message in (
        (lambda: workbook(path, rows, rows), "each hold such a table"),
        (lambda: workbook(path, [*rows, ["2026-09-15", "=B2*2"]]), "line 3, column cost.*no saved value"),
        (lambda: path.write_text("date,cost"), "not a workbook"),
        (lambda: (tmp_path / "large.xlsx").replace(path), "unpacks to over the limit"),
    ):
        make()
        with pytest.raises(InputError, match=message):
            snap(billing=path)


def test_prices_are_read_with_the_same_tolerance(tmp_path, store, snap):
    store.session("2026-09-14T10:00").turn(tokens=(10**6, 0, 0))
    sheet = workbook(
        tmp_path / "prices.xlsx", [["Rates"], ["모델", "입력", "출력", "from"], ["BIG", 0.125, "$2.00", "9월 1일"]]
    )
    assert totals(snap(hermes=store, prices=sheet), "estimated_cost") == Decimal("0.125")


CELL = st.sampled_from(
    ["date", "total", "cached", "input", "tax", "2026-09-14", "9월 3일", "13/1", "1.5", "1,5", "-", ""]
)


@given(
    st.lists(st.lists(CELL | st.text("0123456789.,-/:~ T+월일$€", max_size=12), max_size=4), max_size=4),
    st.lists(CELL, max_size=3),
)
def test_no_table_gives_a_traceback(tmp_path, rows, header):
    (tmp_path / "bill.csv").write_bytes("\n".join(map(";".join, [["date", "output", *header], *rows])).encode())
    try:
        charges, _ = read_bill(tmp_path / "bill.csv", UTC, date(2026, 9, 30))
    except InputError as error:
        assert "bill.csv" in str(error)
    else:
        assert all(charge.start < charge.end for charge in charges)


@pytest.mark.parametrize(
    "total", [["Total (USD)", None, 1.23], [None, "Grand total", 1.234], ["합계", None, "=SUM(C2)"]]
)
def test_a_total_row_as_people_write_it(tmp_path, snap, total):
    rows = [["date", "model", "cost"], ["2026-09-14", "m", 1.234], ["Sub-total", None, 9], total]
    assert totals(snap(billing=workbook(tmp_path / "bill.xlsx", rows)), "billed_cost") == Decimal("1.234")


def test_a_bare_date_among_times_is_still_a_whole_day(tmp_path):
    (tmp_path / "bill.csv").write_text("date,cost\n2026-09-13,1\n2026-09-14 00:00,1\n2026-09-14 13:00,1")
    charges, _ = read_bill(tmp_path / "bill.csv", UTC, date(2026, 9, 30))
    assert [charge.end - charge.start for charge in charges] == [86_400 * 10**6, 1, 1]
