"""The neural critic: tanh layers from (state, scaled action) to Q, trained by Adam in JAX.

An update lowers the mean of (Q(s, a) - payoff - discount (V(next) - mean V))^2 over a minibatch.
V(s) = max_a Q(s, a) is the target network's, of which nothing else is needed. Payoffs come
standardised and V is centred, which changes Q only by a constant and a scale.
"""

import os
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError

# JAX would otherwise take three quarters of a card, when it first looks for any device.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

_ADAM = optax.scale_by_adam()


@dataclass(frozen=True)
class Network:
    """Its weights are one flat vector: each layer's matrix, and then its biases."""

    states: int
    hidden: tuple[int, ...]
    grid: int

    @property
    def layers(self) -> list[tuple[int, int]]:
        return list(pairwise([self.states + 1, *self.hidden, 1]))

    @property
    def size(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.layers)

    def first_spread(self) -> Array:
        """[weight]: standard deviations for a normal draw of the first weights (LeCun's)."""
        parts = [
            [inputs**-0.5] * inputs * outputs + [0.0] * outputs for inputs, outputs in self.layers
        ]
        return np.concatenate(parts)

    def train(
        self,
        state: Array,
        target: Array,
        samples: Array,
        discount: float,
        rate: float,
        done: int,
        platform: str = "cpu",
    ) -> list[Array]:
        """For each run: the new state, Q on the grid, and the best scaled action in each state.

        `samples` is [run, update, row, (state, action, payoff, next state)]; `done` counts updates.
        """
        scalars = np.float32(discount), np.float32(rate), np.int32(min(done, 2**30))
        try:
            device = jax.devices(platform)[0]
        except RuntimeError:
            fix = 'Run pip install "restpoint[cuda]".'
            raise InputError("device", f"is not available to JAX. {fix}", "cuda") from None
        with jax.default_device(device):
            return [*map(np.asarray, _compiled(self)(state, target, samples, *scalars))]

    def q(self, layers: list[Any], states: Any, actions: Any) -> Any:
        signal = jnp.column_stack(
            [jax.nn.one_hot(states, self.states, dtype=actions.dtype), actions]
        )
        for matrix, bias in layers[:-1]:
            signal = jnp.tanh(signal @ matrix + bias)
        return (signal @ layers[-1][0] + layers[-1][1])[:, 0]

    def split(self, weights: Any) -> list[Any]:
        ends = np.cumsum([size for i, o in self.layers for size in (i * o, o)])[:-1]
        parts = jnp.split(weights, ends)
        return [
            (parts[2 * k].reshape(shape), parts[2 * k + 1]) for k, shape in enumerate(self.layers)
        ]

    def train_one(
        self, state: Any, target: Any, samples: Any, discount: Any, rate: Any, done: Any
    ) -> Any:
        onward = discount * (target - target.mean())

        def loss(layers: list[Any], rows: Any) -> Any:
            wanted = rows[:, 2] + onward[rows[:, 3].astype(jnp.int32)]
            return jnp.mean(
                (self.q(layers, rows[:, 0].astype(jnp.int32), rows[:, 1]) - wanted) ** 2
            )

        def update(carried: Any, rows: Any) -> Any:
            weights, moments = carried
            slopes = jax.tree.leaves(jax.grad(loss)(self.split(weights), rows))
            direction, moments = _ADAM.update(
                jnp.concatenate([slope.ravel() for slope in slopes]), moments
            )
            return (weights - rate * direction, moments), None

        first = state[0], optax.ScaleByAdamState(done, state[1], state[2])
        (weights, moments), _ = jax.lax.scan(update, first, samples)
        actions = jnp.linspace(-1, 1, self.grid, dtype=jnp.float32)
        everywhere = jnp.arange(self.states).repeat(self.grid), jnp.tile(actions, self.states)
        q = self.q(self.split(weights), *everywhere).reshape(self.states, -1)
        return (
            jnp.stack([weights, moments.mu, moments.nu]),
            q,
            jax.vmap(_peak, (0, None))(q, actions),
        )


def _peak(q: Any, actions: Any) -> Any:
    """The top of the parabola through the best grid point and its neighbours, within the bounds."""
    middle = jnp.clip(q.argmax(), 1, len(q) - 2)
    left, centre, right = q[middle - 1], q[middle], q[middle + 1]
    bend = 2 * centre - left - right
    vertex = actions[middle] + (actions[1] - actions[0]) * (right - left) / (2 * bend)
    return jnp.clip(jnp.where(bend > 0, vertex, actions[q.argmax()]), -1, 1)


@cache
def _compiled(network: Network) -> Any:
    def train(state: Any, target: Any, samples: Any, *scalars: Any) -> Any:
        # In turn and not side by side, so that a run's rounding does not depend on its batch.
        return jax.lax.map(lambda run: network.train_one(*run, *scalars), (state, target, samples))

    return jax.jit(train)
