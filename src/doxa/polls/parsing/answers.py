"""Classify a poll table's numeric answers, from their names and from what must hold of a poll's shares."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from itertools import combinations, groupby, permutations
from operator import itemgetter

import numpy as np
import pandas as pd

from doxa.io.tables import TEXT, Column, get_term, split_words, to_numbers
from doxa.polls.parsing import cells
from doxa.polls.parsing.columns import ROLES, list_race_columns

MIN_NOTABLE_SHARE = 0.05  # A smaller number, such as a margin of error, can complete a row by chance.
ROUNDING = 0.015

_EXACT_ROUNDING = 0.0051
_MIN_POLL_TOTAL = 0.6
_MIN_EVIDENCE_ROWS = 3
_MIN_FLAG_ROWS = 10
_MIN_VARIANCE_ROWS = 6
_MIN_PARTY_COUNT = 3
_MIN_BLOCK_TOTAL = 0.8
_MIN_RIVAL_SHARE = 0.15
_SAMPLE_ROWS = 200
_MAX_SUMMANDS = 12
_MAX_COMPARED_ANSWERS = 40
_MAX_PROMOTED = 6
_MAX_NAME_WORDS = 8

_COUNT = re.compile(r"\d[\d,. ]*")
_OVER_100 = re.compile(r"(?!100\b)[1-9]\d{2,5}([.,]\d\d?)?")  # Weighted counts have decimals.


class Kind(StrEnum):
    """What a numeric answer is. The values appear in output."""

    CANDIDATE = "candidate"
    OTHERS = "others"
    UNDECIDED = "undecided or blank"
    TWO_PARTY = "two-party share"
    STATISTIC = "lead or total"
    METADATA = "not a candidate by its name"
    DERIVED = "derived from other columns"
    EXCESS = "outside the 100%"
    FLAG = "always 0 or 1"


SET_ASIDE_KINDS = (Kind.METADATA, Kind.DERIVED, Kind.EXCESS, Kind.FLAG)


@lru_cache(maxsize=2**12)
def classify_name(name: str) -> Kind:
    """Return the kind that an answer's name suggests."""
    for term, kind in [
        ("statistic", Kind.STATISTIC),
        ("undecided", Kind.UNDECIDED),
        ("maybe_undecided", Kind.UNDECIDED),
        ("others", Kind.OTHERS),
        ("metadata", Kind.METADATA),
        ("two_party", Kind.TWO_PARTY),
    ]:
        if get_term("answers", term).matches(name):
            return kind
    has_role = len(name) > 1 and any(get_term("polls", role).get_rank(name) is not None for role in ROLES)
    is_metadata = has_role or list_race_columns([name]) or not any(map(str.isalpha, name))
    return Kind.METADATA if is_metadata else Kind.CANDIDATE


def is_ambiguous_name(name: str) -> bool:
    """Return whether a name such as `DK` or `Blank` could be undecided voters or a candidate."""
    return get_term("answers", "maybe_undecided").matches(name)


def classify_answers(
    shares: pd.DataFrame, sample_sizes: np.ndarray, positions: list[int], *, is_listed: bool
) -> dict[str, Kind]:
    """Return the kind of each column of `shares`, which holds fractions with a row for each question.

    `positions` has each answer's index among all the table's columns.
    If `is_listed`, the names are the cells of a column of candidates, which is itself evidence for them.
    """
    rows = np.flatnonzero(~np.isnan(shares.to_numpy()).all(axis=1))
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    classifier = _Classifier(shares.columns.tolist(), shares.to_numpy()[rows], positions)
    classifier.promote_doubtful(is_listed)
    classifier.promote_by_fit()
    classifier.demote_flags()
    classifier.demote_companions()
    classifier.demote_derived(sample_sizes[rows])
    classifier.demote_outside_block()
    classifier.demote_excess(is_listed)
    classifier.demote_detached()
    return dict(zip(classifier.names, classifier.kinds, strict=True))


