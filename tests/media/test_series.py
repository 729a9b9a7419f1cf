import io

import pytest
from hypothesis import given, strategies as st

from doxa import InputError, read_tosses

POSTS = """\
Page,Date,Rating
Oak,21 Sep 2016,mostly true
Oak,19 Sep 2016,mostly false
Ash,20 Sep 2016,mostly false
OAK,2 Oct 2016,Mostly True
Oak,25 Sep 2016,n/a
Oak,23 Sep 2016,mixture
"""


def read_text(text, **options):
    return read_tosses(io.BytesIO(text.encode()), **options)


def read_outcomes(text, **options):
    return read_text(text, **options).probabilities.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1\n0\n0\n1\n",
        "1 0 0 1",
        "1.000e+00\n0.000e+00\n0.000e+00\n1.000e+00\n",
        "H,T,t,h\n",
        "toss\n1.0\n0.0\n0.0\n1.0\n",
        "My series\n\ntoss\nTRUE\nFALSE\nNA\nFALSE\nTRUE\n",
        "0\nTrue\nFalse\nFalse\nTrue\n",
        "0\n1.0\n0.0\n0.0\n1.0\n",
        ",toss\n0,1\n1,0\n2,0\n3,1\n",
        '"";"x"\n"1";1\n"2";0\n"3";0\n"4";1\n',
        "day,outlet,left\n2020-01-01,Oak,yes\n2020-01-02,Oak,no\n2020-01-03,Oak,no\n2020-01-04,Oak,yes\n",
    ],
)
def test_usual_spellings_need_no_options(text):
    assert read_outcomes(text) == [1, 0, 0, 1]


def test_rows_are_chosen_ordered_and_counted():
    options = {"column": "rating", "heads": "mostly true", "where": {"page": "oak"}, "order_by": "date"}
    tosses = read_text(POSTS, **options)
    assert tosses.probabilities.tolist() == [0, 1, 0, 1]
    assert tosses.notes == ("Read 2 heads and 2 tails, and left out 1 that are neither.",)
    assert read_outcomes(POSTS, tails="mostly false", **options) == [0, 1, 1]
    assert read_outcomes(POSTS, heads=["mostly false", "mixture"]) == [0, 1, 1, 0, 1]


def test_signs_are_values_of_their_own():
    assert read_outcomes("1\n-1\n1\n", heads=-1) == [0, 1, 0]
    assert read_outcomes("+\n-\n+\n", heads="+") == [1, 0, 1]


def test_numbers_order_as_numbers():
    assert read_outcomes("step,toss\n10,1\n9,0\n100,0\n", order_by="step") == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1\n0\n2\n", {}, "line 3.*'2' is neither heads nor tails"),
        ("toss\nl\n0\n1\n", {}, "line 2.*'l' is neither"),
        ("a,b\n1,0\n0,0\n1,1\n", {}, "which column"),
        ("left\nright\nright\n", {"heads": "right"}, "may be a heading or a toss"),
        (POSTS, {"column": "rating", "heads": "mixtrue"}, "Did you mean 'mixture'"),
        (POSTS, {"column": "rating", "heads": "mixture", "tails": "Mixture"}, "both heads and tails"),
        (POSTS, {"column": "rating", "where": {"page": "Ash", "rating": "mixture"}}, "No row"),
        ("day,toss\n01/02/2020,1\n03/02/2020,0\n", {"order_by": "day"}, "day_first=True"),
        ("toss\nNA\n", {}, "no tosses"),
    ],
)
def test_ambiguous_input_is_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


@given(
    st.lists(st.booleans(), min_size=1),
    st.sampled_from([("0", "1"), ("T", "H"), ("False", "True")]),
    st.sampled_from(["\n", "\r\n", ",", " "]),
)
def test_any_series_round_trips(series, words, separator):
    assert read_outcomes(separator.join(words[toss] for toss in series)) == series


@given(st.text("01Hx, \n-", max_size=20), st.sampled_from([{}, {"heads": "x"}, {"order_by": "x"}]))
def test_any_text_gives_tosses_or_an_input_error(text, options):
    try:
        assert set(read_outcomes(text, **options)) <= {0, 1}
    except InputError:
        return


def test_the_public_ratings(data):
    false = ["mostly false", "mixture of true and false"]
    path = data / "other" / "facebook-fact-check.csv"
    tosses = read_tosses(path, column="Rating", heads=false, where={"Category": "right"})
    assert (tosses.probabilities.sum(), len(tosses.probabilities)) == (251, 666)


@pytest.mark.parametrize(
    "text",
    [
        "HTHH",
        "y\n1\n0\n1\n1\n",
        "heads\n1\n0\n1\n1\n",
        "10\n11\n",
        "[1, 0, 1, 1]",
        "T\nF\nT\nT\n",
        "WAHR\nFALSCH\nWAHR\nWAHR\n",
        ",0\n0,1\n1,0\n2,1\n3,1\n",
    ],
)
def test_runs_and_exports(text):
    assert read_tosses(io.BytesIO(text.encode())).notes[0] == "Read 3 heads and 1 tails."


def test_a_grid_of_tosses_could_be_one_series_or_several():
    with pytest.raises(InputError, match="which column"):
        read_tosses(io.BytesIO(b"1,0,1\n0,0,1\n1,1,1\n"))


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-01 15:00", "2024-03-01 09:00", "2024-03-01 12:00", "2024-02-29 18:00"],
        ["3/13/24 3:00 PM", "3/13/24 12:30 AM", "3/13/24 12:00 PM", "3/13/24 12:10 AM"],
        [
            "2024-03-01T09:00:00-05:00",
            "2024-03-01T12:00:00Z",
            "2024-03-01T13:00:00Z",
            "2024-03-01T12:00+01:00",
        ],
        ["15:00", "9:00", "12:00", "8:00"],
    ],
)
def test_time_of_day_orders_the_rows(times):
    text = "time,v\n" + "".join(f"{time},{toss}\n" for time, toss in zip(times, "1010", strict=True))
    assert read_outcomes(text, column="v", order_by="time") == [0, 0, 1, 1]


def test_leading_zero_in_a_csv_file_could_be_a_pandas_heading(tmp_path):
    (path := tmp_path / "tosses.csv").write_text("0\n1\n1\n0\n")
    with pytest.raises(InputError, match=r"header=False.*header=True"):
        read_tosses(path)
    assert read_tosses(path, header=True).probabilities.tolist() == [1, 1, 0]
    assert read_tosses(path, header=False).probabilities.tolist() == [0, 1, 1, 0]
