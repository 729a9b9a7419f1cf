import networkx as nx
import numpy as np
import pytest
import xarray as xr

import doxa
from doxa import InputError, Network, classic, summarise
from doxa.classic import ensemble
from doxa.plot.classic import opinion_paths
from doxa.plot.style import create_figure

NETWORK = Network.barabasi_albert(40, 2, seed=1)
parametrize_models = pytest.mark.parametrize("model", classic.MODELS.values(), ids=classic.MODELS)


@parametrize_models
def test_replica_depends_only_on_the_seed_and_its_index(model, monkeypatch):
    whole = model(NETWORK, steps=21, replicas=35, seed=5, threads=1, times=[0, 7, 21])
    monkeypatch.setattr(ensemble, "_NANOSECONDS_PER_CALL", 4000)
    monkeypatch.setattr(ensemble, "_MIN_NANOSECONDS_PER_THREAD", 1)
    split = model(NETWORK, steps=21, replicas=35, seed=5, threads=2, every=1)
    xr.testing.assert_identical(split.sel(time=[0, 7, 21]), whole)
    alone = model(NETWORK, steps=7, first_replica=9, seed=5)
    np.testing.assert_array_equal(alone["opinion"].sel(replica=9), whole["path"].sel(replica=9, time=7))
    assert not np.array_equal(whole["path"][0], whole["path"][1])


@parametrize_models
def test_zealots_and_agents_without_edges_keep_their_opinions_and_results_save(model, tmp_path):
    graph = nx.DiGraph(["ab", "ba", "bc", "ad"])
    nx.set_node_attributes(graph, "left", "party")
    run = model(graph, {"a": 0, "b": 0, "c": 1, "d": 0}, zealots={"a": 1}, steps=30, every=10)
    assert (run["path"].sel(agent=["a", "c", "d"]) == [1, 1, 0]).all() and (run["party"] == "left").all()
    doxa.save(run, tmp_path / "run.nc")
    xr.testing.assert_equal(doxa.load(tmp_path / "run.nc"), run)
    assert opinion_paths(run, ax=create_figure().subplots()).get_xlabel() == "Step"


@parametrize_models
def test_a_huge_complete_network_needs_no_matrix(model):
    assert 0.49 < model(Network.complete(100_000), 0.5, steps=2, seed=1)["opinion"].mean() < 0.51


def test_drawn_seed_is_recorded_and_a_run_can_continue_from_a_result():
    run = classic.degroot(NETWORK, steps=5, replicas=3)
    longer = classic.degroot(NETWORK, steps=9, replicas=3, seed=run.attrs["seed"])
    xr.testing.assert_equal(classic.degroot(NETWORK, run["opinion"], steps=4), longer)


def test_progress_can_stop_a_long_run():
    def interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        classic.degroot(NETWORK, steps=10**12, progress=interrupt)


def test_summary_excludes_zealots():
    summary = summarise(classic.voter(NETWORK, 0, zealots={0: 1}, steps=0, replicas=5))
    assert summary.loc[["mean_opinion", "consensus_reached"], "value"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("degroot", {"network": Network.triad("G2")}, r"network.allies\(\)"),
        ("degroot", {"step": 5}, "Did you mean 'steps'"),
        ("degroot", {"opinions": [1, 2]}, "2 entries for 40"),
        ("degroot", {"opinions": np.nan}, "finite"),
        ("degroot", {"zealots": [3]}, "must map"),
        ("degroot", {"replicas": 10**12}, "memory"),
        ("friedkin_johnsen", {"stubbornness": 2}, "stubbornness must be .* from 0 to 1"),
        ("hegselmann_krause", {"confidence": -1}, "confidence must be .* at least 0"),
        ("voter", {"opinions": -1}, "0 or 1"),
        ("voter", {"zealots": {0: 0.5}}, "0 or 1"),
    ],
)
def test_invalid_input_names_its_cause(model, options, message):
    with pytest.raises(InputError, match=message):
        classic.MODELS[model](**{"network": NETWORK, **options})


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("agents", "density"), [(3, 0.7), (43, 0.1), (43, 0.6), (160, 1), (1101, 0.003)])
def test_averaging_equals_a_matrix_product_with_the_same_bits_for_any_replicas(agents, density, weighted):
    rng = np.random.default_rng(1)
    matrix = (rng.random((agents, agents)) < density) * 1.0
    matrix[:2], matrix[2] = 1, 0  # two full rows and one empty row
    matrix *= rng.normal(size=matrix.shape) if weighted else 1
    np.fill_diagonal(matrix, 0)
    start, share = rng.random((19, agents)), rng.random(agents)
    sizes = abs(matrix).sum(axis=1, keepdims=True)
    mixing = np.where(sizes, matrix / np.maximum(sizes, 1e-9), np.eye(agents))
    for model, name in (classic.friedkin_johnsen, "stubbornness"), (classic.altafini, "inertia"):
        expected = start
        for _ in range(5):
            expected = share * (expected if name == "inertia" else start) + (1 - share) * (
                expected @ mixing.T
            )
        many = model(matrix, start, steps=5, **{name: share})["opinion"].values
        np.testing.assert_allclose(many, expected, rtol=0, atol=1e-14)
        paused = model(matrix, start[-1], steps=5, times=[1, 3], **{name: share})
        np.testing.assert_array_equal(paused["opinion"][0], many[-1])


def test_opinions_from_a_result_follow_their_labels():
    start = classic.degroot(NETWORK, steps=0, replicas=40, seed=1)["opinion"]
    shuffled = start.sortby(start[0]).T
    for opinions, expected in (shuffled, start.values), (shuffled[:, 3], start.values[3:4]):
        np.testing.assert_array_equal(classic.degroot(NETWORK, opinions, steps=0)["opinion"], expected)


@parametrize_models
def test_arguments_are_neither_modified_nor_shared_with_the_result(model):
    opinions = np.linspace(0, 1, 40)
    for argument in opinions, opinions[None]:
        run = model(NETWORK, argument, zealots={1: 1}, steps=3, seed=1)
        assert not np.shares_memory(run["opinion"].values, opinions)
        np.testing.assert_array_equal(opinions, np.linspace(0, 1, 40))


def test_batches_that_reach_a_fixed_point_early_fill_their_paths_and_complete_the_progress(monkeypatch):
    monkeypatch.setattr(ensemble, "_NANOSECONDS_PER_CALL", 64_000)  # ten steps of 16 replicas
    reports = []
    run = classic.voter(NETWORK, steps=10**9, replicas=50, times=[20, 10**9], seed=1, progress=reports.append)
    np.testing.assert_array_equal(run["path"].sel(time=10**9), run["opinion"])
    np.testing.assert_array_equal(
        run["path"].sel(time=20), classic.voter(NETWORK, steps=20, replicas=50, seed=1)["opinion"]
    )
    assert reports == sorted(reports) and reports[-1] == 1
    assert any(0.2 < fraction < 0.8 for fraction in reports)
