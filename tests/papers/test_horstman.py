"""Horstman, Melatos and Farokhi. Each figure's data must show what its caption says."""

import numpy as np
import pytest

from doxa.papers.horstman import CLAIMS, figures, setups

from .checks import check_claims, get_series, get_table_rows

DIVERGENCE = 0.2 * np.log(1.5)  # KL(0.6, 0.4)


@pytest.mark.parametrize(
    "function", [pytest.param(each, marks=[pytest.mark.slow] * (each.__name__ == "h6")) for each in CLAIMS]
)
def test_claims_match_the_manual(function):
    check_claims(function)


def test_figure_1_errors_vanish_at_each_learning_rate():
    panels = figures.figure_1().axes
    assert [ax.get_title("left").split()[2] for ax in panels] == ["0.1,", "0.25,", "0.49,"]
    for ax in panels:
        *errors, largest = get_series(ax)
        np.testing.assert_array_equal(largest, np.max(errors, axis=0))
        assert len(errors) == 99 and 0.8 < largest[0] <= 0.9 and largest[100] < 0.05


def test_figure_2_errors_persist_below_the_critical_rate_and_vanish_above_it():
    *panels, long_ax = figures.figure_2().axes
    growth_rates = [float(ax.get_title("left").split()[-1]) for ax in panels]
    expected = DIVERGENCE + np.log1p(np.expm1(-DIVERGENCE) * np.array([0.3, 0.36, 0.42]) / 0.36)
    assert growth_rates == pytest.approx(expected, abs=5e-4)
    below, _, above = curves = get_series(long_ax)
    assert below[10_000:].max() > 0.5
    standard_error = np.log(1.5) * np.sqrt(0.96 / 20_000)
    assert np.log(above[-1]) / 20_000 == pytest.approx(expected[2], abs=4 * standard_error)
    for ax, curve in zip(panels, curves, strict=True):
        np.testing.assert_array_equal(get_series(ax)[-1], curve[:1001])


@pytest.mark.parametrize(
    ("draw", "expected_moments"),  # the paper's mean and standard deviation of lambda_p, by legend entry
    [
        (figures.figure_3, {"n = 10": (0.21, 0.064), "n = 30": (0.19, 0.037), "n = 100": (0.18, 0.026)}),
        (figures.figure_4, {"m = 5": (0.18, 0.026), "m = 15": (0.20, 0.018)}),
        (figures.figure_5, {"1% partisans": (0.01, 0.0063), "30% partisans": (0.27, 0.029)}),
    ],
)
def test_heat_maps_change_at_the_analytic_threshold(monkeypatch, draw, expected_moments):
    def estimate_fewer(families, rates, *_):
        return setups.estimate_capture(families, rates[::3], 1, 16)

    monkeypatch.setattr(figures, "estimate_capture", estimate_fewer)
    heat_map, histograms, _ = draw().axes
    rates, threshold = heat_map.lines[0].get_data()
    np.testing.assert_allclose(rates * threshold, -np.expm1(-DIVERGENCE))
    growth_rates, probabilities = [], []
    for mesh in heat_map.collections:
        corners = mesh.get_coordinates()
        rate, lambda_p = (corners[1:] + corners[:-1]).mean(axis=1).T / 2
        growth_rates += list(DIVERGENCE + np.log1p(-rate * lambda_p))
        probabilities += list(mesh.get_array().ravel())
    growth_rates, probabilities = np.array(growth_rates), np.array(probabilities)
    assert probabilities[growth_rates < -0.005].mean() > 0.85
    assert probabilities[growth_rates > 0.05].mean() < 0.15
    outlines = {patch.get_label(): patch.get_data() for patch in histograms.patches}
    for label, (mean, std) in expected_moments.items():
        density, edges, _ = outlines[label]
        centres = (edges[1:] + edges[:-1]) / 2
        assert np.average(centres, weights=density) == pytest.approx(mean, abs=0.008)
        assert np.cov(centres, aweights=density, ddof=0) ** 0.5 == pytest.approx(std, rel=0.2)


def test_table_1_lists_the_papers_settings():
    assert get_table_rows(figures.table_1()) == [
        ["Figure 1", "right", "100", "5", "0.01", "0.1 to 0.49"],
        ["Figure 2", "wrong", "100", "5", "0.2", "0.3 to 0.42"],
        ["Figure 3", "wrong", "10 to 100", "5", "0.2", "0.1 to 0.49"],
        ["Figure 4", "wrong", "100", "5 to 15", "0.2", "0.1 to 0.49"],
        ["Figure 5", "wrong", "100", "5", "0.01 to 0.3", "0.1 to 0.49"],
    ]


def test_table_2_matches_the_paper_only_at_the_higher_learning_rate(monkeypatch):
    def estimate_fewer(family, rate, full):
        return setups.estimate_capture([family], [rate], 4, 32)

    monkeypatch.setattr(figures, "estimate_table_2_entry", estimate_fewer)
    rows = get_table_rows(figures.table_2())
    assert len(rows) == 8
    for n, _, partisan_count, paper_share, *cells in rows:
        stated, higher = (float(cell.split()[0]) for cell in cells)
        assert round(float(paper_share)) == round(higher) == (int(partisan_count) / int(n) == 0.3)
        assert stated < 0.5
