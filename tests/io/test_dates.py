import datetime as dt

import pandas as pd
import pytest
from hypothesis import given, strategies as st

from doxa import InputError
from doxa.io.dates import is_date, read_dates, read_day, read_ranges


def format_ranges(*cells, **options):
    table = read_ranges(pd.Series(cells), "column 'Date'", **options)
    return [f"{start:%Y-%m-%d} {end:%Y-%m-%d}" for start, end in table.to_numpy(object)]


@pytest.mark.parametrize(
    "cell",
    [
        "2016-06-23", "2016/6/23", "20160623", "2016-06-23T12:16:30Z", "2016-06-23 00:00:00+01:00",
        "23/06/2016", "6/23/16 13:32", "6/23/2016 1:32:00 PM", "23.06.2016", "23. 6. 2016", "23-06-2016",
        "23-Jun-16", "23 JUNE 2016", "23rd of June, 2016", "Thursday, June 23, 2016", "Jun. 23 2016",
        "23. Juni 2016", "23 juin 2016", "23 de junio de 2016", "23\u00a0Jun\u00a02016[a]", "23JUN2016",
        "23/6-2016", "23. kes\u00e4kuuta 2016",
        "Thu Jun 23 2016 00:00:00 GMT-0700 (Pacific Daylight Time)", "Thu Jun 23 22:22:50 +0000 2016",
        "2016/06/23 5:59:26 PM EEST",
        42544, "42544.0", dt.date(2016, 6, 23), pd.Timestamp("2016-06-23 18:00"),
    ],
)  # fmt: skip
def test_spellings_of_one_day(cell):
    assert format_ranges(cell) == ["2016-06-23 2016-06-23"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("6\u20137 Jun", "2017-06-06 2017-06-07"),
        ("28 May - 2 Jun", "2017-05-28 2017-06-02"),
        ("28-2 Jun", "2017-05-28 2017-06-02"),
        ("Jun 10-12", "2017-06-10 2017-06-12"),
        ("June 1\u20133, 2020", "2020-06-01 2020-06-03"),
        ("Dec 28 \u2013 Jan 2, 2020", "2019-12-28 2020-01-02"),
        ("28 Dec\u20132 Jan", "2016-12-28 2017-01-02"),
        ("28 Dec 2015 to 2 Jan 2016", "2015-12-28 2016-01-02"),
        ("10/28 - 11/1", "2017-10-28 2017-11-01"),
        ("06.05.\u201314.05.", "2017-05-06 2017-05-14"),
        ("06.-14.05.2020", "2020-05-06 2020-05-14"),
        ("2016-06-20 - 2016-06-22", "2016-06-20 2016-06-22"),
        ("2016-06-20/2016-06-22", "2016-06-20 2016-06-22"),
        ("2016-05-28..06-02", "2016-05-28 2016-06-02"),
        ("2016-06-20/22", "2016-06-20 2016-06-22"),
        ("Pre-23 Apr", "2017-04-23 2017-04-23"),
        ("bis 14.05.", "2017-05-14 2017-05-14"),
        ("??.??.\u201311.10.", "2017-10-11 2017-10-11"),
        ("2\u20133, 9\u201310 Apr", "2017-04-02 2017-04-10"),
        ("1 a 3 de maio", "2017-05-01 2017-05-03"),
        ("3 t/m 5 mei", "2017-05-03 2017-05-05"),
        ("Feb 2016", "2016-02-01 2016-02-29"),
    ],
)
def test_ranges(cell, expected):
    assert format_ranges(cell, years=pd.Series([2017])) == [expected]


@pytest.mark.parametrize("cell", ["31/02/2020", "2020-13-01", "soon", "45", "45.5", "1013", "2016", "", None])
def test_other_text_is_not_a_date(cell):
    assert not is_date(pd.Series([cell])).any()


