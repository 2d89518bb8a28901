"""After an edit, a user's rule plays its new code, and its results never join the old ones."""

import ctypes
import enum
import functools
import importlib
import json
import subprocess
import sys
import threading
import types
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from helpers import study
from numba.extending import overload
from test_own_learners import STAG_HUNT, Cross

import restpoint as rp
from restpoint.core import compiler, origins
from restpoint.core.copies import Checked
from restpoint.core.records import new_records
from restpoint.results.checkpoints import Checkpoints


class Pair(NamedTuple):
    count: int
    table: np.ndarray


def played(step, size=1):
    """What a user's step writes to `me.out`."""
    records = new_records(1, [("out", np.float64, (size,))], {})
    source = "def kernel(records):\n    step(records[0])\n"
    compiler.compile_kernel(source, {"step": Checked(step)}, records)(records)
    return records["out"][0].tolist()


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module of the user's, and imports it or reloads it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def load(name, text):
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        importlib.invalidate_caches()
        if name in names:
            return importlib.reload(sys.modules[name])
        names.add(name)
        return importlib.import_module(name)

    yield load
    for name in names:
        del sys.modules[name]


HELPERS = """
import numba

VALUE = 1.0

def plain():
    def inner():
        return VALUE
    return inner()

def recursive(n):
    return VALUE if n == 0 else recursive(n - 1)

@numba.njit
def jitted():
    return VALUE

@numba.njit("int64(float64)")
def whole(x):
    return x * jitted()

@numba.extending.register_jitable
def registered():
    return VALUE

@numba.njit
def through_registered():
    return registered()

@numba.vectorize(["float64(float64)"])
def vectorised(x):
    return x * VALUE
"""


def test_a_step_plays_each_change_to_what_it_reads(module):
    helpers = module("own_helpers", HELPERS)
    package = types.ModuleType("own_package")
    package.inner = helpers

    def stub(x):
        pass

    @overload(stub)
    def implementation(x):
        return lambda x: x * helpers.VALUE

    class Config:
        RATE = 1.0

    def with_default(x=1.0):
        return x

    def step(me):
        me.out[0], me.out[1], me.out[2] = helpers.VALUE, package.inner.plain(), stub(1.0)
        me.out[3], me.out[4] = helpers.recursive(3), helpers.jitted()
        me.out[5], me.out[6] = helpers.whole(1.2), helpers.vectorised(1.0)
        me.out[7], me.out[8], me.out[9] = Config.RATE, with_default(), mode.ON.value
        me.out[10] = pair.table[100_000]

    pair = Pair(0, np.zeros(200_000))  # over Numba's limit for arrays that it copies
    for value in (1, 2, 1):
        helpers.VALUE = Config.RATE = pair.table[100_000] = float(value)
        with_default.__defaults__, mode = (float(value),), enum.Enum("Mode", {"ON": value})
        assert played(step, 11) == [value] * 11
        # The kernel of the first round is used again, so it must not point into the old array.
        pair.table[100_000], pair = -1, Pair(0, np.zeros(200_000))


def test_a_helpers_own_disk_cache_is_not_played(module):
    cached = "import numba, own_constants\n@numba.njit(cache=True)\ndef f(): return own_constants.X"
    module("own_constants", "X = 1.0")
    assert module("own_cached", cached).f() == 1
    module("own_constants", "X = 2.0")
    helpers = module("own_cached", cached)
    assert helpers.f() == 1  # Numba's cache looks only at the helper's own file

    def step(me):
        me.out[0] = helpers.f()

    class Calling(Cross):
        def field(self, policy, payoffs):
            return helpers.f()

    assert played(step) == [2] and Calling().field(None, None) == 2


def test_a_field_calls_helpers_that_are_up_to_date(module):
    helpers = module("own_helpers", HELPERS)
    remembered = functools.cache(helpers.plain)

    class Calling(Cross):
        def field(self, policy, payoffs):
            jitted = helpers.whole(1.2), helpers.through_registered(), helpers.vectorised(1.0)
            return [*jitted, remembered()]

    for value in (1.0, 2.0):
        helpers.VALUE = value
        rule = Calling()
        assert rule.field(None, None) == [value] * 4 and Calling().code == rule.code


def test_an_index_out_of_range_in_a_helper_is_an_error():
    @numba.njit
    def beyond(array):
        return array[5]

    def step(me):
        me.out[0] = beyond(me.out)

    with pytest.raises(IndexError):
        played(step)


def test_what_cannot_be_fingerprinted_is_never_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("RESTPOINT_CACHE", str(tmp_path))

    def constant(value):
        @numba.extending.intrinsic
        def made(context):
            return numba.float64(), lambda target, *_: target.get_constant(numba.float64, value)

        return made

    def step(me):
        me.out[0] = helper()

    for value in (1.0, 2.0):
        helper = constant(value)
        assert played(step) == [value]
    helper = ctypes.CFUNCTYPE(ctypes.c_double)(lambda: 3.0)
    assert played(step) == [3] and [*tmp_path.iterdir()] == []


