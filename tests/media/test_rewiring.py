"""Edges that follow the beliefs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doxa
from doxa import Coin, Homophily, InputError, Network, Rewiring, Society, resume, simulate
from doxa.media import network_of
from tests import reference_model

SOCIETY = Society(Network.barabasi_albert(20, 2, opponents=0.2, seed=1), partisans={3: 0.3})
COIN = Coin(0.6)


def sign_by_agreement(adjacency, mean_belief):
    return abs(adjacency) * np.where(abs(mean_belief[:, None] - mean_belief) > 0.05, -1, 1)


CUSTOM = Rewiring(lambda state: sign_by_agreement(state.network.adjacency.toarray(), state.mean_belief), 5)


def test_a_function_matches_a_step_by_step_computation():
    run = simulate(SOCIETY, COIN, 32, replicas=2, seed=1, rewiring=CUSTOM, record="tosses")
    for replica, belief in enumerate(simulate(SOCIETY, COIN, 0, replicas=2, seed=1)["belief"].values):
        society = SOCIETY
        for step, heads in enumerate(run["tosses"].values[replica], 1):
            belief = reference_model.step(society, belief, society.grid if heads else 1 - society.grid)
            if step % 5 == 0:
                adjacency = sign_by_agreement(society.network.adjacency.toarray(), belief @ society.grid)
                society = society.replace(network=Network(adjacency))
                assert_array_equal(network_of(run, step=step, replica=replica).adjacency.toarray(), adjacency)
        assert_allclose(run["belief"][replica], belief, rtol=0, atol=1e-10)


@pytest.mark.parametrize("split", [10, 13])
def test_a_rewired_run_continues_with_the_same_bits(split, tmp_path):
    options = {"replicas": 3, "seed": 1, "rewiring": Homophily(5, tolerance=0.05)}
    doxa.save(simulate(SOCIETY, COIN, split, **options), tmp_path / "run.nc")
    changes = {20: Society.remove_partisans}
    whole = simulate(SOCIETY, COIN, 30, changes=changes, **options)
    assert whole.sizes["rewired"] > 0
    assert resume(doxa.load(tmp_path / "run.nc"), 30 - split, changes=changes).identical(whole)
    alone = simulate(SOCIETY, COIN, 30, changes=changes, **options | {"replicas": 1, "first_replica": 2})
    assert_array_equal(alone["belief"][0], whole["belief"][2])


@pytest.mark.parametrize("action", ["rewire", "flip"])
def test_homophily_changes_only_the_edges_that_it_should(action):
    rule = Homophily(3, tolerance=0.05, probability=1, action=action)
    mean = simulate(SOCIETY, COIN, 3, seed=1)["mean_belief"].values[0]
    before = SOCIETY.network.adjacency.toarray()
    after = network_of(simulate(SOCIETY, COIN, 4, seed=1, rewiring=rule)).adjacency.toarray()
    disagrees = abs(mean[:, None] - mean) > 0.05
    assert (after != before).any() and (after == after.T).all()
    if action == "flip":
        assert_array_equal(after, sign_by_agreement(before, mean))
    else:
        assert after.sum() == before.sum() and not after.diagonal().any()
        assert (disagrees & (before > 0))[after < before].all() and not disagrees[after > before].any()


@pytest.mark.parametrize(
    ("rewiring", "message"),
    [
        (
            Rewiring(lambda state: Network.complete(5), 2),
            "step 2 is invalid. It must have the same 20 agents",
        ),
        (Rewiring(lambda state: np.eye(20, k=1), 2), "not symmetric"),
        (lambda state: None, "doxa.Rewiring"),
    ],
)
def test_invalid_rewiring_is_refused(rewiring, message):
    with pytest.raises(InputError, match=message):
        simulate(SOCIETY, COIN, 5, rewiring=rewiring)


def test_resume_needs_a_custom_function_again():
    start = simulate(SOCIETY, COIN, 10, seed=1, rewiring=CUSTOM)
    with pytest.raises(InputError, match="Give it again"):
        resume(start, 10)
    assert resume(start, 10, rewiring=CUSTOM).identical(simulate(SOCIETY, COIN, 20, seed=1, rewiring=CUSTOM))
