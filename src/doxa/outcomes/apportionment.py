"""Proportional representation: from parties' votes to their seats.

Each method is written once, for arrays of (draw, party). One election runs it on exact fractions, and many
draws on floats.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.validation import ensure_list, require_choice, validate_float, validate_int
from doxa.outcomes.votes import Votes, find_contenders, get_party_index, parse_fraction, to_vote_table

_DIVISOR_STEPS = {"sainte_lague": 2, "dhondt": 1}
_EXTRA_QUOTAS = {"hare": 0, "hagenbach_bischoff": 1}
METHODS = (*_DIVISOR_STEPS, *_EXTRA_QUOTAS)

_MAX_SEATS = 1_000_000
_MAX_DENOMINATOR = 10**9  # recovers 1/150 from its float
_ROUNDING = 1e-9  # relative, in a sum of shares
_BLOCK_SIZE = 4096  # draws, so that the work arrays stay in the cache


@dataclass(frozen=True)
class SeatRules:
    """The rules of a chamber that is elected by proportional representation in one district.

    Parameters
    ----------
    seats : int
        The size of the chamber, before overhang.
    method : {"sainte_lague", "dhondt", "hare", "hagenbach_bischoff"}
        The first two divide each party's votes by 1, 3, 5, ... and by 1, 2, 3, ..., and give the seats to
        the largest quotients. The others use the quota of qualifying votes over `seats`, or ``seats + 1``,
        and then the largest remainders.
    threshold : float or str
        The share of the valid votes that a party needs, such as 0.05 or "5%".
    exempt : iterable of hashable
        The parties that qualify whatever their share.
    first_divisor : float
        Replaces the divisor 1, such as 1.4 in the modified Sainte-Laguë method.
    constituency_seats : mapping, optional
        Seats that a party keeps even if it is allocated fewer. The chamber grows by this overhang.
    """

    seats: int
    _: KW_ONLY
    method: str = "sainte_lague"
    threshold: Any = 0.0
    exempt: Iterable[Hashable] = ()
    first_divisor: float = 1.0
    constituency_seats: Mapping[Any, int] | pd.Series | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        if not isinstance(self.constituency_seats, Mapping | pd.Series | None):
            raise InputError(
                f"constituency_seats maps parties to seats, not {self.constituency_seats!r:.80}."
            )
        if self.method in _EXTRA_QUOTAS and self.first_divisor != 1:
            raise InputError(f"first_divisor applies to sainte_lague and dhondt, not to {self.method}.")
        second_divisor = 1 + _DIVISOR_STEPS.get(self.method, 0)
        minimum_seats = () if self.constituency_seats is None else self.constituency_seats.items()
        validated = {
            "seats": validate_int("seats", self.seats, 1, _MAX_SEATS),
            "threshold": parse_fraction("threshold", self.threshold),
            "exempt": tuple(ensure_list(self.exempt)),
            "first_divisor": validate_float("first_divisor", self.first_divisor, 1, second_divisor),
            "constituency_seats": {
                party: validate_int("constituency_seats", count, 0, _MAX_SEATS)
                for party, count in minimum_seats
            },
        }
        for name, value in validated.items():
            object.__setattr__(self, name, value)

    def apportion(
        self, votes: np.ndarray, parties: pd.Index, valid_votes: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Apply the rules to each row of `votes`.

        Parameters
        ----------
        votes : numpy.ndarray
            Non-negative counts or shares, with shape (draw, party).
        parties : pandas.Index
            The name of each column.
        valid_votes : float, optional
            The total that the threshold refers to. By default, each row's sum.

        Returns
        -------
        seats : numpy.ndarray
            Whole numbers with the shape of `votes`.
        is_qualified : numpy.ndarray
            Whether each party reached the threshold or is exempt.
        """
        convert = _to_fractions if len(votes) == 1 else np.asarray
        is_qualified = self._find_qualified(convert(votes), parties, convert(_get_totals(votes, valid_votes)))
        qualified_votes = np.where(is_qualified, votes, 0.0)
        if (is_empty := ~qualified_votes.any(axis=1)).any():
            location = f" in draw {is_empty.argmax()}" * (len(votes) > 1)
            raise InputError(
                f"No party has votes and reaches the threshold of {self.threshold:.4g}{location}."
            )
        allocate = self._allocate_by_divisors if self.method in _DIVISOR_STEPS else self._allocate_by_quota
        seats = np.empty(votes.shape, np.int64)
        for start in range(0, len(votes), _BLOCK_SIZE):
            # In order of votes, so that the larger party wins a tie for the last seat.
            block = qualified_votes[start : start + _BLOCK_SIZE]
            order = np.argsort(-block, axis=1, stable=True)
            allocated = allocate(convert(np.take_along_axis(block, order, axis=1)))
            np.put_along_axis(seats[start : start + _BLOCK_SIZE], order, allocated, axis=1)
        for party, count in dict(self.constituency_seats or {}).items():
            index = get_party_index(party, parties)
            seats[:, index] = np.maximum(seats[:, index], count)
        return seats, is_qualified

    def _find_qualified(self, votes: np.ndarray, parties: pd.Index, totals: np.ndarray) -> np.ndarray:
        threshold = Fraction(self.threshold).limit_denominator(_MAX_DENOMINATOR)
        is_qualified = votes * threshold.denominator >= totals * threshold.numerator
        is_qualified[:, [get_party_index(party, parties) for party in self.exempt]] = True
        return is_qualified & find_contenders(parties)

    def _allocate_by_divisors(self, votes: np.ndarray) -> np.ndarray:
        """Start from a divisor that cannot give too many seats, and add the rest one at a time."""
        step, rows = _DIVISOR_STEPS[self.method], np.arange(len(votes))
        first = Fraction(self.first_divisor).limit_denominator(_MAX_DENOMINATOR)

        def compute_quotients(party_votes: np.ndarray, seats: np.ndarray) -> np.ndarray:
            return party_votes / np.where(seats == 0, first.numerator, (1 + step * seats) * first.denominator)

        # Sainte-Laguë rounds each party up by at most half a seat.
        slack = (step - 1) * np.count_nonzero(votes, axis=1, keepdims=True)
        scaled = votes * np.maximum(step * self.seats - slack, 0) / votes.sum(axis=1, keepdims=True)
        seats = (scaled.astype(np.int64) + step - 1) // step
        seats[scaled * first.denominator < first.numerator] = 0
        quotients, remaining = compute_quotients(votes, seats), self.seats - seats.sum(axis=1)
        for iteration in range(remaining.max()):
            rows = rows[remaining[rows] > iteration]
            cells = rows, quotients[rows].argmax(axis=1)
            seats[cells] += 1
            quotients[cells] = compute_quotients(votes[cells], seats[cells])
        return seats

    def _allocate_by_quota(self, votes: np.ndarray) -> np.ndarray:
        scaled, totals = votes * (self.seats + _EXTRA_QUOTAS[self.method]), votes.sum(axis=1, keepdims=True)
        seats = (scaled // totals).astype(np.int64)
        ranks = np.argsort(np.argsort(-(scaled % totals), axis=1, stable=True), axis=1)
        remaining = self.seats - seats.sum(axis=1, keepdims=True)
        # If every party has a whole number of the smaller quota, the smallest returns the excess seat.
        is_smallest = ranks == np.count_nonzero(votes, axis=1, keepdims=True) - 1
        return seats + (ranks < remaining) - (is_smallest & (remaining < 0))


def allocate_seats(
    votes: Votes,
    seats: int,
    *,
    method: str = "sainte_lague",
    threshold: float | str = 0.0,
    valid_votes: float | None = None,
    exempt: Iterable[Hashable] = (),
    first_divisor: float = 1.0,
    constituency_seats: Mapping[Any, int] | pd.Series | None = None,
) -> pd.Series | pd.DataFrame:
    """Allocate a chamber's seats in proportion to the votes.

    One election is computed in exact fractions. A tie for the last seat goes to the party with more votes,
    and then to the one that is listed first.

    Parameters
    ----------
    votes : mapping, pandas.Series, pandas.DataFrame or array_like
        Counts or shares by party, or by (draw, party). `Others` counts as valid votes and gets no seat.
    seats, method, threshold, exempt, first_divisor, constituency_seats
        As for `doxa.outcomes.SeatRules`.
    valid_votes : float, optional
        The total that the threshold refers to, if `votes` omits minor parties.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        Seats by party, or by (draw, party).

    Raises
    ------
    InputError
        If the votes exceed `valid_votes`, or no party qualifies.

    Examples
    --------
    >>> votes = {"Red": 4_700, "Blue": 3_300, "Green": 1_600, "Gold": 400}
    >>> allocate_seats(votes, 20, method="dhondt", threshold=0.05).to_dict()
    {'Red': 10, 'Blue': 7, 'Green': 3, 'Gold': 0}
    """
    rules = SeatRules(
        seats,
        method=method,
        threshold=threshold,
        exempt=exempt,
        first_divisor=first_divisor,
        constituency_seats=constituency_seats,
    )
    table = to_vote_table(votes)
    allocated = rules.apportion(table.to_numpy(), table.columns, valid_votes)[0]
    if not isinstance(votes, Mapping) and np.ndim(votes) == 2:
        return pd.DataFrame(allocated, table.index, table.columns)
    return pd.Series(allocated[0], table.columns, name="seats")


def _get_totals(votes: np.ndarray, valid_votes: float | None) -> np.ndarray:
    """Return the valid votes of each draw as a column, or as one number."""
    totals = (_to_fractions(votes) if len(votes) == 1 else votes).sum(axis=1, keepdims=True)
    if valid_votes is None:
        return totals
    if (largest := float(totals.max())) > validate_float("valid_votes", valid_votes, 0) * (1 + _ROUNDING):
        raise InputError(
            f"valid_votes ({valid_votes:,.10g}) is less than the sum of the votes ({largest:,.10g}). "
            "Give both in the same unit."
        )
    return np.array([[valid_votes]], float)


def _to_fractions(values: np.ndarray) -> np.ndarray:
    """Return each number as the decimal that it prints as, so that 0.1 is exactly a third of 0.3."""
    return np.array([Fraction(str(value)) for value in values.flat], object).reshape(values.shape)