def count_seats(numbers: pd.DataFrame) -> int | None:
    """Return the size of the chamber if the rows are seat projections, which all have one total above 100."""
    names = [name for name in numbers.columns if classify_name(name) in (Kind.CANDIDATE, Kind.OTHERS)]
    values = np.nan_to_num(numbers.to_numpy()[:, numbers.columns.isin(names)])
    values = values[values.any(axis=1)]
    if (
        len(names) < 5
        or (values % 1).any()
        or len(np.unique(values[:_SAMPLE_ROWS], axis=0)) < _MIN_EVIDENCE_ROWS
    ):
        return None
    total = int(np.median(totals := values.sum(axis=1)))
    return total if total >= 110 and total % 100 and (totals == total).mean() >= 0.8 else None


def merge_spanned_shares(shares: pd.DataFrame, kinds: dict[str, Kind]) -> pd.DataFrame:
    """Move a share that an export repeated across parties to a new column `A + B`, and add its kind."""
    names = [name for name, kind in kinds.items() if kind in (Kind.CANDIDATE, Kind.OTHERS)]
    values = shares[names].to_numpy(copy=True)
    totals = np.nansum(values, axis=1)
    merged: dict[str, np.ndarray] = {}
    for row in np.flatnonzero((totals > 1.05) & (values[:, 1:] == values[:, :-1]).any(axis=1))[:10_000]:
        runs = [list(run) for _, run in groupby(range(len(names)), key=values[row].tolist().__getitem__)]
        runs = [run for run in runs if len(run) > 1 and values[row, run[0]] > 0]
        runs.sort(key=lambda run: (1 - len(run)) * values[row, run[0]])
        remaining = totals[row] - np.cumsum([(len(run) - 1) * values[row, run[0]] for run in runs])
        if len(fits := np.flatnonzero((remaining > 0.85) & (remaining <= 1 + ROUNDING))):
            for run in runs[: fits[0] + 1]:
                name = " + ".join(names[index] for index in run)
                merged.setdefault(name, np.full(len(values), np.nan))[row] = values[row, run[0]]
                values[row, run] = np.nan
    kinds |= {name: classify_name(name) for name in merged}
    return shares.assign(**dict(zip(names, values.T, strict=True)) | merged) if merged else shares


def list_share_groups(shares: pd.DataFrame) -> list[list[str]]:
    """Return the sets of answers that make up one poll and share, or all lack, a word such as `weighted`."""
    levels, groups = shares.median(), dict[str, list[str]]()
    for name in shares.columns:
        for word in dict.fromkeys(split_words(name)):
            groups.setdefault(word, []).append(name)
    complements = [shares.columns.drop(group).tolist() for group in groups.values() if len(group) > 1]

    def is_one_poll(names: list[str]) -> bool:
        if len(names) < 2 or not _MIN_POLL_TOTAL <= levels[names].sum() <= 1.05:
            return False
        # Two versions of one candidate's share rise and fall together, unlike two rivals' shares.
        first, second = (shares[name] - levels[name] for name in levels[names].nlargest(2).index)
        return bool((first * second).sum() <= 0.7 * np.sqrt((first**2).sum() * (second**2).sum()))

    return list(filter(is_one_poll, map(list, dict.fromkeys(map(tuple, [*groups.values(), *complements])))))


