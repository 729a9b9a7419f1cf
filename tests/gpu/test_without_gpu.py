"""Tests that need no GPU: the kernels under CUDA's simulator, their compilation, and the errors."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import doxa
from doxa.kernels.belief import engine

if os.environ.get("DOXA_REQUIRE_CUDA") and not find_spec("numba_cuda"):
    raise ImportError("DOXA_REQUIRE_CUDA is set, but the cuda extra is not installed.")
needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="the cuda extra is not installed")


def build_society(agents, opponents=0, **options):
    return doxa.Society(doxa.Network.barabasi_albert(agents, 3, opponents=opponents, seed=1), **options)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch, cli):
    monkeypatch.setattr(engine, "find_spec", lambda name: None)
    outcome = cli("simulate", "complete:5", "--device", "cuda")
    assert (outcome.code, outcome.out) == (2, "")
    assert 'pip install ".[cuda]"' in outcome.err


@needs_extra
def test_a_missing_gpu_is_an_error_and_not_a_fallback(monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    with pytest.raises(doxa.InputError, match="NVIDIA driver"):
        doxa.simulate(build_society(5), doxa.Coin(0.6), device="cuda")


@needs_extra
@pytest.mark.slow
def test_the_kernels_under_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).with_name("test_against_cpu.py"))]
    process = subprocess.run(
        command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout[-4000:]
    assert "skipped" not in process.stdout


class LaunchIntercepted(Exception):
    pass


def create_host_array(shape, dtype, strides=None):
    if strides is None:
        return np.zeros(shape, dtype)
    return np.ndarray(shape, dtype, np.zeros(shape[0] * strides[0], np.uint8), strides=strides)


@needs_extra
@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "replicas", "record", "first_step", "instruction"),
    [
        (build_society(100, grid=[0.4, 0.6], partisans={1: 0.4}), 64, (), 0, "ld.shared.v2.f64"),
        (build_society(100, partisans={7: 0.3}), 64, ["dwell", "votes"], 600, "ld.shared.v2.f64"),
        (build_society(1000, 0.3), 70, ["dwell", "confidence"], 0, "bar.sync"),
        (build_society(20_000), 1, (), 0, "cudaCGSynchronize"),
    ],
    ids=["one column", "merged bins", "global memory", "whole grid"],
)
def test_the_kernels_compile_for_sm_90(monkeypatch, model, replicas, record, first_step, instruction):
    from numba import cuda, typeof

    from doxa.kernels.belief import gpu, gpu_kernels, gpu_layout

    def intercept_launch(layout, blocks, shared_bytes, arguments):
        raise LaunchIntercepted(layout, arguments)

    # Mock the properties of an H100 for the layout and the compiler.
    for module in (gpu, gpu_layout):
        monkeypatch.setattr(
            module, "get_device_properties", lambda: gpu_layout.DeviceProperties(132, 232_448, 1024)
        )
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0))
    )
    monkeypatch.setattr(gpu, "get_free_bytes", lambda: 80e9)
    monkeypatch.setattr(gpu, "launch", intercept_launch)
    monkeypatch.setattr(cuda, "is_available", lambda: True)
    monkeypatch.setattr(cuda, "device_array", create_host_array)
    monkeypatch.setattr(cuda, "to_device", lambda array: array)
    coin = doxa.Coin(0.6, hostility=0.5 * ("confidence" in record))  # one case compiles that rule too
    start = doxa.simulate(model, coin, first_step, replicas=replicas, record=record, seed=1)
    with pytest.raises(LaunchIntercepted) as launched:
        doxa.resume(start, 10, device="cuda")

    layout, arguments = launched.value.args
    kernel = gpu_kernels.get_kernel(layout.arrangement, layout.register_count)
    ptx, _ = cuda.compile_ptx(kernel.py_func, tuple(map(typeof, arguments)), cc=(9, 0), abi="numba")
    assert ".target sm_90" in ptx
    assert "fma.rn.f64" in ptx
    assert instruction in ptx