def test_a_rule_that_cannot_be_fingerprinted_belongs_to_one_process(monkeypatch, caplog):
    lock = threading.Lock()

    class Locking(Cross):
        def field(self, policy, payoffs):
            with lock:
                return Cross.field(self, policy, payoffs)

    code = Locking().code
    assert Locking().code == code and "Locking reads a lock" in caplog.text
    monkeypatch.setattr("restpoint.core.fingerprint.THIS_PROCESS", "another")
    assert Locking().code != code


RULE = """
import restpoint as rp
import own_target

class Aiming(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state, 0] = own_target.TARGET + me.floor[state, 0]
        me.policy[state, 1] = 1 - me.policy[state, 0]

    def least_chance(self, actions):
        return {floor}
"""


def test_a_sweep_resumes_only_with_the_same_rule(module, tmp_path, monkeypatch):
    def sweep(rule, out):
        made = study(STAG_HUNT, rule, runs=2, periods=5)
        cells = {"sweep": {"learner.step": [0.1, 0.2]}}
        return rp.sweep(made, cells, policies=True, out=out, workers=1).sweep

    def save_and_stop(self, chunk, arrays):
        save(self, chunk, arrays)
        raise KeyboardInterrupt

    target, save, out = module("own_target", "TARGET = 0.25"), Checkpoints.save, tmp_path / "out"
    first = module("own_rule", RULE.format(floor=0.0)).Aiming()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", save_and_stop)
        sweep(first, out)
    with pytest.raises(rp.InputError, match="another study"):
        sweep(module("own_rule", RULE.format(floor=0.125)).Aiming(), out)

    rule = module("own_rule", RULE.format(floor=0.0)).Aiming
    target.TARGET = 0.5
    with pytest.raises(rp.InputError, match="another definition of Aiming"):
        sweep(first, out)
    with pytest.raises(rp.InputError, match="another study"):
        sweep(rule(), out)
    assert (sweep(rule(), None).policy[..., 0] == 0.5).all()

    target.TARGET = 0.25
    assert (sweep(rule(), out).policy[..., 0] == 0.25).all()


def test_results_with_a_digest_of_an_earlier_release_open():
    saved = Path(__file__).parent / "saved" / "format-1-own-rule"
    results = rp.load_results(saved)
    assert json.loads(results.runs.attrs["study"])["learner"]["code"] == "d19afb445d44"
    assert results.runs.policy.values[..., 0].ravel().tolist() == [0.25] * 4
    assert results.answer and results.to_dict()


def test_a_rule_that_only_the_sweep_names_is_part_of_the_study(module, tmp_path):
    module("own_target", "TARGET = 0.25")
    made = study(STAG_HUNT, rp.IndividualQ(), runs=1, periods=5)
    cells = {"sweep": {"learner.kind": ["custom-aiming"]}}
    module("own_rule", RULE.format(floor=0.0))
    rp.sweep(made, cells, out=tmp_path / "out")
    module("own_rule", RULE.format(floor=0.125))
    with pytest.raises(rp.InputError, match="another study"):
        rp.sweep(made, cells, out=tmp_path / "out")


def test_a_rule_from_an_installed_package_counts_by_its_content(module, monkeypatch):
    look_up, installed = origins._look_up, (origins.Origin.RELEASE, "1.0")
    monkeypatch.setattr(
        origins, "_look_up", lambda name: installed if name.startswith("own_") else look_up(name)
    )
    target = module("own_target", "TARGET = 0.25")
    rule = module("own_rule", RULE.format(floor=0.0)).Aiming
    first = rule().code
    target.TARGET = 0.5
    assert rule().code != first


SCRIPT = """
import restpoint as rp
from own_jitted import target

class Aiming(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state, 0] = target()
        me.policy[state, 1] = 1 - target()

game, size = rp.ClassicGame(name="stag-hunt"), {"runs": 1, "periods": 5}
study = rp.Study(game=game, learner=Aiming(), simulation=size, sweep={"learner.step": [0.1]})
print(rp.sweep(study, policies=True, out="out").sweep.policy.values.flat[0])
"""


@pytest.mark.slow
def test_a_new_process_accepts_an_unchanged_rule_with_an_njit_helper(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helper = "import numba\n@numba.njit\ndef target(): return {}"
    module("own_jitted", helper.format(0.25))
    module("own_script", SCRIPT)
    assert subprocess.check_output([sys.executable, "-B", "own_script.py"], text=True) == "0.25\n"
    module("own_jitted", helper.format(0.5))
    with pytest.raises(rp.InputError, match="another study"):
        module("own_script", SCRIPT)
