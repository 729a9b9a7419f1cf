"""The CUDA kernels against the CPU path: on a GPU if there is one, and tiny under NUMBA_ENABLE_CUDASIM=1."""

import numpy as np
import pytest
import xarray as xr

import doxa
from doxa import Coin, Network, Society, Tosses, simulate
from doxa.media.recording import OBSERVABLES

pytest.importorskip("numba_cuda", reason="the cuda extra is not installed")
from numba import config, cuda

from doxa.kernels.belief import gpu, gpu_layout, reductions

SIMULATED = config.ENABLE_CUDASIM
pytestmark = [
    pytest.mark.skipif(not cuda.is_available(), reason="no GPU: test_without_gpu.py simulates one"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # the simulator hashes and divides in NumPy
]
AGENTS, STEPS, REPLICAS = (5, 8, 2) if SIMULATED else (100, 2000, 70)


def build_signed_society(agents=AGENTS, seed=1, **options):
    return Society(
        Network.barabasi_albert(agents, 2, opponents=0.3, seed=seed), partisans={1: 0.3}, **options
    )


def build_two_state_society(seed=1, rate=0.3):
    network = Network.barabasi_albert(AGENTS, 2, seed=seed)
    partisans = doxa.choose_partisans(
        network, 0.4, count=1 + AGENTS // 5 * (not SIMULATED) + seed % 2, seed=seed
    )
    return Society(network, rate, grid=[0.4, 0.6], partisans=partisans, priors="uniform")


def assert_runs_agree(on_gpu, on_cpu):
    exact_state = ["state_mantissa", "state_exponent", "state_merged", "state_factor"]
    on_gpu, on_cpu = (run.drop_vars(exact_state, errors="ignore") for run in (on_gpu, on_cpu))
    xr.testing.assert_allclose(on_gpu, on_cpu, rtol=0, atol=1e-8)


@pytest.fixture
def launches(monkeypatch):
    """Collect the layout of each launch."""
    layouts, launch = [], gpu.launch
    monkeypatch.setattr(gpu, "launch", lambda layout, *rest: (layouts.append(layout), launch(layout, *rest)))
    return layouts


def compare_devices(society, source, steps, **options):
    runs = [simulate(society, source, steps, seed=3, device=device, **options) for device in ("cuda", "cpu")]
    assert_runs_agree(*runs)
    return runs[0]


def test_ensembles_stay_in_shared_memory(launches):
    compare_devices(build_signed_society(), Coin(0.6), max(STEPS, 70), replicas=REPLICAS)
    compare_devices(build_two_state_society(), Coin(0.6), STEPS, replicas=17)
    assert {layout.arrangement for layout in launches} == {"shared memory"}
    assert launches[-1].pack > 1


@pytest.mark.parametrize("quiet", ["step", "anchored"])
def test_every_observable(quiet):
    record = [name for name in OBSERVABLES if name != "log_belief" or SIMULATED]
    groups = np.arange(AGENTS) % 2
    options = {"record": record, "groups": groups, "quiet": quiet, "every": 4, "replicas": 2}
    run = compare_devices(
        build_signed_society(grid=np.linspace(0.295, 0.305, 21)), Coin(0.6), min(STEPS, 300), **options
    )
    assert run["agent_dwell_count"].sum() > 0


@pytest.mark.parametrize("quiet", ["step", "anchored"])
@pytest.mark.parametrize(
    "reduction", [reductions.MERGED_BINS, reductions.MERGED_AGENTS, reductions.UNREDUCED]
)
def test_reduced_states(reduction, quiet, monkeypatch):
    network = (
        Network.complete(AGENTS)
        if reduction == reductions.MERGED_AGENTS
        else Network.barabasi_albert(AGENTS, 3, seed=1)
    )
    society, replica_count = Society(network, partisans={1: 0.3}), REPLICAS
    if SIMULATED:  # equal priors pass the test at once
        monkeypatch.setattr(reductions, "FIRST_TEST_STEP", 4)
        society = Society(network, grid=[0.3, 0.5, 0.6, 0.7], partisans={1: 0.3}, priors=[1, 2, 3, 4])
        replica_count = 16 if quiet == "anchored" else 2
    record = [name for name in OBSERVABLES if name != "consensus" or quiet == "step"]
    run = compare_devices(
        society if reduction else build_two_state_society(), Coin(0.6), STEPS, replicas=replica_count,
        record=record, quiet=quiet, every=max(STEPS // 20, 4), groups=np.arange(AGENTS) % 2,
    )  # fmt: skip
    assert (run["state_reduction"] == reduction).all()


def test_private_tosses_and_a_changing_bias():
    compare_devices(
        build_signed_society(), Coin({0: 0.6, 5: 0.2}, private=True, blind=[2]), STEPS, replicas=REPLICAS
    )


def test_changes_and_rewiring():
    society, larger = build_signed_society(), build_signed_society(AGENTS + 1, seed=2)
    changes = {STEPS // 4: Society.remove_partisans, STEPS // 2: larger, STEPS - 1: Society.free_partisans}
    options = {"replicas": 2, "changes": changes, "record": ["paths", "recovery"]}
    compare_devices(society, Coin(0.6), STEPS, **options)
    rewiring = doxa.Homophily(STEPS // 2, tolerance=0.001, probability=1, action="flip")
    assert compare_devices(society, Coin(0.6), STEPS, replicas=2, rewiring=rewiring).sizes["rewired"]


def test_outlets_with_contrarians_and_hostility():
    outlets = doxa.Outlets(
        {0: 0.2, 1: {0: 0.7, 5: 0.9}}, np.arange(AGENTS) % 2, contrarians=[2], hostility=0.8
    )
    compare_devices(build_signed_society(), outlets, STEPS, replicas=2, record="confidence")


def test_ties_and_impossible_observations():
    society = Society(Network.barabasi_albert(AGENTS, 2, opponents=1, seed=1), priors=np.eye(21)[20])
    assert compare_devices(society, Tosses([1, 0, 1]), 3)["skipped"].min() == 1
    belief = compare_devices(Society(society.network, priors=np.ones(21)), Coin(0.6), STEPS)["belief"].values[
        0
    ]
    assert (belief == belief[0]).all()


def test_early_stop():
    society = Society(Network.complete(3), priors=np.eye(21)[12])
    assert compare_devices(society, Coin(0.6), 150, stop_early=True)["last_step"] == 99


@pytest.mark.parametrize(
    ("replicas", "arrangement"), [(1, "whole grid"), (2 if SIMULATED else 80, "global memory")]
)
def test_networks_too_large_for_shared_memory(launches, replicas, arrangement):
    compare_devices(
        build_signed_society(45 if SIMULATED else 20_000),
        Coin(0.6),
        min(STEPS // 4, 70),
        replicas=replicas,
        record="dwell",
    )
    assert launches[0].arrangement == arrangement


def test_many_societies_share_a_launch(launches):
    societies = [build_two_state_society(seed, 0.1 * seed) for seed in (1, 2, 3)]
    options = {"replicas": 16, "seed": [4, 5, 6], "record": "extremes", "keep_beliefs": False}
    sources = [Coin(0.6), Coin(0.5), Coin(0.7)]
    runs = [
        doxa.simulate_many(societies, sources, STEPS, device=device, **options) for device in ("cuda", "cpu")
    ]
    for pair in zip(*runs, strict=True):
        assert_runs_agree(*pair)
    assert len(launches) == 1


def test_a_run_continues_across_launches_and_devices(monkeypatch):
    options = {"replicas": 2, "seed": 1, "record": "dwell"}
    expected = simulate(build_signed_society(), Coin(0.6), STEPS, device="cuda", **options)
    monkeypatch.setattr(gpu, "_count_launch_steps", lambda *_: STEPS // 4 + 1)
    start = simulate(build_signed_society(), Coin(0.6), 3, device="cuda", **options)
    assert doxa.resume(start, STEPS - 3, device="cuda").identical(expected)
    assert_runs_agree(doxa.resume(start, STEPS - 3), expected)


def test_work_larger_than_the_gpu_is_split_or_refused(monkeypatch, launches):
    monkeypatch.setattr(gpu, "get_free_bytes", lambda: 30_000 if SIMULATED else 500_000)
    compare_devices(build_signed_society(), Coin(0.6), 2, replicas=5)
    assert len(launches) > 1
    monkeypatch.setattr(gpu, "get_free_bytes", lambda: 1000)
    with pytest.raises(doxa.InputError, match="GB on the GPU"):
        simulate(build_signed_society(), Coin(0.6), 2, device="cuda")


def test_a_long_run_can_be_interrupted(monkeypatch):
    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    if SIMULATED:
        monkeypatch.setattr(gpu, "_LAUNCH_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        simulate(build_signed_society(), Coin(0.6), 10**12, device="cuda", progress=raise_interrupt)


def test_a_campaign():
    race = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.5, horizon=1.0)
    news = doxa.FakeNews(favours="Yes", strength=1.5, decay=4.0, frequency=4.0)
    options = {
        "category": np.arange(AGENTS) % 3 + 1,
        "steps": min(STEPS, 64),
        "replicas": REPLICAS,
        "seed": 1,
    }
    assert_runs_agree(
        *(
            doxa.campaign(race, build_signed_society().network, news, device=device, **options)
            for device in ("cuda", "cpu")
        )
    )


def test_a_study_batches_its_networks_and_rates(tmp_path, launches):
    study = {
        "model": "simulate",
        "seed": 1,
        "replicas": 16,
        "fixed": {"grid": [0.4, 0.6], "partisans": 1, "partisan_bias": 0.4, "steps": STEPS},
        "vary": {"network": [f"barabasi-albert:{AGENTS},{m}" for m in (1, 2)], "learning_rate": [0.1, 0.4]},
    }
    assert_runs_agree(*(doxa.sweep(study, tmp_path / device, device=device) for device in ("cuda", "cpu")))
    assert len(launches) == 1


def test_rows_in_shared_memory_are_an_odd_number_of_words_apart():
    assert [gpu_layout.pad_row_bytes(size) for size in (16, 32, 48, 192)] == [16, 48, 48, 208]
