"""Ambiguous input is refused, and an explicit request is followed exactly."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import doxa
from doxa import InputError
from doxa.experiments.parsing import read_study

NETWORK = doxa.Network(nx.path_graph(4), attributes={"value": [0, 0, 1, 1]})
RACE = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
NEWS = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ("Yes=0.8% No=rest", 0.008),
        ("Yes=1% No=rest", 0.01),
        ("Yes=0.8 No=rest", 0.8),
        ("Yes=0.8% No=99.2", 0.008),
    ],
)
def test_a_percent_sign_means_a_percentage(cli, shares, expected):
    facts = json.loads(cli("race", *shares.split(), "--json").out)
    assert facts["candidates"]["Yes"]["share"] == pytest.approx(expected)


@pytest.mark.parametrize("shares", ["Yes=1 No=rest", "Yes=0.8% No=0.5 Other=rest", "Yes=x% No=rest"])
def test_a_share_in_an_unclear_unit_is_refused(cli, shares):
    result = cli("race", *shares.split())
    assert result.code == 2 and "percent" in result.err


def test_a_study_reads_every_point_in_one_unit():
    def read_leads(share):
        study = {
            "model": "race",
            "fixed": {"shares": {"Yes": share, "No": "rest"}},
            "vary": {"x": [0, 0.5, 2]},
        }
        parsed = read_study(study)
        return [parsed.prepare_call(point, 0)[1].args[0].shares["Yes"] for point in parsed.iter_points()]

    assert read_leads("{x}%") == pytest.approx([0, 0.005, 0.02])
    with pytest.raises(InputError, match="fractions at some points"):
        read_leads("{x}")


@pytest.mark.parametrize(
    ("bias", "private"),
    [
        ({0: 0.3, 1: 0.7}, "value"),
        ({0: 0.3, 1: 0.7}, ["0", "1", "1", "2"]),
        ({0: 0.3, 5: 0.7}, [0, 5, 5, 0]),
        ([0.3, 0.7], "value"),
        ([0.3, 0.3, 0.7, 0.7], True),
    ],
)
def test_a_bias_that_matches_the_private_groups_is_refused_unless_indexed_by_step(bias, private):
    society = doxa.Society(NETWORK)
    with pytest.raises(InputError, match="reads them as steps"):
        doxa.simulate(society, doxa.Coin(bias, private=private))
    by_step = doxa.Coin(pd.Series(bias).rename_axis("step"), private=private)
    assert doxa.simulate(society, by_step, 9)["true_bias"] == 0.7


def test_a_change_at_a_step_that_is_also_a_label_is_accepted(cli):
    assert (
        doxa.simulate(doxa.Society(NETWORK), doxa.Coin({0: 0.3, 2: 0.7}, private=True), 3)["true_bias"] == 0.7
    )
    assert cli("simulate", "complete:2", "--private", "agent", "--change", "1=0.7", "--steps", 3).code == 0


def test_a_vector_of_priors_as_long_as_both_axes_must_be_a_distribution():
    network, opinions = doxa.Network.complete(21), np.linspace(0.1, 0.9, 21)
    for priors in opinions, pd.Series(opinions, network.labels):
        with pytest.raises(InputError, match="one for each agent or one for each bin"):
            doxa.Society(network, priors=priors)
    for row in opinions / opinions.sum(), pd.Series(opinions, np.arange(21) / 20), np.ones(21):
        np.testing.assert_allclose(doxa.Society(network, priors=row).priors[5], row / row.sum())
    run = doxa.campaign(RACE, doxa.Network.complete(2), priors={"Yes": 3, "No": 1}, steps=1)
    assert run["share"][0, 0].values.tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(("steps", "poll_count"), [(20, 17), (3, 4)])
def test_an_electorate_takes_exactly_its_steps(cli, tmp_path, steps, poll_count):
    arguments = ["electorate", "--voters", 50, "--replicas", 3, "--seed", 1, "--steps", steps, "--json"]
    assert cli(*arguments, "--out", tmp_path / "run.nc").out == cli(*arguments).out
    run = doxa.load(tmp_path / "run.nc")
    assert (run.attrs["steps"], run.sizes["time"], run["time"][-1]) == (steps, poll_count, 1)
    np.testing.assert_allclose(run["time"] * steps, np.round(run["time"] * steps))


def test_partisans_are_ranked_by_a_score():
    scores = pd.Series({3: 0.1, 2: 0.9, 1: 0.2, 0: 0.5})
    for by in scores, scores.to_dict(), scores.sort_index().to_numpy():
        assert list(doxa.choose_partisans(NETWORK, 0.3, count=2, by=by)) == [0, 2]
    assert list(doxa.choose_partisans(NETWORK, 0.3, count=2, by=scores.drop(0), exclude=[0])) == [1, 2]
    with pytest.raises(InputError, match="no numeric score for the agent 0"):
        doxa.choose_partisans(NETWORK, 0.3, count=2, by=scores.drop(0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: doxa.classic.degroot(NETWORK, zealots={0: []}), "one number"),
        (lambda: doxa.classic.voter(NETWORK, zealots={0: [0, 1]}), "one number"),
        (lambda: doxa.choose_partisans(NETWORK, 0.3, where="value"), "where must map"),
        (lambda: doxa.simulate(doxa.Society(NETWORK), doxa.Coin(0.6), record="votes", times=[]), "is empty"),
        (lambda: doxa.campaign(RACE, NETWORK, category={0: []}), "category must be"),
        (lambda: doxa.election.draw_weights([0.5], 10), "Bloc"),
        (lambda: doxa.plot.release_timing(RACE, [NEWS]), "FakeNews"),
        (lambda: doxa.plot.win_probability_surface(ax=[None, None]), "one matplotlib Axes"),
        (lambda: doxa.load(None), "A path must be"),
    ],
)
def test_an_unsupported_argument_is_an_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: doxa.choose_wary(RACE, NETWORK, NEWS, 1, every=4),
        lambda: RACE.simulate(every=4),
        lambda: RACE.flip_probability(NEWS, every=4),
    ],
)
def test_an_undeclared_keyword_names_a_public_function(call):
    with pytest.raises(TypeError, match=r"^(choose_wary|simulate_race|flip_probability)\(\) .* 'every'"):
        call()
