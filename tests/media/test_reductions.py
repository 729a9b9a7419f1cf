"""Reduced runs against unreduced ones, including the cases that must not reduce."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import doxa
from doxa import Coin, Network, Society, simulate
from doxa.kernels.belief import engine
from doxa.kernels.belief.reductions import MERGED_AGENTS, MERGED_BINS, TWO_COLUMNS, UNREDUCED, Reducer
from doxa.media.recording import OBSERVABLES

COIN = Coin(0.6)
TWO_STATES = [0.4, 0.6]
NETWORK = Network.barabasi_albert(16, 3, seed=1)
SOCIETIES = {
    "merged bins": (Society(NETWORK, partisans={5: 0.3}), MERGED_BINS),
    "dueling": (Society(NETWORK, partisans={5: 0.3, 9: 0.9}), MERGED_BINS),
    "complete": (Society(Network.complete(12), partisans={0: 0.3, 1: 0.3, 2: 0.9}), MERGED_AGENTS),
    "no partisans": (Society(NETWORK), MERGED_AGENTS),
    "one column": (Society(NETWORK, grid=TWO_STATES, partisans=dict.fromkeys([0, 5, 9], 0.4)), UNREDUCED),
}
ALL_RECORDS = {"record": OBSERVABLES, "every": 50}


class NullReducer(Reducer):
    def __init__(self, job):
        super().__init__(job)
        self.is_applicable = False


def simulate_unreduced(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "Reducer", NullReducer)
        return simulate(*arguments, **options)


def assert_same_outputs(reduced, unreduced):
    names = [name for name in unreduced.data_vars if not name.startswith("state_") and name != "log_belief"]
    xr.testing.assert_allclose(reduced[names], unreduced[names], rtol=0, atol=1e-11)
    if "log_belief" in unreduced:
        assert_allclose(reduced["log_belief"], unreduced["log_belief"], rtol=0, atol=1e-8)


def check_every_observable(name, replica_count, quiet):
    society, expected_reduction = SOCIETIES[name]
    groups = np.arange(len(society.network)) % 3
    options = ALL_RECORDS | {"replicas": replica_count, "seed": 2, "quiet": quiet, "groups": groups}
    run = simulate(society, COIN, 1100, **options)
    assert (run["state_reduction"] == expected_reduction).all() and not run["state_wide"].any()
    assert run["dwell_count"].sum() > 0
    assert_same_outputs(run, simulate_unreduced(society, COIN, 1100, **options))


@pytest.mark.parametrize("quiet", ["step", "anchored"])
@pytest.mark.parametrize("name", ["merged bins", "complete", "no partisans", "one column"])
def test_every_observable_matches_the_unreduced_run(name, quiet):
    check_every_observable(name, 6, quiet)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "replica_count"), [("dueling", 6), ("merged bins", 1), ("one column", 1)])
def test_every_observable_matches_in_other_layouts(name, replica_count):
    check_every_observable(name, replica_count, "step")


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    bins=st.sampled_from([2, 18, 21]),
    density=st.floats(0.15, 1),
    partisan_count=st.integers(0, 4),
)
def test_random_societies_of_allies_match_the_unreduced_run(seed, bins, density, partisan_count):
    rng = np.random.default_rng(seed)
    adjacency = rng.random((12, 12)) * (rng.random((12, 12)) < density) * (1 - np.eye(12))
    partisans = dict.fromkeys(range(partisan_count), np.linspace(0.1, 0.9, bins)[rng.integers(bins)])
    society = Society(
        adjacency, rng.uniform(0.2, 0.5, 12), grid=np.linspace(0.1, 0.9, bins), partisans=partisans
    )
    coin, options = Coin({0: 0.6, 900: 0.2}), {"replicas": 6, "seed": seed}
    assert_same_outputs(
        simulate(society, coin, 1500, **options), simulate_unreduced(society, coin, 1500, **options)
    )


def test_merged_bins_match_the_plain_rule(plain_history):
    society = SOCIETIES["merged bins"][0]
    run = simulate(society, COIN, 1000, replicas=6, seed=1)
    assert (run["state_reduction"] == MERGED_BINS).all()
    assert_allclose(run["belief"][0], plain_history(society, COIN, 1000, seed=1)[0, -1], rtol=0, atol=2e-12)


@pytest.mark.parametrize("name", ["merged bins", "complete", "one column"])
def test_resuming_at_any_step_equals_an_unbroken_run(name, tmp_path):
    society, options = SOCIETIES[name][0], ALL_RECORDS | {"replicas": 6, "seed": 3}
    run = simulate(society, COIN, 0, **options)
    for step_count in (200, 56, 1, 127, 333, 0, 283):
        doxa.save(run, tmp_path / "run.nc")
        run = doxa.resume(doxa.load(tmp_path / "run.nc"), step_count)
    assert run.identical(simulate(society, COIN, 1000, **options))


@pytest.mark.parametrize("name", ["merged bins", "one column"])
def test_a_replica_depends_only_on_the_seed_and_its_index(name):
    society = SOCIETIES[name][0]
    together = simulate(society, COIN, 1000, replicas=40, seed=4, threads=2)
    recorded = simulate(society, COIN, 1000, replicas=6, first_replica=33, seed=4, threads=1, **ALL_RECORDS)
    alone = simulate(society, COIN, 1000, first_replica=35, seed=4)
    assert recorded["belief"].equals(together["belief"].sel(replica=slice(33, 38)))
    assert alone["belief"].equals(together["belief"].sel(replica=[35]))


class Readings(doxa.Source):
    def likelihoods(self, grid, steps, replicas, seed):
        noise = np.sin(np.add.outer(np.array(replicas) ** 2, 1.7 * np.array(steps) ** 1.1))
        return np.exp(-0.5 * ((0.6 + 0.3 * noise[..., None] - grid) / 0.7) ** 2)


def test_replicas_that_merge_at_different_steps_keep_their_own_signal():
    """At these learning rates the replicas pass the test on either side of a test step."""
    merge_counts = set()
    for learning_rate in np.linspace(0.2, 0.26, 7):
        society = Society(NETWORK, learning_rate, partisans={5: 0.3})
        run = simulate(society, Readings(), 257, replicas=24, seed=1)
        merge_counts.add(int((run["state_reduction"] == MERGED_BINS).sum()))
        expected = simulate_unreduced(society, Readings(), 600, replicas=24, seed=1)
        assert_same_outputs(doxa.resume(run, 343, source=Readings()), expected)
    assert merge_counts - {0, 24}


def test_a_run_without_beliefs_holds_its_state_in_batches(monkeypatch):
    society, options = SOCIETIES["merged bins"][0], ALL_RECORDS | {"replicas": 70, "seed": 1}
    options["record"] = [name for name in OBSERVABLES if name != "log_belief"]
    expected = simulate(society, COIN, 600, **options)
    monkeypatch.setattr(engine, "_TEMPORARY_STATE_BYTES", 1)
    run = simulate(society, COIN, 600, keep_beliefs=False, **options)
    assert all(run[name].variable.equals(expected[name].variable) for name in run.data_vars)


@pytest.mark.parametrize("name", ["merged bins", "no partisans"])
def test_early_stops_match_the_unreduced_run(name):
    adjacency = np.pad(NETWORK.to_numpy(), (0, 1))
    adjacency[0, -1] = 1e-4  # a partisan so faint that the system still becomes quiet
    society = Society(adjacency, partisans={16: 0.3}) if name == "merged bins" else SOCIETIES[name][0]
    options = ALL_RECORDS | {"replicas": 6, "seed": 1, "stop_early": True}
    run = simulate(society, COIN, 5000, **options)
    assert (run["state_reduction"] != UNREDUCED).any() and (run["last_step"] < 5000).all()
    assert_same_outputs(run, simulate_unreduced(society, COIN, 5000, **options))


@pytest.mark.parametrize(
    ("society", "source"),
    [
        (Society(NETWORK, partisans={5: 0.3}), Coin(0.6, private=True)),
        (Society(NETWORK), Coin(0.6, blind=[3])),
        (Society(NETWORK, partisans={5: 0.3}, partisan_width=0.05), COIN),
        (Society(Network.barabasi_albert(16, 3, opponents=0.2, seed=1)), COIN),
        (Society(np.kron(np.eye(2), 1 - np.eye(5)), partisans={0: 0.3}), COIN),
        (Society(np.kron(np.eye(2), 1 - np.eye(5))), COIN),
    ],
    ids=[
        "private",
        "blind",
        "spread partisan",
        "opponents",
        "disconnected",
        "disconnected without partisans",
    ],
)
def test_these_do_not_reduce(society, source):
    run = simulate(society, source, 2000, replicas=2, seed=1)
    assert not np.any(run.get("state_reduction", UNREDUCED))
    assert run["belief"].equals(simulate_unreduced(society, source, 2000, replicas=2, seed=1)["belief"])


def test_one_column_gives_way_when_its_complement_becomes_tiny():
    """An isolated agent learns the truth, and must return to 0.4 from a belief far below 1e-16."""
    society = Society(np.pad(1 - np.eye(5), (0, 1)), grid=TWO_STATES, partisans={0: 0.4})
    coin, options = Coin({0: 0.6, 1000: 0.4}), {"replicas": 6, "seed": 1}
    run = simulate(society, coin, 4000, **options)
    assert (run["state_reduction"] == TWO_COLUMNS).all() and (run["belief"][:, 5, 0] > 0.99).all()
    assert run["belief"].equals(simulate_unreduced(society, coin, 4000, **options)["belief"])
    assert doxa.resume(simulate(society, coin, 20, **options), 3980).identical(run)


@pytest.mark.slow
def test_an_observation_that_rules_out_the_dominant_merged_bin_is_exact():
    society = Society(NETWORK, grid=[0.2, 0.3, 0.5, 0.6, 1.0], partisans={5: 0.3})
    tosses, options = doxa.Tosses([1] * 3000 + [0] * 3), {"seed": 1, "record": "log_belief"}
    assert_same_outputs(simulate(society, tosses, **options), simulate_unreduced(society, tosses, **options))
