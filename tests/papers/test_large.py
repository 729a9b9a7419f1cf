"""The results for 10,000 agents. The figure is checked with 500, which follow the same laws."""

import numpy as np
import pytest

from doxa.papers import large

from .checks import check_claims, get_bars, get_curves


@pytest.fixture
def fewer_agents(monkeypatch):
    monkeypatch.setattr(large, "AGENTS", 500)
    for name, function in list(vars(large).items()):
        if name.startswith("_") and hasattr(function, "cache_clear"):
            monkeypatch.setattr(large, name, function.__wrapped__)


@pytest.mark.slow
@pytest.mark.parametrize("function", [large.l1, large.l3])
def test_claims_that_the_manual_quotes_match_at_the_full_size(function):
    check_claims(function, full=True)


def test_figure_1_shows_the_four_results(fewer_agents):
    allies_ax, distance_ax, opponents_ax, capture_ax = large.figure_1().axes
    many, one = (get_curves(allies_ax)[label][1, 5000:] for label in ("5 partisans", "1 partisan"))
    assert 0.8 < np.mean(many > 0.575) < 0.92 < np.mean(one > 0.575)  # B3 has 86% for 1% partisans
    distances, confidence = get_curves(distance_ax)["Median"]
    assert distances[:3].tolist() == [1, 2, 3] and 0 <= confidence[0] < confidence[1] < confidence[2] < 1
    times = np.geomspace(10, 10_000, 50)[1:]
    wrong, right = (np.average(times, weights=counts) for counts in get_bars(opponents_ax))
    assert right > 2.5 * wrong
    curves = get_curves(capture_ax)
    shares, probability = curves["Of 10,000, with 95% interval"]
    assert shares[[0, -1]].tolist() == [0.05, 0.3] and probability[0] < 0.2 and probability[-1] > 0.95
    assert 0.165 < curves["Stable from here"][0, 0] < 0.19
