"""Classify the first row of a list without an evident header as an edge, a header, or counts."""

import re
from collections import Counter
from itertools import pairwise, starmap

import pandas as pd

from doxa.core.errors import InputError
from doxa.core.interface import format_arguments
from doxa.io.tables import build_ambiguity_error, to_numbers
from doxa.network.columns import KNOWN_HEADINGS, MIN_PATTERN_ROWS, are_twins
from doxa.network.weights import SIGN_WORDS, is_number

_SAMPLE_ROWS = 200


def resolve_first_row(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with an edge as its first row. Ambiguity raises InputError."""
    if min(table.shape) < 2:
        return table
    cells = [column.array[0] for _, column in table.items()]
    first, rest = [cell for cell in cells if isinstance(cell, str)], table.iloc[1:]
    if _holds_counts(first, rest):
        rest.attrs["notes"] += (f"Skipped line {table.index[0]}, which counts the agents and ties.",)
        return rest.dropna(axis=1, how="all")
    location = f"{table.attrs['file']}, line {table.index[0]}"
    others = [name for index in (0, 1) for name in rest[index].iloc[:_SAMPLE_ROWS].dropna().tolist()]
    if first == [str(index) for index in range(len(cells))]:  # as pandas heads columns that have no names
        if not any(map(str.isdecimal, others)):
            return rest
        if _has_only_signs(rest) or _lacks_low_ids(rest):
            raise build_header_error(location, first)
    if len(first) < 2 or not _has_unique_words(first, rest, others):
        return table
    if any(starmap(are_twins, pairwise(first))) and len(set(first)) == len(cells):
        return rest.set_axis(first, axis=1)
    if not _is_one_pair_of_many(first, others):
        raise build_header_error(location, first)
    note = f"Took line {table.index[0]} for a tie. If it has headings, add {format_arguments(header=True)}."
    table.attrs["notes"] += (note,)
    return table


def build_header_error(location: str, first: list[str]) -> InputError:
    return build_ambiguity_error(
        f"{location}: {first[0]!r} and {first[1]!r} could be headings or two agents.",
        [({"header": True}, "headings"), ({"header": False}, "agents")],
    )


def _holds_counts(first: list[str], rest: pd.DataFrame) -> bool:
    """Return whether the row is `agents ties` or `agents agents ties`, and does not fit as an edge."""
    if len(first) not in (2, 3) or first[-1] != str(len(rest)) or first[0] != first[-2] or len(rest) < 3:
        return False
    ids = to_numbers(pd.concat([rest[0], rest[1], pd.Series(first[:1])]), "coerce", whole=True)
    agents, largest = ids.iloc[-1], ids.iloc[:-1].max()
    return 0 <= agents - largest <= 1 and (len(first) != rest.iloc[0].count() or len(rest) > agents)


def _lacks_low_ids(rest: pd.DataFrame) -> bool:
    """Return whether no other row has an id below 3, so that `0, 1` would be an isolated edge."""
    ids = to_numbers(pd.concat([rest[0], rest[1]]), "coerce", whole=True)
    return bool(ids.min() > 2)


def _has_only_signs(rest: pd.DataFrame) -> bool:
    """Return whether the weights are 1 and -1, among which a 2 in the first row is an outlier."""
    if rest.shape[1] < 3 or len(rest) < MIN_PATTERN_ROWS - 1:
        return False
    weights = to_numbers(rest[2], "coerce")
    return bool((weights.abs() == 1).all() and weights.min() < 0)


def _has_unique_words(first: list[str], rest: pd.DataFrame, others: list[str]) -> bool:
    """Return whether the row has only words that occur nowhere else, and fit no series of labels."""
    is_weighted = any(re.match(r"[-+.]*\d", cell) or cell.lower() in SIGN_WORDS for cell in first[2:])
    if is_weighted or any(map(is_number, first[:2])):
        return False
    if any(column.isin(first).any() for _, column in rest.items()):
        return False
    if all(len(name) == 1 for name in first[:2] + others):  # a, b before c, d
        return (
            first[:2] != sorted(first[:2] + others)[:2]
            or "".join(first[:2]).isupper() != "".join(others).isupper()
        )
    stems = [re.sub(r"\d+", "0", name) for name in first[:2] + others]  # n1, n2 before n30
    return not set(stems[:2]) <= set(stems[2:])


def _is_one_pair_of_many(first: list[str], others: list[str]) -> bool:
    """Return whether nearly all agents have a single edge, as in a matching, and the same letter case."""
    cases = {(name[0].isupper(), name.isupper()) for name in others}
    has_same_case = all((name[0].isupper(), name.isupper()) in cases for name in first[:2])
    singleton_count = list(Counter(others).values()).count(1)
    return (
        has_same_case
        and singleton_count > 0.8 * len(others)
        and KNOWN_HEADINGS.isdisjoint(name.lower() for name in first)
    )
