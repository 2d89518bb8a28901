"""Times duopolies with rules, and the comparison of remedies, beside the yardstick.

python benchmarks/markets.py --yardstick ../shared/yardstick.py
"""

import argparse
import subprocess
import sys
import tempfile

from measure import command, heading, row

import restpoint

_CUSHION = {"share": 0.7, "cushion": 0.1}
_LEARNER = {"kind": "q-learning", "exploration": {"decay": 4e-6}}
MARKETS = {
    "no rule": {},
    "a cap": {"game.rules.cap": 1.7},
    "a price match": {"game.rules.price_match": True},
    "steering": {"game.rules.steering": 0.7},
    "steering with a cushion": {"game.rules.steering": _CUSHION},
    "one rise in 4 periods": {"game.rules.rises_every": 4},
    "only the firm's own price seen": {"game.observes": "own"},
    "a common vendor": {"game.vendor.weight": 0.5},
    "a lasting cost shock": {"game.shocks.cost": {"values": [0, 0.2], "persistence": 0.9}},
    "an auction": {"game": {"kind": "auction"}},
    "a repricer": {"learners": [_LEARNER, {"kind": "repricer"}]},
    "a repricer at a third of the speed": {
        "learners": [_LEARNER, {"kind": "repricer"}],
        "game.reprices_every": [1, 3],
    },
    "`ucb`": {"learner": {"kind": "ucb"}},
    "`exp3`": {"learner": {"kind": "exp3"}},
}


def yardstick_rate(script: str) -> float:
    return float(subprocess.check_output([sys.executable, script], text=True).split()[-1])


def rate(changes: dict[str, object]) -> float:
    """Periods a second on one core: the best of three timings of four runs."""
    length = {"simulation": {"runs": 4, "periods": 2_000_000}}
    runs = (restpoint.simulate("calvano-2020", changes | length, workers=1).runs for _ in range(3))
    return max(own.periods.sum().item() / own.attrs["seconds"] for own in runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yardstick", required=True)
    script = parser.parse_args().yardstick
    heading("`calvano-2020` with", "x yardstick")
    for name, changes in MARKETS.items():
        row(name, f"{rate(changes) / yardstick_rate(script):.1f}")
    heading("`remedies market-rules`", "reference s", "peak GB")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("cold", "warm"):
            wall, peak = command(["remedies", "market-rules", "--out", state], cache)
            row(state, f"{wall * yardstick_rate(script) / 1e7:.0f}", f"{peak:.2f}")
