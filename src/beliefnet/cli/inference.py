"""The commands that ask a network for probabilities, or tell what it is."""

import math
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from beliefnet import catalogue
from beliefnet.cli.arguments import (
    Command,
    Report,
    add_findings,
    add_network,
    open_network,
    parse_findings,
)
from beliefnet.engine.budget import Cost
from beliefnet.errors import InvalidQuery, TooComplex
from beliefnet.labels import printable
from beliefnet.model.display import align
from beliefnet.results import format_from_log, from_log


def _add_targets(parser: ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="a variable (default: all)")
    parser.add_argument("--joint", action="store_true", help="give the targets' joint table")


def query(options: Namespace) -> Report:
    """Show posteriors, given some findings."""
    network = open_network(options)
    given = parse_findings(network, options.given)
    if options.joint and not options.targets:
        raise InvalidQuery("Name the targets whose joint table you want.")
    joint = network.query(options.targets, given) if options.joint else None
    marginals = network.marginals(given, of=options.targets or None)
    log = None
    with suppress(TooComplex):  # the targets may be in reach although some findings are not
        log = marginals.log_probability
    footer = f"\n\nP(findings) = {format_from_log(log)}" if given and log is not None else ""

    def data() -> object:
        tables = {name: table.to_dict() for name, table in marginals.items()}
        extra = (
            {"joint": {"states": joint.states, "values": joint.values.tolist()}} if joint else {}
        )
        return {"marginals": tables, "log_probability": log, **extra}

    return Report(lambda: f"{joint or marginals}{footer}", data)


def _add_assignment(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", nargs="+", metavar="X=x", help="a variable and its state")


def probability(options: Namespace) -> Report:
    """Give the probability of an assignment; for a full one, its factors too."""
    network = open_network(options)
    assignment = parse_findings(network, options.assignment)
    given = parse_findings(network, options.given)
    log = network.log_probability(assignment, given)
    data: dict[str, object] = {
        "probability": _finite(from_log(log)),
        "log_probability": _finite(log),
    }
    states = sum(isinstance(finding, str) for finding in assignment.values())
    if states == len(network.nodes) and not given:
        factors = network.chain_rule(assignment)
        return Report(
            lambda: repr(factors),
            lambda: data | {"factors": [factor._asdict() for factor in factors]},
        )
    condition = f" | {', '.join(options.given)}" if given else ""
    text = f"P({', '.join(options.assignment)}{condition}) = {format_from_log(log)}"
    return Report(lambda: printable(text), lambda: data)


def info(options: Namespace) -> Report:
    """Show a network's size, its tables, and what all posteriors would cost."""
    network = open_network(options)
    nodes = list(network.nodes.values())
    cost = network.cost(parse_findings(network, options.given))
    cells = sum(node.cells for node in nodes)
    parameters = sum(node.free_parameters for node in nodes)

    def text() -> str:
        summary = [
            ("Network", network.name or options.network),
            ("Size", f"{len(nodes):,} nodes, {len(network.graph.edges):,} edges"),
            ("Tables", f"{cells:,} cells, {parameters:,} free parameters"),
            ("Cost", f"all posteriors take {cost}"),
        ]
        lines = [
            (node.name, f"{node.cells:,}", _brief(node.states), _brief(node.parents))
            for node in nodes
        ]
        tables = [str(node) for node in nodes] if options.tables else []
        return "\n\n".join(
            [align(summary), align([("Node", "Cells", "States", "Parents"), *lines]), *tables]
        )

    def data() -> object:
        variables = {
            node.name: {"states": node.states, "parents": node.parents, "cells": node.cells}
            | ({"table": node.table.tolist()} if options.tables else {})
            for node in nodes
        }
        sizes = {"nodes": len(nodes), "edges": len(network.graph.edges), "cells": cells}
        return {
            "name": network.name,
            **sizes,
            "parameters": parameters,
            "cost": _cost_data(cost),
            "variables": variables,
        }

    return Report(text, data)


def _add_tables(parser: ArgumentParser) -> None:
    parser.add_argument("--tables", action="store_true", help="show each table's numbers too")


def _brief(labels: tuple[str, ...]) -> str:
    text = ", ".join(labels)
    return text if len(text) <= 48 else f"{text[:36]}... ({len(labels)})"


def _cost_data(cost: Cost) -> dict[str, object]:
    figures = {
        name: _finite(getattr(cost, name)) for name in ("seconds", "memory", "largest_table")
    }
    return {**figures, "budget": cost.budget, "fits": cost.fits}


def _finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None


def examples(options: Namespace) -> Report:
    """List the built-in networks."""
    return Report(lambda: align(list(catalogue.examples().items())), catalogue.examples)


COMMANDS = {
    "query": Command(query, (add_network, _add_targets, add_findings)),
    "probability": Command(probability, (add_network, _add_assignment, add_findings)),
    "info": Command(info, (add_network, add_findings, _add_tables)),
    "examples": Command(examples),
}
