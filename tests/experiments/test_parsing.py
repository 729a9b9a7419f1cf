import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import doxa
from doxa.experiments import sweep
from doxa.experiments.parsing import read_study
from doxa.experiments.values import GridRange

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
TEMPLATE = 'model = "simulate"\n{}\n[fixed]\nnetwork = "complete:10"\n{}\n'


@pytest.mark.parametrize(
    ("top_level", "fixed_lines", "message"),
    [
        ("replcas = 3", "", "Did you mean 'replicas'"),
        ("", "learning_rat = 0.1", "Did you mean 'learning_rate'"),
        ("", "[vary]\nLearning_Rate = [0.1]", "Did you mean 'learning_rate'"),
        ("", "[vari]\ntruth = [0.1]", "Did you mean 'vary'"),
        ("", "[grid]\ntruth = [0.1]", r"Did you mean \[vary\]"),
        ("", "[vary]\ntruth = {from = 0, to = 1, cuont = 3}", "range of truth.*Did you mean 'count'"),
        ("", "[vary]\ntruth = {from = 0, to = 1}", "needs a count"),
        ("", "[vary]\ntruth = {from = 0, to = 1, count = 3, scale = 'log'}", "above 0"),
        ("", "[vary]\ntruth = {from = 0, to = 1, step = 1e-300}", "limit"),
        ("", "[vary]\ntruth = 0.5", r"under \[fixed\]"),
        ("", "[vary]\nsteps = [1, 1.0]", "lists 1 twice"),
        ("", "[vary]\nlearning_rate = [0.1, 0.7]", "cannot be 0.7: it should be from 0 to 0.5"),
        (
            "",
            "partisans = 1\n[vary]\npartisan_bias = [0.31, 0.32]",
            "At partisan_bias = 0.31: The grid has no bias",
        ),
        ("", "[vary]\npartisan_bias = [0.3, 0.4]", "no effect without partisans"),
        ("", "partisans = [1, 2]", r"rival camps.*under \[vary\]"),
        ("", "steps = 2.5", "steps cannot be 2.5: it should be a whole number"),
        ("", "steps = true", "steps cannot be true"),
        ("", "truth = nan", "cannot hold nan"),
        ("", "record = ['dwel']", "Did you mean 'dwell'"),
        ("", "truth = 0.5\n[vary]\ntruth = [0.1]", "more than one"),
        ("", "truth = '{bias}'", "has no values"),
        ("", "truth = '{bias}'\n[vary]\nbais = [0.1]", "Did you mean 'bias'"),
        ("", "truth = '{value}'\n[vary]\nvalue = [0.1]", "cannot be called"),
        ("", "seed = 1", "above the first table"),
        ("steps = 1", "", r"Move it under \[fixed\]"),
        ("fresh = ['networks']", "", "Did you mean 'network'"),
        ("samples = 3", "", r"both a \[sample\]"),
        ("samples = 3", "[sample]\nlearning_rate = {from = 0, to = 0.501}", "cannot be 0.501"),
        ("samples = 100_000_000", "[sample]\ntruth = [0.1]", "limit of 10,000,000"),
        ("samples = 1e30", "[sample]\ntruth = [0.1]", "samples"),
        ("", "attributes = 'nodes.csv'", "There is no file"),
        ("", "attributes = '~nodes.csv'", "There is no file"),
        ("", 'attributes = "C:\\Users\\nodes.csv"', "forward slashes"),
        ("", "partisans = 0.1", "use partisan_share"),
        ("", "[vary]\npartisans = {from = 1, to = 2, count = 3}", "whole = true"),
        ("", "record = 'dwell,learning'", "list in brackets"),
        (
            "",
            "[vary]\ntruth = {from = 0, to = 1, count = 9e6}\nsteps = {from = 0, to = 9e6, step = 1}",
            "more points",
        ),
        ("", f"priors = '{'{a}' * 2000}'\n[vary]\na = [1]", "limit of 4,096"),
        ("", f"priors = '{{a}}.'\n[vary]\na = ['{'a' * 5000}']", "too long"),
        ("", "truth = 0,6", "not valid TOML.*line 5"),
        ("", "truth = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_study_is_refused_before_any_work(tmp_path, top_level, fixed_lines, message):
    (tmp_path / "study.toml").write_text(TEMPLATE.format(top_level, fixed_lines))
    with pytest.raises(doxa.InputError, match=message):
        sweep(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"model": "simulat"}, "Did you mean 'simulate'"),
        ({"modle": "simulate"}, "Did you mean 'model'"),
        ({"model": "simulate"}, "network is missing"),
        ({"model": "voter", "vary": {"network": ["lattice:3", "latice:3"]}}, "Did you mean 'lattice'"),
        ({"model": "stability", "replicas": 2, "fixed": {"network": "complete:3"}}, "use repeats"),
        ({"model": "simulate", "fixed": {"network": "complete:3", "truth": object()}}, "cannot hold"),
        ({"model": "race", "fixed": {"favours": "Yes", "at": 0.5, "frequency": 2}}, "not both"),
        ({"model": "race", "vary": {"strength": [1, 2]}}, "strength has no effect without favours"),
    ],
)
def test_a_bad_mapping_is_refused(study, message):
    with pytest.raises(doxa.InputError, match=message):
        read_study(study)


