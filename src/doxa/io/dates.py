"""Parse dates and date ranges, such as `2016-06-23`, `11/4/16`, `28 May - 2 Jun` and `06.05.-14.05.`."""

import calendar
import datetime as dt
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments, format_parameter
from doxa.core.validation import validate_bool
from doxa.io.tables import FOOTNOTE, factorize_cells

DateLike = str | dt.date | np.datetime64

# English, German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages, without accents.
_MONTH_NAMES = [
    "january januar janner janvier enero gennaio janeiro januari tammikuuta",
    "february februar fevrier febrero febbraio fevereiro februari helmikuuta",
    "march marz maerz mrz mars marzo marco maart mrt marts maaliskuuta",
    "april avril abril aprile huhtikuuta",
    "may mai mayo maggio maio mei maj toukokuuta",
    "june juni juin junio giugno junho kesakuuta",
    "july juli juillet julio luglio julho heinakuuta",
    "august aout agosto augustus augusti elokuuta",
    "september septembre septiembre settembre setembro syyskuuta",
    "october oktober octobre octubre ottobre outubro lokakuuta",
    "november novembre noviembre novembro marraskuuta",
    "december dezember decembre diciembre dicembre dezembro desember joulukuuta",
]
# A prefix of two months' names denotes the earlier month: `mar` is March, not Finnish November.
_MONTHS = {
    name[:length]: number
    for number, names in reversed(list(enumerate(_MONTH_NAMES, 1)))
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # French June or July
}
_NOISE = re.compile(
    r"(?:(?<=\d)t|\b)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|uhr)?"  # a time of day
    r" ?(?:z\b|utc|gmt|[a-z]{1,2}[sde]t\b)?(?:[+-]\d\d:?\d\d\b(?![/.-]))?(?: \([a-z ]+\))?"  # and its zone
    r"|\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b[.,]?"
    r"|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de|del|dal|from|vom|du|early|mid|late)\b|^'"
)
_OPEN_START = re.compile(r"^(?:pre|before|until|by|-|\?[?./]*)[ -]*")
_DASH = re.compile(
    r"[\u2010-\u2015\u2212~&]|\.\.+(?= ?\d)|\b(?:to|through|and|bis|au|al|a|e|y|et|tot|t/m|till?)\b"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form)
    for form in [
        r"(?P<year>\d{4})(?P<mark>[-/. ]) ?(?P<month>\d\d?|[a-z]+)(?P=mark) ?(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<one>\d\d?)(?P<mark>[-/.]) ?(?P<two>\d\d?)(?:(?P=mark) ?{_YEAR})?",
        r"(?P<one>\d\d?)/(?P<two>\d\d?)[- ](?P<year>\d{4})",
        rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>[a-z]+)(?:(?P=mark){_YEAR})?",
        rf"(?P<month>[a-z]+)(?P<mark>[-/])(?P<day>\d\d?)(?:(?P=mark){_YEAR})?",
        rf"(?P<day>\d\d?)\.? ?(?P<month>[a-z]+)(?:\.?,? ?'?{_YEAR})?",
        r"(?P<month>[a-z]+)\.?,?[ -](?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.? ?['\u2019](?P<year>\d\d)",
        rf"(?P<month>[a-z]+)\.? ?(?P<day>\d\d?)(?:(?:, ?| )'?{_YEAR})?",
        r"(?P<day>\d\d?)(?:(?:, ?| )(?P<year>\d{4}))?",
    ]
]
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ][\d:.]+Z?)?")
_ISO_SHORT_END = re.compile(r"(\d{4}-\d\d-\d\d) ?[-/] ?((?:\d\d-)?\d\d)")
_TIME_OF_DAY = re.compile(
    r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?: ?([ap])m)?(?: ?([+-])(\d\d):?(\d\d)$)?", re.IGNORECASE
)
_WEEKENDS = re.compile(r"(\d\d?)(?:[-/]\d\d?)?( [a-z]+)? ?[-,] ?(?:\d\d?[-/])?(\d\d? [a-z]+(?: \d{4})?)")
_EAST_ASIAN = re.compile(r"(\d{4})[^\0-\u0fff\W]+ ?(\d\d?)[^\0-\u0fff\W]+ ?(\d\d?)[^\0-\u0fff\W]+")
_MONTH = re.compile(r"((?:19|20)\d\d)[-/](0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/.]((?:19|20)\d\d)")
_MONTH_OR_DAY = re.compile(r"[^\W\d]+-\d\d")
_SPREADSHEET_DAY = re.compile(r"[2-5]\d{4}(?:\.\d+)?")
_SPREADSHEET_EPOCH = dt.date(1899, 12, 30)
_LEAP_YEAR = 2000
_MAX_CELL_LENGTH = 80
_MAX_TYPO_FRACTION = 0.05  # of the dates that show the order of day and month
_HALF_YEAR = 183
_FINAL_DAYS = 14  # of a campaign, in which its last poll usually falls
_LATE_DAYS = 45  # how far a date without a year may fall after the day that it should precede


