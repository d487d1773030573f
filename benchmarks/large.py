"""Best explanations beside toulbar2, hard networks, budgets, and samplers beside pyAgrum's."""

import json
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import beliefnet as bn
from benchmarks import engines
from benchmarks.engines import Case, agrum_network, our_network
from benchmarks.harness import (
    Duel,
    duel,
    measure,
    milliseconds,
    print_duels,
    print_table,
    times_over,
)
from benchmarks.inference import AGRUM, a_fifth, cases
from benchmarks.subjects import PlainNode, draw_world, plain, standard_networks

_SAMPLERS = (
    "WeightedSampling",
    "ImportanceSampling",
    "LoopyWeightedSampling",
    "LoopyImportanceSampling",
)
_PEER_SECONDS = 3.0


def _our_best(nodes: list[PlainNode]) -> Callable[[Case], float]:
    network = our_network(nodes)
    network.most_probable(over=nodes[0].name)
    return lambda case: network.most_probable(case[0]).log_joint


def _toulbar(nodes: list[PlainNode]) -> Callable[[Case], float]:
    import pytoulbar2

    problem, index = (
        pytoulbar2.CFN(resolution=6, verbose=-1),
        {n.name: i for i, n in enumerate(nodes)},
    )
    for i, node in enumerate(nodes):
        problem.AddVariable(f"v{i}", range(len(node.states)))
    for i, node in enumerate(nodes):
        costs = -np.log(np.where(node.table > 0, node.table, 1)) + 1e5 * (node.table == 0)
        problem.AddFunction([*map(index.__getitem__, node.parents), i], costs.ravel().tolist())
    problem.SetUB(1e5)
    problem.NoPreprocessing()
    bound = problem.SolveFirst()

    def run(case: Case) -> float:
        depth = problem.Depth()
        problem.SetUB(bound)
        problem.Store()
        findings = [(index[v], nodes[index[v]].states.index(state)) for v, state in case[0].items()]
        problem.MultipleAssign(*map(list, zip(*findings, strict=True)))
        cost = problem.SolveNext()[1]
        problem.Restore(depth)
        return -cost

    return run


def most_probable(shared: Path, only: list[str]) -> None:
    duels = (
        (
            name,
            duel(_our_best, {"toulbar2": _toulbar}, plain(net), cases(net, a_fifth), 1e-2, False),
        )
        for name, net in standard_networks(shared, only)
    )
    print_duels("The most probable explanation, a fifth of the variables observed", duels)


def _hard(shared: Path, only: list[str]) -> Iterator[tuple[str, bn.Network, dict[str, str]]]:
    for path in sorted(shared.glob("hard/*.uai")):
        if path.stem in only or not only:
            solved = json.loads(path.with_suffix(".answers.json").read_text())
            yield path.stem, bn.load(path), solved["given"]


def _afresh(contender: Any, nodes: list[PlainNode]) -> Callable[[Case], Any]:
    """A new engine each time, since the findings do not change."""
    return lambda case: contender(nodes)(case)


def hard(shared: Path, only: list[str]) -> None:
    def duels() -> Iterator[tuple[str, Duel]]:
        peers = {name: partial(_afresh, peer) for name, peer in AGRUM.items()}
        for name, network, given in _hard(shared, only):
            yield name, duel(engines.beliefnet, peers, plain(network), [(given, None)] * 3)

    print_duels("All marginals of the UAI 2014 networks", duels(), memory=True)


