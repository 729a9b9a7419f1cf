"""Placement results as text. Each function yields the headline and then the notes."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from doxa.core.formatting import format_count
from doxa.core.results import format_labels
from doxa.media.placement.evaluation import CAPTURE_BELIEF

if TYPE_CHECKING:
    from doxa.media.placement.results import Defence, Exposure, Impact, Placement, SearchResult, Takeover
    from doxa.media.placement.shape import WorstBelief

_ACTION_PHRASES = {
    "remove": ("removing", "partisan"),
    "convert": ("making persuadable", "partisan"),
    "cut": ("cutting", "partisan edge"),
}
_DEFINITIONS = {
    "harm": "the persuadable agents' mean belief in the false bias",
    "turbulence": "the standard deviation in time of a persuadable agent's mean belief",
    "error": "the distance from a persuadable agent's mean belief to the truth",
    "doubt": "a persuadable agent's belief outside the truth",
}


def _format_count(count: float, impact: "Impact") -> str:
    if impact.interval is None:
        return f"{count:,.0f}"
    return f"about {count:.1g}" if count < 1 else f"about {count:,.0f}"  # a mean over runs and steps


def _format_capture(impact: "Impact") -> str:
    share = f"{impact.captured_share:.0%}"
    if impact.interval is not None:
        share += f"; 95% interval {impact.interval.low:.0%} to {impact.interval.high:.0%}"
    count = _format_count(impact.captured_count, impact)
    return f"captures {count} of {format_count(impact.persuadable_count, 'agent')} ({share})"


def _format_method(result: "SearchResult") -> Iterator[str]:
    if (impact := result.impact).interval is not None:
        yield (
            f"Captured means at least {CAPTURE_BELIEF:.0%} sure of the false bias, averaged over the second "
            f"half of {impact.replicas} fresh runs of {impact.steps:,} steps (seed {result.seed})."
        )
    yield from _format_definitions(result.table.columns)


def _format_definitions(measures: Iterable[str]) -> Iterator[str]:
    for name in filter(_DEFINITIONS.__contains__, measures):
        yield f"{name.capitalize()} is {_DEFINITIONS[name]} over the second half of simulated runs."


def format_exposure(result: "Exposure") -> Iterator[str]:
    measure, best = result.table.columns[1], result.table.iloc[0]
    if best["gain"] <= 1e-10:
        yield f"No one agent would raise {measure} from {result.baseline:.4g} as a new partisan."
    else:
        yield (
            f"The most exposed agent is {format_labels(result.table.index[:1].tolist())}. With it as a "
            f"partisan, the bias {result.impact.biases[0]:g} {_format_capture(result.impact)}, and "
            f"{measure} goes from {result.baseline:.4g} to {best[measure]:.4g}."
        )
    if not result.is_complete:
        yield "Only a shortlist of agents was evaluated. A longer list evaluates more."
    yield from _format_method(result)


def format_placement(result: "Placement") -> Iterator[str]:
    yield (
        f"In this model, the worst placement found for {format_count(len(result.agents), 'partisan')} "
        f"{_format_capture(result.impact)} for the bias {result.impact.biases[0]:g}, with "
        f"{result.table.columns[0]} {result.table.iloc[0, 0]:.4g}: {format_labels(result.agents)}."
    )
    yield from _format_method(result)


def format_worst_belief(result: "WorstBelief") -> Iterator[str]:
    weights = result.belief[result.belief >= 0.005].sort_values(ascending=False)
    parts = [f"{weight:.0%} on {bias:g}" for bias, weight in weights.head(4).items()]
    parts += ["the rest spread"] * bool(weights.head(4).sum() < 0.995)
    values = result.table[result.objective]
    yield (
        f"In this model, the worst belief found for the partisans has {', '.join(parts)}. It takes the "
        f"{result.objective} from {values['present']:.3g} to {values['search']:.3g}."
    )
    yield from _format_definitions([result.objective])
    yield f"The table is from {result.replicas} fresh runs of {result.steps:,} steps (seed {result.seed})."


def format_takeover(result: "Takeover") -> Iterator[str]:
    impact, added = result.impact, format_count(len(result.agents), "new partisan")
    outcome = f"{_format_capture(impact)} for the bias {impact.biases[0]:g}"
    if not result.agents:
        yield f"In this model, the bias {impact.biases[0]:g} {_format_capture(impact)} with no new partisan."
    else:
        yield f"In this model, a set of {added} {outcome}: {format_labels(result.agents)}."
    reasons = []
    if result.unreachable_count:
        reasons.append(
            f"{result.unreachable_count:,} of the agents listen to no ally, so no partisan can pull them"
        )
    if result.society.network.signed:
        reasons.append("agents move away from the partisans whom they oppose")
    if not result.is_reached:
        reason = "; ".join(reasons) or "too few agents have a learning rate that outweighs the evidence"
        yield f"No set was found that captures {result.target_share:.0%}: {reason}."
    elif reasons and len(result.agents) > 2 * result.peak[0]:
        yield (
            f"The target takes so many partisans because {'; '.join(reasons)}. A set of "
            f"{result.peak[0]:,} captures {_format_count(result.peak[1], impact)} agents."
        )
    yield from _format_method(result)


def format_defence(result: "Defence") -> Iterator[str]:
    (verb, noun), impact = _ACTION_PHRASES[result.action], result.impact
    freed = _format_count(max(result.captured_before - impact.captured_count, 0), impact)
    captured_count = round(result.captured_before) or float(f"{result.captured_before:.1g}")
    yield (
        "In this model, no defence was found that frees any captured agent."
        if not result.targets
        else (
            f"In this model, {verb} {format_count(len(result.targets), noun)} frees {freed} of "
            f"{format_count(captured_count, 'captured agent')}: "
            f"{format_labels(result.targets)}."
        )
    )
    if result.residual_count:
        count = _format_count(result.residual_count, impact)
        yield f"The target cannot be reached: {count} agents settle on the false bias even without partisans."
    if impact.interval is None:
        yield f"Afterwards, {result.after.sentence.removeprefix('In this model, ')}"
    yield from _format_method(result)
