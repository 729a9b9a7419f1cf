import numpy as np
import pandas as pd
import pytest

from doxa import Electorate, InputError, Race, allocate_seats
from doxa.election import get_final_shares
from doxa.outcomes import (
    NO_WINNER,
    Chamber,
    SeatRules,
    elect_in_two_rounds,
    elect_parliament,
    select_margin_winners,
    select_winners,
)


def test_coalitions_are_summed_within_each_draw():
    """The mean vote would leave C under the threshold, and give A and C no majority at all."""
    votes = pd.DataFrame({"A": [45, 45, 45], "B": [49, 52, 52], "C": [6, 3, 3]})
    result = elect_parliament(votes, SeatRules(100, threshold=0.05), coalitions={"Left": "a + c"})
    assert result.seat_draws.to_numpy().tolist() == [[45, 49, 6], [46, 54, 0], [46, 54, 0]]
    assert result.parties["threshold_probability"].tolist() == pytest.approx([1, 1, 1 / 3])
    assert result.parties["majority_probability"].tolist() == pytest.approx([0, 2 / 3, 0])
    assert result.coalitions.loc["Left"].tolist() == pytest.approx([143 / 3, 46, 51, 1 / 3])
    assert result.members == {"Left": ["A", "C"]}


def test_a_majority_is_more_than_half_of_the_chamber_with_its_overhang():
    def compute_probability(votes, **options):
        return elect_parliament(votes, SeatRules(10, **options)).parties["majority_probability"]["A"]

    assert compute_probability({"A": 5, "B": 5}) == 0
    assert compute_probability({"A": 6, "B": 4}) == 1
    assert compute_probability({"A": 6, "B": 4}, constituency_seats={"B": 6}) == 0


def test_a_plus_sign_may_be_part_of_a_name():
    votes, rules = {"+Europa": 1, "A + B": 5, "C": 4, "Others": 1}, SeatRules(10)
    result = elect_parliament(votes, rules, coalitions=["A+B++Europa", ["C"]])
    assert list(result.members.values()) == [["A + B", "+Europa"], ["C"]]
    for coalition, message in [("C+D", "Unknown party 'D'"), ("C+C", "once"), ("C+Others", "Unknown party")]:
        with pytest.raises(InputError, match=message):
            elect_parliament(votes, rules, coalitions=coalition)


def test_continuing_seats_and_the_tie_rule_decide_a_chamber():
    winners = select_margin_winners(np.array([[1, 1, 1], [1, 1, -1], [1, -1, -1], [-1, -1, -1]]))
    chamber = Chamber([1, 1, 1], [2, 2, 1])
    totals = chamber.count_seats(winners)
    assert totals.tolist() == [[5, 2, 1], [4, 3, 1], [3, 4, 1], [2, 5, 1]]
    assert chamber.select_winners(totals).tolist() == [0, NO_WINNER, NO_WINNER, 1]
    assert Chamber([1, 1, 1], [2, 2, 1], 1).select_winners(totals).tolist() == [0, NO_WINNER, 1, 1]


@pytest.mark.parametrize("tie_winner", [None, 0, 1])
def test_a_party_wins_exactly_if_it_carries_its_tipping_point(tie_winner):
    margins = np.random.default_rng(0).normal(size=(500, 6))
    chamber = Chamber([5, 4, 3, 3, 1, 0], [3, 1], tie_winner)
    winners = chamber.select_winners(chamber.count_seats(select_margin_winners(margins)))
    for party, leads in enumerate([margins, -margins]):
        races = chamber.find_tipping_points(leads, party)
        assert ((leads[np.arange(500), races] > 0) == (winners == party)).all()
    assert (Chamber([1] * 6, [9, 0]).find_tipping_points(margins, 0) == -1).all()


def test_two_rounds_match_a_count_by_hand():
    votes = pd.DataFrame(
        [[51, 20, 10, 19], [50, 20, 10, 20], [30, 15, 20, 35], [20, 30, 25, 25]],
        columns=["A", "B", "C", "Others"],
    )
    result = elect_in_two_rounds(votes, {("B", "A"): 0.6, ("B", "C"): 0.2})
    expected = [[0.75, 0.25, 0.35, 0.25], [0.5, 0, 0.2, 0], [0.5, 0, 0.2, 0.25]]
    np.testing.assert_allclose(result.candidates, expected)
    assert result.pairings["win_probability"].isna().to_dict() == {
        ("A", "B"): False,
        ("A", "C"): True,
        ("B", "C"): False,
    }
    assert result.candidates["win_probability"].sum() + result.unknown_probability == pytest.approx(1)
    assert elect_in_two_rounds(votes, {}, outright_share="45%").candidates["outright_probability"]["A"] == 0.5


def test_the_rules_apply_to_simulated_races():
    race = Race({"A": 45, "B": 40, "C": 15}, rate=0.4)
    shares = get_final_shares(race.simulate(steps=1, replicas=4000, seed=1))
    result = elect_parliament(shares, SeatRules(99, threshold=0.1))
    expected = race.win_probability(above=0.1)
    assert result.parties["threshold_probability"].tolist() == pytest.approx(expected.tolist(), abs=0.025)
    outright = elect_in_two_rounds(shares, {}).candidates["outright_probability"]
    assert outright.tolist() == pytest.approx(race.win_probability(above=0.5).tolist(), abs=0.025)
    districts = shares.to_numpy().reshape(1000, 4, 3)
    totals = Chamber([1, 2, 3, 4], [0, 0, 0]).count_seats(select_winners(districts))
    assert totals.mean(axis=0) == pytest.approx(10 * race.win_probability().to_numpy(), abs=0.3)


def test_the_rules_apply_to_a_simulated_electorate():
    run = Electorate.from_paper(voters=101).simulate(replicas=5, steps=4, seed=1, categories="informed")
    seats = allocate_seats(get_final_shares(run, "informed"), 101)
    assert seats.to_numpy().tolist() == run["votes"][0, :, -1].values.tolist()
    with pytest.raises(InputError, match="Unknown category 'unaware'"):
        get_final_shares(run)
