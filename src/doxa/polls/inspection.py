"""Report how a poll table is read, without fitting a model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from doxa.core.errors import InputError
from doxa.io.dates import DateLike, read_day
from doxa.polls.parsing.cells import clean_answer_name
from doxa.polls.parsing.table import PollTable
from doxa.polls.selection.pipeline import WINDOW, select_polls
from doxa.polls.selection.races import Where
from doxa.polls.selection.rows import RowFilter

_PREVIEW_ROWS = 5


def describe_polls(
    table: PollTable,
    election_day: DateLike | None = None,
    *,
    candidates: Sequence[str] | None = None,
    where: Where | None = None,
) -> dict[str, Any]:
    """Describe how a table was read, and which of its rows a forecast would use.

    Parameters
    ----------
    table : PollTable
        The result of `read_polls`.
    election_day : date-like, optional
        The day of the vote. By default, the period is the two years up to the last poll.
    candidates, where : optional
        As for `forecast`.

    Returns
    -------
    dict
        Plain data, as ``doxa inspect --json`` prints it. If a forecast would need another option, `question`
        holds that message and `lineup` is empty.
    """
    election = None if election_day is None else read_day(election_day, "election_day")
    last_day = table.questions["published"].max() if election is None else election
    rows = RowFilter(table)
    rows.drop_non_polls()
    facts: dict[str, Any] = {
        "source": table.name,
        "questions": len(table.questions),
        "columns": table.columns,
        "answers": {name: str(kind) for name, kind in table.kinds.items()},
        "unused_columns": _list_unused_columns(table),
    }
    try:
        if pd.isna(last_day):
            raise InputError(table.errors[0].message if table.errors else "No row is a dated poll.")
        selection = select_polls(table, election, last_day - WINDOW, last_day, candidates, where or {})
    except InputError as error:
        polls, shares = table.questions[rows.mask], table.shares[rows.mask]
        facts |= {"question": str(error), "polls": 0, "lineup": [], "filters": {}, "population": None}
        facts |= {"left_out": rows.dropped_lines, "notes": list(table.notes)}
    else:
        polls, shares = selection.polls.sort_index(), selection.shares.sort_index()
        facts |= {"question": None, "polls": len(polls), "lineup": shares.columns.tolist()}
        facts |= {"filters": selection.filters, "population": selection.population}
        facts |= {"left_out": selection.left_out_lines, "notes": selection.notes}
    facts["first_rows"] = [
        {
            "line": int(line),
            **{role: str(poll[role].date()) for role in ("start", "end", "published")},
            "pollster": poll["pollster"],
            "sample_size": poll["sample_size"],
            "shares": shares.loc[line].dropna().to_dict(),
        }
        for line, poll in polls.head(_PREVIEW_ROWS).iterrows()
    ]
    return facts


def _list_unused_columns(table: PollTable) -> list[str]:
    used = {*table.columns.values(), *table.kinds}
    return [heading for heading in table.headings if used.isdisjoint([heading, clean_answer_name(heading)])]
