"""Price logs as they come: each form gives the clean file's prices, or names a cause."""

import numpy as np
import pandas as pd
import pytest

from restpoint import InputError
from restpoint.logs import rows
from restpoint.logs.options import LogOptions
from restpoint.logs.reading import read_log

DAYS = pd.date_range("2023-01-25", periods=40)
FIRMS = ["Ampol", "BP", "Café Nord"]
PRICES = np.random.default_rng(0).choice([1.5, 1.55, 1.625, 1.7], (40, 3), p=[0.7, 0.1, 0.1, 0.1])
WIDE = pd.DataFrame(PRICES, DAYS.rename("date"), FIRMS)
LONG = WIDE.rename_axis(columns="firm").stack().rename("price").reset_index()
CHANGES = LONG[LONG.groupby("firm").price.diff() != 0]


def read(table, **options):
    return read_log(table, LogOptions(**options))


def by_day(log):
    assert log.labels.firm.tolist() == FIRMS
    assert log.label(log.times.min()) == "2023-01-25"
    return log.by_period(log.calendar, log.prices).T


@pytest.fixture
def saved(tmp_path):
    def save(text, name="log.csv"):
        (path := tmp_path / name).write_bytes(text.encode())
        return path

    return save


def csv(table=LONG, **options):
    return table.to_csv(index=False, **options)


TEXTS = {
    "long": csv(),
    "wide": WIDE.to_csv(),
    "a row for each firm": WIDE.T.rename_axis("firm").to_csv(date_format="%Y-%m-%d"),
    "unsorted": csv(LONG.sample(frac=1, random_state=0)),
    "repeated rows": csv(pd.concat([LONG, LONG[::3]])),
    "row numbers": LONG.to_csv(),
    "no header": csv(header=False),
    "other names": csv(LONG.set_axis(["when", "who", "charged"], axis=1)),
    "more columns": csv(LONG.assign(latitude=-27.15, quantity=range(120), note="checked")),
    "a note beside firms": WIDE.assign(remark="checked").to_csv(),
    "semicolons": csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "tabs": csv(sep="\t"),
    "spaces": csv(sep=" ").replace(" 1.", "   1."),
    "Windows": "\ufeff" + csv(lineterminator="\r\n"),
    "a title and a footer": "Fuel prices,,\nExported,2023-03-06,\n\n" + csv() + "Source: survey\n",
    "month first": csv(date_format="%m/%d/%Y"),
    "two-figure years": csv(date_format="%d/%m/%y"),
    "month names": csv(date_format="%b %d, %Y"),
    "dates as numbers": csv(date_format="%Y%m%d"),
    "spreadsheet days": csv(LONG.assign(date=(LONG.date - pd.Timestamp("1899-12-30")).dt.days)),
    "Unix times": csv(LONG.assign(date=LONG.date.dt.as_unit("s").astype("int64"))),
    "midnight": csv(date_format="%d/%m/%Y 12:00 AM"),
    "a time zone": csv(date_format="%Y-%m-%dT10:00:00+10:00"),
    "date in parts": csv(
        LONG.assign(year=2023, month=LONG.date.dt.month, day=LONG.date.dt.day).drop(columns="date")
    ),
    "currency": csv(LONG.assign(price=LONG.price.map("${}".format))),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_form_of_a_text_file_gives_the_same_prices(form, saved):
    log = read(saved(TEXTS[form]))
    np.testing.assert_array_equal(by_day(log), PRICES)
    assert not log.lists_changes


@pytest.mark.parametrize("table", [LONG, WIDE.reset_index().rename(columns={FIRMS[2]: "Cafe"})])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "frame"])
def test_every_format_gives_the_same_prices(table, suffix, tmp_path):
    path = tmp_path / f"log.{suffix}"
    {
        "xlsx": lambda: table.to_excel(path, index=False),
        "parquet": lambda: table.to_parquet(path),
        "dta": lambda: table.to_stata(path, write_index=False, version=118),
        "frame": lambda: None,
    }[suffix]()
    log = read(table if suffix == "frame" else path)
    np.testing.assert_array_equal(log.by_period(log.calendar, log.prices).T, PRICES)
    assert log.label(log.times.max()) == "2023-03-05"


