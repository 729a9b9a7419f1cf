"""Literal expected values come from high-precision arithmetic, independent of doxa."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, special, stats

from doxa import FakeNews, InputError, Race, election
from doxa.election import Schedule


def approx_exact(value):
    return pytest.approx(value, rel=1e-10, abs=0)


def compute_rising_rate(time):
    return 0.2 + 0.4 * time


def test_posterior_on_one_axis(make_ternary):
    shares = make_ternary(0.5, positions=[1, 2, 3]).posterior([0, 0.8], [0, 0.9])
    assert shares[0] == approx_exact([0.38, 0.26, 0.36])
    assert shares[1] == approx_exact([0.351871910631, 0.279716781722, 0.368411307647])


@pytest.mark.parametrize(
    ("share", "rate", "horizon", "above", "expected"),
    [
        (0.495, 0.3, 1, 0.5, 0.473124669566),
        (0.55, 0.2, 1, 0.5, 0.843358612204),
        (0.55, 1.2, 1, 0.5, 0.577854661223),
        (0.55, 0.5, 2, 0.6, 0.406042603655),
        (0.3, 0.05, 1, 0.5, 9.44410574827e-65),
        (0.52, 0.3, 0.25, 0.5, 0.703715781272),
    ],
)
def test_probability_of_exceeding_a_share(make_binary, share, rate, horizon, above, expected):
    assert make_binary(share, rate, horizon).win_probability(above=above)["Yes"] == approx_exact(expected)
    assert make_binary(1 - share, rate, horizon).win_probability(above=above)["No"] == approx_exact(expected)
    assert election.win_probability(share, rate, horizon, above=above) == approx_exact(expected)


def test_single_item_with_a_fixed_release_time(make_binary, make_news):
    race, news = make_binary(0.495, 0.3), make_news(times=[0.75])
    assert news.mean(1.0) == approx_exact(0.137954790439)
    assert race.win_probability(news)["Yes"] == approx_exact(0.527502875719)
    assert (race.win_probability(news) - race.win_probability())["Yes"] == approx_exact(0.0543782061531)
    assert election.win_probability(0.495, 0.3, fake=0.137954790439) == approx_exact(0.527502875719)
    assert make_binary(0.505, 0.3).win_probability(make_news("No", times=[0.75]))["No"] == approx_exact(
        0.527502875719
    )


def test_win_probability_along_a_path(make_binary, make_news):
    assert make_binary(0.4, 0.3).win_probability_along([0.75], [[0.52, 0.48]])[0, 0] == approx_exact(
        0.703715781272
    )
    assert make_binary(0.4, 0.3).after(0.75, [0.52, 0.48]).win_probability()["Yes"] == approx_exact(
        0.703715781272
    )
    for informed in (None, [[0.495394769745, 0.504605230255]]):
        probabilities = make_binary(0.4, 0.3).win_probability_along(
            [0.8], [[0.5, 0.5]], make_news(times=[0.75]), informed=informed
        )
        assert probabilities[0, 0] == approx_exact(0.567561361406)


def test_varying_rate(make_binary, make_news):
    race, news = make_binary(0.45, compute_rising_rate), make_news(times=[0.5])
    assert race.total_information == approx_exact([13 / 75])
    assert race.win_probability()["Yes"] == approx_exact(0.311224023130)
    assert news.compute_shift(race.rates[0], 0.5, 1.0) == approx_exact(0.0386260968206)
    assert race.win_probability(news)["Yes"] == approx_exact(0.343992358005)
    assert race.after(0.5, [0.45, 0.55]).total_information == approx_exact([(0.6**3 - 0.4**3) / 1.2])


@pytest.mark.parametrize(
    ("rate", "information"),
    [
        (lambda t: 0.2 if t < 0.3 else 0.9, 0.579),
        (np.exp, (np.e**2 - 1) / 2),
        (Schedule([0, 0.3], [0.2, 0.9]), 0.579),
    ],
)
def test_rates_of_any_form_integrate_and_pickle(make_binary, rate, information):
    race = make_binary(0.45, rate)
    assert race.total_information == approx_exact([information])
    assert pickle.loads(pickle.dumps(race)) == race


def test_sensitivity(make_binary):
    race = make_binary(0.45, compute_rising_rate)
    assert election.functional_derivative(race, [0.5])["Yes"].item() == approx_exact(0.384672558719)
    assert election.rate_sensitivity(race, lambda time: time)["Yes"] == approx_exact(0.224392325919)
    assert election.rate_sensitivity(make_binary(0.45, np.sqrt(13 / 75)))["Yes"] == approx_exact(
        0.400379893206
    )
    assert election.rate_sensitivity(make_binary(0.3, 0.8), above=0.4)["Yes"] == approx_exact(0.174604230911)


@pytest.mark.parametrize("positions", [None, [1, 2, 3]])
def test_sensitivity_of_three_candidates_matches_finite_differences(make_ternary, positions):
    upper, lower = (make_ternary(1 + delta, positions=positions).win_probability() for delta in (1e-5, -1e-5))
    slope = election.rate_sensitivity(make_ternary(1.0, positions=positions))
    assert slope.to_numpy() == pytest.approx((upper - lower).to_numpy() / 2e-5, rel=1e-5)


def test_density(make_binary):
    assert election.share_density([0, 0.5, 1], 0.55, 0.5) == approx_exact([0, 2.83967720219, 0])
    assert make_binary(0.55, 0.5).share_density([0, 0.5, 1])["Yes"].to_numpy() == approx_exact(
        [0, 2.83967720219, 0]
    )
    with pytest.raises(InputError, match="no density"):
        make_binary(0.55, 0).share_density([0.5])


def test_density_integrates_to_the_survival_function(make_binary, make_ternary, make_news):
    for race, news in [
        (make_binary(0.4, 0.6), make_news(frequency=4)),
        (make_ternary(1, positions=[1, 2, 3]), None),
        (make_ternary(0.6), None),
    ]:
        shares = np.linspace(0.15, 0.25, 41)
        mass = integrate.simpson(race.share_density(shares, news), x=shares, axis=0)
        between = race.win_probability(news, above=0.15) - race.win_probability(news, above=0.25)
        assert mass == pytest.approx(between.to_numpy(), rel=1e-5)


def test_quantiles_invert_the_cdf(make_binary):
    levels = [1e-30, 0.05, 0.5, 0.95]
    odds = special.logit(make_binary(0.55, 0.5).share_quantiles(levels)["Yes"].to_numpy()) - special.logit(
        0.55
    )
    assert 0.55 * stats.norm.cdf(odds, 0.125, 0.5) + 0.45 * stats.norm.cdf(odds, -0.125, 0.5) == approx_exact(
        levels
    )


def test_exceeding_a_share_with_separate_channels_matches_quadrature(make_ternary):
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    scores = np.log([0.38, 0.26, 0.36]) + 0.5 * np.eye(3)  # given each truth, with V = 1/2
    rivals = np.logaddexp(
        scores[:, 1, None, None] + nodes / 2**0.5, scores[:, 2, None, None] + nodes[:, None] / 2**0.5
    )
    exceedance = special.ndtr((scores[:, 0, None, None] - rivals - special.logit(0.45)) * 2**0.5)
    expected = [0.38, 0.26, 0.36] @ (exceedance @ weights @ weights) / (2 * np.pi)
    assert make_ternary(1.0).win_probability(above=0.45)["L"] == pytest.approx(expected, abs=1e-4)


def test_fisher_matrix():
    actual = election.fisher_matrix([0.3, 0.6], [0.5, 2], [1, 1.5])
    assert actual[0].ravel() == approx_exact([9, -3.80952380952, -3.80952380952, 95.4648526077])
    assert actual[1].ravel() == approx_exact([2, 0.416666666667, 0.416666666667, 7.06018518519])
    assert np.isinf(election.fisher_matrix([0, 0.5], [1, 0])[:, 1, 1]).all()
    assert election.rate_distance(0.2, 1) == approx_exact(2.43626589811)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ((0.5, 0.2), (0.5, 1), 2.4362658981),
        ((0.7, 0.2), (0.7, 1), 2.4361964418),
        ((0.9, 0.2), (0.9, 1), 2.4359439572),
        ((0.45, 0.3), (0.6, 0.6), 1.7111046427),
    ],
)
def test_geodesic(make_binary, start, end, expected):
    assert election.geodesic_distance(make_binary(*start), make_binary(*end)) == pytest.approx(
        expected, abs=1e-8
    )


def test_plurality_on_one_axis(make_ternary, make_news):
    slow, fast = make_ternary(0.5, positions=[1, 2, 3]), make_ternary(1.0, positions=[1, 2, 3])
    assert slow.dead_zone().to_numpy() == approx_exact([0, 0.704912022140, 0])
    assert slow.win_probability().to_numpy() == approx_exact([0.523510395691, 0, 0.476489604309])
    assert slow.win_probability(make_news("R", frequency=4))["C"] == 0
    assert slow.share_quantiles([1 - 1e-12])["C"].item() == approx_exact(0.284835005791)
    assert fast.win_probability().to_numpy() == approx_exact(
        [0.472743778518, 0.0832853353396, 0.443970886142]
    )
    assert fast.win_probability(above=1 / 3).to_numpy() == approx_exact(
        [0.499621044207, 0.308662908647, 0.470703226395]
    )


def test_plurality_with_separate_channels(make_ternary):
    race = make_ternary(dict(zip("LCR", np.sqrt([0.5, 0.32, 0.18]), strict=True)))
    assert race.win_probability().to_numpy() == approx_exact([0.475034203953, 0.128091219556, 0.396874576490])


def test_a_negligible_third_candidate_changes_nothing(make_binary, make_news):
    race = Race({"Yes": 0.495, "No": 0.505, "Other": 1e-14}, 0.3)
    assert race.win_probability(make_news(times=[0.75]))["Yes"] == approx_exact(0.527502875719)
    assert race.win_probability(make_news(frequency=4))["Yes"] == approx_exact(0.60427851220)
    assert race.win_probability(above=0.6)["Yes"] == pytest.approx(
        make_binary(0.495, 0.3).win_probability(above=0.6)["Yes"], abs=1e-4
    )
    assert Race({"Yes": 0.3, "No": 0.7, "Other": 0}, 0.05).win_probability()["Yes"] == approx_exact(
        9.44410574827e-65
    )


@pytest.mark.parametrize(
    ("share", "with_news", "flip", "given_loss"),
    [
        (0.5, 0.62958949601, 0.12958949601, 0.25917899201),
        (0.495, 0.60427851220, 0.13115384264, 0.24892765909),
    ],
)
def test_poisson_stream(make_binary, make_news, share, with_news, flip, given_loss):
    race, news = make_binary(share, 0.3), make_news(frequency=4)
    flips = race.flip_probability(news)
    assert race.win_probability(news)["Yes"] == approx_exact(with_news)
    assert flips.replicas is None
    assert flips.towards.to_numpy() == approx_exact([flip, 0])
    assert flips.given_loss["Yes"] == approx_exact(given_loss)


def test_moments_of_a_stream(make_news):
    news = make_news(frequency=4)
    releases, weights = news.build_release_quadrature(np.linspace(0, 1, 9))
    assert news.mean(1.0) == approx_exact(0.340658177084)
    assert (weights * news.evaluate_item(1 - releases) ** 2).sum() == approx_exact(0.0346727120715)
    assert [replace(news, decay=decay).mean(1.0) for decay in (0, 1e-12)] == approx_exact([3, 3])


@pytest.mark.parametrize(("share", "rate"), [(0.45, 0.3), (0.3, 0.05)])
@pytest.mark.parametrize("side", ["Yes", "No"])
def test_random_release_averages_fixed_releases_in_the_tail(make_binary, make_news, share, rate, side):
    def compute_fixed(time):
        return election.win_probability(
            share, rate, fake=(1 if side == "Yes" else -1) * make_news(times=[time]).mean(1.0)
        )

    expected = integrate.quad(lambda t: 2 * np.exp(-2 * t) * compute_fixed(t), 0, 1, epsabs=0)[0] + np.exp(
        -2
    ) * compute_fixed(1)
    actual = make_binary(share, rate).win_probability(make_news(side, release=stats.expon(scale=0.5)))["Yes"]
    assert actual == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.slow
def test_one_release_may_be_many_times_the_noise():
    race, release = Race(dict.fromkeys(range(8), 1 / 8), 3.0, positions=range(8)), stats.norm(0.5, 0.02)
    news, levels = FakeNews(0, 20, release=release), [0.1, 0.9]
    ends = race.share_quantiles(levels, news)[2]
    nodes, weights = special.roots_hermitenorm(40)
    fixed = [replace(news, release=None, times=[0.5 + 0.02 * node]) for node in nodes]
    for level, end in zip(levels, ends, strict=True):
        exceedance = np.average([race.win_probability(one, above=end)[2] for one in fixed], weights=weights)
        assert exceedance == pytest.approx(1 - level, abs=1e-3)


def test_candidate_with_a_zero_rate_has_a_density():
    """Its share depends only on the one channel with a positive rate, so the binary closed form applies."""
    others = np.array([0.5, 0.6, 0.7])
    actual = Race({"A": 0.3, "B": 0.3, "C": 0.4}, [0, 0, 0.3]).share_density(others / 2)["A"]
    assert actual.values == pytest.approx(2 * election.share_density(others, 0.6, 0.3 / 2**0.5), rel=0.01)


def test_degenerate_races(make_binary, make_ternary, make_news):
    for share, rate, expected in [(0, 1, 0), (1, 1, 1), (0.6, 0, 1), (0.4, 0, 0), (0.5, 0, 0.5)]:
        assert election.win_probability(share, rate, fake=3) == expected
        assert make_binary(share, rate).win_probability(make_news(frequency=4)).tolist() == pytest.approx(
            [expected, 1 - expected], abs=1e-15
        )
    assert election.win_probability([0, 0.4, 1], 1, above=[[0], [1]]).tolist() == [[0, 1, 1], [0, 0, 0]]
    assert make_binary(0.4, 1).win_probability(above=0).tolist() == [1, 1]
    assert make_ternary(0).win_probability().tolist() == [1, 0, 0]
    assert make_binary(0.5, 1e-9).win_probability(make_news(times=[0.75]))["Yes"] == pytest.approx(
        special.ndtr(0.137954790439)
    )


def test_huge_evidence_does_not_overflow(make_binary):
    assert make_binary(0.5, 1).posterior([0, 0.5, 1], [0, 1e4, -40 + 0.5])[1:, 0] == approx_exact(
        [1, special.expit(-40)]
    )
    assert make_binary(0, 1).posterior([0, 1], [0, 1e9])[1].tolist() == [0, 1]


def test_positions_set_the_scale(make_binary):
    assert make_binary(0.45, 0.2, positions=[1, -1]).win_probability()["Yes"] == approx_exact(
        make_binary(0.45, 0.4).win_probability()["Yes"]
    )


@given(
    st.lists(st.floats(1e-6, 1), min_size=2, max_size=6),
    st.floats(1e-3, 30),
    st.booleans(),
    st.sampled_from([{"times": [0.2, 0.9]}, {"frequency": 3}]),
)
def test_probabilities_sum_to_one_and_fake_news_helps(weights, rate, on_axis, timing):
    shares = dict(enumerate(np.divide(weights, sum(weights))))
    race = Race(shares, rate, positions=range(len(shares)) if on_axis else None)
    clean, biased = race.win_probability(), race.win_probability(FakeNews(0, 2.0, decay=3, **timing))
    assert [clean.sum(), biased.sum()] == pytest.approx([1, 1], abs=1e-9)
    assert biased[0] >= clean[0] * (1 - 1e-9)
    assert (race.win_probability(above=0.5) <= clean + 1e-3).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Race([0.5, 0.5], 1), "by name"),
        (lambda: Race({"A": 0.6, "B": 0.6}, 1), "add up to 1.2"),
        (lambda: Race({"A": 0.5, "B": np.nan}, 1), "share of 'B'"),
        (lambda: Race({"A": 0.5, "B": 0.5}, lambda t: -t), "rate"),
        (lambda: Race({"A": 0.5, "B": 0.5}, 1, positions=[1, 1]), "same position"),
        (lambda: Race({"A": 0.5, "B": 0.5}, 1).win_probability(above=50), "above"),
        (
            lambda: Race({"A": 0.5, "B": 0.5}, 1).win_probability(FakeNews("a", 1, times=[0])),
            "Did you mean 'A'",
        ),
        (
            lambda: Race(dict.fromkeys("ABC", 33), 1, 1, [1, 2, 3]).win_probability(
                FakeNews("B", 1, times=[0])
            ),
            "outer",
        ),
        (lambda: Race({"A": 0.5, "B": 0.5}, 1).posterior([0, 1], [0.1, 0.2]), "starts at 0"),
        (
            lambda: Race({"A": 0.5, "B": 0.5}, 1).posterior(
                [0, 1], [0, 1], aware_of=FakeNews("A", 1, times=[0])
            ),
            "frequency",
        ),
        (lambda: FakeNews("A", 1), "exactly one"),
        (lambda: election.win_probability([0.4, 0.5], [1, 2, 3]), r"share \(2,\), rate \(3,\)"),
        (lambda: election.assess({"A": 0.5, "B": 0.5}), "race must be one Race"),
        (lambda: election.least_fake_news(Race({"A": 0.5, "B": 0.5}, 1), []), "news must be one FakeNews"),
        (
            lambda: election.least_fake_news(Race({"A": 0, "B": 1}, 3), FakeNews("A", 1, times=[0])),
            "no share",
        ),
        (lambda: FakeNews("A", -1, frequency=1), "strength"),
    ],
)
def test_invalid_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_closed_forms_do_not_import_slow_libraries():
    script = (
        "import sys, doxa; race = doxa.Race({'A': 40, 'B': 45, 'C': 15}, 0.3);"
        "doxa.election.least_fake_news(race, doxa.election.worst_timing(race, 'A', strength=1, decay=4));"
        "race.flip_probability(doxa.FakeNews('A', 1, frequency=4)); doxa.election.assess;"
        "sys.exit(any(name in sys.modules for name in ('numba', 'scipy.stats', 'scipy.optimize', 'xarray')))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_sensitivity_when_some_candidates_share_a_rate(make_ternary):
    upper, lower = (
        make_ternary(np.array([0.5, 0.2, 0.5]) + side * 1e-5).win_probability() for side in (1, -1)
    )
    slopes = election.rate_sensitivity(make_ternary([0.5, 0.2, 0.5]))
    assert slopes.values == pytest.approx((upper - lower).values / 2e-5, abs=1e-6)
