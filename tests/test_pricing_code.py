"""The audit of pricing functions: against the exact audit, under a budget, and when they fail."""

import json

import numpy as np
import pytest
import xarray as xr
from planted_logs import BEST_RESPONSE, GRID, calvano_pairs, deterring_war
from typer.testing import CliRunner

import restpoint as rp
from restpoint.cli.main import app

STUDY, WAR = "calvano-2020", deterring_war()
CODE = """
from helper_of_pricing import HIGH
print("loading")
def war(own, rival, grid):
    print("called")
    return grid[min(grid.index(own) + 1, HIGH)] if own == rival <= grid[HIGH] else grid[0]
def constant(last):
    return 1.7376
def broken(own, rival):
    return own / (own - rival)
pair = [war, constant]
"""


def position(price):
    return int(np.abs(GRID - price).argmin())


def from_table(table):
    return lambda own, rival: GRID[table[position(own), position(rival)]]


class Counted:
    def __init__(self, table=WAR):
        self.inputs, self.price = [], from_table(table)

    def __call__(self, own, rival):
        self.inputs.append((position(own), position(rival)))
        return self.price(own, rival)


@pytest.fixture
def code(tmp_path):
    (tmp_path / "helper_of_pricing.py").write_text("HIGH = 8")
    (path := tmp_path / "pricing.py").write_text(CODE)
    return path


def same_audit(one, other):
    xr.testing.assert_allclose(one.drop_vars("run"), other.drop_vars("run"))


def test_a_function_gets_the_exact_audit_and_each_input_is_asked_about_once():
    function = Counted()
    found = rp.audit(STUDY, policy=function)
    same_audit(found.audit, rp.audit(STUDY, policy=np.stack([WAR.ravel(), WAR.T.ravel()])).audit)
    assert len({*function.inputs}) == 225 and len(function.inputs) < 300
    assert found.to_dict()["calls"]["made"] == len(function.inputs)


@pytest.mark.slow
def test_calvanos_pairs_as_functions(shared):
    file = shared / "reference" / "calvano_policies.csv"
    wanted = rp.audit(STUDY, policy=file).audit.drop_vars("action_response")
    for k, pair in enumerate(calvano_pairs(file)):
        found = rp.audit(STUDY, policy=[*map(from_table, pair)]).audit
        same_audit(found.drop_vars("action_response"), wanted.isel(run=[k]))


def test_each_input_is_what_its_name_says():
    given = []

    def price(own, rival, rival_mean, rivals, prices, /, history, firm, cost, grid, unused=3):
        given.append(locals())
        return own

    changes = {
        "game.firms": 3,
        "game.grid": [1.5, 1.7, 1.9],
        "game.memory": 2,
        "game.costs": [1, 1.1, 1.2],
    }
    rp.audit(STUDY, changes, policy=price)
    history = (1.5, 1.5, 1.7), (1.9, 1.7, 1.5)
    (found, *_) = (own for own in given if own["history"] == history and own["firm"] == 1)
    wanted = {
        "own": 1.7,
        "rival": 1.5,
        "rival_mean": 1.7,
        "rivals": (1.9, 1.5),
        "prices": history[1],
    }
    wanted |= {"cost": 1.1, "grid": (1.5, 1.7, 1.9), "unused": 3}
    assert {name: found[name] for name in wanted} == wanted


def test_one_function_for_all_firms_can_tell_its_own_price():
    def lopsided(own, rival):
        return from_table(WAR)(own, rival) if rival <= own else GRID[8]

    def by_number(prices, firm=0):
        return lopsided(prices[firm], prices[1 - firm])

    wanted = rp.audit(STUDY, policy=lopsided).runs.policy
    for function in (by_number, lambda last: lopsided(*last)):
        assert rp.audit(STUDY, policy=function).runs.policy.equals(wanted)


def test_saved_answers_count_towards_the_whole_table(tmp_path):
    first = rp.audit(STUDY, policy=from_table(WAR), answers=tmp_path / "answers")
    again = rp.audit(STUDY, policy=from_table(WAR), answers=tmp_path / "answers", budget=0)
    same_audit(first.audit, again.audit)


def test_saved_answers_of_two_functions_with_one_name_stay_apart(tmp_path):
    pair = [from_table(WAR), from_table(np.full((15, 15), 8))]
    first, again = (rp.audit(STUDY, policy=pair, answers=tmp_path / "answers") for _ in range(2))
    assert again.runs.policy.equals(first.runs.policy) and again.to_dict()["calls"]["made"] == 0


def test_a_small_budget_goes_to_the_states_that_the_verdict_needs():
    function = Counted()
    found = rp.audit(STUDY, policy=function, budget=20)
    assert found.verdict == "collusion" and len(function.inputs) <= 20
    assert (BEST_RESPONSE[8], 8) in function.inputs
    whole = rp.audit(STUDY, policy=from_table(WAR)).audit.isel(run=0, deviation=0)
    np.testing.assert_allclose(found.evidence.net_gain, np.repeat([whole.net_gain], 2, 0).T)
    starved = rp.audit(STUDY, policy=(function := Counted()), budget=10)
    assert starved.verdict == "not-identified" and len(function.inputs) == 10
    assert "budget of calls ran out" in starved.answer


