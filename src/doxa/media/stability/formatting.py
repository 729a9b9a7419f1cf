"""Stability results as text."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from doxa.core.formatting import format_count
from doxa.media.outlets import Coin

if TYPE_CHECKING:
    from doxa.media.stability.results import StabilityResult

_OUTCOME_PHRASES = {
    "truth": "will learn the truth",
    "false_bias": "will settle on a false bias",
    "unsettled": "will never settle",
    "torn": "will be torn between sources that disagree",
    "undecided": "cannot be classified",
}


def format_result(result: "StabilityResult") -> str:
    """Return the headline, the numbers and the notes."""
    numbers = [f"  {name:<27} {value}" for name, value in format_numbers(result)]
    return "\n".join([result.sentence, "", *numbers, *([""] if result.notes else []), *result.notes])


def format_headline(result: "StabilityResult") -> str:
    """Return one sentence with the number of agents in each outcome."""
    is_given_state = result._results.contests is None and result._results.run_steps is None
    return (
        f"In this model, {_describe_given_state(result) if is_given_state else _describe_outcomes(result)}."
    )


def _describe_given_state(result: "StabilityResult") -> str:
    agents = result.agents
    moving = f"{agents['turbulent'].sum():,} of the {format_count(len(agents), 'persuadable agent')}"
    if (agents["regime"] == "no_stationary_state").any():
        return f"the given state is not stationary: {moving} would leave it"
    stability = f"but unstable for {moving}" if agents["turbulent"].any() else "and stable"
    return f"the given state is stationary {stability}"


def _describe_outcomes(result: "StabilityResult") -> str:
    agents, counts, threshold = result.agents, result.counts.loc[lambda counts: counts > 0], result.threshold
    false_biases = np.unique(agents.loc[agents["outcome"] == "false_bias", "stationary_bias"])
    few = len(false_biases) <= 3
    biases = (
        " or ".join(map("{:g}".format, false_biases))
        if few
        else "from {:g} to {:g}".format(*false_biases[[0, -1]])
    )
    if len(counts) > 1:
        phrases = _OUTCOME_PHRASES | {"false_bias": f"{_OUTCOME_PHRASES['false_bias']} ({biases})"}
        parts = [f"{count:,} {phrases[name]}" for name, count in counts.sort_values(ascending=False).items()]
        return f"of {len(agents):,} persuadable agents, {', '.join(parts[:-1])} and {parts[-1]}"
    everyone = {1: "the persuadable agent", 2: "both persuadable agents"}.get(
        len(agents), f"all {len(agents):,} persuadable agents"
    )
    outcome = counts.index[0]
    if outcome == "truth":
        return f"{everyone} will learn the true bias, {agents['stationary_bias'].iloc[0]:g}"
    if outcome == "false_bias":
        prefix = "the partisans win: " if threshold else ""
        belief = f"that the bias is {biases}" if few else f"of a bias {biases}"
        return f"{prefix}{everyone} will become certain {belief}, although it is {result.truth:g}"
    if result.regime == "turbulent" and threshold and agents["stationary_bias"].nunique() == 1:
        return (
            f"the partisans do not win, but they stop the truth from being learnt: {everyone} will swing "
            f"between {threshold.partisan_bias:g} and {threshold.rival_bias:g} without end"
        )
    return f"{everyone} {_OUTCOME_PHRASES[outcome]}"


def describe_component(result: "StabilityResult") -> str:
    """Return the size of the component that the numbers describe, and one of its agents."""
    members = result.agents.index[result.agents["piece"] == result.component]
    return f"{len(members):,} of {len(result.agents):,} agents, including {members[:1].tolist()[0]!r}"


def format_numbers(result: "StabilityResult") -> Iterator[tuple[str, str]]:
    """Yield the name and formatted value of each number that applies."""
    yield "regime", result.regime
    if len(result.pieces) > 1:
        yield "components", f"{len(result.pieces):,}"
        regime = result.pieces["regime"][result.component]
        yield f"numbers for component {result.component}", f"{describe_component(result)} ({regime})"
    if result.lambda_p is not None:
        critical = result.critical_lambda_p
        yield "lambda_p", f"{result.lambda_p:.5g}" + (f" (critical: {critical:.5g})" if critical else "")
    if result.growth_rate == -math.inf:
        yield "growth rate", "-inf (no perturbation survives)"
    elif result.growth_rate is not None:
        error = "" if result.growth_error is None else f" (standard error {result.growth_error:.1g})"
        yield "growth rate", f"{result.growth_rate:+.4g} nats a step{error}"
    if threshold := result.threshold:
        rival = f"for {threshold.rival_bias:g} against {threshold.partisan_bias:g}"
        yield "evidence (KL divergence)", f"{threshold.divergence:.4g} nats a step {rival}"
    if rate := result.critical_learning_rate:
        yield "critical learning rate", f"{rate:.4g}" + " (above the limit of 0.5)" * (rate > 0.5)
    if share := result.critical_share:
        required = f"{share:.1%} on a complete network" if share < 1 else "none is enough"
        yield "critical partisan share", f"{required} (now {result.society.is_partisan.mean():.1%})"
    if (difference := result.approximation_error) is not None:
        yield "large-network growth rate", f"{result.approximate_growth_rate:+.4g} (off by {difference:+.2g})"
    if result.seed is not None:
        yield "seed", str(result.seed)


def format_notes(result: "StabilityResult") -> Iterator[str]:
    """Yield a sentence for each assumption that affects the result."""
    results, bias = result._results, result.source.bias
    if abs(result.truth - bias) > 1e-9:
        yield f"The grid has no bias {bias:g}, so the truth here is its nearest, {result.truth:g}."
    if results.run_steps is not None:
        yield f"With opponents, this comes from one run of {results.run_steps:,} steps. Others may differ."
    if consensus := results.consensus:
        stability = "stable, but this run did not stay in it" if consensus.growth_rate < 0 else "unstable"
        yield (
            f"A consensus on {consensus.bias:g} would be stationary. It is {stability}: growth rate "
            f"{consensus.growth_rate:+.4g} (standard error {consensus.growth_error:.1g})."
        )
    if result.counts["undecided"]:
        yield "The run and the growth rate do not settle a borderline case. A larger `steps` may."
    if (
        results.contests is not None
        and result.lambda_p
        and (abs(result.lambda_p - results.contests.lambda_p[result.component]) > 1e-9)
    ):
        yield "The component inherits these numbers from a slower component that it listens to."
    if results.reaches_partisan.any() and not results.reaches_partisan.all():
        count = result.pieces.loc[~results.reaches_partisan, "agents"].sum()
        yield f"No path leads to a partisan from {format_count(count, 'agent')}."
    if result.regime == "turbulent" and isinstance(result.source, Coin) and bias in (0, 1):
        yield "This coin always shows the same side, so beliefs rest between the two and do not swing."
