from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from doxa import InputError, allocate_seats
from doxa.outcomes import METHODS

VOTES = {"A": 100_000, "B": 80_000, "C": 30_000, "D": 20_000}


def allocate_plainly(votes, seat_count, method, threshold=0, first_divisor=1):
    """The methods by their definitions, in fractions. Ties go to the larger party, then to the earlier."""
    votes = [Fraction(count) * (count >= threshold * sum(votes)) for count in votes]
    parties, seats = [index for index, count in enumerate(votes) if count], [0] * len(votes)
    if method in ("dhondt", "sainte_lague"):
        step = 1 if method == "dhondt" else 2

        def get_priority(index):
            return votes[index] / (1 + step * seats[index] if seats[index] else first_divisor)
    else:
        quota = sum(votes) / (seat_count + (method == "hagenbach_bischoff"))

        def get_priority(index):
            return votes[index] / quota - seats[index]

    for _ in range(seat_count):
        seats[max(parties, key=lambda index: (get_priority(index), votes[index], -index))] += 1
    return seats


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("dhondt", [4, 3, 1, 0]),
        ("sainte_lague", [3, 3, 1, 1]),
        ("hare", [3, 3, 1, 1]),  # 3.48, 2.78, 1.04 and 0.70 quotas
        ("hagenbach_bischoff", [4, 3, 1, 0]),  # 3.91, 3.13, 1.17 and 0.78
    ],
)
def test_each_method_matches_a_worked_example(method, expected):
    assert allocate_seats(VOTES, 8, method=method).to_dict() == dict(zip(VOTES, expected, strict=True))


@settings(max_examples=200)
@given(
    votes=st.lists(st.integers(0, 12) | st.integers(0, 10**8), min_size=1, max_size=8).filter(any),
    seat_count=st.integers(1, 40),
    method=st.sampled_from(METHODS),
    percent=st.sampled_from([0, 7, 10]),
    first_divisor=st.sampled_from([Fraction(1), Fraction(7, 5), Fraction(2)]),
)
def test_fractions_and_floats_match_the_definition(votes, seat_count, method, percent, first_divisor):
    first_divisor = first_divisor if method in ("dhondt", "sainte_lague") else 1
    expected = allocate_plainly(votes, seat_count, method, Fraction(percent, 100), first_divisor)
    options = {"method": method, "threshold": percent / 100, "first_divisor": float(first_divisor)}
    assert allocate_seats(votes, seat_count, **options).tolist() == expected
    assert allocate_seats([votes, votes], seat_count, **options).to_numpy().tolist() == [expected] * 2


@pytest.mark.parametrize("method", METHODS)
def test_every_draw_of_several_blocks_is_apportioned_alone(method):
    draws = pd.DataFrame(np.random.default_rng(0).dirichlet([30, 25, 10, 5, 4], 5000), columns=list("ABCDE"))
    seats = allocate_seats(draws, 63, method=method, threshold="5%")
    assert (seats.sum(axis=1) == 63).all()
    for index in range(0, 5000, 499):
        assert seats.iloc[index].tolist() == allocate_plainly(draws.iloc[index].tolist(), 63, method, 0.05)


def test_decimal_shares_are_exact():
    assert allocate_seats({"A": 0.3, "B": 0.1}, 3, method="dhondt").tolist() == [3, 0]  # a tie: 0.3 / 3
    assert allocate_seats({"A": 0.93, "B": 0.07}, 100, threshold=0.07).tolist() == [93, 7]
    assert allocate_seats([149, 1], 150, threshold=1 / 150).tolist() == [149, 1]


def test_the_threshold_refers_to_all_valid_votes():
    assert allocate_seats({"A": 90, "B": 5}, 19, threshold=0.05).tolist() == [18, 1]
    assert allocate_seats({"A": 90, "B": 5}, 19, threshold=0.05, valid_votes=101).tolist() == [19, 0]
    assert allocate_seats({"A": 90, "B": 5, "Others": 6}, 19, threshold=0.05).tolist() == [19, 0, 0]


def test_exemptions_and_overhang():
    votes, options = {"A": 60, "B": 38, "C": 2}, {"threshold": 0.05, "exempt": "c"}
    assert allocate_seats(votes, 50, **options).tolist() == [30, 19, 1]
    assert allocate_seats(votes, 50, constituency_seats={"C": 3, "A": 9}, **options).tolist() == [30, 19, 3]


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        (VOTES, {"valid_votes": 200_000}, r"200,000\) is less than the sum of the votes \(230,000"),
        (VOTES, {"threshold": 5}, "0.05"),
        (VOTES, {"threshold": "five"}, "such as 0.05"),
        (VOTES, {"threshold": 0.9}, "No party"),
        (VOTES, {"method": "d'Hondt"}, "Did you mean 'dhondt'"),
        (VOTES, {"method": "hare", "first_divisor": 1.4}, "first_divisor"),
        (VOTES, {"exempt": ["E"]}, "Unknown party 'E'"),
        (VOTES, {"constituency_seats": {"A": -1}}, "constituency_seats"),
        ({"A": 1, "B": -1}, {}, "at least 0"),
        ({"A": 1, "B": np.nan}, {}, "finite"),
        ({"A": 0, "B": 0}, {}, "No party"),
        ({}, {}, "shape"),
        (pd.Series([1, 2], ["A", "A"]), {}, "twice"),
    ],
)
def test_bad_input_gets_one_error(votes, options, message):
    with pytest.raises(InputError, match=message):
        allocate_seats(votes, 10, **options)


def test_the_official_results_are_reproduced(data):
    cases = pd.read_csv(data / "elections/apportionment_cases.csv")
    parties = pd.read_csv(data / "elections/apportionment_votes.csv", index_col=["case", "party"])
    assert len(cases) == 14
    for case in cases.itertuples():
        rows = parties.loc[case.case]
        seats = allocate_seats(
            rows["votes"],
            case.seat_count,
            method=case.method,
            threshold=case.threshold / 100,
            valid_votes=case.valid_votes,
            exempt=rows.index[rows["exempt"] == 1],
            first_divisor=case.first_divisor,
            constituency_seats=rows["constituency_seats"],
        )
        assert seats.to_dict() == rows["expected_seats"].to_dict(), case.case
