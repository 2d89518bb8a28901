"""What a finite game's results look like: JSON, tables, the report and saved files."""

import base64
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from helpers import ragged_game, study

import restpoint as rp


@pytest.fixture(scope="module")
def ragged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ragged")
    return rp.run(
        study(ragged_game(), rp.DecentralisedQ(), runs=3, periods=2000), out=folder
    ), folder


def test_json_and_tables_list_only_the_actions_that_exist(ragged):
    found = json.loads(json.dumps(ragged[0].to_dict(), allow_nan=False))
    for entry in (found["rest_points"][0]["policy"], found["runs"][0]["policy"], found["actions"]):
        assert [[len(mix) for mix in row] for row in entry] == [[3, 1, 2], [2, 4, 2]]
    assert (
        np.shape(found["runs"][0]["estimates"])
        == np.shape(found["rest_points"][0]["values"])
        == (2, 3)
    )
    assert "minimax_values" not in found and "equilibria" not in found
    table = ragged[0].table("runs")
    assert len(table) == 3 * 14
    np.testing.assert_allclose(table.groupby(["run", "player", "state"])["policy"].sum(), 1)


def test_saved_results_open_whole(ragged):
    opened = rp.load_results(ragged[1])
    assert opened.datasets.keys() == ragged[0].datasets.keys() >= {"learning", "portrait", "match"}
    for name, dataset in ragged[0].datasets.items():
        xr.testing.assert_identical(opened.datasets[name], dataset)


def test_finite_results_of_format_1_open(tmp_path):
    folder = shutil.copytree(
        Path(__file__).with_name("saved") / "format-1-finite", tmp_path / "old"
    )
    results = rp.load_results(folder)
    game = rp.Study(**json.loads(results.runs.attrs["study"])).game
    np.testing.assert_allclose(results.to_dict()["minimax_values"], rp.minimax(game).value)
    page = rp.report(folder).read_text(encoding="utf-8")
    figures = ["portrait", "shares", "paths", "values", "gap", "lyapunov", "eigenvalues"]
    assert re.findall(r'<figure class="(.*?)"', page) == figures


def test_names_stay_text_in_the_page_and_its_figures(tmp_path):
    names = ["<b>x</b>", "$\\frac{$", "_hidden"]
    payoffs = rp.ClassicGame(name="shapley").as_arrays().payoffs
    game = rp.FiniteGame(payoffs=payoffs, actions=names, players=["<script>", "&"])
    rp.run(
        study(game, rp.StochasticFictitiousPlay(temperature=1), runs=2, periods=100), out=tmp_path
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "<b>" not in page and "&lt;b&gt;x" in page
    paths = re.search(r'<figure class="paths".*?base64,(.*?)"', page, re.S)[1]
    assert "_hidden" in base64.b64decode(paths).decode()


def test_a_finite_game_can_be_a_market():
    results = rp.run(
        study(
            rp.ClassicGame(name="prisoners-dilemma"),
            rp.StochasticFictitiousPlay(temperature=1),
            runs=4,
        )
    )
    cooperates = results.rest_points.policy.values[0, 0, 0, 0]
    total = 6 * cooperates**2 + 10 * cooperates * (1 - cooperates) + 2 * (1 - cooperates) ** 2
    assert results.rest_points.profit_gain == pytest.approx((total - 2) / 4)
    assert results.summary.at["profit_gain", "mean"] == pytest.approx((total - 2) / 4, abs=0.005)


@pytest.mark.slow
def test_the_command_line(tmp_path):
    def command(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "restpoint", *arguments], capture_output=True, text=True
        )

    found = json.loads(command("predict", "zero-sum", "--json", "--set", "game.states=2").stdout)
    (point,) = found["rest_points"]
    assert np.shape(point["policy"]) == (2, 2, 3) and len(found["minimax_values"]) == 2
    # Raising every V by 1 raises its target by the discount.
    assert point["stability"] == "stable" and point["eigenvalues"][0] == pytest.approx(
        [-0.4, 0], abs=0.01
    )
    (tmp_path / "short.nfg").write_text('NFG 1 R "" { "a" "b" } { 2 2 }\n1 2 3\n')
    failed = command("predict", "potential", "--set", f"game.file={tmp_path / 'short.nfg'}")
    assert failed.returncode == 2 and "short.nfg, line 2: the file ends after 3" in failed.stderr
    assert "Traceback" not in failed.stderr and not failed.stdout
