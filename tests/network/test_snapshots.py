"""Networks with times, read as a snapshot for each window."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import doxa
from doxa import InputError, read_snapshots

GEXF = """<gexf><graph mode="dynamic" defaultedgetype="undirected">
<attributes class="edge" mode="dynamic"><attribute id="w" title="weight" type="float"/></attributes>
<nodes><node id="3" start="2"/><node id="1"/>
<node id="2"><spells><spell start="1" end="3"/></spells></node></nodes>
<edges><edge source="1" target="2"><attvalues><attvalue for="w" value="2" start="1" endopen="3"/>
<attvalue for="w" value="5" start="3" end="4"/></attvalues></edge>
<edge source="1" target="3" weight="-1"><spells><spell start="2" end="2"/><spell start="4"/></spells></edge>
</edges></graph></gexf>"""
PAJEK = '*Vertices 3\n1 "1"\n2 "2" [1-3]\n3 "3" [2-*]\n*Edges\n1 2 2 [1-2]\n1 2 5 [3-4]\n1 3 -1 [2,4-*]\n'


def list_edges(network):
    matrix, labels = network.adjacency.tocoo(), network.labels.tolist()
    arcs = zip(matrix.row, matrix.col, matrix.data, strict=True)
    return {(labels[a], labels[b]): weight for a, b, weight in arcs if network.directed or a < b}


def read_text(text, *arguments, **options):
    snapshots = read_snapshots(io.StringIO(text), *arguments, **options)
    return {str(start).removesuffix(" 00:00:00"): list_edges(each) for start, each in snapshots.items()}


@pytest.mark.parametrize("text", [GEXF, PAJEK], ids=["GEXF", "Pajek"])
def test_periods_give_edges_weights_and_agents(text):
    snapshots = read_snapshots(io.StringIO(text))
    assert [each.labels.tolist() for each in snapshots.values()] == [[1, 2], [1, 2, 3], [1, 2, 3], [1, 3]]
    expected = {"1": {(1, 2): 2}, "2": {(1, 2): 2, (1, 3): -1}, "3": {(1, 2): 5}, "4": {(1, 3): -1}}
    assert read_text(text) == expected


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-31 23:59", "2024-03-01 00:00", "2024-03-31 12:00"],
        ["31/01/2024", "01/03/2024", "31/03/2024"],
        [1706745599, 1709251200, 1711886400],
        [1706745599000, 1709251200000, 1711886400000],
        [20240131, 20240301, 20240331],
    ],
)
def test_dates_in_any_spelling_fall_into_calendar_windows(times):
    text = "from,to,weight,time\na,b,1,{}\nb,c,2,{}\nb,c,3,{}\n".format(*times)
    expected = {"2024-01-01": {("a", "b"): 1}, "2024-02-01": {}, "2024-03-01": {("b", "c"): 5}}
    assert read_text(text, "month") == expected
    assert list(read_text(text, "2 Months")) == ["2024-01-01", "2024-03-01"]
    assert read_text(text, "month", cumulative=True, time="2024-02..2024-03-15") == {
        "2024-02-01": {("a", "b"): 1},
        "2024-03-01": {("a", "b"): 1, ("b", "c"): 2},
    }


@pytest.mark.parametrize("cumulative", [False, True])
def test_random_intervals_match_a_plain_selection(cumulative):
    rng = np.random.default_rng(1)
    source, target, start, length = rng.integers(8, size=(4, 60))
    table = pd.DataFrame({"source": source, "target": target, "weight": rng.random(60), "start": start / 10})
    table["end"] = (start + length) / 10
    snapshots = read_snapshots(table, 0.3, cumulative=cumulative, direction="listens")
    assert list(snapshots) == [0, 0.3, 0.6, 0.9, 1.2]
    for index, network in enumerate(snapshots.values()):
        mask = (start < 3 * index + 3) & (cumulative | (start + length >= 3 * index)) & (source != target)
        expected = table[mask].groupby(["source", "target"])["weight"].sum().to_dict()
        assert list_edges(network) == pytest.approx(expected)


def test_waves_keep_one_direction_and_the_latest_sign():
    text = "from,to,weight,year\na,b,1,1990\nb,a,2,1995\na,b,-3,1995\n"
    assert read_text(text) == {"1990": {("a", "b"): 1}, "1995": {("a", "b"): -3, ("b", "a"): 2}}
    assert read_text(text, 10) == {"1990": {("a", "b"): -3, ("b", "a"): 2}}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("from,to\na,b\n", {}, "no times"),
        ("from,to,time\na,b,1\n", {"window": "month"}, "numbers, so give a positive number"),
        ("from,to,time\na,b,1\n", {"window": 0}, "positive number"),
        ("from,to,time\na,b,1\n", {"time": "5..6"}, "outside"),
        ("from,to,time\na,b,1\nb,c,2\n", {"window": 1e-9}, "from 1 to 10,000"),
        ("from,to,date\na,b,2024-01-01\n", {"window": 30}, "dates, so give one such as"),
        ("from,to,start,end\na,b,2024-01-01,2024-02-01\n", {}, "must give a length"),
    ],
)
def test_invalid_windows_are_refused(text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


def test_a_society_passes_through_the_snapshots():
    snapshots = read_snapshots(io.StringIO(PAJEK))
    society, changes = doxa.Society(snapshots.combined, partisans={3: 0.3}), snapshots.to_changes(10)
    run = doxa.simulate(society, doxa.Coin(0.6), 40, changes=changes, seed=1)
    for index, expected in enumerate(snapshots.values()):
        actual = doxa.media.society_of(run, step=10 * index + 5)
        assert_array_equal(actual.network.adjacency.toarray(), expected.adjacency.toarray())
        assert list(actual.partisans) == [3] * (index > 0)
    run = doxa.simulate(society, doxa.Coin(0.6), 40, changes=changes | {15: doxa.Society.remove_partisans})
    assert run["agent"].values.tolist() == [1]


def test_bitcoin_alpha_by_year(data):
    path = data / "networks" / "soc-sign-bitcoinalpha.csv"
    years = pd.to_datetime(pd.read_csv(path, header=None)[3], unit="s").dt.year.value_counts().sort_index()
    snapshots = read_snapshots(path, "year")
    assert {start.year: each.adjacency.nnz for start, each in snapshots.items()} == years.to_dict()
    assert snapshots.combined.count_ties() == (22_650, 1_536)
