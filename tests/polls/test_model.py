"""The filter against reference values, and against the explicit mixture written as one dense Gaussian."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from doxa.polls.model.fitting import Fit
from doxa.polls.model.gradient import compute_gradient
from doxa.polls.model.likelihood import Model, Observations, compute_posterior, condition_on_polls, to_shares
from doxa.polls.model.outcome import TAIL_FACTORS, TAIL_WEIGHTS, OutcomeDistribution, predict_outcome
from doxa.polls.model.trend import compute_smoothed_shares


def build_observations(counts, days, houses, races=None):
    counts = np.array(counts, float) + 0.5
    races = np.zeros(len(counts), int) if races is None else np.array(races)
    return Observations(np.array(days) / 365, np.log(counts), 1 / counts, np.array(houses), races)


def build_single_component(shares, covariance):
    return OutcomeDistribution(np.ones(1), np.array(shares)[None, None], np.array(covariance)[None, None])


def test_reference_values_for_two_candidates():
    counts = np.column_stack([(440, 450, 370, 560, 410), (480, 510, 350, 620, 470)])
    model = Model(np.full(2, 0.4), 0.03, 0.04, 0.06, prior_mean=0.1)
    posterior = compute_posterior(build_observations(counts, (0, 10, 10, 35, 60), (0, 1, 0, 1, 2)), model)
    assert posterior.log_likelihood == pytest.approx(2.091975915709, abs=1e-11)
    assert special.logit(posterior.shares[0, 1]) == pytest.approx(0.117942857334, abs=1e-11)
    assert posterior.covariance.item() == pytest.approx(0.008415545447, abs=1e-11)

    outcome = predict_outcome(Fit(model, [model], [posterior], np.ones(1)), np.array([40 / 365]))
    normal_tails = outcome.covariances.ravel() - (TAIL_FACTORS - 1) * 0.06**2
    assert normal_tails == pytest.approx(0.025949792022, abs=1e-11)
    win_probability = build_single_component(posterior.shares[0], [[normal_tails[0]]]).compute_summary()[
        0, 1, 0
    ]
    assert win_probability == pytest.approx(0.768687132775, abs=1e-11)


def test_reference_values_for_three_candidates():
    counts = [(400, 350, 200), (420, 330, 230), (300, 310, 150), (500, 410, 260)]
    model = Model(np.array([0.3, 0.2, 0.4]) * 2**0.5, 0.03, 0.04, 0.06)
    posterior = compute_posterior(build_observations(counts, (0, 10, 35, 60), (0, 1, 0, 1)), model)
    assert posterior.log_likelihood == pytest.approx(0.842388991135, abs=1e-11)
    assert posterior.shares[0] == pytest.approx([0.41896820, 0.36358988, 0.21744192], abs=1e-8)


def compute_dense_mixture(observations, model):
    """Log-likelihood, P(X), and the means of z at each poll and of the houses; with no filter."""
    polls, count = observations.scores.shape
    unit_covariance = np.eye(count) / 2
    is_same_house = (observations.houses[:, None] == observations.houses) & (
        observations.houses >= 0
    ) | np.eye(polls, dtype=bool)
    opinion = np.kron(1 + np.zeros((polls, polls)), unit_covariance)
    opinion += np.kron(
        np.minimum.outer(observations.times, observations.times), unit_covariance * model.rates**2
    )
    errors = np.kron(
        model.house_spread**2 * is_same_house + model.poll_error**2 * np.eye(polls),
        unit_covariance * model.error_scale**2,
    )
    errors += np.kron(np.full((polls, polls), model.shared_error**2), unit_covariance)
    total = opinion + errors + np.diag(np.nan_to_num(observations.variances.ravel()))
    cells = np.eye(polls * count).reshape(polls, count, -1)
    reported = [np.flatnonzero(~np.isnan(row)) for row in observations.scores]
    pairs = np.array(
        [cells[i, j] - cells[i, indices[0]] for i, indices in enumerate(reported) for j in indices[1:]]
    )
    values, covariance = pairs @ np.nan_to_num(observations.scores.ravel()), pairs @ total @ pairs.T
    house_covariance = np.kron(
        np.arange(observations.houses.max() + 1)[:, None] == observations.houses,
        unit_covariance * model.error_scale**2,
    )
    densities, paths, houses = [], [], []
    for x in np.eye(count):
        mean = ((x - 0.5) * (1 + np.outer(observations.times, model.rates**2)) / 2).ravel()
        densities.append(stats.multivariate_normal(pairs @ mean, covariance).logpdf(values))
        adjoint = pairs.T @ np.linalg.solve(covariance, values - pairs @ mean)
        paths.append((mean + opinion @ adjoint).reshape(polls, count))
        houses.append((model.house_spread**2 * house_covariance @ adjoint).reshape(-1, count))
    weights = special.softmax(densities)
    means = [np.tensordot(weights, scores, 1) for scores in (paths, houses)]
    return special.logsumexp(densities) - np.log(count), weights, *(m[:, 1:] - m[:, :1] for m in means)


@pytest.mark.parametrize("candidates", [2, 3, 5])
def test_the_filter_equals_the_explicit_mixture_with_gaps_and_unnamed_pollsters(candidates):
    rng = np.random.default_rng(candidates)
    counts = rng.integers(100, 500, (12, candidates)).astype(float)
    if candidates > 2:
        counts[np.arange(0, 12, 2), np.arange(6) % candidates] = np.nan
    observations = build_observations(counts, np.sort(rng.integers(0, 20, 12)) * 10, [0, 1, 2, -1] * 3)
    model = Model(rng.uniform(0.2, 0.9, candidates), 0.03, 0.1, 0.06, rng.uniform(1, 2, candidates))
    log_likelihood, weights, path, houses = compute_dense_mixture(observations, model)
    posterior = compute_posterior(observations, model)
    assert posterior.log_likelihood == pytest.approx(log_likelihood, abs=1e-9)
    assert posterior.shares[0] == pytest.approx(weights, abs=1e-11)
    assert posterior.house_effects == pytest.approx(houses, abs=1e-11)
    assert compute_smoothed_shares(observations, model)[0] == pytest.approx(to_shares(path), abs=1e-9)


@pytest.mark.parametrize("houses", [[0, 1, 2, -1], [-1, -1, -1, -1]])
@pytest.mark.parametrize("candidates", [3, 5])
def test_the_gradient_equals_differences_of_the_explicit_mixture(candidates, houses):
    rng = np.random.default_rng(candidates)
    counts = rng.integers(100, 500, (12, candidates)).astype(float)
    counts[np.arange(0, 12, 2), np.arange(6) % candidates] = np.nan
    observations = build_observations(counts, np.sort(rng.integers(0, 20, 12)) * 10, houses * 3)
    model = Model(rng.uniform(0.2, 0.9, candidates), 0.03, 0.1, 0.06, rng.uniform(1, 2, candidates))
    log_gradient = (
        2 * compute_gradient(observations, model, condition_on_polls(observations, model)) * model.variances
    )

    def compute_difference(name, direction=1.0):
        shifted_models = (
            replace(model, **{name: getattr(model, name) * np.exp(h * direction)}) for h in (1e-4, -1e-4)
        )
        return pytest.approx(
            np.subtract(
                *(compute_dense_mixture(observations, shifted_model)[0] for shifted_model in shifted_models)
            )
            / 2e-4,
            abs=1e-5,
        )

    for unit_vector in np.eye(candidates):
        assert log_gradient[0] @ unit_vector == compute_difference("rates", unit_vector)
        assert log_gradient[1:].sum(axis=0) @ unit_vector == compute_difference("error_scale", unit_vector)
    assert log_gradient[1].sum() == compute_difference("poll_error")
    assert log_gradient[2].sum() == compute_difference("house_spread")


def test_races_with_no_pollster_in_common_are_independent():
    counts, days = [(500, 400), (480, 430), (300, 500), (320, 470)], (0, 9, 0, 20)
    model = Model(np.full(2, 0.3), 0.02, 0.06, 0.1)
    joint = compute_posterior(build_observations(counts, days, (0, 1, 2, 2), (0, 0, 1, 1)), model)
    separate = [
        compute_posterior(build_observations(counts[:2], days[:2], (0, 1)), model),
        compute_posterior(build_observations(counts[2:], days[2:], (0, 0)), model),
    ]
    assert joint.log_likelihood == pytest.approx(sum(posterior.log_likelihood for posterior in separate))
    assert joint.shares == pytest.approx(np.vstack([posterior.shares for posterior in separate]))


def test_many_candidates_match_the_closed_form_for_channels():
    variances = np.array([0.25, 0.16, 0.09])
    summary = build_single_component(
        [0.38, 0.26, 0.36], np.diag(variances[1:]) + variances[0]
    ).compute_summary()[0]
    assert summary[:, 0] == pytest.approx([0.475034203953, 0.128091219556, 0.396874576490], abs=0.005)


def test_a_negligible_third_candidate_changes_nothing():
    two = build_single_component([0.53, 0.47], [[0.04]]).compute_summary()[0]
    three = build_single_component([0.53, 0.47 - 1e-9, 1e-9], (np.eye(2) + 1) * 0.02).compute_summary()[0]
    assert three[:2] == pytest.approx(two, abs=0.005)


def test_the_tails_are_students():
    student = stats.t(5, scale=(3 / 5) ** 0.5)
    for deviation in (0.5, 2, 4):
        assert TAIL_WEIGHTS @ stats.norm.sf(deviation / TAIL_FACTORS**0.5) == pytest.approx(
            student.sf(deviation), rel=0.03
        )
