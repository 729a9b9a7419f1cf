"""Studies with `Network` objects, a table of points and heat maps."""

import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import doxa
from doxa import InputError, Network
from doxa.experiments import replay, sweep
from doxa.experiments.networks import decode_network, encode_network
from doxa.experiments.parsing import read_study
from doxa.plot.style import create_figure

STUDY = {"model": "stability", "seed": 1, "fixed": {"network": "complete:11"}}
POINTS = pd.DataFrame({"partisans": [2, 5, 2], "learning_rate": [0.1, 0.25, 0.5]})


@pytest.mark.parametrize(
    "network",
    [
        Network.complete(4, opponents=1),
        Network(2 - 2 * np.eye(3), direction="listens"),
        Network(
            nx.DiGraph([((0, 1), "a"), ("a", 7)]), attributes={"age": [1.5, np.nan, 3], 5: ["x", "=y", "z"]}
        ),
    ],
)
def test_a_stored_network_is_the_same(network):
    stored = decode_network(encode_network(network))
    assert np.array_equal(stored.to_numpy(), network.to_numpy())
    assert (stored.labels.tolist(), stored.directed) == (network.labels.tolist(), network.directed)
    assert stored.attributes.to_json() == network.attributes.to_json()
    with pytest.raises(InputError, match="damaged"):
        decode_network(encode_network(network)[:-9])


def test_a_study_of_objects_continues_and_replays(tmp_path):
    networks = {"five": nx.complete_graph(5), "nine": Network.complete(9)}
    study = STUDY | {"fixed": {"partisans": 2}, "vary": {"network": networks}}
    assert sweep(study, tmp_path)["lambda_p"].to_series().to_dict() == pytest.approx(
        {"five": 0.5, "nine": 0.25}
    )
    assert replay(tmp_path, {"network": "nine"}).lambda_p == pytest.approx(0.25)
    with pytest.raises(InputError, match="content of five has changed"):
        sweep(study | {"vary": {"network": networks | {"five": nx.path_graph(5)}}}, tmp_path)
    rows = pd.DataFrame({"network": pd.Series([networks["nine"]] * 2), "partisans": [1, 2]})
    assert len(read_study({"model": "stability", "points": rows}).files.contents) == 1


def test_a_table_of_points_keeps_its_order_and_can_grow(tmp_path):
    sweep(STUDY | {"points": POINTS[:2]}, tmp_path)
    study = STUDY | {"points": POINTS, "heat_map": ["partisans", "learning_rate"]}
    outcome = doxa.experiments.run_study(study, tmp_path)
    expected = doxa.media.stability.kl_divergence(0.6, 0.3) + np.log1p(-POINTS.prod(axis=1) / 10)
    assert outcome.reused == 2
    np.testing.assert_allclose(outcome.results["growth_rate"], expected)
    assert replay(tmp_path, {"sample": 2}).growth_rate == pytest.approx(expected[2])
    ax = doxa.plot.study_heat_map(outcome.results, "growth_rate", *POINTS, ax=create_figure().subplots())
    cells = [[expected[0], np.nan], [np.nan, expected[1]], [expected[2], np.nan]]
    np.testing.assert_allclose(ax.collections[0].get_array().filled(np.nan), cells)
    with pytest.raises(InputError, match="row 1 of points"):
        sweep(STUDY | {"points": POINTS[::-1]}, tmp_path)


def test_every_form_of_the_table_gives_the_same_study(tmp_path):
    POINTS.to_csv(tmp_path / "a.csv", index=False)
    POINTS.to_csv(
        tmp_path / "b.csv", index=False, sep=";", decimal=",", header=["PARTISANS", "Learning Rate"]
    )
    forms = [POINTS.to_dict("records"), POINTS.to_dict("list"), tmp_path / "a.csv", str(tmp_path / "b.csv")]
    for points in forms:
        assert read_study(STUDY | {"points": points}).sample == POINTS.to_dict("list")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"points": [{"partisans": 1}, {"truth": 0.5}]}, "every row"),
        ({"points": {"partisans": [1, 2], "truth": [0.5]}}, "as many"),
        ({"points": POINTS[:0]}, "at least one row"),
        ({"points": 3}, "must be a table"),
        ({"points": {"partisan_count": [1]}}, "Did you mean"),
        ({"points": POINTS, "samples": 2, "sample": {"truth": [0.5]}}, "not both"),
        ({"points": POINTS, "heat_map": ["partisans", "truth"]}, "heat_map"),
    ],
)
def test_invalid_points_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        read_study(STUDY | keys)


@pytest.mark.slow
def test_the_salib_example_finds_the_variances_of_the_formula(tmp_path, monkeypatch):
    pytest.importorskip("SALib")
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "sensitivity.py")
    network, indices = example["study"]["fixed"]["network"], example["indices"]
    rates, shares, truths = np.linspace([0.05, 0.05, 0.55], [0.5, 0.5, 0.7], 41).T
    walk, lambda_p = network.to_numpy() / np.sqrt(np.outer(network.degree, network.degree)), []
    for share in shares:
        is_free = ~network.labels.isin(doxa.choose_partisans(network, 0.3, share=share, seed=1))
        lambda_p.append(1 - np.linalg.eigvalsh(walk[is_free][:, is_free])[-1])
    divergences = truths * np.log(truths / 0.3) + (1 - truths) * np.log((1 - truths) / 0.7)
    growth = np.log1p(-np.outer(rates, lambda_p))[..., None] + divergences
    expected = [growth.var(axis=axis).mean() / growth.var() for axis in range(3)]
    assert indices["ST"].tolist() == pytest.approx(expected, abs=0.05)
