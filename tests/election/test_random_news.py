"""Fake news whose strength and decay are random."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from doxa import InputError, election

FACTORS = {"strength_factors": [0, 1, 3], "decay_factors": [0.5, 2]}
VARIANTS = list(itertools.product([0, 1.5, 4.5], [2, 8]))


def test_one_item_matches_a_mixture_of_normal_distributions(make_binary, make_news):
    race, news = make_binary(0.45, 0.5), make_news(times=[0.75], **FACTORS)
    sizes = np.array([strength * 0.25 * np.exp(-0.25 * decay) for strength, decay in VARIANTS])
    # The final log-odds are normal, with mean ln(45 / 55) + 0.5 size +- 0.125 and standard deviation 0.5.
    means = np.log(45 / 55) + 0.5 * sizes[:, None] + [0.125, -0.125]
    expected = (stats.norm.cdf(means / 0.5) @ [0.45, 0.55]).mean()
    assert race.win_probability(news)["Yes"] == pytest.approx(expected, rel=1e-10)
    assert election.timing_curve(race, news, [0.75])["Yes"].item() == pytest.approx(expected, rel=1e-10)
    flipped = expected - race.win_probability()["Yes"]
    assert race.flip_probability(news).probability.value == pytest.approx(flipped, rel=1e-9)
    assert news.mean([1.0]) == pytest.approx(sizes.mean())


def test_each_replica_uses_the_strength_and_decay_that_it_reports(make_binary, make_news):
    race, news = make_binary(0.45, 0.5), make_news(frequency=4, **FACTORS)
    run = race.simulate(news, steps=4, replicas=600, categories="unaware", seed=1).isel(source=0)
    ages = 1 - run["releases"]
    expected = (run["strength"] * ages * np.exp(-run["decay"] * ages)).sum("release")
    assert_allclose(run["fake"].sel(time=1), expected, atol=1e-12)
    pairs, counts = np.unique([run["strength"], run["decay"]], axis=1, return_counts=True)
    assert list(map(tuple, pairs.T)) == VARIANTS
    assert stats.chisquare(counts).pvalue > 1e-3
    alone = race.simulate(news, steps=4, first_replica=7, categories="unaware", seed=1)
    assert np.array_equal(alone["signal"][0], run["signal"][7])


@pytest.mark.slow
def test_streams_on_several_channels_match_simulation(make_ternary, make_news, is_consistent):
    race = make_ternary(1.0)
    news = [make_news("C", 3, frequency=4, **FACTORS), make_news("L", times=[0.7], strength_factors=[0, 8])]
    run = race.simulate(news, steps=1, replicas=40_000, categories="unaware", seed=1)
    final = run["share"].values[0, :, -1]
    assert is_consistent(np.bincount(final.argmax(axis=1)) / 40_000, race.win_probability(news), 40_000)
    assert is_consistent((final > 0.5).mean(axis=0), race.win_probability(news, above=0.5), 40_000)


def test_wary_voters_are_calibrated_only_if_they_allow_for_the_randomness(
    make_binary, make_news, calibration_p
):
    race, news = make_binary(0.5, 1.5), make_news(strength=5, frequency=4, strength_factors=[0, 2])
    p_values = []
    for aware_of in (None, make_news(strength=5, frequency=4)):
        run = race.simulate(
            news, steps=8, replicas=3000, categories="wary", aware_of=aware_of, tolerance=1e-2, seed=1
        )
        p_values.append(calibration_p(run["share"][0, :, -1, 0], run["truth"] == "Yes"))
    assert p_values[0] > 1e-3 > p_values[1]


@pytest.mark.parametrize(
    "options", [{"strength_factors": []}, {"strength_factors": [-1]}, {"decay": 0, "decay_factors": [1, 2]}]
)
def test_invalid_factors_are_refused(make_news, options):
    with pytest.raises(InputError, match="_factors"):
        make_news(frequency=4, **options)
