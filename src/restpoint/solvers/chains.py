"""Discounted sums and long-run shares of Markov chains.

Several runs' chains are put side by side in one, whose rows are the states of each run in turn.
Such a chain is a sparse array, or an operator if its entries would be too many to hold. A large
chain with chance in it is solved by a Krylov method, since its factors would be dense.
"""

from typing import Any

import numpy as np

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError

type Sparse = Any  # a SciPy array in CSR form
type Chain = Any  # one of those, or an operator with `@`, `T` and `shape`

_ALL_BUT_PATIENT = 1 - 1e-9  # a discount under which only the long run counts
_RARE = 0.01
_MOST_FACTORED = 1000  # states of one run
_RESIDUAL = 1e-13  # as a share of the right-hand side


def chain_of(columns: Indexes, chances: Array, size: int) -> Sparse:
    """A sparse chain, from each outcome's column [row, outcome] and chances that broadcast."""
    from scipy.sparse import csr_array

    rows, outcomes = columns.shape
    starts = np.arange(0, columns.size + 1, outcomes)
    entries = np.broadcast_to(chances, columns.shape).flatten()
    return csr_array((entries, columns.ravel(), starts), shape=(rows, size))


def side_by_side(blocks: Array) -> Sparse:
    """A sparse chain, from dense blocks [run, row, next state]."""
    from scipy.sparse import csr_array

    runs, rows, states = blocks.shape
    run, row, state = np.nonzero(blocks)
    places = run * rows + row, run * states + state
    return csr_array((blocks[run, row, state], places), shape=(runs * rows, runs * states))


def long_run_matrix(chain: Array) -> Array:
    """[..., from, to]: the long-run share of time in each state, from each first state."""
    # Staying put half the time changes no share, and makes the powers of a cycle converge.
    power = (np.maximum(chain, 0) + np.eye(chain.shape[-1])) / 2
    for _ in range(60):
        power = power @ power
        power /= power.sum(axis=-1, keepdims=True)
        if (np.ptp(power, axis=-2) <= 1e-14 * power[..., 0, :]).all():
            break  # the first state is forgotten
    return power


def discounted(chain: Chain, rewards: Array, discount: float, runs: int) -> Array:
    """The expected discounted sums of `rewards`, [row], from each row."""
    if _is_certain(chain):
        # Without chance, each round doubles the periods that are summed.
        total, ahead = rewards, chain.indices
        while discount > 1e-17:
            total, ahead, discount = total + discount * total[ahead], ahead[ahead], discount**2
        return total
    if _is_large(chain, runs):
        return _iterate(chain, discount, rewards, np.linalg.norm(rewards) / (1 - discount))
    return np.asarray(_factors(chain, discount).solve(rewards))


def long_run_means(chain: Chain, rewards: Array, runs: int) -> Array:
    """[row]: the mean of `rewards` per period, for play that starts in each row."""
    if _is_large(chain, runs) or _has_rare_moves(chain):
        return _limit(chain, rewards, runs)
    return (1 - _ALL_BUT_PATIENT) * discounted(chain, rewards, _ALL_BUT_PATIENT, runs)


def long_run_shares(chain: Chain, first: Array) -> Array:
    """[row]: the long-run share of its run's time, given each first state's chance [run, state]."""
    starts = np.flatnonzero(first)
    if _is_certain(chain) and len(starts) == len(first):
        shares = _on_cycles(chain, starts)
    elif _is_large(chain, len(first)) or _has_rare_moves(chain):
        shares = _limit(chain.T, first.ravel(), len(first))
        shares[shares < 1e-10] = 0
    else:
        shares = _patient_shares(chain, first.flatten())
    by_run = shares.reshape(first.shape)
    return (by_run / by_run.sum(axis=1, keepdims=True)).ravel()


def _is_certain(chain: Chain) -> bool:
    is_held = hasattr(chain, "indptr")
    return is_held and bool((np.diff(chain.indptr) == 1).all() and (chain.data == 1).all())


def _is_large(chain: Chain, runs: int) -> bool:
    if not hasattr(chain, "indptr"):
        return True
    return chain.shape[0] > _MOST_FACTORED * runs and not _is_certain(chain)


def _has_rare_moves(chain: Sparse) -> bool:
    """Whether play may take so long to mix that even `_ALL_BUT_PATIENT` would cut it short."""
    return bool(chain.data.min(where=chain.data > 0, initial=1) < _RARE)


def _on_cycles(chain: Sparse, starts: Indexes) -> Array:
    """1 for the states that play comes to a second time."""
    visits, now = np.zeros(chain.shape[0]), starts
    while len(now):
        visits[now] += 1
        now = chain.indices[now]
        now = now[visits[now] < 2]
    return visits // 2


def _patient_shares(chain: Sparse, shares: Array) -> Array:
    reached, new = shares > 0, np.flatnonzero(shares)
    while len(new):
        reached[new] = True
        new = np.unique(chain[new].indices)
        new = new[~reached[new]]
    factors = _factors(chain[reached][:, reached], _ALL_BUT_PATIENT)
    # Twice, so that states that are left for good keep nothing but rounding.
    for _ in range(2):
        shares[reached] = (1 - _ALL_BUT_PATIENT) * factors.solve(shares[reached], trans="T")
    return np.where(shares > 1e-12, shares, 0.0)


def _factors(chain: Sparse, discount: float) -> Any:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    return splu((eye_array(chain.shape[0]) - discount * chain).tocsc())


def _limit(chain: Chain, first: Array, runs: int) -> Array:
    """The long-run mean of `first`, chain @ `first`, and so on.

    That is the one fixed point which differs from `first` by something in the range of
    I - chain, and a Krylov method searches only there.
    """
    if runs > 1 and hasattr(chain, "indptr"):  # each run has slow modes of its own
        blocks = (slice(rows[0], rows[-1] + 1) for rows in np.split(np.arange(len(first)), runs))
        return np.concatenate([_limit(chain[own, own], first[own], 1) for own in blocks])
    return first + _iterate(chain, 1.0, chain @ first - first, np.linalg.norm(first))


def _iterate(chain: Chain, discount: float, right: Array, size: Any) -> Array:
    """Solves (I - discount chain) x = `right`, for an x of at most about this `size`."""
    from scipy.sparse.linalg import LinearOperator, gcrotmk

    system = LinearOperator(chain.shape, lambda x: x - discount * (chain @ x), dtype=float)
    solution, failed = gcrotmk(system, right, rtol=0, atol=_RESIDUAL * size, m=40, maxiter=500)
    if failed:
        raise InputError("game", "has policies whose long run could not be solved for.")
    return np.asarray(solution)
