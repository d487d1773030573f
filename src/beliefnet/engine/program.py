"""Spell a plan out, cell by cell, as a program that many rows run side by side.

A *slot* holds one number for each row. There is a slot for each cell of a message, for each state
of a variable that is wanted or has a column with gaps, and for each cell of a table that a column
without gaps cuts. All other tables are the same for every row: they are multiplied into one
coefficient for each cell, and cells where that is zero are left out.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from beliefnet.engine.arrays import Floats, Ints, Model, Record, Records, family_of, ints, size_of
from beliefnet.engine.passes import LOWEST_FLOOR
from beliefnet.engine.plan import MESSAGE, STATES, TABLE, Plan

ONES, SPARE = 0, 1  # the first three slots: all ones, and two spare ones


def _records(*fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64 if name == "floor" else np.int64) for name in fields])


# `first_slot` and `end_slot` bound its message. Each cell has `width` items in `operands`: its slot
# in that message, then those to multiply, of which the first `writes` are on the way to a target.
STEP = _records(
    "first_cell", "end_cell", "first_operand", "width", "writes",
    "first_slot", "end_slot", "parent", "floor",
)  # fmt: skip
STATE_SLOTS = _records("first_slot", "end_slot", "column", "output")  # -1 for no column or output
CUT_TABLE = _records("first_slot", "end_slot", "first_cut", "end_cut")


class Program(NamedTuple):
    steps: Records
    operands: Ints
    coefficients: Floats
    states: Records
    cut_tables: Records
    cuts: Ints  # pairs: a column, and its stride in the table
    cell_of_slot: Ints  # for a cut table's slot: its cell where all those columns are 0
    may_underflow: bool


class _Builder:
    def __init__(
        self, model: Model, full: Mapping[int, int], gapped: Mapping[int, int], wanted: list[int]
    ) -> None:
        self.model, self.full, self.gapped = model, full, gapped
        self.outputs = {v: i for i, v in enumerate(wanted)}
        self.cells_of_slots, self.slots = [ints([0, 0, 0])], 3
        self.states: list[tuple[int, ...]] = []
        self.cut_tables: list[tuple[int, ...]] = []
        self.cuts: list[int] = []

    def reserve(self, cells: Ints) -> int:
        self.cells_of_slots.append(cells)
        self.slots += len(cells)
        return self.slots - len(cells)

    def state_slots(self, v: int, codes: Ints) -> Ints:
        first = self.reserve(np.zeros(size_of(self.model, v), np.int64))
        self.states.append((first, self.slots, self.gapped.get(v, -1), self.outputs.get(v, -1)))
        return codes + (first - int(self.model.state_start[v]))

    def cut_slots(self, v: int, cells: Ints) -> Ints | None:
        """`None` if no column cuts the table."""
        first_cut, stride = len(self.cuts), 1
        for member in family_of(self.model, v)[::-1].tolist():
            if member in self.full:
                self.cuts += self.full[member], stride
            stride *= size_of(self.model, member)
        if len(self.cuts) == first_cut:
            return None
        distinct, which = np.unique(cells, return_inverse=True)
        first = self.reserve(distinct)
        self.cut_tables.append((first, self.slots, first_cut, len(self.cuts)))
        return which + first


def spell_out(
    model: Model, plan: Plan, full: Mapping[int, int], gapped: Mapping[int, int], wanted: list[int]
) -> Program:
    """`full` and `gapped` give the column of each variable that has one without or with gaps."""
    builder = _Builder(model, full, gapped, wanted)
    steps = np.zeros(len(plan.steps), STEP)
    steps["parent"] = -1
    operands, coefficients = [ints([])], [np.zeros(0)]
    cell = at = 0
    for s, step in enumerate(plan.steps):
        own, *links = plan.links[step["first_link"] : step["end_link"]]
        coefficient, floor = np.ones(step["tile"] * step["tiles"]), 1.0
        leading: list[Ints] = []
        others: list[Ints] = []
        for link in links:
            kind, owner = int(link["kind"]), int(link["owner"])
            if kind == MESSAGE:
                child, cells = steps[owner], _cells(plan, step, link)
                child["parent"] = s
                slots = cells + (child["first_slot"] - plan.steps[owner]["first_cell"])
                (leading if child["writes"] else others).append(slots)
            elif kind == STATES and (owner in builder.outputs or owner in gapped):
                slots = builder.state_slots(owner, _cells(plan, step, link))
                (leading if owner in builder.outputs else others).append(slots)
            elif kind == TABLE:
                floor, cells = floor * model.floor[owner], _cells(plan, step, link)
                if (cut := builder.cut_slots(owner, cells)) is None:
                    coefficient *= model.tables[cells]
                else:
                    others.append(cut)
        first = builder.reserve(np.zeros(step["end_cell"] - step["first_cell"], np.int64))
        columns = [_cells(plan, step, own) + (first - step["first_cell"]), *leading, *others]
        while len(columns) < 4 or len(columns) % 2:  # the kernel takes three, then two at a time
            columns.append(np.full(len(coefficient), ONES))
        kept = np.flatnonzero(coefficient)
        operands.append(np.stack(columns, 1)[kept].ravel())
        coefficients.append(coefficient[kept])
        steps[s] = (
            cell,
            cell + len(kept),
            at,
            len(columns),
            len(leading),
            first,
            builder.slots,
            -1,
            floor,
        )
        cell, at = cell + len(kept), at + len(operands[-1])
    return Program(
        steps,
        np.concatenate(operands),
        np.concatenate(coefficients),
        np.array(builder.states, STATE_SLOTS),
        np.array(builder.cut_tables, CUT_TABLE),
        ints(builder.cuts),
        np.concatenate(builder.cells_of_slots),
        math.prod(steps["floor"].tolist()) < LOWEST_FLOOR,
    )


def _cells(plan: Plan, step: Record, link: Record) -> Ints:
    """The operand's cell for each of the step's."""
    outer = plan.offsets[link["outer"] : link["outer"] + step["tiles"]]
    inner = plan.offsets[link["inner"] : link["inner"] + step["tile"] // link["run"]]
    within = np.arange(link["run"]) * link["stride"]
    return np.ravel(outer[:, None, None] + inner[:, None] + within)
