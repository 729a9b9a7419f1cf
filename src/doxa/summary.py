"""The summary measures of any model's result, with 95% confidence intervals over its replicas."""

from importlib import import_module

import pandas as pd
import xarray as xr

from doxa.core.datasets import CLASSIC_MODELS, normalize_result
from doxa.core.formatting import format_count
from doxa.core.measures import Measures, estimate_measures

# For each value of attrs["model"], the module whose `measure_replicas` reads such a result.
_MEASURE_MODULES = {
    "network": "doxa.media.metrics",
    "campaign": "doxa.joined.metrics",
    "race": "doxa.election.metrics",
    "electorate": "doxa.election.metrics",
    **dict.fromkeys(CLASSIC_MODELS, "doxa.classic.metrics"),
}
_EXPECTED = "a whole result of simulate, campaign, Race.simulate, Electorate.simulate or a classic model"


def measure_replicas(run: xr.Dataset) -> Measures:
    """Measure a result with the metrics of the model that ``run.attrs["model"]`` names."""
    return import_module(_MEASURE_MODULES[run.attrs["model"]]).measure_replicas(run)


def summarise(run: xr.Dataset) -> pd.DataFrame:
    """Estimate each measure that `run` allows, with a 95% interval over its replicas.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate`, `campaign`, a race, an electorate or a classic model, with its dimensions in
        any order. It may be a selection of replicas, agents or categories.

    Returns
    -------
    pandas.DataFrame
        A row for each measure, with its `value` and the `low` and `high` end of its interval, which stays
        within the measure's range. The mean of one replica has no interval. The number of replicas is in
        ``attrs["runs"]`` and is printed above the table.
    """
    run = normalize_result(run, _MEASURE_MODULES, _EXPECTED)
    rows = estimate_measures(measure_replicas(run))
    columns = pd.Index(["value", "low", "high"], name=format_count(run.sizes["replica"], "run"))
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="measure"), columns)
    table.attrs["runs"] = run.sizes["replica"]
    return table
