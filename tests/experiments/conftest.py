import pytest
from matplotlib.figure import Figure

from doxa.experiments.models.media import Simulate
from doxa.plot import studies


@pytest.fixture(autouse=True)
def stub_figure(request, monkeypatch):
    """Drawing takes longer than these studies do. Tests that use `real_figures` get them."""
    if "real_figures" not in request.fixturenames:
        monkeypatch.setattr(studies, "study_overview", lambda results, heat_map: Figure((0.1, 0.1)))


@pytest.fixture
def real_figures():
    """Disable `stub_figure`."""


@pytest.fixture
def study():
    return {
        "model": "simulate",
        "seed": 5,
        "replicas": 6,
        "fresh": ["network", "partisans"],
        "fixed": {"network": "barabasi-albert:20,2,opponents=0.2", "steps": 40, "record": ["dwell"]},
        "vary": {"partisans": [1, 4], "learning_rate": [0.1, 0.25, 0.4]},
    }


@pytest.fixture
def launches(monkeypatch):
    """Each launch of `simulate` in a study, as its calls."""
    recorded, measure = [], Simulate.measure_together

    def record_launch(calls):
        recorded.append(calls)
        return measure(calls)

    monkeypatch.setattr(Simulate, "measure_together", record_launch)
    return recorded


@pytest.fixture
def read_files():
    """A function that returns the content of every file below a directory, except its lock."""
    return lambda directory: {
        path.name: path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }
