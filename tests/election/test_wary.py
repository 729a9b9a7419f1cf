"""Literal expected values come from enumeration or importance sampling, independent of doxa."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

from doxa import FakeNews, InputError, Race, election
from doxa.election import Suspicion
from doxa.election.filters.evidence import compute_wary_evidence
from doxa.election.filters.streams import build_count_branches, build_filter_model, filter_paths
from doxa.election.model.numerics import apply_bayes_rule

SHORT_SIGNAL = np.cumsum([0, 0.10, 0.45, 0.30, -0.05])
SHORT_TIMES = np.linspace(0, 1, 5)
LONG_TIMES = np.linspace(0, 1, 513)
LONG_SIGNAL = 0.8 * LONG_TIMES + 0.3 * np.sin(7 * LONG_TIMES)

# The data, the race, the news' (strength, frequency), and then at the last time: the true share with its
# error, the share with one Gaussian and with cells of 1/4, and the expected fake news with a tolerance.
CASES = [
    (SHORT_TIMES, SHORT_SIGNAL, (0.4, 1, [1, 0]), (1.5, 2),
     (0.431620, 1e-6), 0.4316229289, 0.4316155045, (0.171075, 1e-5)),
    (SHORT_TIMES, SHORT_SIGNAL, (0.4, 1, [1, 0]), (6, 2),
     (0.35862, 2e-5), 0.3563578422, 0.3578613871, (0.5034, 2e-4)),
    (SHORT_TIMES / 5, SHORT_SIGNAL, (0.4, 1, [1, 0]), (6, 2),
     (0.500076141, 0), 0.5019265385, 0.5000959219, (0.29547796, 5e-5)),
    (LONG_TIMES, LONG_SIGNAL, (0.5, 0.2, [1, -1]), (1.5, 4),
     (0.564829, 2e-5), 0.5638024455, 0.5648323355, (0.344190, 5e-5)),
    (LONG_TIMES, LONG_SIGNAL, (0.4, 1, [1, 0]), (6, 4),
     (0.35774, 8e-5), 0.2877572381, 0.3575117289, (0.71446, 2e-4)),
]  # fmt: skip


def run_fixed_filter(times, signal, share, rate, positions, branches, cell_width):
    """Return the final posterior and expected fake news, at a fixed resolution."""
    steps = np.diff(times)
    residuals = np.diff(signal) - rate * np.outer(positions, steps)
    ranges = np.tile([0, len(branches)], (steps.size, 1))
    evidence, size = filter_paths(residuals, build_filter_model(steps, branches, ranges, 4.0, cell_width))
    posterior = special.softmax(np.log([share, 1 - share]) + evidence[:, -1])
    return posterior[0], posterior @ size[:, -1]


@pytest.mark.parametrize("case", CASES, ids=["S1", "S2", "S3", "L1", "L2"])
def test_stream_filter_matches_reference_values(make_binary, make_news, case):
    (
        times,
        signal,
        (share, rate, positions),
        (strength, frequency),
        (expected, error),
        single,
        quarter,
        size,
    ) = case
    race, news = (
        make_binary(share, rate, positions=positions),
        make_news(strength=strength, frequency=frequency),
    )
    assert race.posterior(times, signal, aware_of=news)[-1, 0] == pytest.approx(expected, abs=1e-4 + error)
    posterior = election.infer_fake_news(race, times, signal, news, tolerance=min(2e-5, size[1] / 2)).isel(
        time=-1
    )
    assert posterior["share"][0] == pytest.approx(expected, abs=2e-5 + error)
    assert posterior["fake"] == pytest.approx(size[0], abs=size[1])

    branches = build_count_branches(strength, frequency, 4.0, 0, times[1])
    assert run_fixed_filter(times, signal, share, rate, positions, branches, np.inf)[0] == pytest.approx(
        single, abs=1e-8
    )
    assert run_fixed_filter(times, signal, share, rate, positions, branches, strength / 4)[
        0
    ] == pytest.approx(quarter, abs=1e-5)


def test_releases_at_mid_step_match_enumeration():
    counts = np.arange(13)
    branches = np.zeros((13, 6))
    branches[:, 0] = stats.poisson.pmf(counts, 0.5)
    branches[:, 1:3] = 6 * np.exp(-0.5) * np.outer(counts, [1, 0.125])
    actual = run_fixed_filter(SHORT_TIMES, SHORT_SIGNAL, 0.4, 1, [1, 0], branches, 6 * 0.017)
    assert actual == pytest.approx(
        (0.352462516806, 0.532841269795), abs=1e-7
    )  # weights under 1e-9 are dropped


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        (0, [0.293812043605, 0.828490914013, 0.536530541709, 1.14395643624]),
        (4, [0.458470860098, 0.868060245211, 0.498296441440, 1.24650371146]),
    ],
)
def test_single_release_matches_reference_values(make_binary, make_news, decay, expected):
    race, news = make_binary(0.4, 1), make_news(decay=decay, release=stats.expon(scale=0.5))
    share = race.posterior(SHORT_TIMES, SHORT_SIGNAL, aware_of=news, tolerance=1e-6)[-1, 0]
    release = election.release_posterior(race, SHORT_TIMES, SHORT_SIGNAL, news)
    assert [share, release.released, release.mean, release.density(0.3)] == pytest.approx(expected, rel=1e-10)


def test_one_release_of_any_shape_and_prior_on_uneven_times(make_binary):
    times, prior = np.array([0, 0.1, 0.45, 0.6, 1]), stats.uniform(0.2, 0.3)
    news = FakeNews("No", 2.0, shape=np.tanh, release=prior)

    def compute_likelihood(release, x):
        mean = np.diff(x * times - 2 * np.tanh(np.maximum(times - release, 0)))
        return stats.norm.pdf(np.diff(SHORT_SIGNAL), mean, np.sqrt(np.diff(times))).prod()

    yes, no = (
        p * integrate.quad(compute_likelihood, 0.2, 0.5, (x,), points=[0.45])[0]
        for p, x in ((0.4, 1), (0.6, 0))
    )
    assert make_binary(0.4, 1).posterior(times, SHORT_SIGNAL, aware_of=news)[-1, 0] == pytest.approx(
        yes / (yes + no), abs=1e-6
    )


def test_streams_from_both_sides_match_sampling_from_the_prior(make_binary, make_news):
    times, rng, samples = np.array([0, 0.1, 0.45, 0.6, 1]), np.random.default_rng(1), 200_000
    paths = np.zeros((samples, 5))
    for strength, frequency in ((4, 2), (-2, 3)):
        owner = np.repeat(np.arange(samples), rng.poisson(frequency, samples))
        ages = np.maximum(times - rng.random((owner.size, 1)), 0)
        np.add.at(paths, owner, strength * ages * np.exp(-4 * ages))
    yes, no = (
        p * np.exp(-(np.diff(SHORT_SIGNAL - paths - x * times) ** 2 / np.diff(times)).sum(axis=1) / 2)
        for p, x in ((0.4, 1), (0.6, 0))
    )
    expected = yes.sum() / (yes + no).sum()
    error = (yes - expected * (yes + no)).std() / (yes + no).mean() / np.sqrt(samples)
    news = [make_news("Yes", 4, frequency=2), make_news("No", 2, frequency=3)]
    assert make_binary(0.4, 1).posterior(times, SHORT_SIGNAL, aware_of=news)[-1, 0] == pytest.approx(
        expected, abs=4 * error + 1e-4
    )


def test_no_suspected_news_gives_the_plain_posterior(make_binary, make_news):
    plain = make_binary(0.4, 1).posterior(SHORT_TIMES, SHORT_SIGNAL)
    for news in (make_news(frequency=0), make_news(strength=0, frequency=3), Suspicion([None])):
        assert make_binary(0.4, 1).posterior(SHORT_TIMES, SHORT_SIGNAL, aware_of=news) == pytest.approx(
            plain, abs=1e-14
        )


@pytest.mark.parametrize("paths", [1, 2])
def test_an_outlying_increment_leaves_finite_shares(make_binary, make_news, paths):
    signal = np.tile(LONG_SIGNAL[:17] - 30 * (np.arange(17) > 8), (paths, 1))
    shares = make_binary(0.4, 0.1).posterior(
        LONG_TIMES[:17], signal, aware_of=make_news(frequency=4), tolerance=1e-2
    )
    assert np.isfinite(shares).all()
    assert (shares[:, -1, 0] < 0.1).all()


def compute_martingale_scores(shares):
    """Return z-scores of the second half's mean increment, and of its correlation with the midpoint."""
    middle, change = shares[:, shares.shape[1] // 2], shares[:, -1] - shares[:, shares.shape[1] // 2]
    terms = np.array([change, change * (middle - middle.mean())])
    return terms.mean(axis=1) / terms.std(axis=1) * np.sqrt(len(shares))


def assert_calibrated(run, calibration_p, name):
    shares, is_truth = run["share"].sel(candidate=name), (run["truth"] == name).values
    for category in ("wary", "informed"):
        assert calibration_p(shares.sel(category=category)[:, -1], is_truth) > 1e-4
        assert abs(compute_martingale_scores(shares.sel(category=category).values)).max() < 4
    assert calibration_p(shares.sel(category="unaware")[:, -1], is_truth) < 1e-10
    assert abs(compute_martingale_scores(shares.sel(category="unaware").values)).max() > 4
    return ((shares[..., -1] - is_truth) ** 2).mean("replica").values


@pytest.mark.parametrize(
    "news",
    [
        FakeNews("R", 4, decay=2, frequency=3),
        FakeNews("R", 3, release=stats.expon(scale=0.5)),
        FakeNews("R", 8, decay=2, release=stats.uniform(0.3, 0.4)),
    ],
    ids=["stream", "linear", "damped"],
)
@pytest.mark.parametrize("positions", [None, [0, 0.5, 1]])
def test_wary_voters_are_calibrated_and_unaware_ones_are_not(make_ternary, calibration_p, news, positions):
    race = make_ternary(lambda time: 1 + (time > 0.4), positions=positions)
    assert_calibrated(race.simulate(news, steps=8, replicas=3000, seed=1, tolerance=1e-2), calibration_p, "R")


@pytest.mark.slow
def test_calibration_and_brier_scores_under_strong_news(make_binary, make_news, calibration_p):
    run = make_binary(0.4, 1.5).simulate(
        make_news(strength=6, frequency=4), steps=128, replicas=20_000, seed=1, tolerance=5e-3
    )
    assert assert_calibrated(run, calibration_p, "Yes") == pytest.approx([0.273, 0.174, 0.151], abs=0.008)


def test_an_unknown_strength_decay_and_direction_are_still_calibrated(make_binary, calibration_p):
    race = make_binary(0.4, 1.5)
    belief = Suspicion.grid(favours=["Yes", "No"], strength=[0, 4], decay=[1, 4], frequency=3)
    runs = [
        race.simulate(account, steps=8, replicas=400, seed=seed, aware_of=belief, tolerance=1e-2)
        for seed, account in enumerate(belief.accounts)
    ]
    unaware, wary, _ = np.concatenate([run["share"][:, :, -1, 0] for run in runs], axis=1)
    is_truth = np.concatenate([run["truth"] == "Yes" for run in runs])
    assert calibration_p(wary, is_truth) > 1e-4
    assert calibration_p(unaware, is_truth) < 1e-10


def test_credence_moves_to_the_true_account(make_binary, make_news):
    race, news = make_binary(0.5, 0.3), make_news(strength=20, frequency=4)
    run = race.simulate(news, steps=32, seed=1, categories=1)
    belief = Suspicion([None, news, make_news("No", 20, frequency=4)], [2, 1, 1])
    credence = election.infer_fake_news(race, run["time"], run["signal"][0], belief, tolerance=1e-2)[
        "credence"
    ]
    assert credence[0].values == pytest.approx([0.5, 0.25, 0.25])
    assert credence[-1, 1] > 0.99


def measure_filter_error(race, news, tolerance, finer, steps, replicas):
    coarse, fine = (
        race.simulate(news, steps=steps, replicas=replicas, seed=3, categories=2, tolerance=limit)["share"]
        for limit in (tolerance, finer)
    )
    return float(np.sqrt(((coarse - fine) ** 2).mean()))


def test_the_tolerance_is_met(make_binary, make_news):
    assert (
        0
        < measure_filter_error(make_binary(0.5, 1), make_news(strength=6, frequency=4), 1e-2, 1e-3, 32, 50)
        < 1e-2
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "strength", "decay", "frequency", "tolerance"),
    [
        (0.2, 1.5, 4, 4, 1e-3),
        (0.2, 1.5, 4, 4, 1e-5),
        *(
            (0.5, *news, limit)
            for news, limit in itertools.product([(6, 4, 4), (30, 20, 10), (20, 4, 3)], [1e-2, 1e-3])
        ),
    ],
)
def test_the_tolerance_is_met_under_strong_news(
    make_binary, make_news, rate, strength, decay, frequency, tolerance
):
    race, news = (
        make_binary(0.5, rate, positions=[1, -1]),
        make_news("Yes", strength, decay, frequency=frequency),
    )
    assert 0 < measure_filter_error(race, news, tolerance, tolerance / 8, 64, 40) < tolerance


