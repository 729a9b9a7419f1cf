"""Turn the agents' names in a file or table into labels and indices."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.io.tables import TEXT, factorize_cells, normalize_value, to_numbers
from doxa.network.edges import EdgeList

# R writes 100000 as 1e+05, NumPy every id that way, and a spreadsheet may group the digits.
_REFORMATTED = r"(?:[0-9](?:\.[0-9]+)?[eE]\+(?:0?[0-9]|1[0-4])|[1-9][0-9]{0,2}(?:[, ][0-9]{3}){1,4})"
_ROUNDED = r"[1-9][.,][0-9]{1,5}E\+[12][0-9]"
_MAX_COMPARED_LABELS = 10_000


def index_endpoints(
    source: pd.Series, target: pd.Series, from_file: bool
) -> tuple[pd.Index, np.ndarray, np.ndarray, list[str]]:
    """Return the labels in two columns, each row's two indices into them (-1 if blank), and any notes.

    Integers are sorted. Other labels keep the order in which they first appear.
    """
    if from_file:
        source_array, target_array = pa.array(source.array), pa.array(target.array)
        if (ids := _parse_plain_integers(source_array)) is not None and (
            target_ids := _parse_plain_integers(target_array)
        ) is not None:
            return *index_integer_endpoints(ids, target_ids), []
        labels, *endpoints, notes = index_text_endpoints(source_array, target_array)
        _require_unrounded_ids(labels)
    else:
        by_row = np.arange(2 * len(source)).reshape(2, -1).T.ravel()
        cells = pd.concat([source, target], ignore_index=True).take(by_row)
        codes, values = factorize_cells(cells, "the columns of agents")
        labels, endpoints = pd.Index(values, tupleize_cols=False).infer_objects(), [codes[0::2], codes[1::2]]
        notes = _note_similar_labels(labels)
    if from_file or labels.dtype.kind in "iuf":
        labels, indices = sort_if_integers(labels)
        endpoints = [np.r_[indices, -1][end] for end in endpoints]
    return labels, endpoints[0], endpoints[1], notes if labels.dtype.kind == "O" else []


def index_text_endpoints(source: Any, target: Any) -> tuple[pd.Index, np.ndarray, np.ndarray, list[str]]:
    """Do the work of `index_endpoints` for two Arrow columns whose text stays text."""
    chunks = [chunk for end in (source, target) for chunk in getattr(end, "chunks", [end])]
    encoded = pa.chunked_array(chunks, source.type).combine_chunks().dictionary_encode()
    by_row = encoded.indices.fill_null(-1).to_numpy().reshape(2, -1).T.ravel()
    order = pd.unique(by_row)
    order = order[order >= 0]
    indices = np.full(len(order) + 1, -1, np.int32)
    indices[order] = np.arange(len(order))
    labels, codes = pd.Index(pd.array(encoded.dictionary.take(order), dtype=TEXT)), indices[by_row]
    return labels, codes[0::2], codes[1::2], _note_similar_labels(labels)


def index_integer_endpoints(
    source: np.ndarray, target: np.ndarray
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Return the sorted ids in two columns of non-negative integers, and each row's two indices into them."""
    largest = int(max(source.max(), target.max()))
    if largest > 4 * len(source) + 10_000:
        codes, ids = pd.factorize(np.concatenate([source, target], dtype=np.int64), sort=True)
        return pd.Index(ids), codes[: len(source)], codes[len(source) :]
    is_used = np.zeros(largest + 1, bool)
    is_used[source] = is_used[target] = True
    indices = is_used.cumsum(dtype=np.int32) - 1
    return pd.Index(np.flatnonzero(is_used)), indices.take(source), indices.take(target)


