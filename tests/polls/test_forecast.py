import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import doxa
from doxa.plot import polls as plots
from doxa.polls import EXAMPLE_ELECTION_DAY, EXAMPLE_POLLS, Calibration, forecast
from doxa.polls.formatting import format_forecast
from doxa.polls.model.observations import compute_unique_fractions

LAST_POLL_DAY, ELECTION_DAY = "2030-09-27", "2030-09-28"
COMMAND = ["forecast", EXAMPLE_POLLS, "--election-day", EXAMPLE_ELECTION_DAY]


@pytest.fixture(scope="module")
def three_candidate_polls(draw_campaign):
    table = draw_campaign(5, 30)[0]
    return table.assign(Yes=table["Yes"] * 0.8, No=table["No"] * 0.8, Maybe=15.0)


def test_as_of_uses_nothing_published_later(draw_campaign):
    table = draw_campaign(2, 60)[0]
    table["published"] = table["date"] + pd.Timedelta(days=20)
    table.loc[::3, "sample_size"] = np.nan
    is_later = table["published"] > "2030-06-01"
    changed = table.assign(Newcomer=np.where(is_later, 30, np.nan), state=np.where(is_later, "Ohio", None))
    changed.loc[is_later, ["Yes", "No", "sample_size"]] = [10, 50, 90_000]
    expected = forecast(table[~is_later], ELECTION_DAY)
    assert (table["date"][is_later] < "2030-06-01").any()
    pd.testing.assert_frame_equal(
        forecast(changed, ELECTION_DAY, as_of="2030-06-01").candidates, expected.candidates
    )


def test_the_window_is_two_years_by_default():
    table = pd.DataFrame(
        {"date": ["2028-09-27", "2028-09-28", LAST_POLL_DAY, "2030-09-29"], "Yes": 50, "No": 45}
    )
    result = forecast(table, ELECTION_DAY)
    assert result.polls == 2
    assert "2028-09-28 to 2030-09-28" in " ".join(str(result).split())
    assert forecast(table, ELECTION_DAY, since="2020-01-01").polls == 3


def test_history_equals_the_forecast_as_of_each_day(draw_campaign):
    table = draw_campaign(3, 20)[0]
    history = forecast(table, ELECTION_DAY).history(4)
    assert history.index[[0, -1]].tolist() == table["date"].iloc[[0, -1]].tolist()
    for day, probabilities in history.iterrows():
        assert (
            probabilities.tolist()
            == forecast(table[table["date"] <= day], ELECTION_DAY).win_probability.tolist()
        )


def test_a_rolling_tracker_counts_each_interview_once():
    ends = pd.Series(pd.date_range("2030-08-01", periods=28))
    polls = pd.DataFrame({"start": ends - pd.Timedelta(days=6), "end": ends, "pollster": "Oak", "race": 0})
    assert compute_unique_fractions(polls).sum() == pytest.approx(34 / 7)
    assert compute_unique_fractions(polls[::7]).tolist() == [1] * 4

    def compute_interval_width(table):
        result = forecast(table.assign(n=300, Yes=52, No=44), "2030-08-29", calibration=Calibration(0.001))
        return result.candidates["high"]["Yes"] - result.candidates["low"]["Yes"]

    assert compute_interval_width(polls) > 1.1 * compute_interval_width(polls.assign(start=ends))


def test_a_sponsors_poll_is_discounted_by_the_learnt_lean():
    table = pd.DataFrame({"date": [LAST_POLL_DAY], "partisan": "REP", "Democrat": 45, "Republican": 45})
    share = forecast(table, ELECTION_DAY, calibration=Calibration(0.01, 0.2)).share["Democrat"]
    assert special.logit(share) == pytest.approx(0.2, abs=0.005)


def test_the_order_of_candidates_is_irrelevant(three_candidate_polls):
    first, second = (
        forecast(three_candidate_polls, ELECTION_DAY, candidates=names).candidates
        for names in ("Yes,No,Maybe", "Maybe,No,Yes")
    )
    pd.testing.assert_frame_equal(first, second.loc[first.index], atol=2e-4)
    assert first[["win_probability", "share"]].sum().tolist() == pytest.approx([1, 1])


def test_a_noisy_minor_candidate_is_not_a_contender():
    rng = np.random.default_rng(0)
    minor = rng.choice([4.0, 16.0], 80)
    dates = pd.date_range("2030-03-01", periods=80)
    table = pd.DataFrame({"date": dates, "n": 3000, "A": 48 - minor / 2, "B": 46 - minor / 2, "C": minor})
    assert forecast(table, ELECTION_DAY).win_probability["C"] < 0.005


