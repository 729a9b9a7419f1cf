"""Conversion of a campaign's per-agent arguments, in all their accepted forms, to arrays."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from doxa.core.arrays import order_by_key, validate_array
from doxa.core.errors import InputError
from doxa.core.validation import ensure_list, require_choice
from doxa.election.model.voters import UNAWARE, parse_category
from doxa.election.race import Race
from doxa.media.society import normalize_rows
from doxa.network import Network

PerAgent: TypeAlias = Any
"""One value for all, a sequence in the order of `network.labels`, or a mapping or pandas object by label."""


def normalize_categories(network: Network, category: PerAgent) -> np.ndarray:
    """Return each agent's `category` as a number. Agents that a mapping omits are unaware."""
    if isinstance(category, list | tuple | Mapping):  # NumPy would convert [1, "wary"] to strings
        category = pd.Series(category) if isinstance(category, Mapping) else np.array(category, object)
    values = network.per_agent(category, "category", UNAWARE)
    if values.ndim != 1 or (values.dtype == object and not all(map(np.isscalar, values))):
        raise InputError("category must be 1 (unaware), 2 (wary) or 3 (informed), or one for each agent.")
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([parse_category(value) for value in distinct.tolist()])[codes]


def normalize_priors(race: Race, network: Network, priors: PerAgent) -> np.ndarray:
    """Return `priors` as one row for all or a row for each agent. Omitted agents get the race's shares."""
    if priors is None:
        return race.prior
    if isinstance(priors, Mapping | pd.Series):
        if any(np.isscalar(share) and name in race.candidates for name, share in priors.items()):
            return normalize_rows(to_shares(race, priors, "priors"), "priors")
        priors = {label: to_shares(race, row, f"priors[{label!r}]") for label, row in priors.items()}
    if isinstance(priors, Mapping | pd.DataFrame):
        priors = network.per_agent(_order_columns(race, priors, "priors"), "priors", race.prior)
    rows, shape = validate_array("priors", priors, 0), (len(network), len(race.candidates))
    if rows.shape not in (shape, shape[1:]):
        raise InputError(f"priors must have shape {shape} or {shape[1:]}, not {rows.shape}.")
    return rows


def normalize_partisans(race: Race, partisans: Any) -> dict[Hashable, np.ndarray]:
    """Return the shares of each of the `partisans` by label, from its candidate or its shares."""
    if isinstance(partisans, pd.DataFrame):
        rows = _order_columns(race, partisans, "partisans").to_numpy()
        partisans = dict(zip(partisans.index, rows, strict=True))
    if not isinstance(partisans, Mapping | pd.Series | None):
        raise InputError(f"partisans must map labels to candidates, such as {{7: {race.candidates[0]!r}}}.")
    one_hot = list(np.eye(len(race.candidates)))
    return {
        label: one_hot[race.get_index(belief)]
        if np.isscalar(belief) or (isinstance(belief, tuple) and belief in race.candidates)
        else to_shares(race, belief, f"partisans[{label!r}]")
        for label, belief in ({} if partisans is None else partisans).items()
    }


def normalize_follows(race: Race, network: Network, follows: PerAgent) -> np.ndarray:
    """Return `follows` as booleans with shape (agent, channel). Agents that a mapping omits follow all."""
    count, follows = len(race.candidates), True if follows is None else follows
    if isinstance(follows, Mapping | pd.Series):
        follows = {label: _to_candidate_mask(race, names) for label, names in follows.items()}
    elif all(isinstance(x, str) for x in (follows if isinstance(follows, list | tuple | set) else [follows])):
        follows = np.broadcast_to(_to_candidate_mask(race, follows), (len(network), count))
    values = network.per_agent(_order_columns(race, follows, "follows"), "follows", np.ones(count, bool))
    mask = _to_mask(values, count, "follows", "candidate")
    if race.has_axis and (mask != mask[:, :1]).any():
        raise InputError(
            "follows must be True or False, because this race has one channel for all candidates. "
            "Three or more candidates without positions get a channel each."
        )
    return mask[:, : len(race.rates)]


def normalize_reach(
    network: Network, reach: PerAgent, source_count: int, group: np.ndarray, names: pd.Index | None
) -> np.ndarray:
    """Return `reach` as booleans with shape (agent, source). Agents that a mapping omits are not reached.

    `group` is each agent's index in the groups' `names`, which `reach` may refer to.
    """
    reach = True if reach is None else reach
    if _is_group_names(reach, len(network)):
        if names is None:
            raise InputError("reach names groups, so groups is required. Or give True or False by agent.")
        reach = names.isin([require_choice("group", name, names) for name in ensure_list(reach)])[group]
    return _to_mask(network.per_agent(reach, "reach", False), source_count, "reach", "source of fake news")


def _is_group_names(reach: Any, agent_count: int) -> bool:
    """Distinguish group names from a mask. A list of 0 and 1 for more than two agents is a mask."""
    if isinstance(reach, Mapping | pd.Series | pd.DataFrame) or getattr(reach, "dtype", None) == np.bool_:
        return False
    values = ensure_list(reach)
    if len(values) == agent_count > 2 and all(np.isscalar(value) and value in (0, 1) for value in values):
        return False
    return all(np.isscalar(value) and not isinstance(value, bool | np.bool_) for value in values)


def _to_mask(values: np.ndarray, column_count: int, name: str, column_name: str) -> np.ndarray:
    table = values.reshape(len(values), -1)
    if table.shape[1] not in (1, column_count) or not (table.dtype == bool or np.isin(table, (0, 1)).all()):
        raise InputError(f"{name} must be True or False for each agent, or for each agent and {column_name}.")
    return np.broadcast_to(table.astype(bool), (len(table), column_count))


def _to_candidate_mask(race: Race, names: Any) -> np.ndarray:
    if isinstance(names, bool | np.bool_):
        return np.full(len(race.candidates), names)
    indices = [race.get_index(name) for name in ([None] if names is None else ensure_list(names))]
    return np.isin(np.arange(len(race.candidates)), indices)


def to_shares(race: Race, shares: Any, name: str) -> np.ndarray:
    """Return `shares`, a sequence or a mapping by candidate, as a row in the race's order."""
    if isinstance(shares, Mapping | pd.Series):
        shares = order_by_key(name, shares, race.candidates)
    if (row := validate_array(name, shares, 0)).shape != race.prior.shape:
        raise InputError(f"{name} needs a share for each of the {len(race.candidates)} candidates.")
    return row


def _order_columns(race: Race, table: Any, name: str) -> Any:
    """Sort the columns of a DataFrame into the race's order. Other values are returned unchanged."""
    if not isinstance(table, pd.DataFrame):
        return table
    return table[order_by_key(name, {column: column for column in table.columns}, race.candidates)]
