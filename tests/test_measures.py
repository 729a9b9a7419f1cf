"""The coverage of intervals over repeats."""

import numpy as np
import pytest
from scipy import special

from doxa.core.measures import Measure, combine_repeats, measure_mean, measure_ratio

# Each takes a normal draw that is symmetric about 0, and gives a measure whose true value is stated.
KINDS = {
    "mean": (measure_mean, 0.0),
    "share": (lambda draws: measure_mean(draws > 0), 0.5),
    "ratio": (lambda draws: measure_ratio(3 * special.expit(draws), np.full(len(draws), 3)), 0.5),
    "median": (lambda draws: Measure("median", draws), 0.0),
}


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover_the_truth_when_repeats_differ(kind):
    measure, truth = KINDS[kind]
    rng = np.random.default_rng(1)
    studies = rng.normal(size=(400, 12, 1)) + rng.normal(size=(400, 12, 30))

    def compute_coverage(intervals):
        return np.mean([low <= truth <= high for _, low, high in intervals])

    assert (
        0.915 < compute_coverage(combine_repeats(list(map(measure, repeats))) for repeats in studies) < 0.985
    )
    assert (
        compute_coverage(combine_repeats([measure(repeats.ravel())]) for repeats in studies) < 0.6
    )  # as if independent
