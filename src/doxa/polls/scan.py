"""Test the polls for a movement with the shape of an item of fake news.

    Z(onset) = g' K^-1 y / sqrt(g' K^-1 g),        g = (age / peak) exp(1 - age / peak)

K is the polls' covariance with no fake news. The largest |Z| is compared with series simulated with none,
each refitted, since a search over onsets and a fitted rate both make the usual 1.96 far too low.
"""

import itertools
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from doxa.core.errors import InputError
from doxa.core.memory import require_memory
from doxa.core.progress import Progress
from doxa.core.random import create_generator
from doxa.core.validation import validate_float
from doxa.polls.formatting import format_scan
from doxa.polls.model.fitting import HOUSE_SPREAD, POLL_ERROR, RATE, fit_model
from doxa.polls.model.likelihood import (
    DAYS_PER_YEAR,
    Model,
    Observations,
    build_contrasts,
    build_regressors,
    filter_contrasts,
)

SIGNIFICANCE_LEVEL = 0.05

_NULL_SERIES_COUNT = 499
_POWER_SERIES_COUNT = 200
_POWER_POINTS = (2, 5, 10)
_LOGIT_PER_POINT = 0.04
_MAX_ONSETS = 104
# Every series, real or simulated, is refitted by choosing the most probable point of this grid.
_RATES = np.geomspace(0.04, 2, 10)
_POLL_ERRORS = (0.005, 0.02, 0.04, 0.07, 0.12)
_HOUSE_SPREADS = (0.03, 0.06, 0.12)


@dataclass(frozen=True, repr=False)
class Scan:
    """The movement between the two leading candidates that best fits an item of fake news.

    Attributes
    ----------
    towards : str
        The candidate who gained.
    onset : pandas.Timestamp
        The day on which the movement began.
    points : float
        Its estimated peak, in points of the two candidates' vote.
    score, threshold, p_value : float
        The largest absolute Z, its critical value at the 5% level, and its p-value.
    power : dict
        The probability of detecting an item at a random onset, by its peak in points.
    peak_days : float
        The days from an item's onset to its peak.
    seed : int
        The seed of the simulated series.
    """

    towards: str
    onset: pd.Timestamp
    points: float
    score: float
    threshold: float
    p_value: float
    power: dict[int, float]
    peak_days: float
    seed: int

    @property
    def unusual(self) -> bool:
        """Whether the movement is significant at the 5% level."""
        return self.p_value <= SIGNIFICANCE_LEVEL

    def facts(self) -> dict[str, Any]:
        """Convert the scan to plain data.

        Returns
        -------
        dict
            The attributes, and `unusual`.
        """
        return asdict(self) | {"onset": str(self.onset.date()), "unusual": self.unusual}

    def __repr__(self) -> str:
        return format_scan(self.facts())


def scan_polls(
    observations: Observations,
    names: list[str],
    first_day: pd.Timestamp,
    peak_days: float,
    seed: int,
    progress: Progress | None,
) -> Scan:
    """Scan the polls of two candidates, at weekly onsets before the last poll."""
    peak = validate_float("peak_days", peak_days, 0.1, 3650) / DAYS_PER_YEAR
    span = observations.times[-1]
    onsets = np.arange(0, span, max(7 / DAYS_PER_YEAR, span / _MAX_ONSETS))
    ages = np.maximum(observations.times[:, None] - onsets, 0) / peak
    shapes = ages * np.exp(1 - ages)
    is_visible = shapes.max(axis=0) > 1e-3
    if not is_visible.any():
        raise InputError("A scan needs polls from different days, close enough together to show an item.")
    onsets, shapes = onsets[is_visible], shapes[:, is_visible]

    require_memory(
        32 * len(shapes) * (_NULL_SERIES_COUNT + len(_POWER_POINTS) * _POWER_SERIES_COUNT),
        "Scan fewer polls.",
    )
    model, rng = fit_model(observations, shared_error=0).best, create_generator(seed)
    null_series = _simulate_null(observations, model, _NULL_SERIES_COUNT, rng)
    items = shapes[:, rng.integers(len(onsets), size=_POWER_SERIES_COUNT)]
    injected_series = [
        null_series[:, :_POWER_SERIES_COUNT] + points * _LOGIT_PER_POINT * items for points in _POWER_POINTS
    ]
    series = np.column_stack([build_contrasts(observations, model).values, null_series, *injected_series])
    scores, amplitudes = _compute_scores(observations, shapes, series, progress)
    (observed_score,), null_scores, injected_scores = np.split(
        np.abs(scores).max(axis=0), [1, 1 + _NULL_SERIES_COUNT]
    )
    threshold = np.sort(null_scores)[-round(SIGNIFICANCE_LEVEL * (_NULL_SERIES_COUNT + 1))]
    power = (injected_scores.reshape(len(_POWER_POINTS), -1) > threshold).mean(axis=1)
    best_onset = np.abs(scores[:, 0]).argmax()
    return Scan(
        towards=names[int(amplitudes[best_onset] > 0)],
        onset=(first_day + pd.Timedelta(days=onsets[best_onset] * DAYS_PER_YEAR)).round("D"),
        points=float(abs(amplitudes[best_onset]) / _LOGIT_PER_POINT),
        score=float(observed_score),
        threshold=float(threshold),
        p_value=float((1 + (null_scores >= observed_score).sum()) / (_NULL_SERIES_COUNT + 1)),
        power=dict(zip(_POWER_POINTS, power.tolist(), strict=True)),
        peak_days=peak_days,
        seed=seed,
    )


