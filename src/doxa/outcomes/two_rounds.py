"""The two-round rule: without an outright majority, the two leaders meet in a run-off."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.outcomes.votes import Votes, find_contenders, get_party_index, parse_fraction, to_vote_table


@dataclass(frozen=True, eq=False)
class TwoRounds:
    """The result of `elect_in_two_rounds`.

    Attributes
    ----------
    candidates : pandas.DataFrame
        By candidate: the `qualify_probability` of winning the first round outright or reaching the run-off,
        the `outright_probability`, the `win_probability` outright or in a known pairing, and the
        `unknown_probability` of being in a pairing whose outcome is unknown. The overall probability lies
        between `win_probability` and the sum of the last two.
    pairings : pandas.DataFrame
        By (`first`, `second`), the most probable first: the `probability` of that run-off, and the first
        candidate's `win_probability` in it, which is NaN if it is unknown.
    """

    candidates: pd.DataFrame
    pairings: pd.DataFrame

    @property
    def unknown_probability(self) -> float:
        """The probability of a run-off whose outcome is unknown."""
        return float(self.pairings["probability"][self.pairings["win_probability"].isna()].sum())


def elect_in_two_rounds(
    votes: Votes,
    runoffs: Mapping[tuple[Hashable, Hashable], float],
    *,
    outright_share: float | str = 0.5,
) -> TwoRounds:
    """Combine draws of a first round with the odds in each run-off, which are independent of the draws.

    Parameters
    ----------
    votes : pandas.DataFrame or array_like
        First-round counts or shares by (draw, candidate), from any model. The candidate who is listed first
        wins a tie.
    runoffs : mapping
        For each pair of candidates whose odds are known, the probability that the first beats the second.
    outright_share : float or str
        The share of the valid votes that a leader must exceed to win without a run-off.

    Returns
    -------
    TwoRounds

    Examples
    --------
    >>> votes = pd.DataFrame({"Red": [40, 40], "Blue": [35, 25], "Gold": [25, 35]})
    >>> result = elect_in_two_rounds(votes, {("Blue", "Red"): 0.75})
    >>> result.candidates["win_probability"].to_dict(), result.unknown_probability
    ({'Red': 0.125, 'Blue': 0.375, 'Gold': 0.0}, 0.5)
    """
    table = to_vote_table(votes)
    contenders = table.loc[:, find_contenders(table.columns)]
    names, values, count = contenders.columns.rename("candidate"), contenders.to_numpy(), contenders.shape[1]
    if count < 2:
        raise InputError(f"votes must have at least two candidates, not {count}.")
    odds = np.full((count, count), np.nan)
    for pair, probability in runoffs.items():
        indices = [get_party_index(name, names) for name in pair] if isinstance(pair, tuple) else []
        if len(indices) != 2 or indices[0] == indices[1]:
            raise InputError(f"runoffs must have pairs of different candidates as keys, not {pair!r:.80}.")
        odds[*indices] = validate_float("runoffs", probability, 0, 1)
        odds[*indices[::-1]] = 1 - probability

    leaders, runners_up = np.argsort(-values, axis=1, stable=True)[:, :2].T
    required = parse_fraction("outright_share", outright_share) * table.to_numpy().sum(axis=1)
    is_outright = values.max(axis=1) > required
    outright = np.bincount(leaders[is_outright], minlength=count) / len(values)
    meetings = np.bincount((leaders * count + runners_up)[~is_outright], minlength=count**2).reshape(
        odds.shape
    )
    meetings = (meetings + meetings.T) / len(values)
    candidates = {
        "qualify_probability": outright + meetings.sum(axis=1),
        "outright_probability": outright,
        "win_probability": outright + np.nansum(meetings * odds, axis=1),
        "unknown_probability": (meetings * np.isnan(odds)).sum(axis=1),
    }
    first, second = np.nonzero(np.triu(meetings))
    pairings = pd.DataFrame(
        {"probability": meetings[first, second], "win_probability": odds[first, second]},
        pd.MultiIndex.from_arrays([names[first], names[second]], names=["first", "second"]),
    )
    return TwoRounds(
        pd.DataFrame(candidates, names), pairings.sort_values("probability", ascending=False, kind="stable")
    )
