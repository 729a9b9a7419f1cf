import numpy as np
import pytest
import xarray as xr
from scipy import stats

import doxa
from doxa import FakeNews, InputError, election
from doxa.election import BridgeRace, InsiderRace, JumpRace, Schedule

REPLICAS = 20_000


def compute_win_frequencies(shares):
    final = np.asarray(shares)[:, -1]
    return np.bincount(final.argmax(axis=1), minlength=final.shape[1]) / len(final)


@pytest.mark.parametrize("positions", [None, [1, 2, 3]])
@pytest.mark.parametrize("rate", [1.2, Schedule([0, 0.7], [2.0, 0.3])])
def test_one_step_has_the_exact_distribution(make_ternary, make_news, is_consistent, positions, rate):
    race = make_ternary(rate, positions=positions)
    news = [
        make_news("R", 3, frequency=4),
        make_news("L", 2, 0, release=stats.expon()),
        make_news("L", times=[0.2, 0.6]),
    ]
    run = race.simulate(news, steps=1, replicas=REPLICAS, seed=1, categories=[1, 3])
    for shares, effective_news in zip(run["share"], (news, None), strict=True):
        assert is_consistent(compute_win_frequencies(shares), race.win_probability(effective_news), REPLICAS)
        assert is_consistent(
            (shares[:, -1] > 0.3).mean("replica"), race.win_probability(effective_news, above=0.3), REPLICAS
        )


def test_smooth_rate_is_integrated_between_steps(make_binary):
    run = make_binary(0.5, lambda time: 3 * time).simulate(
        steps=1, replicas=4000, seed=1, categories=3, truth="Yes"
    )
    final = run["share"][0, :, -1].values
    assert stats.kstest(np.log(final[:, 0] / final[:, 1]), stats.norm(1.5, np.sqrt(3)).cdf).pvalue > 1e-3


def test_replica_depends_only_on_the_seed_and_its_index(make_ternary, make_news):
    race, news = make_ternary(0.5), make_news("C", frequency=4)
    whole = race.simulate(news, steps=16, replicas=100, seed=5, threads=2)
    part = race.simulate(news, steps=16, replicas=1, first_replica=70, seed=5, threads=1)
    xr.testing.assert_equal(part["share"], whole["share"].sel(replica=[70]))
    assert (whole["share"] != race.simulate(news, steps=16, replicas=100, seed=6)["share"])[:, :, 1:].all()


def test_the_result_is_consistent_and_can_be_saved(make_binary, make_news, tmp_path):
    race, news = (
        make_binary(0.45, 0.5),
        [make_news(frequency=4), FakeNews("No", 2, shape=np.tanh, frequency=2)],
    )
    run = race.simulate(news, steps=16, replicas=5, seed=1, aware_of=news[0])
    ages = (run["time"] - run["releases"]).clip(0)
    items = xr.where(run["favours"] == "Yes", 1.5 * ages * np.exp(-4 * ages), -2 * np.tanh(ages))
    xr.testing.assert_allclose(run["fake"], items.sum("release").transpose("replica", "time"))
    assert run["share"].sel(category="unaware").values == pytest.approx(
        race.posterior(run["time"], run["signal"])
    )
    assert run["share"].sel(category="informed").values == pytest.approx(
        race.posterior(run["time"], run["signal"] - run["fake"])
    )
    doxa.save(run, tmp_path / "run.nc")
    xr.testing.assert_equal(doxa.load(tmp_path / "run.nc")["share"], run["share"])


def test_fixed_release_times_exclude_the_wary_category(make_binary, make_news):
    assert make_binary(0.5, 1).simulate(make_news(times=[0.5]), steps=2)["category"].values.tolist() == [
        "unaware",
        "informed",
    ]
    with pytest.raises(InputError, match="frequency"):
        make_binary(0.5, 1).simulate(make_news(times=[0.5]), categories="wary")


def test_innovations_are_brownian_and_the_signal_is_not(make_ternary):
    race = make_ternary(3.0)
    run = race.simulate(steps=64, replicas=2000, seed=1, categories=3)
    assert (
        stats.kstest(election.innovations(race, run["time"], run["signal"])[:, -1].ravel(), "norm").pvalue
        > 1e-3
    )
    assert stats.kstest(run["signal"][:, -1].values.ravel(), "norm").pvalue < 1e-10


