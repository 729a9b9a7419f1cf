"""Adaptive resolution of the wary voter's filter: levels are refined until the output converges."""

from collections.abc import Callable, Iterator

import numpy as np

from doxa.core.errors import InputError
from doxa.core.validation import validate_float

LevelFunction = Callable[[int], np.ndarray]
"""Maps a resolution level to the filter's output, with shape (..., quantity)."""

PILOT_SIZE = 16  # the number of signals on which the level for a large ensemble is chosen
_LEVEL_COUNT = 8


def validate_tolerance(tolerance: float) -> float:
    """Return the argument `tolerance` as a float in the range that the filter supports."""
    return validate_float("tolerance", tolerance, 1e-6, 1)


def refine_to_tolerance(evaluate: LevelFunction, tolerance: float) -> tuple[int, np.ndarray, float]:
    """Refine until each quantity has a root-mean-square error within `tolerance`.

    Parameters
    ----------
    evaluate : callable
        Maps a level to the filter's output.
    tolerance : float
        The error bound.

    Returns
    -------
    level : int
        The first level that meets the bound.
    values : numpy.ndarray
        The output at that level.
    change : float
        Its root-mean-square difference from the previous level.
    """
    tolerance = validate_tolerance(tolerance)
    for level, values, change in _iterate_levels(evaluate):
        # From level 3 on, each level cuts the error at least threefold, so half of the change remains.
        if change <= tolerance * (2 if level >= 3 else 1):
            return level, values, change
    raise InputError("The wary voter's filter cannot reach this tolerance. Raise tolerance or steps.")


def choose_level(build_pilot: Callable[[int], LevelFunction], tolerance: float) -> int:
    """Return the coarsest level that meets `tolerance` on ``build_pilot(n)``, a sample of about n signals."""
    level, _, change = refine_to_tolerance(build_pilot(PILOT_SIZE), tolerance)
    # The change estimates the previous level's error. The factors cover the sampling error.
    if 1.6 * change <= tolerance:
        return level - 1
    if level == 1:  # level 0 is so much faster that a borderline case justifies a larger sample
        _, _, change = next(_iterate_levels(build_pilot(4 * PILOT_SIZE)))
        return int(1.25 * change > tolerance)
    return level


def _iterate_levels(evaluate: LevelFunction) -> Iterator[tuple[int, np.ndarray, float]]:
    """Yield each level from 1, its output, and the largest root-mean-square change of any quantity."""
    coarse = evaluate(0)
    for level in range(1, _LEVEL_COUNT):
        fine = evaluate(level)
        yield level, fine, np.sqrt(((fine - coarse) ** 2).reshape(-1, fine.shape[-1]).mean(axis=0).max())
        coarse = fine
