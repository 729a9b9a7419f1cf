from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import doxa
from doxa.experiments import PointsFailed, estimate_cost, replay, run_study, sweep, worker
from doxa.experiments.models import CostEstimate, media
from doxa.kernels.belief import cpu


def test_each_point_is_the_summary_of_a_plain_simulation(study, tmp_path):
    study["fresh"] = []
    results = sweep(study, tmp_path)
    assert results["dwell_mean"].dims == ("partisans", "learning_rate")
    point = {"partisans": 4, "learning_rate": 0.1}
    network = doxa.Network.barabasi_albert(20, 2, opponents=0.2, seed=5)
    society = doxa.Society(network, 0.1, partisans=doxa.choose_partisans(network, 0.3, count=4, seed=5))
    seed = replay(tmp_path, point).attrs["seed"]
    run = doxa.simulate(society, doxa.Coin(0.6), 40, replicas=6, seed=seed, record="dwell")
    for measure, row in doxa.summarise(run).iterrows():
        actual = [results[measure + end].sel(point).item() for end in ("", "_low", "_high")]
        np.testing.assert_array_equal(actual, row)
    np.testing.assert_array_equal(replay(tmp_path, point, replica=3)["belief"], run["belief"][3:4])


def test_the_table_and_the_saved_dataset_agree(study, tmp_path):
    results = sweep(study, tmp_path)
    assert doxa.load(tmp_path / "results.nc").identical(results)
    table = pd.read_csv(tmp_path / "results.csv", converters={"value": float})
    assert list(table) == ["partisans", "learning_rate", "measure", "value", "low", "high", "runs"]
    assert len(table) == 6 * 5
    for row in table.itertuples():
        cell = results.sel(partisans=row.partisans, learning_rate=row.learning_rate)
        assert (row.value, row.runs) == (cell[row.measure], 6)
    row = table[table["measure"] == "mean_belief"].iloc[-1]
    assert doxa.summarise(replay(tmp_path, row, replicas=6)).loc["mean_belief", "value"] == row["value"]


@pytest.mark.parametrize("grid", [21, pytest.param([0.3, 0.6], marks=pytest.mark.slow)])
def test_threads_and_blocks_do_not_change_a_bit(study, tmp_path, monkeypatch, launches, grid):
    study["fixed"]["grid"], study["replicas"] = grid, 19
    sweep(study, tmp_path / "reference", threads=1)
    monkeypatch.setitem(
        worker._MAX_BLOCK_COST, "cpu", CostEstimate(cells=4000 if grid == 21 else 400, nanoseconds=1e9)
    )
    monkeypatch.setattr(worker, "_TIME_SLICE_SECONDS", 1e-9)
    sweep(study, tmp_path / "split", threads=3)
    assert sum(map(len, launches)) == 6 + 6 * 10
    assert (tmp_path / "split/results.csv").read_text() == (tmp_path / "reference/results.csv").read_text()


@pytest.mark.parametrize("fresh", [[], ["network"], ["partisans"]])
def test_only_fresh_streams_differ_between_points(study, tmp_path, fresh):
    sweep(study | {"fresh": fresh, "repeats": 2}, tmp_path)
    one, other = (replay(tmp_path, {"partisans": 4, "learning_rate": rate}) for rate in (0.1, 0.4))
    next_repeat = replay(tmp_path, {"partisans": 4, "learning_rate": 0.1}, repeat=1)
    for stream, variable in ("network", "tie_to"), ("partisans", "partisan"):
        assert np.array_equal(one[variable], other[variable]) == (stream not in fresh)
        assert not np.array_equal(one[variable], next_repeat[variable])
    assert len({run.attrs["seed"] for run in (one, other, next_repeat)}) == 3


def test_with_repeats_the_interval_is_between_networks(study, tmp_path):
    study |= {"repeats": 5, "vary": {}}
    results = sweep(study, tmp_path)
    means = [replay(tmp_path, repeat=k, replicas=6)["mean_belief"].mean().item() for k in range(5)]
    expected = stats.t.interval(0.95, 4, np.mean(means), stats.sem(means))
    assert (results["mean_belief_low"], results["mean_belief_high"]) == pytest.approx(expected)


