"""A Dask worker plays a user's rule only if its definition there is the client's."""

import importlib
import subprocess
import sys
import threading

import numba
import pytest
from distributed import Client, LocalCluster
from helpers import study
from test_cluster import LOOPBACK
from test_own_learners import STAG_HUNT

import restpoint as rp

RULE = """
import restpoint as rp
import {name}_helpers as helpers

class Aiming(rp.FiniteRule):
    @staticmethod
    def learn(me, step, state, action, payoff, next_state):
        me.policy[state, 0] = helpers.TARGET * 1.0
        me.policy[state, 1] = 1 - me.policy[state, 0]
"""


@pytest.fixture(scope="module")
def workers_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("worker")


@pytest.fixture(scope="module")
def client(workers_folder):
    """A client of one worker process, which imports from its own folder."""
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        options = ["--nthreads=2", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        with (
            Client(cluster, set_as_default=False) as client,
            subprocess.Popen(command, cwd=workers_folder) as worker,
        ):
            try:
                client.wait_for_workers(1, timeout=120)
                yield client
            finally:
                worker.kill()


@pytest.fixture
def rule_in_files(client, workers_folder, tmp_path, monkeypatch):
    """Gives the client's rule. The worker gets the same files, with one replacement in them."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, old="", new=""):
        for file, text in {
            name: RULE.format(name=name),
            f"{name}_helpers": "TARGET = 0.25",
        }.items():
            (tmp_path / f"{file}.py").write_text(text, encoding="utf-8")
            (workers_folder / f"{file}.py").write_text(text.replace(old, new), encoding="utf-8")
        client.run(importlib.invalidate_caches)
        importlib.invalidate_caches()
        return importlib.import_module(name).Aiming

    return write


def aimed_at(rule, client):
    """The first action's chance that all runs end with."""
    runs = rp.simulate(study(STAG_HUNT, rule(), runs=2, periods=5), scheduler=client).runs
    [chance] = {*runs.policy.values[..., 0].flat}
    return chance


@pytest.mark.slow
def test_a_worker_with_the_same_files_plays(rule_in_files, client):
    assert aimed_at(rule_in_files("same"), client) == 0.25


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("other_rule", "* 1.0", "* 2.0", "another definition of Aiming"),
        ("other_helper", "0.25", "0.5", "another definition of Aiming"),
        ("other_name", "Aiming", "Renamed", "cannot load the study"),
    ],
)
def test_a_worker_with_other_files_is_refused(name, old, new, message, rule_in_files, client):
    with pytest.raises(rp.InputError, match=message):
        aimed_at(rule_in_files(name, old, new), client)


def test_a_rule_that_only_the_sweep_names_is_sent_and_checked(rule_in_files, client):
    def sweep():
        made = study(STAG_HUNT, rp.IndividualQ(), runs=1, periods=5)
        cells = {"sweep": {"learner.kind": ["custom-aiming"]}}
        return rp.sweep(made, cells, policies=True, scheduler=client).sweep

    rule_in_files("swept")
    assert (sweep().policy[..., 0] == 0.25).all()
    rule_in_files("swept_other", "0.25", "0.5")
    with pytest.raises(rp.InputError, match="another definition of Aiming"):
        sweep()


@pytest.mark.slow
def test_a_rule_from_a_notebook_takes_each_change_to_the_worker(client):
    @numba.njit
    def same(number):
        return number

    class Typed(rp.FiniteRule):
        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            me.policy[state, 0] = same(target)
            me.policy[state, 1] = 1 - target

    for target in (0.25, 0.5):
        assert aimed_at(Typed, client) == target


def test_a_worker_in_the_clients_process_leaves_the_rule_its_values():
    class Typed(rp.FiniteRule):
        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            me.policy[state, 0] = target * 1.0
            me.policy[state, 1] = 1 - me.policy[state, 0]

    with LocalCluster(n_workers=1, **LOOPBACK) as cluster, Client(cluster) as client:
        target = 0.25
        assert aimed_at(Typed, client) == 0.25
    target = 0.5
    assert aimed_at(Typed, None) == 0.5


def test_a_rule_that_cannot_be_compared_is_not_sent(client):
    lock = threading.Lock()

    class Guarded(rp.FiniteRule):
        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            pass

        def least_chance(self, actions):
            with lock:
                return 0.0

    with pytest.raises(rp.InputError, match="Guarded: reads a lock"):
        aimed_at(Guarded, client)


def test_a_worker_without_the_files_gets_the_clients(rule_in_files, client, workers_folder):
    rule = rule_in_files("absent")
    for name in ("absent", "absent_helpers"):
        (workers_folder / f"{name}.py").unlink()
    client.run(importlib.invalidate_caches)
    assert aimed_at(rule, client) == 0.25


def test_a_rule_is_checked_on_the_cpu_before_it_goes_to_a_workers_card(client):
    class Overreaching(rp.FiniteRule):
        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            me.policy[state, action + 2] = 0.0

    with pytest.raises(rp.InputError, match="index out of range"):
        rp.simulate(
            study(STAG_HUNT, Overreaching(), runs=1, periods=5), scheduler=client, device="cuda"
        )
