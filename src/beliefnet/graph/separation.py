"""Where influence flows: d-separation, in time linear in the graph (Shachter, 1998).

A search stands at a variable either *rising*, having come from a child or started there, or
*falling*, having come from a parent.
"""

from collections.abc import Container, Iterable

from beliefnet.graph.dag import Dag, Observed

RISING, FALLING = 0, 1


def shortest_active(
    dag: Dag,
    starts: Iterable[str],
    goals: Container[str],
    observed: Observed,
    direction: int = RISING,
    banned: Container[str] = (),
) -> list[str] | None:
    """A shortest active trail. It visits no variable twice, since a loop could be cut out."""
    parents, children = dag
    blocking, openers = observed
    # By direction: for each variable reached, the place before it.
    before: tuple[dict[str, tuple[str, int] | None], ...] = {}, {}
    risen, fallen = before
    before[direction].update(dict.fromkeys(starts))
    queue = [(name, direction) for name in before[direction]]
    for place in queue:
        name, is_falling = place
        if name in goals:
            trail = [name]
            while previous := before[place[1]][place[0]]:
                trail.append(previous[0])
                place = previous
            return trail[::-1]
        if name in banned:
            continue
        passes = name not in blocking
        if name in openers if is_falling else passes:
            for parent in parents[name]:
                if parent not in risen:
                    risen[parent] = place
                    queue.append((parent, RISING))
        if passes:
            for child in children[name]:
                if child not in fallen:
                    fallen[child] = place
                    queue.append((child, FALLING))
    return None


def reach(
    dag: Dag, starts: Iterable[str], known: Container[str], hinted: Container[str] = ()
) -> set[str]:
    """Each variable at the end of an active trail from the starts, known ones too.

    A search that falls on a known or hinted variable bounces back up, which opens the v-structures
    above it.
    """
    parents, children = dag
    risen, fallen = set(starts), set[str]()
    queue = [(name, RISING) for name in risen]
    for name, is_falling in queue:
        if (name in known or name in hinted) if is_falling else name not in known:
            for parent in parents[name]:
                if parent not in risen:
                    risen.add(parent)
                    queue.append((parent, RISING))
        if name not in known:
            for child in children[name]:
                if child not in fallen:
                    fallen.add(child)
                    queue.append((child, FALLING))
    return risen | fallen
