"""The audit of a price log: planted truths, innocent logs, and bounds on the exact audit."""

import json

import numpy as np
import pandas as pd
import pytest
from planted_logs import (
    BEST_RESPONSE,
    GRID,
    INNOCENT,
    OWN,
    RIVAL,
    calvano_pairs,
    deterring_war,
    long_log,
    played,
)
from typer.testing import CliRunner

import restpoint as rp
from restpoint.cli.main import app
from restpoint.verbs.audit.evidence.bounds import drawn
from restpoint.verbs.audit.evidence.estimate import PolicyEstimate
from restpoint.verbs.audit.evidence.known import Known
from restpoint.verbs.audit.evidence.market import in_full_sight

STUDY = "calvano-2020"
WAR, CONSTANT, MYOPIC = deterring_war(), np.full((15, 15), 8), BEST_RESPONSE[RIVAL]


def log_of(table, periods=3000, **options):
    return long_log(GRID[played(table, table, periods, **{"start": (8, 8)} | options)])


def audited(log, changes=None, **options):
    return rp.audit(STUDY, changes, log=log, **options).to_dict()


def exact(first, second):
    return rp.audit(STUDY, policy=np.stack([first.ravel(), second.T.ravel()]))


@pytest.mark.parametrize(
    ("table", "verdict", "memory"),
    [(WAR, "collusion", 1), (CONSTANT, "high-prices-only", 0), (MYOPIC, "competitive", 1)],
)
def test_a_log_gets_the_figures_of_the_exact_audit(table, verdict, memory):
    found, (wanted,) = audited(log_of(table, 20_000)), exact(table, table).to_dict()["runs"]
    assert (found["verdict"], found["memory"], found["stable_from"]) == (verdict, memory, None)
    assert wanted["verdict"].replace("collusive-equilibrium", "collusion") == verdict
    assert found["profit_gain"][1] == pytest.approx(wanted["profit_gain"])  # of the best cycle
    for name in ("temptation", "net_gain", "punishment") * (verdict != "competitive"):
        np.testing.assert_allclose(found[name], np.repeat([wanted[name]], 2, 0).T, atol=1e-9)


def test_a_price_war_that_does_not_deter_is_not_collusion():
    mild = np.where((OWN == RIVAL) & np.isin(OWN, [8, 7]), 8, 7)
    assert exact(mild, mild).to_dict()["verdict"] == "high-prices-only"
    assert audited(log_of(mild))["verdict"] == "high-prices-only"


def test_the_bounds_hold_however_the_unseen_states_are_filled_in():
    evaluator, random = in_full_sight(rp.load_study(STUDY).game, 1), np.random.default_rng(0)
    tables = np.stack([WAR.ravel()] * 2)
    seen = np.setdiff1d(np.arange(225), [3 * 15 + 3, 3 * 15 + 4, 100])
    firms = [PolicyEstimate.certain(np.eye(15, dtype=int)[own[seen]]) for own in tables]
    known = Known(evaluator, 1, seen, firms)
    bounds = drawn(known, known.position(np.array([8 * 15 + 8])), None).audit.squeeze("run")
    filled = np.tile(tables, (60, 1, 1))
    filled[:, :, 3 * 15 + 3] = random.integers(15, size=(60, 2))
    runs = evaluator.describe_given(filled.astype(float), np.full(60, 8 * 15 + 8))
    gains = rp.verbs.audit.findings.describe_audit(evaluator, runs)["audit"].net_gain.isel(
        deviation=0
    )
    assert (gains >= bounds.net_gain.sel(bound="harsh")).all() and gains.std() > 0.01
    assert (gains <= bounds.net_gain.sel(bound="lenient")).all()
    assert bounds.verdict == "not-identified"


@pytest.mark.parametrize("table", [WAR, CONSTANT, MYOPIC])
def test_a_log_with_no_deviation_is_not_identified(table):
    found = audited(log_of(table, noise=0)[20:])
    assert found["verdict"] == "not-identified" and found["more_periods"] is None
    assert "shows no deviation" in found["answer"]


def test_the_deviation_that_would_settle_it_is_named():
    path = played(WAR, WAR, 5000, start=(8, 8))
    path = np.where(
        ((path[:, 1] == BEST_RESPONSE[8]) & (path[:, 0] == 8))[:, None], np.nan, GRID[path]
    )
    found = audited(long_log(path))
    assert found["verdict"] == "not-identified"
    first = found["needed"][0]
    assert (first["firm"], first["times_seen"]) == ("firm 2", 0)
    assert first["price"] == pytest.approx(GRID[BEST_RESPONSE[8]])
    assert (
        f"when firm 2 sets {first['price']:.4g} after prices of 1.738 and 1.738. That was never "
        "seen" in found["answer"]
    )


