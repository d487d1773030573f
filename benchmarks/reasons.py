"""d-separation beside NetworkX, and explanations."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import beliefnet as bn
from benchmarks.engines import Case, our_network
from benchmarks.harness import Duel, duel, measure, milliseconds, print_duels, print_table
from benchmarks.inference import cases
from benchmarks.subjects import PlainNode, plain, standard_networks

Edges = list[tuple[str, str]]
Question = tuple[str, str, set[str]]


def _ours(edges: Edges) -> Callable[[Question], bool]:
    graph = bn.Graph(edges)
    return lambda question: bool(graph.separated(*question))


def _networkx(edges: Edges) -> Callable[[Question], bool]:
    import networkx

    graph = networkx.DiGraph(edges)
    return lambda question: networkx.is_d_separator(graph, *question)


def _random_edges(size: int, reach: int) -> Edges:
    """Each variable has one or two parents among the `reach` before it."""
    random = np.random.default_rng(0)
    parents = ((v, random.integers(max(0, v - reach), v, 2)) for v in range(1, size))
    return [(f"V{parent}", f"V{v}") for v, both in parents for parent in np.unique(both)]


def separation(shared: Path, only: list[str]) -> None:
    def duels() -> Iterator[tuple[str, Duel]]:
        random = np.random.default_rng(0)
        graphs = {
            "munin": list(bn.load(shared / "networks/munin.bif.gz").graph.edges),
            "100,000 nodes, shallow": _random_edges(100_000, 100_000),
            "100,000 nodes, deep": _random_edges(100_000, 20),
        }
        for name, edges in graphs.items():
            nodes = np.unique(edges)
            for given in 3, len(nodes) // 10:
                drawn = (random.choice(nodes, given + 2, replace=False).tolist() for _ in range(40))
                questions = [(x, y, set(rest)) for x, y, *rest in drawn]
                result = duel(_ours, {"NetworkX": _networkx}, edges, questions)
                yield f"{name}, {given:,} given", result

    print_duels("d-separation, ours with its shortest trail", duels())


def _explainer(nodes: list[PlainNode]) -> Callable[[Case], Any]:
    network = our_network(nodes)
    return lambda case: repr(bn.explain(network, case[1] or "", case[0]))


def explain(shared: Path, only: list[str]) -> None:
    def fifty(network: bn.Network, random: np.random.Generator) -> list[str]:
        return random.choice(list(network.nodes), 50, replace=False).tolist()

    def rows() -> Iterator[tuple[str, str, str]]:
        for name, network in standard_networks(shared, only or ["andes", "hepar2", "munin"]):
            work = cases(network, fifty, one_target=True)[:20]
            timing = measure(_explainer, plain(network), work, every=True)
            assert timing is not None
            yield name, *map(milliseconds, (statistics.median(timing.seconds), max(timing.seconds)))

    print_table("Explaining 50 findings", ("Network", "Median, ms", "Slowest of 20, ms"), rows())
