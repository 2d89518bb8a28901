"""A sweep against plain simulations of its cells."""

import json

import numpy as np
import pytest
import xarray as xr
from helpers import SMALL_SWEEP

import restpoint as rp
from restpoint.core import compiler
from restpoint.verbs.sweep.cells import Cells


def swept(table, **options):
    return rp.sweep("calvano-2020", SMALL_SWEEP | {"sweep": table}, **options)


def test_each_cell_is_the_simulation_of_its_settings():
    found = rp.sweep("calvano-2020", SMALL_SWEEP, audit=True, policies=True).sweep
    assert dict(found["profit_gain"].sizes) == {"learner.step": 3, "game.discount": 2}
    for step, discount in np.ndindex(3, 2):
        cell = found.isel({"learner.step": step, "game.discount": discount})
        settings = {key: cell[key].item() for key in SMALL_SWEEP["sweep"]}
        alone = rp.audit("calvano-2020", SMALL_SWEEP | settings)
        for name in ("profit_gain", "learning_gain", "price"):
            both = [cell[name].item(), cell[f"{name}_standard_error"].item()]
            assert both == pytest.approx(alone.summary.loc[name].tolist(), abs=1e-9)
        assert cell["periods"] == pytest.approx(alone.runs["periods"].mean())
        assert cell["competitive"] == pytest.approx(
            (alone.audit["verdict"] == "competitive").mean()
        )
        assert (cell["policy"].values == alone.runs["policy"].values).all()


def test_numbers_do_not_depend_on_threads_and_compile_nothing_new():
    one = rp.sweep("calvano-2020", SMALL_SWEEP, workers=1).sweep
    kernels = len(compiler._kernels)
    xr.testing.assert_equal(one, rp.sweep("calvano-2020", SMALL_SWEEP, workers=3).sweep)
    swept({"game.costs": [0.9, 1.1], "learner.exploration.decay": [1e-3, 2e-3]})
    assert len(compiler._kernels) == kernels and "policy" not in one


def test_a_continuous_game_follows_its_closed_form():
    game = rp.ContinuousGame(
        actions={"x": (0, 6), "y": (0, 6)},
        payoffs=["x * (a - x - y)", "y * (a - x - y)"],
        parameters={"a": 9},
    )
    table = {"game.parameters.a": {"range": [3, 12], "count": 3, "log": True}}
    study = rp.Study(
        game=game, learner=rp.BestResponse(), simulation={"runs": 3, "periods": 50_000}, sweep=table
    )
    results = rp.sweep(study)
    assert results.sweep["mean_action"].values == pytest.approx([1, 2, 4], abs=0.01)
    assert results.plot().axes[0].get_xlabel() == "a"


def test_words_and_shapes_can_be_swept():
    table = {"learner": {"kind": ["individual-q", "fictitious-play"]}, "game.actions": [2, 3]}
    study = rp.Study(
        game=rp.RandomGame(family="zero-sum"),
        learner=rp.IndividualQ(),
        simulation={"runs": 2, "periods": 1000},
        sweep=table,
    )
    rows = rp.sweep(study).table("sweep")
    assert rows["learner.kind"].tolist() == ["individual-q"] * 2 + ["fictitious-play"] * 2
    assert rows["exploitability"].nunique() == 4
    with pytest.raises(rp.InputError, match="differ in shape"):
        rp.sweep(study, policies=True)


def test_a_cell_that_fails_in_combination_is_left_empty_and_named():
    table = {"game.grid_points": [3, 200], "game.firms": [2, 4]}
    results = rp.sweep("calvano-2020", {"simulation": {"runs": 1, "periods": 10}, "sweep": table})
    assert np.isnan(results.sweep["profit_gain"].values).tolist() == [[0, 0], [0, 1]]
    assert "1 cell could not be played" in results.answer
    assert json.dumps(results.to_dict(), allow_nan=False)


def test_a_saved_sweep_opens_exports_and_is_not_done_again(tmp_path):
    first = rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path)
    xr.testing.assert_identical(rp.load_results(tmp_path).sweep, first.sweep)
    again = rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path)
    assert again.sweep.attrs["seconds"] == first.sweep.attrs["seconds"]
    assert "collusion" in rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path, audit=True).sweep
    (table,) = rp.export(tmp_path, formats="csv")
    assert table.read_text(encoding="utf-8").count("\n") == 7
    assert "Simulated outcomes by cell" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_estimate_samples_along_every_key():
    table = {it: {"range": [0.5, 0.9], "count": 100} for it in ("game.discount", "learner.step")}
    cells = Cells(rp.load_study("calvano-2020", {"sweep": table}), False, False, "cpu")
    rows, columns = np.unravel_index(cells.sample(20), (100, 100))
    assert sorted(rows // 5) == sorted(columns // 5) == [*range(20)]
    assert abs(np.corrcoef(rows, columns)[0, 1]) < 0.5


def test_the_estimate_grows_with_the_job():
    few, many = (
        rp.estimate_sweep("calvano-2020", SMALL_SWEEP | {"simulation.runs": it}, policies=True)
        for it in (10, 100_000)
    )
    assert (few.cells, few.runs, many.runs) == (6, 60, 600_000)
    assert many.disk_bytes > 600_000 * 2 * 16 > few.disk_bytes and "600,000 runs" in str(many)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (None, r"Add a \[sweep\] table"),
        ({"game.discount": 0.9}, "is no list"),
        ({"game.discount": [0.9, 0.9]}, "repeats a value"),
        ({"game.discount": [0.9, 1.5]}, "cannot make the cell game.discount = 1.5"),
        ({"game.discont": [0.9]}, "discount"),
        ({"simulation.runs": [1, 2]}, "cannot be swept"),
        ({"game.costs": {"range": [0, 1], "count": 3, "log": True}}, "above 0"),
        ({it: {"range": [0, 1], "count": 2000} for it in ("game.costs", "learner.step")}, "limit"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(rp.InputError, match=message):
        swept(table)
