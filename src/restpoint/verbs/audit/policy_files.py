"""Reads a table of policies, in the layout in which results export them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from restpoint.core import sheets
from restpoint.core.arrays import Indexes
from restpoint.core.errors import InputError, suggest
from restpoint.results.policies import PolicyLayout, plain_heading, policy_layout_of

_GUARD = re.compile(r"^'(?=[-=+@])")  # exported CSV has it before text that starts like a formula


class Policies(NamedTuple):
    policy: Any  # [run, player, ...]
    starts: Indexes  # [run]: the state that play starts in, or -1
    names: list[str]  # of the runs


def read_policies(path: Path, forms: list[xr.Dataset]) -> Policies:
    """The file's header says in which of the forms it is."""
    headings = [{*map(plain_heading, policy_layout_of(form).columns)} for form in forms]

    def forms_of(cells: list[str]) -> list[xr.Dataset]:
        given = {*map(plain_heading, cells)}
        return [form for form, own in zip(forms, headings, strict=True) if own & given]

    try:
        sheet = sheets.from_file(path, "a policy file", lambda cells: bool(forms_of(cells)))
        form = forms_of(sheet.rows[0][1])[0] if sheet.rows else forms[0]
        return _Table(sheet, policy_layout_of(form), form).policies()
    except InputError as error:
        raise error if error.field == str(path) else InputError(str(path), str(error)) from None


class _Table:
    def __init__(self, sheet: sheets.Sheet, layout: PolicyLayout, axes: xr.Dataset) -> None:
        self._layout, self._axes = layout, axes
        needed = [*layout.keys, *layout.columns]
        if len(sheet.rows) < 2:
            raise InputError("", f"has no rows under the header run,{','.join(needed)}.")
        (_, header), *rows = sheet.rows
        known = {plain_heading(name): name for name in ("run", "start", *needed)}
        self._lines = np.array([line for line, _ in rows])
        cells = (
            pd.DataFrame([row for _, row in rows], dtype=object)
            .reindex(columns=range(max(len(row) for _, row in sheet.rows)))
            .fillna("")
        )
        self._cells: dict[str, pd.Series[Any]] = {}
        for position, column in cells.items():
            heading = header[int(str(position))] if int(str(position)) < len(header) else ""
            # Row numbers, as pandas writes them, and notes. Other numbers may be of another market.
            is_note = not column.str.fullmatch(r"[-+.,\d]+").all()
            if plain_heading(heading) not in known and (is_note or (position == 0 and not heading)):
                continue
            if plain_heading(heading) not in known or known[plain_heading(heading)] in self._cells:
                problem = (
                    "is repeated."
                    if plain_heading(heading) in known
                    else f"is not of this market. {suggest(heading, known.values())}"
                )
                raise InputError("column", problem, heading)
            self._cells[known[plain_heading(heading)]] = column
        if missing := [name for name in needed if name not in self._cells]:
            raise InputError(
                "", f"lacks the column {missing[0]}. This market needs {', '.join(needed)}."
            )
        self._numbers = sheets.Numbers(
            sheet, (text for name in layout.columns for text in self._cells[name].unique())
        )

    def _refuse(self, name: str, faulty: Any, problem: str) -> None:
        if len(rows := np.flatnonzero(faulty)):
            raise InputError(
                f"line {self._lines[rows[0]]}, {name}", problem, self._cells[name].iloc[rows[0]]
            )

    def _read(self, name: str) -> Any:
        codes, texts = pd.factorize(self._cells[name])
        lines = self._lines[np.unique(codes, return_index=True)[1]]
        values = [
            self._numbers.read(f"line {k}, {name}", text)
            for k, text in zip(lines, texts, strict=True)
        ]
        return np.array(values)[codes]

    def _indexes(self, name: str, lowest: int, highest: int) -> Any:
        found = self._read(name)
        fix = f"Give a position from {lowest} to {highest}, not the value there."
        self._refuse(
            name,
            (found != found.round()) | (found < lowest) | (found > highest),
            f"is out of range. {fix}",
        )
        return found.astype(np.int64)

    def _rows(self) -> Indexes:
        """Which entry of a policy each line gives."""
        keys, found = self._layout.keys, {}
        for name, known in keys.items():
            if known.dtype.kind == "i":
                found[name] = self._indexes(str(name), known.min(), known.max())
            else:
                spelt = {plain_heading(label): label for label in known} | {
                    label: label for label in known
                }
                found[name] = self._cells[str(name)].map(
                    lambda text, spelt=spelt: spelt.get(text, spelt.get(plain_heading(text)))
                )
                self._refuse(
                    str(name),
                    found[name].isna(),
                    f"is unknown. Choose from: {', '.join(known.unique()[:12])}.",
                )
        if not found:
            return np.zeros(len(self._lines), dtype=np.intp)
        return np.asarray(
            pd.MultiIndex.from_frame(keys).get_indexer(
                pd.MultiIndex.from_frame(pd.DataFrame(found))
            )
        )

    def policies(self) -> Policies:
        keys, columns = self._layout
        if "run" in self._cells:
            self._refuse("run", self._cells["run"] == "", "is blank. Name the run on every line.")
        runs, names = pd.factorize(self._cells.get("run", pd.Series(["1"] * len(self._lines))))
        places = runs * len(keys) + self._rows()
        if (again := pd.Series(places).duplicated()).any():
            raise InputError(
                f"line {self._lines[again][0]}", "repeats a state of its run. Give each once."
            )
        if len(places) < len(names) * len(keys):
            run = int((np.bincount(runs) < len(keys)).argmax())
            row = np.setdiff1d(np.arange(len(keys)), places[runs == run] % len(keys))[0]
            state = ", ".join(f"{name} = {value}" for name, value in keys.iloc[row].items())
            raise InputError(
                f"run {names[run]}", f"has no line for {state}. Give all {len(keys):,}."
            )
        on_grid, starts = "grid" in self._axes.coords, np.full(len(names), -1)
        values = [
            self._indexes(column, 0, self._axes.sizes["action"] - 1)
            if on_grid
            else self._read(column)
            for column in columns
        ]
        policy = (
            np.array(values)[:, places.argsort()]
            .reshape(len(columns), len(names), -1)
            .swapaxes(0, 1)
        )
        if "start" in self._cells:
            self._cells["start"] = self._cells["start"].replace("", "0")
            states = self._axes.sizes["state"]
            hidden = self._axes["grid"].attrs["state_count"] if on_grid else 0
            marks = self._indexes("start", 0, max(len(columns), -(-hidden // states)))
            self._refuse(
                "start",
                (marks > 0) & pd.Series(np.where(marks, runs, -1)).duplicated(),
                "is its run's second. Mark one.",
            )
            marked = places % len(keys) // (len(keys) // states) + (marks - 1) * states
            starts[runs[marks > 0]] = marked[marks > 0]
        policy = policy.reshape(-1, *policy_sizes(self._axes).values())
        return Policies(policy, starts, [_GUARD.sub("", name) for name in names])


def policy_sizes(form: xr.Dataset) -> dict[str, int]:
    """The axes of one run's policies in this form, with their lengths."""
    return {
        name: form.sizes[name] for name in ("player", "state", "action") if name in form.indexes
    }
