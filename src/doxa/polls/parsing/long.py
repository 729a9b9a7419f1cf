"""Detect a long table, which has a row for each answer, and pivot it to a row for each question."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import Column, build_ambiguity_error, get_term, normalize_value
from doxa.polls.parsing import cells
from doxa.polls.parsing.answers import Kind, classify_name
from doxa.polls.parsing.cells import INVALID_SHARE, RowError
from doxa.polls.parsing.columns import (
    ANSWER_ROLES,
    DATE_ROLES,
    format_roles,
    list_key_columns,
    list_race_columns,
)

MAX_NAMES = 1_000
NO_NOMINATIONS = pd.Series([], pd.MultiIndex.from_arrays([[], []]), object)

_MAX_TRIED_COLUMNS = 50
_SAMPLE_ROWS = 2_000
_SAMPLE_QUESTIONS = 100


class Answers(NamedTuple):
    """A table's numbers, with a row for each question."""

    text: pd.DataFrame
    """The cells that describe each question."""
    numbers: pd.DataFrame
    """By answer, as written; NaN where a question has no valid number."""
    nominations: pd.Series
    """The stated party, by (line, answer)."""
    errors: list[RowError]
    positions: list[int]
    """Each answer's index among the columns of a wide table, or among the names of a long one."""


def infer_answer_roles(
    table: pd.DataFrame,
    columns: dict[str, Column],
    roles: dict[str, str],
    overrides: Mapping[str, str | None],
) -> dict[str, str]:
    """Return `roles` with a candidate and a share column if the table is long, and otherwise with neither."""
    wide_roles = {role: heading for role, heading in roles.items() if role not in ANSWER_ROLES}
    if {"candidate", "share"} <= roles.keys():
        return roles
    is_requested = bool(overrides.get("candidate") or overrides.get("share"))
    if not is_requested and overrides.keys() & {"candidate", "share"}:
        return wide_roles
    keys = list_key_columns(columns, roles)
    numeric = [roles["share"]] if "share" in roles else _list_share_columns(columns, [*keys, *roles.values()])
    head = table.iloc[:_SAMPLE_ROWS]
    if len(numeric) > 1 and "candidate" in roles:
        numeric = _reject_constants(head, roles["candidate"], numeric)
    if is_requested or len(numeric) == 1 or any(map(_has_share_heading, numeric)):
        polls = number_groups(head, [roles[role] for role in [*DATE_ROLES, "pollster"] if role in roles])
        candidate = roles.get("candidate") or _infer_candidate_column(head, columns, polls, [*keys, *numeric])
        if candidate and numeric and (is_requested or _count_per_group(polls, head[candidate]) >= 1.5):
            share = _choose_share_column(columns, _reject_constants(head, candidate, numeric))
            return roles | {"candidate": candidate, "share": share}
    if is_requested:
        raise InputError(f"A long table needs both roles: {format_roles('candidate', 'share')}.", "columns")
    return wide_roles


def pivot_answers(table: pd.DataFrame, roles: dict[str, str], file: str | None) -> Answers:
    """Group the rows into questions."""
    names = cells.map_names(table[roles["candidate"]], cells.clean_answer_name)
    answers, distinct = pd.factorize(names)
    is_answer = np.array([bool(name) and classify_name(name) is not Kind.STATISTIC for name in distinct])[
        answers
    ]
    if not is_answer.all():
        table, names = table[is_answer], names[is_answer]
        answers, distinct = pd.factorize(names)
    if len(distinct) > MAX_NAMES:
        raise InputError(
            f"Column {roles['candidate']!r} has over {MAX_NAMES:,} names. Use a part of the table."
        )
    values = cells.parse_shares(table[roles["share"]])
    invalid_rows = np.flatnonzero(values == INVALID_SHARE)
    values[invalid_rows] = np.nan
    questions, unmatched_rows = _number_questions(table, roles, answers, values)
    first_rows = np.unique(questions, return_index=True)[1]
    numbers = np.full((len(first_rows), len(distinct)), np.nan)
    numbers[questions, answers] = values
    lines = table.index[first_rows]

    def build_error(row: int, role: str, problem: str) -> RowError:
        message = cells.format_cell_error(table[roles[role]], table.index[row], problem, file)
        return RowError(lines[questions[row]], names[row] if role == "share" else None, message)

    problem = (
        f"cannot be matched to one question. Name the questions with {format_roles('question')}, "
        f"or a column of distinct names with {format_roles('candidate')}."
    )
    errors = [build_error(row, "share", cells.SHARE_PROBLEM) for row in invalid_rows.tolist()]
    errors += [build_error(row, "candidate", problem) for row in unmatched_rows]
    nominations = NO_NOMINATIONS
    if "party" in roles:
        index = pd.MultiIndex([lines, distinct], [questions, answers], verify_integrity=False)
        nominations = table[roles["party"]].set_axis(index)[~index.duplicated()].dropna()
    text = table[_list_question_columns(table, roles, questions, first_rows)].iloc[first_rows]
    return Answers(
        text, pd.DataFrame(numbers, lines, distinct), nominations, errors, list(range(len(distinct)))
    )


