"""A directed acyclic graph over named variables."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from beliefnet.errors import InvalidModel, listed
from beliefnet.labels import as_text, find_variable, one_or_many


class Graph:
    """Variables, and the edges from causes to effects. It cannot be changed.

    >>> graph = Graph([("A", "C"), ("B", "C")], nodes=["D"])
    >>> graph.parents("C")
    ('A', 'B')
    """

    __slots__ = ("_children", "_edges", "_order", "_parents")

    def __init__(self, edges: Iterable[tuple[str, str]] = (), nodes: Iterable[str] = ()) -> None:
        """`nodes` adds variables that have no edge, and fixes the order of those that it lists."""
        self._edges = tuple(dict.fromkeys(map(_as_edge, edges)))
        parents: dict[str, list[str]] = {as_text(name): [] for name in one_or_many(nodes)}
        children: dict[str, list[str]] = {}
        for tail, head in self._edges:
            parents.setdefault(tail, [])
            parents.setdefault(head, []).append(tail)
            children.setdefault(tail, []).append(head)
        self._parents = {name: tuple(above) for name, above in parents.items()}
        self._children = {name: tuple(children.get(name, ())) for name in parents}
        self._order = _sort(self._parents, self._children)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables' names."""
        return tuple(self._parents)

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """Each edge as (parent, child)."""
        return self._edges

    @property
    def order(self) -> tuple[str, ...]:
        """The variables, each after its parents."""
        return self._order

    def parents(self, variable: str) -> tuple[str, ...]:
        """The variables with an edge to this one."""
        return self._parents[find_variable(self._parents, variable)]

    def children(self, variable: str) -> tuple[str, ...]:
        """The variables with an edge from this one."""
        return self._children[find_variable(self._parents, variable)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Graph):
            return NotImplemented
        return self._parents.keys() == other._parents.keys() and set(self._edges) == set(
            other._edges
        )

    def __hash__(self) -> int:
        return hash((frozenset(self._parents), frozenset(self._edges)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._edges, self.nodes)

    def __repr__(self) -> str:
        alone = [
            name for name, above in self._parents.items() if not above and not self._children[name]
        ]
        return f"Graph({listed([*(f'{tail}->{head}' for tail, head in self._edges), *alone], 30)})"


def _sort(
    parents: dict[str, tuple[str, ...]], children: dict[str, tuple[str, ...]]
) -> tuple[str, ...]:
    """Each variable after its parents."""
    waiting = {name: len(above) for name, above in parents.items()}
    order = [name for name, count in waiting.items() if not count]
    for name in order:
        for child in children[name]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    if len(order) < len(parents):
        try:
            TopologicalSorter(parents).prepare()  # five times slower, but it names a cycle
        except CycleError as error:
            cycle = error.args[1]
            shown = cycle if len(cycle) <= 30 else [*cycle[:20], "...", *cycle[-5:]]
            raise InvalidModel(
                f"The graph has a cycle: {' -> '.join(shown)}. Remove one of its edges."
            ) from None
    return tuple(order)


def _as_edge(edge: object) -> tuple[str, str]:
    if not isinstance(edge, tuple | list) or len(edge) != 2:
        raise InvalidModel(f"An edge is a pair (parent, child), not {edge!r}.")
    return as_text(edge[0]), as_text(edge[1])
