"""Divide a large question into jobs that cost less in all, or that two cores can share."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from beliefnet.engine.arrays import Ints, Model, Question
from beliefnet.engine.domains import Domains, findings_of
from beliefnet.engine.jit import compiled
from beliefnet.engine.scratch import mine
from beliefnet.engine.solve import Limits, Outcome, solve
from beliefnet.engine.tree import Tree, joint_cells

QUICK_SEARCH_NS, LONG_SEARCH_NS, SEARCH_SHARE = 2e6, 1e9, 0.1
_SPLITTING_SHARE = 0.25  # of the best run time so far may go into looking for parts
_CALL_NS = 1e5  # what Python adds to each job
_WORTH_SLICING_NS = 2e6
_MOST_SLICED_JOINT = 1 << 16  # cells, since each slice needs its own copy


class Job(NamedTuple):
    """A planned question. Its answer is the weighted sum of its slices' answers."""

    question: Question
    tree: Tree
    slices: tuple[Domains, ...]
    time: float  # nanoseconds for each slice
    memory: float  # bytes for each slice
    planning: float  # nanoseconds

    @classmethod
    def of(cls, question: Question, outcome: Outcome) -> "Job":
        tree = outcome.tree
        return cls(question, tree, (outcome.domains,), tree.time, outcome.memory, outcome.planning)


def divide(model: Model, whole: Job, budget: float) -> list[Job]:
    """Jobs that answer the question between them. They may still exceed the budget, in bytes."""
    jobs = _share_out(whole.question.wanted, _split_barren(model, whole, budget))
    for i, job in enumerate(jobs):
        if SEARCH_SHARE * job.time > 2 * QUICK_SEARCH_NS:
            job = plan_job(model, job.question, LONG_SEARCH_NS)
        jobs[i] = _halve(model, job, budget)
        if job.memory > budget:
            break  # the question will be refused, so spend no more on it
    return jobs


def plan_job(model: Model, question: Question, search: float) -> Job:
    limits = Limits(search, SEARCH_SHARE, 0.0, 0.0)
    outcome = compiled(solve)(model, question, limits, np.zeros(0), mine.scratch)
    return Job.of(question, outcome)


def _split_barren(model: Model, whole: Job, budget: float) -> list[Job]:
    """Ask for the unobserved sinks in groups, so that each group is barren to the others.

    A sink ties its parents together, but only for its own sake. The dearest group is halved again
    and again, and the cheapest grouping that was seen wins.
    """

    def price(job: Job) -> float:
        return job.time + _CALL_NS if job.memory <= budget else math.inf

    sinks = _free_sinks(model, whole)
    best, lowest, spent = [whole], price(whole), 0.0
    settled: list[Job] = []
    groups = [(-lowest, 0, sinks, whole)]
    serial = 0
    while groups and spent <= _SPLITTING_SHARE * lowest:
        _, _, group, job = heapq.heappop(groups)
        if len(group) < 2 or price(job) < 8 * (job.planning + _CALL_NS):
            if price(job) == math.inf and job is not whole:
                job = plan_job(model, job.question, LONG_SEARCH_NS)
            settled.append(job)
            if price(job) == math.inf:
                break
        else:
            for half in np.array_split(group, 2):
                part = plan_job(model, whole.question._replace(wanted=half), QUICK_SEARCH_NS / 2)
                spent += part.planning + _CALL_NS
                serial -= 1  # of equal prices the newest comes first, to meet a hopeless sink soon
                heapq.heappush(groups, (-price(part), serial, half, part))
        jobs = settled + [entry[-1] for entry in groups]
        if (total := sum(map(price, jobs))) < lowest:
            best, lowest = jobs, total
    return best


def _free_sinks(model: Model, whole: Job) -> Ints:
    """The wanted variables that no finding, and no other wanted variable, brings into a plan."""
    question = whole.question
    size = len(model.floor)
    tails = np.repeat(np.arange(size), np.diff(model.child_start))
    has_child = np.bincount(tails, whole.slices[0].used[model.children], size) > 0
    brought = (findings_of(model, question) | has_child) & (np.diff(model.state_start) > 1)
    return question.wanted[~brought[question.wanted]]


def _share_out(wanted: Ints, jobs: list[Job]) -> list[Job]:
    """Give each wanted variable to the cheapest job that holds it."""
    shared = []
    for job in sorted(jobs, key=lambda job: job.time):
        held = job.slices[0].used[wanted] > 0
        shared.append(job._replace(question=job.question._replace(wanted=wanted[held])))
        wanted = wanted[~held]
    return shared


def _halve(model: Model, job: Job, budget: float) -> Job:
    """Cut a job in two by the states of the variable that its largest steps have in common."""
    has_large_joint = joint_cells(model, job.question.joint) > _MOST_SLICED_JOINT
    if job.time < _WORTH_SLICING_NS or job.memory > budget or has_large_joint:
        return job
    cliques, domains = job.tree.cliques, job.slices[0]
    work = cliques["cells"] * (cliques["inputs"] + 2) * (cliques["host"] == np.arange(len(cliques)))
    shares, messages = np.zeros(len(domains.sizes)), np.zeros(len(domains.sizes))
    largest = np.argsort(work)[-32:]
    for step, share in zip(cliques[largest], work[largest] / work.sum(), strict=True):
        axes = job.tree.axes[step["first_axis"] : step["end_axis"]]
        shares[axes] += share
        messages[axes[step["summed"] :]] += step["message"] if share else 0.0
    saved = shares * (domains.sizes // 2 / domains.sizes)
    v = int(np.argmax(saved))
    memory = job.memory * (1 - messages[v] / job.tree.messages / 2)
    if saved[v] < 0.2 or 2 * memory > budget:
        return job

    first, count = model.state_start[v], domains.sizes[v]
    slices = []
    for states in np.array_split(domains.states[first : first + count], 2):
        half = Domains(domains.sizes.copy(), domains.states.copy(), domains.used)
        half.sizes[v] = len(states)
        half.states[first : first + len(states)] = states
        slices.append(half)
    return job._replace(slices=tuple(slices), time=job.time * (1 - saved[v]), memory=memory)
