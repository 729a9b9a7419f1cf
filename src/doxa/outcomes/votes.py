"""Normalize the arguments that all rules share: tables of votes, party names and fractions."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError, build_choice_error
from doxa.core.validation import validate_float

OTHERS = "Others"
"""The name of the minor candidates together. Their votes are valid, but they win nothing."""

QUANTILES = (0.05, 0.95)
"""The bounds of every reported interval."""

Votes: TypeAlias = Mapping[Any, float] | pd.Series | pd.DataFrame | np.ndarray
"""The votes or shares of one election by party, or of many by (draw, party)."""


def to_vote_table(votes: Votes) -> pd.DataFrame:
    """Return `votes` as non-negative floats, with a row for each election."""
    labelled = pd.Series(votes, dtype=object) if isinstance(votes, Mapping) else votes
    values = validate_array("votes", labelled, 0)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"votes must have the shape (party,) or (draw, party), not {values.shape}.")
    table = pd.DataFrame(np.atleast_2d(values), copy=False)
    if isinstance(labelled, pd.DataFrame):
        table.index, table.columns = labelled.index, labelled.columns
    elif isinstance(labelled, pd.Series):
        table.columns = labelled.index
    if table.columns.has_duplicates:
        raise InputError(
            f"votes names {table.columns[table.columns.duplicated()][0]!r} twice. Add the two up."
        )
    return table


def find_contenders(parties: pd.Index) -> np.ndarray:
    """Return a mask of the parties that can win: all but `OTHERS`, in any letter case or in the singular."""
    return np.array([str(name).casefold() not in ("others", "other") for name in parties])


def get_party_index(name: Hashable, parties: pd.Index) -> int:
    """Return the index of `name` in `parties`. Letter case and spacing matter only if they tell two apart."""
    if isinstance(name, Hashable) and name in parties:
        return parties.get_loc(name)
    matches = [index for index, party in enumerate(parties) if fold_name(party) == fold_name(name)]
    if len(matches) != 1:
        raise build_choice_error("party", name, parties)
    return matches[0]


def fold_name(name: object) -> str:
    """Return `name` in lower case, without spaces."""
    return "".join(str(name).casefold().split())


def parse_fraction(name: str, value: float | str) -> float:
    """Return the argument `name`, a number such as 0.05 or a text such as "5%", as a fraction below 1."""
    number: Any = value
    if isinstance(value, str):
        text = value.strip().replace(",", ".")
        try:
            number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{name} must be a fraction such as 0.05, or 5%, not {value!r:.80}.")
    if (number := validate_float(name, number, 0)) >= 1:
        raise InputError(f"{name} must be a fraction below 1, not {value!r}. Write 5% as 0.05 or as '5%'.")
    return number


def summarise_counts(counts: np.ndarray, index: pd.Index, name: str) -> pd.DataFrame:
    """Return the mean of each column of `counts` under `name`, and its 90% interval in whole numbers."""
    low, high = np.quantile(counts, QUANTILES, axis=0, method="inverted_cdf")
    return pd.DataFrame({name: counts.mean(axis=0), "low": low, "high": high}, index)