class _Day(NamedTuple):
    """A date of which any part may be left out (0)."""

    year: int
    month: int
    day: int


_Span = tuple[_Day, _Day]


def read_day(value: DateLike, name: str, day_first: bool | None = None) -> pd.Timestamp:
    """Parse one date, such as the value of an option. An error message calls it `name`."""
    orders = [True, False] if day_first is None else [validate_bool("day_first", day_first)]
    readings = {_parse_cell(str(value), order) for order in orders}
    days = {span[0] for span in readings if span and span[0] == span[1] and span[0].year}
    if len(days) != 1:
        problem = "could be day-first or month-first" if days else "is not a whole date"
        raise InputError(f"{name} {str(value)!r} {problem}. Write it as YYYY-MM-DD.")
    return pd.Timestamp(*days.pop())


def is_date(cells: pd.Series) -> pd.Series:
    """Return a mask of the cells that hold a date or a range of dates."""
    return cells.map(lambda cell: is_date_text(str(cell))).astype(bool)


def is_date_text(text: str) -> bool:
    """Return whether the text is a date or a range of dates, in either order of day and month."""
    return bool(_parse_cell(text, True) or _parse_cell(text, False))


def is_range_text(text: str) -> bool:
    """Return whether the text is a range of several days."""
    span = _parse_cell(text, True) or _parse_cell(text, False)
    return span is not None and span[0] != span[1]


def infer_day_first(cells: pd.Series, name: str) -> bool:
    """Return whether the day precedes the month, judged from all the cells. Ambiguity raises InputError."""
    texts = [text for text in map(str, cells.dropna().unique()) if not _ISO.fullmatch(text)]
    _refuse_short_year_first(texts, name)
    order_dependent = [text for text in texts if _parse_cell(text, True) != _parse_cell(text, False)]
    day_first = [text for text in order_dependent if not _parse_cell(text, False)]
    month_first = [text for text in order_dependent if not _parse_cell(text, True)]
    fewer, more = sorted([len(day_first), len(month_first)])
    if fewer > more * _MAX_TYPO_FRACTION:
        raise InputError(
            f"The text in {name} mixes day-first dates ({day_first[0]!r}) with month-first ones "
            f"({month_first[0]!r}). Write them all one way."
        )
    # Dates with points, 01.02.2024, are day-first wherever they are written.
    if more or all(re.search(r"\d\. ?\d|\d/\d\d?-\d{4}$", text) for text in order_dependent):
        return len(day_first) >= len(month_first)
    raise InputError(
        f"The dates in {name}, such as {order_dependent[0]!r}, could be day-first or month-first. "
        f"Say which with {format_arguments(day_first=True)} or {format_arguments(day_first=False)}.",
        "day_first",
    )


