"""The slowest mode of a connected undirected network of allies, as the objective of a search.

With (D - A) v = value * diag(mass) v and sum(mass v^2) = 1, the value changes by about

    + (d_i - value mass_i) v_i^2 / (1 - mass_i v_i^2)     when agent i becomes a partisan (never by more),
    - (A v)_p^2 / d_p                                     when partisan p becomes persuadable,
    - w (1 - value mass_i / d_i) v_i^2                    when i loses an edge of weight w to a partisan.
"""

import math

import numpy as np

from doxa.media.placement.moves import EdgeCuts, Moves
from doxa.media.placement.search import Linearization, Objective
from doxa.media.stability.lanczos import ACCURACY, build_eigenvector, solve_lowest_eigenvalue, to_csr_rows

_CALL_OVERHEAD = 2e4  # a call from Python costs about as much as visiting this many edges


class SpectralObjective(Objective):
    """Scores the lowest eigenvalue, negated for a defence.

    It is lambda_p, or with `use_learning_rates`, (1 - rho(W)) / `rate_unit`. Only the components that
    overlap the mask `focus` are solved.
    """

    def __init__(
        self, moves: Moves, use_learning_rates: bool = False, focus: np.ndarray | None = None
    ) -> None:
        super().__init__(moves)
        self.network, rates = moves.society.network, moves.society.learning_rate
        self.rate_unit = float(rates.max())
        self.rate: np.ndarray | float = 1.0
        if use_learning_rates and rates.min() < self.rate_unit:
            self.rate = np.maximum(rates / self.rate_unit, 1e-12)
        self.focus = np.ones(len(rates)) if focus is None else 1.0 * focus
        self._rows = to_csr_rows(self.network.adjacency)

    def score(self, chosen: np.ndarray, near: Linearization | None = None, floor: float = -math.inf) -> float:
        # The Lanczos estimate only falls, so only a search for high values can stop it early.
        return self._solve(chosen, near, floor if self.moves.sign > 0 else 0.0, ACCURACY, False).score

    def linearize(self, chosen: np.ndarray, near: Linearization | None = None) -> Linearization:
        return self._solve(chosen, near, 0.0, 1e-10 + (1e-3 * abs(near.score) if near else 0.0), True)

    def _solve(
        self, chosen: np.ndarray, near: Linearization | None, floor: float, accuracy: float, need_vector: bool
    ) -> Linearization:
        is_partisan, degree = self.moves.compute_structure(chosen)
        is_isolated = degree <= 1e-12 * self.network.degree
        members = np.flatnonzero(~(is_partisan | is_isolated)).astype(np.uint32)
        if (self.focus[is_isolated & ~is_partisan] > 0).any():
            return Linearization(0.0, np.zeros(len(degree)))
        if not members.size:
            return Linearization(self.moves.sign, np.zeros(len(degree)))
        mass, vector = degree / self.rate, self.focus
        if near is not None:  # a little of every component, in case another one is now the slowest
            vector = abs(near.vector) + 0.02 / np.sqrt(mass @ vector) * vector
        problem = self._rows, members, degree, mass, vector
        value, coefficients = solve_lowest_eigenvalue(*problem, floor, accuracy)
        pass_count = len(coefficients) * (1 + need_vector) + 2
        self.work += _CALL_OVERHEAD + pass_count * (len(self._rows.neighbours) + 4 * len(degree))
        if need_vector:
            vector = build_eigenvector(*problem, coefficients)
        return Linearization(self.moves.sign * value, vector)

    def estimate_effects(self, chosen: np.ndarray, linearization: Linearization) -> np.ndarray:
        value, vector = abs(linearization.score), linearization.vector
        if isinstance(self.moves, EdgeCuts):
            return self.moves.weights @ (np.maximum(1 - value / self.rate, 1e-3) * vector**2)
        is_partisan, degree = self.moves.compute_structure(chosen)
        share = degree / self.rate * vector**2
        increase = (self.rate - value) * share / np.maximum(1 - share, 1e-12)
        decrease = (self.network.adjacency @ vector) ** 2 / degree
        return np.where(is_partisan, decrease, increase)[self.moves.agents]

    def select_batch(self, chosen: np.ndarray, linearization: Linearization, count: int) -> np.ndarray:
        """Prefer the local maxima of the doubt that is left after some mixing, which reflects all slow modes.

        The slowest mode alone may be localized in a region that a single partisan covers.
        """
        if count == 1 or self.moves.sign < 0:
            return self.rank_candidates(chosen, linearization, count)
        adjacency, (is_partisan, degree) = self.network.adjacency, self.moves.compute_structure(chosen)
        persuadable = ~is_partisan
        doubt = 1.0 * persuadable
        for _ in range(int(min(4 / max(linearization.score, 1e-9), 200))):
            change = persuadable * self.rate * (adjacency @ doubt / degree - doubt) / 2
            doubt += change
            self.work += adjacency.nnz + 8 * len(degree)
            if np.ptp(change[persuadable] / doubt[persuadable]) < 1e-5:  # only the slowest mode is left
                break
        rank = np.argsort(np.argsort(degree * doubt**2))
        is_peak = rank > np.maximum.reduceat(rank[adjacency.indices], adjacency.indptr[:-1])
        outside = np.flatnonzero(~chosen)
        is_peak, rank = is_peak[self.moves.agents[outside]], rank[self.moves.agents[outside]]
        return outside[np.lexsort((-rank, ~is_peak))[: np.clip(is_peak.sum(), count // 4 + 1, count)]]
