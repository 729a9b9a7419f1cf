"""The two election papers. Expected curves are the papers' closed forms, written out here."""

import numpy as np
import pytest
from scipy import special, stats

from doxa.papers import brody, brody_meier

from .checks import check_claims, get_curves, get_series


def compute_win_probability(share, rate, shift=0.0):
    """Brody's formula for a horizon of 1. `shift` is what fake news adds to the final log-odds."""
    lead = (special.logit(share) + shift) / rate
    return share * stats.norm.cdf(lead + rate / 2) + (1 - share) * stats.norm.cdf(lead - rate / 2)


@pytest.mark.parametrize("function", brody.CLAIMS + brody_meier.CLAIMS)
def test_claims_match_the_manual(function):
    check_claims(function)


def test_brody_figure_1_contours_lie_on_the_formula():
    (contours,) = brody.figure_1().axes[0].collections
    for low, high, path in zip(contours.levels, contours.levels[1:], contours.get_paths(), strict=False):
        share, rate = path.vertices[path.vertices[:, 1] > 0.2].T
        probability = compute_win_probability(share, rate)
        assert (probability.min(), probability.max()) == pytest.approx((low, high), abs=1e-3)
    assert len(contours.levels) == 21


def test_brody_figure_2_is_the_formula_at_two_rates():
    curves = get_curves(brody.figure_2().axes[0])
    for rate in 0.2, 1.2:
        share, probability = curves[f"Rate {rate}"]
        np.testing.assert_allclose(probability, compute_win_probability(share, rate), atol=1e-12)


def test_brody_figure_3_paths_start_at_the_papers_value_and_end_decided():
    paths = np.array(get_series(brody.figure_3().axes[0]))
    assert paths[:, 0] == pytest.approx([0.473] * 5, abs=5e-4)
    assert set(paths[:, -1]) == {0, 1} and len(set(paths[:, 250])) == 5


def test_brody_figure_4_is_the_formula_for_each_release_time():
    curves = get_curves(brody.figure_4().axes[0])
    release_time, probability = curves["With one fake item"]
    shift = 0.3 * 1.5 * (1 - release_time) * np.exp(-4 * (1 - release_time))
    np.testing.assert_allclose(probability, compute_win_probability(0.495, 0.3, shift))
    assert curves["Without"][1] == pytest.approx(compute_win_probability(0.495, 0.3))


def test_brody_figure_5_is_a_mixture_of_two_logit_normal_densities():
    curves = get_curves(brody.figure_5().axes[0])
    for rate in 0.25, 0.5, 1, 2:
        share, density = curves[f"Rate {rate}"][:, 1:-1]
        change = special.logit(share) - special.logit(0.55)
        yes, no = (stats.norm.pdf(change, sign * rate**2 / 2, rate) for sign in (1, -1))
        np.testing.assert_allclose(density, (0.55 * yes + 0.45 * no) / (share * (1 - share)), atol=1e-12)


def test_brody_meier_figure_1_unaware_log_odds_drift_linearly_from_the_release():
    cases = [(0.5, "Yes", 2), (1, "Yes", 4), (0.5, "No", 3), (1, "No", 2)]
    for ax, (rate, favours, strength) in zip(brody_meier.figure_1().axes, cases, strict=True):
        curves, sign = get_curves(ax), 1 if favours == "Yes" else -1
        (time, informed), (release_time,) = curves["Informed (III)"], curves[f"Release for {favours}"][0]
        unaware, wary = (
            sign * (special.logit(curves[label][1]) - special.logit(informed))
            for label in ("Unaware (I)", "Wary (II)")
        )
        np.testing.assert_allclose(unaware, rate * strength * np.maximum(time - release_time, 0), atol=1e-9)
        assert (wary[(time > 0) & (time < release_time)] < 0).all() and abs(wary[-1]) < unaware[-1]


def test_brody_meier_figure_2_shows_a_race_that_the_marked_releases_flip():
    curves = get_curves(brody_meier.figure_2().axes[0])
    (time, informed), (_, unaware) = curves["Informed (III)"], curves["Unaware (I)"]
    ages = np.maximum(time[:, None] - curves["Release for Yes"][0], 0)
    expected = 0.3 * 1.5 * (ages * np.exp(-4 * ages)).sum(axis=1)
    np.testing.assert_allclose(special.logit(unaware) - special.logit(informed), expected, atol=1e-9)
    assert informed[-1] < 0.5 < unaware[-1]


def test_brody_meier_figure_3_only_unaware_voters_change_the_winner():
    unaware, wary, informed = get_series(brody_meier.figure_3().axes[0])
    assert 0.389 < unaware[-1] < 0.459 and 0.574 < informed[-1] < 0.644  # the bands of F3
    np.testing.assert_allclose(wary, informed, atol=0.02)
