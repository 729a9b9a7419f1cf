"""Combine the polls of one day's races with their fundamentals, and correlate their errors.

    f = a lean + b incumbent + (c or d) previous_margin,       K = R (Q + R)^-1
    mean = m + lean_bias lean + prior_weight K (f - m)

m and R are the polls' estimate and its variance. Q is the covariance of the prior f, whose common terms let
the polls determine the year's swing. Functions take `races` with the columns `lean`, `incumbent`,
`previous_margin` and `office`, and `estimate` and `variance` for m and R, which are NaN without polls.
"""

from dataclasses import astuple, replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.polls.model.constants import LEAN_SPREAD, US_FUNDAMENTALS, FundamentalsConstants, OfficeConstants
from doxa.polls.model.joint import DEGREES, JointDistribution, match_pairs

OFFICES = ("president", "senate", "governor", "house")
COVARIATES = ["lean", "incumbent", "previous_margin"]

_DEFAULT_OFFICE = "senate"
_NO_PRIOR = OfficeConstants(0.0, 0.0, 0.0, 0.0, 0.5)
UNINFORMED_FUNDAMENTALS = replace(
    US_FUNDAMENTALS,
    president=_NO_PRIOR,
    senate=_NO_PRIOR,
    governor=_NO_PRIOR,
    house=_NO_PRIOR,
    lean_bias=0.0,
    prior_weight=0.0,
)
"""The start of a backtest of the elections to which `US_FUNDAMENTALS` was fitted."""

_YEARLY_DECAY = 0.8**0.5
# The standard deviation of every learnt coefficient about its starting value, if that is zero or was fitted.
_UNINFORMED_SPREAD, _FITTED_SPREAD = 0.5, 0.1
_SPREAD_PRIOR_COUNT = 5  # the weight of an office's starting spread, in races
_ROBUST_ITERATIONS = 20


def predict_with_fundamentals(
    races: pd.DataFrame, constants: FundamentalsConstants, swing_variance: float = 0.0
) -> JointDistribution:
    """Return the distribution of the results. `races` also has `state`, as integer codes.

    `swing_variance` is the part of the movement before election day that is common to all races.
    """
    is_polled = races["estimate"].notna().to_numpy()
    polled, unpolled = np.flatnonzero(is_polled), np.flatnonzero(~is_polled)
    estimates, variances = races["estimate"].to_numpy()[polled], races["variance"].to_numpy()[polled]
    mean, covariance = _condition_prior(races, constants)
    covariance *= constants.inflation**2
    if has_covariates(races):
        bias = constants.lean_bias * races["lean"].fillna(0).to_numpy()[polled]
        mean[polled] = estimates + bias + constants.prior_weight * (mean[polled] - estimates)
    else:
        mean[polled], covariance[polled, polled] = estimates, variances

    shared = constants.national_error**2 + swing_variance
    shared += constants.state_error**2 * match_pairs(races["state"].to_numpy())
    # The shared errors are a part of a polled race's variance, and cannot exceed it.
    loadings = np.sqrt(np.minimum(covariance.diagonal() / shared.diagonal(), 1))
    joint = shared * np.outer(loadings, loadings)
    joint[polled, polled] = covariance[polled, polled]
    joint[np.ix_(unpolled, unpolled)] += covariance[np.ix_(unpolled, unpolled)]
    return JointDistribution(mean, joint)


def has_covariates(races: pd.DataFrame) -> bool:
    """Test whether any race has any of the fundamentals."""
    return bool(races.loc[~races["is_national"], COVARIATES].notna().any(axis=None))


def update_fundamentals(prior: FundamentalsConstants, past: list[pd.DataFrame]) -> FundamentalsConstants:
    """Refit the regressions to the polled races of past elections, which also have `result` and `year`."""
    past = [races[races["estimate"].notna()] for races in past]
    scored = pd.concat(past).dropna(subset="result") if past else pd.DataFrame()
    if scored.empty:
        return prior
    spread = _UNINFORMED_SPREAD if prior == UNINFORMED_FUNDAMENTALS else _FITTED_SPREAD
    offices: dict[str, Any] = {
        office: _fit_office(getattr(prior, office), rows, scored["year"].max(), spread)
        for office, rows in scored.groupby(scored["office"].replace("other", _DEFAULT_OFFICE))
    }
    constants = replace(prior, **offices)
    posteriors = [_condition_prior(races, constants) for races in past]
    races = pd.concat(past).assign(
        posterior=np.concatenate([mean for mean, _ in posteriors]),
        posterior_variance=np.concatenate([covariance.diagonal() for _, covariance in posteriors]),
    )
    lean_bias, prior_weight = _fit_weights(constants, races.dropna(subset="result"), spread)
    return replace(constants, lean_bias=lean_bias, prior_weight=prior_weight)


