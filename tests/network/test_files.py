import gzip
import io
import json
from xml.etree.ElementTree import fromstring, tostring

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.io import mmwrite

from doxa import InputError, Network, read_network

TRIAD = [[0, 1.5, -1], [1.5, 0, 2], [-1, 2, 0]]

MIXED_GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="r" for="edge" attr.name="relation" attr.type="string"><default>ally</default></key>
<graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
<edge source="a" target="b"><data key="r">enemy</data></edge><edge source="b" target="c" directed="true"/>
</graph></graphml>"""
MIXED_GEXF = """<gexf xmlns="http://www.gexf.net/1.3"><graph defaultedgetype="directed">
<nodes><node id="a"/><node id="b"/><node id="c"/></nodes>
<edges><edge source="a" target="b" type="undirected" weight="-1"/><edge source="b" target="c"/></edges>
</graph></gexf>"""

DYNAMIC_GEXF = """<gexf><graph><nodes><node id="a"/><node id="b"/></nodes><edges><edge source="a" target="b">
<attvalue for="weight" value="2" start="1"/><attvalue for="weight" value="-3" start="2"/>
</edge></edges></graph></gexf>"""
YED_GRAPHML = """<graphml xmlns:y="http://www.yworks.com/xml/graphml">
<key id="d" for="node" yfiles.type="nodegraphics"/><graph edgedefault="directed">
<node id="n0"><data key="d"><y:ShapeNode><y:Fill/>
<y:NodeLabel>Ann<y:LabelModel><y:SmartNodeLabelModel/></y:LabelModel>
</y:NodeLabel></y:ShapeNode></data></node>
<node id="n1"><data key="d"><y:ShapeNode><y:NodeLabel>Bo</y:NodeLabel></y:ShapeNode></data></node>
</graph></graphml>"""


def read_text(text, **options):
    return read_network(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


FORMS = {
    "plain": "1 2 1.5\n1 3 -1\n2 3 2\n",
    "gzip": gzip.compress(b"1 2 1.5\n1 3 -1\n2 3 2\n"),
    "both ways": "1 2 1.5\n2 1 1.5\n3 1 -1\n1 3 -1\n2 3 2\n3 2 2\n",
    "konect": "% sym signed\n% 3 3 3\n1 2\t1.5\t99\n2 1\t1.5\t99\n1 3\t-1\t99\n2 3\t2\t99\n",
    "snap": "# Undirected graph: x\n# FromNodeId\tToNodeId\tSign\n1\t2\t1.5\n1\t3\t-1\n2\t3\t2\n",
    "gephi": "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,1.5\n"
    "1,3,Undirected,1,,-1\n2,3,Undirected,2,,2",
    "reordered": "Weight;To;From\n1,5;2;1\n-1;3;1\n2;3;2\n",
    "pandas": ",source,target,weight\n0,1.0,2.0,1.5\n1,1.0,3.0,-1\n2,2.0,3.0,2\n",
    "sign apart": "a,b,weight,relation\n1,2,1.5,ally\n1,3,1,Foe\n2,3,2,ally\n",
    "numpy": "1.0e+00 2.0e+00 1.5e+00\n1.0e+00 3.0e+00 -1.0e+00\n2.0e+00 3.0e+00 2.0e+00\n",
    "networkx": "1 2 {'weight': 1.5}\n1 3 {'x': 'y z', 'weight': -1}\n2 3 {'weight': 2}\n",
    "networkx with commas": "1,2,{'weight': 1.5}\n1,3,{'weight': np.int64(-1)}\n2,3,{'weight': 2}\n",
    "networkx with signs": "1\t2\t{'weight': 1.5}\n1\t3\t{'sign': '-'}\n2\t3\t{'sign': '+', 'weight': 2}\n",
    "JSON cells": 'from to data\n1 2 {"weight": 1.5}\n1 3 {"weight":-1}\n2 3 {"weight": 2}\n',
    "a dict beside the weight": "from,to,weight,more\n1,2,1.5,{}\n1,3,-1,{}\n2,3,2,{}\n",
    "row numbers without a header": "0,x,y,1.5\n1,x,z,-1\n2,y,z,2\n",
    "R's sparse summary": "i,j,x\n1,2,1.5\n1,3,-1\n2,3,2\n",
    "matrix with ids beside": "7,0,1.5,-1\n8,1.5,0,2\n9,-1,2,0\n",
    "matrix": "0,1.5,-1\n1.5,0,2\n-1,2,0\n",
    "matrix with headings": "x,y,z\n0,1.5,-1\n1.5,0,2\n-1,2,0\n",
    "matrix with numbers on top": "1,2,3\n0,1.5,-1\n1.5,0,2\n-1,2,0\n",
    "matrix with both, shuffled": ",Z,x,y\nx,-1,,1.5\ny,2,1.5,\nz,,-1,2\n",
    "matrix with ids": "id,3,1,2\n3,0,-1,2\n1,-1,0,1.5\n2,2,1.5,0\n",
    "matrix from R": '"V1" "V2" "V3"\n"1" 0 1.5 -1\n"2" 1.5 0 2\n"3" -1 2 0\n',
    "R's numbered columns": '"","V1","V2","V3"\n"1",1,2,1.5\n"2",1,3,-1\n"3",2,3,2\n',
    "pandas' numbered columns": "0,1,2\nx,y,1.5\nx,z,-1\ny,z,2\n",
    "numbered ties": "id,giver,taker,Weight (points)\n1,x,y,1.5\n2,x,z,-1\n3,y,z,2\n",
    "dyads": "dyad,year,ccode1,ccode2,tone\n7,1900,2,20,1.5\n8,1900,2,200,-1\n9,1900,20,200,2\n",
    "time first": "1385982020 1 2 1.5\n1385982020 1 3 -1\n1385982040 2 3 2\n",
    "counts and sentiment": "from,to,count,sentiment\n1,2,1.5,0.3\n1,3,1,-0.8\n2,3,2,0.1\n",
    "details above": "Source: survey\nYear: 2024\nfrom,to,weight\n1,2,1.5\n1,3,-1\n2,3,2\n",
    "number of agents first": "30\n1 2 1.5\n1 3 -1\n2 3 2\n",
    "markdown": "| Von | Nach | Gewicht |\n|---|---|--:|\n| x | y | 1.5 |\n| x | z | -1 |\n| y | z | 2 |\n",
    "triangle": ",x,y,z\nx,,,\ny,1.5,,\nz,-1,2,\n",
    "matrix with R's names": '"","X10","X20","A.B"\n"10",0,1.5,-1\n"20",1.5,0,2\n"A B",-1,2,0\n',
    "market": "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 1 1.5\n3 1 -1\n3 2 2\n",
    "pajek": '*vertices 3\n1 "x y"\n2 b\n3 c\n*Arcs\n*Edges\n1 2 1.5 c Red\n1 3 -1\n2 3 2\n*Partition p\n1',
    "pajek matrix": "% c\n*Vertices 3\n*Matrix\n0 1.5 -1\n1.5 0 2\n-1 2 0\n",
    "gml": "graph [ node [id 2] node [id 1 graphics [x 1]] node [id 3] edge [source 1 target 2 value 1.5]\n"
    "edge [source 1 target 3 value -1] edge [source 2 target 3 value 1] edge [source 2 target 3 value 1] ]",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_triad(form):
    network = read_text(FORMS[form])
    assert (network.to_numpy().tolist(), network.directed) == (TRIAD, False)


WRITERS = {
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "pajek": nx.write_pajek,
}


@pytest.mark.parametrize("kind", WRITERS)
@given(st.lists(st.tuples(*[st.sampled_from(["Zoë", "a b", "<&>", "7"])] * 2, st.floats(-9, 9)), min_size=1))
def test_what_networkx_writes_reads_back(kind, rows):
    for graph in (nx.Graph(), nx.DiGraph()):
        graph.add_node("alone")
        graph.add_weighted_edges_from(rows)
        WRITERS[kind](graph, file := io.BytesIO())
        network, expected = read_text(file.getvalue()), nx.to_numpy_array(graph)
        np.fill_diagonal(expected, 0)
        assert (network.labels.tolist(), network.directed) == (list(graph), graph.is_directed())
        np.testing.assert_array_equal(network.to_numpy(), expected)


@pytest.mark.parametrize("agents", [2, 3, 4, 5, 9])
@pytest.mark.parametrize("name", ["m.csv", "m.xlsx"])
def test_matrices_as_pandas_and_scipy_save_them(tmp_path, agents, name):
    matrix = np.random.default_rng(agents).integers(1, 4, (agents, agents)) * (1 - np.eye(agents, dtype=int))
    frame = nx.to_pandas_adjacency(Network(matrix, labels="abcdefghi"[:agents]).to_networkx())
    save = frame.to_csv if name == "m.csv" else frame.to_excel
    for index, header in [(True, True), (False, True), (False, False)]:
        save(tmp_path / name, index=index, header=header)
        np.testing.assert_array_equal(read_network(tmp_path / name).to_numpy(), matrix)
    mmwrite(tmp_path / "m.mtx", matrix)
    np.testing.assert_array_equal(read_network(tmp_path / "m.mtx").to_numpy(), matrix)


@pytest.mark.parametrize("agents", [4, 5, 12])
@pytest.mark.parametrize("diagonal", [0, 1])
def test_a_symmetric_matrix_of_distinct_weights_keeps_its_first_agent(agents, diagonal):
    weights = np.triu(np.random.default_rng(0).permutation(agents**2).reshape(agents, -1) + 2.0, 1)
    for matrix in (weights + weights.T, (weights + weights.T) / 7):
        np.savetxt(file := io.BytesIO(), matrix + diagonal * np.eye(agents), "%.17g")
        np.testing.assert_array_equal(read_text(file.getvalue()).to_numpy(), matrix)


@pytest.mark.parametrize("style", ["%d", "%.18e"])
@pytest.mark.parametrize(
    "rows",
    [
        [(1, 2, 1), (2, 3, -1), (3, 4, 1)],
        [(1, 2, 3), (2, 3, 4), (3, 4, 5)],
        [(1, 2, 3), (2, 3, 1), (3, 1, 2)],
        [(1, 2, 3), (2, 3, 4), (3, 4, 1), (4, 1, 2)],
        [(1, leaf, (-1) ** leaf) for leaf in range(2, 9)],
        [(leaf, 0, leaf % 3 + 1) for leaf in range(1, 9)],
    ],
)
def test_small_lists_whose_weights_look_like_ids(rows, style):
    np.savetxt(file := io.BytesIO(), rows, style)
    expected = [(one, other, {"weight": weight}) for one, other, weight in rows]
    assert nx.utils.edges_equal(read_text(file.getvalue()).to_networkx().edges(data=True), expected)


def test_attributes_that_play_no_part_are_noted_and_may_be_missing():
    with pytest.raises(InputError, match="weight='affinity'"):
        Network(nx.Graph([("a", "b", {"affinity": -2})]))
    graph = nx.Graph([("a", "b", {"affinity": 2})])
    nx.set_node_attributes(graph, {"a": 30, "b": 41}, "age")
    nx.write_graphml(graph, file := io.BytesIO())
    network = read_text(file.getvalue().replace(b">41<", b">NA<"))
    assert "Not used: edge attribute 'affinity'." in network.notes
    assert network.attributes["age"].dropna().to_dict() == {"a": 30}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("10 9\n9 -3\n", [-3, 9, 10]),
        ("0 1\n1 2\n", [0, 1, 2]),
        ("b a\nc 1\na c\n", ["b", "a", "c", "1"]),
        ("from,to\nb,a\nalone,\n", ["b", "a", "alone"]),
        ("user1,user2\nuser3,user4\n", ["user1", "user2", "user3", "user4"]),
        ("to_user,from_user\nb,a\n", ["a", "b"]),
        ("p,q\nq,r\ntotal,p2\n", ["p", "q", "r", "total", "p2"]),
        ("from,to\ngraph [1],a\n*NSYNC,b\n", ["graph [1]", "a", "*NSYNC", "b"]),
        ("a,b\nb,c\n", ["a", "b", "c"]),
        ("a,b\nc,d\nd,e\n", ["a", "b", "c", "d", "e"]),
        ("Person,Friend\nAnn,Bo\nCy,Di\n", ["Ann", "Bo", "Cy", "Di"]),
        ("V1,V2\nAnn,Bo\nBo,Cy\n", ["Ann", "Bo", "Cy"]),
        ("Country1,Country2,Relation\nUS,UK,ally\nUS,Iran,enemy\n", ["US", "UK", "Iran"]),
        ("Ann,Bo,ally\nCy,Di,foe\n", ["Ann", "Bo", "Cy", "Di"]),
        ("from,to\nNA,Asia\nAsia,null\n", ["NA", "Asia", "null"]),
        ("from,to\n1,2\n3,NA\n", [1, 2, 3]),
        ("5 4\n1 2 1\n1 3 -1\n2 3 1\n4 3 1\n", [1, 2, 3, 4]),
        ("4 5\n1 2\n1 3\n2 3\n4 3\n4 1\n", [1, 2, 3, 4]),
        ('graph [ node [id 0 name "Ann"] node [id 1 name "Bo"] ]', ["Ann", "Bo"]),
        ("host,guest\n1,2\n", [1, 2]),
        ("who,whom\nAnn,Bo\n", ["Ann", "Bo"]),
        ("Ann,Bo\nCy,Di\nEd,Flo\n", ["Ann", "Bo", "Cy", "Di", "Ed", "Flo"]),
        ("u,v\nv,w\nw,u\n", ["u", "v", "w"]),
        ("0,1,2\nAnn,Bo,1\nBo,Cy,2\n", ["Ann", "Bo", "Cy"]),
        (",source,target\n0,1,2\n1,2,3\n2,3,4\n3,4,1\n", [1, 2, 3, 4]),
        ("".join(f"{index},{index + 20},{index + 21},-1\n" for index in range(12)), list(range(20, 33))),
        (
            "".join(f"{index} {index + 1} {index % 3 + 1} {10 * index}\n" for index in range(12)),
            list(range(13)),
        ),
        ("0 1 2 3\n1 0 5 0\n2 5 0 1\n3 0 1 0\n", [1, 2, 3]),
        ("0 9 4 7\n9 0 5 0\n4 0 0 1\n7 0 1 0\n", [4, 7, 9]),
        (YED_GRAPHML, ["Ann", "Bo"]),
        ("who,whom,much\nx,y,2\n", ["x", "y"]),
        ("1 2\n2 3\n#\n3 4\n", [1, 2, 3, 4]),
        ("(a),b\n(c),b\n", ["(a)", "b", "(c)"]),
        ("(0, 0)\t(0, 1)\n(0, 1)\t(1, 1)\n", ["(0, 0)", "(0, 1)", "(1, 1)"]),
        ("07 7\n7 8\n", ["07", "7", "8"]),
        ("1e+05 3\n3 100000\n3 4\n", [3, 4, 100000]),
        ("1234567890123456789 1234567890123456788\n", [1234567890123456788, 1234567890123456789]),
        ("% bip unweighted\n1 1\n2 1\n", ["left 1", "right 1", "left 2"]),
        ('graph [ node [id 5 label "x"] node [id 4 label "x"] ]', [4, 5]),
    ],
)
def test_labels(text, labels):
    assert read_text(text).labels.tolist() == labels


@pytest.mark.parametrize(
    ("text", "options", "matrix"),
    [
        ("% asym\n1 2\n", {}, [[0, 1], [0, 0]]),
        ("% asym\n1 2\n", {"direction": "influences"}, [[0, 0], [1, 0]]),
        ("1 2 1407470400\n", {}, [[0, 1], [1, 0]]),
        ("1 2 20240131\n", {}, [[0, 1], [1, 0]]),
        ("source,target,year\n1,2,1999\n", {}, [[0, 1], [1, 0]]),
        ("source,target,mood\n1,2,-3\n", {}, [[0, -3], [-3, 0]]),
        ("x,p,q,n\nz,1,2,5\n", {"source": "P", "target": 3, "weight": "n"}, [[0, 5], [5, 0]]),
        ("source,target,lat,lon\n1,2,51.5,-0.1\n", {}, [[0, 1], [1, 0]]),
        ("source,target,weight,note\n1,2,,-\n", {}, [[0, 1], [1, 0]]),
        ("x,likes,y\nx,dislikes,z\n", {}, [[0, 1, -1], [1, 0, 0], [-1, 0, 0]]),
        ("1 2 2\n2\n", {"layout": "list"}, [[0, 2], [2, 0]]),
        ("from,to,friend\na,b,yes\na,c,no\n", {}, [[0, 1, 0], [1, 0, 0], [0, 0, 0]]),
        ("from,to,tie\na,b,1\na,c,0\n", {}, [[0, 1, 0], [1, 0, 0], [0, 0, 0]]),
        (",A,B,C\nA,,+,-\nB,+,,\nC,-,,\n", {}, [[0, 1, -1], [1, 0, 0], [-1, 0, 0]]),
        (",A,B,C\nA,X,2,-\nB,2,X,-\nC,-,-,X\n", {}, [[0, 2, 0], [2, 0, 0], [0, 0, 0]]),
        (";a;b\na;FALSCH;WAHR\nb;FALSCH;FALSCH\n", {}, [[0, 1], [0, 0]]),
        ("a \u2192 b\n", {}, [[0, 1], [0, 0]]),
        ("a -> b\n", {}, [[0, 1], [0, 0]]),
        (",a,b\na,FALSE,TRUE\nb,FALSE,FALSE\n", {}, [[0, 1], [0, 0]]),
        (MIXED_GRAPHML, {}, [[0, -1, 0], [-1, 0, 1], [0, 0, 0]]),
        (tostring(fromstring(MIXED_GRAPHML)), {}, [[0, -1, 0], [-1, 0, 1], [0, 0, 0]]),  # with prefixes
        (MIXED_GEXF, {}, [[0, -1, 0], [-1, 0, 1], [0, 0, 0]]),
        ("*Vertices 3\n*Arcslist\n1 2 -3\n*Edges\n2 3\n", {}, [[0, 1, -1], [0, 0, 1], [0, 1, 0]]),
        ("source,target,type\n1,2,Directed\n2,3,Undirected\n", {}, [[0, 1, 0], [0, 0, 1], [0, 1, 0]]),
    ],
)
def test_directions_and_weights(text, options, matrix):
    assert read_text(text, **options).to_numpy().tolist() == matrix


@pytest.mark.parametrize(
    "names", [range(10), [f"pupil{index}" for index in range(10)]], ids=["numbers", "names"]
)
@pytest.mark.parametrize("graph", [nx.petersen_graph(), nx.cycle_graph(10), nx.wheel_graph(10)], ids=str)
def test_rows_of_neighbours_are_never_taken_for_ties(graph, names):
    graph = nx.relabel_nodes(graph, dict(enumerate(names)))
    rows = [[str(name) for name in (agent, *graph[agent])] for agent in graph]
    unmarked = "".join(f"{' '.join(row)}\n" for row in rows)
    with pytest.raises(InputError, match="layout='neighbours'"):
        read_text(unmarked)
    nx.write_adjlist(graph, file := io.BytesIO())
    colons = "".join(f"{row[0]}: {', '.join(row[1:])}\n" for row in rows)
    for network in [read_text(unmarked, layout="neighbours"), read_text(file.getvalue()), read_text(colons)]:
        assert nx.utils.edges_equal(network.to_networkx().edges, graph.edges)


def test_neighbours_with_a_hub_and_many_lone_rows():
    nx.write_adjlist(nx.star_graph(30_000), file := io.BytesIO())
    network = read_text(file.getvalue())
    assert (len(network), network.degree[0], network.degree[1:].max()) == (30_001, 30_000, 1)


def test_lgl_is_known_by_its_name(tmp_path):
    (tmp_path / "ties.lgl").write_text("# a\nb 2\nc 1\n# b\nc -1\n")
    with pytest.raises(InputError, match="as LGL"):
        read_network(tmp_path / "ties.lgl")


def test_nominations_under_a_header():
    text = "Pupil,Friend 1,Friend 2\nAnn,Bo,Cy\nBo,Ann,Cy\nCy,,\n"
    with pytest.raises(InputError, match="layout='neighbours'"):
        read_text(text)
    assert read_text(text, layout="neighbours").to_numpy().tolist() == [[0, 1, 1], [1, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("other", ["ann", "Ann.", "\u00c1nn", "A nn"])
def test_labels_that_are_nearly_the_same_get_a_note(other):
    assert f"'Ann' and {other!r} are different" in " ".join(read_text(f"from,to\nAnn,Bo\n{other},Bo\n").notes)
    assert "different" not in " ".join(read_text("from,to\nA+,A-\n1.5,15\n").notes)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("gml", {"source": "a"}),
        ("gml", {"header": True}),
        ("pajek", {"weight": "w"}),
        ("market", {"layout": "list"}),
        ("plain", {"sheet": "Ties"}),
        ("matrix", {"layout": "matrix", "weight": 3}),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(form, options):
    with pytest.raises(InputError, match="Leave"):
        read_text(FORMS[form], **options)


def test_attributes_in_graphml_and_gexf_keep_their_types():
    graph = nx.Graph([("a", "b")])
    nx.set_node_attributes(graph, {"a": {"age": 30, "left": True}, "b": {"age": 41, "left": False}})
    for write in (nx.write_graphml, nx.write_gexf):
        write(graph, file := io.BytesIO())
        assert read_text(file.getvalue()).attributes.to_dict("list") == {
            "age": [30, 41],
            "left": [True, False],
        }


def test_attributes_from_a_second_table():
    network = read_text(
        "1 2\n2 3\n", attributes=io.BytesIO(b"Id,party,age\n3,left,30\n1,right,41\n2,left,52\n9,x,1\n")
    )
    assert network.attributes.to_dict("list") == {"party": ["right", "left", "left"], "age": [41, 52, 30]}
    by_name = read_text("Bo Ann 1\n", attributes=io.BytesIO(b"id,name,age\n1,Ann,30\n2,Bo,41\n"))
    assert by_name.attributes["age"].to_dict() == {"Bo": 41, "Ann": 30}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\na,b,1\nb,c,\n", "line 3, column 'weight': a blank is no weight"),
        ("a b 1\nb c high\nc d 2\n", "line 2, column 3: 'high'"),
        ("target,weight\na,1\n", "needs two columns of agents"),
        ("source,target\n", "no rows"),
        ("host,guest\nx,y\ny,z\nz,x\nx,w\nw,y\n", "'host' and 'guest' could be headings"),
        pytest.param(f"{'1,' * 19_000}\n" * 3, "past the limit of 1,000", id="wide"),
        ("0,1,0,1,0,1\n" * 4, "not a square matrix"),
        (",fair,ball,club\na,1,0,1\nb,0,1,1\nc,1,1,0\nd,0,0,1\n", "not a square matrix"),
        ("Id,Label,party\n1,Ann,L\n2,Bo,R\n", "lists agents, not ties"),
        ("from,to,bond\na,b,unsure\nb,c,Enemy\nc,d,Friend\n", "line 2, column 'bond': 'unsure' is no sign"),
        ("from,to\n1.23457E+17,5\n", "rounded long ids"),
        ("0,1,2\n1,2,1\n2,3,-1\n3,4,1\n4,5,1\n5,1,1\n", "could be headings"),
        ("#write.py\n# GMT Sat\n# \n0 1\n1 {}\n1 0\n", "Multiline adjacency"),
        ("Ann Lee Bo Kim {}\nBo Kim Cy Young {}\n", "If labels have spaces"),
        ("Student,Friend\nAnn,Bo\nCy,Di\n", "could be headings"),
        ("0 1 3\n1 0 2\n2 1 3\n3 0 2\n", "adjacency list"),
        ('<!DOCTYPE g [<!ATTLIST node label CDATA "x">]><graphml/>', "attribute lists"),
        (DYNAMIC_GEXF, "changes over time"),
        ("# my data\nHost,Guest\nAnn,Bo\nBo,Cy\n", "could be headings"),
        ("Host,Guest,Feeling\nAnn,Bo,+\nAnn,Cy,-\n", "could be headings"),
        ("x,y\na,b\nb,c\n", "could be headings"),
        ("from,to\nAnn,Bo;Cy\nBo,Cy\n", "'Bo;Cy' names several agents"),
        ("a <- b\nb <- c\n", "no direction"),
        ("from,to,in,out\n1,2,5,-9\n2,3,-9,7\n", "weight='in'; weight='out'"),
        ("c x\np sp 3 2\na 1 2 5\na 1 3 5\n", "DIMACS"),
        ("DL\nN=2\nDATA:\n0 1\n1 0\n", "UCINET"),
        ('*Vertices 3\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "dislikes"\n1 3\n', "2 relations"),
        ('<graphml><graph><node id="a"/><edge source="a" target="b"/></graph></graphml>', "no node's id"),
        ("0 1 2\n1 2\n2\n", "adjacency list.*layout="),
        ("0 1 2 3 4\n1 2 3 4\n2 3 4\n3 4\n4\n", "adjacency list"),
        ("Ann,Bo,Cy\nBo,Cy\nCy,Di\n", "adjacency list"),
        ("1 Ann\n2 Bo\n3 Cy\n#\n1 2\n2 3\n", "as TGF"),
        ("1\r\n2\r\n#\r\n1 2 likes\r\n", "as TGF"),
        ("(1, 2)\n(2, 3)\n", "tuples"),
        ("(1, 2)", "tuples"),
        ("# ties\n('a', 'b', 0.5),\n('b', 'c', 1),\n", "tuples"),
        ("[(1, 2), (2, 3)]", "tuples"),
        ("[1, 2]\n[2, 3]\n", "tuples"),
        ("Host,Guest\nAnn,Bo\nBo,Cy\n", "could be headings"),
        ("host,guest\nAnn,Bo\n", "could be headings"),
        ("host,guest,where\nAnn,Bo,home\nBo,Cy,work\n", "could be headings"),
        ("*Vertices 2\n*Links\n1 2\n", "links is unknown"),
        ("<graphml><graph></graph><graph></graph></graphml>", "several graphs"),
        ("*Vertices 99999999999\n*Edges\n1 2\n", "limit"),
        ("*Vertices 2\n*Edges\n1 3\n", "Line 3"),
        ("%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 2 1\n", "limit"),
        ("%%MatrixMarket matrix array real general\n90000 90000\n1\n", "more than it can hold"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n", "Matrix Market"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "no node's id"),
        ("graph [ node [ id 1 ]", "cut short"),
        ('<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>', "entities"),
        ("<graphml><graph>", "not well formed"),
        ('{"nodes": [], "adjacency": []}', "Node-link JSON needs"),
    ],
)
def test_bad_files_get_one_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


TEXTS = [*(text for text in FORMS.values() if isinstance(text, str)), MIXED_GRAPHML, MIXED_GEXF]


@settings(max_examples=400)
@given(st.sampled_from(TEXTS), st.floats(0, 1), st.integers(0, 5), st.text(' \n",[]*019-.x', max_size=2))
def test_a_damaged_file_gives_a_network_or_an_input_error(text, position, cut, added):
    index = int(position * len(text))
    try:
        network = read_text(text[:index] + added + text[index + cut :])
    except InputError:
        return
    assert network.labels.is_unique and np.isfinite(network.adjacency.data).all()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("out.ucidata-gama", [16, 29, 29, False]),
        ("moreno_sampson_sampson.txt", [18, 97, 87, True]),
        ("soc-sign-bitcoinalpha.csv", [3783, 22650, 1536, True]),
        ("9_slashdot-small.txt", [13182, 30914, 5424, True]),
        ("H115.csv", [448, 10053, 21883, False]),
        ("Stranke94.net", [10, 18, 27, False]),
        ("Stranke94.mtx", [10, 18, 27, False]),
        ("polblogs.gml", [1490, 19021, 0, True]),
        ("polbooks.gexf", [105, 441, 0, False]),
    ],
)
def test_public_networks_need_no_options(data, cli, name, counts):
    facts = json.loads(cli("inspect", data / "networks" / name, "--json").out)
    assert [facts[key] for key in ("agents", "allies", "opponents", "directed")] == counts


def test_inspect_says_what_was_assumed_and_dropped(cli, tmp_path):
    (path := tmp_path / "ties.txt").write_text("a b 1\nb a -1\nb b 1\nb \x1b[31mc 2\nd e 0\n")
    words = cli("inspect", path).out
    for phrase in [
        "directions differ",
        "1 self-loop",
        "1 zero weight",
        "3 agents listen to nobody",
        r"\x1b[31mc",
    ]:
        assert phrase in words
    facts = json.loads(cli("inspect", path, "--undirected", "--largest-component", "--signs", "--json").out)
    assert (facts["agents"], facts["weights"]) == (2, [1, 1])
    outcome = cli("inspect", tmp_path / "none.csv")
    assert outcome.code == 2 and "There is no file" in outcome.err


@pytest.mark.parametrize("has_row_labels", [False, True])
def test_a_matrix_headed_id1_and_id2_is_no_edge_list(has_row_labels):
    labels = [f"id{index}" for index in range(1, 7)]
    matrix = np.roll(np.eye(6, dtype=int), 1, axis=1)
    network = read_text(pd.DataFrame(matrix, labels, labels).to_csv(index=has_row_labels))
    assert (network.labels.tolist(), network.to_numpy().tolist()) == (labels, matrix.tolist())


@pytest.mark.parametrize("blank", ["", "NA"])
def test_three_numbered_columns_of_nominations_need_no_option(blank):
    text = "id,friend1,friend2,friend3\n1,2,3,4\n2,1,_,_\n3,_,_,_\n4,3,2,_\n".replace("_", blank)
    assert read_text(text).to_numpy().tolist() == [[0, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0]]


def test_nominations_may_be_floats_beside_other_columns():
    text = "age,id,friend1,friend2,friend3\n9,1,2,3.0,4.0\n9,2,1,,\n8,3,4,,\n9,4,3,2.0,\n"
    network = read_text(text)
    assert network.to_numpy().tolist() == [[0, 1, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 0]]
    assert "Not used: column 'age'." in network.notes


@pytest.mark.parametrize("end", ["2", "2.5"])
def test_columns_of_times_before_the_endpoints_hold_no_agents(end):
    text = f"onset,terminus,tail,head\n1,{end},11,12\n3,4,12,13\n5,6,13,11\n"
    assert read_text(text).labels.tolist() == [11, 12, 13]
    assert read_text(text, time=1).count_ties() == (1, 0)


def test_a_list_of_all_pairs_needs_a_column_of_weights():
    pairs = [(ego, alter) for ego in range(1, 7) for alter in range(1, 7)]
    rows = [f"{ego},{alter},{int(alter == ego + 1)},{int(alter == 1)}" for ego, alter in pairs]
    text = "\n".join(["ego,alter,advice,reports", *rows])
    with pytest.raises(InputError, match=r"every pair.*weight='advice'.*weight='reports'"):
        read_text(text)
    assert read_text(text, weight="advice").count_ties() == (5, 0)


def test_an_undirected_self_loop_among_arcs_is_counted_once():
    assert "Dropped 1 self-loop." in read_text("*vertices 2\n*arcs\n1 2\n*edges\n2 2\n").notes