def test_a_price_stands_in_a_log_of_changes_and_not_in_a_gap():
    changes = read(CHANGES)
    assert changes.lists_changes
    np.testing.assert_array_equal(by_day(changes), PRICES[: changes.calendar.count])
    gaps = by_day(read(LONG.drop([10, 11, 50])))
    assert np.flatnonzero(np.isnan(gaps)).tolist() == [10, 11, 50]
    assert np.isnan(by_day(read(CHANGES, rows="periods"))).sum() > 40


def test_weekends_and_months_are_no_gaps():
    for dates in (
        pd.bdate_range("2023-01-02", periods=40),
        pd.date_range("2020-01", periods=40, freq="MS"),
    ):
        assert read(WIDE.set_axis(dates)).calendar.count == 40


def test_a_year_with_weeks_or_quarters():
    weeks = pd.date_range("2020-11-02", periods=40, freq="7D").isocalendar()[["year", "week"]]
    quarters = pd.date_range("2010-04-01", periods=40, freq="QS")
    quarters = pd.DataFrame({"year": quarters.year, "quarter": quarters.quarter})
    for table, first in ((weeks, "2020-11-02"), (quarters, "2010-04-01")):
        log = read(table.reset_index(drop=True).assign(sales_price=PRICES[:, 0]))
        assert (log.label(log.times[0]), log.calendar.count) == (first, 40)


def test_periods_are_found_under_any_name():
    table = pd.DataFrame(
        {"who": [1, 2, 3] * 40, "n": np.arange(40).repeat(3), "price": PRICES.ravel()}
    )
    log = read(table)
    np.testing.assert_array_equal(log.by_period(log.calendar, log.prices).T, PRICES)


def test_a_period_can_be_given_for_irregular_times():
    late = pd.to_timedelta(np.random.default_rng(0).integers(40_000, size=120), "s")
    table = LONG.assign(date=LONG.date + late)
    assert read(table).calendar is None
    log = read(table, period="1 day")
    np.testing.assert_array_equal(log.by_period(log.calendar, log.prices).T, PRICES)


def test_placeholders_and_slips_are_left_out_and_counted(saved):
    table = LONG.astype({"price": object})
    table.loc[[3, 7, 20, 31, 40, 41, 52], "price"] = [9.999, 9.999, 9.999, 0, 0.16, "", "closed"]
    log = read(saved(csv(table)))
    assert np.flatnonzero(np.isnan(by_day(log))).tolist() == [3, 7, 20, 31, 40, 41, 52]
    assert log.left_out == {
        "the placeholder 9.999": 3,
        "far from the product's other prices, such as 0": 2,
        "no price": 1,
        "words in place of a price": 1,
    }
    assert np.isnan(by_day(read(saved(csv(table)), missing="none"))).sum() == 2
    assert np.isnan(by_day(read(saved(csv(table)), missing="0,0.16"))).sum() == 4


def test_real_prices_are_not_taken_for_placeholders():
    for prices in ([7.99, 9.99, 12.99], [0, 0.25, 0.5, 0.75], [-3.5, -1.2, -0.4, 0, 20, 45]):
        assert not read(pd.DataFrame({"price": prices * 10})).left_out
    dear = pd.DataFrame({"a": [1.5] * 50, "b": [1.6] * 50, "c": [np.nan] * 44 + [15.0] * 6})
    assert not read(dear, price="a,b,c").left_out


def test_two_prices_for_one_period_are_both_left_out():
    log = read(pd.concat([LONG, LONG[5:6].assign(price=1.6)]))
    assert np.flatnonzero(np.isnan(by_day(log))).tolist() == [5]
    assert log.left_out == {"two prices for one period": 2}


def test_two_prices_in_a_log_of_changes_are_both_kept():
    table = pd.DataFrame({"day": [1, 1, 2, 2, 3, 3, 4, 4], "price": [9, 8, 7, 6, 9, 8, 7, 6]})
    assert read(table, rows="changes").prices.tolist() == table.price.tolist()