def test_the_race_keeps_the_odds_and_the_stress_test_levels_them(example_forecast, three_candidate_polls):
    for result in [example_forecast, forecast(three_candidate_polls, ELECTION_DAY)]:
        assert isinstance(result.race, doxa.Race)
        assert result.race.win_probability().tolist() == pytest.approx(
            result.win_probability.drop("Others", errors="ignore").tolist(), abs=0.01
        )
        stress = result.stress_test()
        probabilities = result.race.win_probability(stress.news)
        assert probabilities[stress.challenger] == pytest.approx(probabilities[stress.favourite], abs=1e-3)
        assert stress.swing == pytest.approx(
            result.share[stress.favourite] - result.share[stress.challenger], rel=0.03
        )
        assert stress.release == result.election_day - pd.Timedelta(days=14)


@pytest.mark.slow
def test_the_scan_finds_an_injected_item_and_claims_no_proof(draw_campaign):
    table = draw_campaign(4, 100)[0]
    clean = forecast(table, ELECTION_DAY).scan(seed=1)
    age = np.maximum((table["date"] - pd.Timestamp("2030-04-11")).dt.days, 0) / 14
    item = 12 * age * np.exp(1 - age)
    injected = forecast(table.assign(Yes=table["Yes"] - item, No=table["No"] + item), ELECTION_DAY).scan(
        seed=1
    )
    assert (clean.unusual, injected.unusual, injected.towards) == (False, True, "No")
    assert abs((injected.onset - pd.Timestamp("2030-04-11")).days) <= 7
    assert "not proof of fake news" in str(injected)
    assert clean.threshold > 1.96
    assert clean.power[2] < 0.25 < clean.power[5] < clean.power[10]


@pytest.mark.parametrize("shares", [(50, 50), (90, 10), (1, 98)])
def test_one_poll_on_the_eve_of_the_election(shares, tmp_path, cli):
    (path := tmp_path / "polls.csv").write_text("date,Yes,No\n{},{},{}\n".format(LAST_POLL_DAY, *shares))
    facts = json.loads(cli("forecast", path, "--election-day", ELECTION_DAY, "--json").out)
    assert facts["candidates"]["Yes"]["share"] == pytest.approx(shares[0] / sum(shares), abs=0.02)
    assert facts["candidates"]["Yes"]["win_probability"] == pytest.approx(round(shares[0] / 50) / 2, abs=0.01)


def test_the_command_prints_what_python_returns(example_forecast, cli):
    facts = json.loads(
        cli(
            *COMMAND, "--json", "--where", "pollster=Synthetic Elm", "--where", "pollster=synthetic alder"
        ).out
    )
    assert facts["polls"] == pd.read_csv(EXAMPLE_POLLS)["pollster"].str.contains("Elm|Alder").sum()
    expected = format_forecast(example_forecast.overview, example_forecast.stress_test().facts())
    assert cli(*COMMAND).out.strip() == expected
    assert "Stress test: To make" in expected
    assert example_forecast.polls == 150


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--where", "state"], "equals sign"), (["--as-of", "01/02/2030"], "YYYY-MM-DD")],
)
def test_bad_options_exit_with_one_message(arguments, message, cli):
    outcome = cli(*COMMAND, *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert re.search(message, outcome.err)


def test_the_report_is_self_contained_and_escapes_names(draw_campaign, tmp_path, cli):
    name = r"<script>$\bad$"
    draw_campaign(6, 8)[0].rename(columns={"Yes": name}).to_csv(path := tmp_path / "polls.csv", index=False)
    outcome = cli(
        "forecast",
        path,
        "--election-day",
        ELECTION_DAY,
        "--report",
        tmp_path / "r.html",
        "--scan",
        "--history",
        "--json",
    )
    assert {"scan", "history", "trend", "house_effects", "stress_test"} <= json.loads(outcome.out).keys()
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert [link[:15] for link in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:image/svg+"] * 3


def test_printing_a_forecast_runs_no_stress_test(example_forecast, monkeypatch):
    monkeypatch.delattr(doxa.polls.Forecast, "stress_test")
    assert "Most votes" in str(example_forecast)


def test_the_trend_plot_shows_every_poll(example_forecast):
    ax = plots.poll_trend(example_forecast)
    assert len(ax.collections[0].get_offsets()) == 150


def test_a_calibration_of_any_numbers_saves_and_opens_from_a_stream(tmp_path):
    Calibration(np.float32(0.125), 0, np.int64(3), pd.Timestamp("2028-11-07")).save(tmp_path / "c.json")
    stream = io.BytesIO((tmp_path / "c.json").read_bytes())
    assert Calibration.load(stream) == Calibration(0.125, 0.0, 3, "2028-11-07")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "state=Ohio"}, "where maps"),
        ({"calibration": 0.1}, "path"),
        ({"candidates": [1, 2]}, "'1'"),
    ],
)
def test_arguments_of_the_wrong_type_are_refused(options, message):
    with pytest.raises(doxa.InputError, match=message):
        forecast(EXAMPLE_POLLS, EXAMPLE_ELECTION_DAY, **options)