def _build_regressors(races: pd.DataFrame) -> np.ndarray:
    lean, incumbent, previous = races[COVARIATES].fillna(0).to_numpy().T
    return np.column_stack([lean, incumbent, previous * (incumbent != 0), previous * (incumbent == 0)])


def _condition_prior(races: pd.DataFrame, constants: FundamentalsConstants) -> tuple[np.ndarray, np.ndarray]:
    """Return the results' mean and covariance, given the prior and polls with independent errors."""
    names = [*OFFICES, "other"]
    by_office = [*(getattr(constants, name) for name in OFFICES), getattr(constants, _DEFAULT_OFFICE)]
    offices = pd.Index(names).get_indexer(races["office"])
    table = np.array([astuple(office if has_covariates(races) else _NO_PRIOR) for office in by_office])[
        offices
    ]
    mean = (_build_regressors(races) * table[:, :-1]).sum(axis=1)
    own_variances = table[:, -1] ** 2 + (table[:, 0] * LEAN_SPREAD) ** 2 * races["lean"].isna().to_numpy()
    own_variances[races["is_national"]] = 0  # The nation is the swing itself.
    covariance = constants.national_spread**2 + constants.office_spread**2 * match_pairs(offices)
    covariance += np.diag(own_variances)
    polled = np.flatnonzero(races["estimate"].notna())
    total = covariance[np.ix_(polled, polled)] + np.diag(races["variance"].to_numpy()[polled])
    gain = np.linalg.solve(total, covariance[polled]).T
    residuals = races["estimate"].to_numpy()[polled] - mean[polled]
    return mean + gain @ residuals, covariance - gain @ covariance[polled]


def _fit_office(
    prior: OfficeConstants, races: pd.DataFrame, last_year: int, spread: float
) -> OfficeConstants:
    years = races["year"].to_numpy()
    weights, start = _YEARLY_DECAY ** (last_year - years), np.array(astuple(prior)[:-1])
    columns = np.column_stack([_build_regressors(races), races["result"]])
    coefficients, residuals = _fit_ridge(columns, years, weights / prior.spread**2, start, spread)
    # Centring uses one degree of freedom in each year.
    degrees = weights @ (1 - 1 / pd.Series(years).groupby(years).transform("size").to_numpy())
    variance = (weights @ residuals**2 + _SPREAD_PRIOR_COUNT * prior.spread**2) / (
        degrees + _SPREAD_PRIOR_COUNT
    )
    return OfficeConstants(*np.append(coefficients, min(np.sqrt(variance), 5)))


def _fit_weights(constants: FundamentalsConstants, races: pd.DataFrame, spread: float) -> np.ndarray:
    """Regress the polls' errors on the lean and on the step towards the prior, with t errors."""
    steps, errors = races["posterior"] - races["estimate"], races["result"] - races["estimate"]
    columns = np.column_stack([races["lean"].fillna(0), steps, errors])
    variances = constants.inflation**2 * races["posterior_variance"].to_numpy()
    start, residuals = np.array([constants.lean_bias, constants.prior_weight]), np.zeros(len(races))
    for _ in range(_ROBUST_ITERATIONS):
        weights = (DEGREES + 1) / ((DEGREES - 2) * variances + residuals**2)
        coefficients, residuals = _fit_ridge(columns, races["year"].to_numpy(), weights, start, spread)
    return coefficients


def _fit_ridge(
    columns: np.ndarray, years: np.ndarray, weights: np.ndarray, start: np.ndarray, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Regress the last column on the others, centred by year. Return the coefficients and the residuals."""
    codes = np.unique(years, return_inverse=True)[1]
    means = np.column_stack([np.bincount(codes, weights * column) for column in columns.T])
    centred = columns - (means / np.bincount(codes, weights)[:, None])[codes]
    regressors, responses = centred[:, :-1], centred[:, -1]
    weighted = regressors.T * weights
    precision = weighted @ regressors + np.eye(len(start)) / spread**2
    coefficients = (start + np.linalg.solve(precision, weighted @ (responses - regressors @ start))).clip(
        -5, 5
    )
    return coefficients, responses - regressors @ coefficients
