"""The fast path gives the same network as the table reader for every text that it accepts."""

import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from doxa import InputError, read_network
from doxa.network.formats import plain

NUMBERS = [*map(str, range(14)), "99999999"]
NAMES = [*"abcdefgh", "Ann", "Ann.", "Bo Kim", "Zo\u00eb", "NA", "Total", "n1", "likes"]
IRREGULAR_CELLS = [
    "07",
    "1.0",
    "-1",
    "",
    "1.000",
    "1e3",
    "12",
    "1407470400",
    "0x1",
    " 3",
    "#a",
    '"a"',
    "to",
    "a;b",
    "nan",
]
FIRST_LINES = [
    "",
    "% asym",
    "source target weight time",
    "# From To Sign Date",
    "# to from w",
    "who whom much when",
]
MUTATIONS = st.none() | st.tuples(st.integers(-2, 2), st.integers(0, 3), st.sampled_from(IRREGULAR_CELLS))
SEPARATORS = st.sampled_from(",; \t")


def format_rows(rows, separator, mutation):
    if mutation:
        rows[mutation[0]][mutation[1] % len(rows[0])] = mutation[2]
    return "".join(separator.join(row) + "\n" for row in rows)


def read_outcome(text):
    try:
        network = read_network(io.StringIO(text))
    except InputError as error:
        return str(error)
    return network.labels.tolist(), network.notes, network.to_numpy().tolist()


def assert_readers_agree(text):
    if plain.read_edges(text) is None:
        return
    actual = read_outcome(text)
    with mock.patch.object(plain, "read_edges", return_value=None):
        assert actual == read_outcome(text)


@settings(max_examples=300)
@given(
    st.integers(0),
    st.sampled_from([NUMBERS, NAMES]),
    st.integers(2, 4),
    SEPARATORS,
    st.sampled_from(FIRST_LINES),
    MUTATIONS,
)
def test_lists(seed, labels, width, separator, first_line, mutation):
    rng = np.random.default_rng(seed)
    choices = [labels, labels, ["1", "2", "-1", "0.5", "0"][: rng.integers(1, 6)], ["9"]][:width]
    rows = [[str(rng.choice(cells)) for cells in choices] for _ in range(rng.integers(10, 16))]
    if first_line.count(" ") > 1:
        first_line = "# " * (first_line[0] == "#") + separator.join(first_line.lstrip("#").split()[:width])
    assert_readers_agree(f"{first_line}\n{format_rows(rows, separator, mutation)}")


@settings(max_examples=100)
@given(
    st.integers(0),
    st.sampled_from([NUMBERS, NAMES]),
    st.sampled_from(["none", "top", "both"]),
    SEPARATORS,
    MUTATIONS,
)
def test_matrices(seed, labels, sides, separator, mutation):
    rng = np.random.default_rng(seed)
    rows = rng.choice(["0", "0", "1", "-1", "0.5"], (12, 12)).tolist()
    names = rng.permutation(labels)[:12].tolist()
    if sides == "both":
        rows = [
            [["", "ID", "From/To"][seed % 3], *names],
            *([name, *row] for name, row in zip(names, rows, strict=True)),
        ]
    assert_readers_agree(format_rows([names, *rows] if sides == "top" else rows, separator, mutation))


@pytest.mark.parametrize("prefix", ["", "user"])
@pytest.mark.parametrize(
    "first_line", ["", "% sym\n", "# FromNodeId\tToNodeId\tSign\n", "from\tto\tweight\n"]
)
def test_usual_lists_use_the_fast_path(first_line, prefix):
    assert plain.read_edges(
        first_line + "".join(f"{prefix}{index // 2}\t{prefix}{index + 20}\t-0.05\n" for index in range(12))
    )


def test_usual_matrices_use_the_fast_path():
    names, zeros = [f"n{index}" for index in range(12)], [["0"] * 12] * 12
    both = [["", *names], *([name, *zeros[0]] for name in names)]
    assert all(plain.read_edges(format_rows(rows, ",", None)) for rows in (zeros, [names, *zeros], both))
