"""Campaign results as text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from doxa.core.formatting import format_count, wrap_paragraph
from doxa.core.intervals import Estimate
from doxa.core.results import format_labels

if TYPE_CHECKING:
    from doxa.joined.wary import WaryChoice

NO_NETWORK_EFFECT = (
    "The network has no effect: all agents start from the same belief and read the same news, so they never "
    "disagree and each vote is unanimous. It matters once category, reach, follows or priors differ between "
    "agents, or there are partisans."
)
_UNSTABLE_AGREEMENT = (
    "That agreement is unstable: opponents amplify any difference, such as one wary agent or unequal priors."
)
_HEADINGS = {
    "win_probability": "wins",
    "clean_win_probability": "without fake news",
    "share": "mean belief",
    "vote_share": "mean vote share",
}
_BASELINES = {"by degree": "picking by degree", "by chance": "picking by chance", "nobody": "doing nothing"}
_MAX_GROUP_ROWS = 12


def format_notes(is_homogeneous: bool, is_signed: bool) -> str:
    """Return a campaign's attribute `notes`, which is empty unless all its agents are identical."""
    return " ".join([NO_NETWORK_EFFECT, _UNSTABLE_AGREEMENT][: 1 + is_signed]) if is_homogeneous else ""


def format_campaign(facts: dict[str, Any]) -> str:
    """Return `facts`, the output of `summarize_campaign`, as a headline, tables and notes."""
    table, notes = pd.DataFrame.from_dict(facts["candidates"], orient="index"), facts.get("notes", [])
    favourite, probability = max(table["win_probability"].items(), key=lambda item: item[1])
    headline = (
        f"{favourite} wins {probability:.1%} of {format_count(facts['replicas'], 'simulated campaign')}."
    )
    if "flip_probability" in facts:
        headline += f" The fake news flips {facts['flip_probability']:.1%} of them."
    if is_unanimous := any(NO_NETWORK_EFFECT in note for note in notes):
        table = table.drop(columns="vote_share")  # it would only repeat the win probability
    keys = table.columns.intersection(list(_HEADINGS))
    columns = {_HEADINGS[key]: [f"{x if 'win' in key else x.value:.1%}" for x in table[key]] for key in keys}
    parts = [headline, pd.DataFrame(columns, table.index).to_string()]
    if len((polarisation := table.drop(columns=keys)).columns):
        polarisation = polarisation.T.map("{:.3f}".format).rename(lambda name: name.replace("_", " "))
        parts.append(polarisation.rename_axis(columns="Polarisation of the belief in").to_string())
    if "group_vote_share" in facts and not is_unanimous:
        groups = pd.DataFrame.from_dict(facts["group_vote_share"], orient="index")
        groups.columns.name = "Mean vote share in"
        parts.append(groups.to_string(float_format="{:.1%}".format, max_rows=_MAX_GROUP_ROWS))
    return "\n\n".join([*parts, *map(wrap_paragraph, notes)])


def format_choice(choice: "WaryChoice") -> Iterator[str]:
    """Yield the headline of `choice`, and then its notes."""
    table, by_relation = choice.table, dict[str, list[str]]()
    yield (
        f"With {format_labels(choice.agents) or 'nobody'} wary, "
        f"the chance of a flip is {table.flip['chosen']:.1%}; "
        f"as things are, it is {table.flip['nobody']:.1%}."
    )
    for method, baseline in _BASELINES.items():
        low, high = table.loc[method, ["excess_low", "excess_high"]]
        relation = "better than" if low > 0 else "worse than" if high < 0 else "not clearly different from"
        is_identical = choice.is_by_degree and method == "by degree"
        by_relation.setdefault("the same as" if is_identical else relation, []).append(baseline)
    clauses = (f"{relation} {' or '.join(baselines)}" for relation, baselines in by_relation.items())
    yield f"In this model the choice is {', and '.join(clauses)}."
    if choice.is_unstable:
        yield f"With nobody made wary, all agents agree. {_UNSTABLE_AGREEMENT}"
    yield (
        f"Chosen on {choice.training_replicas:,} campaigns and judged on {choice.replicas:,} fresh ones "
        f"(seed {choice.seed}), with 95% intervals."
    )


def format_choice_table(table: pd.DataFrame) -> pd.DataFrame:
    """Return `WaryChoice.table` with each estimate and its interval as one string."""
    flips = [f"{Estimate(*row):.1%}" for row in table[["flip", "low", "high"]].to_numpy()]
    points = [f"{Estimate(*row):+.1f}" for row in 100 * table.filter(like="excess").to_numpy()]
    return pd.DataFrame({"chance of a flip": flips, "points above chosen": ["", *points[1:]]}, table.index)
