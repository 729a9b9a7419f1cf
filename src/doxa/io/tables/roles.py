"""Infer each column's role from its heading and its values, and report ambiguity.

Every reader assigns roles through `infer_roles`. A reader supplies a section of `vocabulary.toml`, which says
what headings denote each role, and a predicate per role, which says what values the role can hold.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import format_arguments
from doxa.io.tables.names import find_column
from doxa.io.tables.vocabulary import get_term

_SAMPLE_SIZE = 100
_MAX_READINGS = 12
_NUMBER = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[ %)-]*")


class Column:
    """One column of a table, with a sample of its cells on which predicates run in constant time.

    Parameters
    ----------
    table : pandas.DataFrame
    heading : hashable
    """

    def __init__(self, table: pd.DataFrame, heading: Any) -> None:
        self._table, self.heading = table, heading

    @cached_property
    def cells(self) -> pd.Series:
        return self._table[self.heading]

    @cached_property
    def sample(self) -> list[str]:
        """Evenly spaced non-blank cells, as text."""
        values = self.cells.array
        if (is_blank := pd.isna(values)).any():
            values = values[~is_blank]
        return [str(cell) for cell in values[:: len(values) // _SAMPLE_SIZE + 1].to_numpy(object)]

    def compute_fraction(self, predicate: Callable[[str], Any]) -> float:
        """Return the fraction of the sample that satisfies `predicate`, or 0 for an empty column.

        Parameters
        ----------
        predicate : callable

        Returns
        -------
        float
        """
        return sum(map(bool, map(predicate, self.sample))) / max(len(self.sample), 1)

    def is_filled(self) -> bool:
        """Return whether any cell is not blank.

        Returns
        -------
        bool
        """
        return bool(self.sample)

    def is_numeric(self) -> bool:
        """Return whether most sampled cells are numbers.

        Returns
        -------
        bool
        """
        return self.compute_fraction(_NUMBER.fullmatch) > 0.5

    def is_text(self) -> bool:
        """Return whether the column is neither empty nor numeric.

        Returns
        -------
        bool
        """
        return self.is_filled() and not self.is_numeric()


def list_columns(table: pd.DataFrame) -> dict[Any, Column]:
    """Return the table's columns by heading.

    Parameters
    ----------
    table : pandas.DataFrame

    Returns
    -------
    dict of Column
    """
    return {heading: Column(table, heading) for heading in table.columns.tolist()}


def infer_roles(
    columns: Mapping[Any, Column],
    section: str,
    predicates: Mapping[str, Callable[[Column], Any]],
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Assign at most one column to each role, and at most one role to each column.

    A column gets a role only if its heading denotes the role and its values satisfy the role's predicate.
    Whole headings are matched for all roles before any keyword is.

    Parameters
    ----------
    columns : mapping
        The result of `list_columns`, or a part of it.
    section : str
        The section of `vocabulary.toml` that defines the roles.
    predicates : mapping
        For each role, in order of precedence, a test of a column's values.
    overrides : mapping, optional
        The heading that the user chose for a role. None leaves the role unassigned.

    Returns
    -------
    dict
        The heading for each role that has one, in the order of `predicates`.
    """
    overrides = overrides or {}
    for role in overrides.keys() - predicates.keys():
        raise build_choice_error("column role", role, predicates)
    roles = {
        role: find_column(pd.DataFrame(columns=list(columns)), heading, required=True)
        for role, heading in overrides.items()
        if heading not in (None, "")
    }
    for by_keyword in (False, True):
        for role in [role for role in predicates if role not in roles and role not in overrides]:
            term = get_term(section, role)
            unassigned = [heading for heading in columns if heading not in roles.values()]
            if by_keyword:
                matches = list(filter(term.has_keyword, unassigned))
            else:
                ranks = {name: rank for name in unassigned if (rank := term.get_rank(name)) is not None}
                matches = sorted(ranks, key=ranks.__getitem__)
            if (
                heading := next((name for name in matches if predicates[role](columns[name])), None)
            ) is not None:
                roles[role] = heading
    return {role: roles[role] for role in predicates if role in roles}


def build_ambiguity_error(
    cause: str, readings: Iterable[tuple[dict[str, Any], str]], hint: str = ""
) -> InputError:
    """Build the one error for input that has several valid readings.

    Parameters
    ----------
    cause : str
        A sentence on what is ambiguous.
    readings : iterable of (dict, str)
        For each reading, the keyword arguments that select it and a description, which may be empty.
    hint : str, optional
        A closing sentence.

    Returns
    -------
    InputError
    """
    readings = list(readings)
    choices = "; ".join(
        format_arguments(**arguments) + f" ({description})" * bool(description)
        for arguments, description in readings[:_MAX_READINGS]
    )
    remainder = f"; and {len(readings) - _MAX_READINGS:,} more" if len(readings) > _MAX_READINGS else ""
    return InputError(f"{cause} Choose one: {choices}{remainder}. {hint}".strip(), next(iter(readings[0][0])))
