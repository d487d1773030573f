"""The one way from the pieces that a reader found to a checked network."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, product
from typing import NamedTuple

import numpy as np

from beliefnet.errors import BeliefnetError, FormatError, InvalidModel
from beliefnet.labels import describe, find_state, suggest
from beliefnet.model.node import Node
from beliefnet.model.rows import MOST_PARENTS, ParentStates, missing_row
from beliefnet.model.table import Values
from beliefnet.network import Network

MOST_CELLS = 2**25  # in all the tables of a file


@dataclass(slots=True)
class Variable:
    """`at` is a place in the file, in whatever unit the reader's `error` takes."""

    name: str
    at: int
    states: Sequence[str] = ()
    title: str | None = None
    description: str | None = None
    position: tuple[float, float] | None = None


class Rows(NamedTuple):
    """Keyed rows that follow each other, and that are equally long."""

    keys: list[tuple[str, ...]]
    numbers: list[str]
    at: int
    text: str = ""  # their source from `at` on, if they are several: each ends with a semicolon

    def place_of(self, row: int) -> int:
        return self.at + len(";".join(self.text.split(";")[: row + 1]))


@dataclass(slots=True)
class Distribution:
    """A variable's table as the file has it: whole, or as keyed rows and perhaps a default row."""

    name: str
    at: int
    parents: Sequence[str]
    whole: Sequence[str] | None = None
    child_slowest: bool = False  # whether `whole` has the child's axis first, not last
    rows: list[Rows] = field(default_factory=list)
    default: Sequence[str] | None = None


