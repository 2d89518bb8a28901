"""A verb, a market and a learner, each added as docs/architecture.md says."""

import json
import subprocess
import sys
from typing import ClassVar, Literal

import numpy as np
from helpers import study

import restpoint as rp
from restpoint.learners.tabular.fixed import Fixed
from restpoint.markets.on_grid import OnGrid
from restpoint.study import kinds

VERB = """
from restpoint.results.base import Results
from restpoint.study.files import load_study
from restpoint.verbs.saving import carry_out
from restpoint.verbs.predict.predictors import predictor_of


def stakes(study, overrides=None, *, out=None):
    study = load_study(study, overrides)
    found = study.evaluator().blank().assign(stakes=("player", study.model.stakes))
    datasets = predictor_of(study).datasets() | {"stakes": found}
    return carry_out(Results, study, out, lambda: datasets)
"""
REPORT = """
from restpoint.results.sections import Section, Stored

def sentences(facts):
    yield f"The most at stake is {facts['stakes']['stakes'].max().item():g}."

def as_json(facts, found):
    return {"stakes": facts["stakes"]["stakes"].values.tolist()}

DATASETS = {"stakes": Stored(table_rank=200)}
SECTIONS = [Section(70, "stakes", sentences, json=as_json)]
"""
COMMAND = """
import sys
from restpoint import commands, verbs
verbs.__path__.append(".")
commands.COMMANDS["stakes"] = commands.Command("stakes", "Say what is at stake.")
from restpoint.cli.main import app
change = "--set=learner={kind='q-learning'}"
app(["stakes", "shapley", change, "--out=saved", "--json"], standalone_mode=False)
app(["export", "saved", "--format=csv", "--json"], standalone_mode=False)
"""


def test_a_verb_is_a_folder_and_a_line(tmp_path):
    (folder := tmp_path / "stakes").mkdir()
    (folder / "verb.py").write_text(VERB)
    (folder / "report.py").write_text(REPORT)
    printed = subprocess.check_output([sys.executable, "-c", COMMAND], cwd=tmp_path, text=True)
    found = json.loads(printed.splitlines()[0])
    assert found["stakes"] == [1, 1] and "The most at stake is 1." in found["answer"]
    assert "The most at stake is 1." in (tmp_path / "saved" / "report.html").read_text()
    assert "player 2,1.0" in (tmp_path / "saved" / "export" / "stakes.csv").read_text()


class Hotelling(OnGrid):
    """Two firms at the ends of a street. Every buyer buys, at any price up to 2."""

    noun: ClassVar[str] = "price"
    kind: Literal["hotelling"] = "hotelling"

    def formulas(self, shock):
        return {
            "parameters": {"size": 1 + shock},
            "define": {"price": "(p1 + p2) / 2", "output": "size"},
            "payoffs": ["p1 * size * (1 - p1 + p2) / 2", "p2 * size * (1 + p1 - p2) / 2"],
        }

    def benchmark_actions(self):
        return np.array([[1.0, 1.0], [2.0, 2.0]])


class Highest(Fixed):
    kind: Literal["highest"] = "highest"

    def policy_in(self, model, player):
        return np.eye(model.shape[-1])[model.counts[player] - 1]


def test_a_market_and_a_learner_are_each_a_class_and_a_line(monkeypatch):
    monkeypatch.setitem(kinds.GAMES, "hotelling", Hotelling)
    monkeypatch.setitem(kinds.BUILT_IN, "highest", Highest)
    game = {"kind": "hotelling", "grid_points": 3, "grid_range": [1, 2], "discount": 0.5}
    results = rp.run(study(game, [{"kind": "q-learning"}, {"kind": "highest"}], runs=2))
    np.testing.assert_allclose(results.runs.mean_action, [[1.5, 2]] * 2)
    np.testing.assert_allclose(results.runs.profit_gain, 1.125 + 0.5 - 1)
