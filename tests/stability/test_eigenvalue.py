from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from scipy.sparse.linalg import eigsh

import doxa
from doxa.media.stability import lambda_p, mixing_matrix, sample_lambda_p


def solve_by_shift_invert(network, partisans):
    persuadable = np.setdiff1d(np.arange(len(network)), partisans)
    scale = sparse.diags_array(network.degree**-0.5)
    block = (sparse.eye_array(len(network)) - scale @ network.adjacency @ scale).tocsr()[persuadable][
        :, persuadable
    ]
    return eigsh(block.tocsc(), 1, sigma=0)[0][0]


@given(st.integers(0, 10**6), st.integers(3, 40), st.booleans(), st.booleans())
def test_matches_dense_algebra_on_random_networks(seed, agents, directed, weighted):
    rng = np.random.default_rng(seed)
    matrix = (rng.random((agents, agents)) < 2 / agents) * 1.0
    matrix[np.arange(agents), np.arange(agents) - 1] = 1  # a ring, so that all reach a partisan
    matrix *= rng.lognormal(0, 2, matrix.shape) if weighted else 1
    matrix = matrix if directed else np.maximum(matrix, matrix.T)
    np.fill_diagonal(matrix, 0)
    partisans = rng.permutation(agents)[: rng.integers(1, agents)]
    persuadable = np.setdiff1d(np.arange(agents), partisans)
    walk = (matrix / matrix.sum(axis=1, keepdims=True))[np.ix_(persuadable, persuadable)]
    blocks = [list(part) for part in nx.strongly_connected_components(nx.DiGraph(walk))]
    expected = 1 - max(np.linalg.eigvals(walk[np.ix_(part, part)]).real.max() for part in blocks)
    assert lambda_p(matrix, partisans) == pytest.approx(expected, abs=1e-10)


def test_complete_network_needs_no_matrix():
    assert lambda_p(doxa.Network.complete(10**6), range(1000)) == 1000 / 999_999


@pytest.mark.parametrize("agents", [2, 3, 50, 3000, 50_000])
def test_path_with_a_partisan_at_one_end(agents):
    path = sparse.diags_array([np.ones(agents - 1)] * 2, offsets=[1, -1])
    assert lambda_p(path, [0]) == pytest.approx(1 - np.cos(np.pi / (2 * agents - 2)), abs=1e-8)


@pytest.mark.parametrize("partisans", [[0], [20_100], list(range(0, 40_000, 997))])
def test_lattice_with_a_tiny_gap(partisans):
    network = doxa.Network.lattice(200, 200)
    assert lambda_p(network, partisans) == pytest.approx(solve_by_shift_invert(network, partisans), abs=1e-8)


def test_finds_a_slow_clique_that_the_start_barely_overlaps():
    """One edge joins a clique of six to 100,000 agents, of whom a fifth are partisans."""
    core = doxa.Network.barabasi_albert(100_000, 5, seed=1).adjacency
    adjacency = sparse.block_diag([core, 1 - np.eye(6)], format="csr")
    bridge = sparse.csr_array(([1.0], ([99_999], [100_000])), shape=adjacency.shape)
    network, partisans = doxa.Network(adjacency + bridge + bridge.T), np.arange(0, 99_000, 5)
    persuadable, scale = np.setdiff1d(np.arange(100_006), partisans), sparse.diags_array(network.degree**-0.5)
    expected = (
        1
        - eigsh((scale @ network.adjacency @ scale).tocsr()[persuadable][:, persuadable], 1, which="LA")[0][0]
    )
    assert expected < 0.04
    assert lambda_p(network, partisans) == pytest.approx(expected, abs=1e-8)


def test_distinguishes_two_communities_that_are_almost_equally_slow(solve_dense_lambda_p):
    half = doxa.Network.barabasi_albert(40, 3, seed=2).to_numpy()
    matrix = np.kron(np.eye(2), half)
    matrix[39, 79] = matrix[79, 39] = 1e-7
    matrix[0, 1] = matrix[1, 0] = 1 + 1e-4
    assert lambda_p(matrix, [0, 40]) == pytest.approx(solve_dense_lambda_p(matrix, [0, 40]), abs=1e-11)


