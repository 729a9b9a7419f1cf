import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

from doxa import InputError, backtest, forecast
from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_POLLS, Calibration, PartyConstants

DAYS = ["2001-11-06", "2001-11-20", "2003-11-04"]
CALIBRATION_V1 = Path(__file__).with_name("calibration_v1.json")


def build_synthetic_tables(races_per_day, shared_error=0.2, lean=0.3):
    rng = np.random.default_rng(0)
    days = pd.to_datetime(np.repeat(DAYS, races_per_day))
    truth = rng.normal(0, 0.2, len(days))
    races = pd.DataFrame({"race": [f"r{index}" for index in range(len(days))], "election_day": days})
    races = races.assign(Red=100 * special.expit(truth), Blue=100 * special.expit(-truth))
    index = np.arange(len(days)).repeat(4)
    sides = rng.choice([1, -1, 0, 0], len(index))
    observed_logits = (
        (truth + rng.normal(0, shared_error, len(days)))[index]
        + lean * sides
        + rng.normal(0, 0.06, len(index))
    )
    polls = {
        "race": races["race"].to_numpy()[index],
        "date": days[index] - pd.to_timedelta(np.tile([2, 9, 23, 40], len(days)), "D"),
        "pollster": rng.choice(list("ABCDE"), len(index)),
        "sample_size": 1000,
        "partisan": np.array([None, "Red", "Blue"])[sides],
        "Red": 90 * special.expit(observed_logits),
        "Blue": 90 * special.expit(-observed_logits),
    }
    return pd.DataFrame(polls), races


@pytest.mark.parametrize("days_before", [0, 21])
def test_a_result_changes_no_forecast_made_on_its_day_or_before(days_before):
    """With 21 days' notice, the second election is forecast before the first is held."""
    polls, races = build_synthetic_tables(4)
    changed = races.copy()
    changed.loc[changed["election_day"] == DAYS[0 if days_before else 1], ["Red", "Blue"]] = [5, 95]
    before, after = (backtest(polls, table, days_before=days_before).forecasts for table in (races, changed))
    early = before["election_day"] <= DAYS[1]
    pd.testing.assert_frame_equal(before[early], after[early], check_exact=True)
    assert (before["win_probability"] != after["win_probability"])[~early].all()


def test_polls_after_the_day_of_the_forecast_change_nothing():
    polls, races = build_synthetic_tables(3)
    late = polls["date"] > pd.Timestamp(DAYS[2]) - pd.Timedelta(days=10)
    forecasts = [backtest(table, races, days_before=10).forecasts for table in (polls, polls[~late])]
    pd.testing.assert_frame_equal(*forecasts, check_exact=True)


def test_backtest_estimates_the_shared_error_and_the_lean():
    result = backtest(*build_synthetic_tables(100))
    assert result.calibration.shared_error == pytest.approx(0.2, abs=0.04)
    assert result.calibration.partisan_lean == pytest.approx(0.3, abs=0.04)
    last = result.scored[result.scored["election_day"] == DAYS[2]]
    assert 0.8 < last["result"].between(last["low"], last["high"]).mean() < 0.98


def test_a_house_effect_seen_in_other_races_corrects_a_lone_poll():
    polls = pd.DataFrame(
        [
            (f"r{index}", house, 50 + lean, 50 - lean)
            for index in range(12)
            for house, lean in [("A", 4), ("B", 0), ("C", 0)]
        ]
        + [("lone", "A", 51, 49)],
        columns=["race", "pollster", "Red", "Blue"],
    ).assign(date="2001-11-01")
    races = polls[["race"]].drop_duplicates().assign(election_day=DAYS[0], Red=np.nan, Blue=np.nan)
    assert backtest(polls, races).forecasts["win_probability"]["lone"] < 0.45
    assert backtest(polls.tail(1), races).forecasts["win_probability"]["lone"] > 0.55


