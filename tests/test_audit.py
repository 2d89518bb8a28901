"""The audit against hand-made strategies, the authors' own policies, and plain simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import KNOWING, study

import restpoint as rp

HIGH, NASH = 12, 1  # positions on the grid of calvano-2020


def by_last_prices(rule):
    """A symmetric policy, from the firm's own last price and its rival's."""
    first, second = np.divmod(np.arange(225), 15)
    return np.array([rule(first, second), rule(second, first)])


GRIM = by_last_prices(lambda own, other: np.where((own == HIGH) & (other == HIGH), HIGH, NASH))


@pytest.fixture(scope="module")
def calvano(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calvano")
    return rp.audit("calvano-2020", {"simulation.runs": 60}, controls=True, out=folder), folder


def test_the_authors_policies_run_by_run(shared):
    reference = shared / "reference" / "calvano_policies.csv"
    found = rp.audit(shared / "studies" / "calvano-2020.toml", policy=reference).to_dict()["runs"]
    for ours, theirs in zip(
        found, json.loads(reference.with_suffix(".json").read_text()), strict=True
    ):
        turn = ours["limit_cycle"].index(theirs["cycle"][0])
        assert ours["limit_cycle"][turn:] + ours["limit_cycle"][:turn] == theirs["cycle"]
        assert ours["profit_gain"] == pytest.approx(theirs["profit_gain"], abs=1e-4)
        assert ours["one_period_test"] == theirs["no_one_period_deviation_pays"]
        assert ours["value_lost"] == pytest.approx(theirs["value_lost_to_best_response"], abs=2e-5)


def test_grim_trigger_is_collusion_if_firms_are_patient_and_is_never_forgiven():
    results = rp.audit("calvano-2020", policy=GRIM)
    tempting, profit = (
        results.audit.isel(run=0, player=0, deviation=0),
        rp.LogitBertrand().model.rewards[0][:, 0].reshape(15, 15),
    )
    assert tempting.verdict == "collusive-equilibrium" and tempting.forgiven == 0
    net = profit[:, HIGH].max() + 19 * profit[NASH, NASH] - 20 * profit[HIGH, HIGH]
    assert tempting.net_gain == pytest.approx(net)
    assert tempting.punishment == pytest.approx(
        19 * (profit[:, HIGH].max() - profit[:, NASH].max())
    )
    assert "audited at the most profitable" in results.answer
    impatient = rp.audit("calvano-2020", {"game.discount": 0.2}, policy=GRIM).audit
    assert impatient.verdict == "high-prices-only" and impatient.punished[0, 0, 0] == 1


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        (lambda own, other: own * 0 + HIGH, "high-prices-only"),
        (lambda own, other: own * 0 + NASH, "competitive"),
        (lambda own, other: own * 0 + NASH + 1, "competitive"),  # the grid's other equilibrium
        # Deviating is unprofitable, but only since the firm then hurts itself.
        (lambda own, other: np.where(own == HIGH, HIGH, 0), "high-prices-only"),
    ],
)
def test_high_prices_alone_are_not_collusion(rule, verdict):
    assert rp.audit("calvano-2020", policy=by_last_prices(rule)).audit.verdict == verdict


def test_impulse_responses_are_those_of_playing_the_deviation_out(calvano):
    results, model = calvano[0], rp.LogitBertrand().model
    profit = model.rewards.reshape(15, 15, 2)
    for run in range(1, 9):
        it, audit = results.runs.sel(run=run), results.audit.sel(run=run, player="firm 1")
        policy, paths, nets = it.policy.values.reshape(2, 15, 15), [], []
        for state in it.limit_cycle.values[: it.cycle_length.item()]:
            usual = policy[:, *state]
            played = [[np.array([profit[:, usual[1], 0].argmax(), usual[1]])], [usual]]
            for path in played:
                path += (policy[:, *path[-1]] for _ in range(700))
            if played[0][0][0] != usual[0]:
                earned = profit[*np.array(played).transpose(2, 0, 1), 0] @ 0.95 ** np.arange(701)
                paths.append(model.grids[0][np.array(played[0][:16])])
                nets.append(earned[0] - earned[1])
        np.testing.assert_allclose(audit.response[0], np.mean(paths, axis=0), atol=1e-9)
        assert audit.net_gain[0] == pytest.approx(np.mean(nets), abs=1e-8)


def test_the_exploiting_policy_leaves_nothing_to_gain(calvano):
    results = calvano[0]
    policy = results.runs.policy.values.copy()
    policy[:, 0] = results.audit.exploiting_policy[:, 0]
    again = rp.audit("calvano-2020", policy=policy).audit.isel(player=0)
    assert again.is_best_response.all() and (again.best_response_share_off_path == 1).all()


def test_the_published_figures_and_the_controls(calvano):
    results, folder = calvano
    gains = results.controls.profit_gain.mean("run").to_series()
    assert gains["as it is"] == pytest.approx(0.849, abs=3 * 0.112 / 60**0.5)
    assert gains["no memory"] > 0.9 and 0.1 < gains["re-paired, still learning"] < 0.3
    assert set(
        results.controls.verdict.sel(control=["no memory", "no patience"]).values.ravel()
    ) <= {"competitive", "high-prices-only"}
    assert results.to_dict()["verdict"] == "collusion"
    assert rp.load_results(folder).to_dict() == results.to_dict()
    plain = rp.simulate("calvano-2020", {"simulation.runs": 6})
    np.testing.assert_array_equal(plain.runs.policy, results.runs.policy[:6])


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("calvano-2021", {"game.grid_points": 4}),
        ("klein", {}),
        ("klein", {"game.firms": 3, "game.grid_points": 3}),
    ],
)
def test_the_sparse_audit_equals_the_dense_one(name, changes):
    changes |= {"simulation": {"runs": 5, "periods": 30_000}}
    sparse = rp.audit(name, changes | {"learner.exploration": {"decay": 3e-4}})
    dense = rp.load_study(name, changes | {"learner": {"kind": "fixed"}})
    market = dense.game.model
    actions = (
        sparse.runs.policy.values[:, np.arange(len(market.players))[:, None], market.observed]
        * market.moves
    )
    written = rp.audit(dense, policy=np.eye(market.points)[actions]).audit
    alike = ~sparse.runs.several_outcomes.values
    assert alike.any()
    for it in ("profit_gain", "net_gain", "punishment", "response", "value_lost", "reaction"):
        np.testing.assert_allclose(
            written[it][alike], sparse.audit[it][alike], rtol=1e-5, atol=1e-7
        )


def test_continuous_policies():
    collusive = rp.predict("collusion", KNOWING).rest_points.policy.values[0]
    policies = [collusive, np.full((2, 2), 3.0), np.full((2, 2), 2.4), collusive - 0.01]
    audit = rp.audit("collusion", policy=policies).audit
    assert audit.verdict.values.tolist() == [
        "collusive-equilibrium",
        "competitive",
        "high-prices-only",
        "collusion",
    ]
    # Against a constant 2.4, the best reply is 3.3 for ever.
    assert audit.best_response_gain[2, 0] == pytest.approx(20 * (3.3**2 - 2.4 * 4.2))


def test_a_finite_game_with_a_state_for_the_last_outcome():
    stage, to = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]], np.eye(2)
    game = rp.FiniteGame(
        payoffs=[stage, stage],  # in peace, and in war
        transitions=[to[[[0, 1], [1, 1]]], to[[[1, 1], [1, 0]]]],
        discount=0.9,
    )
    one_period_war = [[[1, 0], [0, 1]]] * 2
    audit = rp.audit(study(game, rp.Fixed()), policy=one_period_war).audit
    assert audit.verdict == "high-prices-only" and audit.net_gain[0, 0, 0] == pytest.approx(0.2)
    milder = {
        f"game.payoffs.{state}.{place}": 4 for state in (1, 2) for place in ("1.2.1", "2.1.2")
    }
    assert (
        rp.audit(study(game, rp.Fixed()), milder, policy=one_period_war).audit.verdict
        == "collusive-equilibrium"
    )


def test_a_reaction_to_the_stock_is_no_punishment_and_a_price_war_beside_it_is():
    sparing = rp.predict("fishery", KNOWING).rest_points.policy.values
    audit = rp.audit("fishery", policy=sparing).audit
    assert audit.is_best_response.all() and audit.profit_gain > 0.3
    assert audit.verdict == "high-prices-only" and not audit.punished.any()
    stage, after = np.array([[[3, 0], [4, 1]], [[3, 4], [0, 1]]]), np.eye(2)[[[0, 1], [1, 1]]]
    game = rp.FiniteGame(  # peace or war, in a slump or a boom by even chances
        payoffs=[stage, stage, 2 * stage, 2 * stage],
        transitions=[np.tile(after, 2) / 2, [0.25] * 4] * 2,
        discount=0.9,
    )
    audit = rp.audit(study(game, rp.Fixed()), policy=[[[1, 0], [0, 1]] * 2] * 2).audit
    assert audit.verdict == "collusive-equilibrium"


def test_a_game_that_is_no_market_is_refused():
    with pytest.raises(rp.InputError, match="is no market"):
        rp.audit("rock-paper-scissors")


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("calvano-2020", {"game.grid_points": 3, "game.memory": 2}),
        ("calvano-2021", {}),
        ("klein", {}),
        ("asker", {}),
        ("collusion", KNOWING),
        ("calvano-2020", {"game.grid_points": 3, "learner": {"kind": "individual-q"}}),
    ],
)
def test_exported_policies_audit_as_the_runs_did(name, changes, tmp_path):
    changes |= {"simulation": {"runs": 30, "periods": 3000}}
    played = rp.audit(name, changes, out=tmp_path)
    assert tmp_path / "export" / "audit.csv" in rp.export(tmp_path, formats="csv")
    given = rp.audit(name, changes, policy=tmp_path / "export" / "policies.csv")
    np.testing.assert_allclose(given.audit.profit_gain, played.audit.profit_gain, atol=1e-5)
    with pytest.raises(rp.InputError, match="another study"):
        given.save(tmp_path)


def test_export_has_the_published_layout_and_overwrites_nothing(calvano, tmp_path):
    table = pd.read_csv(rp.export(calvano[1], tmp_path, "csv")[-1])
    assert list(table)[:5] == ["run", "last_price_1", "last_price_2", "price_1", "price_2"]
    assert table.iloc[16, :3].tolist() == [1, 1, 1] and len(table) == 60 * 225
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(rp.InputError, match="holds other data"):
        rp.export(calvano[1], tmp_path, "csv")
    assert (tmp_path / "runs.csv").read_text() == "mine"


HEADER = "run,last_price_1,last_price_2,price_1,price_2\n"
LINES = "a,0,0,0,0\na,0,1,0,1\na,1,0,0,0\na,1,1,1,1\n"


def audit_text(text, tmp_path):
    (tmp_path / "policy.csv").write_text(text, encoding="utf-8", newline="")
    return rp.audit("calvano-2020", {"game.grid_points": 2}, policy=tmp_path / "policy.csv")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy policies\r\n\r\n" + (HEADER.upper().replace("_", " ") + LINES).replace(",", "; "),
        HEADER + "".join(reversed(LINES.splitlines(keepends=True))) + "\n,,,,\n",
        ",price_2,price_1,last_price_1,last_price_2\n0,0,0,0,0\n1,1.0,0,0,1\n2,0,0,1,0\n3,1,1,1,1\n",
    ],
)
def test_policy_files_as_people_save_them(text, tmp_path):
    assert audit_text(text, tmp_path).runs.policy.values.tolist() == [[[0, 0, 0, 1], [0, 1, 0, 1]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + LINES[:-10], "run a: has no line for last_price_1 = 1, last_price_2 = 1"),
        (HEADER + LINES + LINES[:10], "line 6: repeats a state"),
        (HEADER + LINES.replace("1,1,1,1", "1,1,1.97,1"), "line 5, price_1.*position from 0 to 1"),
        (HEADER + LINES.replace("1,1,1,1", "2,1,1,1"), "last_price_1.*from 0 to 1"),
        (HEADER + LINES.replace("1,1,1,1", "1,1,,1"), "is blank"),
        (HEADER.replace("last_price_2", "lastprice2") + LINES, 'Did you mean "last_price_2"'),
        (LINES, "has no rows under the header"),
    ],
)
def test_bad_policy_files_name_the_cause(text, message, tmp_path):
    with pytest.raises(rp.InputError, match=message):
        audit_text(text, tmp_path)


def test_a_fictitious_player_with_fewer_actions_than_its_rival_is_tempted_by_a_real_amount():
    game = rp.FiniteGame(payoffs=[[[3, 0, 0], [4, 1, 1]], [[3, 4, 0], [0, 1, -1]]], discount=0.5)
    learner = rp.StochasticFictitiousPlay(temperature=3)
    results = rp.audit(study(game, learner, runs=2, periods=2000))
    # Its second action always pays 1 more than its first.
    np.testing.assert_allclose(results.audit.temptation[:, 0], results.runs.policy[:, 0, 0, 0])
