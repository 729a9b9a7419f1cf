"""Edge weights whose sums have no rounding error, so that opposite pulls cancel exactly.

In floating point, 0.1 + 0.2 - 0.3 is 5.6e-17. Evidence would grow that residue into certainty in a bias that
the agent should never hold. Only the ratios within a row matter, so each row may be rescaled.
"""

import numpy as np

from doxa.kernels.jit import jit

_SMALLEST_DIVISOR = 2.0**-20  # relative to the largest weight of the row
_REMAINDER_TOLERANCE = 2.0**-30
_RATIO_TOLERANCE = 2.0**-50


@jit
def make_exactly_summable(row_starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return CSR `weights` as integers where a row has a common divisor, and otherwise in fixed point."""
    exact_weights = np.empty(len(weights))
    for row in range(len(row_starts) - 1):
        original = weights[row_starts[row] : row_starts[row + 1]]
        exact = exact_weights[row_starts[row] : row_starts[row + 1]]
        largest, degree = 0.0, 0.0
        for weight in original:
            largest = max(largest, abs(weight))
        for edge, weight in enumerate(original):
            exact[edge] = weight / largest
            degree += abs(exact[edge])
        multiplier = _find_integer_multiplier(exact)
        for edge, ratio in enumerate(exact):
            rounded = (abs(ratio) + degree) - degree
            if multiplier:
                exact[edge] = np.rint(ratio * multiplier)
            elif abs(ratio) > _SMALLEST_DIVISOR:  # a weak edge keeps its precision
                exact[edge] = np.copysign(rounded, ratio)
    return exact_weights


@jit
def _find_integer_multiplier(ratios: np.ndarray) -> float:
    """Return the least factor that makes all `ratios` integers within rounding error, or 0 if none does."""
    multiplier = 1.0
    for ratio in ratios:
        divisor, remainder = 1 / multiplier, abs(ratio)
        while remainder > _REMAINDER_TOLERANCE:  # Euclid's algorithm
            divisor, remainder = remainder, abs(divisor - remainder * np.rint(divisor / remainder))
        multiplier = np.rint(1 / divisor)
        scaled = ratio * multiplier
        if divisor < _SMALLEST_DIVISOR or abs(scaled - np.rint(scaled)) > _RATIO_TOLERANCE * abs(scaled):
            return 0.0
    return multiplier