def test_a_model_without_a_gpu_version_refuses_the_device():
    with pytest.raises(doxa.InputError, match="Unknown device for race"):
        read_study({"model": "race"}, device="cuda")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_hyphenated_keys_are_accepted(tmp_path, encoding):
    text = TEMPLATE.format("seed = 1", "steps = 1e3\n[vary]\nlearning-rate = [0.1]")
    (tmp_path / "study.toml").write_text(text, encoding, newline="\r\n")
    study = read_study(tmp_path / "study.toml")
    assert (study.fixed["steps"], study.vary) == (1000, {"learning_rate": [0.1]})


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ({"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3]),
        ({"from": 1, "to": 0, "step": 0.4}, [1, 0.6, 0.2]),
        ({"from": -0.1, "to": 0.2, "count": 4}, [-0.1, 0, 0.1, 0.2]),
        ({"from": 1, "to": 1000, "count": 4, "scale": "log"}, [1, 10, 100, 1000]),
        ({"from": 1, "to": 3, "count": 9, "whole": True}, [1, 2, 3]),
        ({"from": 2, "to": 2, "step": 1}, [2]),
    ],
)
def test_a_range_expands_to_its_values(table, values):
    assert GridRange.parse_table(table).list_values() == values


@given(st.integers(0, 99), st.integers(100, 500), st.integers(1, 30), st.integers(2, 5))
def test_a_refined_range_contains_the_coarse_one(start, stop, interval_count, factor):
    coarse, fine = (
        GridRange.parse_table({"from": start / 100, "to": stop / 100, "count": count + 1}).list_values()
        for count in (interval_count, interval_count * factor)
    )
    assert fine[::factor] == coarse
    np.testing.assert_allclose(coarse, np.linspace(start, stop, interval_count + 1) / 100, rtol=1e-11)


NAMES = st.sampled_from(["truth", "grid", "partisans", "from", "to", "count", "x", "attributes", "0"])
VALUES = st.recursive(
    st.integers(-1, 3) | st.floats(0, 1) | st.booleans() | st.sampled_from(["{x}", "{truth}", "", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)


@given(st.dictionaries(NAMES, VALUES, max_size=2), st.dictionaries(NAMES, VALUES, max_size=2), st.booleans())
def test_any_table_is_a_study_or_an_input_error(fixed, varied, sampled):
    table = {"model": "simulate", "fixed": {"network": "complete:5"} | fixed}
    with contextlib.suppress(doxa.InputError):
        study = read_study(table | ({"sample": varied, "samples": 2} if sampled else {"vary": varied}))
        assert read_study(study.to_table()).to_table() == study.to_table()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_are_valid(path):
    study = read_study(path)
    assert len([study.prepare_call(point, 0) for point in study.iter_points()]) > 1