class _Classifier:
    """The kinds of the answers, which start from their names and are corrected by their values."""

    def __init__(self, names: list[str], values: np.ndarray, positions: list[int]) -> None:
        self.names, self.kinds, self.positions = names, list(map(classify_name, names)), positions
        self.is_reported, self.values = ~np.isnan(values), np.nan_to_num(values)
        self.levels = self.values.sum(axis=0) / np.maximum(self.is_reported.sum(axis=0), 1)

    def find_indices(self, *kinds: Kind) -> list[int]:
        return [index for index, kind in enumerate(self.kinds) if kind in kinds]

    def compute_totals(self, *, with_undecided: bool = False) -> np.ndarray:
        kinds = [Kind.CANDIDATE, Kind.OTHERS, *[Kind.UNDECIDED] * with_undecided]
        return self.values[:, self.find_indices(*kinds)].sum(axis=1)

    def promote_doubtful(self, is_listed: bool) -> None:
        """Make `Day`, `Land` or `DK` a candidate where the table is incomplete without it."""
        candidates = self.find_indices(Kind.CANDIDATE)
        for index in self.find_indices(Kind.UNDECIDED):
            # Undecided voters are listed before or after the candidates, never among them.
            is_among = not is_listed and candidates and candidates[0] < index < candidates[-1]
            is_needed = len(candidates) < 2 and self.levels[index] >= _MIN_RIVAL_SHARE
            if is_ambiguous_name(self.names[index]) and (is_among or is_needed):
                self.kinds[index] = Kind.CANDIDATE
        for index in self.find_indices(Kind.METADATA):
            # The code of an area or a round has no decimals.
            if list_race_columns([self.names[index]]) and ((100 * self.values[:, index]).round(6) % 1).any():
                self.kinds[index] = Kind.CANDIDATE
        doubtful = [
            index for index in self.find_indices(Kind.METADATA) if self.levels[index] >= MIN_NOTABLE_SHARE
        ]
        usual = [
            index for index in self.find_indices(Kind.CANDIDATE) if self.is_reported[:, index].mean() > 0.5
        ]
        is_complete = self.is_reported[:, usual].all(axis=1)
        remainders = 1 - self.compute_totals(with_undecided=not is_listed)
        for subset in _iterate_subsets(doubtful[:_MAX_PROMOTED], _MAX_PROMOTED):
            rows = self.is_reported[:, subset].any(axis=1) & (is_complete | is_listed)
            gaps = (remainders - self.values[:, subset].sum(axis=1))[rows]
            if _is_usual(gaps >= -ROUNDING if is_listed else np.abs(gaps) <= ROUNDING):
                for index in subset:
                    self.kinds[index] = Kind.CANDIDATE
                if not is_listed:
                    return
                remainders = 1 - self.compute_totals()

    def promote_by_fit(self) -> None:
        """Make `SD` or `ANO` a candidate if the polls have room for it and it varies as a party does."""
        candidates = self.find_indices(Kind.CANDIDATE)
        if len(candidates) < _MIN_PARTY_COUNT:
            return
        words = [set(split_words(name)) for name in self.names]
        common_words = set.intersection(*(words[index] for index in candidates))
        word_counts = Counter(word for name_words in words for word in name_words - common_words)
        candidate_positions = {self.positions[index] for index in candidates}
        for index in self.find_indices(Kind.METADATA)[:_MAX_COMPARED_ANSWERS]:
            rows = self.is_reported[:, index]
            column, totals, level = self.values[rows, index], self.compute_totals()[rows], self.levels[index]
            follows, precedes = (self.positions[index] + step in candidate_positions for step in (-1, 1))
            if (
                not (follows or precedes)
                or any(word_counts[word] > 1 for word in words[index])  # as in `Red change`
                or len(set(column)) < min(len(self.values), 2)
                or not _is_usual(totals + column <= 1 + 2 * ROUNDING)
            ):
                continue
            # A part of the poll cancels some of the variance of the other parts' total.
            is_complement = len(column) >= _MIN_VARIANCE_ROWS and (totals + column).std() < 0.8 * totals.std()
            is_large = level >= (MIN_NOTABLE_SHARE if follows else _MIN_RIVAL_SHARE)
            if (follows and precedes) or is_complement or (is_large and column.std() < level / 3):
                self.kinds[index] = Kind.CANDIDATE
                candidate_positions.add(self.positions[index])

    def demote_detached(self) -> None:
        """Reject small integers, such as days of fieldwork, that stand apart from the columns of shares."""
        indices = self.find_indices(Kind.CANDIDATE, Kind.OTHERS)
        offsets = [self.positions[index] - order for order, index in enumerate(indices)]
        runs = [
            [index for index, _ in run]
            for _, run in groupby(zip(indices, offsets, strict=True), itemgetter(1))
        ]
        block = max(runs, key=lambda run: self.levels[run].sum(), default=[])
        if len(runs) < 2 or len(block) < 2 or len(self.values) < _MIN_EVIDENCE_ROWS:
            return
        totals = self.values[:, block].sum(axis=1)
        is_sorted = self.names == sorted(self.names) and len(self.names) > 2
        for index in set(self.find_indices(Kind.CANDIDATE)) - set(block):
            column = self.values[:, index]
            is_integer = self.is_reported[:, index].all() and not ((100 * column).round(6) % 1).any()
            if not is_integer or self.levels[index] >= _MIN_RIVAL_SHARE:
                continue
            # A new party is often appended after the other columns, but seldom put before them.
            is_leading = index < block[0] and not is_sorted and np.median(totals) >= _MIN_BLOCK_TOTAL
            is_excess = np.median(totals) <= 1 + _EXACT_ROUNDING < np.median(totals + column)
            if is_leading or is_excess:
                self.kinds[index] = Kind.EXCESS

    def demote_flags(self) -> None:
        """Reject indicator columns, which would pass for a party at 1%."""
        for index in self.find_indices(Kind.CANDIDATE) if len(self.values) >= _MIN_FLAG_ROWS else []:
            if self.is_reported[:, index].all() and set(self.values[:, index]) - {0} == {0.01}:
                self.kinds[index] = Kind.FLAG

    def demote_companions(self) -> None:
        """Reject `Red low` and `Blue low` beside `Red` and `Blue`, unless they make up a poll themselves."""
        by_words = {
            tuple(split_words(self.names[index])): index for index in self.find_indices(Kind.CANDIDATE)
        }
        pairs_by_qualifier: dict[tuple[str, ...], list[tuple[int, int]]] = {}
        for words, index in by_words.items():
            for split in range(1, min(len(words), _MAX_NAME_WORDS)):
                for base, qualifier in permutations([words[:split], words[split:]]):
                    if base in by_words:
                        pairs_by_qualifier.setdefault(qualifier, []).append((index, by_words[base]))
        for pairs in pairs_by_qualifier.values():
            companions, bases = np.transpose(pairs)
            overlaps = (self.is_reported[:, companions] & self.is_reported[:, bases]).mean(axis=0)
            # Seats can add up to about 100 too, but a second reading also resembles the first.
            is_poll = _MIN_POLL_TOTAL <= self.levels[companions].sum() <= 1.5 * self.levels[bases].sum()
            if (overlaps > 0.5).sum() > 1 and not is_poll:
                for index in companions:
                    self.kinds[index] = Kind.DERIVED

    def demote_derived(self, sample_sizes: np.ndarray) -> None:
        """Reject the columns that are sums, differences or rebased copies of others, or margins of error."""
        indices = sorted(
            self.find_indices(Kind.CANDIDATE, Kind.TWO_PARTY), key=lambda index: -self.levels[index]
        )
        columns = {
            index: self.values[self.is_reported[:, index], index] for index in indices[:_MAX_COMPARED_ANSWERS]
        }
        columns = {
            index: values for index, values in columns.items() if len(set(values)) >= _MIN_EVIDENCE_ROWS
        }
        for index, column in columns.items():
            margins = 0.98 / np.sqrt(sample_sizes[self.is_reported[:, index]])
            scale = 100 if column.max() <= 0.01 else 1  # It may be a fraction among percentages.
            is_rebased = (scale > 1 or self.kinds[index] is Kind.TWO_PARTY) and self._is_rebased(
                index, scale * column
            )
            if is_rebased or _is_usual(np.abs(column - margins) < 0.0015):
                self.kinds[index] = Kind.DERIVED
        # Only polls with too much in them show that a column repeats others. Otherwise it is a coincidence.
        while True:
            totals, remainders = self.compute_totals(), {}
            for index, column in columns.items():
                total = totals[self.is_reported[:, index]].mean()
                is_suspect = (
                    self.kinds[index] is Kind.CANDIDATE
                    and total > 1 + 2 * ROUNDING
                    and total - column.mean() > 0.6
                )
                if is_suspect and (self._is_rebased(index, column) or self._is_sum(index, column)):
                    remainders[index] = total - column.mean()
            if not remainders:
                return
            # Each term of a sum is a function of the others, so reject the one that leaves a whole poll.
            self.kinds[min(remainders, key=lambda index: abs(remainders[index] - 1))] = Kind.DERIVED

    def demote_outside_block(self) -> None:
        """Reject the columns, such as ratings or blocs, that exceed a block that sums to 100%."""
        indices = self.find_indices(Kind.CANDIDATE, Kind.OTHERS, Kind.UNDECIDED)[:_MAX_COMPARED_ANSWERS]
        sums = np.pad(self.values[:, indices].cumsum(axis=1), ((0, 0), (1, 0)))
        if len(sums) < _MIN_EVIDENCE_ROWS or (sums[:, -1] > 1 + 2 * ROUNDING).mean() < 0.3:
            return
        errors = np.abs(sums[:, None, :] - sums[:, :, None] - 1)  # by row, start and stop
        is_block = (errors <= _EXACT_ROUNDING).mean(axis=0) >= 0.9
        # A column of others usually ends the list of candidates, so that block need not be exact.
        for stop in np.flatnonzero(np.isin(indices, self.find_indices(Kind.OTHERS))) + 1:
            is_block[0, stop] |= _is_usual(errors[:, 0, stop] <= 3 * ROUNDING)
        if not (
            block := max((indices[start:stop] for start, stop in np.argwhere(is_block)), key=len, default=[])
        ):
            return
        remainder = 1 + ROUNDING - np.median(self.values[:, block].sum(axis=1))
        outside = [
            index
            for index in self.find_indices(Kind.CANDIDATE)
            if index not in block and self.levels[index] > remainder
        ]
        # Columns that make up a poll of their own are a second reading.
        if not list_share_groups(pd.DataFrame(self.values, columns=self.names).iloc[:, outside]):
            for index in outside:
                self.kinds[index] = Kind.EXCESS

    def demote_excess(self, is_listed: bool) -> None:
        """Reject columns that take the polls past 100%: constants, or the only ones that do not fit."""
        if not len(self.values) or (self.compute_totals() > 1 + 2 * ROUNDING).mean() < 0.3:
            return
        candidates = self.find_indices(Kind.CANDIDATE)[:_MAX_COMPARED_ANSWERS]
        constants = [
            index for index in candidates if len(set(self.values[self.is_reported[:, index], index])) == 1
        ]
        constants = [] if is_listed else constants  # A listed party may poll the same figure for months.
        words = list(map(split_words, self.names))
        totals = [self.compute_totals(), self.compute_totals(with_undecided=True)]

        def fits_without(subset: list[int]) -> bool:
            kept_words = {word for index in candidates if index not in subset for word in words[index]}
            if len(subset) > 1 and not any(kept_words.isdisjoint(words[index]) for index in subset):
                return False  # `Red RV` and `Blue RV` beside `Red LV` and `Blue LV` are a second reading.
            excess, tolerance = (
                self.values[:, subset].sum(axis=1),
                max(ROUNDING, self.levels[subset].sum() / 20),
            )
            return any(_is_usual(np.abs(total - excess - 1) <= tolerance) for total in totals)

        readings = list(filter(fits_without, _iterate_subsets(candidates, 2)))
        readings = [subset for subset in readings if len(subset) == len(readings[0])]
        readings = [constants] if constants in readings else readings
        if (
            not readings
            and 0.6 <= np.median(totals[0] - self.values[:, constants].sum(axis=1)) <= 1 + ROUNDING
        ):
            readings = [constants]
        if (
            len(readings) == 1
            and len(self.values) >= _MIN_EVIDENCE_ROWS
            and len(candidates) - len(readings[0]) > 1
        ):
            for index in readings[0]:
                self.kinds[index] = Kind.EXCESS

    def _get_operands(self, index: int, max_level: float) -> np.ndarray:
        """Return the largest other shares, in the rows that report `index`."""
        others = [other for other in self.find_indices(Kind.CANDIDATE, Kind.OTHERS) if other != index]
        operands = self.values[self.is_reported[:, index]][:, others]
        means = operands.mean(axis=0)
        return operands[
            :, [other for other in np.argsort(-means) if means[other] <= max_level][:_MAX_SUMMANDS]
        ]

    def _is_rebased(self, index: int, column: np.ndarray) -> bool:
        """Return whether the column is another one as a share of two candidates, or of decided voters."""
        operands = self._get_operands(index, column.mean() - 0.005).T
        undecided = self.values[self.is_reported[:, index]][:, self.find_indices(Kind.UNDECIDED)].sum(axis=1)
        rivals = self._get_operands(index, 1).T
        return any(
            _is_usual(np.abs(operand / np.maximum(base, 1e-9) - column) <= 0.0051)
            for operand in operands
            for base in [1 - undecided, *(operand + rival for rival in rivals)]
        )

    def _is_sum(self, index: int, column: np.ndarray) -> bool:
        """Return whether the column is a bloc of other columns, or the gap between two."""
        operands = self._get_operands(index, column.mean() + 1e-9)
        subsets = (np.arange(1, 2 ** operands.shape[1])[:, None] >> np.arange(operands.shape[1])) & 1
        larger = [values for values in self._get_operands(index, 1).T[:3] if values.mean() > column.mean()]
        gaps = [np.abs(first - second) for first, second in combinations(larger, 2)]
        errors = np.abs(np.vstack([subsets @ operands.T, *gaps]) - column)
        return bool(((errors <= 0.0026).mean(axis=1) >= 0.9).any())


