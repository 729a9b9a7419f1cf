import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doxa
from doxa import Coin, InputError, Network, Society, Source, Tosses, simulate
from tests import reference_model

SOCIETY = Society(Network.barabasi_albert(6, 2, opponents=0.3, seed=1), partisans={5: 0.3})
GRID = SOCIETY.grid


def by_plain_rule(likelihoods, seed=1):
    belief = simulate(SOCIETY, Coin(0.5), 0, seed=seed)["belief"].values[0]
    for likelihood in likelihoods:
        belief = reference_model.step(SOCIETY, belief, likelihood)
    return belief


def test_tosses_are_independent_and_follow_a_changing_bias():
    coin = Coin({0: 0.6, 2000: 0.1}, private=True)
    tosses = simulate(SOCIETY, coin, 4000, replicas=5, seed=1, record="tosses")["tosses"].values
    for part, bias in ((tosses[:, :2000], 0.6), (tosses[:, 2000:], 0.1)):
        assert abs(part.mean() - bias) < 4 * np.sqrt(bias * (1 - bias) / part.size)
    series = tosses[:, :2000].swapaxes(1, 2).reshape(30, 2000)
    correlation = np.corrcoef(np.vstack([series[:, 1:], series[:, :-1]]))
    assert abs(correlation - np.eye(60)).max() < 4.7 / np.sqrt(2000)


def test_private_blind_and_sceptical_agents():
    sceptic = 0.25 + GRID / 2
    coin = Coin(
        0.6, private=list("aabbca"), blind=[1], likelihood={2: lambda theta: 0.25 + theta / 2, 4: sceptic}
    )
    run = simulate(SOCIETY, coin, 40, seed=1, record="tosses")
    heads = run["tosses"].values[0][:, [0, 0, 1, 1, 2, 0], None]
    expects = np.array([GRID, GRID, sceptic, GRID, sceptic, GRID])
    likelihoods = np.where(heads, expects, 1 - expects)
    likelihoods[:, 1] = 1
    assert_allclose(run["belief"][0], by_plain_rule(likelihoods), atol=1e-12)


class Readings(Source):
    """Two groups read the bias with Gaussian noise."""

    def audiences(self, network):
        return [0, 1, 0, 1, 1, 0]

    def likelihoods(self, grid, steps, replicas, seed):
        noise = [[np.random.default_rng([seed, r, t]).normal(size=2) for t in steps] for r in replicas]
        return 7 * np.exp(-((0.6 + np.array(noise)[..., None] - grid) ** 2) / 2)


def test_a_source_of_the_users_own():
    run = simulate(SOCIETY, Readings(), 30, replicas=3, seed=1)
    rows = Readings().likelihoods(GRID, range(30), range(1), 1)[0]
    assert_allclose(run["belief"][0], by_plain_rule(rows[:, [0, 1, 0, 1, 1, 0]]), atol=1e-12)
    start = simulate(SOCIETY, Readings(), 11, replicas=3, seed=1)
    assert doxa.resume(start, 19, source=Readings()).identical(run)
    with pytest.raises(InputError, match="Give it again"):
        doxa.resume(start, 19)


def test_the_truth_of_a_users_source_reaches_the_result_and_its_summary():
    class Drifting(Readings):
        def true_bias(self, steps):
            return np.where(steps < 10, 0.6, 0.3)

    run = simulate(SOCIETY, Drifting(), 30, replicas=3, seed=1, record="paths", every=10)
    assert run["true_path"].values.tolist() == [0.6, 0.6, 0.3, 0.3] and run["true_bias"] == 0.3
    in_truth = run["belief"].sel(theta=0.3, method="nearest").where(~run["partisan"]).mean()
    assert doxa.summarise(run).loc["belief_in_truth"].iloc[0] == pytest.approx(float(in_truth))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.ones(21), "shape"),
        (np.ones((3, 20)), "shape"),
        (-np.ones((3, 21)), "at least 0"),
        (np.full((3, 21), np.nan), "finite"),
    ],
)
def test_bad_likelihoods_are_refused(rows, message):
    class Broken(Source):
        def likelihoods(self, grid, steps, replicas, seed):
            return rows

    with pytest.raises(InputError, match=message):
        simulate(SOCIETY, Broken(), 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Coin(1.2), "from 0 to 1"),
        (lambda: Coin({10: 0.5}), "how it starts"),
        (lambda: Coin([0.5, np.nan]), "from 0 to 1"),
        (lambda: Coin([0.5, 0.6]).bias, "one fixed bias"),
        (lambda: Tosses([0, 0.5]), "only 1"),
        (lambda: simulate(SOCIETY, Tosses([1, 0]), 3), "ends after 2 steps"),
        (lambda: simulate(SOCIETY, Tosses([1]), record="confidence"), "true bias"),
        (lambda: simulate(SOCIETY, 0.6), "doxa.Coin"),
        (lambda: Society(np.ones((3, 3)), 0.6), "from 0 to 0.5"),
        (lambda: Society(np.ones((3, 3)), [0.1, 0.2, np.nan]), "learning_rate"),
        (lambda: Society(np.ones((3, 3)), grid=[0.5, 0.5]), "distinct"),
        (lambda: Society(np.ones((3, 3)), grid=10**9), "1,024"),
        (lambda: Society(np.ones((3, 3)), partisans={0: 0.33}), "nearest is 0.35"),
        (lambda: Society(np.ones((3, 3)), partisans={0: [1, 0]}), "21 bins"),
        (lambda: Society(np.ones((3, 3)), partisans=[0]), "must map"),
        (lambda: Society(np.ones((3, 3)), priors=np.zeros((3, 21))), "not all 0"),
        (lambda: Society(np.ones((3, 3)), priors=np.ones((4, 21))), "shape"),
    ],
)
def test_bad_models_name_their_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_narrow_partisan_between_two_bins_is_split_between_them():
    society = Society(np.ones((2, 2)), partisans={0: 0.325}, partisan_width=0.0005)
    assert_allclose(society.partisans[0][6:8], [0.5, 0.5], rtol=1e-9)
    wide = Society(np.ones((2, 2)), partisans={0: 0.3}, partisan_width=0.01).partisans[0]
    assert_allclose(wide[7:10], np.exp([-12.5, -50, -112.5]), rtol=1e-5)


def test_priors_by_label():
    graph = nx.path_graph("abc")
    society = Society(graph, grid=[0.4, 0.6], partisans={"b": 0.4}, priors={"c": [1, 3], "a": [1, 1]})
    assert_array_equal(society.priors, [[0.5, 0.5], [1, 0], [0.25, 0.75]])


def test_choosing_partisans():
    graph = nx.karate_club_graph()
    network = Network(graph).signs()
    assert doxa.choose_partisans(network, 0.3, count=2, by="degree") == {0: 0.3, 33: 0.3}
    officers = doxa.choose_partisans(network, 0.3, where={"club": "Officer"})
    assert set(officers) == {node for node, club in graph.nodes(data="club") if club == "Officer"}
    rivals = doxa.choose_partisans(network, 0.9, share=0.5, exclude=officers, seed=1)
    assert set(rivals) == set(graph) - set(officers)
    chosen = [next(iter(doxa.choose_partisans(network, 0.3, count=1, seed=seed))) for seed in range(400)]
    assert set(chosen) == set(graph)
    with pytest.raises(InputError, match="Did you mean 'Officer'"):
        doxa.choose_partisans(network, 0.3, where={"club": "oficer"})
