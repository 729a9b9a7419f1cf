"""Align values that are keyed by label with a network's agents."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError, build_choice_error
from doxa.network.convert import build_index


def find_indices(labels: pd.Index, requested: Any) -> np.ndarray:
    """Return the index in `labels` of each `requested` label, or of the single one."""
    if isinstance(labels, pd.RangeIndex) and labels.start == 0 and labels.step == 1:
        # Studies build thousands of small networks, and pandas would take longer than that.
        if isinstance(requested, np.ndarray) and requested.ndim == 1:
            requested = requested.tolist()
        agent_count = len(labels)
        if isinstance(requested, list) and all(
            isinstance(index, int | np.integer) and 0 <= index < agent_count for index in requested
        ):
            return np.array(requested, np.intp)
    is_single = isinstance(requested, str) or not isinstance(requested, Iterable)
    requested = build_index([requested] if is_single or _is_label(requested, labels) else requested)
    indices = labels.get_indexer(requested)
    for index in np.flatnonzero(indices < 0):
        label = requested[index : index + 1].tolist()[0]
        # Command lines and study files spell every label as text, and a file may mix numbers with names.
        alternative = (
            int(label) if isinstance(label, str) and label.removeprefix("-").isdecimal() else str(label)
        )
        if alternative not in labels:
            raise build_choice_error("agent", label, labels[:10_000])
        indices[index] = labels.get_loc(alternative)
    return indices


def align_values(labels: pd.Index, values: Any, name: str, default: Any) -> np.ndarray:
    """See `Network.per_agent`."""
    if "agent" in getattr(values, "indexes", ()):  # an xarray DataArray
        rows = values.transpose("agent", ...).to_numpy()
        return _align_by_label(labels, values.indexes["agent"], rows, name, default)
    if isinstance(values, pd.Series | pd.DataFrame):
        return _align_by_label(labels, values.index, values.to_numpy(), name, default)
    if isinstance(values, Mapping):
        return _align_by_label(labels, list(values), _to_array(list(values.values()), name), name, default)
    rows = _to_array(values, name)
    if rows.ndim == 0:
        return np.full(len(labels), rows)
    if len(rows) != len(labels):
        raise InputError(
            f"{name} has {len(rows):,} entries for {len(labels):,} agents. "
            "Give one for each agent, in the order of network.labels, or a mapping by label."
        )
    return rows


def align_attribute(labels: pd.Index, values: Any, name: str) -> pd.Series:
    """Return a column of attributes, missing for the agents that a mapping leaves out."""
    if not isinstance(values, pd.Series | Mapping):
        return pd.Series(align_values(labels, values, name, None), index=labels)
    column = pd.Series(values)
    return (
        column.set_axis(_find_distinct_indices(labels, column.index, name))
        .reindex(range(len(labels)))
        .set_axis(labels)
    )


def _is_label(value: Any, labels: pd.Index) -> bool:
    return isinstance(value, tuple) and pd.api.types.is_hashable(value) and value in labels


def _to_array(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(
            f"The entries of {name} differ in length. Give every agent the same kind."
        ) from error


def _find_distinct_indices(labels: pd.Index, keys: Any, name: str) -> np.ndarray:
    indices = find_indices(labels, keys)
    if len(repeated := np.flatnonzero(np.bincount(indices) > 1)):
        raise InputError(f"{name} names the agent {labels[repeated].tolist()[0]!r} twice. Keep one entry.")
    return indices


def _align_by_label(labels: pd.Index, keys: Any, rows: np.ndarray, name: str, default: Any) -> np.ndarray:
    indices = _find_distinct_indices(labels, keys, name)
    if len(indices) == len(labels):
        return rows[np.argsort(indices)]
    if default is None:
        missing = labels.delete(indices)
        raise InputError(
            f"{name} leaves out {len(missing):,} of the agents, such as {missing[:1].tolist()[0]!r}. "
            "Give a value for each."
        )
    fill = np.asarray(default)
    if not len(indices):
        return np.full((len(labels), *fill.shape), fill)
    is_numeric = rows.dtype.kind in "biuf" and fill.dtype.kind in "biuf"
    filled = np.full(
        (len(labels), *rows.shape[1:]), fill, np.result_type(rows, fill) if is_numeric else object
    )
    filled[indices] = rows
    return filled
