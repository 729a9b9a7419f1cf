"""Priors by group, and each agent's outcome."""

import json

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import doxa
from doxa.joined.group_priors import fit_group_priors

OPTIONS = {"groups": "club", "steps": 8, "replicas": 40, "seed": 1, "peer_pressure": 2}


@pytest.fixture
def club():
    return doxa.Network(nx.karate_club_graph())


def test_group_priors_add_up_to_the_poll_and_keep_their_odds_ratios(ternary_race, club):
    society = doxa.Society(club, grid=3, partisans={0: [1, 0, 0], 33: [0.5, 0.5, 0]})
    group, names = club.attributes["club"].factorize()
    rows = fit_group_priors(ternary_race, society, group, names, {"Officer": {"R": 60, "L": 10, "C": 30}})
    assert_allclose((16 * rows.sum(axis=0) + [1.5, 0.5, 0]) / 34, [0.38, 0.26, 0.36], atol=1e-11)
    ratios = rows[1] / rows[0] * np.array([0.38, 0.26, 0.36]) / [10, 30, 60]
    assert_allclose(ratios, ratios[0])


def test_agent_outcomes_add_up_to_the_polls(race, club, news):
    options = OPTIONS | {"group_priors": {"Officer": [60, 40]}, "partisans": {5: "No"}, "per_agent": True}
    run, clean = (doxa.campaign(race, club, source, **options) for source in (news, None))
    assert_allclose(run["share"][:, 0], np.tile([0.495, 0.505], (40, 1)))
    assert_allclose(run["agent_belief"].mean("agent"), run["share"][:, -1])
    assert_allclose(run["agent_vote_probability"].sum("agent"), run["votes"][:, -1].mean("replica"))
    votes = [result["agent_belief"].values.argmax(axis=2) for result in (run, clean)]
    assert_allclose(run["agent_flip_probability"], np.not_equal(*votes).mean(axis=0))
    assert run["agent_flip_probability"].max() > 0
    means = run["agent_belief"].sel(candidate="Yes").drop_sel(agent=5).groupby("club").mean()
    gap = abs(means.diff("club")).mean()
    assert doxa.summarise(run).loc["group_gap_Yes", "value"] == pytest.approx(gap)


def test_identical_agents_have_the_outcome_of_one_voter(race, club, news):
    run = doxa.campaign(race, club, news, per_agent=True, **OPTIONS)
    assert_allclose(run["agent_flip_probability"], run["flip_probability"])
    assert not run["bimodality"].any()


def test_the_command_reports_polarisation(cli):
    arguments = [
        "campaign",
        "stochastic-block:20,2,0.8,0.05",
        "--groups",
        "block",
        "--group-priors",
        "0=70,30",
        "--per-agent",
    ]
    arguments += ["--steps", 8, "--replicas", 20, "--peer-pressure", 1, "--seed", 1]
    assert "ally disagreement" in cli(*arguments).out
    assert json.loads(cli(*arguments, "--json").out)["candidates"]["Yes"]["group_gap"]["value"] > 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"groups": None},
        {"priors": [0.5, 0.5]},
        {"group_priors": {"Officers": [1, 1]}},
        {"group_priors": {"Officer": [1, 0]}},  # half of the agents, but the poll is 49.5%
        {"partisans": dict.fromkeys(range(18), "No")},
    ],
)
def test_impossible_group_priors_are_refused(race, club, options):
    with pytest.raises(doxa.InputError, match="group"):
        doxa.campaign(race, club, **OPTIONS | {"group_priors": {"Officer": [60, 40]}} | options)
