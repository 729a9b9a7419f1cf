"""The command line, the figures and the report of seats, races and run-offs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from doxa import InputError, forecast_races, plot
from doxa.plot.style import create_figure
from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_PARTY_POLLS, EXAMPLE_STATE_POLLS
from doxa.reports.forecast import forecast_page

PARTY_COMMAND = [
    "forecast",
    EXAMPLE_PARTY_POLLS,
    "--election-day",
    EXAMPLE_ELECTION_DAY,
    "--since",
    "2030-09-01",
]
RACES_COMMAND = ["forecast", EXAMPLE_STATE_POLLS, "--races", "us-president"]


@pytest.fixture(scope="module")
def college():
    return forecast_races(EXAMPLE_STATE_POLLS, "us-president", draws=500, seed=1)


def test_the_command_apportions_the_draws_that_it_writes(cli, tmp_path):
    options = ["--seats", 100, "--threshold", "5%", "--coalition", "red+green+purple", "--simulations", 500]
    facts = json.loads(cli(*PARTY_COMMAND, *options, "--draws", tmp_path / "draws.csv", "--json").out)
    draws, seats = pd.read_csv(tmp_path / "draws.csv"), facts["seats"]
    assert (len(draws), facts["seed"]) == (500, seats["seed"])
    assert seats["parties"]["Yellow"]["threshold_probability"] == (draws["Yellow"] >= 0.05).mean()
    majority = (draws[["Red seats", "Green seats", "Purple seats"]].sum(axis=1) > 50).mean()
    assert seats["coalitions"]["Red+Green+Purple"]["majority_probability"] == majority


def test_the_command_gives_the_races_that_python_does(cli, tmp_path, college):
    options = ["--given", "Ohio=Democrat", "--simulations", 500, "--seed", 1, "--no-fake-news"]
    text = cli(*RACES_COMMAND, *options, "--out", tmp_path / "races.csv").out
    expected = college.condition_on({"OH": "Democrat"}).races
    np.testing.assert_allclose(pd.read_csv(tmp_path / "races.csv")["share"], expected["share"])
    assert "Given a win for Democrat in Ohio" in text and "fake news" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*PARTY_COMMAND, "--coalition", "Red+Blue"], "--coalition has no effect without --seats"),
        ([*PARTY_COMMAND, "--seats", 9, "--runoff"], "either --seats or --runoff"),
        ([*RACES_COMMAND, "--history"], "--history has no effect"),
        (RACES_COMMAND[:2], "--election-day"),
    ],
)
def test_options_that_do_not_go_together_are_refused(cli, arguments, message):
    result = cli(*arguments)
    assert result.code == 2 and message in result.err


def test_twenty_parties_get_distinct_colours_beside_the_chosen_ones():
    names = [*(f"Party {index}" for index in range(18)), "GOP", "SPD", "Others"]
    colours = plot.assign_colours(names, {"party 3": "#0072B2"})
    assert len(set(colours.values())) == 21
    assert (colours["Party 3"], colours["GOP"]) == ("#0072b2", "#d55e00")
    with pytest.raises(InputError, match="colours gives GOP 'reddish'"):
        plot.assign_colours(names, {"GOP": "reddish"})


def test_the_histogram_and_the_map_show_the_forecast(college):
    histogram, tile_map = create_figure().subplots(2)
    areas = [patch.get_data() for patch in plot.plot_totals(college, ax=histogram).patches]
    expected = [*college.candidates["win_probability"], college.tie_probability]
    np.testing.assert_allclose([(area.values - area.baseline).sum() for area in areas], expected)
    tiles = plot.plot_tile_map(college, colours={"Democrat": "navy"}, ax=tile_map).patches
    colours = dict(zip(college.tiles.index, (to_hex(tile.get_facecolor()) for tile in tiles), strict=True))
    assert (colours["DC"], colours["WY"]) == ("#000080", "#d55e00")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "heading"),
    [(["--seats", 100, "--coalition", "Red+Green"], "Coalitions"), (["--runoff"], "Two rounds")],
)
def test_the_command_draws_and_reports_each_outcome(cli, tmp_path, options, heading):
    outputs = ["--report", tmp_path / "report.html", "--plot", tmp_path / "figure.svg"]
    assert (
        cli(*PARTY_COMMAND, *options, *outputs, "--label", "Red=Labour", "--colour", "Red=#123456").code == 0
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"<h2>{heading}</h2>" in page and ">Labour<" in page and ">Red<" not in page
    assert "#123456" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_report_escapes_labels_and_can_omit_fake_news(college):
    page = forecast_page(college, labels={"Democrat": "<b>$\\left$</b>"}, fake_news=False)
    text = re.sub(r"data:[^\"]+", "", page)
    assert (text.count("<img"), text.count('<th scope="row">')) == (3, 2 + 56)
    assert "&lt;b&gt;" in text and "<b>" not in text and "fake news" not in text
    with pytest.raises(InputError, match="same name"):
        forecast_page(college, labels={"Democrat": "Republican"})
