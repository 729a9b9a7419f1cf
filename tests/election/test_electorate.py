import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, strategies as st
from scipy import stats

from doxa import Electorate, FakeNews, InputError
from doxa.election import Bloc, Channel, Group, Issue, draw_weights, survey_weights
from doxa.election.electorate.weights import apportion_voters

ONE_ISSUE = {"A": [1], "B": [-1]}, {"tax": Issue(rate=0.5)}


@pytest.fixture(scope="module")
def paper_electorate():
    return Electorate.from_paper(5000)


@given(st.integers(1, 3000), st.integers(1, 10), st.integers(2, 5), st.booleans(), st.integers(0, 99))
def test_counts_equal_a_matrix_product(voters, issues, candidates, is_integer, seed):
    rng = np.random.default_rng(seed)
    weights, estimates = rng.normal(size=(voters, issues)), rng.normal(size=(12, candidates, issues))
    if is_integer:  # produces exact ties, zero weights and identical candidates
        weights, estimates = weights.round(), estimates.round()
    electorate = Electorate(
        dict.fromkeys(range(candidates), [1] * issues), dict.fromkeys(range(issues), Issue()), weights
    )
    scores = estimates @ weights.T
    is_leader = scores == scores.max(axis=1, keepdims=True)
    leader_counts = is_leader.sum(axis=1, keepdims=True)
    tally = electorate.count(estimates)
    assert (tally.votes == (is_leader & (leader_counts == 1)).sum(axis=2)).all()
    assert tally.votes + tally.split == pytest.approx((is_leader / leader_counts).sum(axis=2))


def test_a_million_voters_match_the_infinite_population():
    leads = np.array([[1, 1, 1], [1, 0, 0], [0.5, -0.3, 0.2], [-0.4, 0.25, -0.1]])
    votes = Electorate.from_paper().count(np.stack([leads, 0 * leads], axis=1)).votes
    assert votes[:, 0] / 1e6 == pytest.approx(
        [0.86340489729, 0.54937903347, 0.50754421636, 0.51867082183], abs=0.0015
    )


def test_paper_scenario(paper_electorate):
    run = paper_electorate.simulate(replicas=1000, steps=32, seed=1)
    assert run["share"].sel(candidate="A", time=1).mean("replica").values == pytest.approx(
        [0.424, 0.607, 0.609], abs=0.035
    )
    assert (run["tied"].sel(time=0) == 5000).all()
    assert (run["share"].sel(time=0) == 0.5).all()


@pytest.mark.slow
def test_paper_scenario_with_many_replicas():
    replicas = 20_000
    shares = (
        Electorate.from_paper(200_000)
        .simulate(replicas=replicas, steps=128, polls=4, seed=1)["share"]
        .sel(candidate="A")
    )
    expected = [[0.448, 0.410, 0.407, 0.4242], [0.556, 0.579, 0.596, 0.6070], [0.557, 0.581, 0.597, 0.6087]]
    assert shares.mean("replica")[:, 1:].values == pytest.approx(np.array(expected), abs=0.009)
    final = shares.sel(time=1)
    assert (final > 0.5).mean("replica").values == pytest.approx([0.377, 0.674, 0.676], abs=0.014)
    assert float((final[1] - final[2]).mean()) == pytest.approx(-0.0017, abs=0.0026)


def test_replicas_do_not_depend_on_batching_or_pickling(paper_electorate):
    whole = paper_electorate.simulate(replicas=40, steps=32, seed=2, threads=2)
    part = pickle.loads(pickle.dumps(paper_electorate)).simulate(
        replicas=3, first_replica=30, steps=32, seed=2, threads=1
    )
    xr.testing.assert_equal(part, whole.sel(replica=[30, 31, 32]))


def test_a_mix_of_categories_is_their_weighted_vote():
    news = Channel({("A", "tax"): FakeNews(-1, 3, frequency=2)})
    electorate = Electorate(*ONE_ISSUE, Group(np.ones((10, 1)), {1: 0.5, "wary": 0.3, 3: 0.2}), news)
    votes = electorate.simulate(replicas=50, steps=8, polls=2, seed=1)["votes"].values
    assert (10 * votes[3] == 5 * votes[0] + 3 * votes[1] + 2 * votes[2]).all()
    assert (votes[0] != votes[1]).any()


