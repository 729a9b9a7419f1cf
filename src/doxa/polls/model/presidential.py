"""The joint model of one pair of candidates in every state, in which every poll informs every state.

    poll = result of its unit + shared errors + movement since the poll + house effects + noise

All terms are Gaussian, so the posterior of the results is exact. The movement and the house effects are
eliminated through their sparse precision matrix, so the work grows about linearly with the number of polls.
It grows faster with the number of pollsters who each poll many states.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from doxa.polls.model.constants import LEAN_SPREAD, PresidentialConstants
from doxa.polls.model.joint import JointDistribution, match_pairs
from doxa.polls.model.likelihood import DAYS_PER_YEAR

WINDOW_DAYS = 120
"""Polls that are this much older than the latest publication are not used."""

DEFAULT_SAMPLE_SIZE = 600
_MAX_SAMPLE_SIZE = 3000
_MAX_LEAN = 0.8  # in the terms that grow with the lean
_POOLING_DAYS = 3


def predict_presidential(
    polls: pd.DataFrame,
    shares: np.ndarray,
    units: pd.DataFrame,
    election_day: pd.Timestamp,
    constants: PresidentialConstants,
    partisan_lean: float,
) -> JointDistribution:
    """Return the posterior of every unit's result.

    Parameters
    ----------
    polls : pandas.DataFrame
        Distinct polls. `race` is an index into `units`, and `sponsor` a candidate's index or -1.
    shares : numpy.ndarray
        The two candidates' shares in each poll.
    units : pandas.DataFrame
        Each unit's `lean`, its `state` and `region` as integer codes, `is_national` and `is_district`.
    election_day : pandas.Timestamp
    constants : PresidentialConstants
    partisan_lean : float
        How far a poll overstates its sponsor's side.

    Returns
    -------
    JointDistribution
    """
    leans = units["lean"].fillna(0).to_numpy()
    clipped = leans.clip(-_MAX_LEAN, _MAX_LEAN)
    prior_mean, prior, errors = constants.lean_factor * leans, *_build_covariances(units, clipped, constants)
    pooled = pool_polls(polls, shares, election_day, partisan_lean)
    residuals = pooled["log_ratio"].to_numpy() - (prior_mean - constants.lean_bias * clipped)[pooled["race"]]
    information = _compute_information(pooled, residuals, units, constants)
    # The Woodbury identity, in a form that needs no inverse of a covariance.
    gains = np.linalg.solve(np.eye(len(units)) + information[:, :-1] @ (prior + errors), information)
    covariance = prior - prior @ gains[:, :-1] @ prior
    return JointDistribution(prior_mean + prior @ gains[:, -1], (covariance + covariance.T) / 2)


def pool_polls(
    polls: pd.DataFrame, shares: np.ndarray, election_day: pd.Timestamp, partisan_lean: float
) -> pd.DataFrame:
    """Merge a pollster's polls of one race within periods that lengthen with age, as trackers require."""
    sizes = polls["sample_size"].fillna(DEFAULT_SAMPLE_SIZE).clip(upper=_MAX_SAMPLE_SIZE).to_numpy()
    counts = np.maximum(shares * sizes[:, None], 0.5)
    weights = 1 / (1 / counts).sum(axis=1)
    log_ratios = np.log(counts) @ [1, -1] - partisan_lean * np.array([1, -1, 0])[polls["sponsor"]]
    days = ((election_day - polls["date"]) / pd.Timedelta(days=1)).to_numpy()
    ages = ((polls["published"].max() - polls["date"]) / pd.Timedelta(days=1)).to_numpy()
    pollsters = pd.factorize(polls["pollster"])[0]
    keys = {
        "race": polls["race"].to_numpy(),
        "pollster": np.where(polls["pollster"] == "", -1 - np.arange(len(polls)), pollsters),
        "period": np.sqrt(ages / _POOLING_DAYS).astype(int),
    }
    terms = {"weight": weights, "log_ratio": weights * log_ratios, "days": weights * days}
    sums = pd.DataFrame(keys | terms).groupby(list(keys), as_index=False).sum()
    return sums.assign(log_ratio=sums["log_ratio"] / sums["weight"], days=sums["days"] / sums["weight"])


