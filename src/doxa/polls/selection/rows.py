"""Track which questions of a poll table are selected, and why the others are not."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.polls.parsing import cells
from doxa.polls.parsing.table import PollTable

DEFAULT_SAMPLE_SIZE = 800.0


class RowFilter:
    """A mask of the questions that are still selected, and the lines dropped for each reason."""

    def __init__(self, table: PollTable, mask: np.ndarray | None = None) -> None:
        self.table = table
        self.mask = np.ones(len(table.questions), bool) if mask is None else mask
        self.dropped_lines: dict[str, list[int]] = {}

    @property
    def counts(self) -> dict[str, int]:
        return {reason: len(lines) for reason, lines in self.dropped_lines.items()}

    def drop(self, reason: str, rows: np.ndarray | pd.Series) -> None:
        if (is_dropped := self.mask & np.asarray(rows)).any():
            self.dropped_lines.setdefault(reason, []).extend(self.table.questions.index[is_dropped].tolist())
            self.mask = self.mask & ~is_dropped

    def drop_lines(self, reason: str, lines: Collection[int]) -> None:
        if len(lines):
            self.drop(reason, self.table.questions.index.isin(lines))

    def drop_non_polls(self, keep_subgroups: bool = False) -> None:
        """Drop the rows that are not polls. A row with an invalid cell stays, to be reported if used."""
        questions = self.table.questions
        is_valid = ~questions.index.isin([error.line for error in self.table.errors])
        self.drop("election results or averages", questions["result"])
        self.drop("sub-samples", questions["subgroup"] & (not keep_subgroups))
        self.drop("without shares", np.isnan(self.table.answers.to_numpy()).all(axis=1) & is_valid)
        self.drop("without a date", questions["end"].isna() & is_valid)

    def drop_invalid_outside(self, first_day: object, last_day: object) -> None:
        """Drop the rows with an invalid cell whose dates are all outside the period."""
        questions = self.table.questions
        if self.table.errors:
            is_outside = (questions["latest"].to_numpy() < first_day) | (
                questions["earliest"].to_numpy() > last_day
            )
            is_invalid = questions.index.isin([error.line for error in self.table.errors])
            self.drop("invalid and outside the period", is_invalid & is_outside)

    def require_valid(self, answers: Collection[str]) -> None:
        """Raise the first invalid cell of a selected row, unless it belongs to an answer that is not used."""
        lines = set(self.table.questions.index[self.mask].tolist()) if self.table.errors else set()
        for error in self.table.errors:
            if error.line in lines and (error.answer is None or error.answer in answers):
                raise InputError(error.message)


def select_distinct_polls(
    rows: RowFilter, answers: pd.DataFrame, names: list[str], race_codes: np.ndarray
) -> pd.DataFrame:
    """Return one question of each poll, by race and date: likely voters first, then the closest to `names`.

    `answers` and `race_codes` have a row for each selected question. The others are dropped from `rows`.
    """
    table, shares = rows.table, answers[names]
    totals = np.nansum(shares.to_numpy(), axis=1)
    if (has_excess := totals > cells.MAX_TOTAL).any():
        line, total = shares.index[has_excess][0], totals[has_excess][0]
        raise InputError(
            f"In {table.name}, row {line}, the shares add up to {total:.0%}. Correct or remove the row."
        )
    is_reported = ~np.isnan(answers.to_numpy())
    is_member, is_candidate = answers.columns.isin(names), answers.columns.isin(table.candidates)
    questions = table.questions.loc[answers.index].assign(
        race=race_codes,
        distance=(is_reported != is_member)[:, is_member | is_candidate].sum(axis=1),
        numbers=pd.util.hash_pandas_object(shares.round(6), index=False),
    )
    questions["date"] = questions["start"] + (questions["end"] - questions["start"]) / 2
    # The order of the file decides nothing: a remaining tie goes to the larger sample, then by value.
    ranking = ["population_rank", "distance", "sample_size", "numbers"]
    questions = questions.sort_values(ranking, ascending=[True, True, False, True])
    is_repeat = _find_repeats(questions, has_question_ids="question" in table.columns)
    rows.drop_lines("further rows of a poll", questions.index[is_repeat])
    polls = questions[~is_repeat].sort_values(["race", "date", "pollster", "numbers"])
    sides = {sponsor: _find_sponsored(sponsor, names, table) for sponsor in set(polls["sponsor"])}
    return polls.assign(sponsor=polls["sponsor"].map(sides))


def compute_default_size(polls: pd.DataFrame) -> float:
    """Return the sample size to assume where a poll gives none."""
    sizes = polls["sample_size"].dropna()
    return float(sizes.median()) if len(sizes) else DEFAULT_SAMPLE_SIZE


def _find_repeats(questions: pd.DataFrame, has_question_ids: bool) -> pd.Series:
    """Mask the questions that belong to the poll of an earlier one. `questions` are sorted best first."""
    fieldwork = questions.groupby(["race", "label", "start", "end"]).ngroup()
    if fieldwork.is_unique:
        return fieldwork.duplicated()
    is_copy = questions[["sample_size", "numbers"]].assign(fieldwork=fieldwork).duplicated()
    # With no id, a pollster's rows for the same days are one poll, unless one question went to two samples.
    by_poll = questions.groupby([fieldwork, "poll"])
    best = by_poll[["population_rank", "distance"]].transform("first")
    is_alike = (questions[best.columns] == best).all(axis=1)
    is_other_sample = is_alike & (questions["sample_size"] < 0.9 * by_poll["sample_size"].shift())
    # A pollster may publish several polls that are dated only by their month.
    is_unnamed = (questions["label"] == "") | (
        questions["start"].dt.is_month_start & questions["end"].dt.is_month_end
    )
    is_separate = (
        is_other_sample & is_unnamed if has_question_ids else is_other_sample | is_alike & is_unnamed
    )
    is_separate &= questions["poll"] == ""
    return is_copy | (by_poll.cumcount() > 0) & ~is_separate


def _find_sponsored(sponsor: str, names: list[str], table: PollTable) -> int:
    """Return the index of the candidate whose name or party is the sponsor (`DEM`, `Democrat`), or -1."""
    indices = [
        index
        for index, name in enumerate(names)
        if cells.normalize_party(sponsor)
        in map(cells.normalize_party, [name, name.split()[-1], table.parties.get(name, name)])
    ]
    return indices[0] if sponsor and len(indices) == 1 else -1
