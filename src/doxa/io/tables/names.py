"""Match a column or a value regardless of case, spacing, accents and punctuation."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_parameter

_SIGNIFICANT_PUNCTUATION = re.compile(r"(^[-+]|[-+]$|(?<=\d)\W(?=\d))")
_ZERO_FRACTION = re.compile(r"(?<=\d)(\.0+|,00?)?([eE]\+00)?$")


def normalize_name(text: object) -> str:
    """Keep only the letters and digits, in lower case and without accents.

    Parameters
    ----------
    text : object

    Returns
    -------
    str
    """
    return _normalize_text(str(text))


@lru_cache(maxsize=2**13)  # Each heading is compared with the vocabulary once per role.
def _normalize_text(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def normalize_value(value: object) -> str:
    """Apply `normalize_name` to a cell so that 7.0 equals 7, but 1.5 differs from 15 and A+ from A.

    Parameters
    ----------
    value : object

    Returns
    -------
    str
    """
    text = "" if value is None else _ZERO_FRACTION.sub("", str(value).strip())
    parts = _SIGNIFICANT_PUNCTUATION.split(text)
    return "".join(part if index % 2 else normalize_name(part) for index, part in enumerate(parts))


def match_values(cells: pd.Series, requested: Any, description: str) -> np.ndarray:
    """Return a mask of the cells that equal `requested`, or any of its items.

    A value that no cell holds raises InputError, which calls it `description`.

    Parameters
    ----------
    cells : pandas.Series
    requested : object or list
    description : str

    Returns
    -------
    numpy.ndarray
    """
    codes, distinct = pd.factorize(cells.fillna(""))
    keys = pd.Index([normalize_value(cell) for cell in distinct], dtype=object)
    mask = np.zeros(len(keys), bool)
    for value in requested if pd.api.types.is_list_like(requested) else [requested]:
        if not (is_equal := keys == normalize_value(value)).any():
            raise build_choice_error(description, value, cells.dropna().unique())
        mask |= is_equal
    return mask[codes]


def match_rows(table: pd.DataFrame, where: Mapping[str, Any]) -> np.ndarray:
    """Return a mask of the rows that have, under each heading in `where`, its value or one of its values.

    Parameters
    ----------
    table : pandas.DataFrame
    where : mapping

    Returns
    -------
    numpy.ndarray
    """
    mask = np.ones(len(table), bool)
    for name, requested in where.items():
        heading = find_column(table, name, required=True)
        mask &= match_values(table[heading], requested, f"{heading} value")
    if not mask.any():
        raise InputError(f"No row meets every {format_parameter('where')} condition. Loosen one.", "where")
    return mask


def find_column(table: pd.DataFrame, *names: object, required: bool = False) -> Any:
    """Return the heading that matches the earliest of `names`, or None unless `required`.

    Parameters
    ----------
    table : pandas.DataFrame
    *names : object
        Compared with the headings exactly, and then after `normalize_name`.
    required : bool
        Whether no match raises `InputError`.

    Returns
    -------
    hashable or None
    """
    headings = table.columns.tolist()
    by_key = {normalize_name(heading): heading for heading in reversed(headings)}
    for name in names:
        if name in headings:
            return name
        if (key := normalize_name(name)) and key in by_key:
            return by_key[key]
    if required:
        raise build_choice_error("column", names[0], headings)
    return None