def read_dates(cells: pd.Series, name: str, day_first: bool | None = None) -> pd.Series:
    """Return each cell's date, or the last day of its range. A blank is NaT; other text raises InputError."""
    days = read_ranges(cells, name, day_first)["end"]
    for cell in cells[days.isna()].dropna():
        if str(cell).strip():
            raise InputError(f"Cannot read {str(cell)!r} in {name} as a date. Write it as YYYY-MM-DD.")
    return days


def read_timestamps(cells: pd.Series, name: str, day_first: bool | None = None) -> np.ndarray:
    """Return each cell's date and time of day as seconds since 1970, in UTC where a zone is given.

    A blank is NaN. A column may also hold times of day without dates.
    """
    codes, distinct = factorize_cells(cells, name)
    texts = pd.Series(list(map(str, distinct)), dtype=object)
    clocks = [_TIME_OF_DAY.search(text) if ":" in text else None for text in texts]
    seconds = np.array([_count_seconds(clock) if clock else 0.0 for clock in clocks])
    if not all(clock and clock[0] == clock.string for clock in clocks):
        seconds += read_dates(texts, name, day_first).to_numpy("M8[s]").astype(float)
    return np.r_[seconds, np.nan][codes]


def _count_seconds(clock: re.Match[str]) -> float:
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    offset = int(f"{sign}1") * (60 * int(zone_hours) + int(zone_minutes)) if sign else 0
    return 60 * (60 * hour + int(minutes) - offset) + float(seconds.replace(",", ".") or 0)


def read_ranges(
    cells: pd.Series,
    name: str,
    day_first: bool | None = None,
    *,
    years: pd.Series | None = None,
    before: pd.Series | pd.Timestamp | None = None,
    groups: np.ndarray | None = None,
) -> pd.DataFrame:
    """Return the `start` and `end` of each cell's date or range; NaT where a cell holds neither.

    A range without a year ends in the year that `years` gives for its row, or else in the twelve months up
    to `before`. If `before` is one day for the whole column, rows in order may reach back several years.
    `groups` numbers the races of a table, each of which has its own order.
    """
    codes, distinct = factorize_cells(cells, name)
    order = infer_day_first(cells, name) if day_first is None else validate_bool("day_first", day_first)
    no_span = (_Day(0, 0, 0),) * 2
    parts = np.array([*(_parse_cell(str(cell), order) or no_span for cell in distinct), no_span])[codes]
    start, end = parts[:, 0], parts[:, 1]
    yearless = (end[:, 0] == 0) & (end[:, 1] > 0)
    if years is not None and isinstance(before, pd.Timestamp) and (years == before.year).all():
        years = None if _passes_new_year(end[yearless]) else years  # It is then only the election's year.
    if years is None and yearless.any() and all(_MONTH_OR_DAY.fullmatch(str(cell)) for cell in distinct):
        raise InputError(
            f"The dates in {name}, such as {distinct[0]!r}, could be months of a year or days of a month. "
            "Write them with four-digit years."
        )
    if years is not None:
        end[yearless, 0] = years.fillna(0).to_numpy(int)[yearless]
    elif isinstance(before, pd.Series):
        end[yearless, 0] = _infer_year(end[yearless], before.to_numpy("M8[D]")[yearless])
    elif before is not None and yearless.any():
        rows = pd.Series(np.flatnonzero(yearless))
        for _, group in rows.groupby(np.zeros(len(rows)) if groups is None else groups[yearless]):
            end[group, 0] = _infer_years_from_order(end[group], np.datetime64(before.date()), name)
    elif yearless.any():
        example = str(cells[yearless].iloc[0])
        raise InputError(
            f"The dates in {name}, such as {example!r}, have no year. "
            f"Add a Year column or, for polls, give {format_parameter('election_day')}."
        )
    crosses_new_year = start[:, 1] > end[:, 1]
    start[yearless, 0] = np.maximum(end[:, 0] - crosses_new_year, 0)[yearless]
    return pd.DataFrame({"start": _build_days(start), "end": _build_days(end)}, index=cells.index)