def _has_share_heading(heading: str) -> bool:
    return heading == "%" or get_term("polls", "share").matches(heading)


def _list_share_columns(columns: dict[str, Column], assigned: list[str]) -> list[str]:
    """Return the columns that could hold shares, or counts if their headings say so.

    A heading such as `score` seldom heads shares, so it is returned only if no other is.
    """
    headings = [
        heading
        for heading, column in columns.items()
        if heading not in assigned
        and (cells.holds_shares(column) or (_has_share_heading(heading) and column.is_numeric()))
    ]
    return [
        heading
        for heading in headings
        if _has_share_heading(heading) or classify_name(heading) is Kind.CANDIDATE
    ] or headings


def number_groups(table: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Number the groups of rows that agree on `keys`, regardless of spelling, in order of appearance."""
    groups = np.zeros(len(table), np.int64)
    for key in keys:
        codes, distinct = pd.factorize(table[key])
        spellings = pd.factorize(np.array([*map(normalize_value, distinct.tolist()), ""], object))[0]
        groups = pd.factorize(groups * len(spellings) + spellings[codes])[0]
    return groups


def _count_per_group(groups: np.ndarray, column: pd.Series) -> float:
    """Return the mean number of distinct values in a group."""
    return len(pd.unique(groups * (len(column) + 1) + pd.factorize(column)[0] + 1)) / (groups.max() + 1)


def _infer_candidate_column(
    head: pd.DataFrame, columns: dict[str, Column], polls: np.ndarray, assigned: list[str]
) -> str | None:
    """Return the first text column that takes the most values within a poll, and repeats between polls."""
    texts = [name for name, column in columns.items() if name not in assigned and column.is_text()]
    texts = [name for name in texts[:_MAX_TRIED_COLUMNS] if not polls.any() or head[name].duplicated().any()]
    return max(texts, key=lambda heading: _count_per_group(polls, head[heading]), default=None)


def _reject_constants(head: pd.DataFrame, candidate: str, headings: list[str]) -> list[str]:
    """Return the columns that vary between a candidate's polls, as a result does not, or else all of them."""
    if len(headings) == 1:
        return headings
    series = number_groups(head, [candidate, *list_race_columns(head.columns)])
    order = np.argsort(series, kind="stable")
    is_same_series = np.diff(series[order]) == 0
    changes = {name: (np.diff(pd.factorize(head[name])[0][order]) != 0)[is_same_series] for name in headings}
    return [name for name in headings if changes[name].sum() > 0.2 * is_same_series.sum()] or headings


def _choose_share_column(columns: dict[str, Column], headings: list[str]) -> str:
    """Apply each kind of evidence in turn, unless it rejects every column. Ambiguity raises InputError."""
    for is_evidence in [
        lambda heading: cells.holds_shares(columns[heading]),
        _has_share_heading,
        lambda heading: get_term("polls", "share").get_rank(heading) is not None,
    ]:
        headings = list(filter(is_evidence, headings)) or headings
    if len(headings) > 1:
        readings = [({"columns": {"share": heading}}, "") for heading in headings]
        raise build_ambiguity_error("Several columns could hold the polls' shares.", readings)
    return headings[0]


def _list_question_columns(
    table: pd.DataFrame, roles: dict[str, str], questions: np.ndarray, first_rows: np.ndarray
) -> list[str]:
    """Return the headings whose cells are the same in all rows of a question, unlike a candidate's id."""
    last_rows = len(questions) - 1 - np.unique(questions[::-1], return_index=True)[1]
    step = len(first_rows) // _SAMPLE_QUESTIONS + 1
    rows = np.r_[first_rows[::step], last_rows[::step]]
    first, last = np.split(table.iloc[rows].to_numpy(object, na_value=""), 2)
    keys = list_key_columns(table.columns, roles)
    is_constant = (first != last).mean(axis=0) <= 0.1
    return [
        name for name, constant in zip(table.columns, is_constant, strict=True) if constant or name in keys
    ]


def _number_questions(
    table: pd.DataFrame, roles: dict[str, str], answers: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Return each row's question, and the rows that fit no question.

    Rows belong to one question if they agree on all that describes a poll, and no answer repeats.
    """
    keys = list_key_columns(table.columns, roles)
    groups = number_groups(table, keys)
    if len(repeats := _find_repeats(groups, answers, values)):
        others = table.drop(columns=list({*keys, *roles.values()}))
        groups = _split_by_another_column(others, groups, answers, values)
        repeats = _find_repeats(groups, answers, values)
    questions, unmatched_rows = groups.copy(), []
    max_total = cells.MAX_TOTAL * (100 if np.any(values > 1) else 1)
    ambiguous = np.flatnonzero(np.isin(groups, groups[repeats]))
    for rows in np.split(ambiguous, np.flatnonzero(np.diff(groups[ambiguous])) + 1) if len(ambiguous) else []:
        counts = np.unique(answers[rows], return_counts=True)[1]
        is_sorted_by_answer = np.count_nonzero(np.diff(answers[rows])) == len(counts) - 1 > 0
        if "pollster" not in roles and is_sorted_by_answer and not np.ptp(counts):
            # Unnamed polls of one day are told apart only by their order under each answer.
            questions[rows] = len(groups) + rows[np.arange(len(rows)) % counts[0]]
            continue
        parts = _split_consecutive(answers[rows].tolist(), np.nan_to_num(values[rows]).tolist(), max_total)
        if (is_alone := np.bincount(parts)[parts] < 2).any():
            unmatched_rows.append(rows[is_alone][0])
            parts[:] = 0
        questions[rows] = len(groups) + rows[np.searchsorted(parts, parts)]
    return pd.factorize(questions)[0], unmatched_rows


def _find_repeats(groups: np.ndarray, answers: np.ndarray, values: np.ndarray) -> pd.Index:
    """Return the rows that give an answer a second, different share in one group."""
    rows = pd.DataFrame({"group": groups, "answer": answers, "value": values}).drop_duplicates()
    return rows.index[rows.duplicated(["group", "answer"])]


def _split_by_another_column(
    others: pd.DataFrame, groups: np.ndarray, answers: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """A column without a role identifies the questions if it leaves no answer repeated, and none alone."""
    for _, column in others.iloc[:, :_MAX_TRIED_COLUMNS].items():
        split = pd.factorize(groups * (len(column) + 1) + pd.factorize(column)[0] + 1)[0]
        if np.bincount(split).min() > 1 and not len(_find_repeats(split, answers, values)):
            return split
    return groups


def _split_consecutive(answers: list[int], values: list[float], max_total: float) -> np.ndarray:
    """Start a new question where an answer recurs or the shares would exceed `max_total`."""
    parts, part, total = [], 0, 0.0
    current: set[int] = set()
    for answer, value in zip(answers, values, strict=True):
        if current and (answer in current or total + value > max_total):
            part, total, current = part + 1, 0.0, set()
        current.add(answer)
        total += value
        parts.append(part)
    return np.array(parts)
