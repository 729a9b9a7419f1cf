"""Societies that change during a run, against a plain computation that matches agents by label."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import doxa
from doxa import Coin, InputError, Network, Society, resume, simulate
from doxa.media import network_of, society_of
from doxa.media.recording import OBSERVABLES
from tests import reference_model

COIN = Coin(0.6)


def draw_society(rng, opponents, bins=21):
    """Return a society of 6 to 10 of 12 possible agents, in random order, with random edges and roles."""
    labels = rng.permutation(list("abcdefghijkl"))[: rng.integers(6, 11)].tolist()
    shape = (len(labels), len(labels))
    weights = rng.uniform(0.1, 3, shape) * (rng.random(shape) < 0.5)
    weights *= np.where(rng.random(shape) < opponents, -1, 1)
    attributes = {"side": rng.choice(["left", "right", "centre"], len(labels))}
    network = Network(weights, direction="listens", labels=labels, attributes=attributes)
    partisans = {label: rng.dirichlet(np.ones(bins)) for label in labels[: rng.integers(3)]}
    priors = rng.dirichlet(np.ones(bins), len(labels))
    grid = np.linspace(0.1, 0.9, bins)
    return Society(network, rng.uniform(0, 0.5, len(labels)), grid=grid, partisans=partisans, priors=priors)


def draw_schedule(seed, opponents, steps=(0, 7, 8, 20, 33)):
    rng = np.random.default_rng(seed)
    return {step: draw_society(rng, rng.choice(opponents)) for step in steps}


def compute_history(societies, tosses):
    """Return the beliefs by label after each step, before any change at that step."""
    beliefs, history = {}, []
    for step in range(len(tosses) + 1):
        if step in societies:
            society = societies[step]
            labels = society.network.labels
            known = dict(zip(labels, society.priors, strict=True)) | beliefs | society.partisans
            beliefs = {label: known[label] for label in labels}
        if not step:
            history.append(beliefs)
        if step < len(tosses):
            likelihood = society.grid if tosses[step] else 1 - society.grid
            rows = reference_model.step(society, np.array(list(beliefs.values())), likelihood)
            history.append(beliefs := dict(zip(labels, rows, strict=True)))
    return history


def run_schedule(societies, steps, source=COIN, **options):
    changes = {step: society for step, society in societies.items() if 0 < step <= steps}
    return simulate(societies[0], source, steps, changes=changes, seed=1, **options)


@pytest.mark.parametrize("opponents", [[0], [0.3], [0, 0.3]])
@pytest.mark.parametrize("seed", range(2))
def test_changes_match_a_step_by_step_computation(seed, opponents):
    societies = draw_schedule(seed, opponents)
    run = run_schedule(societies, 40, replicas=2, record=OBSERVABLES)
    assert run["agent"].values.tolist() == societies[33].network.labels.tolist()
    for replica in range(2):
        history, absent = compute_history(societies, run["tosses"].values[replica]), np.full(21, np.nan)
        expected = [[beliefs.get(label, absent) for label in run["followed"].values] for beliefs in history]
        assert_allclose(run["snapshot"][replica], expected, rtol=0, atol=1e-10)
        assert_allclose(run["belief"][replica], list(history[-1].values()), rtol=0, atol=1e-10)
        for step in (7, 8, 21, 40):
            partisans = societies[max(start for start in societies if start < step)].partisans
            rows = [row for label, row in history[step].items() if label not in partisans]
            assert_allclose(run["average_belief"][replica, step], np.mean(rows, axis=0), rtol=0, atol=1e-10)


@pytest.mark.parametrize("split", [0, 8, 15, 33])
def test_a_saved_run_continues_with_the_same_bits(split, tmp_path):
    societies, coin = draw_schedule(5, [0, 0.3]), Coin(0.6, private="side", contrarians=["d"])
    options = {"source": coin, "replicas": 2, "record": OBSERVABLES, "groups": "side", "quiet": "anchored"}
    earlier = {step: society for step, society in societies.items() if step < split or not step}
    start = run_schedule(earlier, split, **options)
    if split == 15:  # a file with every observable takes over a second
        doxa.save(start, tmp_path / "run.nc")
        start = doxa.load(tmp_path / "run.nc")
    later = {step: society for step, society in societies.items() if step > split}
    society = societies.get(split) if split else None
    continued = resume(start, 40 - split, society=society, changes=later)
    assert continued.identical(run_schedule(societies, 40, **options))


def test_a_result_stores_every_society(tmp_path):
    societies = draw_schedule(6, [0.3])
    doxa.save(run_schedule(societies, 40), tmp_path / "run.nc")
    run = doxa.load(tmp_path / "run.nc")
    for step, start in [(0, 0), (7, 7), (19, 8), (None, 33)]:
        actual, expected = society_of(run, step=step), societies[start]
        assert_array_equal(actual.network.adjacency.toarray(), expected.network.adjacency.toarray())
        pd.testing.assert_frame_equal(actual.network.attributes, expected.network.attributes)
        for name in ("learning_rate", "is_partisan", "partisan_beliefs", "priors"):
            assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_node_attributes_may_be_arrays_or_missing():
    network = Network.complete(3)
    network.attributes["position"], network.attributes["name"] = list(np.eye(3)), ["a", None, "c"]
    run = resume(simulate(Society(network), COIN, 2, seed=1), 2, society=network.remove_agents(0))
    attributes = network_of(run).attributes
    assert_array_equal(np.stack(attributes["position"]), np.eye(3)[1:])
    assert attributes["name"].isna().tolist() == [True, False]


def test_many_changes_are_stored_as_distinct_differences():
    society, other = (Society(Network.barabasi_albert(100, 3, opponents=0.2, seed=seed)) for seed in (1, 2))
    arc_count = society.network.adjacency.nnz
    changes = {
        step: lambda current, step=step: current.network.set_edges([step], [99], step)
        for step in range(2, 99)
    }
    run = simulate(society, COIN, 99, changes=changes, seed=1)
    assert run.sizes["change_arc"] == arc_count + 2 * len(changes)
    assert network_of(run, step=50).adjacency[50, 99] == 50 != network_of(run, step=49).adjacency[50, 99]
    changes = {step: (society, other)[step % 2] for step in range(1, 50)}
    run = simulate(society, COIN, 50, changes=changes, seed=1)
    assert run.sizes["change"] == 3
    start = simulate(society, COIN, 9, changes={step: changes.pop(step) for step in range(1, 10)}, seed=1)
    assert resume(start, 41, changes=changes).identical(run)
    with pytest.raises(InputError, match="schedule was removed"):
        resume(run.isel(stage=slice(5)), 1)


def test_paths_are_drawn_for_partisans_who_left():
    society = Society(Network.complete(3), partisans={0: 0.3})
    run = simulate(society, COIN, 4, changes={2: Society.remove_partisans}, record="paths", seed=1)
    lines = {line.get_label(): line for line in doxa.plot.belief_paths(run).lines}
    assert list(lines) == ["Agent 1", "Agent 2", "True bias", "Partisans", "Change"]
    assert_allclose(lines["Partisans"].get_ydata(), [0.3, 0.3, 0.3, np.nan, np.nan])


def test_an_unchanged_society_gives_the_same_bits():
    society = Society(Network.barabasi_albert(30, 3, seed=1), partisans={7: 0.3})
    run = simulate(society, COIN, 600, changes={100: society, 400: society}, seed=1)
    assert_array_equal(run["belief"], simulate(society, COIN, 600, seed=1)["belief"])


def test_an_agent_who_joins_draws_a_random_prior():
    small, large = (Society(Network.complete(count), 0.0) for count in (4, 6))
    run = simulate(small, COIN, 5, changes={5: large}, replicas=2, seed=1)
    assert_allclose(run["belief"][:, 4:], simulate(large, COIN, 0, replicas=2, seed=1)["belief"][:, 4:])


def compute_log_beliefs(societies, tosses, priors):
    """Return the history (step, agent, theta) among allies whose labels are indices, wholly in logarithms."""
    history, grid = [np.log(priors)], societies[0].grid
    for step, heads in enumerate(tosses):
        if step in societies:
            society = societies[step]
            agents, weights = society.network.labels.to_numpy(), society.network.adjacency.toarray()
            rates = society.learning_rate * weights.any(axis=1) * ~society.is_partisan
            mixing = np.log(np.diag(1 - rates) + (rates / weights.sum(axis=1).clip(1e-9))[:, None] * weights)
        observed = history[-1][agents] + np.log(grid if heads else 1 - grid)
        observed -= np.logaddexp.reduce(observed, axis=1, keepdims=True)
        observed[society.is_partisan] = np.log(society.partisan_beliefs)
        history.append(history[-1].copy())
        history[-1][agents] = np.logaddexp.reduce(mixing[:, :, None] + observed, axis=1)
    return np.array(history)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("grid", [21, pytest.param([0.3, 0.6], marks=pytest.mark.slow)])
def test_recovery_from_tiny_beliefs_matches_exact_log_odds(grid):
    society = Society(
        Network.barabasi_albert(8, 3, seed=1), 0.5, grid=grid, partisans={0: 0.3, 1: 0.3, 2: 0.3}
    )
    societies, coin = {0: society, 7500: society.remove_partisans()}, Coin(0.6)
    run = run_schedule(societies, 13_000, coin, record=["recovery", "tosses"])
    priors = simulate(society, coin, 0, seed=1)["belief"].values[0]
    in_truth = compute_log_beliefs(societies, run["tosses"].values[0], priors)[
        :, 3:, society.grid.searchsorted(0.599)
    ]
    assert in_truth[7500].max() < -750  # below the smallest float
    expected = (in_truth[7501:] >= np.log(0.9)).argmax(axis=0) + 1
    assert expected.min() > 1000
    assert_array_equal(run["agent_recovery_time"][0], expected)
    assert doxa.summarise(run).loc["recovery_time_median", "value"] == expected.max()
    start = simulate(society, coin, 7500, seed=1)
    assert (
        resume(start, 5500, society=Society.remove_partisans, record="recovery")["recovery_time"]
        == expected.max()
    )


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.slow
def test_a_replica_that_is_redone_in_logarithms_follows_the_schedule():
    pairs = Network(sparse.block_diag([1 - np.eye(3)] * 2), direction="undirected")
    society = Society(pairs, 0.5, partisans={0: 0.9})  # in the other component, belief in 0.9 underflows
    societies = {0: society, 100: society.replace(learning_rate=0.4), 900: society.remove_partisans()}
    coin = Coin({0: 0.1, 900: 0.9})
    run = run_schedule(societies, 2500, coin, record=["log_belief", "tosses"])
    assert run["state_wide"].all()
    priors = simulate(society, coin, 0, seed=1)["belief"].values[0]
    expected = compute_log_beliefs(societies, run["tosses"].values[0], priors)[-1, 1:]
    assert_allclose(run["log_belief"][0], expected, rtol=1e-10, atol=1e-10)
    start = run_schedule(societies, 1000, coin, record=["log_belief", "tosses"])
    assert resume(start, 1500).identical(run)


def test_a_reduction_is_dropped_at_a_change_and_found_again():
    society = Society(Network.complete(8), priors=np.random.default_rng(1).dirichlet(np.ones(21), 8))
    network = Network.barabasi_albert(8, 3, seed=1)
    societies = {0: society, 300: society.replace(network=network, partisans={1: 0.3})}
    assert [run_schedule(societies, steps)["state_reduction"].item() for steps in (299, 301, 900)] == [
        3,
        0,
        2,
    ]
    run = run_schedule(societies, 900, record="tosses")
    expected = compute_history(societies, run["tosses"].values[0])[-1]
    assert_allclose(run["belief"][0], list(expected.values()), rtol=0, atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["remove", "convert", "cut"])
def test_a_defence_applies_at_a_step(action):
    network = Network.barabasi_albert(12, 2, seed=1)
    society = Society(network, 0.5, partisans=doxa.choose_partisans(network, 0.5, count=3, by="degree"))
    defence = doxa.smallest_defence(society, COIN, action=action, effort=0.1, seed=1)
    runs = [simulate(society, COIN, 60, changes={50: value}, seed=1) for value in (defence, defence.society)]
    assert_array_equal(*(run["belief"] for run in runs))


SMALL = Society(Network.complete(4), [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"changes": {5: Society(SMALL.network, grid=11)}}, r"step 5: Its grid \(11 bins"),
        ({"changes": {5: Society(Network(np.ones((2, 2)), labels=["x", "y"]))}}, "same label"),
        ({"changes": {5: Network.complete(5)}}, "agent 4 is new, and the others share no learning rate"),
        ({"changes": {5: "remove"}}, "must be a Society"),
        ({"changes": {10**10: SMALL}}, "covers the steps 0 to"),
        ({"changes": {2.5: SMALL}}, "A step in changes"),
        ({"changes": [SMALL]}, "must map steps to societies"),
        ({"changes": {5: SMALL}, "stop_early": True}, "stop_early"),
        ({"changes": {5: Society(Network.complete(5))}, "groups": [0, 0, 1, 1]}, "agent 4, who joins later"),
    ],
)
def test_an_invalid_change_is_refused_before_the_run(options, message):
    with pytest.raises(InputError, match=message):
        simulate(SMALL, COIN, 10**9, **options)


def test_resume_refuses_a_past_change_and_a_new_history():
    run = simulate(SMALL, COIN, 10, seed=1)
    with pytest.raises(InputError, match="covers the steps 10 to 20"):
        resume(run, 10, changes={5: SMALL})
    with pytest.raises(InputError, match='only "recovery"'):
        resume(run, 10, society=SMALL, record="paths")
