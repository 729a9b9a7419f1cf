"""Draw the agents' unknown priors, given their opinions at time 0 where those were observed."""

import numpy as np

_LIBRARY_SIZE = 4096
_NEIGHBOURS = 16  # on each side, among library rows sorted by their mean
_MIN_OPINIONS = 10  # from which the observed agents stand for the others


class PriorSampler:
    """Bu and Melatos's random Gaussians.

    Narrower Gaussians supply the opinions near the ends of the grid, which theirs cannot have.
    """

    def __init__(self, grid: np.ndarray, generator: np.random.Generator) -> None:
        def draw_rows(margin: float, low: float, high: float) -> np.ndarray:
            centres = generator.uniform(-margin, 1 + margin, (_LIBRARY_SIZE, 1))
            exponents = -0.5 * ((grid - centres) / generator.uniform(low, high, centres.shape)) ** 2
            rows = np.exp(np.maximum(exponents - exponents.max(axis=1, keepdims=True), -50))
            return rows / rows.sum(axis=1, keepdims=True)

        usual, extreme = draw_rows(0, 0.2, 0.8), draw_rows(0.1, 0.03, 0.2)
        self._usual_means = usual @ grid
        is_outside = (extreme @ grid < self._usual_means.min()) | (extreme @ grid > self._usual_means.max())
        rows = np.concatenate([usual, extreme[is_outside]])
        self._rows = rows[np.argsort(rows @ grid)]
        self._means = self._rows @ grid

    def draw(
        self, opinions: np.ndarray, noise: float, count: int, generator: np.random.Generator
    ) -> np.ndarray:
        """Return (count, agent, bin) priors. `opinions` has noise of that standard deviation, and NaNs."""
        is_observed = ~np.isnan(opinions)
        observed, shape = opinions[is_observed], (count, len(opinions))
        if len(observed) < _MIN_OPINIONS:
            mean, variance = self._usual_means.mean(), self._usual_means.var()
            targets = generator.choice(self._usual_means, shape)
        else:
            mean, variance = observed.mean(), max(observed.var(ddof=1) - noise**2, noise**2 / 10)
            shifts = generator.standard_normal((count, 1)) / np.sqrt(len(observed))
            targets = mean + np.sqrt(variance) * (shifts + generator.standard_normal(shape))
        weight = variance / (variance + noise**2)
        errors = np.sqrt(weight) * noise * generator.standard_normal((count, len(observed)))
        targets[:, is_observed] = mean + weight * (observed - mean) + errors
        ranks = self._means.searchsorted(targets) + generator.integers(-_NEIGHBOURS, _NEIGHBOURS, shape)
        return self._rows[ranks.clip(0, len(self._rows) - 1)]
