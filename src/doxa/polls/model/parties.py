"""The result of an election with three or more parties, around the shares that the polls give.

    x_i = max(sqrt(q_i) + s_i t_i, 0)**2,        shares = x / sum(x)

The t_i are independent, and follow Student's t with 5 degrees of freedom and unit variance. On the scale of
the square root, large and small parties have errors of one size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from doxa.core.random import create_generator
from doxa.polls.model.constants import PartyConstants
from doxa.polls.model.fitting import Fit
from doxa.polls.model.outcome import POINT_COUNT, summarise_points
from doxa.polls.selection.lineup import LAST_COUNT
from doxa.polls.selection.rows import compute_default_size

UNINFORMED_PARTIES = PartyConstants(error=0.03, drift=0.03, new_party_factor=1.5, reversion=0.0)
"""The start of a backtest of the elections to which the default constants were fitted."""

_DEGREES = 5
_T_SCALE = np.sqrt((_DEGREES - 2) / _DEGREES)
_DRIFT_DAYS = 26
_REVERSION_DAYS, _MAX_REVERSION_DAYS = 90, 120
_MIN_SHARE = 0.002
_PRIOR_SPREADS = np.array([0.3, 0.3, 0.15])  # of the log of error, the log of drift, and reversion
_QUADRATURE_LEVELS = (np.arange(2000) + 0.5) / 2000


class PartyDistribution(NamedTuple):
    """The distribution of one election's shares."""

    shares: np.ndarray  # q
    spreads: np.ndarray  # s
    inputs: "PartyInputs"

    def draw_shares(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Draw (draw, party). Noise is assigned in order of share, so the order of columns is irrelevant."""
        ranks = np.argsort(np.argsort(-self.shares, stable=True))
        noise = generator.standard_t(_DEGREES, (count, len(ranks)))[:, ranks]
        votes = np.maximum(np.sqrt(self.shares) + self.spreads * _T_SCALE * noise, 1e-9) ** 2
        return votes / votes.sum(axis=1, keepdims=True)

    def compute_summary(self, contender_count: int | None = None) -> np.ndarray:
        """Return the win probability, the central share and its bounds: (1, party, 4)."""
        points = self.draw_shares(POINT_COUNT, create_generator(0))
        probabilities, bounds = summarise_points(points, contender_count)
        return np.column_stack([probabilities, self.shares, bounds])[None]

    def compute_pair_spread(self, first: int, second: int) -> float:
        """Return the normal standard deviation of the log-ratio that reproduces two parties' odds."""
        roots, spreads = np.sqrt(self.shares[[first, second]]), self.spreads[[first, second]] * _T_SCALE
        gap = max(abs(roots[0] - roots[1]), 1e-6)
        noise = spreads[0] * special.stdtrit(_DEGREES, _QUADRATURE_LEVELS)
        upset = special.stdtr(_DEGREES, (noise - gap) / spreads[1]).mean()
        return float(-2 * np.log1p(gap / roots.min()) / special.ndtri(upset))


class PartyInputs(NamedTuple):
    """What is known of one election. Each array has an entry for each party."""

    shares: np.ndarray  # the poll model's expected shares, which sum to 1
    total: float  # the fraction of the valid votes that these parties have
    days_left: float  # from the latest poll
    respondent_count: float  # in all the polls
    previous: np.ndarray  # fractions of the valid votes, or NaN
    is_new: np.ndarray


def build_party_inputs(
    fit: Fit,
    polls: pd.DataFrame,
    shares: pd.DataFrame,
    election_day: pd.Timestamp,
    previous: pd.Series | None,
) -> PartyInputs:
    """Collect the inputs from a fit to `shares`. In `previous`, NaN is a new party."""
    previous = pd.Series(dtype=float) if previous is None else previous
    return PartyInputs(
        fit.weights @ np.array([posterior.shares[0] for posterior in fit.posteriors]),
        compute_poll_total(shares),
        (election_day - polls["end"].max()) / pd.Timedelta(days=1),
        polls["sample_size"].fillna(compute_default_size(polls)).sum(),
        previous.reindex(shares.columns).to_numpy(),
        shares.columns.isin(previous.index[previous.isna()]),
    )


def compute_poll_total(shares: pd.DataFrame) -> float:
    """Return the sum of each party's mean share in the last five polls that report it, at most 1."""
    return min(sum(column.dropna().tail(LAST_COUNT).mean() for _, column in shares.items()), 1.0)


def predict_parties(inputs: PartyInputs, constants: PartyConstants) -> PartyDistribution:
    """Move the shares towards the previous results, and give them their errors."""
    shares = np.maximum(inputs.shares + constants.reversion * _compute_pulls(inputs), _MIN_SHARE)
    spread = _compute_spread(constants.error, constants.drift, inputs.days_left)
    # The constants were fitted to well-polled elections. One small poll is no better than its sample.
    spread = max(spread, 0.5 / np.sqrt(inputs.respondent_count))
    factors = np.where(inputs.is_new, constants.new_party_factor, 1)
    return PartyDistribution(shares / shares.sum(), spread * factors, inputs)


def measure_party_residuals(
    distribution: PartyDistribution, indices: np.ndarray, results: np.ndarray, constants: PartyConstants
) -> pd.DataFrame:
    """Compare the parties at `indices` with `results`, which are shares among them.

    With a reversion of r, `residual` - r `pull` has the spread s of a party that is not new.
    """
    inputs, total = distribution.inputs, distribution.shares[indices].sum()
    shares, pulls = distribution.shares[indices] / total, _compute_pulls(inputs)[indices] / total
    variances = np.where(inputs.is_new[indices], constants.new_party_factor, 1) ** 2 / total
    # Normalizing removes the component of the errors along sqrt(q).
    scales = np.sqrt(variances * (1 - 2 * shares) + shares * (shares @ variances))
    pulls = (pulls - shares * pulls.sum()) / (2 * np.sqrt(shares) * scales)
    residuals = (np.sqrt(results) - np.sqrt(shares)) / scales + constants.reversion * pulls
    return pd.DataFrame({"residual": residuals, "pull": pulls, "days_left": inputs.days_left})


def update_party_constants(prior: PartyConstants, errors: pd.DataFrame) -> PartyConstants:
    """Return the posterior mode of `error`, `drift` and `reversion`, given `measure_party_residuals`."""
    start = np.array([np.log(prior.error), np.log(prior.drift), prior.reversion])
    residuals, pulls, days_left = errors[["residual", "pull", "days_left"]].to_numpy().T

    def compute_cost(values: np.ndarray) -> float:
        variances = _compute_spread(np.exp(values[0]), np.exp(values[1]), days_left) ** 2
        squares = (residuals - values[2] * pulls) ** 2 / variances
        deviance = np.log(variances) + (_DEGREES + 1) * np.log1p(squares / (_DEGREES - 2))
        return (deviance.sum() + (((values - start) / _PRIOR_SPREADS) ** 2).sum()) / 2

    *logs, reversion = optimize.minimize(compute_cost, start).x
    error, drift = np.exp(logs).clip(0.001, 1)
    return replace(prior, error=error, drift=drift, reversion=np.clip(reversion, -1, 1))


def _compute_pulls(inputs: PartyInputs) -> np.ndarray:
    """Return the change in each share for a reversion of 1."""
    gaps = np.nan_to_num(inputs.previous - inputs.total * inputs.shares)
    return (gaps - inputs.shares * gaps.sum()) * min(inputs.days_left, _MAX_REVERSION_DAYS) / _REVERSION_DAYS


def _compute_spread(error: float, drift: float, days_left: float | np.ndarray) -> np.ndarray:
    return np.sqrt(error**2 - drift**2 * np.expm1(-days_left / _DRIFT_DAYS))
