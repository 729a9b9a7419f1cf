"""Per-replica measures, and their estimates with 95% intervals.

A measure is estimated from one or more *repeats*. The replicas of a repeat share a drawn network or the like,
so with several repeats the interval comes from the spread between them, and not between replicas.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from doxa.core.intervals import NON_NEGATIVE, UNBOUNDED, Bounds, Estimate, estimate_mean, estimate_share


class Measure(NamedTuple):
    """`values` has a row for each replica, but a "known" measure has the one row (value, low, high).

    The interval of its estimate stays within `bounds`.
    """

    kind: Literal["mean", "share", "ratio", "median", "known"]
    values: np.ndarray
    bounds: Bounds = UNBOUNDED


Measures = dict[str, Measure]


def measure_mean(values: ArrayLike, bounds: Bounds = UNBOUNDED) -> Measure:
    """Measure the mean of numbers that lie within `bounds`, or the share of True."""
    array = np.asarray(values)
    return Measure("share", array) if array.dtype == bool else Measure("mean", array.astype(float), bounds)


def measure_ratio(totals: np.ndarray, counts: np.ndarray) -> Measure:
    """Measure the pooled mean of all replicas' non-negative items, which is not the mean of their means."""
    return Measure("ratio", np.column_stack([totals, counts]).astype(float), NON_NEGATIVE)


def measure_event(name: str, times: np.ndarray) -> Measures:
    """Measure whether and when an event occurred. A time that is not finite counts as infinitely late."""
    happened = np.isfinite(times)
    return {
        f"{name}_reached": measure_mean(happened),
        f"{name}_time_median": Measure("median", np.where(happened, times, np.inf)),
    }


def measure_known(value: float | Estimate, bounds: Bounds = UNBOUNDED) -> Measure:
    """Wrap a value that needs no replicas, because it is exact or has its own interval."""
    row = value if isinstance(value, Estimate) else (value, np.nan, np.nan)
    return Measure("known", np.array([row], float), bounds)


def estimate_measures(measures: Measures) -> dict[str, Estimate]:
    """Estimate each of `measures` from one repeat."""
    return {name: combine_repeats([measure]) for name, measure in measures.items()}


def combine_repeats(repeats: Sequence[Measure]) -> Estimate:
    """Estimate from repeats of equal size. One observation has an interval only if it is a share."""
    kind, first, bounds = repeats[0]
    values = first[None] if len(repeats) == 1 else np.stack([measure.values for measure in repeats])
    with np.errstate(invalid="ignore"):  # a growth rate can be infinite
        return _ESTIMATORS[kind](values).clip(bounds)


def _select_independent(values: np.ndarray) -> np.ndarray:
    return values[0] if len(values) == 1 else values.mean(axis=1)


def _estimate_share(values: np.ndarray) -> Estimate:
    """Use Wilson's interval at Korn and Graubard's effective number of trials."""
    share, trials = values.mean(), float(values.size)
    if len(values) > 1:
        margin = estimate_mean(values.mean(axis=1)).high - share
        if share in (0, 1):
            trials = len(values)
        elif margin > 0:
            trials = np.clip(share * (1 - share) * (special.ndtri(0.975) / margin) ** 2, len(values), trials)
    return estimate_share(share * trials, trials)._replace(value=float(share))


def _estimate_ratio(values: np.ndarray) -> Estimate:
    """Use the delta method for the interval."""
    totals, counts = _select_independent(values).T
    if not counts.any():
        return Estimate(0.0, np.nan, np.nan)
    pooled = totals.sum() / counts.sum()
    return estimate_mean(pooled + (totals - pooled * counts) / counts.mean())


def _estimate_median(values: np.ndarray) -> Estimate:
    """Use order statistics for the interval, widened by Woodruff's method if there are several repeats."""
    ordered, count = np.sort(values, axis=None), values.size
    median = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    outside = int(np.sum(special.bdtr(np.arange(count), count, 0.5) <= 0.025))
    if len(values) > 1:
        early = estimate_mean((values < median).mean(axis=1))
        outside = min(outside, int(count * (0.5 - (early.high - early.value))))
    if outside <= 0:
        return Estimate(median, np.nan, np.nan)
    return Estimate(median, float(ordered[outside - 1]), float(ordered[-outside]))


_ESTIMATORS = {
    "mean": lambda values: estimate_mean(_select_independent(values)),
    "share": _estimate_share,
    "ratio": _estimate_ratio,
    "median": _estimate_median,
    "known": lambda values: (
        Estimate(*values[0, 0].tolist()) if len(values) == 1 else estimate_mean(values[:, 0, 0])
    ),
}
