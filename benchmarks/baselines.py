"""The network model as a skilled user of NumPy or JAX would write it: the engine's baselines.

Each takes a precomputed mixing matrix and random numbers, which favours it.
"""

import numpy as np
from scipy import sparse


def build_mixing_matrix(adjacency, rate, dense=False):
    """Build the matrix of one round of peer pressure: dense where that is faster."""
    degree = abs(adjacency).sum(axis=1)
    gain = rate / np.where(degree > 0, degree, np.inf)
    matrix = sparse.diags_array(gain) @ adjacency + sparse.diags_array(1 - gain * adjacency.sum(axis=1))
    return matrix.toarray() if dense or matrix.nnz > 0.2 * len(degree) ** 2 else matrix.tocsr()


def simulate_grid(mixing, grid, priors, tosses, partisans=()):
    """Simulate one replica in NumPy. priors: (agent, theta)."""
    partisans = list(partisans)
    rows, partisan_beliefs = np.stack([1 - grid, grid]), priors[partisans]
    belief = priors.copy()
    for heads in tosses:
        belief *= rows[int(heads)]
        belief[partisans] = partisan_beliefs
        belief /= belief.sum(axis=1, keepdims=True)
        belief = mixing @ belief
        np.maximum(belief, 0, out=belief)
        belief /= belief.sum(axis=1, keepdims=True)
        belief[partisans] = partisan_beliefs
    return belief


def simulate_two_states(mixing, odds, truth):
    """Simulate all replicas. truth: the belief in it, (agent, replica). odds: (step, replica)."""
    for step_odds in odds:
        observed = step_odds * truth
        observed /= 1 - truth + observed
        truth = mixing @ observed
    return truth


def advance_grid(xp, mixing, grid, belief, heads):
    """Advance all replicas by one step, without side effects. belief: (agent, replica, theta)."""
    belief = belief * xp.where(heads[:, None], grid, 1 - grid)
    belief = belief / belief.sum(2)[..., None]
    belief = (mixing @ belief.reshape(len(belief), -1)).reshape(belief.shape).clip(0)
    return belief / belief.sum(2)[..., None]


def advance_two_states(xp, mixing, truth, odds):
    observed = odds * truth
    return mixing @ (observed / (1 - truth + observed))


def compile_jax_models():
    """Compile the grid model and the two-state model to one scan each, in float64."""
    import jax

    jax.config.update("jax_enable_x64", True)

    @jax.jit
    def scan_grid(mixing, grid, priors, tosses):
        return jax.lax.scan(
            lambda x, heads: (advance_grid(jax.numpy, mixing, grid, x, heads), None), priors, tosses
        )[0]

    @jax.jit
    def scan_two_states(mixing, odds, truth):
        return jax.lax.scan(
            lambda x, step_odds: (advance_two_states(jax.numpy, mixing, x, step_odds), None), truth, odds
        )[0]

    return scan_grid, scan_two_states
