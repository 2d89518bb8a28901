"""Each thing has one name and one numbering in every table, and a seed keeps every digit."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import KNOWING

import restpoint as rp

GRID = {"game.grid_points": 3, "simulation": {"runs": 3, "periods": 3000}}
LARGE_SEED = 2**53 + 1


@pytest.fixture(scope="module")
def played():
    return rp.audit("calvano-2020", GRID)


def test_a_join_on_run_pairs_each_policy_with_its_own_run():
    results = rp.simulate("collusion", KNOWING | {"simulation": {"runs": 3, "periods": 50}})
    first_firm = results.table("runs").query("player == 'q1'")
    joined = first_firm.merge(results.table("policies"), on=["run", "state"])
    assert joined["run"].tolist() == [1, 1, 2, 2, 3, 3]
    assert joined["policy"].tolist() == joined["q1"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [[7, 3, 12], [0, 1, 2], [LARGE_SEED, 2**53, -1], ["b", "=a", "Zoë"], ["007", "7", "07"]],
)
def test_a_users_run_names_are_in_every_table(names, played, tmp_path):
    table = played.table("policies")
    table["run"] = table["run"].map(dict(enumerate(names, start=1)))
    table.to_csv(tmp_path / "given.csv", index=False)
    rp.audit("calvano-2020", GRID, policy=tmp_path / "given.csv", out=tmp_path / "out")
    given = rp.load_results(tmp_path / "out")
    for name in ("runs", "audit", "policies"):
        assert given.table(name)["run"].unique().tolist() == names
    gains = given.audit["profit_gain"].sel(run=names).values
    np.testing.assert_allclose(gains, played.audit["profit_gain"].values)
    given.export(tmp_path, "csv")
    again = rp.audit("calvano-2020", GRID, policy=tmp_path / "policies.csv")
    assert again.runs["run"].values.tolist() == names


@pytest.mark.parametrize(
    ("names", "labels"), [(["7.0", "3.0", "12.0"], [7, 3, 12]), (["7", "7.0", "3"],) * 2]
)
def test_run_numbers_that_were_saved_as_decimals_are_numbers(names, labels, played, tmp_path):
    table = played.table("policies")
    table["run"] = table["run"].map(dict(enumerate(names, start=1)))
    table.to_csv(tmp_path / "given.csv", index=False)
    given = rp.audit("calvano-2020", GRID, policy=tmp_path / "given.csv")
    assert given.runs["run"].values.tolist() == labels


@pytest.mark.parametrize(
    ("name", "changes"), [("calvano-2020", GRID), ("collusion", KNOWING), ("pennies", {})]
)
def test_a_sweeps_policies_are_labelled_as_a_simulations_are(name, changes):
    changes = changes | {"simulation": {"runs": 2, "periods": 100}}
    swept = rp.sweep(name, changes | {"sweep": {"simulation.seed": [0]}}, policies=True)
    policy = swept.sweep["policy"].sel({"simulation.seed": 0}, drop=True)
    alone = rp.simulate(name, changes).runs["policy"]
    xr.testing.assert_equal(policy.reset_coords(drop=True), alone.reset_coords(drop=True))


@pytest.mark.parametrize("seeds", [[1, 2**53, LARGE_SEED, 2**63 - 1], [1.0, 2**53, LARGE_SEED]])
def test_large_seeds_keep_every_digit(seeds, tmp_path):
    changes = GRID | {"simulation.seed": LARGE_SEED, "sweep": {"simulation.seed": seeds}}
    rp.sweep("calvano-2020", changes, out=tmp_path)
    opened, wanted = rp.load_results(tmp_path), [*map(str, seeds)]
    assert str(opened.sweep.attrs["seed"]) == str(LARGE_SEED)
    assert [
        str(cell["settings"]["simulation.seed"]) for cell in opened.to_dict()["cells"]
    ] == wanted
    csv, parquet, stata = opened.export(tmp_path, "csv,parquet,stata")
    for table in (pd.read_csv(csv, dtype=str), pd.read_parquet(parquet), pd.read_stata(stata)):
        assert [*map(str, table.iloc[:, 0])] == wanted
    assert all(seed in repr(opened) for seed in wanted)
    gains, alone = opened.sweep["learning_gain"].values, rp.simulate("calvano-2020", changes)
    assert gains[1] != gains[2] == pytest.approx(alone.runs["learning_gain"].mean().item())
