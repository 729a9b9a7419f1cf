"""Parse lists and matrices as programs write them, straight to arrays.

This is a fast path. It accepts only text that the table reader would read in the same way, and leaves every
ambiguity and error to that reader.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from doxa.io.tables import MAX_COLUMNS, TEXT, is_total_label, list_known_headings, normalize_name, split_line
from doxa.network.columns import KNOWN_HEADINGS, describe_columns, infer_declared_direction
from doxa.network.convert import convert_matrix
from doxa.network.edges import EdgeList
from doxa.network.labels import apply_node_names, index_integer_endpoints, index_text_endpoints
from doxa.network.weights import SAMPLE_ROWS, could_be_times

_MIN_ROWS = 10  # With fewer, a list and a matrix can look alike.
_SAMPLE_ROWS = 200
_BLOCK = 1 << 18
_PREFIX = re.compile(r"(?P<comments>(?:[#%] .*\n|[#%]?\n)*+)(?P<first>.+)\n(?P<second>.+)")
_LETTER = r"A-Za-z\x{c0}-\x{167f}\x{3040}-\x{d7ff}"  # RE2 would take a millisecond to compile \pL.
_NAME = rf"^[{_LETTER}]( ?[{_LETTER}0-9_.@'-])*$"
_ROLES = [
    list_known_headings("edges", *roles) for roles in (["source"], ["target"], ["weight", "sign"], ["time"])
]
_MAX_WEIGHT = 19_000_000  # A larger number may be a date or a Unix time.


def read_edges(text: str) -> EdgeList | None:
    """Return the edges, or None if the text needs the table reader."""
    prefix = _PREFIX.match(text)
    if not prefix or not (separator := next(filter(prefix["second"].__contains__, "\t;, "), None)):
        return None
    if prefix["second"].count(separator) < len(_ROLES):
        return _read_list(text, prefix, separator)
    return None if prefix["comments"] else _read_matrix(text, prefix["first"], separator)


def _read_list(text: str, prefix: re.Match[str], separator: str) -> EdgeList | None:
    """Parse rows of source, target, and perhaps a weight and a time."""
    headings, start = _find_headings(prefix, separator)
    is_numbered = prefix["second"][0].isdecimal()
    column_types = [*[pa.uint32() if is_numbered else pa.large_string()] * 2, pa.float64(), pa.float64()]
    rows = text.encode()[len(text[:start].encode()) :]
    table = _parse_csv(rows, separator, column_types[: len(headings)], quotes=False) if headings else None
    if table is None or (is_numbered and _has_padded_number(rows, separator)):
        return None
    notes = [describe_columns(headings[:2], headings[2:3], headings[3:])]
    if is_numbered:
        labels, source, target = index_integer_endpoints(table[0].to_numpy(), table[1].to_numpy())
    else:
        labels, source, target, label_notes = index_text_endpoints(table[0], table[1])
        notes += label_notes
    weight = table[2].to_numpy() if len(headings) > 2 else np.ones(len(table))
    edges = EdgeList(labels, source, target, weight, infer_declared_direction(headings[:2]), notes=notes)
    if len(headings) == len(_ROLES):
        edges.start = edges.end = pd.Series(table[3].to_numpy(), copy=False)
    is_valid = _are_plain_numbers(edges) if is_numbered else _are_plain_names(edges, headings)
    return edges if is_valid and (len(headings) == 2 or _are_weights(edges, headings[2])) else None


def _find_headings(prefix: re.Match[str], separator: str) -> tuple[list[str] | list[int], int]:
    """Return known headings, column numbers or (if ambiguous) nothing, and the offset of the first edge."""
    width = prefix["second"].count(separator) + 1
    last_comment = prefix["comments"][:-1].rpartition("\n")[2].lstrip("#%")
    for line, below in [(prefix["first"], "second"), (last_comment, "first")]:
        words = [word.strip() for word in line.strip().split(separator)]
        if len(words) == width and all(map(frozenset.__contains__, _ROLES, map(normalize_name, words))):
            return words if re.fullmatch(r"[\w ]+", "".join(words)) else [], prefix.start(below)
        if not KNOWN_HEADINGS.isdisjoint(map(normalize_name, words)):
            return [], 0
    return list(range(width)), prefix.start("first")


def _are_plain_numbers(edges: EdgeList) -> bool:
    """Return whether the first row cannot count the others or be pandas' header, nor the rest a matrix."""
    ids = edges.labels.to_numpy()
    first = ids[edges.source[0]], ids[edges.target[0]], edges.weight[0]
    return (
        len(edges.source) - 1 not in first
        and (
            first[:2] != (0, 1)
            or (first[2] != 2 and min(ids[edges.source[1:]].min(), ids[edges.target[1:]].min()) <= 2)
        )
        and ids[edges.target[:_SAMPLE_ROWS]].max() > 1
    )


