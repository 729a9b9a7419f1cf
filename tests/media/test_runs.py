"""Seeds, threads, stored results, continuing, interrupting and refusing."""

import _thread
import threading

import networkx as nx
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import doxa
from doxa import Coin, InputError, Network, Society, Tosses, resume, simulate
from doxa.kernels.belief import cpu
from doxa.media.recording import OBSERVABLES

SMALL = Society(Network.barabasi_albert(12, 2, opponents=0.2, seed=1), partisans={3: 0.3})
TWO_STATES = Society(Network.barabasi_albert(12, 2, seed=1), grid=[0.4, 0.6], partisans={3: 0.4})


@pytest.mark.parametrize("society", [SMALL, TWO_STATES], ids=["21 bins", "two states"])
def test_a_replica_depends_only_on_the_seed_and_its_number(society):
    options = {"seed": 7, "record": ["dwell", "average"]}
    whole = simulate(society, Coin(0.6), 300, replicas=37, threads=1, **options)
    assert whole.identical(simulate(society, Coin(0.6), 300, replicas=37, threads=2, **options))
    assert whole.sel(replica=[21]).identical(simulate(society, Coin(0.6), 300, first_replica=21, **options))
    assert len(np.unique(whole["mean_belief"][:, 0])) == 37
    assert not whole["belief"].equals(simulate(society, Coin(0.6), 300, replicas=37, seed=8)["belief"])


@pytest.mark.parametrize(
    "network",
    [
        Network.barabasi_albert(900, 3, opponents=0.3, seed=1),
        Network.complete(1500),
        Network(np.random.default_rng(1).random((90, 90)), direction="listens"),
    ],
)
def test_threads_that_share_one_run_give_the_same_bits(network, monkeypatch):
    monkeypatch.setattr(cpu, "_CALL_CELLS", 1)  # several calls, of which some try a single thread
    society = Society(network, partisans={5: 0.3})
    record = [name for name in OBSERVABLES if name != "snapshots"]
    one, *more = (
        simulate(society, Coin(0.6), 130, seed=1, record=record, every=13, threads=n) for n in (1, 2, 3)
    )
    assert all(one.identical(run) for run in more)


def test_the_length_of_kernel_calls_changes_nothing(monkeypatch):
    options = {"replicas": 2, "seed": 1, "record": list(OBSERVABLES)}
    whole = simulate(SMALL, Coin(np.linspace(0.7, 0.3, 400)), **options)
    monkeypatch.setattr(cpu, "_CALL_CELLS", 1)
    assert whole.identical(simulate(SMALL, Coin(np.linspace(0.7, 0.3, 400)), **options))


def test_an_unseeded_run_reports_a_seed_that_repeats_it():
    run = simulate(SMALL, Coin(0.6), 20)
    assert run.identical(simulate(SMALL, Coin(0.6), 20, seed=run.attrs["seed"]))


def test_many_societies_give_what_each_gives_alone():
    societies, coins = [SMALL, TWO_STATES], [Coin(0.6), Coin(0.5)]
    runs = doxa.simulate_many(societies, coins, 50, replicas=6, seed=[1, 2], record="extremes")
    for society, coin, seed, run in zip(societies, coins, [1, 2], runs, strict=True):
        assert run.identical(simulate(society, coin, 50, replicas=6, seed=seed, record="extremes"))
    lean = simulate(SMALL, Coin(0.6), 50, replicas=6, seed=1, record="extremes", keep_beliefs=False)
    assert set(lean) == {"belief_min", "belief_max"}
    assert_array_equal(lean["belief_max"], runs[0]["belief_max"])


KARATE = Society(nx.karate_club_graph(), np.linspace(0.1, 0.4, 34), partisans={0: 0.3}, partisan_width=0.02)


@pytest.mark.parametrize(
    ("society", "source", "options"),
    [
        (SMALL, Coin(0.6), {"record": list(OBSERVABLES), "every": 10}),
        (TWO_STATES, Coin({0: 0.6, 200: 0.4}), {"record": list(OBSERVABLES), "quiet": "anchored"}),
        (KARATE, Coin(0.6, private="club", blind=[4]), {"record": "votes", "groups": "club"}),
        (
            Society(Network.complete(6, opponents=1), priors=np.eye(21)[:6] + 0.1),
            Coin(0.6),
            {"stop_early": True},
        ),
        (SMALL, Tosses([1, 0, 1] * 150, truth=0.65), {"record": ["paths", "confidence"], "agents": [3, 1]}),
    ],
    ids=["everything", "anchored", "private", "early stop", "series"],
)
@pytest.mark.parametrize("split", [0, 124, 333])
def test_a_saved_run_continues_to_the_bits_of_an_unbroken_one(society, source, options, split, tmp_path):
    options = {"replicas": 5, "seed": 2, **options}
    doxa.save(simulate(society, source, split, **options), tmp_path / "run.nc")
    continued = resume(doxa.load(tmp_path / "run.nc"), 450 - split)
    xr.testing.assert_identical(continued, simulate(society, source, 450, **options))


