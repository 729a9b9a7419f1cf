import itertools

import numpy as np
import pytest

from doxa import InputError, Race, election
from doxa.election import Schedule, best_adaptive_schedule, best_schedule, least_fake_news, worst_timing


@pytest.mark.parametrize(("decay", "expected"), [(4, 0.75), (0.5, 0), (0, 0)])
def test_single_item_is_released_one_lifetime_before_the_election(make_binary, decay, expected):
    assert (
        worst_timing(make_binary(0.495, 0.3), "Yes", strength=1.5, decay=decay, items=2).times
        == (expected,) * 2
    )


def test_timing_under_a_varying_rate(make_binary):
    race = make_binary(0.45, lambda time: 0.2 + 0.4 * time)
    news = worst_timing(race, "Yes", strength=1.5, decay=4)
    assert news.times[0] == pytest.approx(11 / 14, abs=1e-6)
    assert news.compute_shift(race.rates[0], news.times[0], 1) == pytest.approx(0.0738978719902, rel=1e-10)


@pytest.mark.parametrize("rate", [0.3, Schedule([0, 2], [0.3, 1])], ids=["closed form", "search"])
@pytest.mark.parametrize(
    ("items", "gap", "decay", "use_all", "count", "min_age", "size"),
    [
        (3, 0.1, 4, False, 3, 0.175979350036, 0.393176704094),
        (4, 0.3, 4, True, 4, 0.1, 0.313009941792),
        (3, 0.5, 8, True, 3, 0, 0.0142399231084),
        (3, 0.5, 8, False, 2, None, 0.0754804447805),
    ],
)
def test_several_items_with_a_minimum_gap(
    make_binary, rate, items, gap, decay, use_all, count, min_age, size
):
    news = worst_timing(
        make_binary(0.5, rate), "No", strength=1.5, decay=decay, items=items, gap=gap, use_all=use_all
    )
    assert len(news.times) == count
    assert news.mean(1.0) == pytest.approx(size, rel=1e-10)
    assert min_age is None or 1 - news.times[-1] == pytest.approx(min_age, abs=1e-6)


def test_the_search_beats_every_pair_on_a_grid_when_the_rate_has_several_peaks(make_binary, make_news):
    race = make_binary(0.45, Schedule([0, 0.2, 0.3, 0.6, 0.75], [0.1, 1, 0.1, 0.8, 0.1]))
    actual = race.win_probability(worst_timing(race, "Yes", strength=1.5, decay=4, items=2, gap=0.2))["Yes"]
    pairs = [pair for pair in itertools.combinations(np.linspace(0, 1, 21), 2) if pair[1] - pair[0] > 0.199]
    assert actual >= max(race.win_probability(make_news(times=pair))["Yes"] for pair in pairs) - 1e-9


def test_least_fake_news(make_binary, make_ternary, make_news):
    race, item = make_binary(0.495, 0.3), make_news(times=[0.75])
    weakest = least_fake_news(race, item, chance=0.473124669566 + 0.055)
    assert weakest.strength / 4 == pytest.approx(0.379295091599, rel=1e-10)
    assert least_fake_news(race, make_news("No", times=[0.75])).strength == 0
    assert least_fake_news(
        make_binary(0.5, 0.3), make_news(frequency=4), chance=0.8
    ).strength == pytest.approx(4.232, abs=5e-4)
    probabilities = make_ternary(0.3).win_probability(
        least_fake_news(make_ternary(0.3), make_news("C", frequency=4))
    )
    assert probabilities["C"] == pytest.approx(probabilities["L"])
    for ineffective in (make_news(times=[1.0]), make_news(frequency=0.1)):
        with pytest.raises(InputError, match="No strength"):
            least_fake_news(make_binary(0.3, 0.3), ineffective)


def test_fixed_schedules(make_binary):
    limits = {"slowest": 0.1, "fastest": 1, "budget": 0.4}
    behind = best_schedule(make_binary(0.45, 0), "Yes", **limits)
    assert [behind.information, behind.win_probability] == pytest.approx([0.34, 0.359929613305], rel=1e-10)
    assert behind.schedule.integrate(1.0) == pytest.approx(0.4)
    assert 1 - best_schedule(make_binary(0.45, 0), "No", **limits).win_probability == pytest.approx(
        0.0222574009176, rel=1e-10
    )
    spent = best_schedule(make_binary(0.45, 0), "No", **limits, spend_all=True)
    assert 1 - spent.win_probability == pytest.approx(0.304444378305, rel=1e-10)


@pytest.mark.parametrize("limits", [{}, {"slowest": 0.2, "budget": 2, "spend_all": True}])
def test_optimal_information_can_be_interior(make_binary, limits):
    plan = best_schedule(make_binary(0.3, 0), "Yes", fastest=3, above=0.4, **limits)
    assert np.sqrt(plan.information) == pytest.approx(2.10198180839, rel=1e-10)
    assert plan.win_probability == pytest.approx(0.312464645926, rel=1e-10)
    assert make_binary(0.3, plan.schedule).win_probability(above=0.4)["Yes"] == pytest.approx(
        0.312464645926, rel=1e-10
    )


def test_adaptive_schedules(make_binary):
    def compute_probability(**limits):
        return best_adaptive_schedule(make_binary(0.45, 0), "Yes", fastest=1, **limits).win_probability

    assert [compute_probability(budget=0.4), compute_probability(budget=0.4, above=0.55)] == pytest.approx(
        [0.739137449614, 0.515727336887], rel=1e-10
    )
    assert compute_probability(slowest=0.1) == pytest.approx(0.74374, abs=5e-5)
    assert compute_probability(slowest=1e-6, budget=0.4) == pytest.approx(0.739137449614, abs=1e-3)


