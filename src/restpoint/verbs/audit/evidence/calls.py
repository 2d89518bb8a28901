"""The calls of the pricing functions: each distinct input, its answers so far, and the budget."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from restpoint.core.arrays import Array, Indexes
from restpoint.core.errors import InputError
from restpoint.core.files import reading, writing
from restpoint.core.seals import is_taken
from restpoint.games.tabular.repeated import RepeatedGame
from restpoint.verbs.audit.evidence.functions import PricingFunction

BUDGET = 20_000
_MOST_ANSWER_BYTES = 500_000_000


class Calls:
    """States in which a function would get the same input share its answers.

    With a `file`, each answer is added to it at once, and those already there are not asked again.
    """

    def __init__(
        self,
        functions: Sequence[PricingFunction],
        model: RepeatedGame,
        unit_costs: Array | None,
        budget: int,
        file: Path | None,
    ) -> None:
        self.functions, self._model, self.left, self._file = functions, model, budget, file
        self.progress: Callable[[], None] = lambda: None
        self._tables = [_inputs(model, firm, own, unit_costs) for firm, own in enumerate(functions)]
        self.inputs = np.full(model.moves.shape, -1)  # [firm, state]: the number of its input
        self._examples: list[tuple[int, int]] = []  # [input]: a firm and a state that have it
        calls = [own.call for own in functions]
        for first in sorted({calls.index(own) for own in calls}):
            self._number([firm for firm, own in enumerate(calls) if calls.index(own) == first])
        self.counts = np.zeros(len(self._examples), dtype=np.intp)  # [input]: of its answers
        self.asked: list[int] = []  # [answer]: its input
        self.prices: list[float] = []  # [answer]
        self.reused = 0
        saved = _saved_answers(file, functions) if file else {}
        numbers = range(len(self.counts) if saved else 0)
        self._saved = {k: saved.get(json.dumps(self._record(k)), []) for k in numbers}

    def _number(self, firms: list[int]) -> None:
        """Numbers the distinct inputs of the firms that share one function."""
        sharers, states = np.nonzero(self._model.moves[firms])
        owners = np.array(firms)[sharers]
        rows = np.vstack([self._input_rows(firm)[self._model.moves[firm]] for firm in firms])
        _, firsts, numbers = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        self.inputs[owners, states] = len(self._examples) + numbers
        self._examples += zip(owners[firsts].tolist(), states[firsts].tolist(), strict=True)

    def _input_rows(self, firm: int) -> Array:
        """[state, number]: equal rows are equal inputs. A firm's number stands for its grid."""
        tables, count = self._tables[firm], self._model.state_count
        columns = [own.reshape(count, -1) for name, own in tables.items() if name != "grid"]
        return np.column_stack([np.full(count, firm if "grid" in tables else 0), *columns])

    def of_states(self, states: Iterable[int]) -> Indexes:
        """The inputs of all firms in these states."""
        inputs = self.inputs[:, sorted(states)].T.ravel()
        return np.asarray(pd.unique(inputs[inputs >= 0]))

    def shortfall(self, inputs: Indexes, times: int) -> int:
        """The calls that it takes for each of these inputs to have so many answers."""
        saved = [len(self._saved.get(number, ())) for number in inputs.tolist()]
        return int((times - self.counts[inputs] - saved).clip(0).sum())

    def ask(self, inputs: Indexes, times: int) -> bool:
        """Gets so many answers for each input, evenly, within the budget. True if it got any."""
        before = len(self.asked)
        for level in range(int(self.counts[inputs].min(initial=times)) + 1, times + 1):
            for number in inputs[self.counts[inputs] < level].tolist():
                self._ask(number)
        return len(self.asked) > before

    def described(self, number: int) -> tuple[PricingFunction, dict[str, Any]]:
        firm, state = self._examples[number]
        given = {name: _as_tuples(own[state].tolist()) for name, own in self._tables[firm].items()}
        return self.functions[firm], given

    def _record(self, number: int) -> dict[str, Any]:
        function, given = self.described(number)
        return {"function": function.name, "source": function.source, "input": given}

    def _ask(self, number: int) -> None:
        if saved := self._saved.get(number):
            price, self.reused = saved.pop(0), self.reused + 1
        elif self.left:
            function, given = self.described(number)
            price, self.left = function.answer(given), self.left - 1
            if self._file:
                with writing(self._file), self._file.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(self._record(number) | {"price": price}) + "\n")
        else:
            return
        self.counts[number] += 1
        self.asked.append(number)
        self.prices.append(price)
        self.progress()

    @property
    def is_random(self) -> bool:
        """Whether some input has had two different answers."""
        by_input = pd.Series(self.prices, dtype=float).groupby(self.asked)
        return bool((by_input.max() - by_input.min() > 1e-9 * by_input.max().abs()).any())

    def dataset(self) -> xr.Dataset:
        """The dataset `calls`, with every answer in the order in which it came."""
        distinct, places = np.unique(np.array(self.asked, dtype=np.intp), return_inverse=True)
        described = [*map(self.described, distinct.tolist())]
        variables = {
            "function": np.array([own.name for own, _ in described], dtype=str)[places],
            "input": np.array([json.dumps(given) for _, given in described], dtype=str)[places],
            "price": np.array(self.prices),
        }
        axis = {"call": np.arange(1, len(places) + 1)}
        return xr.Dataset({name: ("call", own) for name, own in variables.items()}, axis)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _inputs(
    model: RepeatedGame, firm: int, function: PricingFunction, unit_costs: Array | None
) -> dict[str, NDArray[Any]]:
    """[state, ...]: each input that the function takes."""
    ages, count = range(model.space.depth)[::-1], model.state_count
    history = np.stack([model.levels[0][model.space.signal(age)] for age in ages], axis=1)
    prices, grid = history[:, -1], model.action_values(firm)
    rivals = np.delete(prices, firm, axis=1)
    if function.own_first:
        history = np.dstack([history[..., firm], np.delete(history, firm, axis=2)])
    inputs = {
        "own": prices[:, firm],
        "rival": rivals.min(axis=1),
        "rival_mean": rivals.mean(axis=1),
        "rivals": rivals,
        "prices": history[:, -1],
        "history": history,
        "firm": np.full(count, firm),
        "grid": np.broadcast_to(grid, (count, len(grid))),
    }
    if unit_costs is not None:
        shocks = np.zeros(count) if model.cost_shocks is None else model.cost_shocks[:, firm]
        inputs["cost"] = unit_costs[firm] + shocks
    elif "cost" in function.parameters.values():
        raise InputError(function.name, 'has a parameter "cost", and this market has no `costs`.')
    return {name: inputs[name] for name in function.parameters.values()}


def _saved_answers(path: Path, functions: Sequence[PricingFunction]) -> dict[str, list[float]]:
    """By the JSON of a function and an input. It also shows that the file can be written."""
    found: dict[str, list[float]] = {}
    if is_taken(path):
        with reading(path, _MOST_ANSWER_BYTES, "a file of answers"):
            lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        sources = {own.name: own.source for own in functions}
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line if line.endswith("\n") else "")
                price, name, source = (
                    float(record.pop("price")),
                    record["function"],
                    record["source"],
                )
            except ValueError, TypeError, KeyError, AttributeError:
                problem = f"line {number} is not an answer that restpoint wrote."
                raise InputError(str(path), f"{problem} Remove it, or name another file.") from None
            if sources.get(name, source) != source:
                problem = f"holds answers from another version of {name}."
                raise InputError(str(path), f"{problem} Name another file.")
            found.setdefault(json.dumps(record), []).append(price)
    with writing(path):
        path.touch()
    return found
