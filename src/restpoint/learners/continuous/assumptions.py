"""Which of Possnig's assumptions hold for a study.

Those about every profile are tested on a sample of profiles, so a failure is certain and a pass
is not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from restpoint.dynamics.field import scatter, width
from restpoint.dynamics.rest_points import RestPoints, unsettled_levels
from restpoint.dynamics.stability import Stability
from restpoint.games.continuous.model import ContinuousModel
from restpoint.learners import checks
from restpoint.learners.checks import Assumption, judged
from restpoint.learners.continuous.actor import ContinuousLearner, Follower
from restpoint.learners.continuous.actor_critic_q import ActorCriticQ
from restpoint.solvers.continuous.field import ResponseField
from restpoint.solvers.continuous.response import Response


@dataclass(frozen=True)
class Checklist:
    model: ContinuousModel
    learners: Sequence[ContinuousLearner]
    equilibria: RestPoints[ResponseField]
    rest_points: RestPoints[ResponseField] | None  # of the learners' own field, if they have one

    def assumptions(self) -> list[Assumption]:
        irreducible = checks.irreducible(
            self.model, self.model.in_every_state(self.model.probes(64))
        )
        steps = checks.robbins_monro(
            [(name, learner.step) for name, learner in self._named_learners()]
        )
        found = [self._smooth(), irreducible, *self._best_responses(), steps]
        found += [*self._critics(irreducible.holds), self._noise()]
        if ours := self.rest_points:
            found += [self._reach(ours.field)] if self._followers else []
            found += [checks.hyperbolic(ours.stability)]
            if ours.field is not self.equilibria.field and self._followers:
                found.append(_small_bias(ours, self.equilibria))
            if ours.timescales.levels.any():
                found.append(_fast_part(ours))
        return found

    def _named_learners(self) -> Iterator[tuple[str, ContinuousLearner]]:
        return zip(self.model.players, self.learners, strict=True)

    @property
    def _followers(self) -> list[tuple[str, Follower]]:
        """The learners by name, if all move toward a response as Possnig's lemmas take them to."""
        followers = [
            (name, learner)
            for name, learner in self._named_learners()
            if isinstance(learner, Follower)
        ]
        return followers if len(followers) == len(self.learners) else []

    def _smooth(self) -> Assumption:
        return judged(
            "smooth payoffs",
            "Definition 6",
            "No payoff or transition uses min, max or abs.",
            ["a payoff or transition uses min, max or abs"] if self.model.has_kinks else [],
            "A rest point on a kink of the field gets no verdict.",
        )

    def _best_responses(self) -> Iterator[Assumption]:
        bounded, flat = [], []
        tied = ["the search found no equilibrium"] if not self.equilibria.sets else []
        places = [("equilibrium", self.equilibria)]
        if self.rest_points and self.rest_points.field is not self.equilibria.field:
            places.append(("rest point", self.rest_points))
        for noun, found in places:
            if not found.sets:
                continue
            labels = np.array([f"at {noun} {k + 1}" for k in range(len(found.sets))])
            policy = found.points.reshape(-1, *self.model.shape)
            tied += list(labels[np.array(found.stability) == Stability.SET_VALUED])
            for player, name in enumerate(self.model.players):
                response = found.field.respond(player, policy)[0]
                if not isinstance(response, Response):
                    continue
                bend = -response.curvature * self.model.width[player] ** 2
                curved = (bend > 1e-7 * self.model.stakes[player]) | response.on_bound
                bounded += [f"{name} {at}" for at in labels[response.on_bound.any(axis=1)]]
                flat += [f"{name} {at}" for at in labels[~curved.all(axis=1)]]
        yield judged(
            "interior best response",
            "Assumption 1",
            "At every rest point, each best response is inside its bounds.",
            bounded,
            "The response is on a bound there; its eigenvalues treat it as staying there.",
        )
        yield judged(
            "single-valued best response",
            "Assumption 1",
            "At every rest point, each best response is unique.",
            tied,
            "Propositions 2 and 3 do not judge a point where the response has several values.",
        )
        yield judged(
            "curvature",
            "Assumption 2 (iv)",
            "At every rest point, Q is strictly concave at each interior best response.",
            flat,
            "Q has no curvature there, so the response need not move smoothly.",
        )

    def _critics(self, irreducible: bool) -> Iterator[Assumption]:
        critics = [
            (name, learner)
            for name, learner in self._named_learners()
            if isinstance(learner, ActorCriticQ)
        ]
        if not critics:
            return
        yield judged(
            "window power below step power",
            "Lemma 6",
            "Windows grow slowly enough that the policy barely moves across one.",
            [
                f"{name} has window power {learner.window_power:g} "
                f"and step power {learner.step.order[1]:g}"
                for name, learner in critics
                if not learner.step.order[0] and learner.window_power >= learner.step.order[1]
            ],
            "The critic fits stale data, so runs need not follow the ODE. Lower `window_power`.",
        )
        unexplored = [
            f"{name} stops exploring" for name, learner in critics if not learner.exploration.limit
        ]
        yield judged(
            "identified critic",
            "Assumptions 3 and 4",
            "Exploration lasts and covers the whole interval in every state.",
            unexplored + (["some state may yield no data"] if not irreducible else []),
            "The fit is then not unique.",
        )

    def _noise(self) -> Assumption:
        return judged(
            "positive definite noise",
            "Definition 3 (5)",
            "Inside the bounds, every action in every state gets its own noise.",
            [
                f"{name} has no noise"
                for name, learner in self._named_learners()
                if not learner.is_noisy
            ],
            "Runs may then stay on an unstable rest point.",
        )

    def _reach(self, field: ResponseField) -> Assumption:
        rough = field.versions()[0]
        points = scatter(rough, np.random.default_rng(0), 128)
        drift = np.abs(rough.drift(points) / width(rough)).reshape(-1, *self.model.shape)
        faults = [
            f"{name} has noise {learner.noise:g} against drift up to {strongest:.2g}"
            for (name, learner), strongest in zip(
                self._followers, drift.max(axis=(0, 2)), strict=True
            )
            if learner.noise <= strongest
        ]
        claim = "Noise can outweigh the drift everywhere tried, so any policy can be reached."
        if faults and all(learner.start is None for learner in self.learners):
            claim = (
                f"Noise alone does not reach every basin ({faults[0]}), but starting policies are "
                "drawn from all of them."
            )
            faults = []
        upshot = "From the given start, some stable rest points may be out of reach."
        return judged("every basin is reached", "Lemma 3", claim, faults, upshot)


