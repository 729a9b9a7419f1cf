import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.experiments import replay, run_study, sweep

STORED = Path(__file__).parent / "stored_v1"


def test_more_values_replicas_and_repeats_reuse_finished_work(study, tmp_path, launches):
    sweep(study, tmp_path / "extended")
    study |= {"replicas": 9, "repeats": 2}
    study["vary"] = {"learning_rate": {"from": 0.1, "to": 0.4, "step": 0.075}, "partisans": [4.0, 1]}
    study["fixed"]["truth"] = 0.6  # the default
    launches.clear()
    assert run_study(study, tmp_path / "extended").reused == 36
    assert sum(call.keywords["replicas"] for calls in launches for call in calls) == 10 * 18 - 36
    sweep(study, tmp_path / "reference")
    assert (tmp_path / "extended/results.csv").read_text() == (tmp_path / "reference/results.csv").read_text()


def test_an_interrupted_study_without_a_seed_continues(study, tmp_path, launches):
    del study["seed"]

    def interrupt(fraction):
        if fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(study, tmp_path / "interrupted", threads=1, progress=interrupt)
    result = run_study(study, tmp_path / "interrupted")
    assert 0 < result.reused < result.runs
    assert sweep(study | {"seed": result.results.attrs["seed"]}, tmp_path / "reference").identical(
        result.results
    )


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        (None, {"seed": 6}, "seed was 5 and is now 6"),
        (None, {"fresh": "network"}, "fresh was"),
        (None, {"replicas": 5}, "more than 5 replicas"),
        ("fixed", {"steps": 41}, "steps was 40 and is now 41"),
        ("fixed", {"truth": 0.7}, "truth was 0.6 and is now 0.7"),
        ("vary", {"truth": [0.6]}, "truth was 0.6 and is now varied"),
        ("vary", {"partisans": [1, 5]}, "finished work for partisans = 4"),
    ],
)
def test_a_different_study_is_refused(study, tmp_path, read_files, table, change, message):
    sweep(study, tmp_path)
    before = read_files(tmp_path)
    (study[table] if table else study).update(change)
    with pytest.raises(doxa.InputError, match=message):
        sweep(study, tmp_path)
    assert read_files(tmp_path) == before


def test_a_difference_at_the_end_of_a_long_value_is_detected(study, tmp_path):
    study["fixed"] |= {"tosses": [1] * 100, "steps": 100}
    sweep(study, tmp_path)
    study["fixed"]["tosses"][-1] = 0
    with pytest.raises(doxa.InputError, match="tosses was"):
        sweep(study, tmp_path)


def test_a_changed_file_is_detected_and_its_copy_still_replays(study, tmp_path):
    (tmp_path / "ties1.csv").write_text("source,target\na,b\nb,c\nc,d\nd,e\n")
    study["fixed"]["network"], study["vary"] = str(tmp_path / "ties{k}.csv"), {"k": [1]}
    sweep(study, tmp_path / "out")
    (tmp_path / "ties1.csv").write_text("source,target\na,b\nb,c\nc,d\nd,f\n")
    with pytest.raises(doxa.InputError, match=r"content of .*ties1\.csv has changed"):
        sweep(study, tmp_path / "out")
    assert replay(tmp_path / "out", {"k": 1})["agent"].values.tolist() == list("abcde")
    next((tmp_path / "out/inputs").iterdir()).write_text("source,target\na,b\n")
    with pytest.raises(doxa.InputError, match="damaged"):
        replay(tmp_path / "out", {"k": 1})
    shutil.rmtree(tmp_path / "out/inputs")
    with pytest.raises(doxa.InputError, match=r"ties1\.csv is missing"):
        replay(tmp_path / "out", {"k": 1})


def test_a_concurrent_run_is_refused(study, tmp_path):
    refusals = []

    def start_second_run(fraction):
        with pytest.raises(doxa.InputError, match="Another process") as refusal:
            sweep(study, tmp_path)
        refusals.append(refusal)

    assert not sweep(study, tmp_path, progress=start_second_run)["failed"].any()
    assert refusals


@pytest.mark.parametrize(("name", "message"), [("results.csv", "no study"), ("study.sqlite", "Cannot use")])
def test_other_files_are_not_overwritten(study, tmp_path, read_files, name, message):
    (tmp_path / name).write_text("my own work, which took a year")
    with pytest.raises(doxa.InputError, match=message):
        sweep(study, tmp_path)
    assert read_files(tmp_path) == {name: b"my own work, which took a year"}


def test_a_study_whose_every_point_failed_can_be_replaced(tmp_path):
    study = {"model": "degroot", "fixed": {"network": "triad:G2"}}
    assert len(run_study(study, tmp_path).failures) == 1
    study["fixed"]["allies"] = True
    assert not sweep(study, tmp_path)["failed"]


def test_a_store_of_format_1_opens_and_continues(tmp_path):
    shutil.copytree(STORED, tmp_path / "old")
    path = tmp_path / "old/study.toml"
    path.write_text(path.read_text().replace("replicas = 3", "replicas = 4"))
    assert run_study(path, tmp_path / "old/out").reused == 12
    sweep(path, tmp_path / "new")
    old, new = (pd.read_csv(tmp_path / name / "results.csv") for name in ("old/out", "new"))
    pd.testing.assert_frame_equal(old, new, rtol=1e-9)  # the stored part may come from another machine
    assert np.isfinite(old["value"]).any()
    with closing(sqlite3.connect(tmp_path / "new/study.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(doxa.InputError, match="newer doxa"):
        sweep(path, tmp_path / "new")


def test_a_redefined_measure_is_kept_as_stored_but_never_mixed_with_new_points(tmp_path):
    directory = shutil.copytree(STORED.with_name("stored_v1_stability"), tmp_path / "study")
    study_file, output_directory = directory / "study.toml", directory / "out"
    slowest_component, largest_component = 1 - 3**0.5 / 2, 1 / 3
    assert sweep(study_file, output_directory)["lambda_p"].values == pytest.approx([slowest_component] * 2)
    study_file.write_text(study_file.read_text().replace("0.3]", "0.3, 0.4]"))
    assert sweep(study_file, output_directory)["lambda_p"].values == pytest.approx([largest_component] * 3)
    assert run_study(study_file, output_directory).reused == 3
