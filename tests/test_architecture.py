"""Imports point only down the list of packages, and starting the command line imports little."""

import re
import subprocess
import sys
from pathlib import Path

import restpoint
from restpoint.commands import folders

LAYERS = [
    "cli",
    "tools",
    *(f"verbs.{folder}" for folder in reversed(folders())),
    "verbs",
    "jobs",
    "results",
    "study",
    "evaluation",
    "learners",
    "solvers",
    "markets",
    "games",
    "engine",
    "dynamics",
    "formulas",
    "logs",
    "core",
    "commands",
]
SOURCE = Path(restpoint.__file__).parent
FAMILY_TEST = re.compile(
    r"isinstance\([^,]*, [\w |]*(Model|Game|Facts|Evaluator|Learner|Learning|Custom|Follower|Q)\)"
    r"|\[type\([\w.]*model\)\]|_FACTS\[|\.is_tabular for"
)


def layer_of(module):
    return next(k for k, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}."))


def test_imports_point_down():
    for path in SOURCE.glob("*/**/*.py"):
        own = layer_of(".".join(path.relative_to(SOURCE).parts))
        for module in re.findall(r"(?:from|import) restpoint\.([\w.]+)", path.read_text("utf-8")):
            assert layer_of(module) >= own, (path, module)


def test_few_places_ask_for_the_family_of_a_game_or_a_learner():
    sources = (path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    assert 0 < sum(len(FAMILY_TEST.findall(source)) for source in sources) <= 15


def test_help_needs_no_numerical_library():
    code = "import sys, restpoint.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "sympy", "xarray", "matplotlib"} & set(loaded)
