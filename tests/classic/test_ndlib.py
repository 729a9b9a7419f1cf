"""NDlib is installed only for the benchmarks, so these tests skip elsewhere."""

from pathlib import Path

import numpy as np
import pytest

from doxa import Network

pytest.importorskip("ndlib")

DIRECTED = Network(np.triu(np.random.default_rng(1).random((60, 60)) < 0.1), direction="listens")


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("FJModel", Network.barabasi_albert(200, 3, seed=1)),
        ("FJModel", DIRECTED),
        ("AltafiniModel", Network.barabasi_albert(200, 3, opponents=0.05, seed=1)),
        ("AltafiniModel", Network.two_camps(60, 0.2, seed=1)),
    ],
)
def test_deterministic_models_equal_ndlib(name, network, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.bench_classic import measure_ndlib_error

    assert measure_ndlib_error(name, network, 50) < 1e-12
