"""Sentences on how a poll table was read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from doxa.core.formatting import format_count
from doxa.core.interface import format_parameter
from doxa.polls.parsing import cells
from doxa.polls.parsing.answers import SET_ASIDE_KINDS
from doxa.polls.parsing.columns import format_roles
from doxa.polls.parsing.table import PollTable
from doxa.polls.selection.rows import compute_default_size

_MAX_LISTED = 20


def note_set_aside(table: PollTable) -> list[str]:
    """Return a sentence on each kind of numeric column that is no part of the polls."""
    return [
        f"Left out {join_names(names)}: {kind}. {format_parameter('candidates')} "
        f"can add {'them' if names[1:] else 'it'}."
        for kind in SET_ASIDE_KINDS
        if (names := table.list_answers(kind))
    ]


def note_unused_errors(table: PollTable) -> list[str]:
    """Return a sentence that counts the invalid cells, none of which was used, with their lines."""
    if not table.errors:
        return []
    lines = [str(line) for line in sorted({error.line for error in table.errors})]
    return [
        f"Ignored {format_count(len(table.errors), 'invalid cell')} in rows or columns that are not used, at "
        f"line{'s' * (len(lines) > 1)} {join_names(lines)}. The first: {table.errors[0].message}"
    ]


def join_names(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_LISTED]) + ", ..." * (len(names) > _MAX_LISTED)


def describe_population(table: PollTable, polls: pd.DataFrame) -> str:
    """Return whom the polls asked, with the number of polls for each population if there are several."""
    ranks = polls["population_rank"].to_numpy()
    names = np.array([*cells.POPULATIONS, "not stated"], object)[ranks]
    for role in ("population", "subgroup"):
        if role in table.columns:
            texts = cells.map_cells(table.text[table.columns[role]].loc[polls.index], str)
            is_abbreviation = np.array([len(text) <= 2 for text in texts]) & (ranks < len(cells.POPULATIONS))
            is_whole = [role == "subgroup" and cells.is_whole_sample(text) for text in texts]
            names = np.where((texts == "") | is_abbreviation | is_whole, names, texts)
    counts = pd.Series(names).replace({"a": "adults", "A": "adults"}).value_counts()
    return (
        str(counts.index[0])
        if len(counts) == 1
        else join_names([f"{name} ({count:,})" for name, count in counts.items()])
    )


def note_missing_cells(table: PollTable, polls: pd.DataFrame, default_size: float | None = None) -> list[str]:
    notes, default_size = [], default_size or compute_default_size(polls)
    impossible_count = polls["impossible_size"].sum()
    counts = {"missing": polls["sample_size"].isna().sum() - impossible_count, "impossible": impossible_count}
    if "sample_size" not in table.columns:
        notes.append(
            f"Took each sample as {default_size:.0f}; {format_roles('sample_size')} names the column."
        )
    elif problems := [f"{count:,} {problem}" for problem, count in counts.items() if count]:
        notes.append(f"Sample sizes: {' and '.join(problems)}, taken as {default_size:,.0f}.")
    if "pollster" not in table.columns:
        notes.append(f"Took each poll as another pollster's; {format_roles('pollster')} names their column.")
    elif unnamed_count := (polls["pollster"] == "").sum():
        notes.append(f"Pollsters: {unnamed_count:,} missing, each taken as a different one.")
    return notes
