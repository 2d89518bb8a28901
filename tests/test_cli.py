"""The command line, as a separate process."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SMALL = ["--set", "simulation.runs=4", "--set", "simulation.periods=5000"]
COMMAND = [sys.executable, "-m", "restpoint"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def restpoint(*arguments, code=0):
    done = subprocess.run(
        [*COMMAND, *arguments], capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == code, done.stderr
    return done


@pytest.mark.slow
def test_predict_prints_one_json_object_and_notes_go_to_standard_error():
    done = restpoint("predict", "collusion", "--set", "learner.kind=best-response", "--json")
    found = json.loads(done.stdout)
    assert [point["stability"] for point in found["rest_points"]] == [
        "stable",
        "unstable",
        "stable",
    ]
    nash = found["equilibria"][1]
    assert nash["eigenvalues"][0] == [pytest.approx(0.875), 0]
    assert nash["values"] == [[pytest.approx(180)] * 2] * 2 and nash["exploitability"] == 0
    assert "dropped" in done.stderr
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_simulate():
    found = json.loads(
        restpoint("simulate", "collusion", *SMALL, "--json", "--workers", "1").stdout
    )
    assert [(run["status"], run["periods"]) for run in found["runs"]] == [("completed", 5000)] * 4
    gains = [run["profit_gain"] for run in found["runs"]]
    assert found["summary"]["profit_gain"]["mean"] == pytest.approx(sum(gains) / 4)
    assert found["summary"]["profit_gain"]["standard_error"] > 0 and found["seconds"] > 0


@pytest.mark.slow
def test_an_example_can_be_saved_run_and_redrawn():
    assert "regime" in restpoint("examples").stdout
    text = restpoint("examples", "collusion").stdout.replace("Two firms", "[bold]Two :smile: firms")
    Path("mine.toml").write_text(text, encoding="utf-8")
    printed = restpoint("run", "mine.toml", *SMALL, "--set", "trace=false").stdout
    assert printed.startswith("[bold]Two :smile: firms") and "Where the runs ended" in printed
    (page,) = Path("restpoint-results").glob("mine-*/report.html")
    page.unlink()
    assert restpoint("report", str(page.parent)).stdout == printed
    assert page.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "collusion", "--set", "game.discount=1"], "Error: game.discount = 1: should be"),
        (["predict", "missing.toml", "--json"], "Error: missing.toml: no such file."),
        (["run", "collusion", "--set", "runs"], 'Error: --set = "runs": is not KEY=VALUE.'),
        (["simulate", "collusion", "--workers", "0"], "Error: workers = 0"),
        (["simulate", "collusion", "--device", "cuda"], 'Error: device = "cuda"'),
        (["report", "."], "holds no saved results"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, message):
    done = restpoint(*arguments, code=2)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout == "" and not list(Path().iterdir())


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_job_that_would_take_days():
    endless = ["--set", "simulation.periods=1e10", "--set", "learner.window_power=0.5"]
    job = subprocess.Popen(
        [*COMMAND, "simulate", "collusion", *endless],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        time.sleep(4)
        job.send_signal(signal.SIGINT)
        assert job.communicate(timeout=60)[1] == "Interrupted.\n"
        assert job.returncode == 130
    finally:
        job.kill()
