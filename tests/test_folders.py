"""A command never loses a user's file, and never degrades or mixes the results in a folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from helpers import KNOWING, UNTRACED, static_game, study

import restpoint as rp
from restpoint.results import storage
from restpoint.verbs.simulate.simulator import Simulator

SAVED = Path(__file__).with_name("saved")
TRACED = KNOWING | {"simulation.runs": 3, "simulation.periods": 2000}
SMOOTH = TRACED | UNTRACED
GRID = {
    "game.grid_points": 3,
    "learner.exploration.decay": 1e-3,
    "simulation": {"runs": 4, "periods": 3000},
    "sweep": {"learner.step": [0.1, 0.2], "game.discount": [0.5, 0.9]},
}


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def simulate(folder):
    return rp.simulate("calvano-2020", GRID, out=folder)


def append(path, text="<p>My own remark</p>"):
    with path.open("ab") as file:
        file.write(text.encode())
    return path.read_bytes()


def forbid_playing(monkeypatch):
    monkeypatch.setattr(Simulator, "datasets", lambda *_: pytest.fail("the runs were played"))


def interrupt(monkeypatch, command):
    """Runs the command until all its chunks are done, and stops it before it saves."""
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(storage, "save", lambda *_: 1 / 0)
        command()


def old_folder(name, tmp_path):
    return shutil.copytree(SAVED / f"format-1-{name}", tmp_path / "old")


def saved_study(results):
    settings = dict(results.facts.study)
    settings.pop("given_policies", None)
    return rp.Study(**settings)


def test_a_users_files_among_unfinished_work_stay(tmp_path, monkeypatch):
    interrupt(monkeypatch, lambda: simulate(tmp_path))
    (job,) = (tmp_path / "unfinished").iterdir()
    names = ["draft.tex", "study.json", "old/0-4.npz", f"{job.name}/notes", f"{job.name}/7-9.npz"]
    (tmp_path / "unfinished" / "old").mkdir()
    for name in names:
        (tmp_path / "unfinished" / name).write_text("mine")
    simulate(tmp_path)
    assert contents(tmp_path / "unfinished") == {Path(name): b"mine" for name in names}


def test_a_changed_chunk_is_played_again_and_kept(tmp_path, monkeypatch):
    interrupt(monkeypatch, lambda: simulate(tmp_path))
    chunk = next(tmp_path.glob("unfinished/*/*.npz"))
    with np.load(chunk) as file:
        arrays = dict(file)
    np.savez(chunk, **arrays | {"periods": arrays["periods"] + 1})
    changed = chunk.read_bytes()
    assert simulate(tmp_path).runs["periods"].values.tolist() == [3000] * 4
    assert [*contents(tmp_path / "unfinished").values()] == [changed]


def test_a_draft_that_a_kill_left_goes_with_its_job(tmp_path, monkeypatch):
    interrupt(monkeypatch, lambda: simulate(tmp_path))
    (job,) = (tmp_path / "unfinished").iterdir()
    (job / f".restpoint-{'0' * 32}.draft").write_bytes(b"PK half a chunk")
    simulate(tmp_path)
    assert not (tmp_path / "unfinished").exists()


def test_a_sweep_with_its_keys_reordered_takes_no_chunks(tmp_path, monkeypatch):
    interrupt(monkeypatch, lambda: rp.sweep("calvano-2020", GRID, out=tmp_path))
    turned = GRID | {"sweep": dict(reversed(GRID["sweep"].items()))}
    with pytest.raises(rp.InputError, match="another study"):
        rp.sweep("calvano-2020", turned, out=tmp_path)


def test_a_game_with_its_players_reordered_is_another_study(tmp_path):
    game = static_game("-(x - y / 2)^2", "-(y - x / 3)^2")
    rp.predict(study(game, periods=10), out=tmp_path)
    turned = rp.ContinuousGame(actions={"y": (0, 1), "x": (0, 1)}, payoffs=game.payoffs)
    with pytest.raises(rp.InputError, match="another study"):
        rp.simulate(study(turned, periods=10), out=tmp_path)


@pytest.mark.parametrize("name", [".lock", "unfinished"])
def test_a_users_file_under_a_working_name_is_refused(name, tmp_path, monkeypatch):
    (tmp_path / name).write_text("mine")
    forbid_playing(monkeypatch)
    with pytest.raises(rp.InputError, match=name):
        simulate(tmp_path)
    assert contents(tmp_path) == {Path(name): b"mine"}


def test_an_edited_report_is_refused_by_every_writer(tmp_path, monkeypatch):
    results = simulate(tmp_path)
    page = tmp_path / "report.html"
    page.write_bytes(page.read_bytes().replace(b"<h1>", b"<h1>Draft: "))
    before = contents(tmp_path)
    forbid_playing(monkeypatch)
    for write in (simulate, rp.report, results.save):
        with pytest.raises(rp.InputError, match=r"report\.html: .*changed since"):
            write(tmp_path)
    assert contents(tmp_path) == before
    page.rename(tmp_path / "mine.html")
    assert "Draft" not in rp.report(tmp_path).read_text(encoding="utf-8")


def test_an_edited_dataset_opens_and_is_never_replaced(tmp_path, monkeypatch):
    results = simulate(tmp_path)
    results.runs.assign(mine=("run", [4, 3, 2, 1])).to_netcdf(tmp_path / "runs.nc")
    before = contents(tmp_path)
    forbid_playing(monkeypatch)
    for write in (simulate, results.save):
        with pytest.raises(rp.InputError, match=r"runs\.nc: .*changed since"):
            write(tmp_path)
    assert contents(tmp_path) == before
    assert rp.load_results(tmp_path).runs["mine"].values.tolist() == [4, 3, 2, 1]


@pytest.mark.parametrize("name", ["report.html", "runs.nc"])
def test_a_file_changed_during_the_work_is_kept_and_so_is_the_work(name, tmp_path, monkeypatch):
    simulate(tmp_path)
    play = Simulator.datasets

    def edit_and_play(*arguments):
        (tmp_path / name).write_text("mine")
        return play(*arguments)

    monkeypatch.setattr(Simulator, "datasets", edit_and_play)
    results = simulate(tmp_path)
    assert (tmp_path / "earlier-1" / name).read_text() == "mine"
    xr.testing.assert_identical(rp.load_results(tmp_path).runs, results.runs)


def test_a_copied_folder_can_be_written_again_and_gains_no_file(tmp_path):
    simulate(tmp_path / "first")
    folder = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    simulate(folder).save(folder)
    rp.report(folder)
    assert contents(folder).keys() == contents(tmp_path / "first").keys()


def test_write_nfg_replaces_only_its_own_unchanged_file(tmp_path):
    path, hunt = tmp_path / "game.nfg", rp.ClassicGame(name="stag-hunt")
    rp.ClassicGame(name="chicken").write_nfg(path)
    hunt.write_nfg(path, "restpoint sha256 ")
    hunt.write_nfg(path)
    assert rp.FiniteGame(file=path).model.payoffs[0, 0].tolist() == [[4, 0], [3, 3]]
    sealed = path.read_text()
    for text in ("my notes", sealed.replace("\n4 4", "\n4 5")):
        path.write_text(text)
        with pytest.raises(rp.InputError, match="changed since"):
            hunt.write_nfg(path)
        assert path.read_text() == text
    lines = sealed.splitlines()
    path.write_text("\n".join([*lines[:2], '""', *lines[3:], ""]))  # as release 0.3.0 wrote it
    hunt.write_nfg(path)
    assert path.read_text() == sealed


def test_a_link_is_never_replaced(tmp_path):
    for name in ("game.nfg", "runs.csv"):
        (tmp_path / name).symlink_to(tmp_path / "on a disk that is not mounted")
    with pytest.raises(rp.InputError, match=r"game\.nfg"):
        rp.ClassicGame(name="chicken").write_nfg(tmp_path / "game.nfg")
    with pytest.raises(rp.InputError, match=r"runs\.csv"):
        simulate(None).export(tmp_path, "csv")
    assert [path.is_symlink() for path in tmp_path.iterdir()] == [True, True]


@pytest.mark.slow
def test_the_larger_sample_of_basins_stays(tmp_path):
    rp.basins("collusion", SMOOTH, starts=20, out=tmp_path)
    larger = rp.basins("collusion", SMOOTH, starts=500, out=tmp_path).basins
    assert rp.run("collusion", SMOOTH, out=tmp_path).basins.sizes["sample"] == 400
    xr.testing.assert_identical(rp.load_results(tmp_path).basins, larger)
    assert not [*tmp_path.glob("earlier-*")]


@pytest.mark.slow
def test_briefer_commands_leave_a_full_run_as_it_was(tmp_path):
    full = rp.run("collusion", TRACED, out=tmp_path)
    rp.trace("collusion", TRACED, out=tmp_path)
    rp.simulate("collusion", TRACED, out=tmp_path)
    opened = rp.load_results(tmp_path)
    assert opened.datasets.keys() == full.datasets.keys() and not [*tmp_path.glob("earlier-*")]
    for name, dataset in full.datasets.items():
        xr.testing.assert_equal(opened.datasets[name], dataset)


@pytest.mark.slow
def test_a_simulation_keeps_the_rematches_of_an_audit(tmp_path):
    audited = rp.audit("calvano-2020", GRID, controls=True, out=tmp_path)
    simulate(tmp_path)
    opened = rp.load_results(tmp_path)
    assert np.isfinite(opened.runs["rematched_gain"]).all()
    for name in ("runs", "audit", "controls"):
        xr.testing.assert_equal(opened.datasets[name], audited.datasets[name])


def test_sweeps_saved_into_one_folder_add_up(tmp_path):
    both = rp.sweep("calvano-2020", GRID, audit=True, policies=True).sweep
    for options in ({"audit": True}, {"policies": True}, {}):
        rp.sweep("calvano-2020", GRID, **options).save(tmp_path)
    opened = rp.load_results(tmp_path).sweep
    xr.testing.assert_equal(opened, both)
    assert opened.attrs["audited"] == 1 and not [*tmp_path.glob("earlier-*")]


def test_no_audit_stays_beside_other_runs(tmp_path):
    audited = rp.audit("calvano-2020", GRID, controls=True, out=tmp_path)
    rp.sweep("calvano-2020", GRID, out=tmp_path)
    first = rp.load_results(tmp_path).to_dict()
    other = audited.runs.drop_vars("rematched_gain").isel(run=[0, 1])
    rp.SimulationResults({"runs": other}).save(tmp_path)
    opened = rp.load_results(tmp_path)
    assert opened.datasets.keys() == {"runs", "market", "sweep"}
    xr.testing.assert_identical(opened.runs, other)
    assert rp.load_results(tmp_path / "earlier-1").to_dict() == first


def test_given_policies_with_other_starts_or_names_are_another_study(tmp_path):
    table = simulate(None).table("policies").drop(columns="start", errors="ignore")

    def audit(table):
        table.to_csv(tmp_path / "given.csv", index=False)
        return rp.audit("calvano-2020", GRID, policy=tmp_path / "given.csv", out=tmp_path / "out")

    audit(table)
    for other in (table.assign(start=np.arange(36) % 9 // 8), table.assign(run=table.run + 1)):
        with pytest.raises(rp.InputError, match="another study"):
            audit(other)
    audit(table)


@pytest.mark.parametrize("folder", sorted(SAVED.iterdir()), ids=lambda path: path.name)
def test_every_saved_folder_opens_with_every_number(folder):
    results = rp.load_results(folder)
    assert {*results.facts.datasets} == {path.stem for path in folder.glob("*.nc")}
    for name, dataset in results.datasets.items():
        for variable, values in xr.load_dataset(folder / f"{name}.nc").items():
            np.testing.assert_array_equal(dataset[variable].values, values.values)
    assert json.dumps(results.to_dict(), allow_nan=False)
    assert all(len(results.table(name)) for name in results.table_names)


def test_format_1_gets_the_current_names():
    several = rp.load_results(SAVED / "format-1-several")
    assert several.audit["exploiting_policy"].dims == ("run", "player", "state")
    policy = several.sweep["policy"]
    assert policy.dims == ("learner.step", "run", "player", "state")
    assert policy["run"].values.tolist() == [1, 2, 3] and policy["last_price_1"][5] == 1
    assert several.table("policies")["run"].unique().tolist() == [1, 2, 3]
    finite = rp.load_results(SAVED / "format-1-finite-sweep").sweep["policy"]
    assert finite.sel({"simulation.seed": 2**53 + 1}).sel(state="s1", action=2).shape == (2, 3)
    given = rp.load_results(SAVED / "format-1-given")
    assert given.runs["run"].values.tolist() == given.audit["run"].values.tolist() == [7, 3, 12]


def test_results_of_format_1_can_be_saved_anew(tmp_path):
    old = rp.load_results(SAVED / "format-1-given")
    old.save(tmp_path)
    for name, dataset in rp.load_results(tmp_path).datasets.items():
        xr.testing.assert_identical(dataset, old.datasets[name].assign_attrs(format_version=2))


def test_policies_audited_in_format_1_can_be_audited_again_into_their_folder(tmp_path):
    folder = old_folder("given", tmp_path)
    old, before = rp.load_results(folder), contents(folder)
    old.table("policies").to_csv(tmp_path / "given.csv", index=False)
    rp.audit(saved_study(old), policy=tmp_path / "given.csv", out=folder)
    assert rp.load_results(folder).audit["run"].values.tolist() == [7, 3, 12]
    assert contents(folder / "earlier-1") == before


def test_a_report_of_format_1_is_kept_since_it_may_have_been_edited(tmp_path):
    folder = old_folder("sweep", tmp_path)
    page = folder / "report.html"
    page.write_bytes(edited := page.read_bytes().replace(b"<h1>", b"<h1>Draft: "))
    rp.report(folder)
    assert "Draft" not in rp.report(folder).read_text(encoding="utf-8")
    assert [path.read_bytes() for path in folder.glob("earlier-*/*")] == [edited]
    edited = append(page)
    with pytest.raises(rp.InputError, match="changed since"):
        rp.report(folder)
    assert page.read_bytes() == edited


def test_a_sweep_of_an_earlier_release_is_played_again_and_kept(tmp_path):
    folder = old_folder("sweep", tmp_path)
    old, before = rp.load_results(folder), contents(folder)
    again = rp.sweep(saved_study(old), out=folder).sweep
    assert again.attrs["versions"] != old.sweep.attrs["versions"]
    assert again["profit_gain"].values == pytest.approx(old.sweep["profit_gain"].values)
    assert contents(folder / "earlier-1") == before
    assert rp.sweep(saved_study(old), out=folder).sweep.attrs["seconds"] == again.attrs["seconds"]


def test_the_report_says_which_release_computed_each_dataset(tmp_path):
    results = simulate(None)
    earlier = json.dumps({"restpoint": "0.3.0"})
    results.datasets["runs"].attrs["versions"] = earlier
    page = results.save(tmp_path).read_text(encoding="utf-8")
    assert "runs: computed with restpoint 0.3.0." in page and "market, learning: computed" in page


def test_results_of_an_earlier_release_with_other_defaults_are_kept_apart(tmp_path, caplog):
    folder = old_folder("sweep", tmp_path)
    old, before = rp.load_results(folder), contents(folder)
    settings = saved_study(old).given()
    with pytest.raises(rp.InputError, match=r"another study, which differs in simulation\.seed"):
        rp.sweep(rp.Study(**settings), {"simulation.seed": 5}, out=folder)
    del settings["simulation"]["runs"]  # as if the default had been 3, and were 100 now
    assert rp.sweep(rp.Study(**settings), out=folder).sweep.attrs["runs"] == 100
    assert "another release, and differ in simulation.runs" in caplog.text
    assert contents(folder / "earlier-1") == before
    assert rp.load_results(folder).sweep.attrs["runs"] == 100


def test_a_setting_left_out_is_another_study_in_the_same_release(tmp_path):
    simulate(tmp_path)
    changes = {key: value for key, value in GRID.items() if key != "learner.exploration.decay"}
    settings = rp.load_study("calvano-2020", changes).given()
    del settings["learner"]["exploration"]
    with pytest.raises(rp.InputError, match=r"differs in learner\.exploration"):
        rp.simulate(rp.Study(**settings), out=tmp_path)


def test_chunks_of_an_earlier_release_are_neither_used_nor_removed(tmp_path, caplog):
    (job := tmp_path / "unfinished" / "runs-cpu-0.3.0").mkdir(parents=True)
    np.savez(job / "0-4.npz", periods=np.zeros(4))
    (job.parent / "study.json").write_text("{}")
    before = contents(job.parent)
    assert simulate(tmp_path).runs["periods"].values.tolist() == [3000] * 4
    assert contents(job.parent) == before and "0.3.0 is from another release" in caplog.text


def test_datasets_whose_source_was_deleted_still_open(tmp_path):
    folder = shutil.copytree(SAVED / "format-1", tmp_path / "old")
    (folder / "runs.nc").unlink()
    results = rp.load_results(folder)
    assert results.datasets["match"]["count"].sum() == 3 and "match" not in results.to_dict()
