"""The information rate as a piecewise linear function of time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.election.model.numerics import cumsum_from_zero, validate_times

_MAX_RATE = 1e6
_MAX_SEGMENTS = 100_000


@dataclass(frozen=True)
class Schedule:
    """A piecewise linear rate: ``levels[k] + slopes[k] * (t - starts[k])`` from ``starts[k]`` on.

    Parameters
    ----------
    starts : array_like
        The start time of each segment. The first is 0, and the last segment has no end.
    levels : array_like
        The rate at the start of each segment.
    slopes : array_like, optional
        The derivative of the rate in each segment; by default 0.

    Examples
    --------
    >>> schedule = Schedule([0, 0.8], [0.1, 1.0])
    >>> schedule([0.5, 0.9]).tolist()
    [0.1, 1.0]
    >>> print(f"{schedule.integrate(1.0):.2f}")
    0.28
    """

    starts: tuple[float, ...]
    levels: tuple[float, ...]
    slopes: tuple[float, ...]

    def __init__(self, starts: ArrayLike, levels: ArrayLike, slopes: ArrayLike | None = None) -> None:
        starts, levels = validate_times("starts", starts), validate_array("levels", levels, 0, _MAX_RATE)
        slopes = np.zeros(starts.size) if slopes is None else validate_array("slopes", slopes)
        for name, values in ("starts", starts), ("levels", levels), ("slopes", slopes):
            if values.shape != starts.shape:
                raise InputError(f"{name} must have the shape of starts, {starts.shape}, not {values.shape}.")
            object.__setattr__(self, name, tuple(values.tolist()))

    def __repr__(self) -> str:
        if self.is_constant:
            return f"{self.levels[0]:.6g}"
        if len(self.starts) > 6 or any(self.slopes):
            return f"<Schedule that starts at {self.levels[0]:.6g}>"
        return f"Schedule({np.round(self.starts, 6).tolist()}, {np.round(self.levels, 6).tolist()})"

    def __call__(self, times: ArrayLike) -> np.ndarray:
        """Evaluate the rate.

        Parameters
        ----------
        times : array_like
            Non-negative times.

        Returns
        -------
        numpy.ndarray
            The rate at each of `times`.
        """
        _, elapsed, level, slope = self._find_segments(times)
        return level + slope * elapsed

    @property
    def is_constant(self) -> bool:
        """Whether the schedule is one segment with slope 0."""
        return len(self.starts) == 1 and self.slopes[0] == 0

    @property
    def jump_times(self) -> np.ndarray:
        """The times at which the rate is discontinuous."""
        starts, levels, slopes = self.coefficients
        jumps = levels[:-1] + slopes[:-1] * np.diff(starts) - levels[1:]
        return starts[1:][np.abs(jumps) > 1e-3 * levels.max()]

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The rows `starts`, `levels` and `slopes`."""
        return np.array([self.starts, self.levels, self.slopes])

    def integrate(self, times: ArrayLike, power: int = 1) -> np.ndarray:
        """Integrate the rate or its square from time 0.

        Parameters
        ----------
        times : array_like
            The upper limits.
        power : {1, 2}
            The exponent of the rate.

        Returns
        -------
        numpy.ndarray
            The integral up to each of `times`.
        """

        def integrate_segment(length: np.ndarray, level: np.ndarray, slope: np.ndarray) -> np.ndarray:
            midpoint = level + slope * length / 2
            return length * (midpoint if power == 1 else midpoint**2 + (slope * length) ** 2 / 12)

        if self.is_constant:
            return np.asarray(times, dtype=float) * self.levels[0] ** power
        starts, levels, slopes = self.coefficients
        index, *last_segment = self._find_segments(times)
        completed = cumsum_from_zero(integrate_segment(np.diff(starts), levels[:-1], slopes[:-1]))
        return completed[index] + integrate_segment(*last_segment)

    def scale_by(self, factor: float) -> "Schedule":
        """Multiply the rate by a constant.

        Parameters
        ----------
        factor : float
            A non-negative multiplier.

        Returns
        -------
        Schedule
        """
        starts, levels, slopes = self.coefficients
        return Schedule(starts, np.minimum(levels * factor, _MAX_RATE), slopes * factor)

    def shift_origin(self, time: float) -> "Schedule":
        """Drop the part before `time`.

        Parameters
        ----------
        time : float
            The time that becomes time 0.

        Returns
        -------
        Schedule
        """
        starts = np.append(time, self.coefficients[0][self.coefficients[0] > time])
        return Schedule(starts - time, np.maximum(self(starts), 0), self._find_segments(starts)[3])

    def _find_segments(self, times: ArrayLike) -> tuple[np.ndarray, ...]:
        """Return each time's segment index, the time since that segment's start, its level and its slope."""
        starts, levels, slopes = self.coefficients
        index = np.searchsorted(starts[1:], times := np.asarray(times, dtype=float), side="right")
        return index, times - starts[index], levels[index], slopes[index]


Rate = float | Schedule | Callable[[float], float]


def to_schedule(rate: object, horizon: float) -> Schedule:
    """Convert the argument `rate` to a schedule. A function of time is approximated up to `horizon`."""
    if isinstance(rate, Schedule):
        return rate
    if callable(rate):
        return _approximate_rate(rate, horizon)
    level = validate_float("rate", rate[()] if isinstance(rate, np.ndarray) else rate, 0, _MAX_RATE)
    return Schedule([0], [level])


def _approximate_rate(function: Callable[[float], float], horizon: float) -> Schedule:
    """Fit a line through each interval's two Gauss points, and bisect the intervals with a large error."""

    def evaluate(times: np.ndarray) -> np.ndarray:
        return validate_array("rate", [function(time) for time in times.tolist()], 0, _MAX_RATE)

    starts, width, table = np.arange(64) * horizon / 64, horizon / 64, np.empty((3, 0))
    scale = evaluate(starts + width / 2).max() or 1.0
    while starts.size:
        if starts.size + table.shape[1] > _MAX_SEGMENTS:
            raise InputError(f"rate needs more than {_MAX_SEGMENTS:,} linear segments. Pass a Schedule.")
        early, late = (evaluate(starts + width * (0.5 + sign / math.sqrt(12))) for sign in (-1, 1))
        slopes = (late - early) * math.sqrt(3) / width
        levels = (early + late - slopes * width) / 2
        errors = (evaluate(starts + width * x) - (levels + slopes * width * x) for x in (1e-9, 1 - 1e-9))
        error = np.maximum(*map(np.abs, errors)) / scale
        is_accepted = (error * width < 1e-10 * horizon) & (error < 1e-4) | (width < 1e-12 * horizon)
        slopes[error >= 1e-4] = 0  # a tiny interval that contains a discontinuity
        table = np.hstack([table, np.array([starts, np.maximum(levels, 0), slopes])[:, is_accepted]])
        width /= 2
        starts = np.concatenate([starts[~is_accepted], starts[~is_accepted] + width])
    table = table[:, table[0].argsort()]
    is_duplicate = (np.diff(table[1]) == 0) & (table[2, 1:] == 0) & (table[2, :-1] == 0)
    return Schedule(*table[:, np.append(True, ~is_duplicate)])