def test_groups_observe_their_own_channels(is_consistent):
    channels = {
        "quiet": Channel(rates={"tax": 0.2}),
        "loud": Channel({("B", "tax"): FakeNews(1, 1, times=[0])}),
    }
    groups = [Group(np.ones((1, 1)), channel="quiet"), Group(np.ones((2, 1)), channel="loud")]
    run = Electorate(*ONE_ISSUE, groups, channels).simulate(
        replicas=4000, steps=1, polls=1, seed=1, categories=1
    )
    quiet, loud = stats.norm.cdf(0.4 / np.sqrt(2)), 0.5
    expected = np.outer([1 - loud, loud], [1 - quiet, quiet]).ravel()
    assert is_consistent(np.bincount(run["votes"][0, :, -1, 0]) / 4000, expected, 4000)


def test_channels_report_on_the_same_drawn_positions():
    issues = {"tax": Issue([0, 1, 2], [0.2, 0.3, 0.5], rate=50)}
    groups = [Group([[1.0]], channel=name) for name in "xy"]
    electorate = Electorate({"A": [None], "B": [1]}, issues, groups, dict.fromkeys("xy", Channel()))
    run = electorate.simulate(replicas=2000, steps=1, polls=1, seed=1, categories=3)
    shares, truth = run["share"][0, :, -1, 0], run["truth"].sel(issue="tax")
    assert (truth.sel(candidate="B") == 1).all() and (shares == truth.sel(candidate="A") / 2).all()
    assert [(shares == value).mean() for value in (0, 0.5, 1)] == pytest.approx([0.2, 0.3, 0.5], abs=0.045)


def test_sensitivity_to_each_rate():
    issues = {"tax": Issue(rate=0.5), "ignored": Issue()}
    table = Electorate({"A": [1, 1], "B": [-1, 1]}, issues, [[1, 0]]).sensitivity(
        replicas=40_000, steps=1, seed=1, categories=3
    )
    slope, low, high = table.loc["tax", "informed", "A"]
    assert slope == pytest.approx(np.sqrt(0.5) * stats.norm.pdf(np.sqrt(0.5)), abs=high - low)
    assert high - low < 0.08
    assert (table.loc["ignored"] == 0).all(axis=None)


@pytest.mark.parametrize(("centre", "lower", "upper"), [(0, 0, 1), (1, -np.inf, np.inf), (0, 6, np.inf)])
def test_weights_are_truncated_normals(centre, lower, upper):
    weights = draw_weights([Bloc(1, [centre], 0.4, lower, upper)], 5000, seed=1)[:, 0]
    distribution = stats.truncnorm((lower - centre) / 0.4, (upper - centre) / 0.4, centre, 0.4)
    assert stats.kstest(weights, distribution.cdf).pvalue > 1e-3


def test_apportioned_sizes_add_up_despite_rounding():
    assert apportion_voters([0.55, 1 - 0.55], 100_000).tolist() == [55_000, 45_000]


def test_survey_weights(tmp_path):
    (tmp_path / "survey.csv").write_text("Survey of May\n\nId;Left-Right;Green\n1;2;0,5\n2;;1,5\n")
    weights = survey_weights(tmp_path / "survey.csv", {"left right": 4, "green": 0})
    assert weights.to_dict("list") == {"left right": [-2, 0], "green": [0.5, 1.5]}


def test_codes_for_no_answer_are_not_taken_for_extreme_views(tmp_path):
    (path := tmp_path / "survey.csv").write_text("side,warmth\n2,99\n7,40\n-9,0\n")
    assert survey_weights(path, {"warmth": 50})["warmth"].tolist() == [49, -10, -50]
    with pytest.raises(InputError, match="line 4, column 'side': '-9' is off the scale"):
        survey_weights(path, {"side": 4})


def test_a_real_survey(data):
    path = data / "other/anes96.csv"
    answers = pd.read_csv(path, sep="\t")["'selfLR'"]
    electorate = Electorate.from_survey(
        path, {"selfLR": 4}, {"Clinton": [3], "Dole": [5]}, values=range(1, 8)
    )
    tally = electorate.count([[3], [5]])
    assert tally.votes.tolist() == [(answers < 4).sum(), (answers > 4).sum()]
    assert tally.split.sum() == (answers == 4).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"A": [2], "B": [1]}, ONE_ISSUE[1], [[1]]), "position"),
        ((*ONE_ISSUE, [[1, 2]]), "1 issues"),
        ((*ONE_ISSUE, [[np.nan]]), "weights"),
        ((*ONE_ISSUE, Group([[1]], {1: 0.5})), "add up to 0.5"),
        ((*ONE_ISSUE, Group([[1]], 4)), "category"),
        ((*ONE_ISSUE, Group([[1]], channel="radio")), "channel"),
        ((*ONE_ISSUE, [[1]], Channel({("A", "taxes"): None})), "Did you mean"),
    ],
)
def test_invalid_input_names_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Electorate(*arguments)
