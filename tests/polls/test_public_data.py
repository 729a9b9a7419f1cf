"""Published tables, as published. These tests skip without DOXA_DATA."""

import pandas as pd
import pytest

from doxa import InputError, backtest, forecast, read_polls
from doxa.polls.model.calibration import US_RACES


@pytest.mark.parametrize(
    ("name", "day", "options", "polls", "left_out", "leader", "final_polls"),
    [
        (
            "brexit_polls.csv",
            "2016-06-23",
            {},
            124,
            {"further rows of a poll": 2, "taken on election day": 1},
            "remain",
            0.51,
        ),
        (
            "2016-general-election-trump-vs-clinton.csv",
            "2016-11-08",
            {"candidates": "Trump,Clinton"},
            453,
            {"sub-samples": 957},
            "Clinton",
            0.525,
        ),
        (
            "uk_2017_opinion_polls.csv",
            "2017-06-08",
            {"since": "2015-05-01"},
            250,
            {"election results or averages": 2},
            "Con",
            0.44,
        ),
        (
            "germany_umfragen.csv",
            "2017-09-24",
            {"since": "2017-08-01", "candidates": "CDU/CSU,SPD,GRÜNE,FDP,LINKE,AfD"},
            None,
            {"without shares": 1},
            "CDU/CSU",
            0.375,
        ),
        ("president_polls_2024.csv", "2024-11-05", {"candidates": "Harris,Trump"}, None, {}, "Trump", 0.505),
        (
            "polls_auxiliary_dataset.tsv",
            "2012-11-06",
            {"where": {"election": "Pres", "state": "OH"}},
            None,
            {},
            "democratic",
            0.515,
        ),
    ],
)
def test_each_table_gives_a_forecast_near_its_last_polls(
    data, name, day, options, polls, left_out, leader, final_polls
):
    result = forecast(data / "polls" / name, day, **options)
    assert polls in (None, result.polls)
    assert left_out.items() <= result.used.left_out.items()
    assert result.share.idxmax() == leader
    assert result.share[leader] == pytest.approx(final_polls, abs=0.015)


@pytest.mark.parametrize(
    ("name", "day", "flag"),
    [
        ("president_polls_2024.csv", "2024-11-05", "candidates="),
        ("polls_auxiliary_dataset.tsv", "2012-11-06", "where="),
    ],
)
def test_tables_of_several_races_ask_which(data, name, day, flag):
    with pytest.raises(InputError, match=flag):
        forecast(data / "polls" / name, day)


def test_where_on_a_pollster_keeps_the_rows_of_all_its_clients(data):
    path, where = data / "polls/uk_2017_opinion_polls.csv", {"pollster": "YouGov"}
    assert forecast(path, "2017-06-08", since="2015-05-01", where=where).polls == 63


def test_the_backtest_beats_both_baselines_and_gives_the_default_calibration(data):
    result = backtest(data / "backtest/polls.csv", data / "backtest/races.csv")
    scores = result.comparisons
    assert scores["races"].to_dict() == {"baseline": 1245, "published": 201}
    assert (
        scores["brier"]["published"] < scores["their_brier"]["published"] == pytest.approx(0.0476, abs=5e-5)
    )
    # The figures in docs/backtest.md.
    assert scores["brier"].round(4).to_dict() == {"baseline": 0.0781, "published": 0.0389}
    assert round(scores["their_brier"]["baseline"], 4) == 0.0814
    assert (len(result.scored), round(result.log_loss, 3), round(result.coverage, 3)) == (1375, 0.254, 0.887)
    assert result.calibration.shared_error == pytest.approx(US_RACES.shared_error, abs=0.001)
    assert result.calibration.partisan_lean == pytest.approx(US_RACES.partisan_lean, abs=0.001)
    assert result.calibration.last_election == US_RACES.last_election


@pytest.fixture(scope="module")
def archive(data):
    """Whole campaigns, without the five races whose result differs from row to row."""
    rows = pd.read_csv(data / "polls/polls_auxiliary_dataset.tsv", sep="\t")
    rows["race"] = rows["election"] + rows["state"] + rows["year"].astype(str)
    rows = rows[rows.groupby("race")["finalTwoPartyVSDemocratic"].transform("nunique") == 1]
    results = {"finalTwoPartyVSDemocratic": "democratic", "finalTwoPartyVSRepublican": "republican"}
    return rows, rows.drop_duplicates("race")[["race", "electionDate", *results]].rename(columns=results)


@pytest.mark.slow
@pytest.mark.parametrize(("days", "documented_coverage"), [(7, 0.896), (30, 0.894), (90, 0.921)])
def test_intervals_cover_whole_campaigns_in_a_backtest(archive, days, documented_coverage):
    result = backtest(*archive, days_before=days)
    assert (len(result.forecasts), round(result.coverage, 3)) == (309, documented_coverage)


@pytest.mark.slow
def test_intervals_cover_whole_campaigns_forecast_one_at_a_time(archive):
    (rows, races), covered = archive, []
    for race, day, result, _ in races.itertuples(index=False):
        as_of = pd.Timestamp(day) - pd.Timedelta(days=30)
        polls = rows[
            (rows["race"] == race)
            & rows["endDate"].between(f"{int(day[:4]) - 2}{day[4:]}", str(as_of.date()))
        ]
        if len(polls):
            table = read_polls(polls, day_first=False)
            _, _, low, high = forecast(table, day, as_of=as_of).candidates.loc["democratic"]
            covered.append(low <= result / 100 <= high)
    assert 0.85 <= sum(covered) / len(covered) <= 0.95