def _small_bias(ours: RestPoints[ResponseField], theirs: RestPoints[ResponseField]) -> Assumption:
    faults = []
    if len(ours.sets) != len(theirs.sets):
        counts = f"{len(theirs.sets)} to {len(ours.sets)}"
        faults.append(f"the bias changes the number of rest points from {counts}")
    elif ours.sets:
        pairs = sorted(zip(theirs.nearest(ours.points)[0], ours.stability, strict=True))
        if pairs != list(enumerate(theirs.stability)):
            faults.append("rest points and equilibria do not pair off with equal stability")
    claim = "Each equilibrium has one rest point nearest to it, with the same stability."
    upshot = "The learners follow their own rest points, not the equilibria."
    return judged("small bias", "Corollary 1", claim, faults, upshot)


def _fast_part(ours: RestPoints[ResponseField]) -> Assumption:
    rough, scales, model = ours.field.versions()[0], ours.timescales, ours.field.model
    anchors = [*ours.points[:4], *scatter(rough, np.random.default_rng(0), 4)]

    faults = []
    for level in unsettled_levels(rough, anchors, scales):
        names = " and ".join(np.array(model.players)[scales.levels[:: len(model.states)] >= level])
        faults.append(f"with slower players held, the ODE of {names} does not always have one")
    claim = "With slower players held at each policy tried, faster ones have one stable rest point."
    return checks.one_fast_rest_point(claim, faults)
