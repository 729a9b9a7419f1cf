import numpy as np
import pandas as pd
import pytest
from scipy import special

from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_PARTY_POLLS, EXAMPLE_POLLS, forecast

START = pd.Timestamp("2030-01-01")


@pytest.fixture(scope="session")
def draw_campaign():
    """Draw 240 days of polls and the result on day 270 (2030-09-28), straight from the model's equations."""

    def draw(seed, polls=150, rate=0.2, house_spread=0.04, shared_error=0.06):
        rng = np.random.default_rng(seed)
        initial_logit = rng.normal(0, 0.2)
        drift = rate**2 / 2 * (1 if rng.random() < special.expit(initial_logit) else -1)
        logit = initial_logit + np.cumsum(drift / 365 + rate * rng.normal(size=271) / 365**0.5)
        days, houses = np.sort(rng.integers(0, 241, polls)), rng.integers(0, 10, polls)
        effects = rng.normal(0, house_spread, 10)
        observed_logits = (
            logit[days] + effects[houses] + rng.normal(0, shared_error) + rng.normal(0, 0.03, polls)
        )
        sizes = rng.integers(600, 1501, polls)
        decided = rng.binomial(sizes, 0.9)
        yes = rng.binomial(decided, special.expit(observed_logits))
        table = pd.DataFrame(
            {
                "poll_id": np.arange(polls),
                "date": START + pd.to_timedelta(days, "D"),
                "pollster": [f"House {house}" for house in houses],
                "sample_size": sizes,
                "Yes": 100 * yes / sizes,
                "No": 100 * (decided - yes) / sizes,
            }
        )
        return table, special.expit(logit), effects

    return draw


@pytest.fixture(scope="session")
def example_forecast():
    return forecast(EXAMPLE_POLLS, EXAMPLE_ELECTION_DAY)


@pytest.fixture(scope="session")
def party_forecast():
    return forecast(EXAMPLE_PARTY_POLLS, EXAMPLE_ELECTION_DAY)
