"""The screens: against SciPy and statsmodels, and on planted, innocent and real logs."""

import json

import numpy as np
import pandas as pd
import pytest
from planted_logs import INNOCENT_MARKETS, innocent_markets, long_log
from scipy.signal import lfilter, lombscargle
from typer.testing import CliRunner

import restpoint as rp
from restpoint.cli.main import app
from restpoint.logs.options import LogOptions
from restpoint.logs.reading import read_log
from restpoint.verbs.screen.cycles import periodogram
from restpoint.verbs.screen.leading import reply_times
from restpoint.verbs.screen.panel import Panel

FLAGS = ["cycling", "regime_break", "adoption", "leadership"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def sawtooth(periods, length=10):
    return 120.0 - 2 * (np.arange(periods) % length)


def following(periods=600, delay=1):
    """[period, firm]: the second firm copies each of the first one's changes."""
    first = 100 + np.cumsum(noise(periods) * (noise(periods, seed=1) > 1.2))
    return np.column_stack([first, np.append([first[0]] * delay, first[:-delay])])


def marked(results, screen):
    return results.stretches.query("screen == @screen")[["start", "end"]].to_numpy()


def test_rises_and_falls_by_hand():
    (series,) = rp.screen(pd.DataFrame({"price": [10, 16, 15, 15, 13, 12, 14, 18.0]})).to_dict()[
        "series"
    ]
    wanted = {"rises": 3, "falls": 3, "mean_rise": 4, "mean_fall": 4 / 3, "median_change": 0.5}
    wanted |= {"rising_run": 1.5, "falling_run": 3, "cycling": False, "prices": 8}
    assert {name: series[name] for name in wanted} == pytest.approx(wanted)


def test_the_periodogram_is_scipys():
    prices, frequencies = noise(90) + sawtooth(90), np.linspace(1 / 45, 0.49, 30)
    prices[[3, 40, 41, 77]] = np.nan
    days = np.flatnonzero(np.isfinite(prices))
    wanted = lombscargle(
        days, prices[days] - prices[days].mean(), 2 * np.pi * frequencies, normalize=True
    )
    np.testing.assert_allclose(periodogram(prices, frequencies), wanted, atol=1e-9)


def test_a_cycle_is_flagged_with_its_length_and_its_mirror_image_is_not():
    found = rp.screen(pd.DataFrame({"a": sawtooth(360), "b": 220 - sawtooth(360)})).series
    assert found.cycling.tolist() == [True, False]
    assert found.loc[0, ["mean_rise", "mean_fall", "median_change"]].tolist() == [18, 2, -2]
    assert found.cycle_length[0] == pytest.approx(10, rel=0.03)


def test_only_the_stretch_that_cycles_is_marked():
    prices = 110 + noise(900)
    prices[360:630] = sawtooth(270)
    assert marked(rp.screen(pd.DataFrame({"price": prices})), "cycling").tolist() == [[361, 631]]


@pytest.mark.parametrize(("rise", "spread"), [(0, 0.3), (3, 1), (3, 0.3)])
def test_a_higher_or_steadier_stretch_is_found(rise, spread):
    prices = 20 + noise(600, 3)
    prices[200:400, 1] = 20 + rise + spread * noise(200, seed=1)
    results = rp.screen(long_log(prices))
    assert results.series.regime_break.tolist() == [False, True, False]
    assert results.series["rank"][1] == 1
    np.testing.assert_allclose(
        marked(results, "regime_break"), [[201, 401]], atol=0 if rise else 10
    )
    found = results.series.loc[1, ["marked_mean", "marked_sd", "other_mean", "other_sd"]]
    np.testing.assert_allclose(found.tolist(), [20 + rise, spread, 20, 1], atol=0.25)


def test_a_break_in_cost_is_no_break_in_the_margin():
    costs = np.where(np.arange(400) < 200, 10.0, 14.0)
    table = long_log(costs[:, None] + 5 + noise(400, 2), cost=costs)
    assert not rp.screen(table).series.regime_break.any()
    assert rp.screen(table, cost="none").series.regime_break.all()


def test_adoption_needs_two_breaks_at_one_time():
    def prices(often_from, small_from):
        days = np.arange(730)
        changes = np.random.default_rng(0).random(730) < np.where(days < often_from, 0.3, 0.95)
        return 100 + np.cumsum(changes * noise(730) * np.where(days < small_from, 1, 0.2))

    table = {"both": prices(400, 400), "one": prices(400, 730), "apart": prices(200, 550)}
    table = (
        pd.DataFrame(table)
        .rename_axis("period")
        .melt(ignore_index=False, var_name="product", value_name="price")
    )
    results = rp.screen(table)
    assert results.series.query("adoption")["product"].tolist() == ["both"]
    assert marked(results, "adoption")[0, 0] == pytest.approx(400, abs=15)


def test_the_leader_is_told_from_the_follower_unless_they_have_one_owner():
    table = long_log(following(delay=2))
    found = rp.screen(table).series
    assert found.leadership.all() and (found.leads > found.follows).tolist() == [True, False]
    owned = rp.screen(table.assign(owner="one"))
    assert not owned.series.leadership.any() and owned.groups.rival_reaction.isna().all()


def test_reply_times_by_hand():
    changes = {"a": [2, 9], "b": [3, 4, 12], "c": [8]}  # a and c have one owner
    rows = [
        (t, firm, "y" if firm == "b" else "x", 10 + t)
        for firm in changes
        for t in (0, *changes[firm])
    ]
    log = read_log(pd.DataFrame(rows, columns=["t", "firm", "owner", "price"]), LogOptions())
    np.testing.assert_array_equal(reply_times(Panel(log)), [np.nan, 5, 1, np.nan, 3, 4])


def test_reactions_are_those_of_statsmodels():
    import statsmodels.formula.api as smf

    prices, shocks = np.zeros((300, 3)), noise(300, 3)
    for t in range(1, 300):
        prices[t] = (
            [9, 10, 11]
            + 0.3 * prices[t - 1]
            + 0.2 * (prices[t - 1].sum() - prices[t - 1])
            + shocks[t]
        )
    table = long_log(prices)[150:]
    (found,) = rp.screen(table).to_dict()["groups"]
    table = table.assign(rival=(table.groupby("period").price.transform("sum") - table.price) / 2)
    lags = {
        f"{name}{k}": table.groupby("firm")[name].shift(k)
        for name in ("price", "rival")
        for k in (1, 2)
    }
    table = table.assign(**lags).dropna()
    model = smf.ols("price ~ C(firm) + price1 + rival1 + price2 + rival2", table)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": table.period})
    assert found["rival_reaction"] == pytest.approx(fit.params["rival1"])
    assert found["own_reaction"] == pytest.approx(fit.params["price1"])
    assert found["standard_error"] == pytest.approx(fit.bse["rival1"], rel=0.01)
    assert found["reacting"] and found["rival_reaction"] == pytest.approx(0.4, abs=0.1)


def test_a_common_cost_is_no_reaction_if_the_log_shows_it():
    costs = 50 + lfilter([1], [1, -0.9], noise(1000))
    table = long_log(costs[:, None] + 10 + noise(1000, 2, seed=1), cost=costs)
    assert not rp.screen(table).groups.reacting.any()
    assert rp.screen(table, cost="none").groups.reacting.all()


@pytest.mark.parametrize("kind", INNOCENT_MARKETS)
def test_many_innocent_series_raise_hardly_a_flag(kind):
    results = rp.screen(innocent_markets(kind, np.random.default_rng(0), markets=50))
    # 850 tests at 1% each would raise about 8 flags. With the correction, 1 log in 20 has any.
    assert results.series[FLAGS].to_numpy().sum() + results.groups.reacting.sum() <= 1


def test_flags_do_not_depend_on_units_or_on_the_order_of_rows():
    table = long_log(np.column_stack([following(), sawtooth(600)]))
    changed = table.assign(price=table.price / 1000).sample(frac=1, random_state=0)
    names = [*FLAGS, "rank", "leads", "rises"]
    pd.testing.assert_frame_equal(rp.screen(table).series[names], rp.screen(changed).series[names])


@pytest.mark.parametrize("prices", [[5.0], [5.0] * 100, [5.0, 6.0]])
def test_a_log_with_little_in_it_is_screened(prices, tmp_path):
    found = rp.screen(pd.DataFrame({"price": prices}), out=tmp_path).to_dict()
    assert found["series"][0]["cycling"] is False and "not flagged" in found["answer"]


def test_a_screen_is_saved_reopened_and_exported_with_names_as_text(tmp_path):
    names = ["=1+1", "<script>alert(1)</script>$x$"]
    table = pd.DataFrame(
        np.column_stack([sawtooth(200), 110 + noise(200)]),
        pd.date_range("2023-01-01", periods=200),
        names,
    )
    table.to_csv(path := tmp_path / "log.csv")
    printed = CliRunner().invoke(
        app, ["screen", str(path), "--json", "--out", str(tmp_path / "out")]
    )
    found, opened = json.loads(printed.stdout), rp.load_results(tmp_path / "out")
    assert found == opened.to_dict() | {"report": found["report"]}
    assert found["series"][0]["stretches"] == [
        {"screen": "cycling", "start": "2023-01-01", "end": "2023-07-20"}
    ]
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text()
    opened.export(tmp_path / "files", "csv,stata,latex,svg")
    assert "'=1+1" in (tmp_path / "files" / "series.csv").read_text()
    with pytest.raises(rp.InputError, match="holds the results of another study"):
        rp.screen(table[1:], out=tmp_path / "out")


def test_queensland(shared):
    found = rp.screen(shared / "reference" / "logs" / "queensland-2023-02.csv").to_dict()
    assert (
        found["log"]["left_out"]["the placeholder 9999"] == 387 and "day-first" in found["answer"]
    )
    products = pd.DataFrame(found["products"]).set_index("product")
    facts = products[["rises", "mean_rise", "falls", "mean_fall"]].round(1)
    assert facts.loc["Unleaded"].tolist() == [1602, 146.4, 2901, 38.0]
    assert facts.loc["Diesel"].tolist() == [230, 41.2, 1663, 29.8]
    shares = products.cycling / products.series
    assert shares["Unleaded"] > 0.15 and shares["Diesel"] < 0.015


def test_the_railroad_cartels_regimes(shared):
    path = shared / "reference" / "logs" / "jec-1880-1886.txt"
    weeks, _, _, _, cartel, _ = np.loadtxt(path).T
    results = rp.screen(path)
    assert (
        "the price is column 6. Not used: column 2, column 3, column 4, column 5" in results.answer
    )
    is_high = sum((weeks >= start) & (weeks < end) for start, end in marked(results, "high_regime"))
    assert (is_high == cartel).mean() >= 0.75
