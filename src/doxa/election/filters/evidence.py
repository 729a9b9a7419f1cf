"""The evidence that each category of voter takes from a signal: each candidate's cumulative log-likelihood.

An unaware voter treats the observed signal as clean, a wary voter marginalizes over the fake news that it
suspects, and an informed voter observes the clean signal. Signals have the shape (replica, time, channel) and
evidence has (replica, time, candidate). With a channel each, a candidate's evidence is that of its channel.

Brody and Meier, "Mathematical models for fake news".
"""

from collections.abc import Callable
from functools import lru_cache, partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.parallel import choose_batch_size, map_batches
from doxa.election.filters.refinement import PILOT_SIZE, choose_level, refine_to_tolerance, validate_tolerance
from doxa.election.filters.single_release import compute_release_evidence
from doxa.election.model.news import ChannelNews, FakeNews, News, normalize_news
from doxa.election.model.numerics import apply_bayes_rule, cumsum_from_zero, validate_times
from doxa.election.model.parameters import RaceParameters, require_race
from doxa.election.model.signals import RandomStreams, draw_signals
from doxa.election.model.voters import Belief, Suspicion, resolve_suspicion

_ALL_TIMES = slice(None)


def compute_posterior(
    race: RaceParameters,
    times: ArrayLike,
    signal: ArrayLike,
    *,
    aware_of: Belief = None,
    tolerance: float = 1e-4,
) -> np.ndarray:
    """Compute the shares of voters who observe a signal. This is the method `Race.posterior`.

    Parameters
    ----------
    race : Race
        Supplies the prior and the rates.
    times : array_like
        Increasing observation times, starting at 0.
    signal : array_like
        The cumulative signal, starting at 0. Its shape is (..., time) on one axis, and otherwise
        (..., time, candidate).
    aware_of : FakeNews, list of FakeNews or Suspicion, optional
        The fake news that the voters suspect. By default they treat the signal as clean.
    tolerance : float
        The bound on the root-mean-square error of a wary voter's shares.

    Returns
    -------
    numpy.ndarray
        The shares, with shape (..., time, candidate).

    Examples
    --------
    >>> from doxa import Race
    >>> Race({"Yes": 0.5, "No": 0.5}, rate=1.0).posterior([0, 1], [0, 1.5]).round(3).tolist()
    [[0.5, 0.5], [0.731, 0.269]]
    """
    times, paths, shape = validate_signal(race, times, signal)
    if aware_of is None:
        return apply_bayes_rule(race.prior, compute_plain_evidence(race, times, paths)).reshape(shape)
    get_shares, count = partial(_compute_wary_shares, race, times, resolve_suspicion(aware_of)), len(paths)
    if count <= PILOT_SIZE:
        return refine_to_tolerance(partial(get_shares, paths), tolerance)[1].reshape(shape)
    level = choose_level(lambda size: partial(get_shares, paths[:: -(-count // size)]), tolerance)
    batch_size = choose_batch_size(count, times.size * len(race.candidates), is_expensive=True)
    batches = map_batches(lambda batch: get_shares(paths[batch], level), count, batch_size)
    return np.concatenate(batches).reshape(shape)


def innovations(race: RaceParameters, times: ArrayLike, signal: ArrayLike) -> np.ndarray:
    """Subtract from a signal what unaware voters expected of it.

    Parameters
    ----------
    race : Race
        Supplies the prior and the rates.
    times, signal : array_like
        As for `Race.posterior`.

    Returns
    -------
    numpy.ndarray
        The innovations, with the shape of `signal`. For a clean signal they are a Brownian motion.
    """
    times, paths, _ = validate_signal(race, times, signal)
    expected = (
        apply_bayes_rule(race.prior, compute_plain_evidence(race, times, paths))[:, :-1] @ race.loadings.T
    )
    return (paths - cumsum_from_zero(expected * _integrate_steps(race, times), 1)).reshape(np.shape(signal))


def validate_signal(
    race: RaceParameters, times: ArrayLike, signal: ArrayLike
) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """Validate the arguments of `Race.posterior`.

    Parameters
    ----------
    race : Race
    times, signal : array_like

    Returns
    -------
    times : numpy.ndarray
    paths : numpy.ndarray
        The signal, with shape (replica, time, channel).
    shape : tuple of int
        The shape of its posterior: the leading axes of `signal`, then time and candidate.
    """
    require_race(race)
    times, signal = validate_times("times", times), validate_array("signal", signal, -1e100, 1e100)
    shape = (times.size,) if race.has_axis else (times.size, len(race.candidates))
    if signal.shape[-len(shape) :] != shape:
        dimensions = "(time,)" if race.has_axis else "(time, candidate)"
        raise InputError(f"signal must have the shape {shape}, {dimensions}, not {signal.shape}.")
    paths = signal.reshape(-1, times.size, len(race.rates))
    if paths[:, 0].any():
        raise InputError("signal is cumulative and starts at 0. Sum the increments, and prepend a 0.")
    if times[-1] > race.horizon * (1 + 1e-9):
        raise InputError(f"times must not exceed the horizon, {race.horizon:g}, but end at {times[-1]:g}.")
    return times, paths, (*signal.shape[: -len(shape)], times.size, len(race.candidates))


def build_filter(
    race: RaceParameters,
    news: News,
    times: np.ndarray,
    suspicion: Suspicion | None,
    tolerance: float,
    output_indices: np.ndarray | slice = _ALL_TIMES,
) -> Callable[[np.ndarray], np.ndarray]:
    """Build the function from simulated signals to one voter's evidence.

    Parameters
    ----------
    race : RaceParameters
    news : FakeNews, list of FakeNews or None
        The actual fake news. The resolution is chosen on fixed pilot paths with this news, so that it does
        not depend on which replicas are simulated.
    times : numpy.ndarray
        The observation times.
    suspicion : Suspicion or None
        A wary voter's prior, or None for a voter who treats the signal as clean.
    tolerance : float
        The bound on the root-mean-square error of a wary voter's shares.
    output_indices : numpy.ndarray or slice
        The indices in `times` at which to return the evidence.

    Returns
    -------
    callable
    """
    tolerance = validate_tolerance(tolerance)
    if suspicion is None or not any(suspicion.accounts):
        return lambda signal: compute_plain_evidence(race, times, signal, output_indices)
    level = _choose_pilot_level(race, times.tobytes(), suspicion, tolerance, normalize_news(news))
    return lambda signal: compute_wary_evidence(race, times, signal, suspicion, level)[:, output_indices]


def compute_plain_evidence(
    race: RaceParameters, times: np.ndarray, signal: np.ndarray, indices: np.ndarray | slice = _ALL_TIMES
) -> np.ndarray:
    """Return x Y - x^2 V / 2 at ``times[indices]``: the evidence of a voter who treats `signal` as clean."""
    if all(rate.is_constant for rate in race.rates):  # then Y needs only the signal's current value
        levels = np.array([rate.levels[0] for rate in race.rates])
        information = times[indices, None] * levels**2
        weighted = signal[:, indices] * np.tile(levels, (len(information), 1))  # short rows broadcast slowly
    else:
        drifts = _integrate_steps(race, times)
        rates = drifts / np.diff(times)[:, None]
        weighted = cumsum_from_zero(np.diff(signal, axis=1) * rates, axis=1)[:, indices]
        information = cumsum_from_zero(drifts * rates)[indices]
    if race.has_axis:
        weighted, information = race.loadings[0] * weighted, race.loadings[0] ** 2 * information
    weighted -= information / 2
    return weighted


def compute_wary_evidence(
    race: RaceParameters, times: np.ndarray, signal: np.ndarray, suspicion: Suspicion, level: int
) -> np.ndarray:
    """Return the evidence in `signal` for a voter with this `suspicion`, at a resolution `level` from 0."""
    terms = (
        np.log(weight) + compute_account_evidence(race, times, signal, account, level)[0]
        for weight, account in zip(suspicion.weights, suspicion.accounts, strict=True)
    )
    total = reduce(np.logaddexp, terms)
    return total[..., -len(race.candidates) :] - total[..., :1]


def compute_account_evidence(
    race: RaceParameters, times: np.ndarray, signal: np.ndarray, account: tuple[FakeNews, ...], level: int
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Filter signals under one hypothesis about the fake news.

    Parameters
    ----------
    race : RaceParameters
    times, signal : numpy.ndarray
    account : tuple of FakeNews
        The hypothesis.
    level : int
        The resolution, from 0.

    Returns
    -------
    evidence : numpy.ndarray
        The log-likelihood ratio against pure noise, given each candidate. With a channel each, an extra first
        column is for no drift on any channel.
    expected_news : dict
        For each channel with a Poisson stream, the posterior mean of F, with the shape of `evidence`.
    """
    evidence, loadings, expected_news = compute_plain_evidence(race, times, signal), race.loadings, {}
    if not race.has_axis:
        evidence, loadings = np.pad(evidence, ((0, 0), (0, 0), (1, 0))), np.pad(loadings, ((0, 0), (1, 0)))
    for channel, news in enumerate(race.group_by_channel(account)):
        news = [(source, factor) for source, factor in news if source.strength > 0 and source.frequency != 0]
        if news and times.size > 1:
            values, columns = np.unique(loadings[channel], return_inverse=True)
            residuals = compute_residuals(race, times, signal, channel, values).reshape(-1, times.size - 1)
            news_evidence, expected_news[channel] = (
                output.reshape(len(signal), values.size, -1).swapaxes(1, 2)[..., columns]
                for output in _filter_channel(residuals, times, news, level)
            )
            evidence += news_evidence
    return evidence, expected_news


def compute_residuals(
    race: RaceParameters, times: np.ndarray, signal: np.ndarray, channel: int, values: np.ndarray
) -> np.ndarray:
    """Return a `channel`'s increments minus the drift of each of the `values`, as (replica, value, step)."""
    return np.diff(signal[:, None, :, channel]) - values[:, None] * _integrate_steps(race, times)[:, channel]


def _integrate_steps(race: RaceParameters, times: np.ndarray) -> np.ndarray:
    """Return the integral of the rate over each step, with shape (step, channel)."""
    return np.diff(race.integrate_rates(times), axis=0)


def _compute_wary_shares(
    race: RaceParameters, times: np.ndarray, suspicion: Suspicion, signal: np.ndarray, level: int
) -> np.ndarray:
    return apply_bayes_rule(race.prior, compute_wary_evidence(race, times, signal, suspicion, level))


def _filter_channel(
    residuals: np.ndarray, times: np.ndarray, news: ChannelNews, level: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's log-likelihood ratio against no fake news, and a stream's posterior mean of F."""
    (first, factor), *others = news
    if first.release is not None and not others:
        evidence = compute_release_evidence(residuals, times, first, factor, 2 ** (level + 1))
        return evidence, np.full(evidence.shape, np.nan)
    if any(one.frequency is None or one.shape is not None or one.decay != first.decay for one, _ in news):
        raise InputError(
            "On each channel, aware_of must be one release of any shape, or streams of damped items that "
            "share a decay. Give such an aware_of, or leave out the wary category."
        )
    from doxa.election.filters.streams import filter_streams  # loads Numba

    evidence, expected_news = filter_streams(residuals, times, news, level)
    return evidence + cumsum_from_zero(residuals**2 / (2 * np.diff(times)), axis=1), expected_news


@lru_cache(maxsize=128)
def _choose_pilot_level(
    race: RaceParameters, time_bytes: bytes, suspicion: Suspicion, tolerance: float, news: News
) -> int:
    times = np.frombuffer(time_bytes).copy()

    def build_pilot(size: int) -> Callable[[int], np.ndarray]:
        signal = draw_signals(race, news, times, RandomStreams(0, range(size))).observed
        return partial(_compute_wary_shares, race, times, suspicion, signal)

    return choose_level(build_pilot, tolerance)
