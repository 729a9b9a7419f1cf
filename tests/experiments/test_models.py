from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa import classic, polls, summarise
from doxa.experiments import replay, sweep
from doxa.experiments.models import MODELS

NEWS = {"favours": "Yes", "frequency": 4, "steps": 8}
REPLICATED = {
    **{name: {"network": "small-world:12,4", "zealots": 2, "steps": 5} for name in classic.MODELS},
    "simulate": {"network": "complete:9", "steps": 300, "stop_early": True, "record": "confidence"},
    "simulate_race": NEWS,
    "electorate": {"voters": 200, "steps": 8, "informed": 0.3, "categories": [1, 3, "mixed"]},
    "campaign": NEWS | {"network": "small-world:12,4", "wary_share": 0.25, "partisans": 2},
}


def test_every_model_is_tested_here():
    searches = "worst_placement", "worst_belief"  # in stability/test_harm.py
    assert {*REPLICATED, *searches, "stability", "race", "forecast"} == set(MODELS)


@pytest.mark.parametrize("model", REPLICATED)
def test_added_replicas_give_the_same_bits(model, tmp_path):
    study = {"model": model, "seed": 2, "fixed": REPLICATED[model]}
    for replicas in (1, 4, 21):
        extended = sweep(study | {"replicas": replicas}, tmp_path / "extended")
    assert extended.identical(sweep(study | {"replicas": 21}, tmp_path / "reference"))
    assert len(extended) > 6


def test_stability_finds_the_papers_threshold(tmp_path):
    study = {"model": "stability", "fixed": {"network": "complete:100"}, "vary": {"partisans": [69, 70]}}
    results = sweep(study, tmp_path)
    assert results["regime_false_consensus"].values.tolist() == [0, 1]
    assert results["growth_rate_low"].isnull().all()
    assert replay(tmp_path, {"partisans": 69}).regime == "turbulent"


def test_partisan_groups_and_named_partisans(tmp_path):
    fixed = {"network": "complete:20", "steps": 1, "partisans": [3, "{rivals}"], "partisan_bias": [0.3, 0.9]}
    sweep({"model": "simulate", "fixed": fixed | {"partisan": 0}, "vary": {"rivals": [5]}}, tmp_path)
    run = replay(tmp_path, {"rivals": 5})
    assert sorted(run["mean_belief"].values[0, run["partisan"]]) == [0.3] * 4 + [0.9] * 5
    assert run["partisan"][0]


def test_a_race_gives_brodys_formula(tmp_path):
    study = {
        "model": "race",
        "fixed": {"shares": {"A": "{lead}", "B": "rest"}, "rate": [[0, 0.3], [0.5, 0.6]]},
        "vary": {"lead": [40, 55]},
    }
    share, spread = np.array([0.4, 0.55]), np.sqrt((0.3**2 + 0.6**2) / 2)
    lead = np.log(share / (1 - share)) / spread
    expected = share * stats.norm.cdf(lead + spread / 2) + (1 - share) * stats.norm.cdf(lead - spread / 2)
    np.testing.assert_allclose(sweep(study, tmp_path)["win_probability_A"], expected)


def test_simulated_flips_match_the_exact_probability(tmp_path):
    fixed = {"favours": "Yes", "at": 0.75}
    exact = sweep({"model": "race", "fixed": fixed}, tmp_path / "exact")["flip_probability"].item()
    study = {"model": "simulate_race", "seed": 1, "replicas": 20_000, "fixed": fixed | {"steps": 4}}
    simulated = sweep(study, tmp_path / "simulated")["unaware_flipped"]
    assert simulated == pytest.approx(exact, abs=4 * np.sqrt(exact / 20_000))


def test_campaign_measures_equal_the_summary_of_its_replay(tmp_path):
    results = sweep({"model": "campaign", "replicas": 9, "fixed": REPLICATED["campaign"]}, tmp_path)
    for measure, row in summarise(replay(tmp_path, replicas=9)).iterrows():
        assert [results[measure + end] for end in ("", "_low", "_high")] == pytest.approx(list(row))


def test_a_survey_is_read_from_its_file(tmp_path):
    (tmp_path / "survey.csv").write_text("lean\n7\n6\n5\n1\n")
    fixed = {"survey": tmp_path / "survey.csv", "issue": {"lean": 4}, "candidate": {"L": [-1], "R": [1]}}
    results = sweep({"model": "electorate", "fixed": fixed | {"rate": 30, "steps": 8}}, tmp_path / "out")
    assert results["informed_share_R"] == 0.75


def test_a_forecast_over_dates(tmp_path):
    day = np.datetime64(polls.EXAMPLE_ELECTION_DAY, "D")
    earlier = day - np.timedelta64(30, "D")
    fixed = {"polls": polls.EXAMPLE_POLLS, "election_day": day.item()}
    results = sweep({"model": "forecast", "fixed": fixed, "vary": {"as_of": [earlier.item()]}}, tmp_path)
    expected = doxa.forecast(polls.EXAMPLE_POLLS, str(day), as_of=str(earlier)).win_probability
    assert [results[f"win_probability_{name}"].item() for name in expected.index] == pytest.approx(
        list(expected)
    )


def test_a_forecast_from_one_sheet_with_a_saved_calibration(tmp_path):
    table, workbook = pd.read_csv(polls.EXAMPLE_POLLS), tmp_path / "polls.xlsx"
    with pd.ExcelWriter(workbook) as writer:
        for sheet, rows in {"Some": table[::3], "Others": table[1::3]}.items():
            rows.to_excel(writer, sheet_name=sheet, index=False)
    calibration = Path(__file__).parents[1] / "polls" / "calibration_v1.json"
    options = {
        "election_day": str(polls.EXAMPLE_ELECTION_DAY),
        "sheet": "Others",
        "calibration": str(calibration),
    }
    results = sweep({"model": "forecast", "fixed": {"polls": str(workbook), **options}}, tmp_path / "out")
    for name, probability in doxa.forecast(workbook, **options).win_probability.items():
        assert results[f"win_probability_{name}"].item() == pytest.approx(probability)
