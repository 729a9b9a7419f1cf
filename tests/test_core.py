"""Errors, files, stored results, intervals, seeds, resources and the terminal."""

import csv
import io
import json
import math
import os

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, strategies as st
from scipy import stats

from doxa import InputError
from doxa.cli import console
from doxa.core import memory, parallel, progress, random
from doxa.core.errors import build_choice_error
from doxa.core.intervals import Estimate, estimate_mean, estimate_share
from doxa.core.validation import validate_float, validate_int
from doxa.io import files, netcdf


@pytest.mark.parametrize(
    "value", [-1, 1.5, True, "3", None, math.nan, math.inf, 10**400], ids=lambda value: repr(value)[:6]
)
def test_an_invalid_count_is_refused_by_name(value):
    with pytest.raises(InputError, match="steps must be a whole number"):
        validate_int("steps", value)


@pytest.mark.parametrize(
    "value", [-0.1, 1.1, "0.5", math.nan, math.inf, 10**400], ids=lambda value: repr(value)[:6]
)
def test_an_invalid_share_is_refused_with_the_range(value):
    with pytest.raises(InputError, match="share must be a finite number from 0 to 1"):
        validate_float("share", value, 0, 1)


def test_numbers_keep_their_value():
    assert [validate_int("n", value) for value in (1e6, np.int8(3), 2**63 - 1)] == [10**6, 3, 2**63 - 1]


def test_an_unknown_name_suggests_the_closest_choice():
    assert "Did you mean 'Dwell'?" in str(build_choice_error("observable", "dwel", ["paths", "Dwell"]))


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.write_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_symlinks_and_permissions(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(path)
    files.write_csv(pd.DataFrame({"x": [1]}), link)
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "x\n1\n", 0o600)


def test_unwritable_or_colliding_outputs_are_refused(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(source)
    os.mkfifo(tmp_path / "pipe")
    for names, message in [
        (["."], "is a directory"),
        (["no/a.csv"], "does not exist"),
        (["pipe"], "not an ordinary file"),
        (["link.csv"], "already an input"),
        (["a.csv", "a.csv"], "already an input or output"),
    ]:
        with pytest.raises(InputError, match=message):
            files.require_outputs([tmp_path / name for name in names], [source])


@given(st.text('=+-@ \t\r\n,"x1', min_size=1), st.sampled_from([object, "str", "category"]))
def test_text_in_a_csv_file_stays_one_cell_and_no_formula(text, dtype):
    table = pd.DataFrame({text: pd.Series([text], dtype=dtype), "n": [-1.5]})
    heading, row = csv.reader(io.StringIO(files.format_csv(table), newline=""))
    assert heading[0] == row[0] and row[0].removeprefix("'") == text.replace("\r", "\n") and row[1] == "-1.5"
    assert not row[0].lstrip().startswith(("=", "+", "-", "@"))


def test_a_result_round_trips(tmp_path):
    stamp = netcdf.build_metadata("test", seed=2**62, wary=True, truth=None)
    labels = np.array(["Zoë", 7], object)
    netcdf.save(xr.Dataset({"x": ("agent", [0.1, np.nan])}, {"agent": labels}, stamp), tmp_path / "a.nc")
    loaded = netcdf.load(tmp_path / "a.nc")
    np.testing.assert_array_equal(loaded["x"], [0.1, np.nan])
    assert (loaded["agent"].values.tolist(), loaded.attrs) == (["Zoë", 7], stamp)


@pytest.mark.parametrize(
    ("version", "size", "message"),
    [(3, 1, "newer doxa"), ("one", 1, "no format version"), (1, 10**7, "GB of memory")],
)
def test_foreign_and_oversized_results_are_refused(tmp_path, version, size, message):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file.attrs["format_version"] = version
        file.create_dataset("x", (size, size), float, chunks=(1, 1))
    with pytest.raises(InputError, match=message):
        netcdf.load(tmp_path / "a.nc")


def test_a_truncated_result_is_refused(tmp_path):
    netcdf.save(
        xr.Dataset({"x": ("n", np.arange(999))}, attrs=netcdf.build_metadata("test")), path := tmp_path / "a"
    )
    for size in (path.stat().st_size // 2, 0):
        os.truncate(path, size)
        with pytest.raises(InputError, match="not a doxa result"):
            netcdf.load(path)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (10, 10), (500, 1234)])
def test_shares_get_wilsons_interval(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert estimate_share(successes, trials) == pytest.approx((successes / trials, *expected))


def test_means_get_students_interval():
    samples = [1.0, 2.0, 4.0, 9.0]
    expected = stats.ttest_1samp(samples, 0).confidence_interval(0.9)
    assert estimate_mean(samples, 0.9) == pytest.approx((4, *expected))
    assert (str(estimate_mean([3])), f"{Estimate(0.5, 0.25, 0.75):.0%}") == ("3", "50% (25% to 75%)")


def test_seeds_are_reproducible_and_streams_differ():
    draws = [random.create_generator(7, stream).random() for stream in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert random.resolve_seed(0) == 0 and len({random.resolve_seed(None) for _ in range(5)}) > 1


def test_thread_count_progress_scaling_and_memory_check():
    assert parallel.resolve_threads(3) == 3 and 1 <= parallel.resolve_threads(None) <= os.cpu_count()
    progress.scale_progress((fractions := []).append, 0.5, 0.75)(0.5)
    assert fractions == [0.625]
    with pytest.raises(InputError, match=r"1,000,000\.0 GB .* Use fewer\."):
        memory.require_memory(1e15, "Use fewer.")


def test_command_output_escapes_control_characters_and_is_strict_json(capsys):
    console.print_result("a\x1b[2J\r\u202eé\nb", {}, False)
    assert capsys.readouterr().out == "a\\x1b[2J\\r\\u202eé\nb\n"
    console.print_result("", {1: np.array([np.nan, 2]), "e": Estimate(1, -np.inf, 2)}, True)
    assert json.loads(capsys.readouterr().out) == {"1": [None, 2], "e": {"value": 1, "low": None, "high": 2}}
