import numpy as np
import pytest
from scipy import sparse

import doxa
from doxa.media import choose_partisans
from tests import reference_model


@pytest.fixture
def build_two_state_society():
    """Return a builder of Horstman's society on a Barabási-Albert network."""

    def build_society(partisans, learning_rate, agents=100, edges_per_agent=5, seed=1):
        network = doxa.Network.barabasi_albert(agents, edges_per_agent, seed=seed)
        beliefs = choose_partisans(network, 0.4, count=partisans, seed=seed)
        return doxa.Society(network, learning_rate, grid=[0.4, 0.6], partisans=beliefs, priors="uniform")

    return build_society


@pytest.fixture
def solve_dense_lambda_p():
    """Return a dense solver for lambda_p, if every component reaches a partisan."""

    def solve_lambda_p(matrix, partisans):
        persuadable = np.setdiff1d(np.arange(len(matrix)), list(partisans))
        walk = matrix[np.ix_(persuadable, persuadable)] / matrix.sum(axis=1)[persuadable, None]
        return 1 - np.linalg.eigvals(walk).real.max()

    return solve_lambda_p


@pytest.fixture
def measure_growth():
    """Return the log growth per toss of a small perturbation of `bins`, under the reference step."""

    def measure_log_growth(society, bins, tosses, skip):
        state = np.eye(len(society.grid))[np.broadcast_to(bins, len(society.network))]
        is_perturbed = (state == 0) & ~society.is_partisan[:, None]
        perturbation, logs = is_perturbed * np.random.default_rng(0).uniform(0.5, 1, state.shape), []
        for toss in tosses:
            small = 1e-9 * perturbation / perturbation.sum()
            belief = state * (1 - small.sum(axis=1, keepdims=True)) + small
            perturbation = is_perturbed * reference_model.step(
                society, belief, society.grid if toss else 1 - society.grid
            )
            logs.append(np.log(perturbation.sum() / 1e-9))
        return np.array(logs[skip:])

    return measure_log_growth


@pytest.fixture
def simulate_in_numpy():
    """Return each persuadable agent's belief in `bias`, as (time, agent, replica), in a run's second half."""

    def simulate_beliefs(network, partisans, bias, grid, learning_rate, replica_count, steps=400):
        adjacency, grid, rng = network.to_scipy(), np.asarray(grid), np.random.default_rng(0)
        degree = abs(adjacency).sum(axis=1)
        gain = learning_rate / np.where(degree > 0, degree, 1)
        mixing = sparse.diags_array(1 - gain * adjacency.sum(axis=1)) + sparse.diags_array(gain) @ adjacency
        is_partisan, is_bias = network.labels.isin(partisans), np.isclose(grid, bias)
        shape = (len(network), replica_count, 1)
        belief = np.exp(-0.5 * ((grid - rng.random(shape)) / rng.uniform(0.2, 0.8, shape)) ** 2)
        history = []
        for step in range(steps):
            belief[is_partisan] = is_bias
            belief *= np.where(rng.random((replica_count, 1)) < 0.6, grid, 1 - grid)
            belief /= belief.sum(axis=2, keepdims=True) + 1e-300
            belief = np.maximum(mixing @ belief.reshape(len(network), -1), 0).reshape(belief.shape)
            if step >= steps // 2 and step % 10 == 0:
                history.append((belief[..., is_bias.argmax()] / (belief.sum(axis=2) + 1e-300))[~is_partisan])
        return np.array(history)

    return simulate_beliefs
