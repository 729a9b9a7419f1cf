"""Select one relation and one period from an edge list that holds several."""

from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import format_arguments, format_parameter
from doxa.core.validation import ensure_list, refuse_unused
from doxa.io.dates import read_timestamps
from doxa.io.tables import build_ambiguity_error, match_values, to_numbers
from doxa.network.edges import EdgeList

ALL = "all"
MIN_UNIX_TIME = 3e8  # From 1979 on.

_MAX_NAMED_RELATIONS = 10


def select_layers(edges: EdgeList, time: Any, relation: Any) -> None:
    """Keep the edges of `relation` at `time`, in place. Raise InputError if a needed choice is missing."""
    select_relation(edges, relation)
    _select_period(edges, time)
    if edges.spell_owner is not None and len(edges.weight):
        edges.weight = edges.weight / np.bincount(edges.spell_owner)[edges.spell_owner]


class OpenBound(str):
    """The text of a time that its interval excludes."""


def parse_intervals(starts: pd.Series, ends: pd.Series) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return each interval's inclusive bounds as numbers, and whether those are seconds since 1970."""
    bounds, is_date = [], False
    for cells, unbounded in ((starts, -np.inf), (ends, np.inf)):
        times, has_dates = _parse_times(cells)
        if cells.dtype == object:
            times = np.where(
                [type(cell) is OpenBound for cell in cells], np.nextafter(times, -unbounded), times
            )
        bounds.append(np.where(np.isnan(times), unbounded, times))
        is_date |= has_dates
    return bounds[0], bounds[1], is_date


def select_relation(edges: EdgeList, relation: Any) -> None:
    if edges.relation is None:
        refuse_unused({"relation": relation}, "edges without relations")
        return
    if ensure_list(relation) not in ([], [ALL]):
        edges.take_rows(match_values(edges.relation, relation, "relation"))
        edges.notes.append(f"Kept the relation {', '.join(map(str, ensure_list(relation)))}.")
    elif len(names := edges.relation.dropna().unique().tolist()) > 1:
        if relation is None and edges.has_declared_layers:
            readings = [({"relation": name}, "") for name in names]
            raise build_ambiguity_error(
                f"The network has {len(names):,} relations.", [({"relation": ALL}, "their sum"), *readings]
            )
        if len(names) <= _MAX_NAMED_RELATIONS:
            listing = ", ".join(map(str, names))
            edges.notes.append(f"Combined the relations {listing}; {format_parameter('relation')} keeps one.")


def _select_period(edges: EdgeList, time: Any) -> None:
    if edges.start is None or edges.end is None:
        refuse_unused({"time": time}, "edges without times")
        return
    if isinstance(time, str) and time == ALL:
        edges.notes.append("Combined the edges of all times.")
    elif time is not None:
        start, end, is_date = parse_intervals(edges.start, edges.end)
        first, last = parse_period(time, is_date)
        if not (mask := (start <= last) & (end >= first)).any():
            span = _describe_range(edges)[0]
            raise InputError(
                f"No edge exists at {format_arguments(time=time)}. The times run {span}.", "time"
            )
        edges.take_rows(mask)
        edges.notes.append(
            f"Kept all agents, and the {format_count(mask.sum(), 'edge')} of {len(mask):,} at time {time}."
        )
        if pair := _find_sign_change(edges):
            raise InputError(
                f"The edge {pair} has both signs within {format_arguments(time=time)}. "
                f"Give a shorter {format_parameter('time')}, or correct its rows.",
                "time",
            )
    elif (
        edges.has_declared_layers
        and len({*zip(edges.start.fillna(""), edges.end.fillna(""), strict=True)}) > 1
    ):
        raise _build_time_error(edges, "The network changes over time")
    elif pair := _find_sign_change(edges):
        raise _build_time_error(edges, f"The edge {pair} changes sign over time")


def _build_time_error(edges: EdgeList, cause: str) -> InputError:
    description, first, last = _describe_range(edges)
    return build_ambiguity_error(
        f"{cause}, {description}.",
        [
            ({"time": first}, ""),
            ({"time": last}, "or any time, or a period FIRST..LAST"),
            ({"time": ALL}, "the sum over all times"),
        ],
    )


def _describe_range(edges: EdgeList) -> tuple[str, str, str]:
    """Return a phrase on the range of the times, and its two ends as they are written."""
    cells = pd.concat([edges.start, edges.end]).dropna()
    times = _parse_times(cells)[0]
    first, last = (
        str(cells.iloc[index]).removesuffix(".0") for index in (np.nanargmin(times), np.nanargmax(times))
    )
    return f"from {first} to {last}", first, last


def _find_sign_change(edges: EdgeList) -> str | None:
    """Describe a pair that is listed with both signs, which a sum would cancel."""
    is_negative = edges.weight < 0
    if not is_negative.any():
        return None
    is_near = np.zeros(len(edges.labels), bool)
    is_near[edges.source[is_negative]] = True
    is_positive = (edges.weight > 0) & is_near[edges.source] & (edges.source != edges.target)
    keys = edges.source.astype(np.int64) * len(edges.labels) + edges.target
    if not (repeats := pd.Index(keys[is_positive]).isin(keys[is_negative])).any():
        return None
    source, target = edges.labels[list(divmod(keys[is_positive][repeats][0], len(edges.labels)))].tolist()
    return f"from {source!r} to {target!r}"


def _parse_times(cells: pd.Series) -> tuple[np.ndarray, bool]:
    if cells.dtype.kind != "M":
        numbers = to_numbers(cells, "coerce").to_numpy()
        if not np.isnan(numbers).all() or cells.isna().all():
            numbers = to_numbers(cells).to_numpy()
            return numbers, bool((numbers > MIN_UNIX_TIME).any())
    return read_timestamps(cells, "the edges' times"), True


def parse_period(time: Any, is_date: bool) -> tuple[float, float]:
    """Return the inclusive bounds of `time`: one time, a pair, or `FIRST..LAST` with optional ends."""
    bounds = time.split("..") if isinstance(time, str) else ensure_list(time)
    try:
        first, last = bounds * 2 if len(bounds) == 1 else bounds
        return _parse_bound(first, is_date, -np.inf), _parse_bound(last, is_date, np.inf)
    except (ValueError, OverflowError) as error:
        kind = "a date as YYYY, YYYY-MM or YYYY-MM-DD" if is_date else "a number"
        raise InputError(f"time must be {kind}, a period FIRST..LAST or 'all', not {time!r}.") from error


def _parse_bound(bound: Any, is_date: bool, unbounded: float) -> float:
    """A year, month or day covers its whole span, and the sign of `unbounded` chooses the end."""
    if bound is None or bound == "":
        return unbounded
    if not is_date or (str(bound).replace(".", "", 1).isdecimal() and float(bound) > MIN_UNIX_TIME):
        return float(bound)
    if str(bound)[:4].isdecimal() and ":" not in str(bound):
        period = pd.Period(str(bound))
        return (period.start_time if unbounded < 0 else period.end_time).timestamp()
    return float(read_timestamps(pd.Series([bound]), "time")[0])
