"""The text and HTML forms of results."""

import networkx as nx
import pytest

import doxa

LABEL = "<script>$x$</script>"
COIN = doxa.Coin(0.6)


def test_html_output_escapes_labels():
    star = nx.relabel_nodes(nx.star_graph(4), {0: LABEL})
    for result in doxa.exposure(star), doxa.worst_placement(star, 1, seed=1):
        page = result._repr_html_()
        assert "<script" not in page and "&lt;script&gt;$x$" in page and "mathjax_ignore" in page
        assert LABEL in repr(result)


def test_a_stability_result_shows_all_its_numbers():
    society = doxa.Society(doxa.Network.complete(100), partisans=dict.fromkeys(range(70), 0.3))
    result = doxa.stability(society, COIN)
    for text in repr(result), result._repr_html_():
        assert "the partisans win" in text and "0.70707" in text and "for 0.6 against 0.3" in text


def test_components_with_different_false_biases_are_named():
    society = doxa.Society(nx.Graph([(0, 1), (2, 3)]), partisans={0: 0.4, 2: 0.7})
    sentence = doxa.stability(society, COIN).sentence
    assert "both persuadable agents will become certain that the bias is 0.4 or 0.7" in sentence


@pytest.mark.parametrize("other", [None, doxa.Race({"A": 0.5, "B": 0.5}, 1).shares.to_frame().to_xarray()])
def test_only_runs_are_summarised(other):
    with pytest.raises(doxa.InputError, match="whole result"):
        doxa.summarise(other)
