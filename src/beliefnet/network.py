"""A Bayesian network: names in, labelled answers out."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, overload

from beliefnet.answers import as_count
from beliefnet.engine.arrays import Floats, Ints, Question, ints
from beliefnet.engine.budget import Budget, Cost, parse_bytes
from beliefnet.engine.engine import NOTHING, Engine
from beliefnet.errors import ImpossibleEvidence, InvalidModel, InvalidQuery, TooComplex, listed
from beliefnet.evidence import (
    LIKELIHOOD,
    Codebook,
    Evidence,
    Given,
    conflict,
    name_findings,
    requisite,
)
from beliefnet.graph.graph import Graph
from beliefnet.labels import Variables, find_state, find_variable, one_or_many, positions, suggest
from beliefnet.lowering import Core, build_engine
from beliefnet.model.node import Node
from beliefnet.model.rows import MOST_PARENTS
from beliefnet.model.table import Axes, Table, wrap_tables
from beliefnet.results import ChainRule, Estimate, Factor, Lazy, Marginals, MostProbable, from_log

MOST_NODES = 1_000_000


class Nodes(Mapping[str, Node]):
    """A network's nodes by name, read-only, in the order they were given."""

    __slots__ = ("_nodes",)

    def __init__(self, nodes: dict[str, Node]) -> None:
        self._nodes = nodes

    def __getitem__(self, name: str) -> Node:
        return self._nodes[find_variable(self._nodes, name)]

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return f"Nodes({listed(self._nodes, 30)})"


