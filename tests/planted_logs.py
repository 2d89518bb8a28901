"""Price logs with a known truth, in Calvano et al.'s duopoly, made without the product."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

NASH, MONOPOLY = 1.4729266600306, 1.9249809190178
GRID = np.linspace(NASH - 0.1 * (MONOPOLY - NASH), MONOPOLY + 0.1 * (MONOPOLY - NASH), 15)
OWN, RIVAL = np.indices((15, 15))  # a table is [own last price, rival's last price]


def profit(own, rival, cost=1.0):
    appeal = np.exp((2 - own) / 0.25)
    return (own - cost) * appeal / (appeal + np.exp((2 - rival) / 0.25) + 1)


BEST_RESPONSE = profit(GRID[:, None], GRID).argmax(axis=0)


def nash_price(cost):
    price = np.asarray(cost) + 0.4
    for _ in range(200):
        share = 1 / (2 + np.exp((price - 2) / 0.25))
        price = cost + 0.25 / (1 - share)
    return price


def one_period_war(high=12, low=0):
    """Both charge `low` once after any other prices, and `high` after `high` or `low`."""
    return np.where((OWN == RIVAL) & np.isin(OWN, [high, low]), high, low)


def deterring_war(high=8):
    """After a deviation both climb back from the lowest price, a point at a time."""
    return np.where((OWN == RIVAL) & (high >= OWN), np.minimum(OWN + 1, high), 0)


def played(first, second, periods=5000, noise=0.05, seed=0, start=(12, 12)):
    """[period, firm]: positions on the grid, under two tables."""
    random = np.random.default_rng(seed)
    drawn = np.where(
        random.random((periods, 2)) < noise, random.integers(15, size=(periods, 2)), -1
    )
    first, second, (a, b), path = first.tolist(), second.tolist(), start, []
    for one, other in drawn.tolist():
        a, b = first[a][b] if one < 0 else one, second[b][a] if other < 0 else other
        path.append((a, b))
    return np.array(path)


def long_log(prices, **columns):
    """A row for each period and firm, from prices [period, firm] and columns [period]."""
    periods, firms = prices.shape
    table = {"period": np.arange(1, periods + 1).repeat(firms)}
    table |= {"firm": np.tile([f"firm {k + 1}" for k in range(firms)], periods)}
    table |= {"price": prices.ravel()} | {name: own.repeat(firms) for name, own in columns.items()}
    return pd.DataFrame(table)


def with_random_prices(prices, share, random):
    return np.where(random.random(prices.shape) < share, random.choice(GRID, prices.shape), prices)


def static_best_responses(random, periods):
    table, noise = BEST_RESPONSE[RIVAL], random.choice([0.01, 0.05, 0.2])
    return long_log(GRID[played(table, table, periods, noise, random.integers(2**32))])


def memoryless_learners(random, periods):
    """Q-learners with no state, who go on learning and exploring while they are logged."""
    q = np.tile(profit(GRID[:, None], GRID).mean(axis=1) / 0.05, (2, 1)).tolist()
    profits, path, training = profit(GRID[:, None], GRID).tolist(), [], 30_000
    rates = np.maximum(np.exp(-2e-4 * np.arange(training + periods)), random.choice([0.01, 0.05]))
    drawn = random.integers(15, size=(len(rates), 2))
    for one, other in np.where(random.random(drawn.shape) < rates[:, None], drawn, -1).tolist():
        a, b = (own.index(max(own)) if k < 0 else k for own, k in zip(q, (one, other), strict=True))
        q[0][a] += 0.15 * (profits[a][b] + 0.95 * max(q[0]) - q[0][a])
        q[1][b] += 0.15 * (profits[b][a] + 0.95 * max(q[1]) - q[1][b])
        path.append((a, b))
    return long_log(GRID[np.array(path[training:])])


def high_price_with_noise(random, periods):
    prices = np.full((periods, 2), GRID[random.integers(7, 13)])
    prices += random.choice([0, 0.01, 0.03, 0.08]) * random.standard_normal(prices.shape)
    return long_log(with_random_prices(prices, random.choice([0.01, 0.05]), random))


def _costs(random, periods):
    """Two or three lasting levels, or a drift."""
    if random.random() < 0.3:
        shocks = pd.Series(random.standard_normal(periods)).ewm(alpha=0.05).mean()
        return 1.1 + 0.5 * shocks.to_numpy()
    levels = np.linspace(1, random.uniform(1.15, 1.5), random.integers(2, 4))
    spells = np.cumsum(random.random(periods) < random.choice([0.01, 0.05, 0.2]))
    return random.choice(levels, spells[-1] + 1)[spells]


def shared_cost(random, periods, recorded=False):
    """Each firm sets the Nash price for a common cost, which it may learn of a little late."""
    costs = _costs(random, periods)
    spells = np.cumsum(np.diff(costs, prepend=0) != 0)
    late = [0, [0, 1], random.integers(2, size=(periods + 1, 2))[spells]]
    late.append(random.integers(3, size=(periods + 1, 2))[spells])
    known = (np.arange(periods)[:, None] - late[random.integers(4)] + np.zeros(2, int)).clip(0)
    prices = nash_price(costs)[known] + random.choice([0, 0.01]) * random.standard_normal(
        (periods, 2)
    )
    prices = with_random_prices(prices, random.choice([0, 0.05]), random)
    return long_log(prices, **({"cost": costs} if recorded else {}))


def recorded_shared_cost(random, periods):
    return shared_cost(random, periods, recorded=True)


INNOCENT = (
    static_best_responses,
    memoryless_learners,
    high_price_with_noise,
    shared_cost,
    recorded_shared_cost,
)


def calvano_pairs(file):
    """[run, firm, own last price, rival's last price], from a table of policies."""
    table = pd.read_csv(file).sort_values(["run", "last_price_1", "last_price_2"])
    first, second = (table[name].to_numpy().reshape(-1, 15, 15) for name in ("price_1", "price_2"))
    return np.stack([first, second.swapaxes(1, 2)], axis=1)


def innocent_markets(kind, random, markets=1, firms=4, periods=400):
    """A log of markets in which nothing should be flagged."""
    shape = periods, markets, firms
    noise = random.standard_normal(shape)
    common = random.standard_normal((periods, markets, 1))
    prices = {
        "noise": lambda: noise,
        "drift": lambda: noise.cumsum(axis=0) / 5,
        "slow": lambda: lfilter([1], [1, -0.9], noise, axis=0),
        "sticky": lambda: (noise * (random.random(shape) < 0.15)).cumsum(axis=0),
        "common": lambda: (
            common.cumsum(axis=0) / 5
            + 0 * noise
            + (noise * (random.random(shape) < 0.1)).cumsum(axis=0) / 9
        ),
        "sales": lambda: -10.0 * (random.random(shape) < 0.1),
    }[kind]()
    period, market, firm = np.indices(shape).reshape(3, -1)
    table = {"period": period + 1, "market": market, "firm": firm, "price": 100 + prices.ravel()}
    return pd.DataFrame(table)


INNOCENT_MARKETS = ("noise", "drift", "slow", "sticky", "common", "sales")
