import numpy as np
import pytest

import doxa
from doxa.experiments import sweep
from doxa.plot.studies import study_measure
from doxa.plot.style import create_figure


@pytest.fixture
def results(tmp_path):
    vary = {"partisans": range(9, 0, -1), "learning_rate": np.linspace(0.05, 0.5, 10)}
    return sweep({"model": "stability", "fixed": {"network": "complete:20"}, "vary": vary}, tmp_path)


def test_a_few_values_give_lines_and_many_a_heat_map(results):
    lines = study_measure(results.isel(learning_rate=[0, 1]), "lambda_p", ax=create_figure().subplots()).lines
    assert [line.get_label() for line in lines] == ["0.05", "0.1"]
    np.testing.assert_allclose(lines[0].get_xydata(), [(count, count / 19) for count in range(1, 10)])
    (mesh,) = study_measure(results, "lambda_p", x="partisans", ax=create_figure().subplots()).collections
    np.testing.assert_allclose(mesh.get_array(), np.tile(np.arange(1, 10) / 19, (10, 1)))
    with pytest.raises(doxa.InputError, match="Did you mean 'lambda_p'"):
        study_measure(results, "lambda")


def test_a_sample_gives_a_scatter_plot(tmp_path):
    study = {"model": "stability", "samples": 9, "fixed": {"network": "complete:20"}}
    results = sweep(study | {"sample": {"partisans": {"from": 1, "to": 9, "whole": True}}}, tmp_path)
    (points,) = study_measure(results, "lambda_p", ax=create_figure().subplots()).collections
    np.testing.assert_allclose(points.get_offsets()[:, 1], points.get_offsets()[:, 0] / 19)
