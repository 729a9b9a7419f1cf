"""Forecasts of three or more parties: intervals, draws, previous results, seats and run-offs."""

import io

import numpy as np
import pandas as pd
import pytest

from doxa import InputError, allocate_seats, forecast, forecast_runoff
from doxa.polls import EXAMPLE_ELECTION_DAY
from doxa.polls.model.constants import PARLIAMENTS
from doxa.polls.model.parties import PartyInputs, predict_parties
from doxa.polls.previous import match_previous, read_previous

ROUND_POLLS = pd.DataFrame(
    [["2030-04-01", 38, 30, 28, 4], ["2030-04-02", 44, 56, None, None], ["2030-04-20", 70, None, 30, None]],
    columns=["date", "Red", "Blue", "Gold", "Others"],
)


@pytest.fixture(scope="module")
def seats(party_forecast):
    coalitions = ["Blue+Purple+Orange+Yellow", "Red+Green"]
    return party_forecast.allocate_seats(200, threshold="5%", coalitions=coalitions, draws=4000, seed=1)


def test_shares_and_spreads_follow_the_formula():
    shares, previous = np.array([0.5, 0.3, 0.2]), np.array([0.35, 0.4, np.nan])
    result = predict_parties(PartyInputs(shares, 0.9, 45, 1e5, previous, np.isnan(previous)), PARLIAMENTS)
    gaps = np.array([0.35 - 0.45, 0.4 - 0.27, 0])
    np.testing.assert_allclose(result.shares, shares + 0.18 * 45 / 90 * (gaps - shares * 0.03))
    spread = np.sqrt(0.021**2 + 0.038**2 * (1 - np.exp(-45 / 26)))
    np.testing.assert_allclose(result.spreads, [spread, spread, 1.5 * spread])


@pytest.mark.parametrize("fixture", ["party_forecast", "example_forecast"])
def test_draws_agree_with_the_printed_intervals(fixture, request):
    result = request.getfixturevalue(fixture)
    draws, summary = result.draws(40_000, seed=1), result.candidates
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    np.testing.assert_allclose([(draws < summary["low"]).mean(), (draws > summary["high"]).mean()], 0.05, 0.1)
    wins = draws[result.contenders].idxmax(axis=1).value_counts(normalize=True)
    np.testing.assert_allclose(wins, summary["win_probability"][wins.index], atol=0.01)
    unseeded = result.draws(5)
    pd.testing.assert_frame_equal(unseeded, result.draws(5, seed=unseeded.attrs["seed"]))


def test_previous_results_pull_the_shares_and_widen_a_new_party(party_forecast):
    previous = {"blue": 45, "Red": 20, "Green": 14, "Purple": 12, "Orange": 6}
    result = forecast(party_forecast.request.table, EXAMPLE_ELECTION_DAY, previous=previous)
    assert result.share["Blue"] > party_forecast.share["Blue"] + 0.003
    widths = [each.candidates.eval("high - low")["Yellow"] for each in (result, party_forecast)]
    assert widths[0] / widths[1] == pytest.approx(1.5, abs=0.1)
    assert "New, with wider errors: Yellow" in " ".join(str(result).split())


@pytest.mark.parametrize(
    "text",
    [
        "party,share\nRed,60%\nBlue,40%\nGold,\nTotal,100%\n",
        "Partei;Stimmen\nRed;6000\nBlue;4000\n",
        "Red,Blue\n0.6,0.4\n",
        "party,share,previous_share\nRed,10,60\nBlue,50,40\nGold,40,\n",
    ],
)
def test_layouts_of_previous_results(text):
    parties = ["Red", "Blue", "Gold"]
    previous = match_previous(read_previous(io.StringIO(text), {}, None), parties, parties)
    np.testing.assert_allclose(previous, [0.6, 0.4, np.nan])


@pytest.mark.parametrize(
    ("previous", "message"),
    [({"Red": 70, "Blue": 60}, "add up to 130%"), ({"Red": 50, "Bleu": 40}, "no poll has Bleu")],
)
def test_bad_previous_results_are_refused(previous, message):
    with pytest.raises(InputError, match=message):
        match_previous(read_previous(previous, {}, None), ["Red", "Blue"], ["Red", "Blue"])


def test_every_draw_is_apportioned(seats):
    for draw in range(5):
        expected = allocate_seats(seats.vote_draws.iloc[draw], 200, method="sainte_lague", threshold=0.05)
        assert seats.seat_draws.iloc[draw].to_dict() == expected[seats.parties.index].to_dict()
    assert seats.parties["threshold_probability"]["Yellow"] == (seats.vote_draws["Yellow"] >= 0.05).mean()
    majority = (seats.seat_draws[["Red", "Green"]].sum(axis=1) > 100).mean()
    assert seats.coalitions["majority_probability"]["Red+Green"] == majority


def test_the_threshold_is_of_all_votes_and_no_contender_may_be_omitted(party_forecast):
    table, names = party_forecast.request.table, party_forecast.contenders.tolist()
    named = forecast(table, EXAMPLE_ELECTION_DAY, candidates=names, since="2030-08-01")
    votes = named.allocate_seats(200, threshold=0.05, draws=100, seed=1).vote_draws
    assert votes[names].sum(axis=1).to_numpy() == pytest.approx(table.shares.tail(5).sum(axis=1).mean())
    with pytest.raises(InputError, match="omits Green"):
        forecast(table, EXAMPLE_ELECTION_DAY, candidates=names[:2]).allocate_seats(200, threshold=0.05)


def test_the_stress_test_makes_each_outcome_an_even_bet(seats):
    outcomes = seats.stress_test().outcomes
    assert set(outcomes["outcome"]) == {"majority", "threshold"}
    for row in outcomes.itertuples():
        votes = seats.vote_draws.copy()
        votes[row.party] *= np.exp(row.shift)
        if row.outcome == "threshold":
            holds = votes[row.party] >= 0.05 * votes.sum(axis=1)
        else:
            holds = allocate_seats(votes, 200, threshold=0.05)[seats.members[row.subject]].sum(axis=1) > 100
        assert holds.mean() == pytest.approx(0.5, abs=0.005)


def test_a_runoff_uses_polled_pairings_and_reports_the_others_as_unknown():
    result = forecast_runoff(ROUND_POLLS, "2030-04-14", draws=5000, seed=1)
    assert list(result.runoffs) == [("Red", "Blue")]  # The other pairing was polled after the first round.
    pairings, blue = result.pairings["probability"], result.candidates.loc["Blue"]
    expected = forecast(ROUND_POLLS.iloc[[1], :3], "2030-04-28").win_probability["Blue"]
    assert blue["win_probability"] == pytest.approx(
        blue["outright_probability"] + pairings["Red", "Blue"] * expected
    )
    assert result.unknown_probability == pytest.approx(pairings.drop(("Red", "Blue")).sum())
    assert "unknown" in str(result)

    options = {"runoff_polls": ROUND_POLLS.iloc[[1], [0, 2, 1]], "draws": 5000, "seed": 1}
    separate = forecast_runoff(ROUND_POLLS[:1], "2030-04-14", **options)
    pd.testing.assert_frame_equal(separate.candidates, result.candidates)
