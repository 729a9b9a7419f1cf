"""Read a panel of opinions from a long or a wide table."""

import re
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import format_arguments
from doxa.core.validation import require_choice
from doxa.io.tables import (
    FileInput,
    build_cell_error,
    factorize_cells,
    find_column,
    get_term,
    list_known_headings,
    read_table,
    require_one_sheet,
    to_numbers,
)
from doxa.network.labels import sort_if_integers

ROLES = ("trial", "agent", "time", "opinion")
MAX_TIME = 10**6
_TIME_HEADING = re.compile(r"([^\W\d]*[ _.]?)(\d+)(?:\.0+)?")


def read_panel(
    source: FileInput | pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read observed opinions from a long or a wide table.

    A long table has the columns agent, time, opinion and optionally trial. A wide table has either an agent
    column and a column for each time (0, 10, or t0, t10), or a time column and a column for each agent.

    Parameters
    ----------
    source : path, file object or pandas.DataFrame
        Delimited text, an .xlsx workbook, or a table whose named index levels count as columns.
    columns : mapping, optional
        The heading for each of "agent", "time", "opinion" and "trial" that is not recognized.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        The text encoding. By default it is detected.

    Returns
    -------
    pandas.DataFrame
        The columns trial (0 if there is none), agent, time (completed steps) and opinion, without missing
        opinions. ``attrs["notes"]`` has sentences on what was skipped.

    Examples
    --------
    >>> read_panel(pd.DataFrame({"agent": ["Ann", "Bo"], "t0": [0.2, 0.6], "t5": [0.3, None]}))
       trial agent  time  opinion
    0      0   Ann     0      0.2
    1      0    Bo     0      0.6
    2      0   Ann     5      0.3
    """
    overrides = {require_choice("column role", role, ROLES): name for role, name in (columns or {}).items()}
    if isinstance(source, pd.DataFrame):
        levels = [name for name in source.index.names if name is not None and name not in source.columns]
        table = source.reset_index(levels) if levels else source
        if not table.columns.is_unique or table.columns.nlevels > 1:
            raise InputError("panel must have one row of distinct column headings.")
    else:
        known_headings = [*list_known_headings("panels"), *overrides.values()]
        table = read_table(source, True, known_headings=known_headings, sheet=sheet, encoding=encoding)
        require_one_sheet(table, "opinions")
    headings = _find_headings(table, overrides)
    notes = list(table.attrs.get("notes", ()))
    value_columns = _find_value_columns(table, headings, notes)
    opinions = np.stack([_parse_opinions(table[heading]) for heading in value_columns])
    is_used = ~np.isnan(opinions).all(axis=0)
    if not is_used.any():
        raise InputError("panel has no opinions: every value is missing.")
    column_index, row_index = np.nonzero(~np.isnan(opinions[:, is_used]))
    fields: dict[str, Any] = {"trial": 0}
    for role in ROLES[:3]:
        if role in headings:
            cells = table[headings[role]][is_used]
            fields[role] = (_parse_times(cells) if role == "time" else _parse_labels(cells)).take(row_index)
        elif role != "trial":
            keys = pd.Series(list(value_columns.values()), name=role)
            fields[role] = (_parse_times(keys) if role == "time" else _parse_labels(keys)).take(column_index)
    panel = pd.DataFrame(fields | {"opinion": opinions[:, is_used][column_index, row_index]})
    _require_distinct(panel, table.index[is_used][row_index], table.attrs.get("file"))
    if missing_count := opinions.size - len(panel):
        notes.append(f"Skipped {format_count(missing_count, 'missing opinion')}.")
    panel.attrs["notes"] = tuple(notes)
    return panel


def _find_headings(table: pd.DataFrame, overrides: Mapping[str, str]) -> dict[str, Any]:
    """Return the heading of each role that the table has."""
    headings = {role: find_column(table, name, required=True) for role, name in overrides.items()}
    if len(set(headings.values())) < len(headings):
        raise InputError("columns gives one heading for two roles. Give each role its own column.")
    for role in (role for role in ROLES if role not in headings):
        term = get_term("panels", role)
        ranks = {name: term.get_rank(name) for name in table.columns if name not in headings.values()}
        matches = sorted((rank, index) for index, rank in enumerate(ranks.values()) if rank is not None)
        names = [list(ranks)[index] for _, index in matches]
        if len(names) > 1 and matches[0][0] > 0:
            hint = format_arguments(columns={role: names[0]})
            raise InputError(
                f"The {role} could be in column {names[0]!r} or {names[1]!r}. Choose, as in {hint}."
            )
        if names:
            headings[role] = names[0]
    return headings


def _find_value_columns(table: pd.DataFrame, headings: dict[str, Any], notes: list[str]) -> dict[Any, Any]:
    """Return the headings that hold opinions, each with its time or agent if the table is wide."""
    roles = headings.keys() - {"trial"}
    others = [name for name in table.columns if name not in headings.values()]
    if roles == {"agent", "time", "opinion"}:
        return {headings["opinion"]: None}
    keys = [headings[role] for role in ("trial", "time") if role in headings]
    if roles == {"time"} and others and not table[keys].dropna().duplicated().any():
        others = [name for name in others if not str(name).startswith("unnamed ")]
        if agents := [name for name in others if to_numbers(table[name], "coerce").notna().any()]:
            _note_skipped(others, agents, "numbers", notes)
            return {name: name for name in agents}
    matches = {name: match for name in others if (match := _TIME_HEADING.fullmatch(str(name)))}
    matches = {name: match for name, match in matches.items() if match[1] != "unnamed "}
    if roles == {"agent"} and len({match[1].casefold() for match in matches.values()}) == 1:
        _note_skipped(others, matches, "a time", notes)
        return {name: match[2] for name, match in matches.items()}
    role = next(role for role in ROLES[1:] if role not in roles)
    raise InputError(
        f"panel has no {role} column among {', '.join(map(str, table.columns[:15]))}. Name it, as in "
        f"{format_arguments(columns={role: 'HEADING'})}. A wide table needs an agent column and headings "
        "such as t0, t1, or else a time column and a column for each agent."
    )


def _note_skipped(headings: list[Any], used: Container[Any], lacking: str, notes: list[str]) -> None:
    if skipped := [name for name in headings if name not in used]:
        notes.append(
            f"Skipped {format_count(len(skipped), 'column')} without {lacking}, such as {skipped[0]!r}."
        )


def _parse_opinions(cells: pd.Series) -> np.ndarray:
    values = to_numbers(cells).to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise build_cell_error(
            cells, np.isinf(values), "is not a finite opinion. Correct it or leave it blank."
        )
    return values


def _parse_times(cells: pd.Series) -> pd.Index:
    times = to_numbers(cells, "coerce").to_numpy(float, na_value=np.nan)
    if not (is_valid := (times >= 0) & (times <= MAX_TIME) & (times == np.floor(times))).all():
        problem = f"is not a time. Give the completed steps, as a whole number from 0 to {MAX_TIME:,}."
        raise build_cell_error(cells, ~is_valid, problem)
    return pd.Index(times.astype(np.int64))


def _parse_labels(cells: pd.Series) -> pd.Index:
    codes, distinct = factorize_cells(cells, f"the column {cells.name!r}")
    if (codes < 0).any():
        raise build_cell_error(cells, codes < 0, "is not a label. Fill it in or remove the row.")
    labels, indices = sort_if_integers(pd.Index(distinct.tolist(), tupleize_cols=False))
    return labels.take(indices[codes])


def _require_distinct(panel: pd.DataFrame, lines: pd.Index, file: str | None) -> None:
    if (is_repeat := panel.duplicated(["trial", "agent", "time"]).to_numpy()).any():
        index = int(is_repeat.argmax())
        row = panel.iloc[[index]].to_dict("records")[0]
        raise InputError(
            f"{f'{file}, line' if file else 'Row'} {lines[index]}: duplicate observation of agent "
            f"{row['agent']!r} at time {row['time']}. Keep one, or put them in different trials."
        )