def _build_days(parts: np.ndarray) -> np.ndarray:
    year, month, day = parts.T
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    return np.where((year > 0) & (days.astype("M8[M]") == months), days, np.datetime64("NaT", "D"))


def _get_day_of_year(parts: np.ndarray) -> np.ndarray:
    in_leap_year = _build_days(np.column_stack([np.full(len(parts), _LEAP_YEAR), parts[:, 1:]]))
    return (in_leap_year - np.datetime64(f"{_LEAP_YEAR}-01-01")).astype(int)


def _infer_year(parts: np.ndarray, before: np.ndarray | np.datetime64) -> np.ndarray:
    latest = before + np.timedelta64(_LATE_DAYS, "D")
    year = latest.astype("M8[Y]")
    too_late = _get_day_of_year(parts) > (latest - year).astype(int)
    return np.where(np.isnat(latest), 0, year.astype(int) + 1970 - too_late)


def _infer_years_from_order(parts: np.ndarray, before: np.datetime64, name: str) -> np.ndarray:
    """Count the new years that rows in order pass; rows in no order must lie within one year."""
    days, years = _get_day_of_year(parts), _infer_year(parts, before)
    steps, is_ordered = _compute_steps(days)
    # Rows that are in order within one year, however sparse, need no second year.
    changes = np.diff(years * 366 + days)
    is_monotonic = min(changes[changes > 0].sum(), -changes[changes < 0].sum()) < _LATE_DAYS
    if (is_monotonic or not is_ordered) and np.ptp(years * 366 + days) <= 366 - _LATE_DAYS:
        return years
    if not is_ordered or np.ptp(np.r_[0, steps.cumsum()]) > 366:
        direction = 1 if (steps > 0).sum() > (steps < 0).sum() else -1
        if (is_gap := direction * steps <= -_LATE_DAYS).mean() > _MAX_TYPO_FRACTION:
            raise InputError(f"The dates in {name} have no year and are not in order. Add a Year column.")
        steps += 366 * direction * is_gap  # Over half a year passed between those rows.
    # Tables of one election that were concatenated each end just before it, and a long gap follows.
    earlier_rows = np.arange(len(steps)) + (steps < 0)
    lead_days = (before - _build_days(np.column_stack([years, parts[:, 1:]]))).astype(int)[earlier_rows]
    if ((abs(steps) > _LATE_DAYS) & (lead_days >= 0) & (lead_days <= _FINAL_DAYS)).sum() > 1:
        raise InputError(
            f"The dates in {name} have no year, and return to the eve of the election several times. "
            "Add a Year column or, if the table holds several races, a Race column."
        )
    elapsed = days[0] + np.concatenate([[0], steps.cumsum()])
    return years[elapsed.argmax()] + elapsed // 366 - elapsed.max() // 366


