"""Run jobs on threads, within a memory budget, with a progress bar and Ctrl-C."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate, islice

import numpy as np

from beliefnet.engine.arrays import Floats, Ints, Model
from beliefnet.engine.domains import Domains
from beliefnet.engine.jit import compiled, cores
from beliefnet.engine.jobs import Job
from beliefnet.engine.passes import operands, propagate
from beliefnet.engine.plan import lay_out
from beliefnet.engine.scratch import CELLS_DONE, STOP, scratch_for
from beliefnet.engine.solve import passes_for
from beliefnet.progress import progress_bar

_SILENT_SECONDS, _REFRESH_SECONDS = 0.5, 0.1


def peaks(jobs: list[Job], budget: float) -> list[float]:
    """The peak memory with one thread, with two, and so on, for as many as can be used."""
    needs = sorted((job.memory for job in jobs for _ in job.slices), reverse=True)
    totals = list(accumulate(needs[: cores()]))
    return totals[:1] + [total for total in totals[1:] if total <= budget]


def run_jobs(model: Model, jobs: list[Job], budget: float, answer: Floats) -> float:
    """Add the jobs' answers to `answer`, and give the log of the probability of the evidence."""
    jobs = sorted(jobs, key=lambda job: -job.time)
    tasks = [(job, domains) for job in jobs for domains in job.slices]
    pulses = np.zeros((len(tasks), 16), np.int64)  # wide rows, so that threads share no cache line
    with ThreadPoolExecutor(len(peaks(jobs, budget))) as pool:
        try:
            futures = [
                pool.submit(_run_slice, model, job, domains, len(answer), pulse)
                for (job, domains), pulse in zip(tasks, pulses, strict=True)
            ]
            if wait(futures, _SILENT_SECONDS).not_done:
                cells = sum(map(_cells_to_do, jobs))
                with progress_bar("Propagating") as show:
                    while wait(futures, _REFRESH_SECONDS).not_done:
                        show(min(1.0, pulses[:, CELLS_DONE].sum() / cells))
        finally:
            pulses[:, STOP] = 1

    results = (future.result() for future in futures)
    log_probability = -math.inf
    for job in jobs:
        slices = list(islice(results, len(job.slices)))
        log_probability = float(np.logaddexp.reduce([log for log, _, _ in slices]))
        if log_probability == -math.inf:
            break
        top = max(log for log, _, _ in slices)
        weights = [math.exp(log - top) for log, _, _ in slices]
        for weight, (_, cells_at, values) in zip(weights, slices, strict=True):
            answer[cells_at] += weight * values
        answer[np.unique(np.concatenate([cells_at for _, cells_at, _ in slices]))] /= sum(weights)
    return log_probability


def _run_slice(
    model: Model, job: Job, domains: Domains, size: int, pulse: Ints
) -> tuple[float, Ints, Floats]:
    answer = np.zeros(size)
    plan = compiled(lay_out)(model, job.question.joint, domains, job.tree)
    scratch = scratch_for(passes_for(job.question) * int(plan.steps["end_cell"][-1]), pulse)
    log_probability = compiled(propagate)(plan, *operands(model, job.question), answer, *scratch)
    cells = np.flatnonzero(answer)
    return log_probability, cells, answer[cells]


def _cells_to_do(job: Job) -> float:
    cliques = job.tree.cliques
    cells = cliques["cells"][cliques["host"] == np.arange(len(cliques))].sum()
    return float(passes_for(job.question) * cells * len(job.slices) * job.time / job.tree.time)
