"""A real Dask scheduler with worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import xarray as xr
from distributed import Client, LocalCluster
from helpers import SMALL_SWEEP

import restpoint as rp
from restpoint.jobs.executor import Executor
from restpoint.results.checkpoints import Checkpoints

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "processes": False,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # any free port for its HTTP server
}
SIMULATOR = {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONWARNINGS": "ignore:overflow"}


@pytest.fixture
def cluster(tmp_path, request):
    """A client, and two workers that know nothing of the tests or their folders."""
    with LocalCluster(n_workers=0, **LOOPBACK) as it, Client(it) as client:
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command = [sys.executable, "-m", "dask", "worker", it.scheduler_address, *options]
        environment = os.environ | getattr(request, "param", {})
        workers = [subprocess.Popen(command, cwd=tmp_path, env=environment) for _ in range(2)]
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
    client, workers = cluster
    saved = after_saving(monkeypatch, 4, workers[0].kill)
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


def after_saving(monkeypatch, count, action):
    """The list of the chunks that are saved. `action` is called once there are so many."""
    save, saved = Checkpoints.save, []

    def save_and_act(self, chunk, arrays):
        save(self, chunk, arrays)
        saved.append(chunk)
        if len(saved) == count:
            action()

    monkeypatch.setattr(Checkpoints, "save", save_and_act)
    return saved


@pytest.fixture
def processes(tmp_path):
    """The address of a scheduler that gives up after one death, and its process and a worker's."""
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    options = ["--no-dashboard", "--host=127.0.0.1", f"--scheduler-file={file}"]
    strict = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    serving = ["--port=0", "--dashboard-address=127.0.0.1:0"]
    found = {
        "scheduler": subprocess.Popen([*dask, "scheduler", *options, *serving], env=strict),
        "workers": subprocess.Popen([*dask, "worker", *options, "--nthreads=1", "--no-nanny"]),
    }
    try:
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            address = client.scheduler.address
        yield address, found
    finally:
        for process in found.values():
            process.kill()
            process.wait()


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_job_that_loses_its_cluster_can_resume(lost, processes, tmp_path, monkeypatch):
    (address, found), folder = processes, tmp_path / "out"

    def lose():
        found[lost].kill()
        if lost == "workers":  # as Dask's nanny would
            found["replacement"] = subprocess.Popen(found[lost].args)

    saved = after_saving(monkeypatch, 2, lose)
    cause = "lost several workers" if lost == "workers" else "was lost"
    with pytest.raises(rp.InputError, match=f"{cause}.*run the same command again to resume"):
        rp.sweep("calvano-2020", SMALL_SWEEP, scheduler=address, out=folder)
    assert len([*folder.glob("unfinished/*/*.npz")]) == len(saved) < 20
    resumed = rp.sweep("calvano-2020", SMALL_SWEEP, out=folder)
    assert len(saved) == 20
    xr.testing.assert_equal(resumed.sweep, rp.sweep("calvano-2020", SMALL_SWEEP).sweep)


@pytest.mark.slow
def test_an_interrupt_stops_the_workers(cluster, monkeypatch):
    client, _ = cluster

    def playing():
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

    def interrupt_once_playing(ended):
        if playing() == 2:
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr("restpoint.jobs.cluster._next_ended", interrupt_once_playing)
    endless = {"simulation": {"runs": 2, "periods": 10**13}}
    with pytest.raises(KeyboardInterrupt):
        rp.simulate("calvano-2020", endless, scheduler=client)
    for _ in range(1200):  # they compile first
        if not playing():
            break
        time.sleep(0.1)
    assert not playing()


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [SIMULATOR], indirect=True)
def test_a_workers_card_sends_each_chunk_as_it_ends(cluster, tmp_path, monkeypatch):
    client, _ = cluster
    client.run(exec, "import restpoint.engine.cuda as cuda; cuda._LANES = 1", {})
    tasks = []

    def note_tasks():
        tasks.extend(task.state for task in client.cluster.scheduler.tasks.values())

    after_saving(monkeypatch, 1, note_tasks)
    changes = SMALL_SWEEP | {"simulation": {"runs": 2, "periods": 300}}
    found = rp.sweep("calvano-2020", changes, scheduler=client, device="cuda", out=tmp_path / "out")
    assert tasks == ["processing"] * 2
    xr.testing.assert_equal(found.sweep, rp.sweep("calvano-2020", changes).sweep)


def test_a_sweep_with_no_cell_that_a_worker_can_make_saves_nothing(tmp_path, monkeypatch):
    def faults_alone(self, job, matchup, total, size, name):
        monkeypatch.setitem(vars(job), "_study", lambda cell: "the worker lacks a file.")
        yield from carry_out(self, job, matchup, total, size, name)

    carry_out = Executor.carry_out
    monkeypatch.setattr(Executor, "carry_out", faults_alone)
    with pytest.raises(rp.InputError, match=r"none of its cells\. In the first, the worker lacks"):
        rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".lock"]
