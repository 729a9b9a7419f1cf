"""The frequency of fake news, estimated from the dates of fact checks."""

from collections.abc import Iterable, Mapping
from functools import partial

import pandas as pd
from scipy import special

from doxa.core.arrays import validate_positive
from doxa.core.errors import InputError
from doxa.core.intervals import Estimate
from doxa.core.validation import validate_float
from doxa.io.dates import DateLike, is_date, read_dates, read_day
from doxa.io.files import PathLike
from doxa.io.tables import (
    build_ambiguity_error,
    find_column,
    match_rows,
    normalize_name,
    read_table,
    require_one_sheet,
)

_DATE_HEADINGS = ["date", "date published", "published", "publication date", "day", "released", "time"]


def release_frequency(
    dates: Iterable[DateLike],
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    unit_days: float = 365.0,
    level: float = 0.95,
    day_first: bool | None = None,
) -> Estimate:
    """Estimate the frequency of a Poisson stream. Unchecked items are missed, so this is a lower bound.

    Parameters
    ----------
    dates : iterable of date or str
        The date of each release.
    start, end : date or str, optional
        The first and last days of observation; dates outside them are ignored. Each defaults to the outermost
        date, whose release then marks the boundary and is not counted.
    unit_days : float
        The number of days in the unit of time.
    level : float
        The confidence level.
    day_first : bool, optional
        Whether 01/02/2024 is in February. It is needed only for ambiguous dates.

    Returns
    -------
    Estimate
        Releases per unit of time, with Garwood's exact interval.

    Examples
    --------
    >>> print(release_frequency(["2024-02-03", "2024-05-19"], start="2024-01-01", end="2024-12-30"))
    2 (0.2422 to 7.225)
    """
    if isinstance(dates, str) or not isinstance(dates, Iterable):
        raise InputError("dates must be a list of dates. To read them from a file, use read_fact_checks.")
    days = read_dates(pd.Series([*dates], dtype=object), "the fact checks", day_first).dropna()
    first = days.min() if start is None else read_day(start, "start", day_first)
    last = days.max() if end is None else read_day(end, "end", day_first)
    open_ends = (start is None) + (end is None)
    count = int(days.between(first, last).sum()) - open_ends
    if not first <= last or (open_ends and count < 1):
        raise InputError("A frequency needs at least three dates, or a start and a later end.")
    exposure = ((last - first).days + 1) / validate_positive("unit_days", unit_days)
    tail = (1 - validate_float("level", level, 0, 1)) / 2
    low, high = special.gammaincinv(count, tail) if count else 0.0, special.gammainccinv(count + 1, tail)
    return Estimate(count / exposure, float(low / exposure), float(high / exposure))


def read_fact_checks(
    path: PathLike,
    *,
    column: str | None = None,
    where: Mapping[str, object] | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.Series:
    """Read the dates in a table of fact checks.

    Parameters
    ----------
    path : str or os.PathLike
        A table with one fake item in each row.
    column : str, optional
        The column of dates; by default it is identified by its heading.
    where : mapping, optional
        Keep only the rows with this value, or one of these values, in each named column.
    day_first : bool, optional
        Whether 01/02/2024 is in February. It is needed only for ambiguous dates.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The file's text encoding; by default it is detected.

    Returns
    -------
    pandas.Series
        The dates, for `release_frequency`.
    """
    headings = [column] if column else _DATE_HEADINGS
    read = partial(read_table, path, sheet=sheet, encoding=encoding)
    require_one_sheet(table := read(header=True, known_headings=headings), "fact checks")
    if column is None and table.shape[1] == 1 and is_date(pd.Series(table.columns)).all():
        table = read(header=False).set_axis(["date"], axis=1)
    if (heading := find_column(table, *headings, required=column is not None)) is None:
        heading, *others = [name for name in table if "date" in normalize_name(name)] or list(table)
        if others:
            readings = [({"column": name}, "") for name in (heading, *others)]
            raise build_ambiguity_error(f"Several columns of {path} could hold the dates.", readings)
    dates = read_dates(table[heading], f"the column {heading!r}", day_first)
    return dates[match_rows(table, where or {})].dropna()
