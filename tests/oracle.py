"""Slow, plain answers that share no code with the product.

A game is `outcome(state, actions) -> (payoffs, next-state chances)`, written by hand in NumPy.
"""

from itertools import product

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax


def optimal_policy(model, states, bounds, discount):
    """Value iteration on a grid, then Brent's method. `model(s, a) -> (reward, chances)`."""
    grid = np.linspace(*bounds, 2001)
    tables = [model(state, grid) for state in range(states)]
    values = np.zeros(states)
    for _ in range(700):
        values = np.array([(reward + discount * values @ moves).max() for reward, moves in tables])
    for _ in range(3):
        policy = np.empty(states)
        for state, (reward, moves) in enumerate(tables):
            best = (reward + discount * values @ moves).argmax()

            def loss(action, state=state, onward=discount * (values - values[0])):
                reward, moves = model(state, np.array([action]))
                return -(reward + onward @ moves)[0]

            near = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
            policy[state] = minimize_scalar(loss, bounds=near, options={"xatol": 1e-11}).x
        rewards, chain = zip(*(model(s, policy[[s]]) for s in range(states)), strict=True)
        values = np.linalg.solve(np.eye(states) - discount * np.hstack(chain).T, np.ravel(rewards))
    return policy, values


def best_response(outcome, policy, player, bounds, discount):
    def model(state, own):
        actions = [np.full_like(own, action) for action in policy[:, state]]
        actions[player] = own
        payoffs, moves = outcome(state, actions)
        return payoffs[player], np.array([chance + 0 * own for chance in moves])

    return optimal_policy(model, policy.shape[1], bounds, discount)


def fit_critic(z, weights, payoffs, moves, degrees):
    """Weighted least squares, and a multinomial logit by plain Newton steps. `moves` is [t, n]."""
    payoff_fit = np.polynomial.polynomial.polyfit(z, payoffs, degrees[0], w=np.sqrt(weights))
    basis = np.vander(z, degrees[1] + 1, increasing=True)
    move_fit = np.zeros((len(moves), degrees[1] + 1))
    for _ in range(60):
        chances = softmax(move_fit @ basis.T, axis=0)
        score = (weights * (moves - chances)) @ basis
        spread = np.eye(len(moves))[..., None] * chances - chances[:, None] * chances
        curvature = np.einsum("tun,n,nk,nm->tkum", spread, weights, basis, basis, optimize=True)
        step = np.linalg.pinv(curvature.reshape(score.size, -1), rcond=1e-12) @ score.ravel()
        move_fit += step.reshape(score.shape) / max(1, np.abs(step).max())
    return payoff_fit, move_fit - move_fit[0]


def critic_response(outcome, policy, player, bounds, discount, exploration, degrees):
    """The best action of the population fit. `bounds` and `exploration` are by player."""
    nodes, weights = np.polynomial.legendre.leggauss(30)
    lower, upper = bounds[player]
    fits = []
    for state in range(policy.shape[1]):
        mixtures = [
            zip(
                [policy[j, state], *(low + (nodes + 1) / 2 * (high - low))],
                [1 - chance, *(chance * weights / 2)],
                strict=True,
            )
            for j, ((low, high), chance) in enumerate(zip(bounds, exploration, strict=True))
        ]
        joint = np.array(list(product(*mixtures)))
        actions, mass = joint[..., 0].T, joint[..., 1].prod(axis=1)
        payoffs, moves = outcome(state, actions)
        z = 2 * (actions[player] - lower) / (upper - lower) - 1
        fits.append(fit_critic(z, mass, payoffs[player], np.array(moves), degrees))

    def model(state, own):
        z = 2 * (own - lower) / (upper - lower) - 1
        payoff_fit, move_fit = fits[state]
        evaluate = np.polynomial.polynomial.polyval
        return evaluate(z, payoff_fit), softmax(evaluate(z, move_fit.T), axis=0)

    return optimal_policy(model, policy.shape[1], bounds[player], discount)[0]


def jacobian(function, point, nudge=1e-3):
    """Central differences of a function of a policy."""
    moves = nudge * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([(function(point + m) - function(point - m)).ravel() for m in moves]).T / (
        2 * nudge
    )
