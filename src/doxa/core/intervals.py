"""Confidence intervals for means and shares over replicas."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Bounds = tuple[float, float]
"""The least and the greatest value that a quantity can take."""

UNBOUNDED: Bounds = (-math.inf, math.inf)
NON_NEGATIVE: Bounds = (0.0, math.inf)
UNIT_INTERVAL: Bounds = (0.0, 1.0)


class Estimate(NamedTuple):
    """A value with the ends of its confidence interval."""

    value: float
    low: float
    high: float

    def clip(self, bounds: Bounds) -> "Estimate":
        """Return the estimate cut to `bounds`. The true value lies within them, so coverage is unchanged."""
        low, high = bounds
        return Estimate(*(low if end < low else high if end > high else end for end in self))

    def __format__(self, spec: str) -> str:
        spec = spec or ".4g"
        if np.isnan(self.low):
            return format(self.value, spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def estimate_share(successes: float, trials: float, level: float = 0.95) -> Estimate:
    """Estimate a share with Wilson's interval, which stays inside [0, 1] and is not empty at 0 or 1."""
    z = special.ndtri((1 + level) / 2)
    share = successes / trials
    centre = (successes + z**2 / 2) / (trials + z**2)
    half_width = z * np.sqrt(successes * (1 - share) + z**2 / 4) / (trials + z**2)
    low = 0.0 if successes == 0 else centre - half_width
    high = 1.0 if successes == trials else centre + half_width
    return Estimate(float(share), float(low), float(high))


def estimate_mean(samples: ArrayLike, level: float = 0.95) -> Estimate:
    """Estimate the mean of independent samples with Student's interval, whose ends are NaN for one sample."""
    values = np.asarray(samples, dtype=float).ravel()
    if values.size < 2:
        return Estimate(float(values[0]) if values.size else np.nan, np.nan, np.nan)
    mean = values.mean()
    half_width = special.stdtrit(values.size - 1, (1 + level) / 2) * values.std(ddof=1) / np.sqrt(values.size)
    return Estimate(float(mean), float(mean - half_width), float(mean + half_width))
