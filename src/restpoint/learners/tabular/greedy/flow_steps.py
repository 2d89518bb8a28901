"""The compiled steps that follow one path of the inclusion, whose equations are in `trembling`.

Near a tie these are Euler steps of a given length for each visit to a state, so a path crosses the
tie to and fro. Elsewhere a step runs on to the next tie, but lets no entry of Q go further than
`precision` plus a small part of the way to its target.

Arrays are named as in `TremblingGame`, and `updates` include the learners' speeds. `waits` marks
the states in which a firm does not move: it keeps no Q there, and the value is passed straight on.
"""

import math

from restpoint.core.arrays import Array, Indexes, Mask
from restpoint.core.compiler import inline

ERROR, RATE, VALUE, CHANCE = range(4)  # the layers of the scratch array `work`
DURATION, SHORTEST, STEPS, SAMPLES, RESTS = range(5)  # the entries of `clock`

_PART = 0.05  # of the way to its target, that an entry may go in one step
_RESTART = 1e-15  # a chance of jumping to any state, which gives every chain one long run
_NEVER = 1e-13  # an entry that is updated less often than this stands still


def follow(
    options: Indexes,
    waits: Mask,
    rewards: Array,
    moves: Array,
    chain: Array,
    updates: Array,
    strides: Indexes,
    discount: Array,
    precision: Array,
    q: Array,
    samples: Array,
    clock: Array,
    work: Array,
    square: Array,
    greedy: Indexes,
) -> None:
    """Moves `q` on for the duration or the steps in `clock`, and keeps it at even times.

    It leaves in `clock` the steps taken, the samples kept, and whether the regime is sure to last.
    """
    players, states, _ = q.shape
    profiles, values, chances = greedy[players], work[VALUE, :, :, 0], work[CHANCE, 0, :, 0]
    time, taken, kept = 0.0, 0, 0
    while True:
        if _rank(q, options, strides, values, greedy) or taken == 0:
            _long_run(chain, profiles, square, chances)
        length, rests = clock[DURATION] * (kept + 1) / len(samples) - time, True
        for i in range(players):
            for _ in range(players - 1):
                for s in range(states):
                    if waits[i, s]:
                        q[i, s, 0] = values[i, s] = _target(
                            rewards, moves, values, i, s, profiles[s]
                        )
            largest_error, least_lead = 0.0, math.inf
            for s in range(states):
                best = greedy[i, s]
                for a in range(options[i, s]):
                    profile = profiles[s] + (a - best) * strides[i]
                    error = _target(rewards, moves, values, i, s, profile) - q[i, s, a]
                    rate = chances[s] * updates[i, s, best, a]
                    work[ERROR, i, s, a], work[RATE, i, s, a] = error, rate
                    if rate > _NEVER:
                        largest_error = max(largest_error, abs(error))
                        length = _shorter(
                            length, precision[i] + _PART * abs(error), rate * abs(error)
                        )
                own = work[ERROR, i, s, best] * work[RATE, i, s, best]
                for a in range(options[i, s]):
                    if a != best and chances[s] > _NEVER:
                        lead = values[i, s] - q[i, s, a]
                        closing = work[ERROR, i, s, a] * work[RATE, i, s, a] - own
                        least_lead = min(least_lead, lead)
                        if lead < length * closing:
                            shortest = clock[SHORTEST] / chances[s]
                            length = min(length, shortest * (1 + int(lead / (closing * shortest))))
            # Within a regime the targets are a contraction, which bounds how far Q can still go.
            rests &= 4 * largest_error < (1 - discount[i]) * least_lead
        if rests or kept == len(samples) or taken >= clock[STEPS]:
            clock[STEPS], clock[SAMPLES], clock[RESTS] = taken, kept, rests
            return
        time, taken = time + length, taken + 1
        is_due = time >= clock[DURATION] * (kept + 1 - 1e-9) / len(samples)
        _move(q, options, work, length)
        if is_due:
            _copy(q, samples[kept])
        kept += is_due


@inline
def _shorter(length: float, distance: float, speed: float) -> float:
    return distance / speed if distance < length * speed else length


@inline
def _target(rewards: Array, moves: Array, values: Array, i: int, state: int, profile: int) -> float:
    target = rewards[i, state, profile]
    for onward in range(values.shape[1]):
        target += moves[i, state, profile, onward] * values[i, onward]
    return target


@inline
def _rank(q: Array, options: Indexes, strides: Indexes, values: Array, greedy: Indexes) -> bool:
    """Finds the greedy actions, with their profiles as a last row, and says if any has changed."""
    players, changed = len(q), False
    for s in range(q.shape[1]):
        profile = 0
        for i in range(players):
            best = 0
            for a in range(1, options[i, s]):
                best = a if q[i, s, a] > q[i, s, best] else best
            greedy[i, s], values[i, s] = best, q[i, s, best]
            profile += best * strides[i]
        changed |= profile != greedy[players, s]
        greedy[players, s] = profile
    return changed


@inline
def _move(q: Array, options: Indexes, work: Array, length: float) -> None:
    for i in range(len(q)):
        for s in range(q.shape[1]):
            for a in range(options[i, s]):
                updates = length * work[RATE, i, s, a]
                q[i, s, a] += min(1.0, updates / (1 + updates / 2)) * work[ERROR, i, s, a]


def _copy(q: Array, sample: Array) -> None:
    for i in range(len(q)):
        for s in range(q.shape[1]):
            for a in range(q.shape[2]):
                sample[i, s, a] = q[i, s, a]


def _long_run(chain: Array, profiles: Indexes, square: Array, chances: Array) -> None:
    """Each state's long-run chance, by the elimination of Grassmann, Taksar and Heyman (1985).

    It subtracts nothing, so the chance of a very rare state keeps its digits.
    """
    states = len(profiles)
    for s in range(states):
        for onward in range(states):
            square[s, onward] = chain[s, profiles[s], onward] + _RESTART
    for last in range(states - 1, 0, -1):
        leaving = 0.0
        for onward in range(last):
            leaving += square[last, onward]
        for s in range(last):
            square[s, last] /= leaving
            for onward in range(last):
                square[s, onward] += square[s, last] * square[last, onward]
    total = chances[0] = 1.0
    for last in range(1, states):
        chances[last] = 0.0
        for s in range(last):
            chances[last] += chances[s] * square[s, last]
        total += chances[last]
    for s in range(states):
        chances[s] /= total
