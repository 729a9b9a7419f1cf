"""`doxa campaign`, and the figures."""

import json
import re

import networkx as nx
import numpy as np
import pytest
import xarray as xr

import doxa
from doxa.joined import campaign
from doxa.plot.campaign import campaign_paths, campaign_winners
from doxa.plot.style import create_figure

RUN_OPTIONS = ["--steps", 16, "--replicas", 200, "--seed", 1]
NEWS = ["--favours", "Yes", "--frequency", 4]


@pytest.fixture
def club_path(tmp_path):
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "club.graphml")
    return tmp_path / "club.graphml"


def test_command_matches_the_function(cli, club_path, ternary_race, tmp_path):
    outcome = cli(
        "campaign", club_path, "L=38", "C=26", "R=36", "--rate", 1, "--favours", "C", "--frequency", 4,
        *RUN_OPTIONS, "--groups", "club", "--reach", "club=Officer", "--wary", "32,33", "--informed", 31,
        "--partisan", "11:L", "--prior", "4:50,25,25", "--follows", "5:L,R", "--follows", "6:none",
        "--peer-pressure", 3, "--out", tmp_path / "run.nc", "--json",
    )  # fmt: skip
    expected = campaign(
        ternary_race, doxa.read_network(club_path), doxa.FakeNews("C", 1.5, decay=4.0, frequency=4.0),
        steps=16, replicas=200, seed=1, groups="club", reach="Officer", category={32: 2, 33: 2, 31: 3},
        partisans={11: "L"}, priors={4: [2, 1, 1]}, follows={5: ["L", "R"], 6: False}, peer_pressure=3,
    )  # fmt: skip
    xr.testing.assert_allclose(doxa.load(tmp_path / "run.nc")["group_share"], expected["group_share"])
    facts = json.loads(outcome.out)
    assert facts["flip_probability"]["value"] == expected["flip_probability"]
    assert facts["candidates"]["R"]["win_probability"]["value"] == expected["win_probability"][2]


def test_budget_prints_a_choice_and_writes_a_figure(cli, club_path, tmp_path):
    options = ["--favours", "Yes", "--suspected-frequency", 1, "--budget", 2, "--effort", 0.01]
    outcome = cli("campaign", club_path, *options, *RUN_OPTIONS, "--plot", tmp_path / "wary.png")
    assert re.search(r"With \d+, \d+ wary, the chance of a flip is", outcome.out)
    assert (tmp_path / "wary.png").read_bytes().startswith(b"\x89PNG")


def test_output_without_fake_news_omits_flips(cli):
    outcome = cli("campaign", "complete:5", *RUN_OPTIONS)
    assert "No wins" in outcome.out
    assert "fake" not in outcome.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--wary", "all"], "--favours"),
        (["--favours", "Yes", "--wary", "all"], "--suspected-frequency"),
        ([*NEWS, "--wary", "99"], "Unknown agent"),
        ([*NEWS, "--reach", "club=Nobody"], "Unknown value of club"),
        ([*NEWS, "--budget", 35], "smaller budget"),
        (["--partisan", "3"], "a colon"),
        (["--prior", "3:60"], "a share for each"),
        (["--groups", "clubs"], "Did you mean 'club'"),
    ],
)
def test_invalid_input_exits_with_one_message(cli, club_path, arguments, message):
    outcome = cli("campaign", club_path, *arguments, *RUN_OPTIONS)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_network_file_is_never_overwritten(cli, club_path):
    assert cli("campaign", club_path, "--out", club_path).code == 2
    assert len(doxa.read_network(club_path)) == 34


def test_figures_show_the_result_and_keep_labels_as_text(race, news):
    groups = ["$\\bad$", "_b"] * 2
    run = campaign(
        race, doxa.Network.complete(4), news, groups=groups, reach="_b", steps=8, replicas=50, seed=1
    )
    left, right = (figure := create_figure()).subplots(1, 2)
    campaign_paths(run, "No", quantity="votes", replica=3, ax=left)
    campaign_winners(run, ax=right)
    figure.draw_without_rendering()
    np.testing.assert_allclose(left.lines[2].get_ydata(), run["group_votes"][3, :, 1, 1] / 2)
    assert len(left.get_legend().texts) == 3
    probabilities = [*run["win_probability"].values, *run["clean_win_probability"].values]
    assert [bar.get_width() for bar in right.patches] == pytest.approx(probabilities)


def test_identical_agents_get_a_note_and_no_vote_share(cli, club_path):
    identical = cli("campaign", club_path, *NEWS, *RUN_OPTIONS).out
    assert "network has no effect" in identical and "vote share" not in identical
    assert re.match(r"\w+ wins [\d.]+% \([\d.]+% to [\d.]+%\) of 200 simulated campaigns", identical)
    different = cli("campaign", club_path, *NEWS, "--reach", "club=Officer", *RUN_OPTIONS).out
    assert "network has no effect" not in different and "mean vote share" in different