def test_the_command_scores_counts_and_saves(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    polls, races = build_synthetic_tables(4)
    races.loc[0, ["Red", "Blue"]] = np.nan
    polls[polls["race"] != "r5"].to_csv("polls.csv", index=False)
    races.assign(coin=0.5).to_csv("races.csv", index=False)
    outcome = cli(
        "backtest",
        "polls.csv",
        "races.csv",
        "--out",
        "o.csv",
        "--save-calibration",
        "c.json",
        "--plot",
        "c.png",
        "--json",
    )
    facts, written = json.loads(outcome.out), pd.read_csv("o.csv")
    assert written["race"].tolist() == races["race"].tolist()
    assert written.index[written["win_probability"].isna()].tolist() == [5]
    assert (facts["scored"], facts["without_result"], facts["without_polls"]) == (10, 1, 1)
    scored = written.join(races[["Red"]]).dropna()
    winner_probabilities = np.where(
        scored["Red"] > 50, scored["win_probability"], 1 - scored["win_probability"]
    )
    assert facts["brier"] == pytest.approx(np.mean((1 - winner_probabilities) ** 2))
    assert facts["log_loss"] == pytest.approx(-np.log(winner_probabilities).mean())
    assert facts["coverage"] == (scored["Red"] / 100).between(scored["low"], scored["high"]).mean()
    assert facts["comparisons"]["coin"]["their_brier"] == 0.25
    forecast_outcome = cli(
        "forecast", EXAMPLE_POLLS, "--election-day", EXAMPLE_ELECTION_DAY, "--calibration", "c.json", "--json"
    )
    assert json.loads(forecast_outcome.out)["shared_error"] == facts["calibration"]["shared_error"]

    assert cli("backtest", "polls.csv", "races.csv", "--out", "races.csv").code == 2
    assert "coin" in Path("races.csv").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda races: pd.concat([races, races]), "one row"),
        (lambda races: races.drop(columns="Blue"), "results for Blue"),
        (lambda races: races.assign(election_day=None), "its date"),
        (lambda races: races.assign(race=races["race"] + "x"), "race columns"),
    ],
)
def test_bad_races_are_refused(change, message):
    polls, races = build_synthetic_tables(1)
    with pytest.raises(InputError, match=message):
        backtest(polls, change(races))