class Draft:
    """What has been read so far. `error` makes an error that tells a place in the file."""

    def __init__(self, error: Callable[[str, int], FormatError]) -> None:
        self.name: str | None = None
        self._error = error
        self._variables: dict[str, Variable] = {}
        self._distributions: dict[str, Distribution] = {}
        self._cells = 0

    def declare(self, variable: Variable) -> None:
        if self._variables.setdefault(variable.name, variable) is not variable:
            raise self._error(f"The variable {variable.name!r} is declared twice.", variable.at)

    def define(self, table: Distribution) -> None:
        if self._distributions.setdefault(table.name, table) is not table:
            raise self._error(f"The table of {table.name!r} is given twice.", table.at)

    def network(self) -> Network:
        for table in self._distributions.values():
            for name in (table.name, *table.parents):
                if name not in self._variables:
                    hint = suggest(name, self._variables, "variables")
                    raise self._error(f"The variable {name!r} is not declared. {hint}", table.at)
        if not self._variables:
            raise self._error("The file declares no variable.", 0)
        nodes = [self._node(variable) for variable in self._variables.values()]
        try:
            return Network(nodes, name=self.name)
        except InvalidModel as error:
            raise self._error(str(error), 0) from error

    def _node(self, variable: Variable) -> Node:
        name, table = variable.name, self._distributions.get(variable.name)
        if table is None or not (table.rows or table.whole or table.default):
            raise self._error(f"The variable {name!r} has no table.", (table or variable).at)
        labels = tuple([tuple(self._variables[parent].states) for parent in table.parents])
        try:
            return Node(
                name,
                variable.states,
                self._array(table, labels, len(variable.states)),
                table.parents,
                parent_states=labels,
                title=variable.title,
                description=variable.description,
                position=variable.position,
            )
        except InvalidModel as error:
            raise self._error(str(error), table.at) from error

    def _array(self, table: Distribution, labels: ParentStates, size: int) -> Values:
        """The table with a row for each combination of the parents' states."""
        rows = math.prod(map(len, labels[: MOST_PARENTS + 1]))
        self._cells += rows * size
        if self._cells > MOST_CELLS:
            raise InvalidModel(
                f"With {table.name!r}, the tables pass the limit of {MOST_CELLS:,} cells."
            )
        if table.whole is None:
            return self._from_rows(table, labels, rows, size)
        if table.rows:
            raise InvalidModel(f"{table.name!r} has both a whole table and single rows. Keep one.")
        numbers = self._numbers(table.whole, rows * size, f"The table of {table.name!r}", table.at)
        return numbers.reshape(size, rows).T if table.child_slowest else numbers.reshape(rows, size)

    def _from_rows(self, table: Distribution, labels: ParentStates, rows: int, size: int) -> Values:
        # Looking whole keys up is quickest, but is worth its memory only if most rows are listed.
        is_full = rows <= sum([len(run.keys) for run in table.rows])
        known = dict(zip(product(*labels), count(), strict=False)) if is_full else {}
        places: list[int] = []
        texts: list[str] = []
        for run in table.rows:
            try:
                places += [known[key] for key in run.keys]
            except KeyError:
                places += [self._place(table, labels, run, i) for i in range(len(run.keys))]
            texts += run.numbers
            if len(run.numbers) != size * len(run.keys):
                self._blame_row(table, size)
        taken = set(places)
        if len(taken) < len(places):
            self._blame_repeat(table, places)
        if table.default is None and len(taken) < rows:
            absent = next(key for place, key in enumerate(product(*labels)) if place not in taken)
            raise missing_row(table.name, tuple(table.parents), absent)

        array = np.empty((rows, size))
        if table.default is not None:
            what = f"The default row of {table.name!r}"
            array[:] = self._numbers(table.default, size, what, table.at)
        try:
            array[places] = self._numbers(texts, len(texts), "", table.at).reshape(-1, size)
        except FormatError:
            self._blame_row(table, size)
        return array

    def _blame_row(self, table: Distribution, size: int) -> None:
        """Go through the rows one by one, to name the first that is not `size` numbers."""
        for run in table.rows:
            width = len(run.numbers) // len(run.keys)
            for i, key in enumerate(run.keys):
                if fault := _fault(run.numbers[i * width : (i + 1) * width], size):
                    raise self._error(f"{_row_name(table, key)} {fault}", run.place_of(i))

    def _blame_repeat(self, table: Distribution, places: list[int]) -> None:
        seen: set[int] = set()
        rows = ((run, i) for run in table.rows for i in range(len(run.keys)))
        for place, (run, i) in zip(places, rows, strict=True):
            if place in seen:
                raise self._error(
                    f"{_row_name(table, run.keys[i])} is given twice.", run.place_of(i)
                )
            seen.add(place)

    def _place(self, table: Distribution, labels: ParentStates, run: Rows, row: int) -> int:
        key, place = run.keys[row], 0
        try:
            if len(key) != len(labels):
                raise InvalidModel(f"A row names {len(key)} states for {len(labels)} parents.")
            for parent, states, state in zip(table.parents, labels, key, strict=True):
                place = place * len(states) + find_state(parent, states, state)
        except BeliefnetError as error:
            message = f"In the table of {table.name!r}: {error}"
            raise self._error(message, run.place_of(row)) from None
        return place

    def _numbers(self, texts: Sequence[str], size: int, what: str, at: int) -> Values:
        if len(texts) == size:
            with suppress(ValueError):
                return np.fromiter(map(float, texts), np.float64, size)
        raise self._error(f"{what} {_fault(texts, size)}", at)


def _fault(texts: Sequence[str], size: int) -> str | None:
    """The end of a sentence on why these are not `size` numbers."""
    try:
        numbers = list(map(float, texts))
    except ValueError as error:
        return f"holds something that is no number ({str(error)[:80]})."
    if len(numbers) == size:
        return None
    hint = " Decimals take a point, not a comma." * (size < len(numbers) and max(numbers) > 1)
    return f"has {len(numbers)} numbers, but needs {size}.{hint}"


def _row_name(table: Distribution, key: tuple[str, ...]) -> str:
    return f"The row of {table.name!r} for {describe(table.parents, key)}"
