"""Plays tiny studies with device="cuda" and on the CPU, and compares the runs.

tests/test_cuda.py runs this in Numba's simulator, which must be chosen before Numba is imported.
On a machine with a GPU, `python tests/on_gpu.py` uses the card.
"""

import sys
import warnings
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr
from test_own_learners import Mutating

import restpoint
from restpoint.engine import cuda
from restpoint.study.matchup import matchup_of

TINY = {"simulation.runs": 2, "simulation.periods": 40}
QUICK = {"game.grid_points": 3, "learner.exploration": {"decay": 0.05}}
STOPPING = QUICK | {"simulation": {"runs": 3, "periods": 150, "stop_when_unchanged_for": 30}}
CASES = {
    "q-learning": ("calvano-2020", STOPPING),
    "alternating moves": ("klein", {"learner.choice": "boltzmann"}),
    "demand shocks": ("calvano-2021", {"learner.update": "synchronous"}),
    "a rival that mixes": ("klein", {"learners": [restpoint.QLearning(), restpoint.IndividualQ()]}),
    "a fixed rival": (
        "klein",
        {"learners": [{"kind": "q-learning"}, {"kind": "fixed", "policy": "1"}]},
    ),
    "synchronous": ("zero-sum", {"learner": {"kind": "q-learning", "update": "synchronous"}}),
    "ucb": ("bandits", {}),
    "exp3": ("auctions", {"learner": {"kind": "exp3"}}),
    "repricer": ("repricer", {"learners.2": {"kind": "repricer"}, "game.reprices_every": [2, 1]}),
    "lasting shocks": ("ballestero", {"simulation": {}}),
    "market rules": (
        "steering",
        {
            "game.grid_points": 3,
            "game.rules": {"rises_every": 2, "steering": {"share": 0.5, "cushion": 0.3}},
            "game.vendor": {"weight": 0.5},
            "learner.update": "synchronous",
        },
    ),
    "logit demand": ("calvano-2020", {"learner": {"kind": "gradient"}, "simulation": {}}),
    "actor-critic-q": ("collusion", {"simulation.runs": 1, "simulation.periods": 8}),
    "best-response": ("collusion", {"learner": {"kind": "best-response"}, "simulation.periods": 1}),
    "gradient": ("collusion", {"learner": {"kind": "gradient"}}),
    "own rule": ("shapley", {"learners": [Mutating(step=0.01)] * 2}),
    "smoothed-gradient": ("ring", {"learner": {"kind": "smoothed-gradient"}}),
    "stochastic-fictitious-play": ("shapley", {}),
    "fixed": ("zero-sum", {"learner": {"kind": "fixed"}}),
    **{
        it: ("zero-sum", {"learner": {"kind": it}})
        for it in (
            "fictitious-play",
            "markov-fictitious-play",
            "individual-q",
            "actor-critic",
            "decentralised-q",
        )
    },
}


def compare(name):
    example, changes = CASES[name]
    cpu, gpu = (restpoint.simulate(example, TINY | changes, device=it) for it in ("cpu", "cuda"))
    same = xr.testing.assert_equal if name == "q-learning" else xr.testing.assert_allclose
    for dataset in cpu.datasets:
        same(cpu.datasets[dataset], gpu.datasets[dataset])


def compare_sweep():
    """With fewer lanes than runs, and runs that stop at different times."""
    cuda._LANES = 4
    changes = STOPPING | {"sweep": {"learner.step": [0.1, 0.5], "game.grid_points": [2, 3]}}
    cpu, gpu = (restpoint.sweep("calvano-2020", changes, device=it).sweep for it in ("cpu", "cuda"))
    xr.testing.assert_equal(cpu, gpu)
    assert np.any(gpu["periods_standard_error"] > 0)


def compare_layouts():
    """Cells that share a kernel, and whose records have tables of different lengths."""
    shocks = {"sweep": {"game.demand_shocks": [[0, 0.1], [0, 0.1, 0.2]]}}
    cpu, gpu = (
        restpoint.sweep("calvano-2020", STOPPING | shocks, device=it).sweep
        for it in ("cpu", "cuda")
    )
    xr.testing.assert_equal(cpu, gpu)


def hold_little_on_the_host():
    """However much memory the card has, the host holds only two batches of runs here."""
    fill, held = cuda._Card._fill, []

    def noted_fill(card):
        is_playing = fill(card)
        held.append(len({id(holder[0]) for holder in card._holders if holder}))
        return is_playing

    changes = STOPPING | {"sweep": {"learner.step": [0.1, 0.2, 0.3, 0.4]}}
    size = matchup_of(restpoint.load_study("calvano-2020", changes), 150).bytes_per_run
    with (
        patch.multiple(cuda, _HOST_BYTES=2.9 * size, _LANES=64),
        patch.object(cuda._Card, "_fill", noted_fill),
    ):
        gpu = restpoint.sweep("calvano-2020", changes, device="cuda").sweep
    assert max(held) == 2
    xr.testing.assert_equal(gpu, restpoint.sweep("calvano-2020", changes).sweep)


def keep_launches_short():
    """Runs that end at once are no reason to play more periods in the next launch."""
    budgets, start = [], cuda._Card.__init__

    class Noting:
        def __init__(self, kernel):
            self.kernel = kernel

        def __getitem__(self, shape):
            return lambda *given: budgets.append(given[-2]) or self.kernel[shape](*given)

    def noted_start(card, *given):
        start(card, *given)
        card._kernel = Noting(card._kernel)

    with (
        patch.multiple(cuda, _LANES=1, _LAUNCH_SECONDS=1e6),
        patch.object(cuda._Card, "__init__", noted_start),
    ):
        restpoint.simulate(
            "calvano-2020", QUICK | {"simulation": {"runs": 6, "periods": 5}}, device="cuda"
        )
    assert len(budgets) == 6 and max(budgets) == budgets[0]


def explain_a_full_card():
    full = RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
    with (
        patch("numba.cuda.device_array", side_effect=full),
        pytest.raises(restpoint.InputError, match="has run out of memory"),
    ):
        restpoint.simulate("calvano-2020", STOPPING, device="cuda")


CHECKS = {
    "sweep": compare_sweep,
    "layouts": compare_layouts,
    "host memory": hold_little_on_the_host,
    "short launches": keep_launches_short,
    "a full card": explain_a_full_card,
}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", "overflow")  # the generator wraps, which the simulator minds
    for case in sys.argv[1:] or [*CASES, *CHECKS]:
        CHECKS[case]() if case in CHECKS else compare(case)
        print(case, flush=True)
