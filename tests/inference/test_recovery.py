"""Modest versions of the studies in benchmarks/recovery.py.

Each bound on coverage fails a calibrated 95% interval with a probability below 1%.
"""

import numpy as np
import pytest

import doxa
from benchmarks.panels import simulate_bayesian, simulate_classic
from benchmarks.recovery import collect_errors
from doxa.inference.classic import PARAMETERS

pytestmark = pytest.mark.slow


def fit_bayesian_panels(count, is_recorded=True, **options):
    cases = (simulate_bayesian(seed, **options) for seed in range(count))
    return collect_errors(
        cases,
        "learning_rate",
        lambda case: {"source": case.source if is_recorded else None, "partisans": case.partisans},
    )


def test_intervals_among_allies_are_narrow_and_cover_the_rate():
    error, low, high = fit_bayesian_panels(20)
    assert np.sqrt(np.mean(error**2)) < 0.01 and np.median(high - low) < 0.04
    assert np.count_nonzero((low > 0) | (high < 0)) <= 4


@pytest.mark.parametrize(
    "options", [{"opponents": 0.2}, {"is_recorded": False}], ids=["opponents", "unrecorded"]
)
def test_intervals_cover_the_rate_in_harder_panels(options):
    _, low, high = fit_bayesian_panels(8, agents=30, partisan_count=2, steps=40, every=4, **options)
    assert np.count_nonzero((low > 0) | (high < 0)) <= 2 and np.median(high - low) < 0.4


def test_intervals_cover_the_inertia_with_noise_and_unobserved_agents():
    cases = (simulate_classic("degroot", seed, share=0.7) for seed in range(24))
    _, low, high = collect_errors(cases, "inertia", lambda _: {"model": "degroot"})
    assert np.count_nonzero((low > 0) | (high < 0)) <= 4 and np.median(high - low) < 0.1


def test_the_search_leaves_a_local_optimum_at_a_high_rate():
    case = simulate_bayesian(1005)  # at a rate of 0.054; the first search ends at 0.46, with two wrong agents
    result = doxa.find_partisans(case.panel, case.network, source=case.source, bias=0.3, count=5, seed=1005)
    assert len(case.partisans.keys() & result.agents) >= 4
    assert result.learning_rate == pytest.approx(case.truth, abs=0.01)


@pytest.mark.parametrize("model", PARAMETERS)
def test_the_generating_classic_model_wins(model):
    case = simulate_classic(model, 0, agents=50)
    assert doxa.compare_models(case.panel, case.network, source=[1, 0] * 5, seed=1).best == model
