"""Electoral rules. They take arrays of votes and know nothing of the models that produce them."""

from doxa.outcomes.apportionment import METHODS, SeatRules, allocate_seats
from doxa.outcomes.districts import Chamber
from doxa.outcomes.parliament import Parliament, elect_parliament
from doxa.outcomes.plurality import NO_WINNER, find_leaders, select_margin_winners, select_winners
from doxa.outcomes.two_rounds import TwoRounds, elect_in_two_rounds
from doxa.outcomes.votes import OTHERS

__all__ = [
    "METHODS",
    "NO_WINNER",
    "OTHERS",
    "Chamber",
    "Parliament",
    "SeatRules",
    "TwoRounds",
    "allocate_seats",
    "elect_in_two_rounds",
    "elect_parliament",
    "find_leaders",
    "select_margin_winners",
    "select_winners",
]
