"""Why a posterior is what it is: what each finding did, and by which trails."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from beliefnet.evidence import Given, describe_finding, is_certain, name_findings
from beliefnet.graph.dag import Observed, spread
from beliefnet.graph.patterns import INTERCAUSAL, find_patterns
from beliefnet.graph.trails import V_STRUCTURE, Trail
from beliefnet.labels import find_state, find_variable, printable
from beliefnet.model.display import format_probability
from beliefnet.model.table import Table
from beliefnet.network import Network

IRRELEVANT, SEVERAL, DIRECT = "irrelevant", "several", "direct"
EXPLAINS_AWAY, MAKES_MORE_LIKELY = "explains away", "makes more likely"
_NO_CHANGE = 1e-9  # relative


@dataclass(frozen=True)
class Influence:
    """What one finding does to the target, given all the others."""

    variable: str
    finding: Any
    without: Table  #: the target's distribution under the other findings alone
    effect: float  #: the total variation distance from there to the posterior
    trails: Mapping[str, Trail]  #: by pattern, an active trail from the finding to the target
    pattern: str  #: the only key of `trails`; else "several", "irrelevant" or "direct"
    common_effect: str | None  #: an effect of both, which the other findings bear on
    interaction: str | None  #: through that effect: "explains away" or "makes more likely"

    @property
    def patterns(self) -> tuple[str, ...]:
        """Each of "causal", "evidential", "intercausal" and "common cause" that applies."""
        return tuple(self.trails)


@dataclass(frozen=True, repr=False)
class Explanation:
    """A posterior with its reasons. Printing it gives a few sentences about one `state`."""

    target: str
    state: str
    prior: Table
    posterior: Table
    findings: tuple[Influence, ...]  #: the largest effect first

    def to_dict(self) -> dict[str, Any]:
        """The explanation as plain data."""
        findings = [
            vars(each)
            | {
                "finding": describe_finding(each.finding),
                "without": each.without.to_dict(),
                "trails": {pattern: trail.to_dict() for pattern, trail in each.trails.items()},
            }
            for each in self.findings
        ]
        tables = {"prior": self.prior.to_dict(), "posterior": self.posterior.to_dict()}
        return vars(self) | tables | {"findings": findings, "text": repr(self)}

    def __repr__(self) -> str:
        return "\n".join(map(printable, _sentences(self)))


def explain(
    network: Network, target: str, given: Given | None = None, *, state: object = None
) -> Explanation:
    """The target's prior and posterior, and what each finding contributes, given the others.

    The sentences speak of one `state`. By default that is the one that the findings move most,
    leaving aside the state that was likeliest to begin with.
    """
    target = find_variable(network.nodes, target)
    findings = name_findings(network.nodes, given)
    prior, posterior = network.query(target), network.query(target, findings)
    known = [name for name in findings if is_certain(network.nodes[name], findings[name])]
    trails, withouts = {}, {}
    for name in findings:
        others = {other: finding for other, finding in findings.items() if other != name}
        observed = Observed.of(network.graph.dag, (k for k in known if k != name), others)
        is_cut_off = name == target or target in known
        trails[name] = (
            {} if is_cut_off else find_patterns(network.graph.dag, name, target, observed)
        )
        withouts[name] = (
            network.query(target, others) if trails[name] or name == target else posterior
        )

    states = network.nodes[target].states
    at = (
        find_state(target, states, state)
        if state is not None
        else _of_interest(prior, posterior, *withouts.values())
    )
    influences = []
    for name, finding in findings.items():
        effect = _common_effect(trails[name].get(INTERCAUSAL))
        change = withouts[name].values[at], posterior.values[at]
        influences.append(
            Influence(
                name,
                finding,
                withouts[name],
                float(abs(withouts[name].values - posterior.values).sum() / 2),
                trails[name],
                DIRECT if name == target else _sum_up(trails[name]),
                effect,
                effect and _interaction(network, target, at, findings, name, effect, change),
            )
        )
    influences.sort(key=lambda each: (-round(each.effect, 12), each.pattern == IRRELEVANT))
    return Explanation(target, states[at], prior, posterior, tuple(influences))


def _of_interest(prior: Table, *later: Table) -> int:
    """The state that moves most, of those that were not the likeliest."""
    values = np.stack([table.values for table in (prior, *later)])
    usual = prior.values >= prior.values.max() - 1e-12
    moves = values.max(0) - prior.values if usual.all() else np.where(usual, -1, np.ptp(values, 0))
    return int(moves.argmax())


def _sum_up(trails: Mapping[str, Trail]) -> str:
    return SEVERAL if len(trails) > 1 else next(iter(trails), IRRELEVANT)


def _common_effect(trail: Trail | None) -> str | None:
    """Where the trail's two ends meet, if both are causes of that."""
    turns = [vertex for vertex in trail.vertices if vertex.kind != "chain"] if trail else []
    return turns[0].name if [turn.kind for turn in turns] == [V_STRUCTURE] else None


