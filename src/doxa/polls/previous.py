"""Read parties' results at the previous election, and match them to the parties in the polls."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.io.tables import FileInput, build_cell_error, find_column, is_total_label, match_rows
from doxa.polls.parsing.answers import ROUNDING, Kind, classify_name
from doxa.polls.parsing.cells import clean_answer_name
from doxa.polls.parsing.loading import load_text_table
from doxa.polls.races.table import RACE_HEADINGS, read_votes
from doxa.polls.selection.lineup import find_name, match_names
from doxa.polls.selection.notes import join_names
from doxa.polls.selection.races import Where

Previous: TypeAlias = Mapping[str, float] | pd.Series | FileInput | pd.DataFrame

PARTY_HEADINGS = ["party", "candidate", "list", "name", "partei", "parti", "partido", "partito", "partij"]
PREVIOUS_HEADINGS = ["previous_share", "previous"]
RESULT_HEADINGS = ["share", "result", "vote_share", "percent", "pct", "%", "votes"]

_MIN_RENAMED_SHARE = 0.02  # A smaller party that no poll has is a minor one, not a misspelt one.


def read_previous(source: Previous, where: Where, encoding: str | None) -> pd.Series:
    """Return each party's fraction of the valid votes. `where` selects the race in a table of several."""
    if isinstance(source, Mapping | pd.Series):
        values = pd.Series(source, dtype=object).rename(str)
        values[values.notna()] = validate_array("previous", values.dropna(), 0)
        return to_fractions(values.where(values.notna(), math.nan).astype(float))
    headings = [*PARTY_HEADINGS, *PREVIOUS_HEADINGS, *RESULT_HEADINGS]
    table = load_text_table(source, headings, encoding=encoding)
    table = table[match_rows(table, {key: value for key, value in where.items() if find_column(table, key)})]
    party_heading = find_column(table, *PARTY_HEADINGS)
    if party_heading is None and len(table) == 1:  # a column for each party
        parties = [name for name in table if classify_name(name) in (Kind.CANDIDATE, Kind.OTHERS)]
        return to_fractions(
            pd.Series({clean_answer_name(name): read_votes(table[name]).iloc[0] for name in parties})
        )
    names = table[party_heading or find_column(table, *PARTY_HEADINGS, required=True)]
    if (is_repeated := names.duplicated() & names.notna()).any():
        hint = " Select one race with where, as for the polls." * bool(find_column(table, *RACE_HEADINGS))
        raise build_cell_error(names, is_repeated, f"has a previous result already.{hint}")
    # A table that has both is one of this election, whose own result must not be used.
    heading = find_column(table, *PREVIOUS_HEADINGS, *RESULT_HEADINGS)
    if heading is None and table.shape[1] == 2:
        heading = table.columns.drop(names.name)[0]
    values = read_votes(table[heading or find_column(table, *PREVIOUS_HEADINGS, required=True)])
    is_party = [isinstance(name, str) and not is_total_label(name) for name in names]
    return to_fractions(values[is_party].set_axis(names[is_party].map(clean_answer_name)))


def to_fractions(results: pd.Series) -> pd.Series:
    """Convert one election's fractions, percentages or counts of all votes to fractions."""
    if not (total := results.sum()):
        raise InputError("previous has no party with votes.")
    whole = total if results.max() > 100 else 100 if results.max() > 1 else 1
    if total > whole * (1 + ROUNDING):
        raise InputError(f"previous results add up to {total / whole:.0%} of the valid votes. Correct them.")
    return results / whole


def match_previous(previous: pd.Series, parties: Sequence[str], known: Sequence[str]) -> pd.Series:
    """Return the previous share of each of `parties`, or NaN for a new one. `known` has all polled names."""
    matches = match_names(parties, previous.index.tolist())
    new = [party for party in parties if party not in matches]
    unknown = [
        name
        for name in previous.index[previous >= _MIN_RENAMED_SHARE]
        if name not in matches.values()
        and classify_name(name) is Kind.CANDIDATE
        and find_name(name, known) is None
    ]
    if new and unknown:
        raise InputError(
            f"previous has no result for {join_names(new)}, and no poll has {join_names(unknown)}. "
            "Spell each party as the polls do, or list a new party with an empty result."
        )
    shares = [previous[matches[party]] if party in matches else math.nan for party in parties]
    return pd.Series(np.array(shares, float), parties, name="previous_share")
