"""Files that have several plausible readings, or parts that are easy to lose. All are synthetic."""

import io
import json

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, strategies as st

from doxa import InputError, Network, read_network

VERTICES = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
GML_NODES = 'node [id 1 label "a"] node [id 2 label "b"] node [id 3 label "c"]'
GRAPHML = '<graphml><key id="w" for="edge" attr.name="{}" attr.type="double"/>{}</graphml>'
XML_NODES = '<node id="a"/><node id="b"/><node id="c"/>'
GEXF = f'<gexf><graph mode="dynamic"><nodes>{XML_NODES}</nodes><edges>{{}}</edges></graph></gexf>'
SPELLS = GEXF.format(
    '<edge source="a" target="b" start="1990" end="1995"/>'
    '<edge source="b" target="a" weight="-1" start="1996"/>'
    '<edge source="b" target="c"><spells><spell start="1990" end="1991"/>'
    '<spell start="1993" end="1994"/></spells></edge>'
)
TIMED_RELATION = GEXF.format(
    '<edge source="a" target="b"><attvalues><attvalue for="relation" value="ally" end="1995-12-31"/>'
    '<attvalue for="relation" value="enemy" start="1996-01-01"/></attvalues></edge>'
)
TIMED_PAJEK = f"{VERTICES}*Arcs\n1 2 1 [1-2]\n1 2 -1 [3-*]\n2 3 1 [2,4]\n"
TIMED_TABLE = "from,to,sign,date\na,b,1,2014-03-01 09:00\na,b,-1,2015-03-01\nb,c,1,2014-12-31 23:00\n"


def read_text(text, **options):
    file = io.BytesIO(text.encode())
    file.name = "edges.csv"
    return read_network(file, **options)


def format_edges(network):
    """Return the edges as `a-b:1` if the network is undirected, and as `a>b:1` otherwise."""
    mark = ">" if network.directed else "-"
    return " ".join(f"{row[0]}{mark}{row[1]}:{row[2]:g}" for row in network.to_pandas().to_numpy())


READINGS = {
    "quoted commas": ('"from" "to" "sign"\n"L, A" "M, B" 1\n"M, B" "N" -1\n', "L, A-M, B:1 M, B-N:-1"),
    "surname first": ('source,target\n"L, A",B\nL,B\nA,C\n', "L, A-B:1 B-L:1 A-C:1"),
    "spaces in a .csv": ("Source Target Type\na b Directed\nb c Directed\n", "a>b:1 b>c:1"),
    "twins apart": (
        "v4id,ccode1,state_name1,ccode2,state_name2,left\n1,7,x,8,y,1\n2,7,x,9,z,0\n",
        "7-8:1 7-9:1",
    ),
    "an age": ("person,contact,age\na,b,19\nb,c,44\n", "a-b:1 b-c:1"),
    "an amount": ("who,whom,calls\na,b,19\nb,c,44\n", "a-b:19 b-c:44"),
    "followers": ("followee,follower\na,b\na,c\n", "b>a:1 c>a:1"),
    "an agent named Total": (",a,b,Total\na,0,1,2\nb,1,0,3\nTotal,2,3,0\n", "a-b:1 a-Total:2 b-Total:3"),
    "marginal totals": (
        ",a,b,c,Total\na,0,1,2,3\nb,1,0,3,4\nc,2,3,0,5\nTotal,3,4,5,12\n",
        "a-b:1 a-c:2 b-c:3",
    ),
    "a hash in a label": ("source,target\na,b\n#1 Fan,a\n", "a-b:1 a-#1 Fan:1"),
    "a no-break space": ("source,target\nA L,b\nc,A\xa0L\n", "A L-b:1 A L-c:1"),
    "mixed GML": (
        f"graph [directed 1 {GML_NODES} edge [source 1 target 2] edge [source 2 target 3 directed 0]]",
        "a>b:1 b>c:1 c>b:1",
    ),
    "a partial sign": (
        f"graph [{GML_NODES} edge [source 1 target 2 weight -2] edge [source 2 target 3 weight 2 sign -1]]",
        "a-b:-2 b-c:-2",
    ),
    "an ampersand": (
        'graph [node [id 1 label "L&regal"] node [id 2 label "R&amp;D"] edge [source 1 target 2]]',
        "L&regal-R&D:1",
    ),
    "a nested graph": (
        GRAPHML.format(
            "w",
            '<graph edgedefault="directed"><node id="c"><graph edgedefault="undirected"><node id="a"/>'
            '<node id="b"/><edge source="a" target="b"/></graph></node><edge source="c" target="a"/></graph>',
        ),
        "c>a:1 a>b:1 b>a:1",
    ),
    "parallel edges": (
        GRAPHML.format(
            "edge_sign",
            f'<graph>{XML_NODES}<edge source="a" target="b"><data key="w">-1</data></edge>'
            '<edge source="b" target="a"><data key="w">-3</data></edge></graph>',
        ),
        "a-b:-4",
    ),
    "a comment section": (f"{VERTICES}*Arcs\n1 2 1\n*Comment later\n*Edges\n2 3 -1\n", "a>b:1 b>c:-1 c>b:-1"),
    "two modes": ("*Vertices 3 1\n*Matrix\n1 2\n", "1-2:1 1-3:2"),
    "Fortran": (
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1.5D+02\n2 1 -5.0D-01\n",
        "0>1:150 1>0:-0.5",
    ),
    "D3": (
        '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0, "value": 3}]}',
        "a-b:3",
    ),
}


