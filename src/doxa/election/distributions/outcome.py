"""The outcome distribution of any race, whether it has one axis or a channel for each candidate."""

import math

import numpy as np

from doxa.core.validation import validate_float
from doxa.election.distributions.axis import AxisDistribution
from doxa.election.distributions.channels import MIN_INFORMATION, ChannelDistribution
from doxa.election.distributions.noise import GaussianNoise, build_noise
from doxa.election.model.news import News
from doxa.election.model.numerics import to_log_odds, to_log_shares
from doxa.election.model.parameters import RaceParameters

OutcomeDistribution = AxisDistribution | ChannelDistribution


def build_distribution(race: RaceParameters, news: News = None) -> OutcomeDistribution:
    """Return the distribution of the final log-odds in `race`, for voters who are unaware of `news`."""
    channels = zip(race.rates, race.group_by_channel(news), strict=True)
    noises = [build_noise(rate, race.horizon, sources) for rate, sources in channels]
    log_shares, information = to_log_shares(race.prior), race.total_information
    if race.has_axis:
        return AxisDistribution(log_shares, race.prior, race.loadings[0], information[0], noises[0])
    for noise in noises:
        noise.std = np.maximum(noise.std, math.sqrt(MIN_INFORMATION))
    return ChannelDistribution(log_shares, race.prior, information, noises)


def compute_win_probability(distribution: OutcomeDistribution, above: float | None) -> np.ndarray:
    """Return each candidate's probability of a share over `above`, or if that is None, of the most votes."""
    if above is None:
        return np.minimum(distribution.compute_wins(), 1)
    if validate_float("above", above, 0, 1) in (0, 1):
        return (distribution.truth > 0) * (1.0 - above)
    return np.minimum(distribution.sf(float(to_log_odds(np.array(float(above))))), 1)


def evaluate_scenarios(
    race: RaceParameters,
    information: np.ndarray,
    shift: np.ndarray,
    above: float | None = None,
    state: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Compute win probabilities for many scenarios without random fake news. Leading axes broadcast.

    Parameters
    ----------
    race : RaceParameters
    information, shift : numpy.ndarray
        The information and the shift from fake news that are still to come, with shape (..., channel).
    above : float, optional
        A share to exceed, instead of having the most votes.
    state : tuple of numpy.ndarray, optional
        The logarithm of the voters' shares, and the probability that each candidate is X, each with shape
        (..., candidate). By default both follow from the race's shares.

    Returns
    -------
    numpy.ndarray
        Probabilities with shape (..., candidate).
    """
    state = state or (to_log_shares(race.prior), race.prior)
    if race.has_axis:
        noise = GaussianNoise(variance := information[..., None], shift[..., None])
        return compute_win_probability(AxisDistribution(*state, race.loadings[0], variance, noise), above)
    variance = np.maximum(information, MIN_INFORMATION)
    log_shares, truth, variance, shift = np.broadcast_arrays(*state, variance, shift)
    probabilities = np.empty(truth.shape)
    for index in np.ndindex(truth.shape[:-1]):
        noises = list(map(GaussianNoise, variance[index], shift[index]))
        scenario = ChannelDistribution(log_shares[index], truth[index], variance[index], noises)
        probabilities[index] = compute_win_probability(scenario, above)
    return probabilities
