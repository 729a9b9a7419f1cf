"""Whole elections up to 2016, against independent reference values and the manual. They need DOXA_DATA."""

import numpy as np
import pandas as pd
import pytest

from doxa import backtest, forecast_races, read_polls
from doxa.polls.races.united_states import load_units


@pytest.fixture(scope="module")
def president(data):
    return read_polls(data / "elections/president_polls.csv"), data / "elections/president_races.csv"


def test_the_built_in_leans_follow_from_the_results(data):
    races = pd.read_csv(data / "elections/president_races.csv").eval("z = log(Democrat / Republican)")
    log_ratios = races.pivot(index="state", columns="election_day", values="z").iloc[:, -3:]
    leans, units = (log_ratios - log_ratios.loc["US"]).loc[load_units().index], load_units()
    np.testing.assert_allclose(units["lean_2016"], leans @ [0.25, 0.75, 0], atol=6e-4)
    np.testing.assert_allclose(units["lean_2020"], leans @ [0, 0.25, 0.75], atol=6e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("as_of", "votes", "probability"),
    [
        ("2008-11-03", [335, 278, 380], 0.97),
        ("2012-11-05", [293, 237, 348], 0.77),
        ("2016-11-07", [306, 247, 358], 0.86),
    ],
)
def test_the_electoral_college_has_the_reference_values(president, as_of, votes, probability):
    democrat = forecast_races(*president, as_of=as_of, seed=1).candidates.loc["Democrat"]
    assert democrat[["total", "low", "high"]].tolist() == pytest.approx(votes, abs=2)
    assert democrat["win_probability"] == pytest.approx(probability, abs=0.01)


@pytest.mark.slow
def test_a_published_table_of_many_match_ups_gives_an_electoral_college(data):
    result = forecast_races(data / "polls/president_polls_2024.csv", "us-president", draws=1000, seed=1)
    assert (result.totals.columns.tolist(), result.election_day.year) == (["Harris", "Trump"], 2024)
    assert result.races["polls"]["PA"] > 10 and set(result.totals.sum(axis=1)) == {538}


@pytest.mark.slow
@pytest.mark.parametrize(("days", "reference"), [(1, 0.0411), (30, 0.0421), (90, 0.0624)])
def test_presidential_scores(president, read_manual, days, reference):
    scored = backtest(*president, days_before=days).scored
    states = scored[~scored.index.str.contains(r"_(?:US|[MN]\d)$")]
    brier = ((states["win_probability"] - states["won"]) ** 2).mean()
    coverage = states["result"].between(states["low"], states["high"]).mean()
    assert (len(states), brier) == (153, pytest.approx(reference, abs=0.001))
    assert f"| {days} | {brier:.4f} | {coverage:.0%} |" in read_manual("backtest")


@pytest.mark.slow
def test_fundamentals_scores(data, read_manual):
    scored = backtest(data / "backtest/polls.csv", data / "elections/us_races.csv").scored
    scored = scored[scored["election_day"].dt.year.isin(range(2006, 2017, 2)) & (scored["polls"] > 0)]
    brier = ((scored["win_probability"] - scored["won"]) ** 2).mean()
    coverage = scored["result"].between(scored["low"], scored["high"]).mean()
    assert len(scored) == 910 and brier <= 0.0793
    assert f"to {brier:.4f}, and {coverage:.1%} of results" in read_manual("backtest")


@pytest.mark.slow
def test_parliament_scores(data, read_manual):
    polls, races, results = (
        data / f"elections/parliament_{name}.csv" for name in ("polls", "races", "results")
    )
    result = backtest(polls, races, results=results, days_before=30)
    assert result.facts()["scored"] == 47 and result.baseline_error == pytest.approx(0.0212, abs=5e-5)
    assert 0.88 < result.coverage < 0.92 and result.mean_absolute_error < 0.0204
    errors = f"{100 * result.mean_absolute_error:.2f} | {100 * result.baseline_error:.2f}"
    assert (
        f"| 30 | 47 | {errors} | {result.coverage:.0%} | {100 * result.interval_score:.1f} |"
        in read_manual("backtest")
    )
