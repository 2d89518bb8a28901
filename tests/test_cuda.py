"""The CUDA path, in Numba's simulator. tests/test_engine.py shows that steps allocate nothing."""

import os
import subprocess
import sys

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
    assert in_the_simulator() == [*on_gpu.CASES, "sweep"]
    assert set(BUILT_IN) - set(on_gpu.CASES) == {"deep-actor-critic"}


@pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_the_message_says_what_is_needed():
    with pytest.raises(restpoint.InputError, match=r"found no GPU.*restpoint\[cuda\]"):
        restpoint.sweep("calvano-2020", device="cuda")