@pytest.mark.parametrize(
    "cells", [["Aug 16", "Jan 01", "Nov 03", "Apr 20", "Oct 14", "Feb 02"], ["Oct 30", "Oct 28", "Feb 02"]]
)
def test_unordered_or_sparse_dates_that_fit_one_year_are_of_that_year(cells):
    assert {text[:4] for text in format_ranges(*cells, before=pd.Timestamp("2030-11-05"))} == {"2030"}


def test_one_cell_settles_the_order_of_the_column():
    assert format_ranges("01/02/2024", "13/02/2024")[0] == "2024-02-01 2024-02-01"
    assert format_ranges("01/02/2024", "02/13/2024")[0] == "2024-01-02 2024-01-02"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/02/2024"], "day_first=True or day_first=False"),
        (["13/02/2024", "02/13/2024"], "mixes"),
        (["24-06-03", "24-06-11", "24-06-20", "24-07-01"], "four-digit years"),
        (["6 Jun"], "no year"),
        (["2024-01-01", "next week"], "'next week'"),
    ],
)
def test_ambiguous_input_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_dates(pd.Series(cells), "column 'Date'")


def test_fieldwork_takes_its_year_from_the_publication_date():
    published = pd.Series(pd.to_datetime(["2020-01-03", "2020-01-03"]))
    assert format_ranges("27.12.-30.12.", "30.12.-02.01.", before=published) == [
        "2019-12-27 2019-12-30",
        "2019-12-30 2020-01-02",
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_ordered_rows_may_span_several_years(step):
    days = pd.date_range("2014-09-01", "2017-06-01", freq="23D")[::step]
    actual = read_ranges(pd.Series(days.strftime("%d %b")), "", before=pd.Timestamp("2017-06-08"))
    assert list(actual["end"]) == list(days)


def test_rows_in_no_order_need_their_years():
    with pytest.raises(InputError, match="Year column"):
        format_ranges(
            "1 Jun", "1 Feb", "1 May", "1 Aug", "1 Dec", "10 Jul", before=pd.Timestamp("2017-06-08")
        )


def test_an_option_is_one_unambiguous_day():
    assert read_day("5 November 2024", "as_of") == pd.Timestamp(2024, 11, 5)
    for text in ["05/11/2024", "Nov 2024", "5 Nov", "tomorrow"]:
        with pytest.raises(InputError, match="as_of"):
            read_day(text, "as_of")


@given(
    st.dates(dt.date(1970, 1, 1), dt.date(2060, 1, 1)),
    st.integers(0, 90),
    st.sampled_from([("%d %b", "%d %b %Y"), ("%B %d", "%B %d, %Y"), ("%d/%m/%y",) * 2, ("%Y-%m-%d",) * 2]),
    st.sampled_from(["-", " - ", "\u2013", " to "]),
)
def test_written_ranges_round_trip(start, length, formats, dash):
    end = start + dt.timedelta(length)
    assert format_ranges(f"{start:{formats[0]}}{dash}{end:{formats[1]}}", day_first=True) == [
        f"{start} {end}"
    ]


@given(st.text("0123456789-/.,: JunMay?", max_size=24))
def test_any_text_is_a_forward_range_or_nothing(text):
    start, end = read_ranges(pd.Series([text]), "", True, years=pd.Series([2020])).iloc[0]
    assert pd.isna(start) or pd.isna(end) or start <= end


@pytest.mark.parametrize("day_first", ["no", [], 2])
def test_day_first_must_be_a_boolean(day_first):
    with pytest.raises(InputError, match="day_first must be True or False"):
        read_day("01/02/2030", "The day", day_first)
    with pytest.raises(InputError, match="day_first must be True or False"):
        read_dates(pd.Series(["01/02/2030"]), "the dates", day_first)


def test_nested_dates_are_refused():
    with pytest.raises(InputError, match="the dates must be a single value"):
        read_dates(pd.Series([["2030-01-02"], []]), "the dates")
