"""The distribution of a parliament's seats and majorities, over draws of the vote."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.arrays import require_type
from doxa.core.errors import InputError
from doxa.core.validation import ensure_list
from doxa.outcomes.apportionment import SeatRules
from doxa.outcomes.votes import (
    Votes,
    find_contenders,
    fold_name,
    get_party_index,
    summarise_counts,
    to_vote_table,
)

Coalition = str | Sequence[Hashable]
Coalitions = Iterable[Coalition] | Mapping[str, Coalition]
"""Each is "A+B" or a sequence of parties. A mapping names them."""


@dataclass(frozen=True, eq=False)
class Parliament:
    """The result of `elect_parliament`.

    Attributes
    ----------
    rules : SeatRules
    parties : pandas.DataFrame
        By party: the mean `seats`, their 90% interval from `low` to `high`, the `threshold_probability` of
        qualifying, and the `majority_probability` of more than half of the seats alone.
    coalitions : pandas.DataFrame
        By coalition: `seats`, `low`, `high` and `majority_probability`.
    members : dict
        The parties of each coalition.
    seat_draws : pandas.DataFrame
        Seats by (draw, party).
    """

    rules: SeatRules
    parties: pd.DataFrame
    coalitions: pd.DataFrame
    members: dict[str, list[Any]]
    seat_draws: pd.DataFrame


def elect_parliament(
    votes: Votes, rules: SeatRules, *, coalitions: Coalitions = (), valid_votes: float | None = None
) -> Parliament:
    """Apportion every draw of the vote, and sum each coalition's seats within the draw.

    Parameters
    ----------
    votes : pandas.DataFrame or array_like
        Counts or shares by (draw, party), from any model.
    rules : SeatRules
        The chamber's size, method and threshold.
    coalitions : iterable or mapping
        Each is "A+B" or a sequence of parties. A mapping names them.
    valid_votes : float, optional
        The total that the threshold refers to, if `votes` omits minor parties.

    Returns
    -------
    Parliament

    Examples
    --------
    >>> votes = pd.DataFrame({"Red": [45, 45], "Blue": [49, 51], "Gold": [6, 4]})
    >>> result = elect_parliament(votes, SeatRules(100, threshold="5%"), coalitions=["Red+Gold"])
    >>> result.coalitions["majority_probability"].to_dict()
    {'Red+Gold': 0.5}
    """
    require_type("rules", rules, SeatRules)
    table = to_vote_table(votes)
    is_contender = find_contenders(table.columns)
    names = table.columns[is_contender].rename("party")
    members = resolve_coalitions(coalitions, names)
    seats, is_qualified = (
        array[:, is_contender] for array in rules.apportion(table.to_numpy(), table.columns, valid_votes)
    )

    def summarise_groups(group_seats: np.ndarray, index: pd.Index) -> pd.DataFrame:
        probabilities = has_majority(group_seats, seats.sum(axis=1, keepdims=True)).mean(axis=0)
        return summarise_counts(group_seats, index, "seats").assign(majority_probability=probabilities)

    parties = summarise_groups(seats, names)
    parties.insert(3, "threshold_probability", is_qualified.mean(axis=0))
    membership = np.array([names.isin(group) for group in members.values()], int).reshape(-1, len(names))
    groups = summarise_groups(seats @ membership.T, pd.Index(list(members), name="coalition"))
    return Parliament(rules, parties, groups, members, pd.DataFrame(seats, table.index, names))


def has_majority(seats: np.ndarray, chamber_size: np.ndarray | int) -> np.ndarray:
    """Test whether `seats` are more than half of `chamber_size`."""
    return 2 * seats > chamber_size


def resolve_coalitions(coalitions: Coalitions, parties: pd.Index) -> dict[str, list[Any]]:
    """Return each coalition's members, as `parties` spells them, by the coalition's name."""
    entries = (
        coalitions.items()
        if isinstance(coalitions, Mapping)
        else ((None, coalition) for coalition in ensure_list(coalitions))
    )
    members = {}
    for name, coalition in entries:
        requested = (
            _split_members(coalition, parties) if isinstance(coalition, str) else ensure_list(coalition)
        )
        names = parties[[get_party_index(party, parties) for party in requested]]
        if names.empty or names.has_duplicates:
            raise InputError(f"coalitions must name each member once, not {coalition!r:.80}.")
        members["+".join(map(str, names)) if name is None else str(name)] = names.tolist()
    return members


def _split_members(text: str, parties: pd.Index) -> list[str]:
    """Split `text` at each plus sign that is not part of a party's name."""
    known, parts, names = set(map(fold_name, parties)), text.split("+"), []
    while parts:
        counts = range(min(len(parts), len(parties)), 0, -1)
        count = next((count for count in counts if fold_name("+".join(parts[:count])) in known), 1)
        names.append("+".join(parts[:count]).strip())
        del parts[:count]
    return names
