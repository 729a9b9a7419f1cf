"""Election results as text."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from doxa.core.formatting import format_count
from doxa.election.model.news import FakeNews

if TYPE_CHECKING:
    from doxa.election.assessment import Assessment
    from doxa.election.simulation.flips import Flips
    from doxa.election.strategy.defence import WaryShare
    from doxa.election.strategy.planning import AdaptivePlan

_HEADINGS = {
    "share": "today",
    "win_probability": "wins",
    "low": "final 5%",
    "high": "final 95%",
    "above": "passes {above:.1%}",
    "win_probability_with_news": "wins with fake news",
    "above_with_news": "passes with fake news",
}


def format_assessment(result: "Assessment") -> Iterator[str]:
    """Yield the lines that describe `result`."""
    headings = {column: _HEADINGS[column].format(above=result.above) for column in result.table}
    yield result.table.map(_format_percent).rename(columns=headings).rename_axis(None).to_string(col_space=9)
    information = result.race.total_information[0]
    for name, limit in result.race.dead_zone().items():
        if 0 < information <= limit < math.inf:
            yield (
                f"{name} is in the dead zone: on this axis it cannot win unless the information "
                f"(rate squared times horizon), now {information:.3g}, exceeds {limit:.3g}."
            )
    if result.flips is not None:
        yield from ("", *format_flips(result.flips))
    if result.least_strength:
        yield f"A strength of {result.least_strength:.3g} is the least that changes the favourite."
    if (flips := result.wary_flips) is not None:
        runs = format_count(flips.replicas or 0, "run")
        yield f"If all voters are wary, the winner changes in {flips.probability:.1%} of {runs}."
    if result.wary_share is not None:
        yield format_wary_share(result.wary_share)


def format_flips(result: "Flips") -> Iterator[str]:
    """Yield the lines that describe `result`."""
    method = "exact" if result.replicas is None else f"{result.replicas:,} paired runs, seed {result.seed}"
    yield f"The fake news changes the winner with a chance of {result.probability:.1%} ({method})."
    for (name, probability), given_loss in zip(result.towards.items(), result.given_loss, strict=True):
        if probability > 0:
            yield f"  To {name}: {probability:.1%}, or {given_loss:.1%} of the races that it would have lost."


def format_wary_share(result: "WaryShare") -> str:
    """Return the sentences that describe `result`."""
    with_none, with_all = result.curve["win_probability"].iloc[[0, -1]]
    share = "no share is enough" if math.isnan(result.share.value) else f"{result.share:.0%}"
    return (
        f"Wary voters needed: {share.replace('nan%', 'all')}. The favoured candidate's chance is "
        f"{with_none:.1%} with none, and {with_all:.1%} if all are wary "
        f"({result.replicas:,} runs, seed {result.seed})."
    )


def format_rule(plan: "AdaptivePlan") -> str:
    """Return the policy of `plan` in one sentence."""
    if plan.rates is not None:
        return f"Switch between {plan.slowest:g} and {plan.fastest:g} as `rates` says: fast when behind."
    if plan.stop_share is None:
        return f"Stay at the rate {plan.slowest:g}: there is nothing to choose."
    return f"Release at {plan.fastest:g} until the share passes {plan.stop_share:.1%}, then stop."


def _format_percent(value: float) -> str:
    """Format a probability without rounding it to 0% or 100%."""
    return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if value > 0.9995 else f"{value:.1%}"


def format_news(source: FakeNews) -> str:
    """Describe a `FakeNews` in one sentence."""
    if source.times is None:
        releases = f"at random, {source.frequency:,.4g} per unit of time"
    else:
        releases = f"at time {', '.join(f'{time:.4g}' for time in source.times)}"
    strengths, decays = (
        " or ".join(dict.fromkeys(f"{getattr(variant, name):g}" for variant in source.list_variants()))
        for name in ("strength", "decay")
    )
    shape = f"strength {strengths}, decay {decays}"
    return f"Fake news for {source.favours}: {shape}, released {releases}."