def test_a_calibration_of_format_1_opens():
    assert Calibration.load(CALIBRATION_V1) == Calibration(0.2, 0.05, 40, "2028-11-07")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (": 1,", ": 3,", "newer doxa"),
        ("0.2", "NaN", "shared_error"),
        ("races", "laps", "not a calibration"),
        ("{", "", "not a calibration"),
    ],
)
def test_other_files_are_not_taken_for_a_calibration(old, new, message, tmp_path):
    (path := tmp_path / "c.json").write_text(CALIBRATION_V1.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Calibration.load(path)


def test_columns_that_were_set_aside_are_named():
    polls, races = build_synthetic_tables(2)
    assert "Left out MoE: not a candidate" in str(backtest(polls.assign(MoE=3), races))


def test_candidates_choose_two_of_many_and_their_order(cli, tmp_path):
    polls, races = build_synthetic_tables(2)
    polls.assign(Green=5).to_csv(tmp_path / "polls.csv", index=False)
    races.to_csv(tmp_path / "races.csv", index=False)
    command = ["backtest", tmp_path / "polls.csv", tmp_path / "races.csv", "--out", tmp_path / "out.csv"]
    assert "Use --candidates A,B" in cli(*command).err
    assert cli(*command, "--candidates", "blue, red").out.startswith("Blue against Red")
    blue = pd.read_csv(tmp_path / "out.csv")["win_probability"]
    np.testing.assert_allclose(blue, 1 - backtest(polls, races).forecasts["win_probability"], atol=1e-4)


def test_results_as_a_spreadsheet_saves_them():
    polls = "race,date,Red,Blue\nNorth,10/20/26,48,44\n"
    races = 'race,election_day,Red,Blue\nNorth,11/3/26,"435,000*","290,000"\n'
    scored = backtest(io.StringIO(polls), io.StringIO(races)).scored.iloc[0]
    assert (scored["election_day"], scored["result"]) == (pd.Timestamp("2026-11-03"), 0.6)


def test_baseline_probabilities_may_be_percentages():
    polls = "race,date,Red,Blue\nNorth,2026-10-20,48,44\n"
    races = "race,election_day,Red,Blue,Rival\nNorth,2026-11-03,60,40,{}\n"
    fraction, percent = (
        str(backtest(io.StringIO(polls), io.StringIO(races.format(probability))))
        for probability in ("0.8", "80%")
    )
    assert fraction == percent and "Rival" in percent


def test_a_calibration_of_format_2_opens_and_round_trips(tmp_path):
    calibration = Calibration.load(CALIBRATION_V1.with_name("calibration_v2.json"))
    assert calibration.parties == PartyConstants(0.03, 0.04, 1.5, 0.1)
    calibration.save(tmp_path / "c.json")
    assert Calibration.load(tmp_path / "c.json") == calibration


def test_fundamentals_are_learnt_from_earlier_elections_only():
    polls, races = build_synthetic_tables(8)
    races["presidential_lean"] = np.log(races["Red"] / races["Blue"])
    is_last = races["election_day"] == DAYS[2]
    hidden = races.assign(Red=races["Red"].mask(is_last))
    result, polls_only = backtest(polls, hidden), backtest(polls, races.drop(columns="presidential_lean"))
    first = races["race"][races["election_day"] == DAYS[0]]
    np.testing.assert_allclose(result.forecasts["share"][first], polls_only.forecasts["share"][first])
    errors = [
        (each.forecasts["share"] - polls_only.results)[is_last.to_numpy()].std()
        for each in (result, polls_only)
    ]
    assert errors[0] < 0.9 * errors[1]


def test_races_with_differently_named_candidates_are_scored_by_party():
    rows = [
        "x,2030-10-01,Smith,DEM,55",
        "x,2030-10-01,Lee,REP,40",
        "y,2030-10-02,Kim,REP,55",
        "y,2030-10-02,Lee,DEM,40",
    ]
    polls = io.StringIO("\n".join(["race,date,candidate,party,pct", *rows]))
    races = pd.DataFrame({"race": ["x", "y"], "election_day": "2030-11-05", "Democrat": 52, "Republican": 48})
    assert backtest(polls, races).forecasts["share"].round(1).tolist() == [0.6, 0.4]


def test_many_parties_are_forecast_as_by_forecast_and_teach_the_next_election():
    parties = {"Red": 40, "Blue": 35, "Gold": 20}
    days = pd.to_datetime(["2030-05-01", "2034-05-01"])
    races = pd.DataFrame({"race": ["first", "second"], "election_day": days})
    dates = days.repeat(3) - pd.to_timedelta([5, 10, 15] * 2, "D")
    polls = pd.DataFrame({"race": races["race"].repeat(3), "date": dates, **parties})
    results = pd.DataFrame(
        {"race": "first", "party": list(parties), "share": [30, 50, 20], "previous_share": [30, 45, None]}
    )
    result = backtest(polls, races, results=pd.concat([results.assign(race="not listed"), results]))
    assert backtest(polls[:3], races).facts()["scored"] == 0
    expected = forecast(polls[:3], days[0], previous={"Red": 30, "Blue": 45}).candidates
    np.testing.assert_allclose(result.forecasts.loc["first"][expected.columns], expected)
    scored = result.scored.loc["first"]
    assert result.mean_absolute_error == pytest.approx(np.abs(scored["share"] - [0.3, 0.5, 0.2]).mean())
    assert result.baseline_error == pytest.approx(
        np.abs(np.array([40, 35, 20]) / 95 - [0.3, 0.5, 0.2]).mean()
    )
    assert (result.coverage, result.facts()["scored"]) == (pytest.approx(1 / 3), 1)
    widths = result.forecasts.eval("high - low")
    assert widths["second", "Red"] > 1.1 * widths["first", "Red"]