def _iterate_subsets(indices: list[int], max_size: int) -> Iterator[list[int]]:
    for size in range(1, max_size + 1):
        yield from map(list, combinations(indices, size))


def _is_usual(mask: np.ndarray) -> bool:
    """Return whether a condition holds in nine rows of ten."""
    return bool(len(mask) and mask.mean() >= 0.9)


def convert_counts(table: pd.DataFrame, columns: dict[str, Column], roles: dict[str, str]) -> pd.DataFrame:
    """Divide counts by their sample sizes if the table holds counts, or else return `table` itself."""
    if "sample_size" not in roles:
        return table
    unassigned = [name for name in columns if name not in roles.values()]
    answers = [name for name in unassigned if classify_name(name) not in (Kind.STATISTIC, Kind.METADATA)]
    answers = [roles["share"]] if "share" in roles else answers
    # One column of large numbers may stand beside percentages, but counts give each rival one.
    large_count = sum(columns[name].compute_fraction(_OVER_100.fullmatch) > 0.2 for name in answers)
    if large_count < (1 if "share" in roles else 2) or "%" in "".join(answers):
        return table
    headings = [name for name in answers if columns[name].compute_fraction(_COUNT.fullmatch) > 0.5]
    counts = table[headings].apply(to_numbers, errors="coerce", whole=True)
    shares = counts.div(cells.map_cells(table[roles["sample_size"]], cells.parse_sample_size), axis=0)
    min_total = 0 if "share" in roles else _MIN_POLL_TOTAL  # Seats are large numbers too, but fewer.
    if not min_total <= shares.sum(axis=1, min_count=1).median() <= cells.MAX_TOTAL:
        return table
    # A cell that is no count stays as it is, to be reported if it is used.
    return table.assign(
        **{
            name: (100 * shares[name]).round(8).astype(TEXT).fillna(table[name].where(counts[name].isna()))
            for name in headings
        }
    )
