"""Parse numbers with any usual decimal mark, thousands separator and sign."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.core.errors import InputError

# Arrow strings with NaN for a missing value, which pandas 2.2 knows by another name.
TEXT = pd.StringDtype(*(["pyarrow_numpy"] if pd.__version__.startswith("2.2.") else ["pyarrow", np.nan]))
MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", ".", "-", "--", "?"])
BOOLEAN_WORDS = {
    **dict.fromkeys(["true", "yes", "y", "wahr", "vrai", "verdadero", "vero"], "1"),
    **dict.fromkeys(["false", "no", "n", "falsch", "faux", "falso"], "0"),
}
"""Words for 1 and 0, as people and their spreadsheets write them."""

_SUPERSCRIPTS = "\u00b2\u00b3\u00b9\u2070-\u2079\u1d43-\u1d5b"
FOOTNOTE = rf"\[[^\[\]]*\]|\([a-z]\)|[*{_SUPERSCRIPTS}" + "\u2020\u2021]"
"""The pattern of a footnote mark: `[3]`, `(a)`, a star, a dagger, or a raised digit or letter."""

_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+"
# A pattern for `str.fullmatch` must group its alternatives: pandas 2.2 anchors only the first and the last.
_NUMBER = {
    point: rf"(?:{_GROUPED % group}(?:{mark}[0-9]*)?|"
    rf"[+-]?(?:[0-9]+(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[+-]?[0-9]+)?)"
    for point, mark, group in [(".", r"\.", "[, ']"), (",", ",", "[. ']")]
}
_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def to_numbers(
    column: pd.Series, errors: Literal["raise", "coerce"] = "raise", *, whole: bool = False
) -> pd.Series:
    """Convert a column to floats, with NaN for blanks, NA and the like.

    It accepts decimal commas, thousands separators, typographic minus signs and percent signs (45% is 45).

    Parameters
    ----------
    column : pandas.Series
        The cells.
    errors : {"raise", "coerce"}
        Whether a cell that is not a number raises an InputError that names its line, or becomes NaN.
    whole : bool
        Whether the column holds counts. Otherwise "1,234" is an error unless other cells show what the comma
        means.

    Returns
    -------
    pandas.Series
    """
    if column.dtype.kind in "biuf":
        return column.astype(float)
    text = column.astype(TEXT)
    points_may_group = whole or column.attrs.get("decimal") == ","
    values = None if points_may_group and text.str.contains(".", regex=False).any() else _parse_plain(text)
    if values is None:
        values = _parse_formatted(text, errors, whole)
    return pd.Series(values, index=column.index, name=column.name)


def infer_decimal_mark(text: pd.Series) -> str | None:
    """Return the decimal mark, if some cells fit only one and no cell fits only the other."""
    point, comma = (text.str.fullmatch(_NUMBER[mark], na=False) for mark in ".,")
    has_point, has_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if has_point == has_comma else ".,"[int(has_comma)]


def is_row_counter(column: pd.Series) -> bool:
    """Return whether a column only numbers its rows, from 0 or 1.

    Parameters
    ----------
    column : pandas.Series

    Returns
    -------
    bool
    """
    head = list(map(str, column.array[:100].tolist()))
    return len(head) > 1 and any(
        head == [str(index + first) for index in range(len(head))] for first in (0, 1)
    )


def factorize_cells(cells: Any, name: str) -> tuple[np.ndarray, Any]:
    """Apply `pandas.factorize` to a caller's values, which an error message calls `name`.

    Parameters
    ----------
    cells : array_like
    name : str

    Returns
    -------
    codes, uniques : array_like
    """
    try:
        return pd.factorize(cells)
    except TypeError as error:  # A list or a dict is not hashable.
        raise InputError(f"Each entry of {name} must be a single value, not a list or a dict.") from error


def build_cell_error(column: pd.Series, invalid: pd.Series | np.ndarray, problem: str) -> InputError:
    """Build the error for the first cell where `invalid` is true, with its line, column and value.

    Parameters
    ----------
    column : pandas.Series
    invalid : array_like of bool
    problem : str
        The rest of the sentence, after the cell's value.

    Returns
    -------
    InputError
    """
    index = int(np.argmax(invalid))
    cell = column.iloc[index]
    value = "a blank" if pd.isna(cell) else repr(str(cell)[:60])
    heading = column.name + 1 if isinstance(column.name, int | np.integer) else repr(column.name)
    location = f"{column.attrs['file']}, line" if "file" in column.attrs else "Row"
    return InputError(f"{location} {column.index[index]}, column {heading}: {value} {problem}")


def _parse_plain(text: pd.Series) -> np.ndarray | None:
    """Return the values if Arrow can parse every cell, which is the fast path."""
    try:
        values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def _parse_formatted(column: pd.Series, errors: str, whole: bool) -> np.ndarray:
    codes, distinct = pd.factorize(column.fillna(""))
    text = pd.Series(distinct, dtype=TEXT).str.replace(
        f"[{_SUPERSCRIPTS}]", "*", regex=True
    )  # or 8² would be 82
    text = text.str.normalize("NFKC").str.lower().str.strip()
    text = text.str.replace("[\u2010-\u2015\u2212]", "-", regex=True).str.replace("\u2019", "'")
    missing = text.isin(MISSING).to_numpy()
    text = text.str.replace(r" ?%$", "", regex=True)
    if text.str.contains("[-)]$").any():  # as accountants write negative numbers
        text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    is_ambiguous = text.str.fullmatch(_AMBIGUOUS)
    if whole:
        text = text.mask(is_ambiguous, text.str.replace("[.,]", "", regex=True))
    mark = infer_decimal_mark(text)
    if mark is None:
        # Without evidence in the column, only a point in a file that shows no decimal commas is safe.
        mark = column.attrs.get("decimal", ".")
        unclear = is_ambiguous & text.str.contains("," if mark == "." else ".", regex=False)
        if unclear.any():
            problem = (
                "could have decimals or thousands. Write the column's numbers without thousands separators."
            )
            raise build_cell_error(column, unclear.to_numpy()[codes], problem)
    valid = text.str.fullmatch(_NUMBER[mark]).to_numpy()
    digits = text.where(valid).str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
    values = pa.array(digits.str.replace(",", ".")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    invalid = ~np.isfinite(values) & ~missing
    if errors == "raise" and invalid.any():
        raise build_cell_error(
            column, invalid[codes], "is not a number like the others. Correct it or remove the row."
        )
    if (mixed := invalid & text.str.fullmatch(_NUMBER[","]).to_numpy() & ~valid).any():
        raise build_cell_error(
            column, mixed[codes], "has a decimal comma, but other cells have points. Use one mark."
        )
    return np.where(invalid, np.nan, values)[codes]
