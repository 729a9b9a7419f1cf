"""The plurality rule: the candidate with the most votes wins."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.validation import require_choice, validate_float

NO_WINNER = -1


def find_leaders(votes: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """Mark the candidates who have the most votes, alone or jointly.

    Parameters
    ----------
    votes : numpy.ndarray
        Counts or shares, with shape (..., candidate).
    tolerance : float
        A candidate this close to the maximum counts as tied.

    Returns
    -------
    numpy.ndarray
        Booleans with the shape of `votes`.
    """
    return votes >= votes.max(axis=-1, keepdims=True) - tolerance


def select_winners(
    votes: ArrayLike, *, tie_break: Literal["first", "none"] | np.ndarray = "first", tolerance: float = 0.0
) -> np.ndarray:
    """Return the plurality winner of each election.

    Parameters
    ----------
    votes : array_like
        Counts or shares, with shape (..., candidate).
    tie_break : {"first", "none"} or numpy.ndarray
        Who wins a tie for the most votes: the candidate with the lowest index, or nobody. An array with the
        shape of `votes` holds priorities, of which the highest wins. Random priorities make a fair draw that
        can be repeated on other votes.
    tolerance : float
        A candidate this close to the maximum counts as tied. It absorbs the rounding of fractional votes.

    Returns
    -------
    numpy.ndarray
        Candidate indices, with shape (...). A tie that nobody wins is `NO_WINNER`, which is -1.

    Examples
    --------
    >>> votes = [[3, 5, 1], [4, 1, 4]]
    >>> select_winners(votes).tolist()
    [1, 0]
    >>> select_winners(votes, tie_break="none").tolist()
    [1, -1]
    >>> select_winners(votes, tie_break=np.array([[0.9, 0.1, 0.5], [0.2, 0.9, 0.7]])).tolist()
    [1, 2]
    """
    votes, tolerance = validate_array("votes", votes), validate_float("tolerance", tolerance, 0)
    if not (votes.ndim and votes.shape[-1]):
        raise InputError(f"votes must have the shape (..., candidate), not {votes.shape}.")
    if not isinstance(tie_break, str):
        priorities = validate_array("tie_break", tie_break)
        if priorities.shape != votes.shape:
            raise InputError(f"tie_break must have the shape {votes.shape}, not {priorities.shape}.")
        return np.where(find_leaders(votes, tolerance), priorities, -np.inf).argmax(axis=-1)
    if require_choice("tie_break", tie_break, ("first", "none")) == "first":
        return (find_leaders(votes, tolerance) if tolerance else votes).argmax(axis=-1)
    is_leader = find_leaders(votes, tolerance)
    return np.where(is_leader.sum(axis=-1) == 1, is_leader.argmax(axis=-1), NO_WINNER)


def select_margin_winners(margins: np.ndarray) -> np.ndarray:
    """Return the winner of each election between two candidates.

    Parameters
    ----------
    margins : numpy.ndarray
        The first candidate's lead, on any scale. The first candidate wins a tie.

    Returns
    -------
    numpy.ndarray
        Candidate indices, 0 or 1, with the shape of `margins`.
    """
    return (margins < 0).view(np.int8)
