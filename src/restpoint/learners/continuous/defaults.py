"""What default settings need to know of a continuous game: its steepness, and its shape.

Both are read along lines on which only the player's own action varies. On each line the rivals
stand at one share of their intervals, so that neither units nor the order of players matter.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from restpoint.core.arrays import Array
from restpoint.games.continuous.model import ContinuousModel
from restpoint.solvers.continuous.gradient import GradientResponder, plain_outcomes

MAX_DEGREE = 8

_POSITIONS = (np.arange(64) + 0.5) / 64  # of the player's own action, as shares of its interval
_PAYOFF_MISFIT = 0.005  # as a share of the payoffs' spread along the lines
_CHANCE_MISFIT = 0.01
_HIGHEST_TRANSITION_DEGREE = 3  # above this, a window's fit is too noisy for runs to arrive


def mean_gradient(model: ContinuousModel, player: int) -> float:
    """The mean size of the player's gradient, in payoff per unit of action; 0 if it has none."""
    policies = model.in_every_state(_lines(model, player, [0.0, 0.5, 1.0]))
    responder = GradientResponder(model, player, plain_outcomes(model, player))
    sizes = np.abs(responder.gradient(policies.reshape(-1, *model.shape)))
    finite = sizes[np.isfinite(sizes)]
    return float(finite.mean()) if finite.size else 0.0


def payoff_degree(model: ContinuousModel, player: int) -> int:
    """The lowest degree, from 2, of a polynomial in the player's action that fits its payoffs."""
    formulas = tuple(dict.fromkeys(row[player] for row in model.payoffs))
    payoffs = model.evaluate(formulas, _inner_lines(model, player))
    payoffs = payoffs.swapaxes(0, 1).reshape(len(_POSITIONS), -1)
    changes, weights = payoffs - payoffs.mean(axis=0), np.ones(len(_POSITIONS))
    allowed = _PAYOFF_MISFIT * changes.std() + 1e-14 * np.abs(payoffs).max()
    fitting = (k for k in range(2, MAX_DEGREE) if _misfit(changes, weights, k).std() <= allowed)
    return next(fitting, MAX_DEGREE)


def transition_degree(model: ContinuousModel, player: int) -> int:
    """The lowest degree, from 1, of polynomial log odds that fit the next states' chances."""
    degree = 1
    for row in dict.fromkeys(model.transitions):
        for line in np.maximum(model.evaluate(row, _inner_lines(model, player)), 1e-300):
            commonest = line[:, line.sum(axis=0).argmax()]
            for chances in line.T[line.max(axis=0) > _CHANCE_MISFIT]:
                # With these weights, an error in the log odds is one in the chance.
                weights = chances * commonest / (chances + commonest)
                log_odds = (np.log(chances) - np.log(commonest))[:, None]
                while (
                    degree < _HIGHEST_TRANSITION_DEGREE
                    and np.abs(_misfit(log_odds, weights, degree)).max() > _CHANCE_MISFIT
                ):
                    degree += 1
    return degree


def _misfit(curves: Array, weights: Array, degree: int) -> Array:
    """[position, curve]: the weighted residuals of the least-squares polynomials."""
    basis = weights[:, None] * legvander(2 * _POSITIONS - 1, degree)
    curves = weights[:, None] * curves
    return curves - basis @ np.linalg.lstsq(basis, curves)[0]


def _inner_lines(model: ContinuousModel, player: int) -> Array:
    return _lines(model, player, [0.1, 0.3, 0.5, 0.7, 0.9])


def _lines(model: ContinuousModel, player: int, rivals_shares: list[float]) -> Array:
    """[line, position, player]: the action profiles on a line for each of the rivals' shares."""
    shares = np.tile(np.reshape(rivals_shares, (-1, 1, 1)), (len(_POSITIONS), len(model.players)))
    shares[..., player] = _POSITIONS
    return np.minimum(model.lower + shares * model.width, model.upper)
