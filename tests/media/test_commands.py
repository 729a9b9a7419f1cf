"""`doxa simulate`, `doxa demo`, and the pictures of a run."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import doxa
from doxa import Coin, Network, Society

TIES = "source,target,weight\nana,ben,1\nben,cy,-1\ncy,ana,2\ncy,$dee$,1\n"


@pytest.fixture
def ties(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ties.csv").write_text(TIES)
    return "ties.csv"


def test_the_command_gives_what_python_gives(cli, ties):
    options = ["--partisan", "cy=0.9", "--change", "20=0.2", "--private", "agent", "--blind", "ben"]
    outcome = cli(
        "simulate", ties, *options, "--steps", 50, "--record", "dwell,paths", "--out", "run.nc", "--json"
    )
    facts, saved = json.loads(outcome.out), doxa.load("run.nc")
    society = Society(doxa.read_network(ties), partisans={"cy": 0.9})
    coin = Coin({0: 0.6, 20: 0.2}, private=True, blind=["ben"])
    run = doxa.simulate(society, coin, 50, replicas=20, seed=facts["seed"], record=["dwell", "paths"])
    assert saved.identical(run)
    assert facts["mean_belief"]["value"] == pytest.approx(run["mean_belief"].drop_sel(agent="cy").mean())
    assert facts["partisans"] == ["cy"]


def test_camps_and_a_recorded_series(cli, ties, tmp_path):
    (tmp_path / "series.csv").write_text("day;story\n2;Left\n1;right\n3;left\n")
    series = ["--tosses", "series.csv", "--column", "story", "--heads", "left", "--order-by", "day"]
    camps = ["--partisans", "1=0.9", "--partisans", "25%", "--partisans-by", "degree"]
    outcome = cli("simulate", ties, *series, *camps, "--record", "tosses", "--out", "run.nc")
    run = doxa.load("run.nc").isel(replica=0)
    assert run["tosses"].values.tolist() == [0, 1, 1]
    assert run["mean_belief"].sel(agent=["cy", "ana"]).values.tolist() == [0.9, 0.3]
    assert "Read 2 heads and 1 tails" in outcome.out
    assert "listen to nobody" in outcome.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--partisan", "anna"], "Did you mean 'ana'"),
        (["--partisans", "many"], "needs a number"),
        (["--partisans", "9"], "from 0 to 4"),
        (["--truth", "nan"], "from 0 to 1"),
        (["--grid", "0.4,x"], "needs a number"),
        (["--heads", "left"], "--tosses"),
        (["--out", "ties.csv"], "must be .nc"),
        (["--plot", "picture.doc"], ".png"),
        (["--replicas", "100000000000"], "fewer replicas"),
    ],
)
def test_bad_options_exit_with_one_message(cli, ties, tmp_path, options, message):
    outcome = cli("simulate", ties, *options)
    assert (outcome.code, outcome.out, outcome.err.count("Error")) == (2, "", 1)
    assert message in outcome.err
    assert (tmp_path / ties).read_text() == TIES


def test_the_demo_leaves_a_picture(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Belief in the true bias" in cli("demo").out
    assert plt.imread("demo.png").std() > 0.05


def test_the_demo_does_not_replace_an_existing_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("doxa.cli.run_report.save_run_figure", lambda run, call, path: path.write_text("new"))
    (tmp_path / "demo.png").write_text("mine")
    assert "Wrote demo-2.png" in cli("demo").out
    assert (tmp_path / "demo.png").read_text() == "mine"


def test_pictures_show_the_run_and_keep_labels_as_text(ties):
    society = Society(doxa.read_network(ties), partisans={"cy": 0.3})
    record = ["paths", "snapshots", "average", "dwell"]
    run = doxa.simulate(society, Coin(0.6), 300, replicas=2, seed=1, record=record)
    ax = doxa.plot.belief_paths(run, replica=1)
    assert_array_equal(ax.lines[0].get_ydata(), run["path"].sel(replica=1, followed="ana"))
    assert r"Agent \$dee\$" in [text.get_text() for text in ax.get_legend().texts]
    mesh = doxa.plot.belief_heat_map(run, "ben").collections[0]
    assert_array_equal(mesh.get_array(), run["snapshot"].sel(replica=0, followed="ben").T)
    heights, edges, _ = doxa.plot.dwell_histogram(run).patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(run["dwell_count"].sum())
    dots = doxa.plot.network_beliefs(run).collections[-2]
    assert_allclose(dots.get_array(), run["mean_belief"][0].drop_sel(agent="cy"))
    with pytest.raises(doxa.InputError, match=r'record=\["paths"\]'):
        doxa.plot.belief_paths(doxa.simulate(society, Coin(0.6), 1))
    plt.close("all")


def test_a_long_heat_map_averages_neighbouring_steps():
    run = doxa.simulate(Society(Network.complete(3)), Coin(0.6), 3000, seed=1, record="average")
    cells, belief = doxa.plot.belief_heat_map(run).collections[0].get_array(), run["average_belief"][0].values
    assert_allclose(cells.T, [*belief[:-1].reshape(1500, 2, 21).mean(axis=1), belief[-1]])
    plt.close("all")