def test_dates_that_read_two_ways_are_refused_until_the_order_is_given(saved):
    early = LONG[LONG.date.between("2023-02-01", "2023-02-12")]
    path = saved(csv(early, date_format="%d/%m/%Y"))
    with pytest.raises(
        InputError, match=r'"01/02/2023": could be day-first or month-first.*--dates'
    ):
        read(path)
    for order, first in {"day-first": "2023-02-01", "month-first": "2023-01-02"}.items():
        log = read(path, dates=order)
        assert log.label(log.times.min()) == first


def test_thousands_are_read_where_the_file_shows_the_decimal_mark(saved):
    text = "t;price\n1;1.507,5\n2;1.155\n3;1.256,25\n"
    assert read(saved(text)).prices.tolist() == [1507.5, 1155, 1256.25]
    path = saved('t,price\n1,"1,507"\n2,"1,155"\n')
    with pytest.raises(InputError, match="could be a decimal or in the thousands"):
        read(path)
    assert read(path, decimal=".").prices.tolist() == [1507, 1155]
    assert read(path, decimal=",").prices.tolist() == [1.507, 1.155]


def test_columns_are_found_by_name_and_can_be_named():
    table = pd.concat([LONG.assign(Fuel_Type=fuel) for fuel in ("e10", "diesel")])
    table = table.assign(Site_Brand=table.firm.map({"Ampol": "X", "BP": "X"}).fillna("Independent"))
    table = table.assign(wholesale_price=1.2, listPrice=2.0, Post_Code=4000)
    log = read(table)
    assert log.labels.to_numpy().tolist()[1:4] == [
        ["BP", "diesel", "4000", "X"],
        ["Café Nord", "diesel", "4000", ""],
        ["Ampol", "e10", "4000", "X"],
    ]
    assert {*log.costs} == {1.2} and {*log.prices} == {*PRICES.flat}
    named = read(
        table,
        price="listPrice",
        cost="none",
        only={"fuel_type": "E10", "owner": ["X", "Independent"]},
        market="none",
    )
    assert {*named.prices} == {2} and named.costs is None and len(named.labels) == 3


def test_a_column_for_each_product():
    table = LONG.rename(columns={"price": "diesel"}).assign(e5=1.8, dieselchange=1)
    assert read(table).labels["product"].tolist() == ["diesel"] * 3 + ["e5"] * 3


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("date,firm,price\n", {}, "has no rows of prices"),
        ("date,firm\n2023-01-01,a\n2023-01-02,a\n", {}, "has no column of prices"),
        ("firm,price\na,1.5\nb,1.6\n", {}, "has no column of times"),
        (csv(LONG.drop(columns="firm")), {}, "second prices for one firm and time"),
        (csv() + "2023-03-06,BP,1,55\n", {}, "has 4 cells, and the table has 3 columns"),
        ("t,price\n1,$1.5\n2,€1.6\n", {}, "mixes the currencies"),
        ("date,price\n13/01/2023,1\n01/14/2023,2\n", {}, "Write all its dates in one order"),
        ("date,price\nmon,1.5\ntue,1.6\n", {}, "is not a time"),
        ("t,a,b\n1,1.5,700.5\n2,1.6,810.5\n3,1.7,650.5\n", {}, "Say which are prices"),
        ("a,b\n1.5,1.6\n1.4\n1.5,1.7\n1.6,1.6\n", {}, "no time says where it belongs"),
        (csv(), {"price": "prize"}, 'Did you mean "price"'),
        (csv(), {"only": "firm=Shell"}, "is in no row"),
        (csv(), {"period": "7"}, "is no length of time"),
        (csv(), {"missing": "blank"}, "should be prices"),
    ],
)
def test_a_faulty_log_is_refused_with_its_cause(text, options, cause, saved):
    with pytest.raises(InputError, match=cause):
        read(saved(text), **options)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta"])
def test_a_damaged_file_is_refused(suffix, saved):
    with pytest.raises(InputError, match="is damaged"):
        read(saved(csv(), f"log.{suffix}"))


def test_size_is_judged_before_the_rows_are_read(saved, monkeypatch):
    monkeypatch.setattr(rows, "MAX_PRICES", 100)
    with pytest.raises(InputError, match="has about 121 prices, and the limit is 100"):
        read(saved(csv() + "a,row,that,would,be,refused\n"))
