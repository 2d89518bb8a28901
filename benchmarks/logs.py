"""How often the audit of a log and the screen are right, and how fast they are.

python benchmarks/logs.py [power] [innocent] [screen] [speed] --shared ../shared
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measure import command, heading, row

import restpoint as rp

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import planted_logs as planted

STUDY = "calvano-2020"
LENGTHS = (250, 500, 1000, 2000, 5000, 20_000)
NOISES = (0.05, 0.01)
VERDICTS = ("collusion", "high-prices-only", "competitive", "not-identified")
INNOCENT_LOGS = 60  # of each kind
FLAGS = ["cycling", "regime_break", "adoption", "leadership"]


def pair_verdict(pair, start, periods, noise, seed):
    prices = planted.GRID[planted.played(*pair, periods, noise, seed, start)]
    return rp.audit(STUDY, log=planted.long_log(prices)).verdict


def power(pool, shared):
    file = shared / "reference" / "calvano_policies.csv"
    exact, pairs = rp.audit(STUDY, policy=file), planted.calvano_pairs(file)
    truth = np.strings.replace(exact.audit.verdict.values, "collusive-equilibrium", "collusion")
    starts = exact.runs.limit_cycle.values[:, 0].tolist()
    heading("periods", "random prices", "the exact verdict", "not-identified", "another verdict")
    for noise, periods in product(NOISES, LENGTHS):
        cases = enumerate(zip(pairs, starts, strict=True))
        jobs = [pool.submit(pair_verdict, *own, periods, noise, 1000 + k) for k, own in cases]
        found = np.array([job.result() for job in jobs])
        right, unknown = (found == truth).sum(), (found == "not-identified").sum()
        row(
            f"{periods:,}",
            f"{noise:.0%}",
            *map(str, (right, unknown, len(found) - right - unknown)),
        )


def innocent_verdict(kind, seed):
    random = np.random.default_rng(seed)
    return rp.audit(STUDY, log=kind(random, (500, 5000, 5000)[seed % 3])).verdict


def innocent(pool, shared):
    heading("logs", *VERDICTS)
    for kind in planted.INNOCENT:
        seeds = range(1000, 1000 + INNOCENT_LOGS)
        counts = Counter(pool.map(innocent_verdict, [kind] * len(seeds), seeds))
        row(kind.__name__.replace("_", " "), *(str(counts[name]) for name in VERDICTS))


def has_flag(kind, seed):
    results = rp.screen(planted.innocent_markets(kind, np.random.default_rng(seed), markets=25))
    return bool(results.series[FLAGS].any(axis=None) or results.groups.reacting.any())


def screen(pool, shared):
    heading("logs of 100 innocent series", "with any flag")
    for kind in planted.INNOCENT_MARKETS:
        row(kind, f"{sum(pool.map(has_flag, [kind] * 20, range(20)))} of 20")


def large_logs(shared):
    """By name: the command's first words, and a function that makes its table."""
    random, size = np.random.default_rng(0), 10_000_000

    def daily():
        day, series = np.indices((1000, 10_000)).reshape(2, -1)
        dates = pd.date_range("2020-01-01", periods=1000).strftime("%d/%m/%Y")
        prices = (150 + random.standard_normal((1000, 10_000)).cumsum(axis=0) / 2).round(1)
        names = {"station": series // 2, "postcode": series // 20, "fuel": series % 2}
        return pd.DataFrame(
            {"date": pd.Categorical.from_codes(day, dates), **names, "price": prices.ravel()}
        )

    def changes():
        times = (1.6e9 + random.integers(6e7, size=size)).astype("datetime64[s]")
        names = {"site": random.integers(20_000, size=size), "fuel": random.integers(3, size=size)}
        return pd.DataFrame({"time": times, **names, "price": random.integers(1500, 2000, size)})

    def noisy(periods):
        return planted.long_log(1.8 + 0.03 * random.standard_normal((periods, 2)))

    def colluding():
        pair = planted.calvano_pairs(shared / "reference" / "calvano_policies.csv")[0]
        return planted.long_log(planted.GRID[planted.played(*pair, 1_000_000)])

    auditing = ["audit", STUDY, "--log"]
    return {
        "screen 10 million daily prices in 10,000 series": (["screen"], daily),
        "screen 10 million unsorted changes in 60,000 series": (["screen"], changes),
        "screen 10 million prices of two firms": (["screen"], lambda: noisy(size // 2)),
        "audit a million periods of Q-learners": (auditing, colluding),
        "audit a million periods of a noisy constant price": (auditing, lambda: noisy(1_000_000)),
    }


def speed(pool, shared):
    heading("command, with its report", "reference seconds", "peak GB")
    for name, (words, make) in large_logs(shared).items():
        with tempfile.TemporaryDirectory() as folder:
            make().to_csv(Path(folder, "log.csv"), index=False)
            rate = float(subprocess.check_output([sys.executable, shared / "yardstick.py"]))
            wall, peak = command([*words, "log.csv", "--out=results"], folder)
        row(name, f"{wall * rate / 1e7:.1f}", f"{peak:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (power, innocent, screen, speed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--shared", type=Path, required=True)
    given = parser.parse_args()
    with ProcessPoolExecutor() as executor:
        for part in given.parts or parts:
            parts[part](executor, given.shared)
