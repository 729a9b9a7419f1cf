"""Fits and comparisons of the classic models."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from benchmarks.panels import observe_paths, simulate_classic
from doxa.inference.classic import PARAMETERS


@pytest.mark.parametrize("model", PARAMETERS)
def test_exact_opinions_at_uneven_times_give_the_parameter(model):
    case = simulate_classic(model, 1, agents=30, noise=0, steps=6)
    panel = case.panel[case.panel["time"].isin([0, 1, 3, 6])]
    result = doxa.fit(panel, case.network, model=model)
    value, low, high, is_identified = result.parameters.loc[PARAMETERS[model]]
    assert low <= case.truth <= high and is_identified and result.rmse < 1e-4
    assert value == pytest.approx(case.truth, abs=0.01 if model == "hegselmann_krause" else 1e-4)
    run = doxa.classic.MODELS[model](**result.arguments, steps=6)
    last = panel[panel["time"] == 6].sort_values("agent")["opinion"]
    np.testing.assert_allclose(run["opinion"][0], last, atol=1e-4)


def test_groups_zealots_and_trials_that_start_later():
    network, party = doxa.Network.barabasi_albert(30, 2, seed=2), np.array(["left", "right"] * 15)
    options = {"inertia": np.where(party == "left", 0.3, 0.7), "zealots": {4: 1.0}, "steps": 4, "every": 1}
    run = doxa.classic.degroot(network, replicas=2, seed=2, **options)
    panel = observe_paths(run, np.delete(np.arange(30), 4), 0, np.random.default_rng(2))
    panel["time"] += 3 * panel["trial"]
    result = doxa.fit(panel, network, model="degroot", groups=party, partisans={4: 1.0})
    expected = {"inertia[left]": 0.3, "inertia[right]": 0.7}
    assert result.parameters["value"].to_dict() == pytest.approx(expected, abs=1e-4)


def test_a_group_experiment_matches_a_plain_regression():
    generator = np.random.default_rng(3)
    opinions = np.empty((4, 30, 8))
    opinions[0] = generator.normal(0, 2, (30, 8))
    for time in range(3):
        others = (np.nansum(opinions[time], 1, keepdims=True) - opinions[time]) / (
            np.isfinite(opinions[time]).sum(1, keepdims=True) - 1
        )
        opinions[time + 1] = generator.normal(0.4 * opinions[time] + 0.6 * others, 0.5)
        opinions[time + 1, generator.random(30) < 0.5, time] = np.nan
    index = pd.MultiIndex.from_product(map(range, opinions.shape), names=["time", "trial", "agent"])
    result = doxa.fit(
        pd.DataFrame({"opinion": opinions.ravel()}, index), doxa.Network.complete(8), model="degroot"
    )
    previous = opinions[:-1]
    means = (np.nansum(previous, 2, keepdims=True) - previous) / (
        np.isfinite(previous).sum(2, keepdims=True) - 1
    )
    x, y = np.where(np.isnan(opinions[1:]), np.nan, previous - means), opinions[1:] - means
    slope = np.nansum(x * y) / np.nansum(x * x)
    scores = np.nansum(x * (y - slope * x), axis=(0, 2))
    clustered_error = np.sqrt(30 * scores.var(ddof=1)) / np.nansum(x * x)
    plain_error = np.sqrt(np.nanmean((y - slope * x) ** 2) / np.nansum(x * x))
    value, low, high, _ = result.parameters.loc["inertia"]
    assert value == pytest.approx(slope, abs=1e-5)
    assert (high - low) / 2 == pytest.approx(
        stats.t.ppf(0.975, 29) * max(clustered_error, plain_error), rel=0.05
    )


def test_noise_does_not_attenuate_the_estimate():
    case = simulate_classic("degroot", 4, noise=0.1, trials=10)  # plain least squares is 0.3 too low here
    assert doxa.fit(case.panel, case.network, model="degroot").parameters["value"].item() == pytest.approx(
        case.truth, abs=0.03
    )


def test_a_consensus_does_not_identify_the_inertia():
    panel = pd.DataFrame({"agent": list(range(5)) * 3, "time": np.repeat([0, 1, 2], 5), "opinion": 0.4})
    result = doxa.fit(panel, doxa.Network.complete(5), model="degroot")
    assert result.parameters.loc["inertia"].tolist()[1:] == [0, 1, False]
    assert "do not identify inertia" in str(result)


def test_the_generating_model_wins_and_no_change_is_exact():
    case = simulate_classic("friedkin_johnsen", 5, agents=30, steps=4)
    result = doxa.compare_models(case.panel, case.network, models=["degroot", "friedkin_johnsen"], seed=1)
    changes = case.panel.groupby("agent")["opinion"].diff()
    assert result.best == "friedkin_johnsen" and (result.table["low"].iloc[1:] > 0).all()
    assert result.table.loc["no_change", "rmse"] == pytest.approx(np.sqrt((changes**2).mean()))


def test_the_delphi_experiment_gives_its_reference_values(data):
    path, group = data / "panels" / "delphi.csv", doxa.Network.complete(20)
    for model, value, rmse in ("degroot", 0.3803, 0.6569), ("friedkin_johnsen", 0.1390, 0.7330):
        result = doxa.fit(path, group, model=model)
        assert (result.parameters["value"].item(), result.rmse) == pytest.approx((value, rmse), abs=5e-5)
        assert result.observation_count == 7189


@pytest.mark.slow
def test_degroot_predicts_the_delphi_experiment_best(data):
    result = doxa.compare_models(data / "panels" / "delphi.csv", doxa.Network.complete(20), seed=1)
    assert result.best == "degroot" and "Bayesian model is left out" in str(result)
    assert result.table.loc["no_change", "rmse"] == pytest.approx(0.9201, abs=5e-5)
