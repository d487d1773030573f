"""Bayesian networks: exact probabilities, with the reason why."""

from beliefnet.catalogue import example, examples
from beliefnet.engine.budget import Cost
from beliefnet.engine.engine import warm_up
from beliefnet.errors import (
    BeliefnetError,
    DataError,
    FormatError,
    IgnoredColumns,
    ImpossibleEvidence,
    InvalidModel,
    InvalidQuery,
    TooComplex,
    UnknownName,
    Unreliable,
)
from beliefnet.formats.loading import load, load_evidence, load_graph
from beliefnet.formats.saving import save, save_evidence
from beliefnet.graph.graph import Graph
from beliefnet.model.deterministic import Deterministic
from beliefnet.model.node import Node
from beliefnet.model.noisy import NoisyMax, NoisyOr
from beliefnet.model.table import Table
from beliefnet.network import Network
from beliefnet.reasoning.explaining import explain
from beliefnet.reasoning.explanation import Explanation
from beliefnet.reasoning.imaps import factorises, is_imap, minimal_imap
from beliefnet.reasoning.independence import extra_independencies, independent
from beliefnet.reasoning.joint import load_joint
from beliefnet.results import ChainRule, Estimate, Marginals, MostProbable

__version__ = "0.1.0"

__all__ = [
    "BeliefnetError",
    "ChainRule",
    "Cost",
    "DataError",
    "Deterministic",
    "Estimate",
    "Explanation",
    "FormatError",
    "Graph",
    "IgnoredColumns",
    "ImpossibleEvidence",
    "InvalidModel",
    "InvalidQuery",
    "Marginals",
    "MostProbable",
    "Network",
    "Node",
    "NoisyMax",
    "NoisyOr",
    "Table",
    "TooComplex",
    "UnknownName",
    "Unreliable",
    "example",
    "examples",
    "explain",
    "extra_independencies",
    "factorises",
    "independent",
    "is_imap",
    "load",
    "load_evidence",
    "load_graph",
    "load_joint",
    "minimal_imap",
    "save",
    "save_evidence",
    "warm_up",
]
