import json

import pytest

import doxa
from doxa.plot import election as plots
from doxa.plot.style import create_figure


def test_race_prints_probabilities(cli):
    text = cli("race", "Yes=49.5%", "No=50.5%", "--favours", "Yes").out
    assert all(part in text for part in ("47.3%", "52.8%", "released at time 0.75", "5.4% (exact)"))
    assert "C is in the dead zone" in cli("race", "L=38,C=26,R=36", "--positions", "1,2,3").out


def test_race_prints_json(cli):
    facts = json.loads(
        cli(
            "race", "--favours", "Yes", "--frequency", 4, "--wary", "--replicas", 500, "--seed", 1, "--json"
        ).out
    )
    assert facts["candidates"]["Yes"]["win_probability_with_news"] == pytest.approx(0.60427851220)
    assert facts["wary_flips"]["probability"]["high"] < 0.13115  # the unaware voters' exact chance
    stepped = json.loads(cli("race", "A=.45", "B=.55", "--rate", "0:0.1,0.6666666666667:1", "--json").out)
    assert stepped["candidates"]["A"]["win_probability"] == pytest.approx(0.359929613305)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-01\n2024-01-05\n2024-02-01\n2024-03-13\n",
        "Claim;Checked on (date)\na;1.1.2024\nb;5.1.2024\nc;1.2.2024\nd;13.3.2024\n",
    ],
)
def test_race_from_fact_checks(cli, tmp_path, text):
    (tmp_path / "checks.csv").write_text(text)
    facts = json.loads(
        cli("race", "--favours", "Yes", "--fact-checks", tmp_path / "checks.csv", "--json").out
    )
    assert facts["news"][0]["frequency"] == pytest.approx(2 * 365 / 73)


def test_electorate_from_a_survey(cli, tmp_path):
    (tmp_path / "survey.csv").write_text("age,side\n30,1\n40,2\n50,4\n60,7\n")
    options = "--issue side=4 --candidate Left=2 --candidate Right=6 --rate 5 --replicas 10 --wary 0.5"
    outcome = cli(
        "electorate",
        tmp_path / "survey.csv",
        *options.split(),
        "--sensitivity",
        "--out",
        tmp_path / "run.nc",
        "--json",
    )
    facts = json.loads(outcome.out)
    assert facts["categories"]["mixed"]["Left"]["share"]["value"] == 0.625
    assert facts["tied"] == 0.25
    assert doxa.load(tmp_path / "run.nc").attrs["seed"] == facts["seed"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["race", "$a^$=40", "_b=60", "--favours", "$a^$"],
        ["electorate", "--voters", 100, "--replicas", 5, "--steps", 32],
    ],
)
def test_commands_write_a_figure(cli, tmp_path, arguments):
    assert cli(*arguments, "--plot", tmp_path / "picture.png").code == 0
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("race Yes No", "like Yes=49.5"),
        ("race Yes=49,5 No=50,5", "such as 0.5"),
        ("race --strength 2", "--favours"),
        ("race --favours yes", "Did you mean 'Yes'"),
        ("race --favours Yes --at 2", "after the election"),
        ("race --favours Yes --wary", "frequency"),
        ("electorate --wary 0.7 --informed 0.7", "--wary plus --informed"),
        ("electorate missing.csv --issue a=1 --candidate A=1", "missing.csv"),
        ("electorate same.nc --out same.nc", "already an input"),
    ],
)
def test_invalid_options_exit_2_with_the_cause(cli, arguments, message):
    outcome = cli(*arguments.split())
    assert outcome.code == 2
    assert message in outcome.err


def test_poll_paths_draw_the_shares_and_mark_the_releases(make_binary, make_news):
    run = make_binary(0.5, 1).simulate(make_news(times=[0.2, 0.6]), steps=8, replicas=2, seed=1)
    lines = {
        line.get_label(): line
        for line in plots.poll_paths(run, "No", replica=1, ax=create_figure().subplots()).lines
    }
    assert (
        lines["Unaware (I)"].get_ydata() == run["share"].sel(category="unaware", replica=1, candidate="No")
    ).all()
    assert lines["Release for Yes"].get_xdata().tolist() == [0.2, 0.6]


def test_density_plot_of_many_candidates_shows_the_leaders_and_the_favoured():
    race = doxa.Race(dict(zip("abcdefgh", [1, 2, 20, 19, 18, 17, 13, 10], strict=True)), rate=0.3)
    ax = plots.final_share_density(race, doxa.FakeNews("a", 1.0, times=[0.5]), ax=create_figure().subplots())
    assert [text.get_text() for text in ax.get_legend().texts] == [*"acdefg", "Without fake news"]
