"""The options and study keys for changes, outlets and rewiring give what the Python calls give."""

import shlex
from pathlib import Path

import networkx as nx
import pytest
from numpy.testing import assert_array_equal

import doxa
from doxa import Coin, Network, Society

KARATE = Network(nx.karate_club_graph())
SOCIETY = Society(KARATE, partisans={0: 0.3})
TIMED = "from,to,time\n0,1,1\n1,2,2\n2,3,5\n8,9,5\n"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_graphml(nx.karate_club_graph(), "karate.graphml")
    Path("timed.csv").write_text(TIMED)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--remove-partisans-at 5", {"changes": {5: SOCIETY.remove_partisans()}}),
        ("--free-partisans-at 5", {"changes": {5: Society(KARATE)}}),
        (
            "--event 5:partisan=3=0.9 --event 5:free=0 --event 5:learning-rate=0.1 --event 5:remove=7 "
            "--event 5:edge=1,2,0",
            {"changes": {5: Society(KARATE.remove_agents(7).set_edges(1, 2, 0), 0.1, partisans={3: 0.9})}},
        ),
        ("--next-network complete:40 --next-network-at 5", {"changes": {5: Network.complete(40)}}),
        ("--rewire-every 3 --rewire-tolerance 0.01", {"rewiring": doxa.Homophily(3, tolerance=0.01)}),
        (
            "--outlet 'Mr. Hi=0.2' --outlet Officer=0.9 --outlet-by club --contrarian 4",
            {"source": doxa.Outlets({"Mr. Hi": 0.2, "Officer": 0.9}, "club", contrarians=[4])},
        ),
    ],
)
def test_options_match_python(cli, monkeypatch, options, arguments):
    runs = []
    monkeypatch.setattr(doxa, "save", lambda run, path: runs.append(run))
    line = f"simulate karate.graphml --partisan 0 --steps 10 --replicas 1 --seed 1 --out run.nc {options}"
    assert cli(*shlex.split(line)).code == 0
    expected = doxa.simulate(SOCIETY, steps=10, seed=1, **{"source": Coin(0.6)} | arguments)
    assert_array_equal(runs[0]["belief"], expected["belief"])


def test_a_study_follows_snapshots():
    fixed = {"network": "timed.csv", "window": 2, "window_steps": 4, "largest_component": True}
    doxa.sweep({"model": "simulate", "seed": 1, "fixed": fixed, "vary": {"cumulative": [False, True]}}, "out")
    for cumulative, expected in [(False, [2, 0, 1]), (True, [2, 2, 3])]:
        run = doxa.replay("out", {"cumulative": cumulative})
        assert (run.attrs["steps"], run.sizes["agent"]) == (12, 4)
        assert [doxa.media.network_of(run, step=step).count_ties()[0] for step in (3, 4, 8)] == expected


def test_the_command_names_the_defence_that_it_applied(cli):
    Path("star.csv").write_text("from,to\n0,1\n0,2\n0,3\n0,4\n")
    output = cli("simulate", "star.csv", "--partisan", "0", "--defend-at", "5", "--steps", "9").out
    assert "removing 1 partisan frees 4 of 4 captured agents: 0." in output


def test_a_study_measures_recovery_after_a_defence():
    fixed = {"network": "complete:4", "partisans": 2, "learning_rate": 0.5, "steps": 3000}
    results = doxa.sweep(
        {"model": "simulate", "seed": 1, "fixed": fixed, "vary": {"defend_at": [9, 900]}}, "out"
    )
    expected = [doxa.replay("out", {"defend_at": step})["recovery_time"].item() for step in (9, 900)]
    assert results["recovery_time_median"].values.tolist() == expected
    assert expected[0] < expected[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--remove-partisans-at 2000", "--remove-partisans-at has the step 2,000"),
        ("--event remove=3", "STEP:KIND=VALUE"),
        ("--event 5:delete=3", "Unknown kind of event"),
        ("--event 5:remove=77", "change at step 5: Unknown agent"),
        ("--defence cut", "without --defend-at"),
        ("--next-network complete:5", "without --next-network-at"),
        ("--outlet Officer=0.3", "without --outlet-by"),
        ("--window 3", "no times"),
    ],
)
def test_invalid_options_are_refused(cli, options, message):
    result = cli("simulate", "karate.graphml", *options.split())
    assert result.code == 2
    assert message in result.err