def test_samples_follow_their_distributions_and_keep_their_prefix(tmp_path):
    study = {
        "model": "stability",
        "seed": 1,
        "samples": 300,
        "fixed": {"network": "complete:{agents}", "partisans": 2},
        "sample": {
            "agents": {"from": 5, "to": 8, "whole": True},
            "learning_rate": {"from": 0.001, "to": 0.5, "scale": "log"},
            "truth": [0.6, 0.7],
        },
    }
    few, results = sweep(study | {"samples": 20}, tmp_path), sweep(study, tmp_path)
    assert few.equals(results.isel(sample=slice(20)))
    assert stats.kstest(results["learning_rate"], stats.loguniform(0.001, 0.5).cdf).pvalue > 0.001
    assert stats.chisquare(np.bincount(results["agents"].values - 5, minlength=4)).pvalue > 0.001
    assert abs(np.corrcoef(results["agents"], results["truth"])[0, 1]) < 0.2
    np.testing.assert_allclose(results["lambda_p"], 2 / (results["agents"] - 1))


def test_a_failed_point_is_reported_and_the_rest_finish(study, tmp_path):
    study["vary"] = {"partisans": [1, 25, 4]}
    with pytest.raises(PointsFailed, match="partisans = 25: The number of partisans") as raised:
        sweep(study, tmp_path)
    results = raised.value.outcome.results
    assert results["failed"].values.tolist() == results["mean_belief"].isnull().values.tolist() == [0, 1, 0]
    assert pd.read_csv(tmp_path / "failures.csv")["partisans"].tolist() == [25]
    assert set(pd.read_csv(tmp_path / "results.csv")["partisans"]) == {1, 4}
    study["vary"] = {"partisans": [1, 4]}
    assert run_study(study, tmp_path).reused == 12
    assert not (tmp_path / "failures.csv").exists()


def test_a_gpu_gets_many_points_in_one_launch(study, tmp_path, monkeypatch):
    sizes, run_batch = [], media.run_batch

    def simulate_on_cpu(societies, sources, *, device, **options):
        sizes.append((len(societies), device))
        if any(society.learning_rate[0] == 0.3 for society in societies):
            raise MemoryError("no room")
        return run_batch(societies, sources, **options)

    expected = sweep(study, tmp_path / "cpu")
    monkeypatch.setattr(media, "run_batch", simulate_on_cpu)
    monkeypatch.setattr("doxa.kernels.belief.engine.require_device", lambda device: cpu)
    assert sweep(study, tmp_path / "gpu", device="cuda").identical(expected)
    assert sizes == [(6, "cuda")]
    study["vary"]["learning_rate"] += [0.3, 0.35]
    result = run_study(study, tmp_path / "gpu", device="cuda")
    assert result.failures[["learning_rate", "error"]].values.tolist() == [[0.3, "MemoryError: no room"]] * 2


def test_labels_are_escaped_and_still_replay(tmp_path, real_figures):
    names = ["=1+1", "$a/b_^$"]
    study = {"model": "race", "fixed": {"shares": dict.fromkeys(names, 50)}, "vary": {"favours": names}}
    sweep(study, tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["favours"][0] == "'=1+1"
    assert replay(tmp_path, table.iloc[0]).table["win_probability_with_news"].idxmax() == "=1+1"


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"partisans": 4}, "no value for learning_rate"),
        ({"partisans": 4, "learning_rate": 0.2}, "Unknown value of learning_rate"),
        ({"partisan": 4, "learning_rate": 0.1}, "Did you mean 'partisans'"),
    ],
)
def test_replay_needs_a_point_of_the_study(study, tmp_path, point, message):
    sweep(study, tmp_path)
    with pytest.raises(doxa.InputError, match=message):
        replay(tmp_path, point)


def test_a_dry_run_writes_nothing_and_counts_the_remaining_runs(study, tmp_path, read_files):
    study["replicas"] = 2000
    study["fixed"]["steps"] = 1
    cost = estimate_cost(study, tmp_path / "out")
    assert (cost.points, cost.runs_left) == (6, 12_000)
    assert not (tmp_path / "out").exists()
    sweep(study, tmp_path / "out")
    before = read_files(tmp_path / "out")
    assert 0.5 < cost.disk / sum(map(len, before.values())) < 2
    assert estimate_cost(study | {"replicas": 2001}, tmp_path / "out").runs_left == 6
    assert read_files(tmp_path / "out") == before


def test_a_dry_run_times_a_gpu_on_a_shared_launch(study, monkeypatch):
    sizes, measure = [], media.Simulate.measure_together

    def measure_on_cpu(calls):
        sizes.append(len(calls))
        return measure([partial(call, device="cpu") for call in calls])

    monkeypatch.setattr(media.Simulate, "measure_together", measure_on_cpu)
    assert estimate_cost(study, device="cuda").runs == 36
    assert set(sizes) == {6}