def sort_if_integers(labels: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the labels as sorted integers if all are, and each one's new index. 7 and 7.0 become one."""
    if isinstance(labels, pd.RangeIndex):
        return labels, np.arange(len(labels))
    unchanged = labels, np.arange(len(labels))
    if not len(labels) or not str(labels[0]).lstrip("-")[:1].isdecimal():
        return unchanged
    if labels.dtype.kind in "iu":
        indices, ordered = pd.factorize(labels, sort=True)
        return ordered, indices
    if (numbers := _parse_plain_integers(pa.array(labels.astype(TEXT).array))) is not None:
        ids, indices, _ = index_integer_endpoints(numbers, numbers[:1])
        return ids, indices
    text = labels.astype(TEXT).str.replace(r"\.0+$", "", regex=True)
    if text.str.fullmatch(rf"(?:-?[0-9]+|{_REFORMATTED})", na=False).all():
        cells, is_reformatted = np.array(text, dtype=object), text.str.fullmatch(_REFORMATTED)
        numbers = to_numbers(labels[is_reformatted].to_series(), whole=True)
        cells[is_reformatted] = [f"{number:.15g}" for number in numbers]
        text = pd.Index(cells, dtype=TEXT)
    if text.str.fullmatch(r"-?[0-9]{1,19}", na=False).all():
        values = pd.Index(pd.to_numeric(text))
        # 07 and 7 stay text, because they are two agents.
        if values.dtype.kind in "iu" and values.nunique() == text.nunique():
            indices, ordered = pd.factorize(values, sort=True)
            return ordered, indices
    return unchanged


def apply_node_names(edges: EdgeList, names: list[Any] | None = None) -> EdgeList:
    """Replace node ids by the nodes' `names` if those are all distinct, and sort integer labels."""
    if names is not None and None not in names and len(set(map(str, names))) == len(names):
        edges.labels = pd.Index(list(map(str, names)), dtype=TEXT)
    elif not edges.labels.is_unique:
        duplicate = edges.labels[edges.labels.duplicated()][0]
        raise InputError(f"Two agents go by {duplicate!r}. Give each its own name.")
    elif names is not None and any(name is not None for name in names):
        edges.notes.append("Agents go by their ids, because some labels are missing or repeated.")
        edges.attributes = (pd.DataFrame() if edges.attributes is None else edges.attributes).assign(
            label=names
        )
    labels, indices = sort_if_integers(edges.labels)
    if len(labels) == len(edges.labels):
        edges.labels, edges.source, edges.target = labels, indices[edges.source], indices[edges.target]
        if edges.lifetimes is not None:
            edges.lifetimes["agent"] = indices[edges.lifetimes["agent"]]
        if edges.attributes is not None:
            edges.attributes = edges.attributes.iloc[np.argsort(indices)]
    return edges


def require_single_targets(edges: EdgeList) -> None:
    """Refuse a target that lists several agents. A source such as `Lund, Ada` is one agent."""
    labels = edges.labels
    if labels.dtype.kind != "O":
        return
    for index in np.flatnonzero(labels.str.contains("[,;|]", na=False))[:_MAX_COMPARED_LABELS]:
        parts = re.split(r" *[,;|] *", labels[index])
        if all(part in labels for part in parts) and index not in edges.source:
            raise InputError(
                f"The cell {labels[index][:60]!r} names several agents. Write one tie in each row, "
                f"or add {format_arguments(layout='list')} if it is one agent's label."
            )


def _require_unrounded_ids(labels: pd.Index) -> None:
    if (rounded := labels[labels.str.fullmatch(_ROUNDED, na=False)]).size:
        raise InputError(
            f"A spreadsheet has rounded long ids such as {rounded[0]!r}, which merges different agents. "
            "Export the ids again as text."
        )


def _parse_plain_integers(text: Any) -> np.ndarray | None:
    """Return an Arrow column as integers, if every cell is digits without a leading zero."""
    if text.null_count or not pc.all(pc.ascii_is_decimal(text)).as_py():
        return None
    if pc.any(pc.and_(pc.starts_with(text, "0"), pc.not_equal(text, "0"))).as_py():
        return None
    try:
        return text.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _note_similar_labels(labels: pd.Index) -> list[str]:
    """Return a note on two labels that may be one agent, typed in two ways."""
    if labels.inferred_type != "string":
        return []
    keys = pc.utf8_lower(pa.array(labels.array))
    if not pc.all(pc.ascii_is_alnum(keys)).as_py():
        keys = pc.replace_substring_regex(pc.utf8_normalize(keys, "NFKD"), r"[^\pL\pN]+", "")
    if len(pc.unique(keys)) == len(keys):
        return []
    first_labels: dict[str, str] = {}
    for label in labels[pd.Index(keys, dtype=TEXT).duplicated(keep=False)][:_MAX_COMPARED_LABELS]:
        if (key := normalize_value(label)) and (first := first_labels.setdefault(key, label)) != label:
            return [f"Labels as alike as {first!r} and {label!r} are different agents."]
    return []
