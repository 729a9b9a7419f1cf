"""Handle withdrawals and mergers. `shares` has a row for each question, in order of time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.polls.parsing.answers import (
    MIN_NOTABLE_SHARE,
)
from doxa.polls.selection.lineup import LAST_COUNT, RECENT_COUNT, compute_levels


class Succession(NamedTuple):
    """The effect of withdrawals and mergers."""

    shares: pd.DataFrame
    is_outdated: np.ndarray
    """A mask of the questions from before a withdrawal."""
    notes: list[str]


def apply_withdrawals(shares: pd.DataFrame, days: np.ndarray) -> Succession:
    """Handle the candidates whose shares fell to about zero and stayed there.

    The model's opinion moves gradually, so it must not see the polls from before the fall.
    """
    values, notes = shares.to_numpy(copy=True), []
    is_outdated = np.zeros(len(values), bool)
    for index, name in enumerate(shares.columns):
        rows = np.flatnonzero(~np.isnan(values[:, index]))
        series = values[rows, index]
        count = len(series) - 1 - np.flatnonzero(series > 0.01).max(initial=-1)  # of the final low shares
        if not 2 <= count < len(series) or rows[-1] < len(values) - LAST_COUNT:
            continue
        earlier = series[:-count][-RECENT_COUNT:]
        level = np.median(earlier[-LAST_COUNT:])
        if (earlier > 0).mean() < 0.9:  # Some pollsters write 0 for a party that they do not ask about.
            continue
        if series[-count:].mean() < level / 5 and (level >= MIN_NOTABLE_SHARE or count > 2):
            notes.append(f"{name} fell from {level:.0%} to about 0 on {_format_day(days[rows[-count]])}.")
            values[: rows[-count], index] = np.nan
            is_outdated[: rows[-count]] |= level >= MIN_NOTABLE_SHARE
    return Succession(pd.DataFrame(values, shares.index, shares.columns), is_outdated, notes)


def apply_departures(shares: pd.DataFrame, days: np.ndarray) -> Succession:
    """Handle the candidates whom polls stopped reporting, and whose share went to the other candidates."""
    values, names, notes = shares.to_numpy(copy=True), shares.columns, []
    is_outdated, is_reported, levels = np.zeros(len(values), bool), ~np.isnan(values), compute_levels(shares)
    cuts = len(values) - is_reported[::-1].argmax(axis=0)  # the first row after a candidate's last report
    for cut in np.unique(cuts[(cuts < len(values)) & (levels >= MIN_NOTABLE_SHARE)]):
        before, after = slice(max(cut - 2 * LAST_COUNT, 0), cut), slice(cut, cut + LAST_COUNT)
        presence = is_reported[before].mean(axis=0)
        has_left = (cuts == cut) & (presence >= 0.8) & (levels > 0)
        is_new = is_reported[after].all(axis=0) & (presence <= 0.2) & (levels >= MIN_NOTABLE_SHARE)
        vacated = levels[has_left].sum()
        totals = np.nansum(values[:, ~has_left], axis=1)
        is_redistributed = np.median(totals[after]) - np.median(totals[before][-LAST_COUNT:]) >= vacated / 2
        later_day_count = len(np.unique(days[cut:][days[cut:] > days[cut - 1]]))
        if (
            vacated < MIN_NOTABLE_SHARE
            or not is_redistributed
            or later_day_count < (2 if is_new.any() else 3)
        ):
            continue
        departed, day = " and ".join(names[has_left]), _format_day(days[cut])
        successors = np.flatnonzero(is_new)
        if (
            has_left.sum() > 1
            and len(successors) == 1
            and abs(values[after, successors].mean() / vacated - 1) < 0.3
        ):
            notes.append(f"Took {names[successors[0]]} for the merger of {departed}, summed before {day}.")
            merged = values[:cut, successors[0]]
            values[:cut, successors[0]] = np.where(
                np.isnan(merged), values[:cut, has_left].sum(axis=1), merged
            )
            values[:, has_left] = np.nan
        else:
            notes.append(f"No poll since {day} reports {departed}.")
            is_outdated[:cut] = True
    return Succession(pd.DataFrame(values, shares.index, names), is_outdated, notes)


def _format_day(day: np.datetime64) -> str:
    return str(day.astype("M8[D]"))