def test_the_extra_periods_that_are_asked_for_settle_it():
    whole = log_of(WAR, 20_000, noise=0.02, seed=1)
    more = audited(whole[:1000])["more_periods"]
    assert 500 < more < 19_000
    assert audited(whole[: 1000 + 2 * int(more)])["verdict"] == "collusion"


def test_the_event_study_finds_the_reply_and_none_where_there_is_none():
    def replies(table):
        found = rp.audit(STUDY, log=log_of(table, 20_000)).responses
        return found.sel(deviation="more competitive", side="rivals", player="firm 1")

    war, calm = replies(WAR), replies(CONSTANT)
    truth = 0.95 * (GRID[0] - GRID[8])  # a twentieth of the replies are random
    assert war.lowest.sel(lag=1) < truth < war.highest.sel(lag=1) < 0
    assert war.change.sel(lag=0) == 0 and abs(war.change.sel(lag=12)) < 0.03
    assert ((calm.lowest <= 0) & (calm.highest >= 0)).mean() > 0.8


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(WAR, CONSTANT, "high-prices-only"), (MYOPIC, WAR, "collusion"), (WAR, MYOPIC, "competitive")],
)
def test_only_the_last_stable_stretch_is_audited(before, after, verdict):
    parts = (
        played(before, before, 6150, start=(8, 8)),
        played(after, after, 5000, seed=1, start=(8, 8)),
    )
    found = audited(long_log(GRID[np.vstack(parts)]))
    assert found["verdict"] == verdict and float(found["stable_from"]) == pytest.approx(
        6150, abs=60
    )


def test_a_change_in_the_rate_of_random_prices_is_no_change_of_policy():
    parts = played(WAR, WAR, 3000, 0.1, start=(8, 8)), played(WAR, WAR, 3000, 0.005, start=(8, 8))
    found = audited(long_log(GRID[np.vstack(parts)]))
    assert (found["verdict"], found["stable_from"]) == ("collusion", None)


@pytest.mark.parametrize("length", [2, 3])
def test_memory_is_chosen_from_the_data(length):
    random, path, left = np.random.default_rng(0), [], 0
    for _ in range(12_000):
        usual = 0 if left else 8
        path.append(np.where(random.random(2) < 0.02, random.integers(15, size=2), usual))
        left = length if (path[-1] != usual).any() else max(left - 1, 0)
    found = audited(long_log(GRID[np.array(path)]))
    assert (found["verdict"], found["memory"]) == ("collusion", length)


def test_gaps_rounding_and_a_log_of_changes_keep_the_verdict():
    table, random = log_of(WAR, 6000), np.random.default_rng(0)
    rough = table.assign(price=(table.price + random.uniform(-0.005, 0.005, len(table))).round(3))
    rough.loc[random.choice(len(rough), 100), "price"] = 9999
    found = audited(rough.sample(frac=0.95, random_state=0))
    assert found["verdict"] == "collusion" and "moved to the nearest point" in found["answer"]
    is_listed = (table.groupby("firm").price.diff() != 0) | (table.period == 6000)
    changes, whole = (rp.audit(STUDY, log=own).evidence for own in (table[is_listed], table))
    assert changes.equals(whole)


def test_a_cost_column_is_not_read_as_a_reaction_and_hides_none():
    costs = 1 + 0.1 * np.sin(np.arange(6000) / 40)
    for table, verdict in ((WAR, "collusion"), (CONSTANT, "high-prices-only")):
        prices = GRID[played(table, table, 6000, start=(8, 8))] + costs[:, None] - 1
        assert audited(long_log(prices, cost=costs))["verdict"] == verdict
        assert audited(long_log(prices))["verdict"] == "not-identified"


def test_firms_with_one_owner_are_not_accused():
    found = audited(log_of(WAR).assign(owner="Holding"))
    assert found["verdict"] == "not-identified" and "one owner" in found["answer"]


def test_firms_are_matched_by_name_or_as_given():
    table = long_log(GRID[played(CONSTANT, CONSTANT + 2, 1500)])
    usual, swapped = (
        rp.audit(STUDY, log=table, firms=own).estimates for own in (None, "firm 2,firm 1")
    )
    np.testing.assert_allclose([usual.price[:2], swapped.price[:2]], GRID[[[8, 10], [10, 8]]])


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda log: log.assign(price=log.price * 100), {}, "in the same units"),
        (lambda log: log[log.firm == "firm 1"], {}, "has prices of 1 firm, and the study has 2"),
        (lambda log: pd.concat([log.assign(product=k) for k in "ab"]), {}, "has 2 products"),
        (lambda log: log.assign(cost=1.3), {}, "Set game.costs"),
        (lambda log: log[:10], {}, "has under 10 periods"),
        (lambda log: log, {"firms": "firm 1,firm 3"}, "is no firm of the log"),
        (lambda log: log, {"controls": True}, "need the learners"),
        (lambda log: log, {"budget": 5}, "applies only with pricing code"),
        (lambda log: log, {"prize": "x"}, 'Did you mean "price"'),
        (lambda log: log, {"changes": {"game.moves": "alternating"}}, "does not allow it"),
        (lambda log: log.assign(period=log.period**3), {}, "the limit is 5,000,000"),
    ],
)
def test_a_log_that_does_not_fit_the_study_is_refused(change, options, cause):
    with pytest.raises(rp.InputError, match=cause):
        audited(change(log_of(WAR, 300)), **options)


