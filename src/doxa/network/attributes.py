"""Join a table of agents to a network."""

from typing import Any

import numpy as np
import pandas as pd

from doxa.core.formatting import format_count
from doxa.io.tables import (
    build_ambiguity_error,
    build_cell_error,
    find_column,
    get_term,
    to_numbers,
)
from doxa.network.core import Network


def join_attributes(network: Network, agents: pd.DataFrame, key: str | None) -> None:
    """Add a table's columns to the network's attributes, as numbers where a whole column is numeric."""
    key = _infer_key(network.labels, agents) if key is None else find_column(agents, key, required=True)
    keys = _convert_keys(network.labels, agents[key])
    if (is_repeated := keys.duplicated() & keys.notna()).any():
        raise build_cell_error(agents[key], is_repeated, "is listed twice. Keep one row for each agent.")
    rows = _find_rows(network.labels, keys)
    if (rows < 0).all():
        raise build_cell_error(
            agents[key], rows[:1] < 0, "is no agent of the network, and neither is any other."
        )
    for heading, column in agents.drop(columns=key).items():
        if not get_term("edge_columns", "row_number").matches(heading):
            numbers = to_numbers(column, "coerce")
            values = (
                pd.to_numeric(numbers, downcast="integer") if numbers.count() == column.count() else column
            )
            network.attributes[heading] = values.reset_index(drop=True).reindex(rows).to_numpy()
    matched_count = int((rows >= 0).sum())
    notes = [
        *agents.attrs["notes"],
        f"Joined the attributes of {format_count(matched_count, 'agent')} on column {key!r}.",
    ]
    if unmatched_count := len(agents) - matched_count:
        notes.append(
            f"Left out {format_count(unmatched_count, 'row')} of attributes for agents not in the network."
        )
    network.notes += tuple(notes)


def _convert_keys(labels: pd.Index, cells: pd.Series) -> pd.Series:
    """Spell the cells as the labels are spelt: among integer labels, `098` and `98.0` are 98."""
    if labels.dtype.kind not in "iu":
        return cells
    return cells.str.replace(r"^0+(\d)|\.0+$", r"\1", regex=True).str.replace(r"\.0+$", "", regex=True)


def _find_rows(labels: pd.Index, keys: pd.Series) -> np.ndarray:
    """Return each agent's first row, or -1."""
    first_rows = np.flatnonzero(~keys.duplicated().to_numpy())
    return np.r_[first_rows, -1][pd.Index(keys.iloc[first_rows]).get_indexer(labels.astype(str))]


def _infer_key(labels: pd.Index, agents: pd.DataFrame) -> Any:
    """Return the column that matches most agents. Its heading breaks a tie between different joins."""
    term, is_row_number = get_term("agents", "key"), get_term("edge_columns", "row_number").matches
    headings = [name for index, name in enumerate(agents.columns) if index < 3 or term.matches(name)]
    joins = {heading: _find_rows(labels, _convert_keys(labels, agents[heading])) for heading in headings}
    counts = {heading: int((rows >= 0).sum()) for heading, rows in joins.items()}
    # Row numbers match numbered agents by accident, so they give way to any id that matches.
    if any(counts[heading] and term.matches(heading) for heading in headings):
        headings = [heading for heading in headings if not is_row_number(heading)]
    best = [heading for heading in headings if counts[heading] == max(map(counts.__getitem__, headings))]
    best = list(filter(term.matches, best)) or (best if is_row_number(best[0]) else best[:1])
    if any((joins[heading] != joins[best[0]]).any() for heading in best):
        raise build_ambiguity_error(
            f"Several columns of {agents.attrs['file']} could hold the agents' labels.",
            [({"attributes_key": heading}, "") for heading in best],
        )
    return best[0]