def _build_covariances(
    units: pd.DataFrame, clipped_leans: np.ndarray, constants: PresidentialConstants
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior covariance of the results, and the covariance of the errors that polls share."""
    is_local = ~units["is_national"].to_numpy()
    states, leans = np.outer(is_local, is_local), np.outer(clipped_leans, clipped_leans)
    region, state = (match_pairs(units[name].to_numpy()) * states for name in ("region", "state"))
    district = np.diag(units["is_district"].to_numpy(float))
    prior = (
        constants.national_spread**2
        + constants.lean_spread**2 * leans
        + constants.region_spread**2 * region
        + constants.state_spread**2 * state
        + constants.district_spread**2 * district
        + LEAN_SPREAD**2 * np.diag(units["lean"].isna() & is_local)
    )
    errors = (
        constants.national_error**2
        + constants.states_error**2 * states
        + constants.lean_error**2 * leans
        + constants.region_error**2 * region
        + constants.state_error**2 * (state + district / 2)
    )
    return prior, errors


def _compute_information(
    pooled: pd.DataFrame, residuals: np.ndarray, units: pd.DataFrame, constants: PresidentialConstants
) -> np.ndarray:
    """Return U' inv(N) [U, residuals]. U maps units to polls, and N is the covariance given the units."""
    races, pollsters = pooled["race"].to_numpy(), pooled["pollster"].to_numpy()
    half_days = np.maximum(np.rint(2 * pooled["days"].to_numpy()), 1).astype(int)
    is_local = ~units["is_national"].to_numpy()[races]
    state_walks, state_precision = _build_walks(
        units["state"].to_numpy()[races], half_days, constants.state_rate
    )
    effects = [
        _build_walks(np.zeros_like(races), half_days, constants.national_rate),
        (sparse.diags_array(is_local.astype(float)) @ state_walks, state_precision),
        _build_effects(pollsters, constants.house_spread),
        _build_effects(pollsters * len(units) + races, constants.house_race_spread),
    ]
    noise = 1 / pooled["weight"].to_numpy() + constants.poll_error**2
    whiten = sparse.diags_array(noise**-0.5)
    design = whiten @ sparse.hstack([indicators for indicators, _ in effects], format="csr")
    targets = whiten @ sparse.hstack([_build_indicators(races, len(units)), residuals[:, None]], format="csr")
    precision = sparse.block_diag([matrix for _, matrix in effects]) + design.T @ design
    # SuperLU's minimum-degree ordering takes far longer than the factorization, so sort by degree instead.
    order = np.argsort(precision.count_nonzero(axis=0), stable=True)
    ordered = precision.tocsr()[order].tocsc()[:, order]
    factor = splu(ordered, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
    cross = (design.T @ targets).toarray()[order]
    return ((targets.T @ targets).toarray() - cross.T @ factor.solve(cross))[:-1]


def _build_walks(
    groups: np.ndarray, half_days: np.ndarray, rate: float
) -> tuple[sparse.sparray, sparse.sparray]:
    """Return the indicators and the precision of a walk for each group, backwards from election day."""
    stride = half_days.max() + 1
    knots, codes = np.unique(groups * stride + half_days, return_inverse=True)
    knot_groups, times = np.divmod(knots, stride)
    continues = np.diff(knot_groups) == 0
    steps = times - np.append(0, times[:-1] * continues)
    differences = sparse.eye_array(len(knots)) - sparse.diags_array(
        continues.astype(float), offsets=-1, shape=(len(knots), len(knots))
    )
    step_precision = sparse.diags_array(2 * DAYS_PER_YEAR / (rate**2 * steps))
    return _build_indicators(codes, len(knots)), differences.T @ step_precision @ differences


def _build_effects(groups: np.ndarray, spread: float) -> tuple[sparse.sparray, sparse.sparray]:
    """Return the indicators and the precision of an independent effect for each group."""
    labels, codes = np.unique(groups, return_inverse=True)
    return _build_indicators(codes, len(labels)), sparse.eye_array(len(labels)) / spread**2


def _build_indicators(codes: np.ndarray, count: int) -> sparse.sparray:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)), (len(codes), count))
