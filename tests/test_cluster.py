"""A real Dask scheduler with worker processes, on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from distributed import Client, LocalCluster
from helpers import SMALL_SWEEP

import restpoint as rp
from restpoint.results.checkpoints import Checkpoints

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "processes": False,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # any free port for its HTTP server
}


@pytest.fixture
def cluster(tmp_path):
    """A client, and two workers that know nothing of the tests or their folders."""
    with LocalCluster(n_workers=0, **LOOPBACK) as it, Client(it) as client:
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "dask", "worker", it.scheduler_address, *options]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_threads_numbers_though_a_worker_is_killed(
    cluster, tmp_path, monkeypatch
):
    (client, workers), save, saved = cluster, Checkpoints.save, []

    def save_and_kill(self, chunk, arrays):
        save(self, chunk, arrays)
        saved.append(chunk)
        if len(saved) == 4:
            workers[0].kill()

    monkeypatch.setattr(Checkpoints, "save", save_and_kill)
    address, options = client.scheduler.address, {"audit": True, "policies": True}
    found = rp.sweep("calvano-2020", SMALL_SWEEP, scheduler=address, out=tmp_path / "a", **options)
    assert workers[0].poll() == -9 and len(saved) == 20
    xr.testing.assert_equal(found.sweep, rp.sweep("calvano-2020", SMALL_SWEEP, **options).sweep)

    class Notebook(rp.FiniteRule):  # as if typed there: no worker can import it
        @staticmethod
        def learn(me, step, state, action, payoff, next_state):
            for a in range(me.counts[state]):
                me.policy[state, a] += step * payoff * ((a == action) - me.policy[state, a])

    monkeypatch.chdir(tmp_path / "a")
    table = Path("game.nfg")  # which the workers cannot find
    table.write_text('NFG 1 R "" { "a" "b" } { 2 2 } 1 1 0 0 0 0 1 1', encoding="utf-8")
    game, size = rp.FiniteGame(file=table), {"runs": 5, "periods": 1000}
    study = rp.Study(game=game, learners=[Notebook(), rp.IndividualQ()], simulation=size)
    here, steps = rp.simulate(study).runs, {"sweep": {"learners.1.step": [0.01, 0.1]}}
    xr.testing.assert_equal(*(rp.sweep(study, steps, scheduler=it).sweep for it in (None, client)))
    xr.testing.assert_equal(rp.simulate(study, scheduler=client).runs, here)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("restpoint.jobs.cluster._CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rp.InputError, match="does not answer"):
            rp.simulate("calvano-2020", SMALL_SWEEP, scheduler=address)
