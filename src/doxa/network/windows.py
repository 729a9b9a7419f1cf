"""Divide the span of a network's times into windows."""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments, format_parameter
from doxa.network.layers import parse_period
from doxa.network.weights import are_timestamps

MAX_WINDOWS = 10_000

_FREQUENCIES = {
    "minute": "min",
    "hour": "h",
    "day": "D",
    "week": "W",
    "month": "M",
    "quarter": "Q",
    "year": "Y",
}
_CALENDAR_WINDOW = re.compile(rf"\s*([1-9]\d{{0,3}})?\s*({'|'.join(_FREQUENCIES)})s?\s*", re.IGNORECASE)
_MAX_UNIX_TIME = 1e11  # larger times are in milliseconds or finer units
_DIGITS = 15  # of a window's start, so that three windows of 0.1 end at 0.3


class Windows(NamedTuple):
    """Ascending windows, each with inclusive bounds."""

    names: list[Hashable]
    first: np.ndarray
    last: np.ndarray
    convert: Callable[[np.ndarray], np.ndarray]  # from a file's times to the unit of the bounds

    def find_range(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return for each interval the index of the first window that it overlaps, and one past the last."""
        return self.last.searchsorted(self.convert(start)), self.first.searchsorted(
            self.convert(end), "right"
        )


def choose_windows(start: np.ndarray, end: np.ndarray, is_date: bool, window: Any, period: Any) -> Windows:
    """Cover the intervals from `start` to `end`, within `period`, by windows of length `window`."""
    times = np.unique(np.append(start, end))
    if not len(times := times[np.isfinite(times)]):
        raise InputError("Every time is blank, so there are no snapshots.")
    convert, is_date = _choose_conversion(times, is_date)
    times = convert(times)
    low, high = (-np.inf, np.inf) if period is None else parse_period(period, is_date)
    span = max(low, times[0]), min(high, times[-1])
    if span[0] > span[1]:
        raise InputError(f"The network's times lie outside {format_arguments(time=period)}.", "time")
    if window is None and ((start == end) | (np.isinf(start) & np.isinf(end))).all():
        first = last = times[(times >= low) & (times <= high)]
        _require_count(len(first))
    else:
        if window is None and (is_date or (abs(times - times.round()) > 1e-9).any()):
            raise InputError(
                f"The edges last for periods, so {format_parameter('window')} must give a length."
            )
        bounds = _divide_calendar(*span, window) if is_date else _divide_numbers(*span, window)
        first, last = bounds[:-1], np.nextafter(bounds[1:], -np.inf)
    names: list[Any] = [int(time) if time % 1 == 0 else time for time in first.tolist()]
    if is_date:
        names = pd.to_datetime(first, unit="s").tolist()
    return Windows(names, np.maximum(first, low), np.minimum(last, high), convert)


def _choose_conversion(times: np.ndarray, is_date: bool) -> tuple[Callable[[np.ndarray], np.ndarray], bool]:
    """Return a function that turns dates into seconds since 1970, and whether `times` are dates."""
    if is_date:
        divisor = 1000 ** max(0, int(np.ceil(np.log(max(times[-1], 1) / _MAX_UNIX_TIME) / np.log(1000))))
        return lambda values: values / divisor, True
    if are_timestamps(times):  # days such as 20240131
        days = pd.to_datetime(times.astype(int).astype(str), format="%Y%m%d", errors="coerce")
        if not days.hasnans:
            seconds = days.to_numpy("M8[s]").astype(float)
            return lambda values: np.where(np.isinf(values), values, np.interp(values, times, seconds)), True
    return lambda values: values, False


def _divide_calendar(first: float, last: float, window: Any) -> np.ndarray:
    if not (match := _CALENDAR_WINDOW.fullmatch(str(window))):
        raise InputError(
            f"window cannot be {window!r}. The times are dates, so give one such as 'month' or '10 days'."
        )
    frequency, length = _FREQUENCIES[match[2].lower()], int(match[1] or 1)
    start, end = (pd.Timestamp(np.floor(time), unit="s").to_period(frequency) for time in (first, last))
    _require_count(count := (end.ordinal - start.ordinal) // length + 1)
    periods = pd.PeriodIndex.from_ordinals(start.ordinal + length * np.arange(count + 1), freq=frequency)
    return periods.start_time.to_numpy("M8[s]").astype(float)


def _divide_numbers(first: float, last: float, window: Any) -> np.ndarray:
    try:
        length = 1.0 if window is None else float(window)
    except (TypeError, ValueError):
        length = np.nan
    if not 0 < length < np.inf:
        raise InputError(f"window cannot be {window!r}. The times are numbers, so give a positive number.")
    _require_count(count := (last - first) // length + 1)
    bounds = np.array([float(f"{first + length * index:.{_DIGITS}g}") for index in range(int(count) + 2)])
    bounds[0] = first
    return bounds[: bounds.searchsorted(last, "right") + 1]


def _require_count(count: float) -> None:
    if not 0 < count <= MAX_WINDOWS:
        raise InputError(
            f"That gives {count:,.0f} snapshots, but there must be from 1 to {MAX_WINDOWS:,}. "
            f"Give another {format_parameter('window')}, or another period as {format_parameter('time')}."
        )
