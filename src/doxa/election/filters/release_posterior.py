"""A wary voter's posterior over the fake news itself, given one signal."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.election.filters import evidence
from doxa.election.filters.refinement import refine_to_tolerance
from doxa.election.filters.single_release import compute_release_likelihood
from doxa.election.model.news import FakeNews
from doxa.election.model.numerics import to_log_shares
from doxa.election.model.parameters import RaceParameters
from doxa.election.model.voters import Belief, resolve_suspicion
from doxa.io.netcdf import build_metadata


@dataclass(frozen=True)
class ReleasePosterior:
    """The posterior distribution of one release time.

    Attributes
    ----------
    released : float
        The probability that the item has been released already.
    mean : float
        The mean release time.
    density : callable
        Maps an array of release times to their density.
    """

    released: float
    mean: float
    density: Callable[[ArrayLike], np.ndarray] = field(repr=False)


def release_posterior(
    race: RaceParameters, times: ArrayLike, signal: ArrayLike, aware_of: FakeNews
) -> ReleasePosterior:
    """Infer when a single fake item was, or will be, released.

    Parameters
    ----------
    race : Race
        Supplies the prior over the candidates, and the rates.
    times, signal : array_like
        One signal, as for `Race.posterior`.
    aware_of : FakeNews
        The item, whose `release` is the prior.

    Returns
    -------
    ReleasePosterior
        The probability that it is `released`, and the `mean` and `density` of the release time.
    """
    if not isinstance(aware_of, FakeNews) or aware_of.release is None or aware_of.has_variants:
        raise InputError("aware_of must be one FakeNews with a release distribution, and without factors.")
    times, paths = _validate_single_signal(race, times, signal)
    prior, (channel, factor) = aware_of.release, race.get_channel(aware_of.favours)
    residuals = evidence.compute_residuals(race, times, paths, channel, race.loadings[channel])[0]
    log_unaware = to_log_shares(evidence.compute_posterior(race, times, signal)[-1])[:, None]

    def compute_log_ratio(releases: np.ndarray) -> np.ndarray:
        likelihood = compute_release_likelihood(residuals, times, aware_of, factor, releases)
        return special.logsumexp(log_unaware + likelihood, axis=0)

    # The last weight is that of a release after the last observation.
    order, pending = int(np.clip(4096 / times.size, 4, 64)), prior.sf(times[-1])
    nodes, prior_weights = map(np.ravel, aware_of.build_release_quadrature(times, order))
    log_weights = np.append(compute_log_ratio(nodes), 0) + to_log_shares(np.append(prior_weights, pending))
    log_total, weights = special.logsumexp(log_weights), special.softmax(log_weights)
    pending_mean = (prior.mean() - prior_weights @ nodes) / pending if pending > 1e-12 else 0
    mean = weights @ np.append(nodes, max(pending_mean, times[-1]))

    def compute_density(release: ArrayLike) -> np.ndarray:
        points = validate_array("release", release, 0)
        return prior.pdf(points) * np.exp(compute_log_ratio(points.ravel()) - log_total).reshape(points.shape)

    return ReleasePosterior(float(weights[:-1].sum()), float(mean), compute_density)


def infer_fake_news(
    race: RaceParameters, times: ArrayLike, signal: ArrayLike, aware_of: Belief, *, tolerance: float = 1e-4
) -> xr.Dataset:
    """Track a wary voter's posterior over the candidates and the fake news.

    Parameters
    ----------
    race : Race
        Supplies the prior over the candidates, and the rates.
    times, signal : array_like
        One signal, as for `Race.posterior`.
    aware_of : FakeNews, list of FakeNews or Suspicion
        What the voter suspects. Every source must have a `frequency`.
    tolerance : float
        The bound on the root-mean-square error of each output.

    Returns
    -------
    xarray.Dataset
        Over time, each candidate's `share`, the expected `fake` part of the signal, and the `credence` of
        each account.
    """
    suspicion = resolve_suspicion(aware_of)
    if any(source.frequency is None for account in suspicion.accounts for source in account):
        raise InputError("aware_of needs fake news with a frequency. For one release, use release_posterior.")
    times, paths = _validate_single_signal(race, times, signal)
    count, channel_count = len(race.candidates), len(race.rates)

    def evaluate_level(level: int) -> np.ndarray:
        scores = np.empty((len(suspicion.accounts), times.size, count))
        sizes = np.zeros((channel_count, *scores.shape))
        for k, account in enumerate(suspicion.accounts):
            likelihood, expected_news = evidence.compute_account_evidence(race, times, paths, account, level)
            scores[k] = np.log(suspicion.weights[k]) + to_log_shares(race.prior) + likelihood[0, :, -count:]
            for channel, size in expected_news.items():
                sizes[channel, k] = size[0, :, -count:]
        joint = special.softmax(scores, axis=(0, 2))
        return np.hstack([joint.sum(axis=0), (joint * sizes).sum(axis=(1, 3)).T, joint.sum(axis=2).T])

    _, columns, _ = refine_to_tolerance(evaluate_level, tolerance)
    shares, fake, credence = np.split(columns, [count, count + channel_count], axis=1)
    variables = {
        "share": (("time", "candidate"), shares),
        "fake": ("time", fake[:, 0]) if race.has_axis else (("time", "candidate"), fake),
        "credence": (("time", "account"), credence),
    }
    accounts = [" + ".join(map(repr, account)) or "none" for account in suspicion.accounts]
    coordinates = {"time": times, "candidate": race.index.to_numpy(), "account": accounts}
    return xr.Dataset(
        variables, coordinates, build_metadata("wary_voter", race=repr(race), tolerance=tolerance)
    )


def _validate_single_signal(
    race: RaceParameters, times: ArrayLike, signal: ArrayLike
) -> tuple[np.ndarray, ...]:
    times, paths, shape = evidence.validate_signal(race, times, signal)
    if len(shape) > 2 or times.size < 2:
        raise InputError("signal must be a single path with at least two times.")
    return times, paths
