"""Tables, graphs, drawings and animations, read back with other libraries."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import doxa
from doxa import InputError, Network
from doxa.plot.style import create_figure


def test_a_table_has_a_row_for_each_element_and_keeps_text_as_text(run, tmp_path):
    doxa.export(run, tmp_path / "final.csv")
    table = pd.read_csv(tmp_path / "final.csv")
    assert_allclose(table["mean_belief"], run["mean_belief"].values.ravel())
    assert table[["replica", "agent", "side", "partisan"]].iloc[5].tolist() == [1, "'=A1", "'+x", False]
    assert not table.filter(regex="state_|tie_").size
    paths = doxa.to_table(run.isel(followed=[4, 0]), "path").set_index(["replica", "time", "agent"])
    assert paths.loc[(2, 3, "=A1"), ["path", "side"]].tolist() == [run["path"][2, 3, 0], "+x"]
    assert len(doxa.to_table(run.sel(replica=1), "belief")) == 5 * 21


@pytest.mark.parametrize("name", ["run.gexf", "run.graphml"])
def test_a_graph_has_the_edges_and_the_beliefs(run, network, name, tmp_path):
    doxa.export(run, tmp_path / name, replica=2)
    graph = (nx.read_gexf if "gexf" in name else nx.read_graphml)(tmp_path / name)
    assert list(graph) == ["=A1", "b<&>", "c\\x01", "d", "e"]
    assert np.array_equal(nx.to_numpy_array(graph), network.to_numpy())
    node = graph.nodes["d"]
    assert (node["mean_belief"], node["belief_0.6"]) == (run["mean_belief"][2, 3], run["belief"][2, 3, 12])
    assert (node["side"], node["attribute_label"], node["partisan"]) == ("y", 3, False)
    assert np.array_equal(doxa.read_network(tmp_path / name).to_numpy(), network.to_numpy())


def test_other_models_need_their_network(tmp_path):
    network = Network(nx.DiGraph([(0, 1), (1, 2)]))
    run = doxa.classic.degroot(network, [0, 0.5, 1], steps=2, every=1)
    for write, name in (doxa.export, "a.graphml"), (doxa.animate, "a.gif"):
        with pytest.raises(InputError, match="network is required"):
            write(run, tmp_path / name)
    doxa.export(run.isel(agent=[2, 1, 0]), tmp_path / "a.graphml", network=network)
    graph = nx.read_graphml(tmp_path / "a.graphml")
    assert (sorted(graph.edges), graph.nodes["2"]["opinion"]) == ([("0", "1"), ("1", "2")], 1)


def test_an_animation_has_a_frame_for_each_time(run, tmp_path):
    doxa.animate(run, tmp_path / "run.gif", frames=3, frame_rate=5)
    with Image.open(tmp_path / "run.gif") as image:
        assert (image.n_frames, image.info["duration"]) == (3, 200)
        first = np.array(image.convert("RGB"))
        image.seek(2)
        assert (np.array(image.convert("RGB")) != first)[60:].any()  # below the caption


def test_the_command_exports_results_and_points_of_a_study(cli, run, network, tmp_path):
    doxa.save(run, tmp_path / "run.nc")
    assert (
        cli("export", tmp_path / "run.nc", tmp_path / "a.csv", "--variable", "path", "--replica", 1).code == 0
    )
    assert_allclose(pd.read_csv(tmp_path / "a.csv")["path"], run["path"][1].values.ravel())
    doxa.sweep(
        {"model": "simulate", "fixed": {"network": network}, "vary": {"steps": [2, 4]}}, tmp_path / "out"
    )
    assert (
        cli("export", tmp_path / "out", tmp_path / "b.csv", "--at", "steps=4", "--variable", "path").code == 0
    )
    assert pd.read_csv(tmp_path / "b.csv")["time"].max() == 4
    for arguments in (
        ["a.xlsx"],
        ["a.csv", "--variable", "paths"],
        ["a.gexf", "--replica", 7],
        ["a.csv", "--at", "x=1"],
    ):
        assert cli("export", tmp_path / "run.nc", tmp_path / arguments[0], *arguments[1:]).code == 2


def test_a_drawing_colours_communities_attributes_or_numbers(cli, tmp_path):
    network = Network.stochastic_block(45, [20, 15, 10], 0.9, 0.05, opponents=1, seed=1)

    def draw(*arguments):
        return doxa.plot.network_communities(network, *arguments, ax=create_figure().subplots())

    assert np.array_equal(*(draw(by).collections[-1].get_facecolors() for by in (None, "block")))
    assert [text.get_text() for text in draw("block").get_legend().texts][2:] == [
        "0 (20)",
        "1 (15)",
        "2 (10)",
    ]
    assert_allclose(draw(network.degree).collections[-1].get_array(), network.degree)
    assert cli("inspect", "two-camps:6", "--plot", tmp_path / "a.png", "--colour-by", "camp").code == 0
