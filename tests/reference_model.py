"""The model written plainly and slowly: the definition that the compiled engine is tested against."""

import numpy as np

from doxa.media.society import Society


def step(society: Society, belief: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """One step from `belief` (agent, theta), given one likelihood row for all or one per agent.

    Observe:  y_i = L x_i / sum(L x_i)
    Mix:      z_i = y_i + mu_i / d_i * sum_j A_ij (y_j - y_i)
    Clip:     x_i = max(z_i, 0) / sum(max(z_i, 0))

    Bu and Melatos (2023), section 2.
    """
    weighed = belief * likelihood
    total = weighed.sum(axis=1, keepdims=True)
    observes = (total > 0) & ~society.is_partisan[:, None]
    observed = np.divide(weighed, total, out=belief.copy(), where=observes)

    ties = society.network.adjacency.tocoo()
    pull = np.zeros_like(observed)
    np.add.at(pull, ties.row, ties.data[:, None] * (observed[ties.col] - observed[ties.row]))
    degree = society.network.degree
    gain = np.divide(society.learning_rate, degree, out=np.zeros(len(degree)), where=degree > 0)

    clipped = np.maximum(observed + gain[:, None] * pull, 0)
    return np.where(society.is_partisan[:, None], belief, clipped / clipped.sum(axis=1, keepdims=True))
