"""Networks as plain data, so that each library builds its own from the same float64 tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import beliefnet as bn


class PlainNode(NamedTuple):
    name: str
    states: tuple[str, ...]
    table: NDArray[np.float64]
    parents: tuple[str, ...]


def standard_files(shared: Path, only: list[str]) -> Iterator[tuple[str, Path]]:
    for path in sorted(shared.glob("networks/*.bif.gz")):
        name = path.name.removesuffix(".bif.gz")
        if name in only or not only:
            yield name, path


def standard_networks(shared: Path, only: list[str]) -> Iterator[tuple[str, bn.Network]]:
    return ((name, bn.load(path)) for name, path in standard_files(shared, only))


def plain(network: bn.Network) -> list[PlainNode]:
    nodes = network.nodes.values()
    return [PlainNode(node.name, node.states, node.table, node.parents) for node in nodes]


def draw_world(network: bn.Network, random: np.random.Generator) -> dict[str, str]:
    """A state for each variable, drawn from the network, so that any part of it is possible."""
    at: dict[str, int] = {}
    for name in network.graph.order:
        node = network.nodes[name]
        row = node.table[tuple(at[parent] for parent in node.parents)].cumsum()
        at[name] = int(row.searchsorted(random.random() * row[-1], side="right"))
    return {name: network.nodes[name].states[i] for name, i in at.items()}