def _compute_steps(days: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the days from each row to the next, and whether the rows are roughly in order, either way."""
    steps = (np.diff(days) + _HALF_YEAR) % 366 - _HALF_YEAR
    return steps, bool((steps < _LATE_DAYS).all() or (steps > -_LATE_DAYS).all())


def _passes_new_year(parts: np.ndarray) -> bool:
    days = _get_day_of_year(parts)
    return _compute_steps(days)[1] and bool((abs(np.diff(days)) > 366 - _LATE_DAYS).any())


def _refuse_short_year_first(texts: list[str], name: str) -> None:
    """`24-06-03` reads as a day in 2003; a column of such dates has a "day" that hardly varies."""
    matches = [match for text in texts if (match := re.fullmatch(r"(\d\d)[-/.]\d\d[-/.]([0-3]\d)", text))]
    firsts, lasts = {int(match[1]) for match in matches}, {match[2] for match in matches}
    if len(lasts) > len(firsts) + 2 and min(firsts) > 12 and max(firsts) - min(firsts) < 5:
        raise InputError(
            f"The dates in {name}, such as {matches[0][0]!r}, may start with the year. Use four-digit years."
        )


@lru_cache(maxsize=2**16)
def _parse_cell(cell: str, day_first: bool) -> _Span | None:
    if len(cell) > _MAX_CELL_LENGTH:
        return None
    if iso := _ISO.fullmatch(cell):  # by far the commonest form, so it skips the work below
        return _parse_span(iso[1], True)
    normalized = re.sub(
        "[\u0300-\u036f]", "", unicodedata.normalize("NFKD", re.sub(FOOTNOTE, " ", cell)).casefold()
    )
    normalized = _EAST_ASIAN.sub(r"\1-\2-\3", normalized)
    text = _OPEN_START.sub("", _DASH.sub("-", " ".join(_NOISE.sub(" ", normalized).split())))
    return _parse_span(text, day_first)


@lru_cache(maxsize=2**16)
def _parse_span(text: str, day_first: bool) -> _Span | None:
    if _SPREADSHEET_DAY.fullmatch(text):
        date = _SPREADSHEET_EPOCH + dt.timedelta(int(float(text)))
        return (_Day(date.year, date.month, date.day),) * 2
    if month := _MONTH.fullmatch(text):
        return _build_span(*[_Day(int(month[1] or month[4]), int(month[2] or month[3]), 0)] * 2)
    if (whole := _parse_day(text, day_first)) and whole.month:
        return _build_span(whole, whole)
    if short_end := _ISO_SHORT_END.fullmatch(text):  # `2030-05-28/06-02` is month-first at both ends.
        first, last = _parse_day(short_end[1], False), _parse_day(short_end[2], False)
        return first and last and _build_span(first, last)
    for separator in re.finditer(r"-|(?<=\d)/(?=\d{4}-)", text):
        first, last = (
            _parse_day(text[: separator.start()], day_first),
            _parse_day(text[separator.end() :], day_first),
        )
        if first and last and (span := _build_span(first, last)):
            return span
    if (weekends := _WEEKENDS.fullmatch(text)) and (merged := weekends.expand(r"\1\2-\3")) != text:
        return _parse_span(merged, day_first)  # `2-3, 9-10 Apr` runs from its first day to its last
    return None


def _parse_day(text: str, day_first: bool) -> _Day | None:
    text = text.strip(" .,")
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return None
    groups = match.groupdict()
    if "one" in groups:
        groups["day" if day_first else "month"] = groups["one"]
        groups["month" if day_first else "day"] = groups["two"]
    word = groups.get("month") or ""
    month = int(word) if word.isdigit() else _MONTHS.get(word, 0)
    year, day = int(groups.get("year") or 0), int(groups.get("day") or 0)
    if len(groups.get("year") or "") == 2:
        year += 2000 if year < 69 else 1900
    if (
        (word and not 1 <= month <= 12)
        or (groups.get("day") and not day)
        or not (year == 0 or 1800 < year < 2200)
    ):
        return None
    return _Day(year, month, day)


def _build_span(first: _Day, last: _Day) -> _Span | None:
    """Build a range, taking a month or year that one end omits from the other end."""
    wraps = not (first.month and last.month) and first.day > last.day
    first_month = first.month or (last.month - 1 - wraps) % 12 + 1
    last_month = last.month or (first.month - 1 + wraps) % 12 + 1
    crosses_new_year = first_month > last_month
    first_year = first.year or (last.year and last.year - crosses_new_year)
    last_year = last.year or (first.year and first.year + crosses_new_year)
    last_day = last.day or calendar.monthrange(last_year or _LEAP_YEAR, last_month)[1]
    start, end = _Day(first_year, first_month, first.day or 1), _Day(last_year, last_month, last_day)
    exists = all(
        day <= calendar.monthrange(year or _LEAP_YEAR, month)[1] for year, month, day in (start, end)
    )
    in_order = start <= end if first.year and last.year else (last_month - first_month) % 12 <= 6
    backwards = first_month == last_month and first_year == last_year and start > end
    return (start, end) if (first.month or last.month) and exists and in_order and not backwards else None
