"""Run jobs on threads, within a memory budget, with a progress bar and Ctrl-C."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate, islice

import numpy as np

from beliefnet.engine.arrays import Floats, Ints, Model
from beliefnet.engine.domains import Domains
from beliefnet.engine.jit import compiled
from beliefnet.engine.jobs import Job
from beliefnet.engine.passes import operands, propagate
from beliefnet.engine.plan import lay_out
from beliefnet.engine.scratch import CELLS_DONE, STOP, scratch_for
from beliefnet.engine.solve import passes_for
from beliefnet.parallel import cores
from beliefnet.progress import SILENT_SECONDS, progress_bar

_REFRESH_SECONDS = 0.1


def peaks(jobs: list[Job], budget: float) -> list[float]:
    """The peak memory with one thread, with two, and so on, for as many as can be used."""
    needs = sorted((job.memory for job in jobs for _ in job.slices), reverse=True)
    totals = list(accumulate(needs[: cores()]))
    return totals[:1] + [total for total in totals[1:] if total <= budget]


def run_jobs(model: Model, jobs: list[Job], budget: float, answer: Floats) -> float:
    """Add the jobs' answers to `answer`, and give the log of the probability of the evidence."""
    jobs = sorted(jobs, key=lambda job: -job.time)
    # Jobs want different variables, so they can share the answer. Slices of one job cannot.
    parts = [
        [np.zeros_like(answer) for _ in job.slices] if job.slices[1:] else [answer] for job in jobs
    ]
    tasks = [
        (job, *pair)
        for job, own in zip(jobs, parts, strict=True)
        for pair in zip(job.slices, own, strict=True)
    ]
    pulses = np.zeros((len(tasks), 16), np.int64)  # wide rows, so that threads share no cache line
    with ThreadPoolExecutor(len(peaks(jobs, budget))) as pool:
        try:
            futures = [
                pool.submit(_run_slice, model, *task, pulse)
                for task, pulse in zip(tasks, pulses, strict=True)
            ]
            if wait(futures, SILENT_SECONDS).not_done:
                cells = sum(map(_cells_to_do, jobs))
                with progress_bar("Propagating") as show:
                    while wait(futures, _REFRESH_SECONDS).not_done:
                        show(min(1.0, pulses[:, CELLS_DONE].sum() / cells))
        finally:
            pulses[:, STOP] = 1

    results = (future.result() for future in futures)
    log_probability = -math.inf
    for own in parts:
        logs = list(islice(results, len(own)))
        log_probability = float(np.logaddexp.reduce(logs))
        if log_probability == -math.inf:
            break
        if len(own) > 1:
            weights = [math.exp(log - max(logs)) for log in logs]
            answer += sum(map(np.multiply, own, weights)) / sum(weights)
    return log_probability


def _run_slice(model: Model, job: Job, domains: Domains, answer: Floats, pulse: Ints) -> float:
    plan = compiled(lay_out)(model, job.question.joint, domains, job.tree)
    scratch = scratch_for(passes_for(job.question) * int(plan.steps["end_cell"][-1]), pulse)
    return compiled(propagate)(plan, *operands(model, job.question), answer, *scratch)


def _cells_to_do(job: Job) -> float:
    cliques = job.tree.cliques
    cells = cliques["cells"][cliques["host"] == np.arange(len(cliques))].sum()
    return float(passes_for(job.question) * cells * len(job.slices) * job.time / job.tree.time)
