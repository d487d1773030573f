"""Bayesian networks: exact probabilities, with the reason why."""

from beliefnet.catalogue import example, examples
from beliefnet.engine.budget import Cost
from beliefnet.engine.engine import warm_up
from beliefnet.errors import (
    BeliefnetError,
    DataError,
    FormatError,
    ImpossibleEvidence,
    InvalidModel,
    InvalidQuery,
    TooComplex,
    UnknownName,
)
from beliefnet.formats.dispatch import load, save
from beliefnet.graph.graph import Graph
from beliefnet.model.node import Node
from beliefnet.model.table import Table
from beliefnet.network import Network
from beliefnet.results import ChainRule, Marginals

__version__ = "0.1.0"

__all__ = [
    "BeliefnetError",
    "ChainRule",
    "Cost",
    "DataError",
    "FormatError",
    "Graph",
    "ImpossibleEvidence",
    "InvalidModel",
    "InvalidQuery",
    "Marginals",
    "Network",
    "Node",
    "Table",
    "TooComplex",
    "UnknownName",
    "example",
    "examples",
    "load",
    "save",
    "warm_up",
]
