"""The datasets of `trace`: branches, their events, and cycles and simulated runs along them."""

from collections import defaultdict
from functools import cached_property
from typing import Any, cast

import numpy as np
import xarray as xr

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError
from restpoint.core.progress import progress_bar
from restpoint.core.settings import inside
from restpoint.dynamics.continuation.diagram import Diagram, trace
from restpoint.dynamics.continuation.events import Kind
from restpoint.dynamics.continuation.family import Node
from restpoint.dynamics.cycles import may_cycle
from restpoint.dynamics.field import width
from restpoint.dynamics.stability import Stability
from restpoint.evaluation.evaluator import AXES
from restpoint.jobs.executor import Executor
from restpoint.study.study import Study
from restpoint.verbs.predict.points import marks
from restpoint.verbs.predict.predictor import describe_cycles
from restpoint.verbs.simulate.simulator import Simulator
from restpoint.verbs.statics.axes import Span
from restpoint.verbs.statics.mapping import describe_map
from restpoint.verbs.statics.q_learning.mapping import describe_greedy_map
from restpoint.verbs.statics.q_learning.simulated import simulated_trace
from restpoint.verbs.statics.q_learning.tracing import GreedyTrace

_STATIONS = np.arange(41) / 40
# Positions among the stations. The middle is left out, since users put thresholds there.
_SEARCHED = (0, 8, 17, 25, 33, 40)
_SIMULATED = (2, 9, 16, 24, 31, 38)
_CYCLED = (0, 3, 7, 11, 15, 18, 22, 25, 29, 33, 37, 40)
_RUNS = 10
_MOST_SMOOTH_POINTS = 5  # of Q-learners with several states; more take many minutes to follow