def _within(memory: str, nodes: list[PlainNode]) -> Callable[[dict[str, str]], Any]:
    network = our_network(nodes).with_budget(memory=memory)
    network.marginals(of=nodes[0].name)

    def run(given: dict[str, str]) -> tuple[float, ...]:
        cost, before = network.cost(given), _kilobytes("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        started = time.perf_counter()
        network.marginals(given)
        seconds = time.perf_counter() - started
        return cost.seconds, seconds, cost.memory / 2**20, (_kilobytes("VmHWM") - before) / 1024

    return run


def _kilobytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def budgets(shared: Path, only: list[str]) -> None:
    def rows() -> Iterator[tuple[str, ...]]:
        munin1 = bn.load(shared / "networks/munin1.bif.gz")
        world = draw_world(munin1, np.random.default_rng(0))
        leaves = {name: state for name, state in world.items() if not munin1.graph.children(name)}
        work = [("munin1, no evidence", munin1, {}), ("munin1, all leaves", munin1, leaves)]
        for name, network, given in [*work, *_hard(shared, only)]:
            for memory in "2 GiB", "256 MiB":
                timing = measure(partial(_within, memory), plain(network), [given], every=True)
                assert timing is not None
                said, seconds, foreseen, peak = timing.answers[0]
                yield name, memory, f"{said:.2f} / {seconds:.2f}", f"{foreseen:.0f} / {peak:.0f}"

    header = "Input", "Budget", "Seconds, by `cost` / measured", "MiB, by `cost` / measured"
    print_table("All marginals within a budget", header, rows())


def _our_estimate(given: dict[str, str], nodes: list[PlainNode]) -> Callable[[int], Any]:
    network = our_network(nodes)
    network.estimate(samples=200)

    def run(seed: int) -> list[Any]:
        estimate = network.estimate(given, seconds=_PEER_SECONDS / 20, seed=seed)
        return [table.values for table in estimate.values()]

    return run


def _agrum_estimate(
    sampler: str, given: dict[str, str], nodes: list[PlainNode]
) -> Callable[[int], Any]:
    import pyagrum

    network = agrum_network(nodes)

    def run(seed: int) -> list[Any]:
        pyagrum.initRandom(seed + 1)
        engine = getattr(pyagrum, sampler)(network)
        engine.setEvidence(given)
        engine.setEpsilon(1e-15)
        engine.setMinEpsilonRate(1e-15)
        engine.setMaxTime(_PEER_SECONDS)
        engine.makeInference()
        return [engine.posterior(node.name).toarray() for node in nodes]

    return run


def estimates(shared: Path, only: list[str]) -> None:
    """An error falls with the root of the time, so time × error² compares samplers."""

    def rows() -> Iterator[tuple[str, ...]]:
        for name, network in standard_networks(shared, only or ["andes", "munin2", "pigs"]):
            world = draw_world(network, np.random.default_rng(0))
            leaves = [v for v in network.nodes if not network.graph.children(v)]
            given = {
                v: world[v] for v in np.random.default_rng(0).permutation(leaves)[:25].tolist()
            }
            exact = network.marginals(given)
            values = np.concatenate([table.values for table in exact.values()])
            contenders = {"ours": partial(_our_estimate, given)}
            contenders |= {each: partial(_agrum_estimate, each, given) for each in _SAMPLERS}
            results = {}
            for who, contender in contenders.items():
                if timing := measure(contender, plain(network), [0], every=True, most_seconds=15):
                    error = float(np.sqrt(np.mean((timing.answers[0] - values) ** 2)))
                    results[who] = timing.seconds[0] * error**2, error, timing.seconds[0]
            ours = results.pop("ours")
            peer = min(
                results, key=lambda who: np.nan_to_num(results[who][0], nan=math.inf), default=None
            )
            shown = [
                f"{each[1]:.1e} in {milliseconds(each[2])} ms"
                for each in (ours, results.get(peer or ""))
                if each
            ]
            sooner = times_over(results[peer][0] / ours[0] if peer else None)
            chance = f"1e{exact.log_probability / math.log(10):.0f}"
            yield name, chance, *[*shown, "-"][:2], sooner, peer or "none finished"

    header = (
        "Network",
        "P(findings)",
        "Our error",
        "Peer's error",
        "Sooner to the same error",
        "Best peer",
    )
    print_table("Sampling with 25 leaves observed: root mean square errors", header, rows())
