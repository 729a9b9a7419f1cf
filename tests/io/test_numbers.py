import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from doxa import InputError
from doxa.io.tables import read_table, to_numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "2e3", None], [1.234, 2000, np.nan]),
        (["1,5", "1.234,5", "1\xa0234,5"], [1.5, 1234.5, 1234.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5", "1,000,000"], [1234, 0.5, 1e6]),
        (["(2.5)", "3-", "-"], [-2.5, -3, np.nan]),
        (["45%", "\u22123 %", "+2", "n/a", "\u2013"], [45, -3, 2, np.nan, np.nan]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    np.testing.assert_array_equal(to_numbers(pd.Series(cells)), numbers)


def test_counts_have_no_decimals():
    assert to_numbers(pd.Series(["1,234", "2.500", "800"]), whole=True).tolist() == [1234, 2500, 800]


def test_other_columns_tell_what_a_comma_means():
    assert to_numbers(read_table(io.BytesIO(b"a;b\n1,234;0,5\n"))["a"]).tolist() == [1.234]


@pytest.mark.parametrize("cell", ["1,234", "about 5", "inf", "1e999"])
def test_an_ambiguous_cell_is_named_with_its_line(cell):
    table = read_table(io.BytesIO(f"a;b\n1;2\n3;4\n\n5;{cell}\n".encode()))
    with pytest.raises(InputError, match=f"line 5, column 'b': '{cell}'"):
        to_numbers(table["b"])


def test_coercing_blanks_words_but_not_numbers_with_the_other_mark():
    np.testing.assert_array_equal(to_numbers(pd.Series(["x", "2"]), "coerce"), [np.nan, 2])
    with pytest.raises(InputError, match="decimal comma"):
        to_numbers(pd.Series(["1.5", "2,5"]), "coerce")


@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_in_any_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert to_numbers(pd.Series(cells)).tolist() == [amount / 100 for amount in cents]


def test_a_raised_digit_is_not_part_of_a_number():
    with pytest.raises(InputError, match="is not a number"):
        to_numbers(pd.Series(["7", "8\u00b2"]))