def test_simulated_policy_attains_its_win_probability(make_binary):
    plan = best_adaptive_schedule(make_binary(0.45, 0), "Yes", slowest=0.1, fastest=1, budget=0.4)
    rng, runs, step = np.random.default_rng(1), 4000, 1 / 1000
    drift, odds, spare = (
        (rng.random(runs) < 0.45) - 0.5,
        np.full(runs, np.log(45 / 55)),
        np.full(runs, 0.3),
    )
    table, budgets, shares = plan.rates.values, plan.rates["spare_budget"].values, plan.rates["share"].values
    for k in range(1000):
        nearest = np.searchsorted((shares[1:] + shares[:-1]) / 2, 1 / (1 + np.exp(-odds)))
        rate = np.where(spare > 0, table[k // 20, np.searchsorted(budgets[:-1], spare), nearest], 0.1)
        odds += drift * rate**2 * step + rate * np.sqrt(step) * rng.normal(size=runs)
        spare -= (rate - 0.1) * step
    assert (odds > 0).mean() == pytest.approx(plan.win_probability, abs=0.03)


def test_threshold_policy_is_nearly_optimal():
    """The policy is the fast rate when behind and the slow rate when ahead, evaluated on a plain grid."""
    spacing = 0.01
    odds = spacing * (np.arange(-500, 500) + 0.5)
    shares, value, steps = 1 / (1 + np.exp(-odds)), (odds > 0) * 1.0, 11_000
    up = (shares[1:-1] - shares[:-2]) / (shares[2:] - shares[:-2])
    move = np.where(odds[1:-1] < 0, 1, 0.01) / steps / spacing**2
    for _ in range(steps):
        value[1:-1] += move * (up * value[2:] + (1 - up) * value[:-2] - value[1:-1])
    simple = np.interp(0.45, shares, value)
    best = best_adaptive_schedule(
        Race({"A": 0.45, "B": 0.55}, 0), "A", slowest=0.1, fastest=1
    ).win_probability
    assert simple == pytest.approx(0.74356, abs=2e-4)
    assert 0 < best - simple < 4e-4


def test_needed_share_of_wary_voters_restores_even_odds(make_binary, make_news):
    race, news = make_binary(0.49, 0.3), make_news(frequency=4)
    needed = election.wary_share_needed(race, news, replicas=10_000, steps=16, seed=1).share
    unaware, wary = race.simulate(news, steps=16, replicas=20_000, seed=2, categories=[1, 2])["share"][
        ..., -1, 0
    ]
    assert needed.low < needed.value < needed.high
    assert (unaware + needed.value * (wary - unaware) > 0.5).mean() == pytest.approx(0.5, abs=0.017)
    assert np.isnan(
        election.wary_share_needed(make_binary(0.6, 0.3), news, replicas=100, steps=16, seed=1).share.value
    )


def test_wrong_beliefs_keep_less_of_the_advantage(make_binary, make_news):
    table = election.wary_advantage(
        make_binary(0.5, 0.3), make_news(frequency=4), replicas=1000, steps=16, seed=1
    )
    kept = table["kept"]
    assert (kept["unaware"], kept["informed"]) == (0, 1)
    assert kept.drop("informed").idxmax() == "knows the law"
    assert table.loc["believes the wrong direction", "high"] < 0


@pytest.mark.slow
def test_brier_scores_agree_with_scoring_against_the_drawn_truth(make_binary, make_news):
    table = election.wary_advantage(
        make_binary(0.4, 1.5),
        make_news(strength=6, frequency=4),
        {"right": None},
        replicas=10_000,
        seed=1,
        tolerance=1e-2,
    )
    assert table["brier"].tolist() == pytest.approx([0.273, 0.174, 0.151], abs=0.006)


def test_release_frequency():
    dates = ["2024-01-03", "2024-03-09", "2024-03-09", "2024-07-30", "2023-06-01"]
    actual = election.release_frequency(dates, start="2024-01-01", end="2024-12-30")
    assert actual == pytest.approx((4, 1.08987, 10.24159), rel=1e-5)  # Garwood's limits for a count of 4
    assert election.release_frequency([], start="2024-01-01", end="2024-12-30") == pytest.approx(
        (0, 0, 3.68888), rel=1e-5
    )
    with pytest.raises(InputError, match="three dates"):
        election.release_frequency(dates[:1])


def test_frequency_without_a_window_is_unbiased():
    rng = np.random.default_rng(1)
    days = (
        np.datetime64("2000-01-01") + rng.exponential(365 / 4, (200, 6)).cumsum(axis=1).astype(int)
    ).astype(str)
    assert np.mean([election.release_frequency(row).value for row in days]) == pytest.approx(4, abs=0.6)


def test_real_fact_checks(data):
    dates = election.read_fact_checks(data / "other/facebook-fact-check.csv", where={"category": "Right"})
    assert (len(dates), dates.nunique()) == (666, 7)


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_the_least_fake_news_does_not_depend_on_the_unit_of_time(make_binary, make_news, unit):
    def compute_scaled_strength(horizon):
        race = make_binary(0.45, 0.3 / horizon**0.5, horizon)
        return (
            election.least_fake_news(race, make_news(decay=0, frequency=4 / horizon)).strength * horizon**0.5
        )

    assert compute_scaled_strength(unit) == pytest.approx(compute_scaled_strength(1))
