"""The most probable states: a pass up that takes maxima, then a walk back down the steps.

The messages tell the worth of each choice exactly. So the next best assignment is a known one that
takes its next choice at a single step, and the k best need no further pass (after Nilsson, 1998).
"""

import heapq
import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from beliefnet.engine import jit
from beliefnet.engine.arrays import Floats, Ints, Model, Question, Record
from beliefnet.engine.budget import Budget
from beliefnet.engine.domains import Domains, weigh_states
from beliefnet.engine.jit import entry, inlined_kernel, kernel
from beliefnet.engine.jobs import QUICK_SEARCH_NS, SEARCH_SHARE, cost_of, refined
from beliefnet.engine.passes import operands, propagate
from beliefnet.engine.plan import MESSAGE, STATES, TABLE, Plan, lay_out
from beliefnet.engine.scratch import IN_LOGS, mine, scratch_for
from beliefnet.engine.slicing import Job
from beliefnet.engine.solve import Limits, solve
from beliefnet.engine.tiles import cell_of, log

_ONE_CALL_NS = 6e6
_TIE = 1e-12


class Assignment(NamedTuple):
    log: float  # of its probability together with the evidence
    codes: Ints  # by variable; only those of the maximised ones mean anything


def best_assignments(model: Model, question: Question, k: int, budget: Budget) -> list[Assignment]:
    """Up to `k` that are possible, the best first. The plan is fixed, so ties always fall alike."""
    is_tiny = len(model.tables) < jit.FEW_CELLS and k < 100

    def work(job: Job, domains: Domains, pulse: Ints) -> list[Assignment]:
        plan = jit.chosen(lay_out, is_tiny)(model, question.joint, domains, job.tree)
        scratch = scratch_for(int(plan.steps["end_cell"][-1]) if len(plan.steps) else 0, pulse)
        inputs = operands(model, question)
        top = jit.chosen(propagate, is_tiny)(plan, *inputs, np.zeros(0), *scratch)
        walks = _in_order(model, question, plan, scratch[0], bool(pulse[IN_LOGS]), top, is_tiny)
        return list(islice(walks, k))

    limits = Limits(QUICK_SEARCH_NS, SEARCH_SHARE / 2, 0.0, 0.0)
    with np.errstate(all="ignore"):
        outcome = jit.chosen(solve, is_tiny)(model, question, limits, np.zeros(0), mine.scratch)
        job = Job.of(question, outcome)
        if job.time < _ONE_CALL_NS and job.memory <= budget.memory:
            return work(job, job.domains, mine.scratch[1])
    from beliefnet.engine.workers import each_slice

    jobs, best = [refined(model, job, budget)], list[Assignment]()
    cost_of(jobs, budget).require_fit()
    for _, found in each_slice(model, jobs, budget, work):
        best = sorted(best + found, key=lambda each: -round(each.log, 10))[:k]
    return best


def _in_order(
    model: Model,
    question: Question,
    plan: Plan,
    messages: Floats,
    in_logs: bool,
    top: float,
    is_tiny: bool,
) -> Iterator[Assignment]:
    walk, serial, steps = jit.chosen(_walk, is_tiny), count(), len(plan.steps)
    sources = model.tables, model.state_start, question.observed, question.likelihood, messages
    # What is lost against the best, a tie-break, the ranks of a known walk, and the step to change.
    heap = [(0.0, 0, np.zeros(steps, np.int64), steps)] if top > -math.inf else []
    while heap:
        lost, _, ranks, changed = heapq.heappop(heap)
        ranks, losses, codes = ranks.copy(), np.full(steps, math.inf), model.state_start[:-1].copy()
        ranks[changed : changed + 1] += 1
        walk(plan, *sources, in_logs, ranks, losses, codes)
        yield Assignment(top - lost, codes)
        for s in np.flatnonzero(losses[: changed + 1] < math.inf).tolist():
            heapq.heappush(heap, (lost + losses[s], next(serial) + 1, ranks, s))


@entry
def _walk(
    plan: Plan,
    tables: Floats,
    state_start: Ints,
    observed: Ints,
    likelihood: Floats,
    messages: Floats,
    in_logs: bool,
    ranks: Ints,
    losses: Floats,
    codes: Ints,
) -> None:
    """Take the choice of the given rank at each step, and note what the next one would lose."""
    weights, most = weigh_states(state_start, observed, likelihood), 1
    for step in plan.steps:
        most = max(most, step["maximises"] * _choices(step))
    worths, sent = np.empty(most, np.float64), np.zeros(len(plan.steps), np.int64)
    for s in range(len(plan.steps) - 1, -1, -1):
        step = plan.steps[s]
        if not step["maximises"]:
            continue
        size, choices = step["end_cell"] - step["first_cell"], _choices(step)
        for k in range(choices):
            worths[k] = _worth(plan, step, k * size + sent[s], tables, weights, messages, in_logs)
        choice, worth = 0, 0.0
        for _ in range(ranks[s] + 1):
            choice = _first_best(worths, choices)
            worth, worths[choice] = worths[choice], -math.inf
        losses[s] = max(0.0, worth - worths[_first_best(worths, choices)])
        t, j = divmod(choice * size + sent[s], step["tile"])
        for i in range(step["first_link"] + 1, step["end_link"]):
            link = plan.links[i]
            cell = cell_of(link, plan.offsets, t, j)
            if link["kind"] == MESSAGE:
                sent[link["owner"]] = cell - plan.steps[link["owner"]]["first_cell"]
            elif link["kind"] == STATES:
                codes[link["owner"]] = cell


@kernel
def _choices(step: Record) -> int:
    choices: int = step["tile"] * step["tiles"] // (step["end_cell"] - step["first_cell"])
    return choices


@inlined_kernel
def _worth(
    plan: Plan,
    step: Record,
    cell: int,
    tables: Floats,
    weights: Floats,
    messages: Floats,
    in_logs: bool,
) -> float:
    """The log of the product of a step's operands in one of its cells."""
    (t, j), product, logs = divmod(cell, step["tile"]), 1.0, 0.0
    for i in range(step["first_link"] + 1, step["end_link"]):
        kind = plan.links[i]["kind"]
        at = cell_of(plan.links[i], plan.offsets, t, j)
        value = messages[at] if kind == MESSAGE else tables[at] if kind == TABLE else weights[at]
        if in_logs:
            logs += value if kind == MESSAGE else log(value)
        else:
            product *= value
    return logs + log(product)


@kernel
def _first_best(worths: Floats, choices: int) -> int:
    best = 0
    for k in range(1, choices):
        if worths[k] > worths[best] + _TIE:
            best = k
    return best
