"""Searches monitoring automata for the highest profit gain that best responses can learn.

    python benchmarks/strongest_collusion.py KIND STATES SIGNALS TRIALS

KIND is a ready-made market, which keeps its default settings. Simulated annealing moves the
automaton's arrows and the thresholds. An automaton scores the profit gain that a quarter of 24
scattered starts reach or pass at stable rest points. The best is printed as settings for `[game]`.
"""

import sys
from dataclasses import replace
from itertools import product

import numpy as np

import restpoint
from restpoint.dynamics.field import flow, scatter
from restpoint.dynamics.newton import find_roots
from restpoint.evaluation.families import evaluator_of
from restpoint.solvers.continuous.field import best_response_field
from restpoint.solvers.values import mean_payoffs
from restpoint.study.kinds import GAMES

STARTS = 24
CLEARLY_STABLE = -0.05


def any_automaton(kind, states, signals):
    """The market with its arrows as parameters, so that one compilation serves every automaton."""
    price = GAMES[kind]().static_nash()[1]
    cuts = price + np.linspace(0, 0.5, signals - 1)
    game = GAMES[kind](thresholds=cuts.tolist()).as_formulas().given()
    chances = game.pop("signals")
    del game["monitoring"]
    arrows = product(range(states), range(signals), range(states))
    game["parameters"] |= {f"to_{s}_{k}_{t}": float(t == 0) for s, k, t in arrows}
    game["transitions"] = [
        [
            " + ".join(f"to_{s}_{k}_{t} * ({it})" for k, it in enumerate(chances.values()))
            for t in range(states)
        ]
        for s in range(states)
    ]
    return restpoint.ContinuousGame(**game).model, cuts, list(chances)


def score(model, benchmarks, moves, cuts):
    arrows = np.eye(len(moves))[moves].ravel()
    known = model.parameters[: -len(arrows) - len(cuts)]
    model = replace(model, parameters=np.concatenate([known, cuts, arrows]))
    field = best_response_field(model).versions()[0]
    ends = flow(field, scatter(field, np.random.default_rng(0), STARTS), np.full(20, 0.6))[-1]
    roots, found = find_roots(field, ends)
    _, jacobian, tied = field.equations(roots)
    leading = np.linalg.eigvals(np.nan_to_num(jacobian)).real.max(axis=1)
    near = np.abs(roots - ends).max(axis=1) < 0.1
    kept = found & near & ~tied & (leading < CLEARLY_STABLE)
    gains = benchmarks.gain_of(mean_payoffs(model, roots.reshape(-1, *model.shape)))
    return np.sort(np.where(kept, gains, 0.0))[-STARTS // 4]


def main(kind, states, signals, trials):
    model, cuts, names = any_automaton(kind, states, signals)
    benchmarks, random = evaluator_of(model).benchmarks, np.random.default_rng(0)
    moves, current, best = random.integers(states, size=(states, signals)), 0.0, (0.0,)
    for trial in range(trials):
        new_moves, new_cuts = moves.copy(), cuts.copy()
        if random.random() < 0.4:
            new_cuts = np.sort(cuts + random.normal(0, 0.15, len(cuts))).round(2)
        else:
            for _ in range(random.integers(1, 3)):
                new_moves[random.integers(states), random.integers(signals)] = random.integers(
                    states
                )
        if (np.diff(new_cuts) <= 0).any() or np.abs(new_cuts - model.middle[0]).max() > 3:
            continue
        gain = score(model, benchmarks, new_moves, new_cuts)
        if gain > current + 0.06 * (1 - trial / trials) * np.log(random.random()):
            moves, cuts, current = new_moves, new_cuts, gain
        if gain > best[0]:
            best = gain, new_moves, new_cuts
    print(f"# {kind}, {states} states, {signals} signals: profit gain {best[0]:.3f}")
    print(f"thresholds = {best[2].tolist()}\n[game.monitoring]")
    for state, row in enumerate(best[1]):
        arrows = ", ".join(f'{name} = "s{to + 1}"' for name, to in zip(names, row, strict=True))
        print(f"s{state + 1} = {{ {arrows} }}")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