def _simulate_null(
    observations: Observations, model: Model, series_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return series without fake news, at the real polls' times, pollsters and sizes: (poll, series)."""
    contrasts = build_contrasts(observations, model)
    houses = build_regressors(observations, model, contrasts)
    steps = np.sqrt(np.diff(observations.times, prepend=0) * model.diffusion.item())
    walk, noise = rng.standard_normal((2, len(steps), series_count))
    return (
        contrasts.values[0]
        + (steps[:, None] * walk).cumsum(axis=0)
        + houses @ rng.standard_normal((houses.shape[1], series_count))
        + np.sqrt(contrasts.noise)[:, None] * noise
    )


def _compute_scores(
    observations: Observations, shapes: np.ndarray, series: np.ndarray, progress: Progress | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return Z by (onset, series), each series under its best model, and the first series' amplitudes."""
    min_costs = np.full(series.shape[1], np.inf)
    scores, amplitudes = np.zeros((shapes.shape[1], series.shape[1])), np.zeros(shapes.shape[1])
    for index, (rate, poll_error) in enumerate(itertools.product(_RATES, _POLL_ERRORS)):
        if progress:
            progress(index / len(_RATES) / len(_POLL_ERRORS))
        model = Model(np.full(2, rate), poll_error, HOUSE_SPREAD.median, shared_error=0)
        contrasts = build_contrasts(observations, model)
        columns = build_regressors(observations, replace(model, house_spread=1), contrasts, shapes, series)
        filtered = filter_contrasts(observations, model, contrasts, columns)
        items, polls, houses = np.split(
            filtered.whitened, np.cumsum([shapes.shape[1], series.shape[1]]), axis=1
        )
        house_gram, house_products = (
            houses.T @ houses,
            houses.T @ filtered.whitened[:, : -houses.shape[1] or None],
        )
        cross_products, item_squares, poll_squares = (
            items.T @ polls,
            (items**2).sum(axis=0),
            (polls**2).sum(axis=0),
        )
        for spread in _HOUSE_SPREADS:
            cholesky_factor = np.linalg.cholesky(np.eye(len(house_gram)) + spread**2 * house_gram)
            projections = linalg.solve_triangular(
                cholesky_factor, spread * house_products, lower=True, check_finite=False
            )
            item_projections, poll_projections = np.split(projections, [shapes.shape[1]], axis=1)
            cost = poll_squares - (poll_projections**2).sum(axis=0) + filtered.log_determinant
            cost += 2 * np.log(cholesky_factor.diagonal()).sum()
            cost += RATE.compute_z_score(rate) ** 2 + POLL_ERROR.compute_z_score(poll_error) ** 2
            cost += HOUSE_SPREAD.compute_z_score(spread) ** 2
            is_better, min_costs = cost < min_costs, np.minimum(cost, min_costs)
            norms = np.sqrt(item_squares - (item_projections**2).sum(axis=0))
            scores[:, is_better] = (
                cross_products[:, is_better] - item_projections.T @ poll_projections[:, is_better]
            ) / norms[:, None]
            if is_better[0]:
                amplitudes = scores[:, 0] / norms
    return scores, amplitudes
