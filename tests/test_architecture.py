"""Imports point only down the list of packages, and starting the command line imports little."""

import re
import subprocess
import sys
from pathlib import Path

import restpoint

LAYERS = [
    "cli",
    "api",
    "reporting",
    "study",
    "auditing",
    "learners",
    "engine",
    "equilibrium",
    "dynamics",
    "games",
    "core",
]


def test_imports_point_down():
    source = Path(restpoint.__file__).parent
    assert {path.parent.name for path in source.glob("*/__init__.py")} == set(LAYERS)
    for position, package in enumerate(LAYERS):
        for path in (source / package).rglob("*.py"):
            used = set(re.findall(r"(?:from|import) restpoint\.(\w+)", path.read_text("utf-8")))
            assert used <= set(LAYERS[position:]), path
            assert not (package == "dynamics" and "games" in used), path


def test_help_needs_no_numerical_library():
    code = "import sys, restpoint.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "sympy", "xarray", "matplotlib"} & set(loaded)
