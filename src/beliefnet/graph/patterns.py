"""The patterns of reasoning by which a finding bears on a target, with a trail for each."""

from collections.abc import Container

from beliefnet.graph.dag import Dag, Observed, depths, spread, way_back
from beliefnet.graph.flow import Flow
from beliefnet.graph.separation import shortest_active
from beliefnet.graph.trails import V_STRUCTURE, Trail

CAUSAL, EVIDENTIAL = "causal", "evidential"
INTERCAUSAL, COMMON_CAUSE = "intercausal", "common cause"

_Tree = dict[str, str | None]


def find_patterns(dag: Dag, finding: str, target: str, observed: Observed) -> dict[str, Trail]:
    """An active trail from the finding to the target, for each pattern that has one.

    A causal trail follows the edges and an evidential one goes against them. An intercausal trail
    has a v-structure. Any other rises to a common cause and falls from it.
    """
    shortest = shortest_active(dag, [finding], {target}, observed)
    if shortest is None:
        return {}
    ends = finding, target
    walls = {*observed.blocking, *ends}
    below = spread(dag.children, [finding], walls), spread(dag.children, [target], walls)
    above = spread(dag.parents, [finding], walls), spread(dag.parents, [target], walls)
    has_collider = any(v.kind == V_STRUCTURE for v in Trail(shortest, dag, observed).vertices)
    paths = {
        CAUSAL: target in below[0] and way_back(below[0], target)[::-1],
        EVIDENTIAL: target in above[0] and way_back(above[0], target)[::-1],
        INTERCAUSAL: _meet(*below, below[0].keys() & observed.openers.keys() - {*ends})
        or (shortest if has_collider else _through_any_collider(dag, finding, target, observed)),
        COMMON_CAUSE: _meet(*above, above[0].keys() - walls),
    }
    return {pattern: Trail(path, dag, observed) for pattern, path in paths.items() if path}


def _meet(left: _Tree, right: _Tree, allowed: Container[str]) -> list[str] | None:
    """The shortest way to join two searches. Its halves do not cross, or they would meet sooner."""
    places = [name for name in left if name in right and name in allowed]
    if not places:
        return None
    from_left, from_right = depths(left), depths(right)
    middle = min(places, key=lambda name: from_left[name] + from_right[name])
    return way_back(left, middle)[::-1] + way_back(right, middle)[1:]


def _through_any_collider(
    dag: Dag, finding: str, target: str, observed: Observed
) -> list[str] | None:
    """An active trail with a v-structure: two disjoint paths out from the v-structure's parents."""
    ends = finding, target
    onward = {
        name: ()
        if name in ends
        else dag.children[name] * (name not in observed.blocking)
        + tuple(p for p in parents if name in observed.openers and p not in observed.blocking)
        for name, parents in dag.parents.items()
    }
    sources = {
        name: parents
        for name in observed.openers
        if name not in ends
        and len(parents := [p for p in dag.parents[name] if p not in observed.blocking]) > 1
    }
    for collider in _not_behind_one_variable(onward, sources, ends):
        around = onward | {collider: ()}
        flow = Flow(around.__getitem__, sources[collider], ends, around)
        if flow.add_path() and flow.add_path():
            return [*flow.path_to(finding), collider, *flow.path_to(target)[::-1]]
    return None


def _not_behind_one_variable(
    onward: dict[str, tuple[str, ...]], sources: dict[str, list[str]], ends: tuple[str, str]
) -> list[str]:
    """The colliders that are worth a search, nearest first. A dominator tree tells which."""
    import rustworkx

    backward: dict[str, list[str]] = {name: [] for name in onward}
    for name, others in onward.items():
        for other in others:
            backward[other].append(name)
    distance = depths(spread(backward, ends))
    colliders = [name for name in distance if name in sources]
    if not colliders:
        return []
    # Vertex 0 is a root above both ends. After the variables comes a twin of each collider.
    index = {name: i for i, name in enumerate(distance, 1)}
    twins = {name: i for i, name in enumerate(colliders, len(index) + 1)}
    edges = [(0, index[end]) for end in ends]
    edges += [(i, index[other]) for name, i in index.items() for other in backward[name]]
    edges += [(index[p], i) for name, i in twins.items() for p in sources[name] if p in index]
    graph: rustworkx.PyDiGraph[None, None] = rustworkx.PyDiGraph()
    graph.extend_from_edge_list(edges)
    dominator = rustworkx.immediate_dominators(graph, 0)
    return [name for name, i in twins.items() if dominator.get(i) == 0]
