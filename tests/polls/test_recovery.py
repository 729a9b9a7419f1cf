"""Synthetic campaigns, whose true rate and result are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from doxa.polls import Calibration, forecast
from doxa.polls.model.fitting import fit_model
from doxa.polls.model.likelihood import Model, Observations, compute_posterior
from doxa.polls.model.outcome import OutcomeDistribution, predict_outcome


def build_observations(table):
    counts = table[["Yes", "No"]].to_numpy() * table[["sample_size"]].to_numpy() / 100 + 0.5
    times = (table["date"] - table["date"].min()).dt.days.to_numpy() / 365
    return Observations(
        times, np.log(counts), 1 / counts, table["pollster"].factorize()[0], np.zeros(len(table), int)
    )


def fit_maximum_likelihood(observations):
    def build_model(variances):
        rate, poll_error, house_spread = np.sqrt(variances) * [0.2, 0.03, 0.04]
        return Model(np.full(2, rate), poll_error, house_spread, 0.06)

    def compute_cost(variances):
        return -compute_posterior(observations, build_model(variances)).log_likelihood

    return build_model(
        optimize.minimize(compute_cost, np.ones(3), method="SLSQP", bounds=[(1e-6, 100)] * 3, tol=1e-3).x
    )


def covers_result(outcome, result):
    _, _, low, high = outcome.compute_summary()[0, 0]
    return low <= result <= high


def build_plug_in_outcome(observations, model, years_left):
    posterior = compute_posterior(observations, model)
    return OutcomeDistribution(
        np.ones(1), posterior.shares[None], (posterior.covariance + years_left * model.diffusion)[None]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("polls", "rate", "quantiles", "errors", "naive", "coverages"),
    [
        (30, 0.2, (0, 0.169, 0.330), (0.023, 0.034), 0.80, (0.84, 0.91, 0.66)),
        (150, 0.2, (0.086, 0.194, 0.285), (0.028, 0.038), 1.77, (0.90, 0.93, 0.74)),
        (600, 0.2, (0.134, 0.197, 0.264), (0.029, 0.038), 3.55, (0.90, 0.91, 0.74)),
        (150, 0.5, (0.336, 0.496, 0.649), (0.029, 0.038), 1.85, (0.89, 0.90, 0.86)),
    ],
)
def test_the_reference_recovery_table(draw_campaign, polls, rate, quantiles, errors, naive, coverages):
    """The reference is from 1,000 campaigns a row. Each band is 3.3 standard errors of the difference."""
    campaign_count, fitted, naive_rates, covered = 200, [], [], []
    for seed in range(campaign_count):
        table, shares, _ = draw_campaign([seed, polls], polls, rate)
        observations, years_left = (
            build_observations(table),
            (np.datetime64("2030-09-28") - table["date"].max()).days / 365,
        )
        model = fit_maximum_likelihood(observations)
        fitted.append((model.rates[0], model.poll_error, model.house_spread))
        naive_rates.append(np.sqrt((np.diff(observations.scores @ [1, -1]) ** 2).sum() / (240 / 365)))
        outcomes = [
            build_plug_in_outcome(observations, model, years_left),
            predict_outcome(fit_model(observations, 0.06), np.array([years_left])),
            build_plug_in_outcome(observations, replace(model, shared_error=0), years_left),
        ]
        covered.append([covers_result(outcome, shares[-1]) for outcome in outcomes])

    def is_within_band(hits, share):
        return abs(np.mean(hits) - share) < 3.3 * np.sqrt(
            share * (1 - share) * (1 / campaign_count + 1 / 1000)
        )

    rates, poll_errors, house_spreads = np.transpose(fitted)
    assert all(
        is_within_band(rates < value, level)
        for value, level in zip(quantiles, (0.05, 0.5, 0.95), strict=True)
        if value
    )
    assert is_within_band(poll_errors < errors[0], 0.5)
    assert is_within_band(house_spreads < errors[1], 0.5)
    assert is_within_band(np.array(naive_rates) < naive, 0.5)
    assert all(
        is_within_band(hits, share) for hits, share in zip(np.transpose(covered), coverages, strict=True)
    )


def test_long_campaigns_recover_their_rate_trend_and_house_effects(draw_campaign):
    rates, covered = [], []
    for seed in range(8):
        table, shares, effects = draw_campaign(seed, polls=600, rate=0.5, house_spread=0.1, shared_error=0)
        result = forecast(table, "2030-09-28", calibration=Calibration(0.001))
        trend = result.trend.xs("Yes", axis=1, level=1)
        truth = shares[trend.index.day_of_year - 1]
        rates.append(result.rate.value)
        covered.append(((trend["low"] < truth) & (truth < trend["high"])).mean())
        assert np.std(trend["share"] - truth) < 0.01
        assert np.corrcoef(result.house_effects["Yes"].sort_index(), effects)[0, 1] > 0.95
    assert np.mean(rates) == pytest.approx(0.5, abs=0.08)  # one fit is good to 0.075
    assert np.mean(covered) > 0.75


@pytest.mark.slow
def test_the_scan_keeps_to_its_false_alarm_rate(draw_campaign):
    scans = [forecast(draw_campaign(seed, 60)[0], "2030-09-28").scan(seed=seed) for seed in range(60)]
    assert sum(scan.unusual for scan in scans) <= 8  # 3 expected; over 8 has a probability of 0.3%
    assert sum(scan.score > 1.96 for scan in scans) > 15  # the textbook threshold does not
