"""Detect separate races from the values of a column that has no known heading."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from doxa.core.interface import format_arguments
from doxa.io.tables import (
    get_term,
    normalize_name,
    split_words,
)
from doxa.polls.parsing.answers import Kind, classify_name
from doxa.polls.parsing.table import PollTable
from doxa.polls.selection.races import build_race_error, is_answer_column

_MAX_GROUPS = 60
_MAX_TESTED_GROUPS = 12
_MIN_GROUP_SIZE = 3
_MIN_SHIFT = 0.03  # in the share of two candidates' votes, between the groups within a pollster
_MIN_SHIFT_BETWEEN_POLLSTERS = 0.075  # House effects reach half of this.
_MIN_NOISE = 0.01
_MIN_T_STATISTIC = 4
_MIN_LINEUP_SHARE = 0.15
_OVERLAP_DAYS = 14


def require_no_split(
    table: PollTable, shares: pd.DataFrame, filtered: Collection[str], *, compare_lineups: bool
) -> None:
    """Refuse rows that any other column splits into concurrent groups with different levels or line-ups.

    `shares` has the candidates' columns for the selected questions, in order of time.
    """
    if len(shares) < 2 * _MIN_GROUP_SIZE:
        return
    question_heading = table.columns.get("question")
    assigned = {*table.columns.values(), *filtered} - ({question_heading} - set(filtered))
    headings = [
        heading
        for heading in table.headings
        if heading not in assigned
        and not is_answer_column(table, heading)
        and classify_name(heading) is not Kind.STATISTIC
        and not get_term("races", "method").matches(heading)
    ]
    rows = table.text.index.get_indexer(shares.index)
    comparison = None
    for heading in headings:
        codes, values = pd.factorize(table.text[heading].array.take(rows), use_na_sentinel=False)
        counts = np.bincount(codes)
        if not 1 < len(values) <= _MAX_GROUPS or _describes_method_or_outcome(
            values.tolist(), shares.columns
        ):
            continue
        could_be_pollster = "pollster" not in table.columns and len(values) > 3
        comparison = comparison or _GroupComparison(shares, table.questions.iloc[rows])
        for code in np.argsort(-counts)[: 1 if len(values) == 2 else _MAX_TESTED_GROUPS]:
            is_member = codes == code
            if min(counts[code], len(codes) - counts[code]) < _MIN_GROUP_SIZE:
                break
            has_own_lineup = (
                compare_lineups and heading != question_heading and comparison.has_own_lineup(is_member)
            )
            if has_own_lineup or comparison.has_own_level(is_member, could_be_pollster):
                difference = "line-ups" if has_own_lineup else "levels"
                cause = f"Column {heading!r} splits the polls into races with different {difference}."
                hint = f"To pool values, give several: {format_arguments(where={heading: ['A', 'B']})}."
                raise build_race_error(cause, table.text[heading].iloc[rows], hint)


class _GroupComparison:
    """Compare a group of questions with the other questions of the same days."""

    def __init__(self, shares: pd.DataFrame, questions: pd.DataFrame) -> None:
        self.days = questions["end"].to_numpy("M8[D]").astype(float)
        self.pollsters = pd.factorize(questions["pollster"])[0]
        values = shares.to_numpy()
        self.is_major = ~np.isnan(values[:, shares.median().to_numpy() >= _MIN_LINEUP_SHARE])
        leader, *rivals = values.T[np.argsort(-np.nansum(values, axis=0))[:3]]
        self.ratios = [rival / np.maximum(rival + leader, 1e-9) for rival in rivals]

    def has_own_lineup(self, is_member: np.ndarray) -> bool:
        inside, outside = (self._find_concurrent(mask, ~mask) for mask in (is_member, ~is_member))
        if min(inside.sum(), outside.sum()) < _MIN_GROUP_SIZE or np.count_nonzero(np.diff(is_member)) < 2:
            return False
        return bool(
            (np.abs(self.is_major[inside].mean(axis=0) - self.is_major[outside].mean(axis=0)) >= 0.9).any()
        )

    def has_own_level(self, is_member: np.ndarray, could_be_pollster: bool) -> bool:
        for ratios in self.ratios:
            inside, outside = is_member & ~np.isnan(ratios), ~is_member & ~np.isnan(ratios)
            shifts = self._compute_shifts(ratios, inside, outside)
            if np.count_nonzero(np.diff(is_member)) < 3 or not _is_significant(shifts, _MIN_SHIFT):
                continue
            shared = (
                np.empty(0)
                if could_be_pollster
                else np.intersect1d(self.pollsters[inside], self.pollsters[outside])
            )
            masks = (self.pollsters == pollster for pollster in shared)
            paired = np.concatenate(
                [[], *(self._compute_shifts(ratios, inside & mask, outside & mask) for mask in masks)]
            )
            if _is_significant(paired, _MIN_SHIFT) or _is_significant(shifts, _MIN_SHIFT_BETWEEN_POLLSTERS):
                return True
        return False

    def _find_concurrent(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        days = self.days[outside]
        first, last = days.min(initial=np.inf) - _OVERLAP_DAYS, days.max(initial=-np.inf) + _OVERLAP_DAYS
        return inside & (self.days >= first) & (self.days <= last)

    def _compute_shifts(self, ratios: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Return the ratios inside less those interpolated outside, at the times of the smaller group."""
        sign = 1 if inside.sum() <= outside.sum() else -1
        smaller, larger = (inside, outside)[::sign]
        if not (rows := self._find_concurrent(smaller, larger)).any():
            return np.empty(0)
        return sign * (ratios[rows] - np.interp(self.days[rows], self.days[larger], ratios[larger]))


def _is_significant(shifts: np.ndarray, min_shift: float) -> bool:
    if len(shifts) < _MIN_GROUP_SIZE:
        return False
    standard_error = max(shifts.std(ddof=1), _MIN_NOISE) / np.sqrt(len(shifts))
    return abs(shifts.mean()) >= max(min_shift, _MIN_T_STATISTIC * standard_error)


def _describes_method_or_outcome(values: list[object], candidates: pd.Index) -> bool:
    """Return whether the values are modes such as `Online`, or name the leader, which vary in one race."""
    names = set(map(normalize_name, candidates))
    texts = [value for value in values if isinstance(value, str)]
    is_mode = get_term("races", "mode").matches
    return 2 * sum(is_mode(text) or not names.isdisjoint(split_words(text)[:1]) for text in texts) > len(
        texts
    )
