"""Panels in each layout, and invalid ones."""

import io

import numpy as np
import pandas as pd
import pytest

import doxa

EXPECTED = [(0, "Ann", 0, 0.2), (0, "Ann", 10, 0.3), (0, "Bo", 0, 0.6)]


def read_rows(text, **options):
    return sorted(doxa.read_panel(io.StringIO(text), **options).itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "agent,time,opinion\nAnn,0,0.2\nAnn,10,0.3\nBo,0,0.6\nBo,10,\n",
        "My panel\n\nWave;Participant ID;Belief;Mood\n0;Ann;0,2;x\n10;Ann;0,3;y\n;;;\n0;Bo;0,6;z\n",
        "agent,0,10\nAnn,0.2,0.3\nBo,0.6,NA\n",
        ",agent,party,t10,t0\n0,Ann,left,0.3,0.2\n1,Bo,right,,0.6\n",
        "step,Ann,Bo,Remarks\n0.000,0.2,0.6,checked\n10.000,0.3,,\n",
    ],
)
def test_layouts_give_the_same_panel(text):
    assert read_rows(text) == EXPECTED


def test_columns_names_a_heading():
    text = "who,time,guess\nAnn,0,0.2\nAnn,10,0.3\nBo,0,0.6\n"
    assert read_rows(text, columns={"agent": "Who", "opinion": "guess"}) == EXPECTED


def test_a_wide_table_keeps_trials_and_integer_labels():
    assert read_rows("trial,time,7,12\na,0,0.1,0.2\nb,0,0.3,\n") == [
        ("a", 7, 0, 0.1),
        ("a", 12, 0, 0.2),
        ("b", 7, 0, 0.3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent,time,opinion\n7,0,0.2\n7.0,0,0.3\n", "line 3: duplicate observation of agent 7 at time 0"),
        ("agent,time,opinion\n7,0,0.2\n7,1.5,0.3\n", "line 3, column 'time': '1.5' is not a time"),
        ("agent,time,opinion\n7,0,0.2\n7,-1,0.3\n", "is not a time"),
        ("agent,time,opinion\n7,2024-01-05,0.2\n", "completed steps"),
        ("agent,time,opinion\n7,0,0.2\n,1,0.3\n", "line 3, column 'agent': a blank"),
        ("agent,time,opinion\n7,0,0.2\n7,1,high\n", "'high' is not a number"),
        ("agent,time,opinion\n7,0,\n", "every value is missing"),
        ("agent,time,guess\n7,0,0.2\n", "no opinion column"),
        ("who,time,guess\n7,0,0.2\n7,1,0.3\n8,0,0.4\n8,1,0.5\n", "no agent column"),
        ("agent,wave,step,opinion\n7,1,10,0.2\n", "could be in column 'step' or 'wave'"),
    ],
)
def test_invalid_tables_name_the_cause(text, message):
    with pytest.raises(doxa.InputError, match=message):
        read_rows(text)


def build_panel(**columns):
    return pd.DataFrame({"agent": [0, 1, 2] * 3, "time": np.repeat([0, 1, 2], 3), "opinion": 0.5} | columns)


@pytest.mark.parametrize(
    ("panel", "options", "message"),
    [
        (build_panel(agent=[0, 1, 9] * 3), {}, "Unknown agent 9"),
        (build_panel(opinion=[0.5] * 8 + [1.2]), {}, "outside the grid of 0 to 1, such as 1.2 for agent 2"),
        (build_panel(opinion=np.inf), {}, "not a finite opinion"),
        (build_panel().head(4), {}, "at least 4 opinions"),
        (build_panel(), {"source": [1]}, "ends after 1 steps"),
        (build_panel(), {"source": {5: [1, 0]}}, "no entry for trial 0"),
        (build_panel(), {"model": "degrot"}, "Did you mean 'degroot'"),
        (build_panel(), {"model": "degroot", "source": [1, 0]}, "source has no effect"),
        (build_panel(), {"model": "degroot", "partisans": [1]}, "one opinion"),
        (build_panel(), {"source": [1, 0], "bootstrap": 3}, "bootstrap must be"),
        (build_panel(), {"partisans": [8]}, "Unknown agent 8"),
    ],
)
def test_invalid_fits_name_the_cause(panel, options, message):
    with pytest.raises(doxa.InputError, match=message):
        doxa.fit(panel, doxa.Network.complete(3), **options)
