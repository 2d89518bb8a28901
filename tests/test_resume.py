"""Nothing finished is lost, and no folder is shared."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from helpers import SMALL_SWEEP

import restpoint as rp
from restpoint.engine import threads
from restpoint.results import storage

LONG = {"simulation.runs": 16, "simulation.periods": 4e6, "simulation.stop_when_unchanged_for": 4e6}


@pytest.fixture
def played(monkeypatch):
    """The chunks that this process plays."""
    chunks, do_chunk = [], threads.do_chunk
    monkeypatch.setattr(threads, "do_chunk", lambda *it: chunks.append(it[1]) or do_chunk(*it))
    return chunks


def saved_chunks(folder):
    return sorted(folder.glob("unfinished/*/*.npz"))


def fill_the_disk(monkeypatch, after):
    save, count = np.savez, iter(range(10**6))

    def savez(file, **arrays):
        if next(count) >= after:
            file.write(b"PK half a chunk")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(file, **arrays)

    monkeypatch.setattr(np, "savez", savez)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("verb", "stop"), [("simulate", "SIGINT"), ("sweep", "SIGKILL")])
def test_a_stopped_command_resumes(verb, stop, tmp_path, played):
    study = tmp_path / "study.toml"
    text = rp.examples("calvano-2020").partition("[sweep]")[0]
    study.write_text(text + '[sweep]\n"learner.step" = [0.1]', encoding="utf-8")
    options = [f"--set={key}={json.dumps(it)}" for key, it in LONG.items()]
    out = tmp_path / "out"
    job = subprocess.Popen(
        [sys.executable, "-m", "restpoint", verb, study, *options, "--workers=1", "--out", out],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(saved_chunks(out)) < 2 and job.poll() is None:
        time.sleep(0.005)
    job.send_signal(getattr(signal, stop))
    assert job.wait() in (130, -9)
    with pytest.raises(rp.InputError, match="Run its command again"):
        rp.load_results(out)
    resumed = getattr(rp, verb)(study, LONG, out=out, workers=2)
    assert 0 < sum(map(len, played)) <= 14 and not (out / "unfinished").exists()
    for name, dataset in getattr(rp, verb)(study, LONG).datasets.items():
        xr.testing.assert_equal(resumed.datasets[name], dataset)


def test_a_full_disk_and_a_damaged_chunk_lose_only_those_chunks(tmp_path, monkeypatch, played):
    with monkeypatch.context() as patch:
        fill_the_disk(patch, after=5)
        with pytest.raises(rp.InputError, match=r"No space left.*same command"):
            rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path)
    assert len(saved_chunks(tmp_path)) == 5 and not list(tmp_path.rglob("*.draft"))
    saved_chunks(tmp_path)[0].write_bytes(b"")
    played.clear()
    resumed = rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path).sweep
    assert sum(map(len, played)) == 60 - 4 * 3
    xr.testing.assert_equal(resumed, rp.sweep("calvano-2020", SMALL_SWEEP).sweep)


def test_chunks_outlive_a_failure_to_save_the_results(tmp_path, monkeypatch, played):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rp.simulate("calvano-2020", SMALL_SWEEP, out=tmp_path)
    played.clear()
    assert rp.simulate("calvano-2020", SMALL_SWEEP, out=tmp_path).runs.sizes["run"] == 10
    assert not played


def test_another_study_leaves_unfinished_work_alone(tmp_path, monkeypatch):
    fill_the_disk(monkeypatch, after=2)
    with pytest.raises(rp.InputError):
        rp.sweep("calvano-2020", SMALL_SWEEP, out=tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(rp.InputError, match="another study"):
        rp.sweep("calvano-2020", SMALL_SWEEP | {"simulation.seed": 1}, out=tmp_path)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_two_commands_cannot_write_one_folder(tmp_path):
    with storage.holding(tmp_path, "{}"):
        command = [sys.executable, "-m", "restpoint", "predict", "shapley", "--out", tmp_path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 2 and "is being written by another command" in done.stderr
        with ThreadPoolExecutor() as pool, pytest.raises(rp.InputError, match="another command"):
            pool.submit(rp.predict, "shapley", out=tmp_path).result()
    assert rp.predict("shapley", out=tmp_path).answer