def test_a_new_source_takes_over_where_the_run_stopped():
    run = resume(simulate(SMALL, Coin(0.6), 100, seed=1), 50, source=Coin(0.2))
    assert run.identical(simulate(SMALL, Coin({0: 0.6, 100: 0.2}), 150, seed=1))
    run = resume(simulate(SMALL, Tosses([1, 0]), seed=1), source=Tosses([0, 0, 1]))
    assert run.identical(simulate(SMALL, Tosses([1, 0, 0, 0, 1]), seed=1))


def test_part_of_a_run_continues_only_if_it_is_whole_replicas():
    run = simulate(SMALL, Coin(0.6), 10, replicas=4, seed=1)
    assert resume(run.sel(replica=[2]), 5).identical(resume(run, 5).sel(replica=[2]))
    for part in ({"replica": 2}, {"replica": [0, 3]}, {"agent": [0, 1]}, {"theta": [0.3, 0.6]}):
        with pytest.raises(InputError):
            resume(run.sel(part), 5)
    for broken, cause in [(run.drop_vars("tie_to"), "whole result"), ("run.nc", "doxa.load")]:
        with pytest.raises(InputError, match=cause):
            resume(broken, 5)


def test_a_run_whose_agents_were_sorted_is_not_continued_on_the_wrong_ties():
    run = simulate(SMALL, Coin(0.6), 10, seed=1)
    ranked = run.sortby(run["mean_belief"][0].drop_vars("replica"))
    with pytest.raises(InputError, match="reordered"):
        resume(ranked, 5)
    assert resume(ranked.sortby("agent_number"), 5).identical(resume(run, 5))


def test_a_single_value_needs_no_list():
    single = simulate(SMALL, Coin(0.6, blind=2), 9, seed=1, record="paths", agents=3, times=4)
    assert single.identical(
        simulate(SMALL, Coin(0.6, blind=[2]), 9, seed=1, record=["paths"], agents=[3], times=[4])
    )


def test_a_result_without_its_attributes_still_saves_and_loads(tmp_path):
    run = simulate(SMALL, Coin(0.6), 5, seed=1)[["belief"]].drop_attrs()
    doxa.save(run, tmp_path / "part.nc")
    assert doxa.load(tmp_path / "part.nc").equals(run)
    with pytest.raises(InputError, match="select them with a list"):
        doxa.save(run["belief"], tmp_path / "part.nc")


def test_labels_and_attributes_reach_the_result_and_the_file(tmp_path):
    graph = nx.path_graph(["Ana", "=B", "Çé"])
    nx.set_node_attributes(graph, {"Ana": "left", "=B": "right"}, "side")
    nx.set_node_attributes(graph, {"Ana": 1.5, "=B": 2, "Çé": 3}, "belief")
    doxa.save(simulate(Society(graph, partisans={"Çé": 0.3}), Coin(0.6), 5, seed=1), tmp_path / "run.nc")
    run = doxa.load(tmp_path / "run.nc")
    assert run["agent"].values.tolist() == ["Ana", "=B", "Çé"]
    assert run["side"].values.tolist() == ["left", "right", ""]
    assert run["attribute_belief"].sel(agent="Ana") == 1.5
    assert run["belief"].sel(agent="Çé", theta=0.3) == 1


def test_tuples_serve_as_labels(tmp_path):
    run = simulate(Society(nx.grid_2d_graph(2, 2), partisans={(0, 1): 0.3}), Coin(0.6), 5, record="paths")
    assert run["agent"].values.tolist() == [(0, 0), (0, 1), (1, 0), (1, 1)]
    doxa.save(run, tmp_path / "run.nc")
    assert_array_equal(resume(doxa.load(tmp_path / "run.nc"), 5)["path"], resume(run, 5)["path"])


@pytest.mark.parametrize(("agents", "replicas", "threads"), [(100, 1, 1), (100, 4, 2), (20_000, 1, 2)])
def test_ctrl_c_stops_a_run_that_would_take_days(agents, replicas, threads):
    society, alive = Society(Network.complete(agents)), threading.active_count()

    def press(done):
        if done > 0:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        simulate(society, Coin(0.6), 10**12, replicas=replicas, threads=threads, progress=press)
    assert threading.active_count() == alive


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replicas": 10**11}, "fewer replicas"),
        ({"steps": 10**12, "record": "snapshots"}, "fewer times"),
        ({"steps": 10**6, "replicas": 10**4, "record": "snapshots"}, "fewer times"),
        ({"steps": -1}, "steps must be a whole number"),
        ({"replicas": 2.5}, "replicas must be a whole number"),
        ({"record": ["dwel"]}, "Did you mean 'dwell'"),
        ({"record": "paths", "agents": [99]}, "99"),
        ({"record": "paths", "times": [2000]}, "from 0 to 1,000"),
        ({"device": "gpu"}, "cpu, cuda"),
        ({"seed": -1}, "seed"),
        ({"agents": ["nobody"]}, "nobody"),
        ({"times": [2000]}, "from 0 to 1,000"),
        ({"record": True}, "Unknown observable"),
        ({"stop_early": "no"}, "True or False"),
    ],
)
def test_bad_requests_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        simulate(SMALL, Coin(0.6), **options)
