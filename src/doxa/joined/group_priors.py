"""Priors that differ between groups, and whose mean over all agents is today's poll."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.validation import require_choice
from doxa.election.race import Race
from doxa.joined.agents import to_shares
from doxa.media.society import Society, normalize_rows

_TOLERANCE = 1e-12
_MAX_ITERATIONS = 20_000


def fit_group_priors(
    race: Race, society: Society, group: np.ndarray, names: pd.Index | None, group_priors: Any
) -> np.ndarray:
    """Rescale each candidate's shares in all groups by one factor, so that they add up to the poll.

    This is iterative proportional fitting. It keeps every odds ratio between two groups.

    Parameters
    ----------
    race : Race
        Its shares are the poll.
    society : Society
        Its partisans count towards the poll, and are not rescaled.
    group : numpy.ndarray
        Each agent's index in `names`.
    names : pandas.Index or None
        The groups.
    group_priors : mapping or pandas.DataFrame
        Shares by group. An omitted group starts from the poll.

    Returns
    -------
    numpy.ndarray
        The priors, with shape (group, candidate).
    """
    if names is None:
        raise InputError("group_priors names groups, so groups is required.")
    if isinstance(group_priors, pd.DataFrame):
        group_priors = dict(group_priors.iterrows())
    if not isinstance(group_priors, Mapping):
        raise InputError("group_priors must map each group's name to its shares.")
    rows, indices = np.tile(race.prior, (len(names), 1)), {name: index for index, name in enumerate(names)}
    indices = {str(name): index for name, index in indices.items()} | indices  # a command gives text
    for name, shares in group_priors.items():
        rows[indices[require_choice("group", name, indices)]] = to_shares(race, shares, "group_priors")
    rows = normalize_rows(rows, "group_priors")
    sizes = np.bincount(group, ~society.is_partisan, len(names)) / len(group)
    target = race.prior - society.partisan_beliefs.sum(axis=0) / len(group)
    for _ in range(_MAX_ITERATIONS if target.min() > -_TOLERANCE else 0):
        if abs((totals := sizes @ rows) - target).max() < _TOLERANCE:
            return rows
        rows *= np.maximum(target, 1e-300) / np.maximum(totals, 1e-100)
        rows /= rows.sum(axis=1, keepdims=True)
    raise InputError(
        "group_priors cannot reproduce the race's shares: the partisans, or groups with a share of 0, "
        "already give a candidate more than its share. Use fewer partisans, or shares above 0."
    )
