"""Damage to a study gives an error or a recomputation, never another number."""

import errno
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import filelock
import pandas as pd
import pytest

import doxa
from doxa.experiments import database, run_study, sweep

STUDY = {
    "model": "voter",
    "seed": 1,
    "replicas": 60,
    "fixed": {"network": "complete:5", "steps": 2},
    "vary": {"opinions": [0.2, 0.4, 0.6, 0.8]},
}


def execute_sql(directory, statement):
    with closing(sqlite3.connect(directory / "study.sqlite")) as connection:
        connection.executescript(statement)


def check_zeroed_ranges(tmp_path, stride):
    expected = sweep(STUDY, tmp_path)
    original, behaviours = (tmp_path / "study.sqlite").read_bytes(), set()
    for offset in range(0, len(original) - 100, stride):
        if any(original[offset : offset + 100]):
            (tmp_path / "study.sqlite").write_bytes(original[:offset] + bytes(100) + original[offset + 100 :])
            try:
                result = run_study(STUDY, tmp_path, threads=1)
            except doxa.InputError as error:
                assert "damaged" in str(error)
                behaviours.add("refused")
            else:
                assert result.results.identical(expected), offset
                behaviours.add("recomputed" if result.notes else "unaffected")
    assert {"refused", "recomputed"} <= behaviours


def test_zeroed_bytes_change_no_number(tmp_path):
    check_zeroed_ranges(tmp_path, 1000)


@pytest.mark.slow
def test_zeroed_bytes_at_any_offset_change_no_number(tmp_path):
    check_zeroed_ranges(tmp_path, 50)


@pytest.mark.parametrize(
    "statement", ["UPDATE study SET keys = replace(keys, '0.2', '0.3')", "DELETE FROM study"]
)
def test_a_changed_definition_is_refused(tmp_path, statement):
    sweep(STUDY, tmp_path)
    execute_sql(tmp_path, statement)
    for call in lambda: sweep(STUDY, tmp_path), lambda: doxa.replay(tmp_path, {"opinions": 0.4}):
        with pytest.raises(doxa.InputError, match="damaged"):
            call()


def test_foreign_databases_and_files_are_not_modified(tmp_path, read_files):
    execute_sql(tmp_path, "CREATE TABLE study (keys, files); INSERT INTO study VALUES (1, 2)")
    before = read_files(tmp_path)
    with pytest.raises(doxa.InputError, match="not a doxa study"):
        sweep(STUDY, tmp_path)
    assert read_files(tmp_path) == before
    (tmp_path / "study.sqlite").write_bytes(b"")
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(doxa.InputError, match="belongs to no study"):
        sweep(STUDY, tmp_path)
    (tmp_path / "results.csv").rename(tmp_path / ".notes.partial.txt")
    sweep(STUDY, tmp_path)
    assert (tmp_path / ".notes.partial.txt").read_text() == "mine"


@pytest.mark.parametrize("version", [1, 2])
def test_each_stored_format_is_reused_whole_with_bounded_intervals(tmp_path, version):
    stored = shutil.copytree(Path(__file__).parent / f"stored_v{version}", tmp_path / "stored")
    for _ in range(2):  # the first run migrates
        result = run_study(stored / "study.toml", stored / "out")
        assert (result.reused, result.notes) == (result.runs, ())
    sweep(stored / "study.toml", tmp_path / "new")
    old, new = (pd.read_csv(directory / "results.csv") for directory in (stored / "out", tmp_path / "new"))
    pd.testing.assert_frame_equal(old, new, rtol=1e-9)
    assert old["low"].min() == 0


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def refuse_lock(*args, **kwargs):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock, "FileLock", refuse_lock)
    with pytest.raises(OSError, match=r"study\.lock: the file system does not support file locks"):
        sweep(STUDY, tmp_path)


@pytest.mark.parametrize(
    ("code", "size_limit", "cause"),
    [
        ("SQLITE_IOERR_RDLOCK", None, "does not support file locks"),
        ("SQLITE_IOERR_WRITE", 4096, r"ulimit -f\) is 4,096 bytes"),
        ("SQLITE_FULL", None, "Free some disk space"),
        ("SQLITE_READONLY", None, "permissions"),
    ],
)
def test_a_database_error_names_the_file_and_the_cause(tmp_path, monkeypatch, code, size_limit, cause):
    monkeypatch.setattr(database, "_get_file_size_limit", lambda: size_limit)
    error = sqlite3.OperationalError("disk I/O error")
    error.sqlite_errorname = code
    with (
        pytest.raises(OSError, match=rf"study\.sqlite.*{cause}"),
        database.open_database(tmp_path / "study.sqlite"),
    ):
        raise error
