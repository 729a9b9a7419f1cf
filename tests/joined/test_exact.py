"""The joined model against the representative voters, the plain reference step and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, linalg, special

import doxa
from doxa import FakeNews, Network, Race
from doxa.election import Schedule, Suspicion
from doxa.joined import campaign
from tests import reference_model

RUN_OPTIONS = {"steps": 32, "replicas": 9, "seed": 5}
SHARES = {"L": 0.38, "C": 0.26, "R": 0.36}
RACES = {
    "two": Race({"L": 0.45, "R": 0.55}, 0.8),
    "channels": Race(SHARES, 1.0),
    "axis": Race(SHARES, 1.0, positions=[1, 2, 3]),
    "varying rate": Race({"L": 0.45, "R": 0.55}, Schedule([0, 0.41], [0.2, 1.5]), horizon=0.7),
}
NEWS = FakeNews("R", 1.5, decay=4.0, frequency=4.0)


def make_isolated(count):
    return Network(np.zeros((count, count)))


def get_group_shares(run):
    return run["group_share"].transpose("group", ...).values


@pytest.mark.parametrize("race", RACES.values(), ids=RACES)
@pytest.mark.parametrize("size", [1, 6], ids=["no edges", "allies"])
def test_agents_who_agree_with_their_neighbours_match_the_representative_voters(race, size):
    weights = np.triu(np.random.default_rng(1).random((size, size)), 1)
    category = np.repeat([1, 2, 3], size)
    network = Network(linalg.block_diag(*[weights + weights.T] * 3))
    run, voters = (
        campaign(race, network, NEWS, category=category, groups=category, **RUN_OPTIONS),
        race.simulate(NEWS, **RUN_OPTIONS),
    )
    np.testing.assert_allclose(get_group_shares(run), voters["share"], rtol=0, atol=1e-10)
    assert np.ptp(voters["share"].values, axis=0).max() > 0.01
    assert (run["truth"].values == voters["truth"].values).all()
    np.testing.assert_allclose(run["time"], voters["time"])


@pytest.mark.parametrize("category", [1, 2, 3])
def test_shortcut_for_identical_agents_matches_the_engine(category):
    race, network = RACES["channels"], Network.barabasi_albert(20, 3, opponents=0.5, seed=1)
    identical = campaign(race, network, NEWS, category=category, **RUN_OPTIONS)
    with_isolated_agent = Network(linalg.block_diag(network.to_numpy(), 0))
    options = {"priors": {20: [1, 1, 1]}, "groups": [0] * 20 + [1]}
    simulated = campaign(race, with_isolated_agent, NEWS, category=category, **options, **RUN_OPTIONS).sel(
        group=0
    )
    np.testing.assert_allclose(identical["share"], simulated["group_share"], rtol=0, atol=1e-10)
    np.testing.assert_allclose(identical["votes"], simulated["group_votes"])


@pytest.mark.parametrize("name", ["two", "channels"])
def test_a_signed_network_with_partisans_follows_the_reference_step(name):
    race, network = RACES[name], Network.barabasi_albert(12, 2, opponents=0.3, seed=2)
    count, rng = len(race.candidates), np.random.default_rng(3)
    category, priors = rng.integers(1, 4, 12), rng.dirichlet([5] * count, 12)
    partisans = {0: np.eye(count)[0], 5: np.full(count, 1 / count)}
    run = campaign(
        race, network, NEWS, category=category, priors=priors, partisans={0: "L", 5: partisans[5]},
        peer_pressure=3.0, **RUN_OPTIONS,
    )  # fmt: skip
    society = doxa.Society(network, (1 - np.exp(-6 / 32)) / 2, grid=count, partisans=partisans)
    for replica, shares in enumerate(race.simulate(NEWS, **RUN_OPTIONS)["share"].values.swapaxes(0, 1)):
        belief = priors.copy()
        belief[[0, 5]] = list(partisans.values())
        for step in range(32):
            belief = reference_model.step(
                society, belief, (shares[:, step + 1] / shares[:, step])[category - 1]
            )
            np.testing.assert_allclose(run["share"][replica, step + 1], belief.mean(axis=0), atol=1e-10)
        votes = np.bincount(np.delete(belief, 5, 0).argmax(axis=1), minlength=count) + 1 / count
        np.testing.assert_allclose(run["votes"][replica, -1], votes)


def test_the_unaware_win_and_flip_rates_match_the_closed_form(race, news):
    allies_and_isolated_agent = linalg.block_diag(1 - np.eye(4), 0)
    run = campaign(race, allies_and_isolated_agent, news, category={4: 3}, steps=4, replicas=200_000, seed=1)
    assert run["win_probability"].sel(candidate="Yes") == pytest.approx(0.60427851220, abs=0.0044)
    assert run["clean_win_probability"].sel(candidate="Yes") == pytest.approx(0.47312466956, abs=0.0044)
    assert run["flip_probability"] == pytest.approx(0.13115384264, abs=0.003)


@pytest.mark.parametrize("steps", [1, 7, 200])
def test_peer_pressure_is_per_unit_of_time(steps):
    zero_rate = Race({"A": 0.5, "B": 0.5}, rate=0.0, horizon=0.5)
    options = {"priors": [[0.9, 0.1], [0.3, 0.7]], "groups": [0, 1]}
    run = campaign(zero_rate, Network.complete(2), peer_pressure=1.5, steps=steps, **options)
    np.testing.assert_allclose(get_group_shares(run)[:, 0, -1, 0], 0.6 + np.array([0.3, -0.3]) * np.exp(-1.5))


@pytest.mark.slow
def test_finer_steps_converge_to_the_continuous_limit():
    # With little information, two allies' gap in log-odds obeys gap' = rate F' - 2 pressure gap.
    low_rate, item = Race({"A": 0.5, "B": 0.5}, rate=1e-3), FakeNews("A", 1.5, decay=1.0, times=[0.25])
    limit = integrate.quad(lambda age: 1.5e-3 * (1 - age) * np.exp(-age - 4 * (0.75 - age)), 0, 0.75)[0]
    errors = []
    for steps in (16, 64, 256):
        run = campaign(
            low_rate,
            1 - np.eye(2),
            item,
            category=[1, 3],
            groups=[0, 1],
            peer_pressure=2,
            steps=steps,
            seed=1,
        )
        unaware, informed = special.logit(get_group_shares(run)[:, 0, -1, 0])
        errors.append(abs((unaware - informed) / limit - 1))
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    assert errors[2] < 0.01


def test_each_agent_receives_only_the_sources_that_reach_it(race, news):
    both = [news, FakeNews("No", 1.0, decay=2.0, frequency=3.0)]
    reach = np.array([[True, True], [True, False], [False, True], [False, False]])
    run = campaign(race, make_isolated(4), both, reach=reach, groups=range(4), **RUN_OPTIONS)
    for shares, reached in zip(get_group_shares(run), reach, strict=True):
        received = [replace(one, strength=one.strength * on) for one, on in zip(both, reached, strict=True)]
        np.testing.assert_allclose(
            shares, race.simulate(received, categories=1, **RUN_OPTIONS)["share"][0], atol=1e-10
        )


def test_the_wary_discount_news_that_never_reaches_them(race, news):
    run = campaign(race, make_isolated(1), news, category="wary", reach=False, **RUN_OPTIONS)
    expected = race.simulate(None, categories=2, aware_of=news, **RUN_OPTIONS)["share"][0]
    np.testing.assert_allclose(run["share"], expected, atol=1e-10)


@pytest.mark.parametrize(
    "aware_of", [None, NEWS, Suspicion([[NEWS, replace(NEWS, favours="C", strength=4.0)], None])]
)
def test_unfollowed_channel_is_equivalent_to_a_zero_rate(aware_of):
    race, category = RACES["channels"], 1 if aware_of is None else 2
    options = {"follows": {0: ["L", "R"], 1: False}, "groups": range(3), "tolerance": 1e-4}
    run = campaign(
        race, make_isolated(3), NEWS, category=category, aware_of=aware_of, **options, **RUN_OPTIONS
    )
    without_c, received = (
        Race(SHARES, {"L": 1.0, "C": 0.0, "R": 1.0}),
        race.simulate(NEWS, categories=1, **RUN_OPTIONS),
    )
    belief = Suspicion([NEWS, None]) if isinstance(aware_of, Suspicion) else aware_of
    expected = without_c.posterior(
        received["time"].values, received["signal"].values, aware_of=belief, tolerance=1e-4
    )
    np.testing.assert_allclose(get_group_shares(run)[0], expected, atol=1e-10 if aware_of is None else 1e-3)
    np.testing.assert_allclose(get_group_shares(run)[1], np.broadcast_to(race.prior, expected.shape))


def test_belief_recovers_from_underflow(race):
    extreme_news = FakeNews("No", 4e5, decay=40.0, times=[0.0])
    options = {"steps": 1024, "replicas": 9, "seed": 1}
    run = campaign(race, make_isolated(2), extreme_news, category=[1, 3], groups=[0, 1], **options)
    assert get_group_shares(run)[0].min() == 0
    np.testing.assert_allclose(
        get_group_shares(run), race.simulate(extreme_news, **options)["share"], atol=1e-9
    )
