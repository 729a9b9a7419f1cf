"""Each interface names parameters in its own syntax, and accepts every reading that it offers."""

import ast
import json
import pickle
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa import InputError
from doxa.core.validation import require_choice, validate_bool

ELECTION_DAY = "2030-06-01"
RACES = "date,Post,Red,Blue\n" + "".join(
    f"2030-05-{day:02},{post},{share},{100 - share}\n"
    for day in range(1, 13)
    for post, share in [("Mayor's seat", 60 + day % 2), ("Senate", 30 + day % 2)]
)
TWO_PARTY = 'date,"Red, Jr",Blue,Red 2PP,Blue 2PP\n2030-05-01,52,48,51,49\n'
AMBIGUOUS_FILES = [
    ("network", "who,whom,my qz\na,b,3\nb,c,5\n"),
    ("network", "0,1\n10,11\n11,12\n"),
    ("network", "0,7,8\n1,8,9\n2,9,10\n3,10,11\n4,11,12\n5,12,7\n"),
    ("network", "from,to,sign\na,b,1\nb,c,0\n"),
    ("network", '*Vertices 3\n*Arcs\n1 2\n*Arcs :2 "x y"\n2 3\n'),
    ("network", "from,to,weight,time\na,b,1,2014\na,b,-1,2015\nb,c,1,2014\nb,c,1,2015\n"),
    ("tosses", "0\n1\n0\n1\n"),
    ("polls", RACES),
    ("polls", TWO_PARTY),
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def list_readings(message):
    """Return the options in an ambiguity error, without their descriptions."""
    choices = re.search(r"Choose one: (.*?)\.( To pool.*)?$", message.strip())[1]
    return [re.sub(r" \([^()]*\)$", "", choice) for choice in choices.split("; ")]


def parse_keywords(text):
    return {each.arg: ast.literal_eval(each.value) for each in ast.parse(f"f({text})").body[0].value.keywords}


@pytest.mark.parametrize(("kind", "text"), AMBIGUOUS_FILES)
def test_every_offered_reading_is_accepted_by_the_interface_that_offers_it(kind, text, cli):
    Path("in.csv").write_text(text)
    read = {
        "network": doxa.read_network,
        "tosses": doxa.read_tosses,
        "polls": lambda path, **options: doxa.forecast(path, ELECTION_DAY, **options),
    }[kind]
    with pytest.raises(InputError) as raised:
        read("in.csv")
    readings = list_readings(str(raised.value))
    assert len(readings) > 1
    assert raised.value.parameter in parse_keywords(readings[0])
    for reading in readings:
        read("in.csv", **parse_keywords(reading))

    command = {
        "network": ["inspect", "in.csv", "--kind", "network"],
        "tosses": ["simulate", "complete:3", "--tosses", "in.csv"],
        "polls": ["forecast", "in.csv", "--election-day", ELECTION_DAY],
    }[kind]
    flags = list_readings(cli(*command).err)
    assert [cli(*command, *shlex.split(each)).code for each in flags] == [0] * len(readings)

    model, fixed = {
        "network": ("altafini", {"network": "in.csv"}),
        "tosses": ("simulate", {"network": "complete:3", "tosses": "in.csv"}),
        "polls": ("forecast", {"polls": "in.csv", "election_day": ELECTION_DAY}),
    }[kind]
    with pytest.raises((InputError, doxa.experiments.PointsFailed)) as raised:
        doxa.sweep({"model": model, "fixed": fixed}, "ambiguous")
    failures = Path("ambiguous/failures.csv")
    keys = list_readings(pd.read_csv(failures)["error"][0] if failures.exists() else str(raised.value))
    assert len(keys) == len(readings)
    for index, entries in enumerate(keys):
        extra = tomllib.loads(f"fixed = {{ {entries} }}")["fixed"]
        doxa.sweep({"model": model, "fixed": fixed | extra}, f"out{index}")


def test_an_invalid_value_is_named_by_keyword_flag_and_key(cli):
    with pytest.raises(InputError, match=r"^learning_rate must be .* from 0 to 0\.5") as raised:
        doxa.Society(doxa.Network.complete(3), 0.7)
    assert pickle.loads(pickle.dumps(raised.value)).parameter == "learning_rate"
    assert cli("simulate", "complete:3", "--learning-rate", 0.7).err.startswith("Error: --learning-rate ")
    assert "--weight-column has no effect" in cli("inspect", "complete:3", "--weight-column", "w").err
    with pytest.raises(InputError, match=r"^weight_column has no effect"):
        doxa.sweep({"model": "degroot", "fixed": {"network": "complete:3", "weight_column": "w"}}, "out")
    assert InputError("Unknown agent.").parameter is None


def test_the_date_column_of_fact_checks_is_named_by_its_own_flag(cli):
    Path("checks.csv").write_text(
        "claim date,review date\n" + "".join(f"2030-01-0{day},2030-02-0{day}\n" for day in (1, 2, 3))
    )
    command = ["race", "--favours", "Yes", "--fact-checks", "checks.csv"]
    assert list_readings(cli(*command).err) == ["--date-column 'claim date'", "--date-column 'review date'"]


def test_notes_follow_the_interface_too(cli):
    Path("polls.csv").write_text("date,Red,Blue\n2030-05-01,52,48\n")
    notes = json.loads(cli("forecast", "polls.csv", "--election-day", ELECTION_DAY, "--json").out)["notes"]
    assert any("--column pollster=HEADING" in note for note in notes)
    assert "columns={'pollster': 'HEADING'}" in " ".join(
        doxa.forecast("polls.csv", ELECTION_DAY).overview["notes"]
    )


def test_the_page_names_its_fields_and_falls_back_to_python():
    pytest.importorskip("panel")
    from doxa.core.interface import format_arguments, format_parameter, use_interface
    from doxa.explorer.poll_view import PollView

    with use_interface(PollView.create_form()):
        assert str(InputError("as_of is late.")) == "“Published by” is late."
        assert format_parameter("columns") == "“Columns”"
        assert format_arguments(where={"state": ["A", "B"]}) == "“Keep rows where” set to state=A,state=B"
        assert format_arguments(columns={"end": "Until"}) == "“Last day of fieldwork” set to Until"
        assert format_arguments(day_first=True) == "“01/02 means” set to 1 February"
        assert format_arguments(layout="list") == "layout='list' in Python"


def test_no_message_outside_the_commands_names_a_flag():
    package = Path(doxa.__file__).parent
    offenders = []
    for path in set(package.rglob("*.py")) - set(package.glob("cli/*.py")):
        if not re.search(r"--[a-z]", source := path.read_text(encoding="utf-8")):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [
            str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings
        ]
        offenders += [(path.name, text) for text in texts if re.search(r"(?<![\w-])--[a-z]", text)]
    assert not offenders


@pytest.mark.parametrize("value", [pd.NA, np.nan, "no", [True], np.array([True]), 2])
def test_only_truth_values_pass_as_booleans_or_choices(value):
    with pytest.raises(InputError, match=r"^header must be True or False"):
        validate_bool("header", value)
    with pytest.raises(InputError, match="Unknown device"):
        require_choice("device", value, ("cpu", "cuda"))
    assert [validate_bool("header", each) for each in (np.True_, 0, None)] == [True, False, False]