def test_streams_with_different_decays_on_one_channel_are_refused(make_news):
    with pytest.raises(InputError, match="share a decay"):
        Race({"Yes": 1, "No": 99}, 1).posterior(
            SHORT_TIMES, SHORT_SIGNAL, aware_of=[make_news(frequency=1), make_news("No", 1, 2, frequency=1)]
        )


@pytest.mark.parametrize(
    ("strength", "decay", "prior", "jump"),
    [
        (1.5, 4, stats.expon(scale=0.5), 0),
        (2, 0.01, stats.norm(0.5, 0.01), 0),
        (1, 2, stats.uniform(0.3, 0.4), 5),
    ],
)
def test_damped_release_filter_matches_the_general_filter(make_binary, strength, decay, prior, jump):
    rng, race = np.random.default_rng(1), make_binary(0.4, 1)
    times = np.append(0, np.sort(rng.random(600)))
    signal = np.append(0, rng.normal(0, np.diff(times) ** 0.5).cumsum()) + jump * (times > 0.6)
    damped = FakeNews("Yes", strength, decay=decay, release=prior)
    general = FakeNews("Yes", strength, shape=lambda age: age * np.exp(-decay * age), release=prior)
    shares = [race.posterior(times, signal, aware_of=news) for news in (damped, general)]
    np.testing.assert_allclose(*shares, rtol=1e-9)
    assert not np.array_equal(*shares)  # so the interpolating filter ran


def test_the_tolerance_holds_for_news_far_stronger_than_the_voter_believes(make_binary, make_news):
    race, belief = make_binary(0.5, 0.3), make_news(frequency=4)
    run = race.simulate(make_news(strength=10, frequency=4), aware_of=belief, steps=16, replicas=24, seed=1)
    times, signal = run["time"].values, run["signal"].values
    finest = apply_bayes_rule(
        race.prior, compute_wary_evidence(race, times, signal[..., None], Suspicion([belief]), level=3)
    )
    for shares in (
        run["share"].sel(category="wary"),
        race.posterior(times, signal, aware_of=belief, tolerance=1e-3),
    ):
        assert np.sqrt(np.mean((shares - finest) ** 2)) < 1e-3
