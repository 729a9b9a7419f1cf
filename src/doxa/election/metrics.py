"""Measures of a simulated race or electorate, for each category of voter."""

import pandas as pd
import xarray as xr

from doxa.core.datasets import normalize_result, require_all_candidates
from doxa.core.intervals import UNIT_INTERVAL
from doxa.core.measures import Measures, measure_mean
from doxa.core.validation import require_choice
from doxa.outcomes import select_winners


def normalize_polls(run: xr.Dataset) -> xr.Dataset:
    """Apply `normalize_result` to `run`, which must be the result of a race or an electorate."""
    expected = "a result of Race.simulate or Electorate.simulate"
    return normalize_result(run, ["race", "electorate"], expected, share="category replica time candidate")


def get_final_shares(run: xr.Dataset, category: str = "unaware") -> pd.DataFrame:
    """Return each replica's shares on election day, as the rules in `doxa.outcomes` take them.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `Race.simulate` or `Electorate.simulate`.
    category : str
        One of the run's categories of voter.

    Returns
    -------
    pandas.DataFrame
        Shares by (replica, candidate).
    """
    require_all_candidates(run := normalize_polls(run))
    require_choice("category", category, run["category"].values.tolist())
    return run["share"].sel(category=category).isel(time=-1).to_pandas()


def measure_replicas(run: xr.Dataset) -> Measures:
    """Measure each replica on election day.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `Race.simulate` or `Electorate.simulate`.

    Returns
    -------
    dict of Measure
        For each category, whether its winner differs from the informed voters', and each candidate's outright
        win and final share.
    """
    require_all_candidates(run := normalize_polls(run))
    final = run.variables["share"].isel(time=-1).transpose("category", "replica", "candidate").values.copy()
    categories, measures = run.variables["category"].values.tolist(), {}
    if "informed" in categories:
        winners = dict(zip(categories, select_winners(final), strict=True))
        informed = winners.pop("informed")
        measures = {f"{name}_flipped": measure_mean(winner != informed) for name, winner in winners.items()}
    outright_winners = select_winners(final, tie_break="none")
    for index, candidate in enumerate(run.variables["candidate"].values):
        for category, shares, winner in zip(categories, final, outright_winners, strict=True):
            measures[f"{category}_wins_{candidate}"] = measure_mean(winner == index)
            measures[f"{category}_share_{candidate}"] = measure_mean(shares[:, index], UNIT_INTERVAL)
    return measures
