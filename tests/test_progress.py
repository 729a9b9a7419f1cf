"""`progress=True` on every public function that takes `progress`."""

import inspect
import io
import sys

import pytest

import doxa
from doxa.core.progress import show_progress

PACKAGES = doxa, doxa.classic, doxa.election, doxa.experiments, doxa.joined, doxa.media, doxa.polls


def list_public_functions():
    for member in (getattr(package, name) for package in PACKAGES for name in package.__all__):
        if inspect.isclass(member):
            yield from (method for name, method in vars(member).items() if not name.startswith("_"))
        else:
            yield member


def test_every_public_function_validates_progress_before_its_other_arguments():
    functions = {
        function
        for function in filter(inspect.isfunction, list_public_functions())
        if "progress" in inspect.signature(function).parameters or function in doxa.classic.MODELS.values()
    }
    assert {doxa.simulate, doxa.classic.voter, doxa.Electorate.simulate, doxa.forecast} <= functions
    for function in functions:
        with pytest.raises(doxa.InputError, match="progress must be True, False or a function"):
            function(progress="yes")


def test_true_shows_progress_and_false_shows_none(capsys):
    race = doxa.Race({"Yes": 0.5, "No": 0.5}, rate=0.3)
    silent = race.simulate(steps=4, seed=1, progress=False)
    assert capsys.readouterr() == ("", "")
    assert race.simulate(steps=4, seed=1, progress=True).identical(silent)
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.endswith("Simulating: 100%\n")


def test_a_terminal_gets_a_bar_that_stops_where_the_work_failed(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with pytest.raises(KeyError), show_progress("Counting", transient=False) as report:
        report(0.4)
        raise KeyError
    assert "━" in terminal.getvalue() and "40%" in terminal.getvalue() and "100%" not in terminal.getvalue()
