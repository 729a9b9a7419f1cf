"""The engine on an NVIDIA GPU against JAX, CuPy and PyTorch on the same device, in float64.

doxa's time is that of the whole call, with set-up and the copy of the results. The baselines start with
their inputs on the device and leave their result there. They run fewer steps, and their time is scaled up.
On 100 agents their dense product can use float64 tensor cores, while doxa's sparse sums read shared memory.
"""

import os
import time
from contextlib import contextmanager
from functools import partial

import numpy as np

import doxa
from benchmarks import baselines
from benchmarks.harness import Row, measure_seconds

os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")  # so that JAX releases device memory
RNG = np.random.default_rng(0)
GRID = np.linspace(0, 1, 21)


@contextmanager
def record_launch_times():
    """Yield a list that collects the seconds of each kernel launch."""
    from doxa.kernels.belief import gpu

    seconds, launch = [], gpu.launch

    def launch_and_time(*arguments):
        start = time.perf_counter()
        launch(*arguments)
        seconds.append(time.perf_counter() - start)

    gpu.launch = launch_and_time
    try:
        yield seconds
    finally:
        gpu.launch = launch


def measure_jax(step, mixing, constants, state, inputs):
    import jax
    from jax.experimental.sparse import BCSR

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_bcoo_cusparse_lowering", True)
    matrix = jax.device_put(mixing) if isinstance(mixing, np.ndarray) else BCSR.from_scipy_sparse(mixing)
    arrays = jax.device_put((constants, state, inputs))

    @jax.jit
    def run_steps(matrix, constants, state, inputs):
        return jax.lax.scan(
            lambda x, step_input: (step(jax.numpy, matrix, *constants, x, step_input), None), state, inputs
        )[0]

    return measure_seconds(lambda: run_steps(matrix, *arrays).block_until_ready())


def measure_cupy(step, mixing, constants, state, inputs):
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from scipy import sparse

    matrix = cupy.asarray(mixing) if isinstance(mixing, np.ndarray) else csr_matrix(sparse.csr_matrix(mixing))
    arrays = [cupy.asarray(array) for array in (*constants, state, inputs)]
    seconds = _measure_loop(partial(step, cupy, matrix), arrays, cupy.cuda.Device().synchronize)
    del matrix, arrays
    cupy.get_default_memory_pool().free_all_blocks()
    return seconds


def measure_torch(step, mixing, constants, state, inputs):
    import torch

    to_device = partial(torch.as_tensor, device="cuda")
    if isinstance(mixing, np.ndarray):
        matrix = to_device(mixing)
    else:
        matrix = torch.sparse_csr_tensor(
            *map(to_device, (mixing.indptr, mixing.indices, mixing.data)), mixing.shape
        )
    arrays = [to_device(array) for array in (*constants, state, inputs)]
    seconds = _measure_loop(partial(step, torch, matrix), arrays, torch.cuda.synchronize)
    del matrix, arrays
    torch.cuda.empty_cache()
    return seconds


def _measure_loop(step, arrays, synchronize):
    *constants, start, inputs = arrays

    def run_steps():
        state = start
        for step_input in inputs:
            state = step(*constants, state, step_input)
        synchronize()

    return measure_seconds(run_steps)


def compare_with_baselines(label, society, steps, replicas, baseline_arguments, repeats=2, **options):
    simulate = partial(
        doxa.simulate, society, doxa.Coin(0.6), replicas=replicas, seed=1, device="cuda", **options
    )
    simulate(min(steps // 10, 600))  # compiles the kernel for a reduced state too
    with record_launch_times() as launches:
        seconds = measure_seconds(partial(simulate, steps), repeats, warm_up=False)
    scale = steps / len(baseline_arguments[-1])
    measurers = {"JAX": measure_jax, "CuPy": measure_cupy, "PyTorch": measure_torch}
    times = {name: measure(*baseline_arguments) * scale for name, measure in measurers.items()}
    fastest, kernel_seconds = min(times, key=times.get), sum(launches) / repeats
    others = ", ".join(f"{name} {value:.3g} s" for name, value in times.items() if name != fastest)
    note = f"{kernel_seconds:.3g} s in kernels ({times[fastest] / kernel_seconds:.2g}x); {others}"
    return Row(label, seconds, fastest, times[fastest], note)


def benchmark_grid(label, agents, steps, replicas, baseline_steps, opponents=0.5, **options):
    network = doxa.Network.barabasi_albert(agents, 3, opponents=opponents, seed=1)
    society = doxa.Society(network, partisans=None if opponents else {7: 0.3})
    priors, heads = RNG.random((agents, replicas, 21)), RNG.random((baseline_steps, replicas)) < 0.6
    baseline = (
        baselines.advance_grid,
        baselines.build_mixing_matrix(network.adjacency, 0.25, agents <= 100),
        [GRID],
        priors,
        heads,
    )
    return compare_with_baselines(label, society, steps, replicas, baseline, **options)


def benchmark_two_states(label, steps, replicas):
    network = doxa.Network.barabasi_albert(100, 5, seed=1)
    partisans = doxa.choose_partisans(network, 0.4, count=20, seed=1)
    society = doxa.Society(network, 0.36, grid=[0.4, 0.6], partisans=partisans, priors="uniform")
    persuadable = np.ix_(~society.is_partisan, ~society.is_partisan)
    mixing = baselines.build_mixing_matrix(network.adjacency, 0.36, True)[persuadable]
    odds = np.where(RNG.random((200, replicas)) < 0.6, 1.5, 2 / 3)
    baseline = baselines.advance_two_states, mixing, [], RNG.uniform(0.1, 0.9, (80, replicas)), odds
    return compare_with_baselines(
        label, society, steps, replicas, baseline, record="extremes", keep_beliefs=False
    )


def benchmark_horstman_figure():
    from doxa.papers import horstman

    draw = next(figure for figure in horstman.FIGURES if figure.__name__ == "figure_3")
    draw(False, device="cuda")
    with record_launch_times() as launches:
        seconds = measure_seconds(partial(draw, True, device="cuda"), 1, warm_up=False)
    return Row(
        "Horstman's Figure 3 at full size", seconds, note=f"{sum(launches):.3g} s in {len(launches)} launches"
    )


def run_benchmarks():
    yield benchmark_grid(
        "21 bins, allies, BA(100, 3), 8,192 replicas of 10,000 steps", 100, 10_000, 8192, 200, 0
    )
    yield benchmark_grid("21 bins, signed BA(100, 3), 8,192 replicas of 10,000 steps", 100, 10_000, 8192, 200)
    yield benchmark_two_states(
        "Two states, BA(100, 5), 20 partisans, 65,536 replicas of 10,000 steps", 10_000, 65_536
    )
    yield benchmark_grid("21 bins, signed BA(10,000,000, 3), 1,000 steps", 10**7, 1000, 1, 5, repeats=1)
    yield benchmark_horstman_figure()
