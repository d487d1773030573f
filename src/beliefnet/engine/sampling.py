"""Exact samples. Each variable is drawn from a table, given some that were drawn before it.

Without evidence those are the network's own tables. With evidence, the variables that it bears on
come first, from the posteriors that a pass down leaves in the tiles. So nothing is rejected.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beliefnet.engine import jit
from beliefnet.engine.arrays import Floats, Ints, Model, Question, family_of, ints
from beliefnet.engine.budget import Cost
from beliefnet.engine.engine import NOTHING, Engine
from beliefnet.engine.jit import Kernel, entry, unsigned
from beliefnet.engine.jobs import LONG_SEARCH_NS, SEARCH_SHARE
from beliefnet.engine.passes import operands, propagate
from beliefnet.engine.plan import lay_out
from beliefnet.engine.scratch import mine
from beliefnet.engine.solve import Limits, solve

States = NDArray[np.signedinteger[Any]]  # by variable, then by row
_FEW_DRAWS, _FEW_CELLS = 100_000, 300  # below these, plain Python is done before Numba has loaded


class _Draw(NamedTuple):
    variable: int
    given: Ints
    cumulative: Floats  # an axis for each of those, then its own


class Sampler:
    """Draws blocks of rows. A block depends only on the seed and on its number."""

    def __init__(self, engine: Engine, question: Question | None, budget: int) -> None:
        model = self._model = engine.model
        sizes = np.diff(model.state_start)
        self.dtype = np.int8 if sizes.max() < 128 else np.int32
        self.block = max(64, min(1 << 15, (1 << 24) // len(sizes)))
        self.log_probability = 0.0
        self._posterior: list[_Draw] = []
        self._states: dict[int, States] = {}  # the states left to each variable of those draws
        if question is not None:
            self._calibrate(question, budget)
        self._forward = [
            _draw(
                v,
                family[:-1],
                model.tables[slice(*model.table_start[v : v + 2])].reshape(sizes[family]),
            )
            for v in _parents_first(model)
            if v not in self._states and len(family := family_of(model, v))
        ]

    def _calibrate(self, question: Question, budget: int) -> None:
        model = self._model
        is_tiny = len(model.tables) < _FEW_CELLS
        with np.errstate(all="ignore"):
            limits = Limits(LONG_SEARCH_NS, SEARCH_SHARE, 0.0, 0.0)
            _, domains, tree, memory, _ = _chosen(solve, is_tiny)(
                model, question, limits, np.zeros(0), mine.scratch
            )
            cliques = tree.cliques[tree.cliques["host"] == np.arange(len(tree.cliques))]
            cells = 2 * tree.messages + cliques["cells"].sum()
            Cost(tree.time / 1e9, memory + 24 * cells, tree.largest, budget).require_fit()
            plan, scratch = (
                _chosen(lay_out, is_tiny)(model, NOTHING, domains, tree),
                np.empty(int(cells)),
            )
            everything = question._replace(wanted=np.flatnonzero(domains.used))
            answer, pulse = np.zeros(len(question.likelihood)), np.zeros(2, np.int64)
            self.log_probability = _chosen(propagate, is_tiny)(
                plan, *operands(model, everything), answer, scratch, pulse
            )
        if self.log_probability == -math.inf:
            return
        for v in everything.wanted.tolist():
            left = domains.states[model.state_start[v] :][: domains.sizes[v]]
            self._states[v] = left.astype(self.dtype)
        tiles = scratch[2 * int(tree.messages) :]
        for step, clique in zip(plan.steps[::-1], cliques[::-1], strict=True):
            axes = tree.axes[clique["first_axis"] : clique["end_axis"]]
            table = tiles[step["first_tile_cell"] :][: int(clique["cells"])].reshape(
                domains.sizes[axes]
            )
            for i in reversed(range(clique["summed"])):
                family = np.moveaxis(table.sum(tuple(range(i))), 0, -1)
                self._posterior.append(_draw(int(axes[i]), axes[i + 1 :], family))

    def draw(self, seed: int, number: int, rows: int) -> States:
        """The first rows of a block."""
        states = np.zeros((len(self._model.floor), rows), self.dtype)
        random = np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(seed, spawn_key=[number]))
        )
        is_tiny = states.size < _FEW_DRAWS and number == 0
        pick, uniforms, places = (
            _chosen(_pick, is_tiny),
            np.empty(rows),
            np.empty(rows, np.int64),
        )
        for draws in self._posterior, self._forward:
            for v, given, cumulative in draws:
                if cumulative.shape[-1] > 1:
                    random.random(out=uniforms)
                    pick(
                        states,
                        v,
                        given,
                        ints(cumulative.shape),
                        cumulative.reshape(-1),
                        uniforms,
                        places,
                    )
            if draws is self._posterior:
                for v, left in self._states.items():
                    states[v] = left[states[v]]
        return states


def _chosen(function: Kernel, is_tiny: bool) -> Kernel:
    return function if is_tiny and not jit.is_loaded() else jit.compiled(function)


def _draw(variable: int, given: Ints, table: Floats) -> _Draw:
    cumulative = np.ascontiguousarray(table.cumsum(-1))
    totals = cumulative[..., -1:].copy()
    cumulative /= np.where(totals > 0, totals, 1)  # so that no draw passes the last possible state
    return _Draw(variable, given.copy(), cumulative)


def _parents_first(model: Model) -> list[int]:
    waiting = (np.diff(model.family_start) - 1).tolist()
    order = [v for v, count in enumerate(waiting) if not count]
    for v in order:
        for child in model.children[model.child_start[v] : model.child_start[v + 1]].tolist():
            waiting[child] -= 1
            order += [child] * (not waiting[child])
    return order


@entry
def _pick(
    states: States,
    v: int,
    given: Ints,
    shape: Ints,
    cumulative: Floats,
    uniforms: Floats,
    places: Ints,
) -> None:
    rows, size = len(uniforms), shape[-1]
    for row in range(rows):
        places[unsigned(row)] = 0
    for i in range(len(given)):
        parent, factor = unsigned(given[i]), shape[i + 1]
        for row in range(rows):
            places[unsigned(row)] = (places[unsigned(row)] + states[parent, unsigned(row)]) * factor
    for row in range(rows):
        # A binary search without branches, which random numbers would always mispredict.
        first = at = places[unsigned(row)]
        left = size
        while left > 1:
            half = left // 2
            at += half * (cumulative[unsigned(at + half - 1)] <= uniforms[unsigned(row)])
            left -= half
        states[unsigned(v), unsigned(row)] = at - first