def test_a_study_needs_a_grid_but_no_learner(tmp_path):
    with pytest.raises(rp.InputError, match="Give a market on a grid"):
        rp.audit("collusion", log=log_of(WAR, 100))
    (study := tmp_path / "market.toml").write_text('[game]\nkind = "logit-bertrand"\n')
    log_of(WAR, 5000).to_csv(log := tmp_path / "log.csv", index=False)
    printed = CliRunner().invoke(
        app, ["audit", str(study), f"--log={log}", f"--out={tmp_path / 'out'}", "--json"]
    )
    found, opened = json.loads(printed.stdout), rp.load_results(tmp_path / "out")
    assert opened.verdict == "collusion" and found == opened.to_dict() | {"report": found["report"]}
    names = {path.name for path in opened.export(tmp_path / "files", "csv,stata,latex,svg")}
    assert {"estimates.csv", "needed.csv", "responses.csv", "responses.svg"} <= names


def test_simulate_writes_a_log_of_its_policies(tmp_path):
    fixed = [{"kind": "fixed", "policy": own.ravel().tolist()} for own in (WAR, WAR.T)]
    changes = {"learners": fixed, "simulation": {"runs": 1, "periods": 100}, "sweep": False}
    rp.simulate(
        STUDY, changes, log=(log := tmp_path / "log.csv"), log_periods=8000, random_prices=0.1
    )
    path = np.searchsorted(GRID - 1e-6, pd.read_csv(log).price).reshape(-1, 2) - 1
    assert len(path) == 8000
    assert (WAR[*path[:-1].T] != path[1:, 0]).mean() == pytest.approx(0.1 * 14 / 15, abs=0.01)
    assert audited(log)["verdict"] == "collusion"
    before = log.read_bytes()
    with pytest.raises(rp.InputError, match="exists already"):
        rp.simulate(STUDY, changes, log=log)
    assert log.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "changes"),
    [
        ("klein", {}),
        ("ballestero", {}),
        (STUDY, {"game.firms": 3, "game.grid_points": 5}),
        (STUDY, {"game.memory": 2, "game.grid_points": 4}),
        (STUDY, {"game.rules.rises_every": 2, "game.grid_points": 6}),
        (
            STUDY,
            {"game.shocks.cost": {"values": [0, 0.1], "persistence": 0.9}, "game.grid_points": 6},
        ),
    ],
)
def test_a_long_log_of_any_market_gets_the_exact_verdict(study, changes, tmp_path):
    changes = changes | {"simulation.runs": 4}
    wanted = rp.audit(study, changes).audit.verdict.values
    found = []
    for run in range(1, 5):
        log = tmp_path / f"{run}.parquet"
        rp.simulate(study, changes, log=log, log_periods=60_000, log_run=run)
        found.append(rp.audit(study, changes, log=log).verdict)
    wanted = [own.replace("collusive-equilibrium", "collusion") for own in wanted]
    assert all(own in (true, "not-identified") for own, true in zip(found, wanted, strict=True)), (
        found,
        wanted,
    )
    assert found.count("not-identified") <= 2, (found, wanted)


@pytest.mark.slow
def test_logs_of_calvanos_pairs(shared):
    file = shared / "reference" / "calvano_policies.csv"
    whole = rp.audit(STUDY, policy=file)
    wanted = np.strings.replace(whole.audit.verdict.values, "collusive-equilibrium", "collusion")
    starts = whole.runs.limit_cycle.values[:, 0].tolist()
    found = np.array(
        [
            audited(long_log(GRID[played(*pair, seed=k, start=starts[k])]))["verdict"]
            for k, pair in enumerate(calvano_pairs(file))
        ]
    )
    assert (found == wanted).sum() >= 30 and {*found[found != wanted]} <= {"not-identified"}


@pytest.mark.slow
@pytest.mark.parametrize("innocent", INNOCENT)
def test_innocent_logs_are_not_called_collusion(innocent):
    logs = (innocent(np.random.default_rng(seed), 5000) for seed in range(100, 120))
    assert "collusion" not in [audited(log)["verdict"] for log in logs]
