"""Every output path: `~`, extensions, inputs that must not be replaced, and file-system errors."""

import errno
import os
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import doxa
from doxa.io import files
from doxa.io.netcdf import build_metadata
from doxa.polls.model.calibration import US_RACES
from doxa.reports import write_page

RESULT = xr.Dataset({"x": ("n", [1.0, 2.0])}, attrs=build_metadata("test"))
WRITERS = {
    "nc": lambda path: doxa.save(RESULT, path),
    "csv": lambda path: files.write_csv(pd.DataFrame({"x": [1]}), path),
    "html": lambda path: write_page("<p>", path),
    "json": US_RACES.save,
}


@pytest.fixture(autouse=True)
def home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("ties.csv").write_text("source,target\nAnn,Bo\nBo,Cy\nCy,Ann\n")
    Path("agents.csv").write_text("id,party\nAnn,L\nBo,R\nCy,L\n")
    return tmp_path


@pytest.mark.parametrize("extension", WRITERS)
def test_writers_expand_the_home_directory_and_check_the_extension(home_directory, extension):
    WRITERS[extension](f"~/out.{extension.upper()}")
    assert (home_directory / f"out.{extension.upper()}").is_file()
    with pytest.raises(doxa.InputError, match=rf"run\.gexf.* must be \.{extension}"):
        WRITERS[extension]("run.gexf")
    assert not Path("run.gexf").exists()


def test_load_expands_the_home_directory():
    doxa.save(RESULT, "run.nc")
    assert doxa.load("~/run.nc").identical(RESULT)


@pytest.mark.parametrize("path", ["~/a", "./~/a", "~ties.csv", "a/~"])
def test_expansion_is_idempotent(home_directory, path):
    expanded = files.expand_path(path)
    assert files.expand_path(expanded) == expanded
    assert expanded.absolute() == home_directory / path.removeprefix("~/")


@pytest.mark.parametrize(
    "arguments",
    [
        "stability ties.csv --attributes=~/agents.csv --out agents.csv",
        "stability ties.csv --attributes agents.csv --out=~/agents.csv",
        "stability ~/ties.csv --out ties.csv",
        "backtest ~/ties.csv ~/agents.csv --out agents.csv",
    ],
)
def test_an_input_under_another_spelling_is_not_replaced(cli, arguments):
    before = {path: path.read_text() for path in Path().iterdir()}
    result = cli(*arguments.split())
    assert result.code == 2 and "already an input" in result.err
    assert {path: path.read_text() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "extension"),
    [
        ("simulate missing --out run.csv", ".nc"),
        ("campaign missing --out run.json", ".nc"),
        ("electorate missing --out run.xlsx", ".nc"),
        ("stability missing --out run.nc", ".csv"),
        ("backtest missing missing --out run.xlsx", ".csv"),
        ("backtest missing missing --save-calibration run.toml", ".json"),
        ("forecast missing --election-day 2030-06-01 --report run.pdf", ".html"),
    ],
)
def test_a_wrong_extension_is_refused_before_any_input_is_read(cli, arguments, extension):
    result = cli(*arguments.split())
    assert result.code == 2 and f"must be {extension}" in result.err


@pytest.mark.parametrize(
    ("code", "hint"), [(errno.EFBIG, "ulimit -f"), (errno.ENOSPC, "disk space"), (errno.EIO, "")]
)
def test_a_failed_write_names_the_file_and_the_cause(cli, monkeypatch, code, hint):
    def fail_fsync(descriptor):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fail_fsync)
    result = cli("campaign", "ties.csv", "--steps", 2, "--replicas", 2, "--out", "run.nc")
    assert result.code == 2 and hint in result.err
    assert f"Error: Cannot write run.nc: {os.strerror(code)}." in result.err
    assert sorted(map(str, Path().iterdir())) == ["agents.csv", "ties.csv"]
