"""The election view's calculation: one campaign and the exact probabilities, then the simulated ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.formatting import format_count, format_probability
from doxa.core.intervals import Estimate, estimate_share
from doxa.explorer.network_fields import get_network_values
from doxa.explorer.results import Result
from doxa.explorer.script import Expression, Script, wrap_builtin
from doxa.explorer.state import Settings, State
from doxa.network import format_network

STEPS = 64
_REPLICAS, _MIN_REPLICAS = 1000, 20
_MAX_EDGE_REPLICAS = 2_000_000


@dataclass(frozen=True)
class CampaignData:
    """What the election view draws."""

    paths: pd.DataFrame
    """The share for Yes over time, by category of voter and on the network."""
    releases: np.ndarray
    timing: pd.Series
    """The probability that the favoured side wins, by the release time of one story."""
    worst_time: float | None
    chosen_time: float | None
    probabilities: dict[str, Estimate]


def compute_results(script: Script, state: State, context: Expression) -> Iterator[Result]:
    """Yield the exact results, and then those with the simulated probabilities."""
    settings = state.settings
    campaign = script.assign("campaign", state.assign_model(script, _get_values(state)).build(context))
    race, network, news = (
        script.assign(name, campaign.args[index]) for index, name in enumerate(["race", "network", "news"])
    )
    clean = script.assign("clean", race.win_probability()["Yes"])
    biased = script.assign("biased", race.win_probability(news)["Yes"])
    flips = script.assign("flips", race.flip_probability(news, seed=settings.seed).probability)
    script.add_fact("Yes wins, no fake news", clean, ".1%", "Exact. Informed voters also vote so.")
    script.add_fact("Yes wins, unaware voters", biased, ".1%", "Exact. They take all news at face value.")
    script.add_fact("Winner changes", flips, ".1%", "How often fake news changes the unaware voters' choice.")
    exact = {"informed": script.evaluate(clean), "unaware": script.evaluate(biased)}
    headline = (
        f"In this model, fake news takes the chance of Yes from {format_probability(exact['informed'])} to "
        f"{format_probability(exact['unaware'])}, and changes the winner of "
        f"{format_probability(script.evaluate(flips).value)} of campaigns."
    )
    timing, worst_time = _compute_timing(script, settings, race)
    options = {"steps": STEPS, "seed": settings.seed, "aware_of": campaign.keywords.get("aware_of")}
    simulate_race = script.import_module("doxa").election.simulate_race
    run = script.assign("run", simulate_race(race, news, **options))
    paths, wary_count = _join_paths(script, campaign, network, run)
    releases = (
        script.evaluate(run)["releases"].values.ravel() if settings.stories == "random" else [settings.at]
    )
    data = CampaignData(
        paths,
        np.asarray(releases)[np.isfinite(releases)],
        timing,
        worst_time,
        settings.at if settings.stories == "single" else None,
        {name: Estimate(value, np.nan, np.nan) for name, value in exact.items()},
    )
    built = script.evaluate(network)
    notes = [
        f"{wary_count:,} of {format_count(len(built), 'agent')} {'is' if wary_count == 1 else 'are'} wary.",
        " ".join(format_network(built).split()),
    ]
    yield Result(headline, data, paths, notes, is_complete=False)

    size = len(built) + (0 if built.complete_sign else sum(built.count_ties()))
    replicas = int(np.clip(_MAX_EDGE_REPLICAS // size, _MIN_REPLICAS, _REPLICAS))
    alone = script.assign("wary", simulate_race(race, news, categories="wary", replicas=_REPLICAS, **options))
    together = script.assign("campaigns", campaign(replicas=replicas, every=STEPS))
    estimate = script.import_name(estimate_share)
    win_counts = {
        "wary": (alone["share"].sel(candidate="Yes", time=1.0) > 0.5).sum().item(),
        "network": together["winner"].isin(["Yes"]).sum().item(),
    }
    simulated = {}
    for name, label, count, remark in [
        ("wary", "Yes wins, wary voters", _REPLICAS, "They expect fake news, but do not know when."),
        ("network", "Yes wins on the network", replicas, notes[0]),
    ]:
        share = estimate(win_counts[name], count)
        script.add_fact(label, share, ".1%", f"{remark} 95% interval from {count:,} simulated campaigns.")
        simulated[name] = script.evaluate(share)
    notes += filter(None, [script.evaluate(together).attrs["notes"]])
    yield Result(headline, replace(data, probabilities=data.probabilities | simulated), paths, notes)


def _get_values(state: State) -> dict[str, Any]:
    settings = state.settings
    shares = {"Yes": settings.support, "No": round(1 - settings.support, 9)}
    fixed = {"shares": shares, "wary_by": "degree", "steps": STEPS, "flips": False}
    return state.get_schema_values() | get_network_values(state) | fixed


def _compute_timing(script: Script, settings: Settings, race: Expression) -> tuple[pd.Series, float | None]:
    """Return the timing curve of one story, and its worst time unless the story has no effect."""
    election, shape = (
        script.import_module("doxa").election,
        {"strength": settings.strength, "decay": settings.decay},
    )
    worst = script.assign("worst", election.worst_timing(race, settings.favours, **shape))
    timing = script.evaluate(script.assign("timing", election.timing_curve(race, worst)[settings.favours]))
    if not settings.strength:
        return timing, None
    script.add_fact("Worst time for one story", worst.times[0], ".2f", "The campaign runs from 0 to 1.")
    return timing, script.evaluate(worst).times[0]


def _join_paths(
    script: Script, campaign: Expression, network: Expression, run: Expression
) -> tuple[pd.DataFrame, int]:
    """Return the paths of lone voters and of the network under the same news, and the number of the wary."""
    categories, groups = campaign.keywords["category"], wrap_builtin(dict).fromkeys(network.labels, "unaware")
    wary_count = len(wary) if isinstance(wary := script.evaluate(categories), dict) else 0
    grouped = campaign(groups=groups | categories if wary_count else groups)
    joined = script.assign("joined", grouped.sel(replica=0, candidate="Yes"))
    alone = run["share"].sel(replica=0, candidate="Yes").T.to_pandas()
    by_group = joined["group_share"].to_pandas().add_prefix("network_")
    return script.evaluate(
        script.assign("paths", alone.join(by_group).assign(network=joined["share"]))
    ), wary_count