class Network:
    """A directed acyclic graph with a table at each node. It cannot be changed.

    Evidence belongs to a call, as `given`. A finding is a state, a set of possible states, or a
    dict with a likelihood for each state.

    >>> net = Network([
    ...     Node("Flu", ["no", "yes"], [0.9, 0.1]),
    ...     Node("Cough", ["no", "yes"], {"no": [0.8, 0.2], "yes": [0.3, 0.7]}, parents=["Flu"]),
    ... ])
    >>> round(net.query("Flu", given={"Cough": "yes"})["yes"], 2)
    0.28
    """

    def __init__(
        self, nodes: Iterable[Node], *, name: str | None = None, description: str | None = None
    ) -> None:
        by_name = _by_name(nodes)
        edges = [(parent, node.name) for node in by_name.values() for parent in node.parents]
        self._graph = Graph(edges, by_name)
        self._nodes = {
            node.name: node.aligned(tuple([by_name[parent].states for parent in node.parents]))
            for node in by_name.values()
        }
        self._name = None if name is None else str(name)
        self._description = None if description is None else str(description)
        self._budget = Budget()

    @property
    def name(self) -> str | None:
        """What the network is called, if anything."""
        return self._name

    @property
    def description(self) -> str | None:
        """What its author says about it, if anything."""
        return self._description

    @property
    def saved_findings(self) -> dict[str, str]:
        """The findings that came with a file. They count only if they are passed as `given`."""
        nodes = self._nodes.values()
        return {node.name: node.saved_finding for node in nodes if node.saved_finding is not None}

    @property
    def nodes(self) -> Nodes:
        """The nodes by name."""
        return Nodes(self._nodes)

    @property
    def graph(self) -> Graph:
        """The structure, without the tables."""
        return self._graph

    def add(self, *nodes: Node) -> "Network":
        """A network that has these nodes too."""
        return self._with_nodes([*self._nodes.values(), *nodes])

    def replace(self, *nodes: Node) -> "Network":
        """A network with these nodes in place of those of the same names."""
        new = _by_name(nodes, self._nodes)
        for name in new.keys() - self._nodes.keys():
            raise InvalidModel(f"There is no node {name!r} to replace. Use add for a new node.")
        return self._with_nodes((self._nodes | new).values())

    def remove(self, *variables: str) -> "Network":
        """A network without these nodes. Their children must go too, or be replaced first."""
        gone = dict.fromkeys(find_variable(self._nodes, name) for name in variables)
        for name in gone:
            if orphans := [child for child in self._graph.children(name) if child not in gone]:
                raise InvalidModel(
                    f"{name!r} is a parent of {listed(map(repr, orphans))}. Remove those too, or "
                    "first replace them with nodes that do not depend on it."
                )
        return self._with_nodes(node for node in self._nodes.values() if node.name not in gone)

    def with_budget(
        self, *, memory: float | str | None = None, seconds: float | None = None
    ) -> "Network":
        """This network with another budget for each question. Memory is bytes, or like "8 GiB"."""
        if not (seconds is None or (isinstance(seconds, int | float) and seconds > 0)):
            raise InvalidQuery(f"A time budget is a number of seconds above 0, not {seconds!r}.")
        size = self._budget.memory if memory is None else parse_bytes(memory)
        network = object.__new__(Network)
        network.__dict__.update(
            self.__dict__, _budget=Budget(size, seconds or self._budget.seconds)
        )
        return network

    def query(self, variables: Variables, given: Given | None = None) -> Table:
        """The posterior of one variable, or the joint posterior of several."""
        names = self._names(variables)
        answer = self._answer(self._codebook.encode(given), *self._asked(names), False, given)[1]
        if len(names) == 1:
            axes, values = (
                self._axes[self._index[names[0]]],
                answer[self._codebook.spans[names[0]]].copy(),
            )
        else:
            axes = Axes(tuple(names), tuple(self._nodes[name].states for name in names))
            values = answer[len(self._engine.no_likelihood) :].reshape([*map(len, axes.states)])
        values.flags.writeable = False
        return wrap_tables([axes], [values])[0]

    def marginals(self, given: Given | None = None, *, of: Variables | None = None) -> Marginals:
        """The posterior of every variable, or of each variable in `of`, from one propagation."""
        spans: Mapping[str, slice] = self._codebook.spans
        axes, wanted = self._axes, self._engine.everything
        if of is not None:
            spans = {name: spans[name] for name in self._names(of)}
            wanted = self._indices(spans)
            axes = [axes[v] for v in wanted]
        evidence = self._codebook.encode(given)
        log_probability, answer = self._answer(evidence, wanted, NOTHING, of is None, given)
        answer.flags.writeable = False
        result = Marginals(zip(spans, wrap_tables(axes, map(answer.__getitem__, spans.values()))))  # noqa: B905
        # It needs every finding, so it can cost far more than a few posteriors.
        result._log_probability = (
            log_probability if of is None else Lazy(partial(self._log_weight, evidence))
        )
        return result

    def log_probability(self, assignment: Given, given: Given | None = None) -> float:
        """The natural log of P(assignment | given); minus infinity if that is 0.

        The assignment may be partial, and may hold any kind of finding.
        """
        if given is None:
            return self._log_weight(self._codebook.encode(assignment))
        assignment, given = (name_findings(self._nodes, each) for each in (assignment, given))
        try:
            log_probability = self._log_ratio(assignment, given)
        except TooComplex:
            self._answer(self._codebook.encode(given), NOTHING, NOTHING, False, given)  # possible?
            bearing = requisite(self._graph.dag, self._nodes, assignment, given)
            log_probability = self._log_ratio(assignment, bearing)
        if log_probability > 0 and not any(isinstance(x, LIKELIHOOD) for x in assignment.values()):
            return 0.0  # rounding
        return log_probability

    def _log_ratio(self, assignment: Given, given: Given) -> float:
        below = self._answer(self._codebook.encode(given), NOTHING, NOTHING, True, given)[0]
        return self._log_weight(self._codebook.encode_all(assignment, given)) - below

    def probability(self, assignment: Given, given: Given | None = None) -> float:
        """P(assignment | given). Use `log_probability` where this is too small for a float."""
        return from_log(self.log_probability(assignment, given))

    def chain_rule(self, assignment: Given) -> ChainRule:
        """The factors of the probability of a state for every variable."""
        named = name_findings(self._nodes, assignment)
        if missing := [name for name in self._nodes if name not in named]:
            raise InvalidQuery(
                f"The chain rule needs a state for every variable. Add {listed(missing)}."
            )
        at = {
            name: find_state(name, self._nodes[name].states, state) for name, state in named.items()
        }
        states = {name: self._nodes[name].states[i] for name, i in at.items()}
        factors = []
        for name in self._graph.order:
            node = self._nodes[name]
            probability = float(node.row(tuple(at[parent] for parent in node.parents))[at[name]])
            factors.append(
                Factor(name, states[name], {p: states[p] for p in node.parents}, probability)
            )
        return ChainRule(factors)

    def cost(self, given: Given | None = None, *, of: Variables | None = None) -> Cost:
        """The time and memory that `marginals(given)` would take, or else `query(of, given)`."""
        evidence = self._codebook.encode(given)
        wanted, joint = (
            (self._engine.everything, NOTHING) if of is None else self._asked(self._names(of))
        )
        question = Question(evidence.observed, evidence.likelihood, wanted, joint, of is None)
        return self._engine.cost(question, self._budget)

    @overload
    def most_probable(
        self, given: Given | None = None, over: Variables | None = None
    ) -> MostProbable: ...
    @overload
    def most_probable(
        self, given: Given | None = None, over: Variables | None = None, *, k: int
    ) -> list[MostProbable]: ...
    def most_probable(
        self, given: Given | None = None, over: Variables | None = None, *, k: int | None = None
    ) -> Any:
        """The best joint states of all unobserved variables, or of those in `over` with the rest
        summed out. With `k`, a list of up to so many that are possible, the best first.
        """
        evidence, wanted = self._codebook.encode(given), 1 if k is None else as_count(k, "number k")
        variables = self._engine.everything if over is None else self._indices(self._names(over))
        question = Question(
            evidence.observed, evidence.likelihood, NOTHING, NOTHING, True, variables
        )
        found = self._engine.maximiser.best(question, wanted or 1, self._budget)
        if not found:
            raise self._conflict(given)
        log_evidence, left_out = (
            Lazy(partial(self._log_weight, evidence)),
            () if over is not None else self._codebook.certain(given, evidence),
        )
        labels = self._codebook.labels
        results = [
            MostProbable(
                {
                    name: state
                    for name, state in map(labels.__getitem__, codes[variables].tolist())
                    if name not in left_out
                },
                log + evidence.log_scale,
                log_evidence,
            )
            for log, codes in found[:wanted]
        ]
        return results[0] if k is None else results

    def estimate(
        self,
        given: Given | None = None,
        *,
        of: Variables | None = None,
        method: str = "importance",
        samples: int | None = None,
        seconds: float | None = None,
        precision: float | None = None,
        seed: int | None = None,
    ) -> Estimate:
        """Approximate `marginals`, for what is out of their reach.

        The method is "importance", "weighting" or "loopy". Sampling ends at the first of `samples`,
        `seconds` and `precision` (the largest standard error) that is reached.
        """
        from beliefnet.estimation import Effort, approximate

        evidence, names = (
            self._codebook.encode(given),
            list(self._nodes) if of is None else self._names(of),
        )
        wanted = self._indices(names)
        question = Question(evidence.observed, evidence.likelihood, wanted, NOTHING, True)
        effort, spans = (
            Effort(samples, seconds, precision),
            [self._codebook.spans[name] for name in names],
        )
        found = approximate(
            self._engine.model, question, method, effort, seed, self._budget.seconds
        )
        if found.log_probability == -math.inf:
            raise self._conflict(given)

        def tables(values: Floats) -> dict[str, Table]:
            values.flags.writeable = False
            return dict(
                zip(
                    names,
                    wrap_tables([self._axes[v] for v in wanted], map(values.__getitem__, spans)),
                    strict=True,
                )
            )

        result = Estimate(tables(found.posteriors))
        result._log_probability = found.log_probability + evidence.log_scale
        result.standard_error = None if found.errors is None else tables(found.errors)
        result.samples, result.effective_samples, result.converged = found[-3:]
        return result

    def predict(
        self,
        data: Any,
        targets: Variables,
        *,
        keep: Variables = (),
        unknown_as_missing: bool = False,
        encoding: str | None = None,
    ) -> Any:
        """For each row and target: the most probable state, and each state's probability.

        `data` is a pandas, Polars, Arrow or Dask frame, and the result is of the same kind; or
        the path of a table, which gives a pandas frame. `keep` names columns to carry through.
        """
        from beliefnet import batches, scoring

        task = partial(
            scoring.Predict,
            self.core,
            keep=keep,
            unknown_as_missing=unknown_as_missing,
            targets=targets,
        )
        return batches.apply(data, task, self._nodes, encoding)

    def log_likelihood(
        self,
        data: Any,
        *,
        keep: Variables = (),
        unknown_as_missing: bool = False,
        encoding: str | None = None,
    ) -> Any:
        """For each row: the natural log of the probability of its cells. See `predict`."""
        from beliefnet import batches, scoring

        task = partial(
            scoring.Likelihood, self.core, keep=keep, unknown_as_missing=unknown_as_missing
        )
        return batches.apply(data, task, self._nodes, encoding)

    def impute(
        self,
        data: Any,
        *,
        jointly: bool = False,
        unknown_as_missing: bool = False,
        encoding: str | None = None,
    ) -> Any:
        """The table, with each missing cell's most probable state given its row. See `predict`."""
        from beliefnet import batches, scoring

        task = partial(
            scoring.Impute, self.core, jointly=jointly, unknown_as_missing=unknown_as_missing
        )
        return batches.apply(data, task, self._nodes, encoding)

    def sample(
        self, n: int, given: Given | None = None, *, seed: int | None = None, frame: str = "pandas"
    ) -> Any:
        """Independent rows from the exact posterior, as a "pandas", "polars" or "arrow" frame."""
        from beliefnet import batches

        return batches.gathered(self.sample_blocks(n, given, seed=seed), n, frame)

    def sample_blocks(
        self, n: int, given: Given | None = None, *, seed: int | None = None
    ) -> Iterator[Any]:
        """The rows of `sample`, as Arrow tables that come one after the other."""
        from beliefnet.batches import sample_tables
        from beliefnet.engine.sampling import Sampler

        observed, likelihood, _ = self._codebook.encode(given)
        question = Question(observed, likelihood, NOTHING, NOTHING, True)
        sampler = Sampler(
            self._engine, question if name_findings(self._nodes, given) else None, self._budget
        )
        if sampler.log_probability == -math.inf:
            raise self._conflict(given)
        return sample_tables(self.core, sampler, n, seed)

    @property
    def core(self) -> Core:
        """For beliefnet's own modules."""
        return Core(self._nodes, self._engine, self._budget)

    def __eq__(self, other: object) -> bool:
        """Whether the nodes are equal. Nothing else counts, not even their order."""
        return self._nodes == other._nodes if isinstance(other, Network) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._graph)

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: self.__dict__[key]
            for key in ("_nodes", "_graph", "_name", "_description", "_budget")
        }

    def __repr__(self) -> str:
        name = f"{self._name!r}, " if self._name else ""
        return f"Network({name}{len(self._nodes):,} nodes, {len(self._graph.edges):,} edges)"

    def _with_nodes(self, nodes: Iterable[Node]) -> "Network":
        return Network(nodes, name=self._name, description=self._description).with_budget(
            **self._budget._asdict()
        )

    @cached_property
    def _index(self) -> dict[str, int]:
        return positions(self._nodes)

    @cached_property
    def _axes(self) -> list[Axes]:
        return [Axes((name,), (node.states,)) for name, node in self._nodes.items()]

    @cached_property
    def _codebook(self) -> Codebook:
        return Codebook(self._nodes, self._engine.no_likelihood)

    @cached_property
    def _engine(self) -> Engine:
        return build_engine(self._nodes)

    def _names(self, variables: Variables) -> list[str]:
        names = [find_variable(self._nodes, name) for name in one_or_many(variables)]
        if not names or len(set(names)) < len(names):
            raise InvalidQuery(f"Ask about at least one variable, and each once, not {names}.")
        return names

    def _indices(self, names: Iterable[str]) -> Ints:
        return ints([self._index[name] for name in names])

    def _asked(self, names: list[str]) -> tuple[Ints, Ints]:
        """One variable is asked for as a marginal, and several as a joint table."""
        if len(names) > MOST_PARENTS:
            raise TooComplex(f"A joint table has up to {MOST_PARENTS} variables. Ask about fewer.")
        indices = self._indices(names)
        return (indices, NOTHING) if len(names) == 1 else (NOTHING, indices)

    def _log_weight(self, evidence: Evidence, whole: bool = True) -> float:
        question = Question(evidence.observed, evidence.likelihood, NOTHING, NOTHING, whole)
        return min(self._engine.answer(question, self._budget)[0], 0.0) + evidence.log_scale

    def _answer(
        self, evidence: Evidence, wanted: Ints, joint: Ints, whole: bool, given: Given | None
    ) -> tuple[float, Floats]:
        question = Question(evidence.observed, evidence.likelihood, wanted, joint, whole)
        log_probability, answer = self._engine.answer(question, self._budget)
        if log_probability == -math.inf:
            raise self._conflict(given)
        if log_probability > 0 or given is None or not len(given):  # rounding
            log_probability = 0.0
        return log_probability + evidence.log_scale, answer

    def _conflict(self, given: Given | None) -> ImpossibleEvidence:
        def is_possible(findings: Given) -> bool:
            return self._log_weight(self._codebook.encode(findings), whole=False) > -math.inf

        return conflict(name_findings(self._nodes, given), is_possible)


def _by_name(nodes: Iterable[Node], others: Mapping[str, Node] | None = None) -> dict[str, Node]:
    """Check that these are nodes with distinct names, whose parents are here or among `others`."""
    if isinstance(nodes, Mapping):
        nodes = nodes.values()
    by_name: dict[str, Node] = {}
    for node in one_or_many(nodes):
        if not isinstance(node, Node):
            raise InvalidModel(f"A network is a list of Node objects, and {node!r} is not one.")
        if node.name in by_name:
            raise InvalidModel(f"Two nodes are called {node.name!r}. Rename one.")
        by_name[node.name] = node
    if not 0 < len(by_name) <= MOST_NODES:
        raise InvalidModel(f"A network has from 1 to {MOST_NODES:,} nodes, not {len(by_name):,}.")
    known = {**(others or {}), **by_name}
    for node in by_name.values():
        for parent in node.parents:
            if parent not in known:
                raise InvalidModel(
                    f"{node.name!r} has the parent {parent!r}, which is not in the network. "
                    + suggest(parent, known, "variables")
                )
    return by_name
