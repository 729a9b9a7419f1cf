"""Read the races that a backtest forecasts, with whatever results they have."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.io.tables import FileInput, build_cell_error, find_column, to_numbers
from doxa.polls.parsing import cells
from doxa.polls.parsing.loading import load_text_table
from doxa.polls.previous import PREVIOUS_HEADINGS, RESULT_HEADINGS
from doxa.polls.races.table import (
    KNOWN_HEADINGS,
    RACE_HEADINGS,
    normalize_race_names,
    parse_race_table,
    read_votes,
)

_PARTY_HEADINGS = ["party", "candidate"]


class Races(NamedTuple):
    """Each table has a row for each race, indexed by its name."""

    units: pd.DataFrame
    """The `election_day` and the optional columns, as in `RaceTable.races`."""
    votes: pd.DataFrame
    """Shares or counts by candidate, as the results spell them, or NaN."""
    previous: dict[str, pd.Series]
    """For each race that has them, the previous results by party."""
    baseline_forecasts: pd.DataFrame
    """Other people's probabilities that the first candidate wins."""

    @property
    def election_days(self) -> pd.Series:
        return self.units["election_day"]

    def compute_first_shares(self, names: list[str]) -> pd.Series:
        """Return the first of two candidates' share of their votes in each race, or NaN."""
        first, second = map(self._find_votes, names)
        if first is None or second is None:
            missing = " or ".join(name for name in names if self._find_votes(name) is None)
            raise InputError(
                f"The races have no column of results for {missing}. Add one, even if it is empty."
            )
        return first / (first + second).replace(0, np.nan)

    def _find_votes(self, name: str) -> pd.Series | None:
        """Return the results of the candidate or party `name`, if there is a column for them."""
        is_match = self.votes.columns.map(cells.normalize_party) == cells.normalize_party(name)
        return self.votes.iloc[:, is_match.argmax()] if is_match.any() else None


def read_races(
    source: FileInput | pd.DataFrame,
    candidates: Collection[str],
    day_first: bool | None,
    poll_dates: Sequence[pd.Series] = (),
    encoding: str | None = None,
    results: FileInput | pd.DataFrame | None = None,
) -> Races:
    """Read the races. Their results are in a column for each of `candidates`, or in a row for each party."""
    headings = [*KNOWN_HEADINGS, *_PARTY_HEADINGS, *RESULT_HEADINGS, *PREVIOUS_HEADINGS, *candidates]
    table = load_text_table(source, headings, encoding=encoding)
    result_table = table if results is None else load_text_table(results, headings, encoding=encoding)
    race_heading = find_column(table, *RACE_HEADINGS, required=True)
    if _is_long(table):
        table = table[~normalize_race_names(table[race_heading]).duplicated()]
    _require_distinct(table[race_heading])
    race_table = parse_race_table(table, None, day_first, poll_dates)
    index = race_table.races.index

    keys = set(map(cells.normalize_party, candidates))
    names = result_table[find_column(result_table, *RACE_HEADINGS, required=True)]
    row_races = normalize_race_names(index).get_indexer(normalize_race_names(names))
    if (row_races < 0).all():
        raise build_cell_error(
            names, row_races < 0, "is not among the races, nor is any other. Check the names."
        )
    result_table, names, row_races = (values[row_races >= 0] for values in (result_table, names, row_races))
    vote_headings = [
        name for name in result_table if cells.normalize_party(cells.clean_answer_name(name)) in keys
    ]
    if _is_long(result_table):
        votes, previous = _read_long_results(result_table, index[row_races])
    else:
        _require_distinct(names)
        columns = {cells.clean_answer_name(name): read_votes(result_table[name]) for name in vote_headings}
        votes, previous = pd.DataFrame(columns, result_table.index).set_axis(index[row_races]), {}

    other_headings = table.columns.difference([*race_table.columns.values(), *vote_headings], sort=False)
    probabilities = {name: _read_probabilities(table[name]) for name in other_headings if not _is_long(table)}
    baselines = {name: values for name, values in probabilities.items() if values is not None}
    return Races(
        race_table.races, votes.reindex(index), previous, pd.DataFrame(baselines, table.index).set_axis(index)
    )


def _is_long(table: pd.DataFrame) -> bool:
    return bool(
        find_column(table, *_PARTY_HEADINGS) and find_column(table, *RESULT_HEADINGS, *PREVIOUS_HEADINGS)
    )


def _require_distinct(names: pd.Series) -> None:
    if (is_invalid := names.isna() | normalize_race_names(names).duplicated()).any():
        raise build_cell_error(names, is_invalid, "does not name a race of its own. Give each race one row.")


def _read_long_results(table: pd.DataFrame, races: pd.Index) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Return the results by (race, party), and each race's previous results. `races` names each row's."""
    party_cells = table[find_column(table, *_PARTY_HEADINGS, required=True)]
    index = pd.MultiIndex.from_arrays([races, cells.map_names(party_cells, cells.clean_answer_name)])
    if (is_invalid := party_cells.isna() | index.duplicated()).any():
        raise build_cell_error(party_cells, is_invalid, "does not name a party of its own in that race.")
    votes, previous = (
        read_votes(table[heading]).set_axis(index) if heading else pd.Series(np.nan, index)
        for heading in (find_column(table, *RESULT_HEADINGS), find_column(table, *PREVIOUS_HEADINGS))
    )
    return votes.unstack(), {
        race: rows.droplevel(0) for race, rows in previous.groupby(level=0) if rows.any()
    }


def _read_probabilities(column: pd.Series) -> pd.Series | None:
    """Return the column as numbers from 0 to 1, if it holds such, or percentages with their sign."""
    try:
        values = to_numbers(column) / (100 if column.str.contains("%", na=False).any() else 1)
    except InputError:
        return None
    known_values = values.dropna()
    return values if known_values.between(0, 1).all() and not known_values.isin([0, 1]).all() else None