@pytest.mark.parametrize("kind", READINGS)
def test_reading_without_options(kind):
    text, expected = READINGS[kind]
    assert format_edges(read_text(text)) == expected


QUESTIONS = {
    "a clock": (
        "1 2 0\n2 3 20\n3 4 40\n4 5 90\n1 3 99\n",
        "weight='none'",
        {"weight": "none"},
        "1-2:1 1-3:1 2-3:1 3-4:1 4-5:1",
    ),
    "an unknown number": (
        "who,whom,qz\na,b,3\nb,c,5\n",
        "weight='qz'",
        {"weight": "qz"},
        "a-b:3 b-c:5",
    ),
    "signs beside weights": (
        "from,to,weight,rating\na,b,1,-3\nb,c,1,5\n",
        "weight='rating'",
        {"weight": "rating"},
        "a-b:-3 b-c:5",
    ),
    "pandas' header": ("0,1\n10,11\n11,12\n", "header=True", {"header": True}, "10-11:1 11-12:1"),
    "pandas' index": (
        "0,7,8\n1,8,9\n2,9,10\n3,10,11\n4,11,12\n5,12,7\n",
        "source=2, target=3",
        {"source": 2, "target": 3},
        "7-8:1 7-12:1 8-9:1 9-10:1 10-11:1 11-12:1",
    ),
    "ragged rows": (
        "a;b\nb;c;d\ne\nf;g;h;k\n",
        "layout='neighbours'",
        {"layout": "neighbours"},
        "a-b:1 b-c:1 b-d:1 f-g:1 f-h:1 f-k:1",
    ),
    "signs 0 and 1": (
        "from,to,sign\na,b,1\nb,c,0\n",
        "opponent_value='0'",
        {"opponent_value": 0},
        "a-b:1 b-c:-1",
    ),
    "signs 1 and 2": (
        "from,to,sign\na,b,1\nb,c,2\n",
        "opponent_value='2'",
        {"opponent_value": 2},
        "a-b:1 b-c:-1",
    ),
    "two networks": (
        "*Network x\n*Vertices 2\n*Arcs\n1 2\n*Partition p\n*Vertices 2\n1\n2\n"
        f"*Network y\n{VERTICES}*Arcs\n2 3\n",
        "graph='x'; graph='y'",
        {"graph": "y"},
        "b>c:1",
    ),
    "two graphs": (
        GRAPHML.format("w", f'<graph/><graph>{XML_NODES}<edge source="a" target="c"/></graph>'),
        "graph='2'",
        {"graph": 2},
        "a-c:1",
    ),
    "inline relations": (
        f"{VERTICES}*Arcs\n1: 1 2 1\n2: 2 3 1\n",
        "relation='1'; relation='2'",
        {"relation": 2},
        "b>c:1",
    ),
    "a default relation": (
        f'{VERTICES}*Arcs\n1 2\n*Arcs :2 "x y"\n2 3\n',
        "relation='0'; relation='x y'",
        {"relation": "all"},
        "a>b:1 b>c:1",
    ),
    "Pajek's times": (TIMED_PAJEK, "time='4'", {"time": 4}, "a>b:-1 b>c:1"),
    "spells": (SPELLS, "from 1990 to 1996", {"time": (1990, 1995)}, "a-b:1 b-c:1"),
    "an open spell": (SPELLS, "time='all'", {"time": "2000.."}, "a-b:-1"),
    "a timed relation": (TIMED_RELATION, "time='1996-01-01'", {"time": 1997}, "a-b:-1"),
    "a dated list": (TIMED_TABLE, "'a' to 'b' changes sign", {"time": "2014"}, "a-b:1 b-c:1"),
}


