"""Convert the selected polls to the filter's log counts and variances."""

import numpy as np
import pandas as pd

from doxa.core.memory import require_memory
from doxa.polls.model.likelihood import DAYS_PER_YEAR, Observations
from doxa.polls.selection.rows import compute_default_size

_MAX_HOUSE_EFFECTS = 300  # pollsters times log-ratios; the work of a fit grows with its square


def build_observations(
    polls: pd.DataFrame, shares: pd.DataFrame, partisan_lean: float
) -> tuple[Observations, list[str]]:
    """Return the observations, and each house effect's pollster. `polls` is sorted by race and date."""
    races = pd.factorize(polls["race"])[0]
    days = _to_day_numbers(polls["date"])
    counts = (
        shares.to_numpy() * polls["sample_size"].fillna(compute_default_size(polls)).to_numpy()[:, None] + 0.5
    )
    is_sponsored = polls["sponsor"].to_numpy()[:, None] == np.arange(shares.shape[1])

    # The rarest pollsters of a very large table get an independent house effect in each poll.
    poll_counts = polls["pollster"][polls["pollster"] != ""].value_counts()
    pollsters = poll_counts.index[: _MAX_HOUSE_EFFECTS // (shares.shape[1] - 1)]
    require_memory(
        32 * counts.size * (len(pollsters) + 4 * shares.shape[1]) * shares.shape[1], "Use fewer polls."
    )
    observations = Observations(
        times=(days - days[np.searchsorted(races, races)]) / DAYS_PER_YEAR,
        scores=np.log(counts) - partisan_lean * is_sponsored,
        variances=1 / (counts * compute_unique_fractions(polls)[:, None]),
        houses=pollsters.get_indexer(polls["pollster"]),
        races=races,
    )
    return observations, pollsters.tolist()


def compute_unique_fractions(polls: pd.DataFrame) -> np.ndarray:
    """Return the fraction of each sample that the pollster's other polls do not reuse.

    Tracking polls overlap, so each day of fieldwork is split among the polls that cover it.
    """
    starts = _to_day_numbers(polls["start"]).astype(int)
    lengths = _to_day_numbers(polls["end"]).astype(int) - starts + 1
    series = polls.groupby(["race", "pollster"]).ngroup().to_numpy()
    poll_indices = np.repeat(np.arange(len(polls)), lengths)
    days = (
        starts[poll_indices]
        - starts.min()
        + np.arange(len(poll_indices))
        - (lengths.cumsum() - lengths)[poll_indices]
    )
    _, day_codes, overlap_counts = np.unique(
        series[poll_indices] * (days.max() + 1) + days, return_inverse=True, return_counts=True
    )
    return np.where(
        polls["pollster"] == "", 1, np.bincount(poll_indices, 1 / overlap_counts[day_codes]) / lengths
    )


def count_years(first: pd.Series | pd.Timestamp, last: pd.Timestamp) -> np.ndarray:
    """Return the time from `first` to `last` in years."""
    return np.asarray((last - first) / pd.Timedelta(days=DAYS_PER_YEAR))


def _to_day_numbers(dates: pd.Series) -> np.ndarray:
    return dates.to_numpy("M8[s]").astype(float) / 86_400
