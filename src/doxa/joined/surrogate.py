"""A linear surrogate of a campaign among allies, which proposes sets of agents to make wary.

    x(t + 1) = M (x(t) + shift(t)),  with M one step of peer pressure

x is each agent's bias towards the wrong winner. The median agent decides the vote, so each round selects the
agents whose wariness most lowers the bias near the median. One adjoint pass gives every agent's gain.
"""

import numpy as np
from scipy import sparse

from doxa.media.society import Society

_ROUND_COUNT = 12


class LinearSurrogate:
    """The linear model of one campaign.

    Parameters
    ----------
    society : Society
    x0 : numpy.ndarray
        Each agent's x at time 0.
    shifts : numpy.ndarray
        With shape (audience, step).
    audiences : numpy.ndarray
        Row 0 is each agent's current audience, and row 1 its audience if it is made wary.
    """

    def __init__(self, society: Society, x0: np.ndarray, shifts: np.ndarray, audiences: np.ndarray) -> None:
        network, self._is_free = society.network, ~society.is_partisan
        gain = self._is_free * society.learning_rate / np.where(network.degree > 0, network.degree, np.inf)
        # Opponents amplify any difference until beliefs saturate, which no linear model can represent.
        allies = sparse.diags_array(gain) @ network.allies().adjacency
        self._mixing = (allies + sparse.diags_array(1 - allies.sum(axis=1))).tocsr()
        self._adjoint = self._mixing.T.tocsr()
        self._x0, self._shifts, self._audiences = x0, shifts.T.copy(), audiences

    def select_agents(self, budget: int, eligible: np.ndarray, focus: float) -> tuple[np.ndarray, np.ndarray]:
        """Select agents greedily.

        Parameters
        ----------
        budget : int
            The number to select.
        eligible : numpy.ndarray
            The mask of the agents who may be selected.
        focus : float
            How strongly the objective concentrates on the median agent. With 0 it is the mean of x.

        Returns
        -------
        is_wary, marginal_gain : numpy.ndarray
            The mask of the selected agents, and each agent's gain in the last round.
        """
        is_wary, gain = np.zeros(len(eligible), bool), np.zeros(len(eligible))
        for batch in np.array_split(np.arange(budget), min(budget, _ROUND_COUNT) if focus else 1):
            gain = self._compute_gain(self._weigh_agents(is_wary, focus) if focus else np.ones(len(is_wary)))
            remaining = np.flatnonzero(eligible & ~is_wary)
            is_wary[remaining[np.argsort(-gain[remaining], kind="stable")[: len(batch)]]] = True
        return is_wary, gain

    def _weigh_agents(self, is_wary: np.ndarray, focus: float) -> np.ndarray:
        """Return a weight that is largest for the agents whose final x is near the median."""
        x, audience = self._x0, np.where(is_wary, self._audiences[1], self._audiences[0])
        for shift in self._shifts:
            x = self._mixing @ (x + shift[audience] * self._is_free)
        return 1 / (1 + (focus * (x - np.median(x)) / (x.std() + 1e-9)) ** 2)

    def _compute_gain(self, weights: np.ndarray) -> np.ndarray:
        """Return how far each agent's wariness lowers the weighted sum of the final x."""
        marginal_gain = np.zeros(len(weights))
        for shift in self._shifts[::-1]:
            weights = self._adjoint @ weights
            marginal_gain += weights * (shift[self._audiences[0]] - shift[self._audiences[1]])
        return marginal_gain