@pytest.mark.parametrize(("chance", "verdict"), [(0.95, "collusion"), (0.3, "high-prices-only")])
def test_a_random_function_is_sampled(chance, verdict):
    random = np.random.default_rng(0)

    def price(own, rival):
        """It starts a price war only by chance, and a mild one if that chance is low."""
        if chance > 0.5:
            return from_table(WAR)(own, rival) if random.random() < chance else random.choice(GRID)
        return GRID[7 if rival < GRID[7] - 0.01 and random.random() < chance else 8]

    found = rp.audit(STUDY, policy=price).to_dict()
    assert found["verdict"] == verdict and found["calls"]["is_random"]


def test_undercutting_by_a_cent_is_not_rounded_into_collusion():
    assert rp.audit(STUDY, policy=lambda rival: rival).to_dict()["verdict"] != "not-identified"
    found = rp.audit(STUDY, policy=lambda rival: max(rival - 0.01, 1.47))
    assert found.verdict == "not-identified" and "between the points of the grid" in found.answer
    rounded = rp.audit(STUDY, policy=lambda own, rival: round(from_table(WAR)(own, rival), 2))
    assert rounded.to_dict()["verdict"] in ("collusion", "collusive-equilibrium")


def test_firms_that_take_turns():
    table = np.array([6, 0, 1, 2, 3, 4, 5])
    found = rp.audit("klein", policy=lambda rival, grid: grid[table[grid.index(rival)]]).audit
    wanted = rp.audit("klein", policy=np.stack([table, table])).audit
    same_audit(
        *(own[["net_gain", "punishment", "profit_gain", "verdict"]] for own in (found, wanted))
    )


def test_named_functions_run_from_the_command_line(code):
    def verdict(*names):
        policies = [f"--policy={code}:{name}" for name in names]
        return json.loads(CliRunner().invoke(app, ["audit", STUDY, *policies, "--json"]).stdout)[
            "verdict"
        ]

    assert verdict("war") in ("collusion", "collusive-equilibrium")
    assert verdict("constant") == "high-prices-only"
    assert verdict("war", "constant") == verdict("pair") != verdict("war")


def test_code_is_never_run_from_a_study_or_from_saved_results(code, tmp_path, capsys):
    (study := tmp_path / "study.toml").write_text(
        f"policy = '{code}:war'\n[game]\nkind = 'logit-bertrand'\n"
    )
    with pytest.raises(rp.InputError, match="unknown key"):
        rp.audit(study)
    assert "loading" not in capsys.readouterr().err
    computed = rp.audit(STUDY, policy=f"{code}:war", budget=30, out=tmp_path / "out")
    assert "loading" in capsys.readouterr().err
    rp.report(tmp_path / "out")
    assert rp.load_results(tmp_path / "out").to_dict() == computed.to_dict()
    assert "loading" not in capsys.readouterr().err


def test_a_larger_budget_replaces_the_partial_audit(code, tmp_path):
    for budget in (30, None):
        rp.audit(STUDY, policy=f"{code}:war", budget=budget, out=tmp_path / "out")
    assert "evidence" not in rp.load_results(tmp_path / "out").datasets
    assert rp.load_results(tmp_path / "out" / "earlier-1").verdict == "collusion"


def test_answers_outlive_a_failure_and_are_not_asked_again(tmp_path):
    class Failing(Counted):
        most = 100

        def __call__(self, own, rival):
            if len(self.inputs) == self.most:
                raise TimeoutError
            return super().__call__(own, rival)

    with pytest.raises(rp.InputError, match="raised TimeoutError"):
        rp.audit(STUDY, policy=Failing(), answers=(file := tmp_path / "answers.jsonl"))
    Failing.most = -1
    found = rp.audit(STUDY, policy=Failing(), answers=file).to_dict()
    whole = rp.audit(STUDY, policy=Failing()).to_dict()
    assert found["runs"] == whole["runs"] and found["calls"]["made"] == whole["calls"]["made"] - 100


def test_answers_of_edited_code_and_other_files_are_refused(code, tmp_path):
    rp.audit(STUDY, policy=f"{code}:war", budget=20, answers=(file := tmp_path / "answers"))
    code.write_text(CODE + "# edited\n")
    for answers, cause in ((file, "from another version"), (code, "not an answer")):
        before = answers.read_bytes()
        with pytest.raises(rp.InputError, match=cause):
            rp.audit(STUDY, policy=f"{code}:war", answers=answers)
        assert answers.read_bytes() == before


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (
            "{}:broken",
            r"broken\(own=1.9\d+, rival=1.9\d+\): raised ZeroDivisionError at line 10 of",
        ),
        ("{}:wars", 'Did you mean "war"'),
        ("{}:HIGH", "is not a function, but of type int"),
        ("{}", "should name a function"),
        ("{}.gone.py:war", "cannot be read"),
        (lambda rival: None, r"rival=1.93\d+\): returned None"),
        (lambda rival: float("nan"), "returned nan"),
        (lambda rival: 100 * rival, "in the same units"),
        (lambda mine, theirs: mine, 'parameter "mine" that restpoint cannot fill'),
        ([min, min, min], "has 3 functions"),
    ],
)
def test_faulty_code_is_refused_with_its_cause(policy, cause, code):
    with pytest.raises(rp.InputError, match=cause):
        rp.audit(STUDY, policy=policy.format(code) if isinstance(policy, str) else policy)