def _interaction(
    network: Network,
    target: str,
    at: int,
    findings: dict[str, Any],
    name: str,
    effect: str,
    change: tuple[float, float],
) -> str | None:
    """What the finding does to the target's state by way of their common effect.

    Its pull is compared with the pull that it has, by other trails, when nothing is known of that
    effect. It explains away only a state that the effect had made more likely.
    """
    below = spread(network.graph.dag.children, [effect])
    rest = {other: finding for other, finding in findings.items() if other not in below}
    unaware = [
        network.query(target, each).values[at]
        for each in ({other: rest[other] for other in rest if other != name}, rest)
    ]
    before, after = change
    # The two odds ratios, cross-multiplied so that certainty divides nothing by zero.
    pull = after * (1 - before) * unaware[0] * (1 - unaware[1])
    other_pull = before * (1 - after) * unaware[1] * (1 - unaware[0])
    if _exceeds(after, before) and _exceeds(pull, other_pull):
        return MAKES_MORE_LIKELY
    if _exceeds(before, after) and _exceeds(other_pull, pull) and _exceeds(before, unaware[0]):
        return EXPLAINS_AWAY
    return None


def _exceeds(a: float, b: float) -> bool:
    return a - b > _NO_CHANGE * a


_MEANINGS = {
    "causal": "Causal reasoning, from cause to effect",
    "evidential": "Evidential reasoning, from effect to cause",
    "intercausal": "Intercausal reasoning, through a common effect",
    "common cause": "Reasoning through a common cause",
}


def _sentences(explanation: Explanation) -> list[str]:
    target, state = explanation.target, explanation.state
    event, now = f"{target}={state}", explanation.posterior[state]
    before = format_probability(explanation.prior[state])
    if not explanation.findings:
        return [f"P({event}) is {before}. There are no findings."]
    lines = [f"P({event}) is {before} before any finding, and {format_probability(now)} now."]
    for each in explanation.findings:
        finding, then = f"{each.variable}={describe_finding(each.finding)}", each.without[state]
        if each.pattern == IRRELEVANT:
            lines.append(
                f"{finding} is irrelevant: given the rest, no active trail leads to {target}."
            )
            continue
        if _exceeds(now, then) or _exceeds(then, now):
            verb = "raises" if now > then else "lowers"
            lines.append(
                f"{finding} {verb} it: without this finding it would be {format_probability(then)}."
            )
        else:
            lines.append(f"{finding} could bear on it, but with these numbers does not change it.")
        if each.pattern == DIRECT:
            lines.append(f"  This finding is about {target} itself.")
        lines += [
            f"  {_MEANINGS[pattern]}: {trail.arrows}." for pattern, trail in each.trails.items()
        ]
        both = f"  Both bear on {each.common_effect}, and"
        if each.interaction == EXPLAINS_AWAY:
            lines.append(f"{both} {finding} accounts for what was seen: it explains away {event}.")
        elif each.interaction == MAKES_MORE_LIKELY:
            lines.append(f"{both} given what was seen, {finding} makes {event} more likely.")
    return lines