def _are_plain_names(edges: EdgeList, headings: list[str] | list[int]) -> bool:
    """Return whether every label is a name, and no row could be a header."""
    if not pc.all(pc.match_substring_regex(pa.array(edges.labels.array), _NAME)).as_py():
        return False
    if isinstance(headings[0], str):
        return headings[0] not in edges.labels
    # The first row's agents have the first two positions.
    return len(headings) > 2 or min(edges.source[1:].min(), edges.target[1:].min()) <= edges.target[0]


def _are_weights(edges: EdgeList, heading: str | int) -> bool:
    """Return whether the third column cannot hold times, more neighbours or codes for signs."""
    if could_be_times(edges.weight[:SAMPLE_ROWS]) and isinstance(heading, int):
        return False
    if normalize_name(heading) in list_known_headings("edges", "sign") and edges.weight.min() >= 0:
        return False
    head, agents = edges.weight[:_SAMPLE_ROWS], edges.source[:_SAMPLE_ROWS].tolist()
    could_be_ids = head.min() >= 0 and len(set(agents)) == len(agents) and len(set(head.tolist())) > 1
    return bool(np.isfinite(edges.weight).all() and head.max() < _MAX_WEIGHT and not could_be_ids)


def _read_matrix(text: str, first: str, separator: str) -> EdgeList | None:
    """Parse numbers alone, or under labels, or with the same labels above and beside them."""
    head = split_line(first, separator) if first.count('"') % 2 == 0 else []
    if not _MIN_ROWS < len(head) <= MAX_COLUMNS:
        return None
    lines = text.rstrip("\n").count("\n") + 1
    has_row_labels = lines == len(head) and re.fullmatch(r"|[A-Za-z][\w /]*", head[0]) is not None
    if not has_row_labels and lines - len(head) not in (0, 1):
        return None
    has_header = has_row_labels or lines > len(head)
    column_types = [pa.string()] * has_row_labels + [pa.float64()] * (len(head) - has_row_labels)
    table = _parse_csv(text[has_header * len(first) :].encode(), separator, column_types, quotes=True)
    names = head[has_row_labels:]
    if table is None or len(table) != len(names) or (has_row_labels and table[0].to_pylist() != names):
        return None
    weights = np.array([column.to_numpy() for column in table.columns[has_row_labels:]]).T
    if has_header:
        is_valid = len(set(names)) == len(names) and all(
            re.fullmatch(r"\w\S*( \S+)*", name) for name in names
        )
        is_valid = (
            is_valid
            and KNOWN_HEADINGS.isdisjoint(map(normalize_name, names))
            and (has_row_labels or names[0][0].isalpha())
        )
    else:  # Distinct whole numbers in the first row and column could be labels.
        is_valid = len(set(weights[0, 1:])) < len(names) - 1 or bool(
            (weights == weights.T).all() and (weights[0, 1:] % 1).any()
        )
    if not is_valid or is_total_label(names[-1]) or not np.isfinite(weights).all():
        return None
    edges = convert_matrix(weights, pd.Index(names, dtype=TEXT) if has_header else None)
    edges.notes.append("Read as an adjacency matrix.")
    return apply_node_names(edges) if has_header else edges


def _parse_csv(rows: bytes, separator: str, column_types: list[pa.DataType], quotes: bool) -> pa.Table | None:
    """Return the columns, if there are enough rows and every cell is of its column's type."""
    types = {str(index): column_type for index, column_type in enumerate(column_types)}
    block = max(1 << 20, min(2000 * len(column_types), 1 << 26))
    try:
        table = csv.read_csv(
            pa.BufferReader(rows),
            csv.ReadOptions(column_names=list(types), use_threads=len(rows) > block, block_size=block),
            csv.ParseOptions(delimiter=separator, quote_char='"' if quotes else False),
            csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) >= _MIN_ROWS else None


def _has_padded_number(rows: bytes, separator: str) -> bool:
    """Return whether a cell starts as 07 does, which is another agent than 7."""
    if rows[:1] == b"0" and rows[1:2].isalnum():
        return True
    for start in range(0, len(rows), _BLOCK):
        block = np.frombuffer(rows, np.uint8)[start : start + _BLOCK + 2]
        before, after = block[:-2], block[2:]
        starts_with_zero = (block[1:-1] == ord("0")) & ((before == ord(separator)) | (before <= ord(" ")))
        if (starts_with_zero & (after >= ord("0")) & (after != ord(separator))).any():
            return True
    return False
