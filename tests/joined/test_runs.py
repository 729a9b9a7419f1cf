"""Seeds, outputs and the accepted forms of the per-agent arguments."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import doxa
from doxa import InputError, Network
from doxa.joined import campaign, evidence

RUN_OPTIONS = {"steps": 16, "replicas": 40, "seed": 3}


@pytest.fixture
def club():
    return Network(nx.karate_club_graph())


@pytest.fixture
def run_campaign(race, club, news):
    mixed = {"category": {0: "wary", 1: 3}, "priors": {5: [0.6, 0.4]}, "groups": "club", "peer_pressure": 3.0}
    return lambda **options: campaign(race, club, news, **{**mixed, **RUN_OPTIONS, **options})


def test_replica_depends_only_on_the_seed_and_its_index(run_campaign, monkeypatch):
    def select_replica_variables(result):
        return result[[name for name in result.data_vars if "replica" in result[name].dims]]

    whole = run_campaign(threads=1)
    xr.testing.assert_identical(
        select_replica_variables(run_campaign(first_replica=25, replicas=9)),
        select_replica_variables(whole).sel(replica=slice(25, 33)),
    )
    xr.testing.assert_identical(run_campaign(threads=3), whole)
    monkeypatch.setattr(evidence, "_MAX_EVIDENCE_VALUES", 1)
    xr.testing.assert_identical(run_campaign(threads=1), whole)
    assert not whole["share"].equals(run_campaign(seed=4)["share"])


def test_an_unseeded_run_can_be_repeated(run_campaign):
    first = run_campaign(seed=None)
    xr.testing.assert_identical(run_campaign(seed=first.attrs["seed"]), first)


def test_flips_compare_with_the_same_draws_without_fake_news(run_campaign, race, club):
    result = run_campaign(replicas=400)
    clean = campaign(race, club, priors={5: [0.6, 0.4]}, peer_pressure=3.0, **RUN_OPTIONS | {"replicas": 400})
    assert (result["clean_winner"] == clean["winner"]).all()
    assert (result["flipped"] == (result["winner"] != clean["winner"])).all()
    assert (
        0 == clean["flip_probability"] < result["flip_probability"] == doxa.summarise(result).value["flipped"]
    )
    assert "flipped" not in run_campaign(flips=False)


def test_group_totals_add_up_and_include_partisans(run_campaign):
    result = run_campaign(partisans={33: "No", 2: {"No": 0.3, "Yes": 0.7}})
    xr.testing.assert_allclose(result["group_votes"].sum("group"), result["votes"])
    xr.testing.assert_allclose(
        result["group_share"].weighted(result["group_size"]).mean("group"), result["share"]
    )
    np.testing.assert_allclose(result["group_votes"].sum("candidate"), 17)
    np.testing.assert_allclose(result["share"][:, 0, 0], (31 * 0.495 + 0.6 + 0.7) / 34)


def test_tie_break_is_fair_and_shared_with_the_clean_run(race, news):
    result = campaign(
        race, Network.complete(2), news, partisans={0: "Yes", 1: "No"}, steps=1, replicas=4000, seed=1
    )
    assert result["win_probability"][0] == pytest.approx(0.5, abs=0.032)
    assert not result["flipped"].any()


def test_sparse_polls_include_election_day(run_campaign):
    xr.testing.assert_identical(run_campaign(every=5), run_campaign().isel(time=[0, 5, 10, 15, 16]))


def test_the_truth_can_be_fixed(club):
    result = campaign(doxa.Race({"A": 0.7, "B": 0.3}, rate=12.0), club, truth="B", **RUN_OPTIONS)
    assert set(result["truth"].values) == set(result["winner"].values) == {"B"}


def test_progress_increases_to_one(run_campaign):
    reports = []
    run_campaign(progress=reports.append)
    assert reports == sorted(reports)
    assert reports[-1] == 1


def test_result_round_trips_through_a_file(run_campaign, tmp_path):
    doxa.save(result := run_campaign(), tmp_path / "run.nc")
    pd.testing.assert_frame_equal(doxa.summarise(doxa.load(tmp_path / "run.nc")), doxa.summarise(result))


OFFICERS = np.array([side == "Officer" for _, side in nx.karate_club_graph().nodes(data="club")])
EQUIVALENT_FORMS = {
    "category": [{3: 2}, {3: "wary"}, [1, 1, 1, "wary"] + [1] * 30, pd.Series({3: 2.0})],
    "reach": [
        "Officer",
        ["Officer"],
        {"Officer"},
        OFFICERS,
        OFFICERS * 1,
        dict.fromkeys(np.flatnonzero(OFFICERS), True),
    ],
    "priors": [{3: [0.6, 0.4]}, {3: {"No": 40, "Yes": 60}}, pd.DataFrame({"No": [0.4], "Yes": [0.6]}, [3])],
    "partisans": [{3: "No"}, {3: [0, 1]}, pd.Series({3: "No"}), pd.DataFrame({"No": [1], "Yes": [0]}, [3])],
    "follows": [{3: False}, {3: []}, np.arange(34) != 3, pd.Series(np.arange(34) != 3)],
    "peer_pressure": [5, np.full(34, 5.0)],
}


@pytest.mark.parametrize("name", EQUIVALENT_FORMS)
def test_equivalent_argument_forms_give_the_same_run(run_campaign, name):
    first, *others = (run_campaign(**{name: value})["share"] for value in EQUIVALENT_FORMS[name])
    assert not np.allclose(first, run_campaign()["share"])
    for other in others:
        xr.testing.assert_allclose(other, first, atol=1e-13)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"category": 4}, "Unknown category 4"),
        ({"category": [1, 2]}, "2 entries for 34 agents"),
        ({"category": {99: 2}}, "Unknown agent 99"),
        ({"peer_pressure": -1}, "peer_pressure must be"),
        ({"peer_pressure": np.ones((34, 2))}, "peer_pressure must be"),
        ({"priors": [0.2, 0.3, 0.5]}, "priors must have shape"),
        ({"priors": {"Yes": 0.5, "no": 0.5}}, "Did you mean 'No'"),
        ({"priors": {3: 0.7}}, r"priors\[3\] needs a share for each"),
        ({"partisans": {3: "Maybe"}}, "Unknown candidate"),
        ({"partisans": [3]}, "partisans must map"),
        ({"reach": "Oficer"}, "Did you mean 'Officer'"),
        ({"reach": "Officer", "groups": None}, "groups is required"),
        ({"reach": [[True], [True, False]]}, "reach"),
        ({"follows": {3: "Yes"}}, "one channel for all"),
        ({"follows": "Yes"}, "one channel for all"),
        ({"truth": "Maybe"}, "Unknown candidate"),
        ({"steps": 0}, "steps must be"),
        ({"every": 0}, "every must be"),
        ({"device": "tpu"}, "Unknown device"),
        ({"replicas": 10**9, "steps": 10**4}, "GB of memory"),
    ],
)
def test_invalid_input_names_its_cause(run_campaign, options, message):
    with pytest.raises(InputError, match=message):
        run_campaign(**options)


def test_wary_agents_need_aware_of_if_release_times_are_fixed(race, club, news):
    fixed_news = doxa.FakeNews("Yes", 1.5, decay=4.0, times=[0.75])
    with pytest.raises(InputError, match="aware_of"):
        campaign(race, club, fixed_news, category={0: 2})
    assert (
        campaign(race, club, fixed_news, category={0: 2}, aware_of=news, **RUN_OPTIONS)["share"]
        .notnull()
        .all()
    )


def test_likelihood_ratio_beyond_the_limit_is_refused(race, club):
    with pytest.raises(InputError, match="Use more steps"):
        campaign(race, club, doxa.FakeNews("Yes", 1e5, times=[0]), category={0: 3}, **RUN_OPTIONS)