@pytest.mark.parametrize("kind", QUESTIONS)
def test_question_names_the_option_that_settles_it(kind):
    text, message, options, expected = QUESTIONS[kind]
    with pytest.raises(InputError, match=message):
        read_text(text)
    assert format_edges(read_text(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('*Vertices 4\n1 "a"\n2 "b"\n3 "c', {}, "Line 4"),
        ('*Vertices 4\n1 "a"\n2 "b"\n', {}, "cut short"),
        ("DL NM=1 N=2\nDATA:\n0 1\n1 0\n", {}, "UCINET"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5\n", {}, "not part of a number"),
        ("from,to,weight,sign\na,b,-2,1\nb,c,1,-1\n", {}, "line 2.*contradicts"),
        (TIMED_PAJEK, {"time": "1..4"}, "shorter `time`"),
        (TIMED_PAJEK, {"time": "soon"}, "time must be a number"),
        (TIMED_TABLE, {"time": 2000}, "No edge exists"),
        ("1 2\n2 3\n", {"time": 3}, "no effect"),
    ],
)
def test_invalid_input_names_the_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        read_text(text, **options)


def test_invalid_time_matters_only_when_times_are_used():
    text = "from,to,year\na,b,1990\nb,c,199O\n"
    assert format_edges(read_text(text)) == "a-b:1 b-c:1"
    with pytest.raises(InputError, match="line 3"):
        read_text(text, time=1990)


def test_masked_cells_and_multigraph_keys():
    matrix = np.ma.masked_equal([[0, 1, 9], [1, 0, 9], [9, 9, 0]], 9)
    assert format_edges(Network(matrix)) == "0-1:1"
    assert (
        format_edges(Network(nx.MultiGraph([("a", "b", "friend", {}), ("b", "c", "enemy", {})])))
        == "a-b:1 b-c:-1"
    )


@pytest.mark.parametrize(
    ("edges", "agents", "expected"),
    [
        ("0 1\n1 2\n", ",user_id,party\n0,2,L\n1,0,R\n2,1,C\n", "RCL"),
        ("0 1\n1 2\n", ",party\n2,L\n0,R\n1,C\n", "RCL"),
        ("098 099\n099 100\n", "id,party\n100,L\n098,R\n099,C\n", "RCL"),
    ],
)
def test_attributes_join_on_the_labels(edges, agents, expected):
    assert "".join(read_text(edges, attributes=io.StringIO(agents)).attributes["party"]) == expected


def test_two_possible_joins_are_a_question():
    agents = ",seat,party\n0,2,L\n1,0,R\n2,1,C\n"
    with pytest.raises(InputError, match="attributes_key='seat'"):
        read_text("0 1\n1 2\n", attributes=io.StringIO(agents))
    assert (
        read_text("0 1\n1 2\n", attributes=io.StringIO(agents), attributes_key="seat").attributes["party"][0]
        == "R"
    )


def test_one_encoding_option_serves_every_file_of_a_command(cli, tmp_path):
    (edges := tmp_path / "edges.csv").write_bytes("from,to\nÅsa,Bo\n".encode("cp850"))
    (tosses := tmp_path / "tosses.csv").write_bytes("side\nså\nnej\n".encode("cp850"))
    assert "Åsa" in cli("inspect", edges, "--encoding", "cp850").out
    options = ["--tosses", tosses, "--column", "side", "--heads", "så", "--encoding", "cp850"]
    assert [cli("simulate", network, *options).code for network in (edges, "complete:3")] == [0, 0]


NAMES = ["Zoë", "Lund, Ada", "a b", "#1 fan", "Total", "R&D", "x"]
EDGES = st.lists(
    st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES), st.sampled_from([-2.5, -1, 1, 3])), min_size=1
)


def assert_same_network(network, graph):
    expected = nx.to_numpy_array(graph, network.labels)
    np.fill_diagonal(expected, 0)
    assert (len(network), network.directed) == (len(graph), graph.is_directed())
    np.testing.assert_array_equal(network.to_numpy(), expected)


@given(EDGES, st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))
def test_networkx_json_and_igraph_round_trips(tmp_path_factory, rows, graph_type):
    graph = graph_type()
    graph.add_weighted_edges_from(rows)
    for key in ("links", "edges"):
        assert_same_network(read_text(json.dumps(nx.node_link_data(graph, edges=key))), graph)
    assert_same_network(read_text(json.dumps(nx.cytoscape_data(graph))), graph)
    converted = igraph.Graph.TupleList(graph.edges(data="weight"), graph.is_directed(), weights=True)
    assert_same_network(Network(converted), graph)
    path = tmp_path_factory.getbasetemp() / "graph"
    for write in (converted.write_graphml, converted.write_gml):
        write(str(path))
        assert_same_network(read_network(path), graph)


@given(
    EDGES,
    st.sampled_from(",;\t"),
    st.booleans(),
    st.sampled_from([("source", "target"), ("follower", "followee")]),
)
@example([("#1 fan", "Lund, Ada", -2.5)], ",", False, ("source", "target"))
def test_pandas_edge_list_round_trip(rows, separator, index, headings):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(rows)
    frame = nx.to_pandas_edgelist(graph, *headings)
    assert_same_network(read_text(frame.to_csv(sep=separator, index=index), direction="listens"), graph)
    assert_same_network(Network(pd.DataFrame(frame), direction="listens"), graph)


def test_endpoints_after_other_columns_are_found_or_asked_for():
    pairs = {"who": list("abcdefg"), "other": list("bcdefga")}
    table = pd.DataFrame({"room": 182, "lesson": "3/27/97", **pairs})
    with pytest.raises(InputError, match="source='who', target='other'"):
        Network(table)
    named = table.rename(columns={"who": "send_col", "other": "receive_col"})
    assert sorted(Network(named).labels) == list("abcdefg")


def test_zero_under_a_heading_that_ends_in_tie_is_no_edge():
    table = pd.DataFrame({"ego": [1, 1, 2], "alter": [2, 3, 3], "advice_tie": [1, 0, 0]})
    assert len(Network(table).to_pandas()) == 1
