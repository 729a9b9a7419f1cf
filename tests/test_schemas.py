"""A command and a study with the same settings build the same model."""

import json
from pathlib import Path

import pytest
import xarray as xr

import doxa
from doxa.config.context import BuildContext
from doxa.config.media import SimulateSchema


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("doxa.plot.style.save_figure", lambda figure, path: None)
    Path("stories.csv").write_text("day;page;story\n2;A;Left\n1;A;right\n4;C;left\n3;B;left\n")


def replay_first_run(model, fixed, **options):
    doxa.sweep({"model": model, "seed": 3, "fixed": fixed}, "study")
    return doxa.replay("study", seed=3, **options)


def test_command_and_study_agree_on_a_society_with_recorded_tosses(cli):
    command = (
        "simulate small-world:12,4 --partisan 7 --partisans 2 --partisans 3=0.9 --grid 0.3,0.6,0.9 "
        "--priors 1,1,2 --tosses stories.csv --column story --heads left --order-by day --where page=A "
        "--where page=B --blind 5 --replicas 1 --seed 3 --record tosses --out run.nc"
    )
    assert "Wrote run.nc." in cli(*command.split()).out
    fixed = {
        "network": "small-world:12,4", "partisan": 7, "partisans": [2, 3], "partisan_bias": [0.3, 0.9],
        "grid": [0.3, 0.6, 0.9], "priors": [1, 1, 2], "tosses": "stories.csv", "column": "story",
        "heads": "left", "order_by": "day", "where": {"page": ["A", "B"]}, "blind": 5,
    }  # fmt: skip
    run = replay_first_run("simulate", fixed, record="tosses")
    xr.testing.assert_equal(doxa.load("run.nc"), run)
    assert run["tosses"].values.tolist() == [[0, 1, 1]]
    assert run["partisan"].sum() == 6


def test_edits_of_a_society_change_only_the_named_agents_and_edges(tmp_path):
    (tmp_path / "arcs.csv").write_text("source,target,weight\na,b,2\nb,a,-1\nb,c,1\nc,d,1\nd,e,1\n")

    def build_society(**edits):
        table = {"network": str(tmp_path / "arcs.csv"), "partisans": 2, **edits}
        return SimulateSchema.parse_table(table).build_society(BuildContext.from_seed(1))

    first, second = build_society().partisans
    other = next(label for label in "abcde" if label not in (first, second))
    society = build_society(
        make_partisan=other, make_persuadable=[first], flip_edges=[["b", "a"], ["c", "b"]]
    )
    assert set(society.partisans) == {second, other}
    assert society.network.to_pandas()["weight"].tolist() == [-2, 1, -1, 1, 1]
    with pytest.raises(doxa.InputError, match="'a' and 'c', who share no edge"):
        build_society(flip_edges=[["a", "c"]])


def test_recorded_tosses_have_no_truth_unless_one_is_given():
    study = {"model": "simulate", "fixed": {"network": "complete:3", "tosses": [1, 0, 0]}}
    assert "belief_in_truth" not in doxa.sweep(study, "unknown")
    study["fixed"]["truth"] = 0.35
    assert "belief_in_truth" in doxa.sweep(study, "known")


def test_command_and_study_agree_on_a_campaign(cli):
    command = (
        "campaign small-world:12,4 Yes=45 No=rest --favours Yes --at 0.5 --wary-share 0.5 "
        "--suspected-frequency 2 --steps 8 --every 8 --replicas 1 --seed 3 --out run.nc"
    )
    assert "Wrote run.nc." in cli(*command.split()).out
    fixed = {
        "network": "small-world:12,4", "shares": {"Yes": 45, "No": "rest"}, "favours": "Yes", "at": 0.5,
        "wary_share": 0.5, "suspected_frequency": 2, "steps": 8,
    }  # fmt: skip
    run = replay_first_run("campaign", fixed)
    xr.testing.assert_equal(doxa.load("run.nc"), run)
    assert run["share"].values[0, 0] == pytest.approx([0.45, 0.55])
    assert (run["share"][0, 1] != doxa.replay("study", seed=3, category=1)["share"][0, 1]).all()


def test_a_study_takes_the_agent_selectors_of_the_command(cli):
    command = (
        "campaign small-world:12,4 --favours Yes --frequency 3 --wary 1,2 --informed 3 --partisan 0:No "
        "--prior 9:60,40 --follows 11:none --steps 8 --every 8 --replicas 1 --seed 3 --out run.nc"
    )
    assert "Wrote run.nc." in cli(*command.split()).out
    fixed = {
        "network": "small-world:12,4", "favours": "Yes", "frequency": 3, "wary": [1, 2], "informed": 3,
        "partisan": "0:No", "prior": "9:60,40", "follows": ["11:none"], "steps": 8,
    }  # fmt: skip
    xr.testing.assert_equal(doxa.load("run.nc"), replay_first_run("campaign", fixed))


def test_command_and_study_agree_on_an_electorate(cli):
    command = "electorate --voters 200 --informed 0.3 --steps 20 --replicas 6 --seed 3 --json"
    without_file, with_file = (
        json.loads(cli(*command.split(), *options).out) for options in ([], ["--out", "run.nc"])
    )
    assert without_file == with_file
    run = replay_first_run("electorate", {"voters": 200, "informed": 0.3, "steps": 20}, replicas=6)
    final = run["share"].sel(category="mixed", candidate="A").isel(time=-1)
    assert without_file["categories"]["mixed"]["A"]["share"]["value"] == pytest.approx(final.mean())
    assert doxa.summarise(run).loc["mixed_wins_A", "value"] == (final > 0.5).mean()


def test_a_strength_without_a_favoured_candidate_is_refused(cli):
    command = "electorate stories.csv --issue day=2 --candidate A=1 --candidate B=3 --strength 3"
    assert "--strength has no effect without --favours" in cli(*command.split()).err


def test_help_sorts_options_under_headings(cli):
    text = cli("stability", "--help").out
    expected = [
        "--seed",
        "Reading the network:",
        "--sheet",
        "The society:",
        "--partisans ",
        "The outlet:",
        "--truth",
    ]
    assert sorted(expected, key=text.index) == expected