def test_long_directed_cycle():
    agents = np.arange(2000)
    adjacency = sparse.csr_array(
        (np.ones(2001), ([*agents, 0], [*np.roll(agents, 1), 2000])), shape=(2001, 2001)
    )
    assert lambda_p(adjacency, [2000]) == pytest.approx(1 - 0.5 ** (1 / 2000), abs=1e-10)


def build_asymmetric_path(agents, asymmetry):
    """Build a path whose backward edges have `asymmetry` times the weight of its forward edges."""
    return sparse.diags_array([asymmetry, 1.0], offsets=[-1, 1], shape=(agents, agents))


@pytest.mark.parametrize(("agents", "asymmetry"), [(90, 50.0), (400, 2.0), (3000, 2.0)])
def test_an_asymmetric_path(agents, asymmetry):
    # Between two partisans the walk is a tridiagonal Toeplitz matrix, whose eigenvalues are known.
    exact = 1 - 2 * np.sqrt(asymmetry) / (1 + asymmetry) * np.cos(np.pi / (agents - 1))
    assert lambda_p(build_asymmetric_path(agents, asymmetry), [0, agents - 1]) == pytest.approx(
        exact, abs=1e-9
    )


def test_an_asymmetric_path_attached_to_a_large_graph():
    core = doxa.Network.barabasi_albert(3000, 5, seed=1).adjacency
    adjacency = sparse.block_diag([core, build_asymmetric_path(300, 9.0)], format="lil")
    adjacency[3000, 2999], adjacency[2999, 3000] = 9, 1
    adjacency, partisans = adjacency.tocsr(), np.arange(0, 2990, 10)
    # The walk is reversible, so it has the eigenvalues of a symmetric matrix.
    persuadable, walk = (
        np.setdiff1d(np.arange(3300), partisans),
        sparse.diags_array(1 / adjacency.sum(axis=1)) @ adjacency,
    )
    expected = 1 - eigsh((walk * walk.T).sqrt().tocsr()[persuadable][:, persuadable], 1, which="LA")[0][0]
    assert lambda_p(adjacency, partisans) == pytest.approx(expected, abs=1e-9)


def test_large_directed_component(solve_dense_lambda_p):
    matrix = (np.random.default_rng(1).random((300, 300)) < 0.04) * (1 - np.eye(300))
    assert lambda_p(matrix, [5]) == pytest.approx(solve_dense_lambda_p(matrix, [5]), abs=1e-10)


def test_spectral_radius_of_w(build_two_state_society):
    society = build_two_state_society(20, 0.3)
    radius = abs(np.linalg.eigvals(mixing_matrix(society).toarray())).max()
    assert radius == pytest.approx(1 - 0.3 * lambda_p(society.network, society.partisans), abs=1e-12)


def test_samples_repeat_with_their_seed():
    generate_network = partial(doxa.Network.barabasi_albert, 30, 3)
    values = sample_lambda_p(generate_network, 6, samples=20, seed=1)
    assert len(set(values)) == 20
    assert values[:5].tolist() == sample_lambda_p(generate_network, 6, samples=5, seed=1).tolist()


def test_opponents_are_refused():
    network = doxa.Network.triad("G2")
    with pytest.raises(doxa.InputError, match="allies only"):
        lambda_p(network, [1])
    with pytest.raises(doxa.InputError, match="allies only"):
        mixing_matrix(doxa.Society(network))


def test_a_long_solve_shows_progress_and_can_be_stopped():
    agents, fractions = 20_100, []
    network = doxa.Network(sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(agents, agents)))
    society = doxa.Society(network, partisans={0: 0.3, agents - 50: 0.3})
    result = doxa.stability(society, doxa.Coin(0.6), progress=fractions.append)
    exact = 1 - np.cos([np.pi / (agents - 50), np.pi / 98])
    assert result.pieces["lambda_p"].tolist() == pytest.approx(exact, abs=1e-8)
    assert (
        len(set(fractions)) > 20 and fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1
    )

    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        doxa.stability(society, doxa.Coin(0.6), progress=raise_interrupt)
