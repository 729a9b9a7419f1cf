import numpy as np
import pytest
from scipy import stats

from doxa import FakeNews, Race


@pytest.fixture(scope="session")
def make_binary():
    """Return a factory of races between Yes, with the given share, and No."""
    return lambda share, rate, horizon=1.0, **options: Race(
        {"Yes": share, "No": 1 - share}, rate, horizon, **options
    )


@pytest.fixture(scope="session")
def make_ternary():
    """Return a factory of races between L, C and R."""
    return lambda rate, **options: Race({"L": 0.38, "C": 0.26, "R": 0.36}, rate, **options)


@pytest.fixture(scope="session")
def make_news():
    """Return a factory of fake news, by default Brody and Meier's damped item for Yes."""
    return lambda favours="Yes", strength=1.5, decay=4.0, **timing: FakeNews(
        favours, strength, decay=decay, **timing
    )


@pytest.fixture(scope="session")
def calibration_p():
    """Return a chi-squared test, over ten bins, that outcomes occur with their forecast probabilities."""

    def compute_p_value(probabilities, outcomes):
        probabilities, outcomes = np.asarray(probabilities), np.asarray(outcomes)
        bins = np.array_split(probabilities.argsort(), 10)
        scores = [
            (outcomes - probabilities)[b].sum() ** 2 / (probabilities * (1 - probabilities))[b].sum()
            for b in bins
        ]
        return stats.chi2.sf(sum(scores), 10)

    return compute_p_value


@pytest.fixture(scope="session")
def is_consistent():
    """Return a check that simulated frequencies are within four standard errors of exact probabilities."""

    def compare_frequencies(frequencies, probabilities, replicas):
        probabilities = np.asarray(probabilities)
        return (
            abs(np.asarray(frequencies) - probabilities)
            <= 4 * np.sqrt(probabilities * (1 - probabilities) / replicas) + 1e-9
        ).all()

    return compare_frequencies