def test_probabilities_along_paths_under_hidden_news_are_calibrated(make_binary, make_news, calibration_p):
    race, news = make_binary(0.45, 1.5), make_news(strength=8, times=[0.2, 0.6])
    run = race.simulate(news, steps=2, replicas=REPLICAS, seed=1, categories=1)
    shares = run["share"][0].values
    won = shares[:, -1, 0] > 0.5
    assert calibration_p(race.win_probability_along(run["time"], shares, news)[:, 1, 0], won) > 1e-3
    assert (
        calibration_p(race.win_probability_along(run["time"], shares, news, informed=shares)[:, 1, 0], won)
        < 1e-10
    )


@pytest.mark.parametrize("positions", [None, [1, 2, 3]])
def test_exact_flips_match_paired_simulation(make_ternary, make_news, is_consistent, positions):
    race = make_ternary(1.2, positions=positions)
    news = make_news("R", 4, frequency=4) if positions is None else make_news("R", 8, times=[0.7])
    exact, simulated = race.flip_probability(news), race.flip_probability(news, replicas=REPLICAS, seed=1)
    assert exact.replicas is None
    assert is_consistent(simulated.table, exact.table, REPLICAS)


def test_news_from_both_sides_flips_both_ways(make_binary, make_news):
    race, news = make_binary(0.5, 0.3), [make_news(frequency=4), make_news("No", 1, frequency=4)]
    flips = race.flip_probability(news, replicas=REPLICAS, seed=1)
    assert flips.towards.min() > 0.005
    assert flips.towards["Yes"] - flips.towards["No"] == pytest.approx(
        race.win_probability(news)["Yes"] - 0.5, abs=0.008
    )
    assert flips.probability.low < flips.probability.value < flips.probability.high


def test_one_sided_news_flips_both_ways_when_the_rate_rises(make_binary, make_news):
    flips = make_binary(0.5, Schedule([0, 0.5], [0.1, 1])).flip_probability(make_news(frequency=2), seed=1)
    assert flips.replicas
    assert flips.towards.min() > 0.005


@pytest.mark.parametrize("positions", [None, [1, 2, 3]])
def test_bridge_race(make_ternary, calibration_p, is_consistent, positions):
    race = make_ternary(1.0, positions=positions)
    bridge = BridgeRace(race, revealed_by=1.25)
    run = bridge.simulate(steps=4, replicas=REPLICAS, seed=1)
    is_truth = run["truth"] == "R"
    assert calibration_p(run["share"][:, -1, 2], is_truth) > 1e-3
    assert calibration_p(race.posterior(run["time"], run["signal"])[:, -1, 2], is_truth) < 1e-10
    assert is_consistent(compute_win_frequencies(run["share"]), bridge.win_probability(), REPLICAS)

    revealed = BridgeRace(race, revealed_by=1).simulate(steps=4, replicas=50, seed=1)
    assert (revealed["share"][:, -1] == (revealed["truth"] == revealed["candidate"])).all()
    assert BridgeRace(race, 1).win_probability().tolist() == race.shares.tolist()


def test_jump_race(calibration_p, is_consistent):
    race = JumpRace({"L": 0.38, "C": 0.26, "R": 0.36}, {"L": 20, "C": 30, "R": 38})
    run = race.simulate(steps=4, replicas=REPLICAS, seed=1)
    assert calibration_p(run["share"][:, -1, 1], run["truth"] == "C") > 1e-3
    assert is_consistent(compute_win_frequencies(run["share"]), race.win_probability(), REPLICAS)
    joint = [0.38, 0.26, 0.36] * stats.poisson.pmf(14, [10, 15, 19])
    assert race.posterior([0, 0.5], [0, 14])[1] == pytest.approx(joint / joint.sum())
    with pytest.raises(InputError, match="whole numbers"):
        race.posterior([0, 1], [0, 0.5])


@pytest.mark.parametrize(("strength", "release"), [(2, stats.expon(scale=0.5)), (-2.5, 0.3)])
def test_insider_race(make_binary, calibration_p, is_consistent, strength, release):
    race = InsiderRace(make_binary(0.4, 1.0), strength, release)
    run = race.simulate(steps=8, replicas=REPLICAS, seed=1)
    unaware, wary, informed = (
        calibration_p(shares[:, -1, 0], run["truth"] == "Yes") for shares in run["share"]
    )
    assert unaware < 1e-10
    assert min(wary, informed) > 1e-3
    assert is_consistent(compute_win_frequencies(run["share"][0]), race.win_probability(), REPLICAS)


def test_oversized_job_is_refused_before_it_starts(make_binary):
    with pytest.raises(InputError, match="memory"):
        make_binary(0.5, 1).simulate(steps=10**6, replicas=10**8)
