"""The CUDA path, in Numba's simulator. tests/test_engine.py shows that steps allocate nothing."""

import os
import subprocess
import sys
from unittest.mock import Mock

import on_gpu
import pytest
from numba import cuda

import restpoint
from restpoint.study.kinds import BUILT_IN


def in_the_simulator(*cases):
    done = subprocess.run(
        [sys.executable, on_gpu.__file__, *cases],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_q_learners_play_as_on_the_cpu():
    cases = ["q-learning", "a rival that mixes"]
    assert in_the_simulator(*cases) == cases


@pytest.mark.slow
def test_every_compiled_learner_plays_as_on_the_cpu():
    assert in_the_simulator() == [*on_gpu.CASES, *on_gpu.CHECKS]
    assert set(BUILT_IN) - set(on_gpu.CASES) == {"deep-actor-critic"}


@pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_the_message_says_what_is_needed():
    with pytest.raises(restpoint.InputError, match=r"found no GPU.*restpoint\[cuda\]"):
        restpoint.sweep("calvano-2020", device="cuda")


def test_a_library_that_fails_is_not_called_a_missing_gpu(monkeypatch):
    monkeypatch.setattr(cuda, "is_available", Mock(side_effect=AttributeError("no row_stack")))
    with pytest.raises(
        restpoint.InputError, match=r"failed to load \(AttributeError: no row_stack"
    ):
        restpoint.sweep("calvano-2020", device="cuda")


@pytest.mark.slow
def test_jax_is_told_not_to_take_the_card():
    code = (
        "import os, restpoint.learners.continuous.network; "
        "print(os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "false"