class Tracer:
    """Refuses a trace that cannot be made when it is made, before anything slow has started."""

    def __init__(self, study: Study) -> None:
        if not study.trace:
            example = 'parameter = "game.discount" and range = [0.5, 0.99]'
            raise InputError("trace", f"missing. Add a [trace] table with, say, {example}.")
        self._study, self._axis = study, study.trace
        self._span = Span(study, {"trace": study.trace})
        self._plane = (against := study.trace.against) and Span(
            study, {"trace": study.trace, "trace.against": against}
        )
        self._own = self._span.own_value(study.trace)
        self._own_share = [] if self._own is None else [self._station(self._own)]
        wanted = study.trace.simulate_at
        self._simulated = (
            _STATIONS[[*_SIMULATED]].tolist() if wanted is None else [*map(self._station, wanted)]
        )

    def _station(self, value: float) -> float:
        share = self._axis.share(value)
        nearest = _STATIONS[np.abs(_STATIONS - share).argmin()]
        return float(nearest if abs(nearest - share) < 1e-9 else share)

    @cached_property
    def _stations(self) -> Array:
        return np.unique([*_STATIONS, *self._own_share, *self._simulated])

    @property
    def _searched(self) -> list[float]:
        return sorted({*_STATIONS[[*_SEARCHED]].tolist(), *self._own_share})

    @cached_property
    def _diagram(self) -> Diagram:
        with progress_bar("Following rest points"):
            return trace(lambda share: self._span.at(share).system, self._stations, self._searched)

    @cached_property
    def _rows(self) -> list[tuple[int, Node]]:
        return [
            (k, node) for k, branch in enumerate(self._diagram.branches, 1) for node in branch.nodes
        ]

    @cached_property
    def _by_share(self) -> dict[float, list[int]]:
        """The positions of the rows at each value of the parameter."""
        found = defaultdict(list)
        for position, (_, node) in enumerate(self._rows):
            found[node.share].append(position)
        return dict(found)

    @cached_property
    def _follows_rest_points(self) -> bool:
        """False for Q-learners whose game is too large or changes form, or has too many points."""
        if not self._span.keeps_form:
            return False
        if (first := cast(Any, self._span.at(0.0))).method != "field":
            return bool(first.can_be_varied)
        if not self._study.has_q_learner or len(self._study.model.states) == 1:
            return True
        searches = (self._span.at(share).system.search() for share in self._searched)
        return all(len(found.sets) <= _MOST_SMOOTH_POINTS for found in searches)

    def datasets(self) -> dict[str, xr.Dataset]:
        if not self._follows_rest_points:
            return self._simulated_trace(self._axis.runs)
        if self._span.at(0.0).method == "inclusion":
            return self._of_greedy_learners()
        datasets = {"branches": self._branches, "events": self._events(), **self._cycles()}
        if self._plane:
            datasets["map"] = describe_map(self._plane)
        return datasets

    def _of_greedy_learners(self) -> dict[str, xr.Dataset]:
        with progress_bar("Following rest points"):
            datasets = GreedyTrace(self._span, self._stations.tolist(), self._searched).datasets()
        return datasets | ({"map": describe_greedy_map(self._plane)} if self._plane else {})

    def _simulated_trace(self, runs: int | None) -> dict[str, xr.Dataset]:
        return simulated_trace(self._span, self._simulated, runs)

    @cached_property
    def _branches(self) -> xr.Dataset:
        diagram, nodes = self._diagram, [node for _, node in self._rows]
        events = {event.node: k for k, seen in enumerate(diagram.events, 1) for event in seen}
        leading = np.array([node.reading.leading for node in nodes], dtype=complex)
        columns = {
            "branch": np.array([number for number, _ in self._rows], dtype=int),
            "parameter": np.array([self._axis.value(node.share) for node in nodes]),
            "station": np.isin([node.share for node in nodes], self._stations),
            "event": np.array([events.get(node, 0) for node in nodes], dtype=int),
            "stability": np.array(self._stability, dtype=str),
            "leading_real": leading.real,
            "leading_imaginary": np.abs(leading.imag),
            "residual": np.array([diagram.residuals[node] for node in nodes]),
        }
        ends = np.reshape([branch.ends for branch in diagram.branches], (-1, 2)).astype(str)
        dataset = self._appraised([node.share for node in nodes], self._policies(nodes), "row")
        return (
            dataset.assign(
                {name: ("row", column) for name, column in columns.items()} | self._marks(dataset)
            )
            .assign(
                ends=(("number", "side"), ends),
                unfollowed=(
                    "unfollowed_at",
                    np.array([*map(self._axis.value, diagram.unfollowed)], dtype=float),
                ),
            )
            .assign_coords(number=np.arange(1, len(ends) + 1))
            .assign_attrs(
                self._span.about(self._axis),
                range=self._axis.range,
                searches=diagram.searched,
                trace_in_doubt=int(diagram.in_doubt),
            )
        )

    @cached_property
    def _stability(self) -> list[Stability]:
        """[row]. Where an eigenvalue crosses zero, rounding must not give a verdict."""
        smooth = {
            event.node
            for seen in self._diagram.events
            for event in seen
            if event.kind != Kind.BOUNDARY
        }
        return [
            Stability.NON_HYPERBOLIC
            if node in smooth and abs(node.reading.relative_leading.real) < 1e-3
            else node.reading.stability
            for _, node in self._rows
        ]

    def _policies(self, nodes: list[Node]) -> Array:
        points = [self._span.at(node.share).system.polish(node.root[None])[0] for node in nodes]
        return np.reshape(points, (-1, *self._span.at(0.0).evaluator.model.shape))

    def _appraised(self, shares: list[float], policy: Array, axis: str) -> xr.Dataset:
        """Each policy's outcomes in its own game. Where that is no market, profit gain is NaN."""
        columns: dict[str, Any] = {}
        for share in dict.fromkeys(shares):
            evaluator, rows = self._span.at(share).evaluator, np.equal(shares, share)
            rows &= np.isfinite(policy).all(axis=tuple(range(1, policy.ndim)))
            for name, outcome in evaluator.outcomes(policy[rows]).items():
                columns.setdefault(name, np.full((len(policy), *outcome.shape[1:]), np.nan))[
                    rows
                ] = outcome
            if evaluator.benchmarks:
                nash = columns.setdefault("static_nash", np.zeros(len(policy), dtype=bool))
                nash[rows] = evaluator.is_static_nash(policy[rows])
        evaluator = self._span.at(0.0).evaluator
        variables = {
            name: ((axis, *AXES.get(name, ())), column) for name, column in columns.items()
        }
        blank = evaluator.blank().drop_vars(["lower", "upper"], errors="ignore")
        return blank.assign(variables | {"policy": ((axis, *evaluator.axes), policy)})

    def _marks(self, dataset: xr.Dataset) -> dict[str, Any]:
        """The marks of the best rest points, only at stations, where every branch has a row."""
        outcomes = {str(name): variable.values for name, variable in dataset.items()}
        found: dict[str, Any] = {}
        for share in self._stations.tolist():
            evaluator, rows = self._span.at(share).evaluator, self._by_share.get(share)
            if rows and evaluator.benchmarks:
                here = {name: outcome[rows] for name, outcome in outcomes.items()}
                for name, mark in marks(
                    evaluator, here, [self._stability[k] for k in rows]
                ).items():
                    found.setdefault(name, np.zeros(len(self._rows), dtype=bool))[rows] = mark
        return {name: ("row", mark) for name, mark in found.items()}

    def _events(self) -> xr.Dataset:
        diagram = self._diagram
        events = [seen[0] for seen in diagram.events]
        numbers = np.arange(1, len(diagram.branches) + 1)
        on = [[branch.meets(seen) for branch in diagram.branches] for seen in diagram.events]
        columns = {
            "kind": np.array([event.kind for event in events], dtype=str),
            "parameter": np.array(
                [self._axis.value(event.node.share) for event in events], dtype=float
            ),
            "cause": np.array([event.cause for event in events], dtype=str),
            "multiplicity": np.array([event.multiplicity for event in events], dtype=int),
            "frequency": np.array([event.frequency for event in events], dtype=float),
            "timescale": np.array([event.level + 1 for event in events], dtype=int),
        }
        nodes = [event.node for event in events]
        return (
            self._appraised([node.share for node in nodes], self._policies(nodes), "event")
            .assign({name: ("event", column) for name, column in columns.items()})
            .assign(
                on_branch=(
                    ("event", "number"),
                    np.reshape(on, (len(on), len(numbers))).astype(bool),
                )
            )
            .assign_coords(event=np.arange(1, len(events) + 1), number=numbers)
        )

    def _cycles(self) -> dict[str, xr.Dataset]:
        """The cycles at some stations, if the rest points there suggest one.

        For Q-learners in a game with several states, following paths at each would take minutes.
        """
        if self._study.has_q_learner and len(self._study.model.states) > 1:
            return {}
        parts, shares = [], sorted({*_STATIONS[[*_CYCLED]].tolist(), *self._own_share})
        with progress_bar("Looking for cycles") as progress:
            for done, share in enumerate(shares, start=1):
                verdicts = [self._rows[k][1].reading for k in self._by_share.get(share, ())]
                if may_cycle(verdicts) and (at := self._span.at(share)).cycles:
                    part = describe_cycles(at.evaluator, at.cycles)
                    part["parameter"] = "cycle", [self._axis.value(share)] * len(at.cycles)
                    part = part.assign_coords(multiplier=np.arange(part.sizes["multiplier"]))
                    parts.append(part.drop_vars(["lower", "upper", "cycle"], errors="ignore"))
                progress(done / len(shares))
        if not parts:
            return {}
        joined = xr.concat(parts, "cycle", "all", "minimal", "override", join="outer")
        return {"traced_cycles": joined.drop_vars("multiplier")}

    @property
    def _runs(self) -> int:
        return self._axis.runs or min(_RUNS, self._study.simulation.runs)

    def simulators(self, executor: Executor) -> dict[float, Simulator]:
        if self._study.has_q_learner:
            return {}
        runs = {"simulation.runs": self._runs}
        with inside("trace"):
            return {
                share: Simulator(self._span.variants.at(self._span.changes(share) | runs), executor)
                for share in self._simulated
            }

    def runs(self, simulators: dict[float, Simulator]) -> dict[str, xr.Dataset]:
        """Where runs end at some stations, and the nearest row of `branches` to each.

        Of Q-learners' runs only the means are kept, unless those are the trace itself.
        """
        if self._study.has_q_learner:
            return self._simulated_trace(self._runs) if self._follows_rest_points else {}
        shares, finals, nearest, gaps = [], [], [], []
        for share, simulator in simulators.items():
            final, rows = simulator.outcomes(), self._by_share.get(share, [])
            points = self._branches["policy"].values[rows].reshape(1, len(rows), final[0].size)
            apart = np.abs(final.reshape(len(final), 1, -1) - points)
            apart = (apart / width(self._span.at(share).system.fields[0])).max(axis=2)
            apart = np.column_stack([np.nan_to_num(apart, nan=np.inf), np.full(len(final), 2.0)])
            shares += [share] * len(final)
            finals.append(final)
            nearest += np.array([*rows, -1])[apart.argmin(axis=1)].tolist()
            gaps += apart.min(axis=1).tolist()
        if not finals:
            return {}
        row = np.array(nearest)
        return {
            "traced_runs": self._appraised(shares, np.concatenate(finals), "run").assign(
                parameter=("run", [*map(self._axis.value, shares)]),
                branch=("run", np.append(self._branches["branch"], 0)[row]),
                stability=("run", np.append(self._branches["stability"], "")[row]),
                distance=("run", np.where(row < 0, np.nan, gaps)),
            )
        }
