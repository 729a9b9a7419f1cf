"""Winner-take-all districts: an electoral college, or a chamber of single-member seats."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import validate_int
from doxa.outcomes.parliament import has_majority
from doxa.outcomes.plurality import NO_WINNER


@dataclass(frozen=True, init=False, eq=False)
class Chamber:
    """A body in which the winner of each race takes all of its seats or electoral votes.

    Parameters
    ----------
    weights : array_like
        The seats or electoral votes of each race.
    continuing : array_like
        For each candidate or party, the seats that it holds without a race.
    tie_winner : int, optional
        The index of the party that governs with exactly half of the seats.

    Examples
    --------
    >>> chamber = Chamber([3, 2, 1], tie_winner=1)
    >>> totals = chamber.count_seats([[0, 1, 1], [0, 0, 1]])
    >>> totals.tolist(), chamber.select_winners(totals).tolist()
    ([[3, 3], [5, 1]], [1, 0])
    """

    weights: np.ndarray
    continuing: np.ndarray
    tie_winner: int

    def __init__(
        self, weights: ArrayLike, continuing: ArrayLike = (0, 0), tie_winner: int | None = None
    ) -> None:
        for name, values in {"weights": weights, "continuing": continuing}.items():
            array = validate_array(name, values, 0, 10**9)
            if array.ndim != 1 or (array % 1).any():
                raise InputError(f"{name} must be a sequence of whole numbers, not {values!r:.80}.")
            object.__setattr__(self, name, array.astype(np.int64))
        last_index = len(self.continuing) - 1
        index = NO_WINNER if tie_winner is None else validate_int("tie_winner", tie_winner, 0, last_index)
        object.__setattr__(self, "tie_winner", index)

    @property
    def size(self) -> int:
        """The number of seats, with the continuing ones."""
        return int(self.weights.sum() + self.continuing.sum())

    @property
    def majority(self) -> int:
        """The least number of seats that is more than half."""
        return self.size // 2 + 1

    def count_seats(self, winners: ArrayLike) -> np.ndarray:
        """Sum each party's seats.

        Parameters
        ----------
        winners : array_like
            The index of each race's winner, with shape (..., race), as `select_winners` returns it.

        Returns
        -------
        numpy.ndarray
            Seats with shape (..., party).
        """
        winners, party_count = np.asarray(winners), len(self.continuing)
        if winners.shape[-1:] != self.weights.shape or winners.max(initial=0) >= party_count:
            raise InputError(
                f"winners must have {len(self.weights)} races on its last axis, and indices below "
                f"{party_count}, the length of continuing."
            )
        totals = [np.einsum("...r,r->...", winners == party, self.weights) for party in range(party_count)]
        return np.stack(totals, axis=-1) + self.continuing

    def select_winners(self, totals: np.ndarray) -> np.ndarray:
        """Return the party that has a majority, or exactly half of the seats and the tie rule.

        Parameters
        ----------
        totals : numpy.ndarray
            The result of `count_seats`.

        Returns
        -------
        numpy.ndarray
            Party indices with shape (...), or `NO_WINNER`.
        """
        is_winner = has_majority(totals, self.size)
        if self.tie_winner != NO_WINNER:
            is_winner[..., self.tie_winner] |= 2 * totals[..., self.tie_winner] == self.size
        return np.where(is_winner.any(axis=-1), is_winner.argmax(axis=-1), NO_WINNER)

    def find_tipping_points(self, margins: np.ndarray, party: int) -> np.ndarray:
        """Find the race that completes a party's majority, if it takes the races in order of its margin.

        Parameters
        ----------
        margins : numpy.ndarray
            The party's lead, with shape (draw, race).
        party : int
            The party's index.

        Returns
        -------
        numpy.ndarray
            A race index for each draw. It is -1 if no race can decide the outcome.
        """
        required = self.count_required(party)
        if not 0 < required <= self.weights.sum():
            return np.full(len(margins), -1)
        return _find_completing(margins, self.weights, required)

    def compute_required_shifts(self, margins: np.ndarray, party: int, targets: np.ndarray) -> np.ndarray:
        """Compute the least amount that, added to a party's margin in some races, makes it the winner.

        Parameters
        ----------
        margins : numpy.ndarray
            The party's lead, with shape (draw, race).
        party : int
            The party's index.
        targets : numpy.ndarray
            A mask of the races that shift. It must have at least one.

        Returns
        -------
        numpy.ndarray
            An amount for each draw. It is negative if the party wins already, and infinite if those races
            cannot change the outcome.
        """
        required = self.count_required(party) - np.einsum("dr,r->d", margins > 0, self.weights * ~targets)
        shifted, weights = margins[:, targets], self.weights[targets]
        shifts = -shifted[np.arange(len(shifted)), _find_completing(shifted, weights, required[:, None])]
        return np.select([required <= 0, required > weights.sum()], [-np.inf, np.inf], shifts)

    def count_required(self, party: int) -> int:
        """Count the seats that a party must win in the races.

        Parameters
        ----------
        party : int
            The party's index.

        Returns
        -------
        int
            The seats that it needs to govern, less its continuing ones.
        """
        to_govern = (self.size + 1) // 2 if party == self.tie_winner else self.majority
        return to_govern - int(self.continuing[party])


def _find_completing(margins: np.ndarray, weights: np.ndarray, required: np.ndarray | int) -> np.ndarray:
    """Return the race at which each draw's weights, in descending order of margin, reach `required`."""
    order = np.argsort(-margins, axis=1)
    return order[np.arange(len(order)), (weights[order].cumsum(axis=1) >= required).argmax(axis=1)]
