"""`doxa.simulate` against the faster of NumPy and JAX, one core against one core, in float64.

doxa's time is that of the whole call. A baseline runs fewer steps or replicas where the whole would take
minutes, and its time is scaled up.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import doxa
from benchmarks import baselines
from benchmarks.harness import Row, get_data_directory, measure_command, measure_seconds
from doxa import Coin, Network, Society

RNG = np.random.default_rng(0)
BASELINE_AGENT_STEPS = 2e6
MEMORY_SCRIPT = """
import doxa
network = doxa.Network.barabasi_albert(10**6, 3, opponents=0.5, seed=1)
doxa.simulate(doxa.Society(network), doxa.Coin(0.6), 50, threads=1)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


@contextmanager
def pin_to_one_core():
    """Hold every thread of this process to one core, since JAX has no setting for that."""
    cores = os.sched_getaffinity(0)

    def set_affinity(allowed):
        for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
            os.sched_setaffinity(int(thread), allowed)

    set_affinity({min(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        set_affinity(cores)


def measure_simulation(society, steps, replicas=1, threads=1, repeats=3, **options):
    run = partial(doxa.simulate, society, Coin(0.6), replicas=replicas, seed=1, threads=threads, **options)
    run(min(steps // 10, 600))  # compiles the kernel for a reduced state too
    return measure_seconds(partial(run, steps), repeats, warm_up=False)


def measure_grid_baselines(society, steps, replicas):
    """Seconds for the whole job in NumPy, and in JAX where a dense matrix is practical."""
    agents, partisans = len(society.network), np.flatnonzero(society.is_partisan)
    mixing = baselines.build_mixing_matrix(society.network.adjacency, 0.25)
    sample = int(np.clip(BASELINE_AGENT_STEPS / agents / (8 if agents == 1000 else 1), 3, steps))
    priors, heads = RNG.dirichlet(np.ones(len(society.grid)), agents), RNG.random(sample) < 0.6
    priors[partisans] = society.partisan_beliefs
    in_numpy = partial(baselines.simulate_grid, mixing, society.grid, priors, heads, partisans)
    times = {"NumPy": measure_seconds(in_numpy, 2, warm_up=False) * steps * replicas / sample}
    if agents <= 1000:
        batch, dense = (
            min(replicas, 16),
            baselines.build_mixing_matrix(society.network.adjacency, 0.25, dense=True),
        )
        priors, heads = np.repeat(priors[:, None], batch, 1), RNG.random((sample // batch, batch)) < 0.6
        in_jax = partial(baselines.compile_jax_models()[0], dense, society.grid, priors, heads)
        times["JAX"] = measure_seconds(lambda: in_jax().block_until_ready()) * steps * replicas / heads.size
    return times


def measure_two_state_baselines(society, steps, replicas):
    persuadable = np.ix_(~society.is_partisan, ~society.is_partisan)
    mixing = baselines.build_mixing_matrix(society.network.adjacency, 0.36, dense=True)[persuadable]
    odds = np.where(RNG.random((steps, replicas)) < 0.6, 1.5, 2 / 3)
    arguments = mixing, odds, RNG.uniform(0.1, 0.9, (len(mixing), replicas))
    in_jax = baselines.compile_jax_models()[1]
    return {
        "NumPy": measure_seconds(lambda: baselines.simulate_two_states(*arguments)),
        "JAX": measure_seconds(lambda: in_jax(*arguments).block_until_ready()),
    }


def compare_with_baselines(
    label, society, steps, replicas=1, measure_baselines=measure_grid_baselines, **options
):
    with pin_to_one_core():
        own_seconds, baseline_seconds = (
            measure_simulation(society, steps, replicas, **options),
            measure_baselines(society, steps, replicas),
        )
    fastest = min(baseline_seconds, key=baseline_seconds.get)
    rate = (~society.is_partisan).sum() * steps * replicas / own_seconds / 1e6
    return Row(
        label, own_seconds, fastest, baseline_seconds[fastest], f"{rate:.3g} million agent-steps a second"
    )


def compare_two_threads(label, alone, *job, **options):
    return Row(
        f"{label}, two threads", measure_simulation(*job, threads=2, **options), "one thread", alone.seconds
    )


def build_signed_society(agents):
    return Society(Network.barabasi_albert(agents, 3, opponents=0.5, seed=1))


def benchmark_small_networks():
    society = build_signed_society(100)
    yield (
        row := compare_with_baselines(
            "21 bins, signed BA(100, 3), 64 replicas of 10,000 steps", society, 10_000, 64
        )
    )
    yield compare_two_threads("The same", row, society, 10_000, 64)
    yield Row(
        "The same, recording dwell",
        measure_simulation(society, 10_000, 64, record="dwell"),
        "not recording",
        row.seconds,
    )

    network = Network.barabasi_albert(100, 5, seed=1)
    partisans = doxa.choose_partisans(network, 0.4, count=20, seed=1)
    society = Society(network, 0.36, grid=[0.4, 0.6], partisans=partisans, priors="uniform")
    label = "Two states, BA(100, 5), 20 partisans, 1,000 replicas of 1,000 steps"
    yield (row := compare_with_baselines(label, society, 1000, 1000, measure_two_state_baselines))
    yield compare_two_threads("The same", row, society, 1000, 1000)

    for bins in (21, 201):
        society = Society(Network.barabasi_albert(100, 3, seed=1), grid=bins, partisans={7: 0.3})
        yield compare_with_baselines(
            f"{bins} bins, allies, BA(100, 3), one partisan, 64 replicas of 10,000 steps", society, 10_000, 64
        )
    society = Society(Network.complete(100), partisans={0: 0.3})
    yield (
        dwell := compare_with_baselines(
            "Complete allies, 100 agents, a million steps, with dwell", society, 10**6, record="dwell"
        )
    )
    yield Row("The same, not recording", measure_simulation(society, 10**6), "recording", dwell.seconds)
    for agents, steps in ((100, 5000), (1000, 500)):
        society = Society(Network.complete(agents, opponents=0.5, seed=1))
        yield compare_with_baselines(
            f"Complete with random signs, {agents:,} agents, 4 replicas of {steps:,} steps", society, steps, 4
        )


def benchmark_large_networks():
    society = build_signed_society(10_000)
    yield (row := compare_with_baselines("21 bins, signed BA(10,000, 3), 2,000 steps", society, 2000))
    yield compare_two_threads("The same", row, society, 2000)
    files = {"Slashdot": "9_slashdot-small.txt", "Bitcoin Alpha": "soc-sign-bitcoinalpha.csv"}
    for name, file in files.items() if get_data_directory() else ():
        network = doxa.read_network(get_data_directory() / "networks" / file).undirected()
        yield compare_with_baselines(f"21 bins, {name}, undirected, 2,000 steps", Society(network), 2000)
    society = build_signed_society(10**6)
    row = compare_with_baselines("21 bins, signed BA(1,000,000, 3), 50 steps", society, 50, repeats=1)
    peak_kilobytes = int(subprocess.check_output([sys.executable, "-c", MEMORY_SCRIPT]))
    row.note += f"; peak memory {peak_kilobytes * 1024 / 1e9:.2f} GB"
    yield row
    yield compare_two_threads("The same", row, society, 50, repeats=1)


def benchmark_changes():
    society, rng, changes = build_signed_society(10_000), np.random.default_rng(1), {}
    for step in range(50, 20_000, 100):
        agents = rng.choice(10_000, (2, 10), replace=False)
        changes[step] = lambda current, agents=agents: current.network.set_edges(*agents, -1)
    run = partial(doxa.simulate, society, Coin(0.6), seed=1, threads=1)
    run(60, changes={50: changes[50]})
    yield Row(
        "Signed BA(10,000, 3), 20,000 steps, 200 changes of 10 edges",
        measure_seconds(partial(run, 20_000, changes=changes), 1, warm_up=False),
        "no changes",
        measure_seconds(partial(run, 20_000), 1, warm_up=False),
    )


def measure_first_run(arguments, source_directory=None):
    """Return the seconds of a command with an empty cache, from this checkout or from `source_directory`."""
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": directory}
        environment |= {"PYTHONPATH": source_directory} if source_directory else {}
        start = time.perf_counter()
        command = [sys.executable, "-m", "doxa", *arguments.split()]
        subprocess.run(command, check=True, capture_output=True, env=environment, cwd=directory)
        return time.perf_counter() - start


def benchmark_commands():
    arguments = "simulate barabasi-albert:100,3,opponents=0.5 --seed 1"
    yield Row("`doxa simulate`, 100 agents, 20 replicas of 1,000 steps", measure_command(*arguments.split()))
    release = os.environ.get("DOXA_RELEASE_SOURCE")  # the src directory of a checkout of 0.1.0
    for command in ("demo", "stability barabasi-albert:100,5 --partisans 5", arguments):
        baseline = ("doxa 0.1.0", measure_first_run(command, release)) if release else ()
        yield Row(
            f"First run of `doxa {command.split()[0]}`, empty cache", measure_first_run(command), *baseline
        )


def run_benchmarks():
    yield from benchmark_small_networks()
    yield from benchmark_large_networks()
    yield from benchmark_changes()
    yield from benchmark_commands()
