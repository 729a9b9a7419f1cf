"""`forecast_races`, against dense implementations of its two models and against its own draws."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

from doxa import InputError, forecast_races
from doxa.outcomes import Chamber
from doxa.polls import EXAMPLE_STATE_POLLS, read_polls
from doxa.polls.model.constants import US_FUNDAMENTALS
from doxa.polls.model.fundamentals import predict_with_fundamentals
from doxa.polls.races.united_states import build_presidential_races, load_units

SENATE_POLLS = """state,date,pollster,sample_size,candidate,party,pct
Ohio,2030-10-20,Oak,800,Smith,DEM,48
Ohio,2030-10-20,Oak,800,Reed,REP,45
Iowa,2030-10-22,Ash,700,Lane,DEM,42
Iowa,2030-10-22,Ash,700,Smith,REP,50
Iowa,2030-10-22,Ash,700,Moss,LIB,3
"""
SENATE_RACES = pd.DataFrame(
    {
        "race": ["Ohio", "Iowa", "Vermont", "Idaho"],
        "election_day": "2030-11-05",
        "office": "Senate",
        "presidential_lean": [-0.2, -0.25, 0.7, -0.75],
        "incumbent": ["D", "R", "D", "R"],
        "uncontested": [None, None, None, "Republican"],
    }
)


@pytest.fixture(scope="module")
def state_polls():
    return read_polls(EXAMPLE_STATE_POLLS)


@pytest.fixture(scope="module")
def college(state_polls):
    return forecast_races(state_polls, "us-president", draws=20_000, seed=1)


@pytest.fixture(scope="module")
def senate():
    options = {"continuing": {"DEM": 3, "Republican": 3}, "tie_winner": "Democrat", "draws": 5000, "seed": 1}
    return forecast_races(io.StringIO(SENATE_POLLS), SENATE_RACES, **options)


def match_pairs(values):
    return np.equal.outer(np.asarray(values), np.asarray(values)).astype(float)


def test_the_presidential_posterior_equals_the_dense_formula():
    leans, regions = np.array([0.9, -0.1, 0.05, 0]), ["West", "South", "South", "none"]
    names = ["CA", "GA", "VA", "US"]
    races = pd.DataFrame({"race": names, "presidential_lean": leans, "region": regions})
    races = races.assign(election_day="2030-11-05", electoral_votes=[54, 16, 13, 0])
    units, pollsters = np.array([1, 1, 3, 3, 0, 1]), list("ABABCA")
    days, first = np.array([5, 20, 9, 40, 60, 70]), np.array([48, 45, 51, 47, 60, 44])
    sizes, second = np.array([500, 900, 5000, 1200, 700, 600]), 95 - first
    polls = pd.DataFrame(
        {"race": np.array(names)[units], "date": pd.Timestamp("2030-11-05") - pd.to_timedelta(days, "D")}
    ).assign(pollster=pollsters, sample_size=sizes, Democrat=first, Republican=second)
    result = forecast_races(polls, races, draws=10, seed=1)

    clipped, local = leans.clip(-0.8, 0.8), np.outer([1, 1, 1, 0], [1, 1, 1, 0])
    lean, region, state = np.outer(clipped, clipped), match_pairs(regions) * local, np.eye(4) * local
    prior = 0.16**2 + 0.12**2 * lean + 0.06**2 * region + 0.2**2 * state
    bias = 0.055**2 + 0.025**2 * local + 0.06**2 * lean + 0.025**2 * region + 0.08**2 * state
    pairs, years = np.ix_(units, units), days / 365.25
    covariance = (prior + bias)[pairs] + (0.21**2 + 0.1**2 * state)[pairs] * np.minimum.outer(years, years)
    covariance += match_pairs(pollsters) * (0.045**2 + 0.05**2 * match_pairs(units))
    covariance += np.diag((100 / first + 100 / second) / sizes.clip(max=3000) + 0.015**2)
    gain = prior[:, units] @ np.linalg.inv(covariance)
    mean = 1.05 * leans + gain @ (np.log(first / second) - (1.05 * leans - 0.19 * clipped)[units])
    scales = np.sqrt((prior - gain @ prior[units]).diagonal() * 4 / 6)
    np.testing.assert_allclose(result.races["share"], special.expit(mean), atol=1e-5)
    np.testing.assert_allclose(result.races["win_probability"], special.stdtr(6, mean / scales), atol=1e-4)


def test_the_fundamentals_equal_the_dense_formula():
    leans, estimates, variances = np.array([[0.2, -0.3, 0.1], [0.1, -0.2, 0.3], [0.02, 0.03, 0.05]])
    races = pd.DataFrame({"lean": leans, "estimate": estimates, "variance": variances, "is_national": False})
    races = races.assign(office=["senate", "senate", "governor"], state=[0, 1, 0])
    races = races.assign(incumbent=[1, 0, np.nan], previous_margin=[0.3, -0.2, np.nan])
    prior = np.array([0.6 * 0.2 + 0.18 + 0.4 * 0.3, 0.6 * -0.3 + 0.16 * -0.2, 0.31 * 0.1])
    errors = np.diag(variances)
    spread = 0.3**2 + 0.1**2 * match_pairs([0, 0, 1]) + np.diag([0.26**2, 0.26**2, 0.32**2])
    gain = errors @ np.linalg.inv(spread + errors)
    covariance = 0.05**2 + 0.05**2 * match_pairs([0, 1, 0])
    np.fill_diagonal(covariance, 1.15**2 * (errors - gain @ errors).diagonal())
    result = predict_with_fundamentals(races, US_FUNDAMENTALS)
    np.testing.assert_allclose(result.mean, estimates + 0.073 * leans + 0.51 * gain @ (prior - estimates))
    np.testing.assert_allclose(result.covariance, covariance)


def test_the_built_in_table_has_538_electors_and_a_tile_for_each_unit(college):
    totals = build_presidential_races().groupby("election_day")["electoral_votes"].sum()
    assert totals.index.strftime("%F").tolist() == ["2016-11-08", "2020-11-03", "2024-11-05", "2028-11-07"]
    assert set(totals) == {538}
    assert len(college.tiles) == len(load_units()) == 56
    assert not college.tiles.duplicated(["x", "y"]).any()


def test_the_draws_agree_with_the_table_and_the_totals(college):
    shares, races = college.share_draws, college.races
    np.testing.assert_allclose((shares > 0.5).mean(), races["win_probability"], atol=0.015)
    np.testing.assert_allclose((shares < races["low"]).mean(), 0.05, atol=0.007)
    np.testing.assert_array_equal((shares > 0.5) @ races["weight"], college.totals["Democrat"])
    assert college.tie_probability == (college.totals["Democrat"] == 269).mean() > 0
    assert college.candidates["win_probability"].sum() + college.tie_probability == pytest.approx(1)
    assert college.tipping_points.sum() == pytest.approx(1)


def test_a_conditional_forecast_equals_the_filtered_draws(college):
    result = college.condition_on({"Pennsylvania": "rep"}).condition_on({"GA": "Democrat"})
    shares = college.share_draws
    is_match = (shares["PA"] < 0.5) & (shares["GA"] > 0.5)
    assert result.races.loc[["PA", "GA"], "win_probability"].tolist() == [0, 1]
    expected = (shares[is_match] > 0.5).mean()
    np.testing.assert_allclose(result.races["win_probability"], expected, atol=2 / is_match.sum() ** 0.5)
    assert "Given a win for Republican in Pennsylvania and for Democrat in Georgia" in str(result)


def test_later_polls_and_results_have_no_effect():
    polls = pd.read_csv(EXAMPLE_STATE_POLLS)
    races = build_presidential_races()
    is_later, options = polls["date"] > "2028-09-20", {"as_of": "2028-09-20", "draws": 100, "seed": 1}
    changed = polls.assign(state=polls["state"].mask(is_later, "Atlantis"))
    expected = forecast_races(polls[~is_later], races, **options)
    result = forecast_races(changed, races.assign(Democrat=90, Republican=10), **options)
    pd.testing.assert_frame_equal(result.races, expected.races, check_exact=True)
    pd.testing.assert_frame_equal(result.totals, expected.totals)


def test_the_order_of_the_candidates_only_mirrors_the_forecast(state_polls, college):
    result = forecast_races(state_polls, "us-president", candidates=["Republican", "Democrat"], draws=10)
    np.testing.assert_allclose(result.races["share"], 1 - college.races["share"])


def test_the_stress_test_levels_the_two_sides_with_less_than_a_national_item(college):
    stress, weights = college.stress_test(), college.races["weight"]
    sign = 1 if stress.challenger == "Democrat" else -1
    aimed = stress.targets["shift"].reindex(weights.index, fill_value=0)
    for shifts in (2 * np.arctanh(stress.national_swing), aimed):
        totals = (sign * special.logit(college.share_draws) + shifts > 0) @ weights
        assert (totals > 269).mean() == pytest.approx((totals < 269).mean(), abs=0.001)
    assert stress.relative_cost < 0.5
    assert stress.release == college.used.polls["end"].max()  # which is under 14 days before the election
    assert json.dumps(college.overview)


def test_required_shifts_equal_a_search():
    margins, targets = np.random.default_rng(0).normal(size=(50, 5)), np.array([1, 1, 0, 1, 0], bool)
    chamber = Chamber([3, 2, 4, 1, 2], [1, 1], tie_winner=0)
    for row, shift in zip(margins, chamber.compute_required_shifts(margins, 0, targets), strict=True):
        options = [-np.inf, *np.sort(-row[targets])]
        totals = [1 + np.where(targets, row + option >= 0, row > 0) @ chamber.weights for option in options]
        assert shift == next(option for option, total in zip(options, totals, strict=True) if total >= 7)


def test_a_senate_works_by_party_with_continuing_seats_and_a_tie_rule(senate):
    assert senate.matchups.loc[["Ohio", "Iowa"]].to_numpy().tolist() == [["Smith", "Reed"], ["Lane", "Smith"]]
    assert senate.races["polls"].to_dict() == {"Ohio": 1, "Iowa": 1, "Vermont": 0}
    assert senate.races["win_probability"]["Vermont"] > 0.9 > 0.2 > senate.races["win_probability"]["Iowa"]
    totals = senate.totals["Democrat"]
    assert (senate.chamber.size, totals.min(), totals.max()) == (10, 3, 6)
    expected = [(totals >= 5).mean(), (totals > 5).mean()]
    assert senate.candidates.loc["Democrat"].iloc[:2].tolist() == expected


@pytest.mark.parametrize(
    ("races", "options", "message"),
    [
        (SENATE_RACES[1:], {}, "no single row among the races: 'Ohio'"),
        (pd.concat([SENATE_RACES, SENATE_RACES]), {}, "one row"),
        (SENATE_RACES.assign(presidential_lean=12), {}, "log-ratio"),
        (SENATE_RACES.assign(electoral_votes=[3, None, 3, 3]), {}, "no electoral_votes for 'Iowa'"),
        (SENATE_RACES, {"continuing": {"Democract": 3}}, "Did you mean 'Democrat'"),
        (SENATE_RACES, {"election_day": "2030-11-06"}, "2030-11-05"),
    ],
)
def test_bad_races_are_refused(races, options, message):
    with pytest.raises(InputError, match=message):
        forecast_races(io.StringIO(SENATE_POLLS), races, **options)


def test_bad_conditions_are_refused(college):
    with pytest.raises(InputError, match="Unknown race"):
        college.condition_on({"Atlantis": "Democrat"})
    with pytest.raises(InputError, match="Unknown candidate"):
        college.condition_on({"Ohio": "Whig"})


def test_a_party_may_follow_a_name_in_a_heading():
    polls = (
        "state,date,Smith (D),Reed (R),Moss (R),Lane (D)\nOhio,2030-10-20,48,45,,\nIowa,2030-10-22,,,50,42\n"
    )
    result = forecast_races(io.StringIO(polls), SENATE_RACES, continuing={"Green": 9}, draws=100, seed=1)
    assert result.matchups["Democrat"].to_dict() == {"Ohio": "Smith (D)", "Iowa": "Lane (D)"}
    assert "neither side wins alone is >99%" in " ".join(str(result).split())
