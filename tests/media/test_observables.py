"""Each observable against a direct reading of its definition on the plain rule's history."""

from itertools import groupby

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import rel_entr

import doxa
from doxa import Coin, Network, Society, simulate

STEPS = 700
EVERYTHING = [
    "paths", "snapshots", "average", "votes", "disagreement", "consensus", "learning", "dwell_intervals",
    "agent_dwell_intervals", "confidence", "extremes",
]  # fmt: skip
CASES = {
    "allies": (Society(Network.barabasi_albert(9, 2, seed=1), partisans={8: 0.3}), 2),
    "opponents": (Society(Network.complete(8, opponents=1), partisans={2: 0.3}), 2),
    "two states": (
        Society(Network.barabasi_albert(7, 2, seed=2), 0.4, grid=[0.4, 0.6], partisans={0: 0.4}),
        6,
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request, plain_history):
    society, replicas = CASES[request.param]
    options = {"replicas": replicas, "seed": 5}
    history = plain_history(society, Coin(0.6), STEPS, **options)
    return society, options, history, simulate(society, Coin(0.6), STEPS, record=EVERYTHING, **options)


def is_quiet(now, before):
    return abs(now - before).max(axis=-1) < 0.01 * before.max(axis=-1)


def intervals(flags):
    """(first step, length) of each run of quiet steps."""
    found, step = [], 1
    for quiet, run in groupby(flags):
        length = len(list(run))
        found += [(step, length)] * bool(quiet)
        step += length
    return found


def listed(run, name, **where):
    chosen = np.all([run[f"{name}_{key}"] == value for key, value in where.items()], axis=0)
    part = run.isel({name: chosen})
    return list(zip(part[f"{name}_start"].values, part[f"{name}_length"].values, strict=True)), part


def test_paths_snapshots_and_extremes(case):
    society, _, history, run = case
    assert_allclose(run["snapshot"], history, atol=1e-10)
    assert_allclose(run["path"], history @ society.grid, atol=1e-10)
    assert_allclose(run["belief_max"], history[:, -1, ~society.is_partisan].max(axis=1), atol=1e-10)
    assert_allclose(run["belief_min"], history[:, -1, ~society.is_partisan].min(axis=1), atol=1e-10)


def test_chosen_agents_and_times(case):
    society, options, history, _ = case
    run = simulate(
        society, Coin(0.6), STEPS, record="snapshots", times=[300, 0, 62], agents=[2, 0], **options
    )
    assert_allclose(run["snapshot"], history[:, [0, 62, 300]][:, :, [2, 0]], atol=1e-10)
    assert run["followed"].values.tolist() == [2, 0]


def test_averages_votes_and_disagreement_by_group(case):
    society, options, history, _ = case
    side = np.where(np.arange(len(society.network)) % 3, "many", "few")
    run = simulate(
        society, Coin(0.6), STEPS, record=["disagreement", "votes"], every=7, groups=side, **options
    )
    for name in ("many", "few"):
        members, part = history[:, ::7, (side == name) & ~society.is_partisan], run.sel(group=name)
        mean = members.mean(axis=2, keepdims=True)
        assert_allclose(part["average_belief"], mean[:, :, 0], atol=1e-10)
        assert_allclose(part["variation"], abs(members - mean).sum(axis=3).mean(axis=2) / 2, atol=1e-10)
        assert_allclose(
            part["divergence"], rel_entr(members, mean + 1e-300).sum(axis=3).mean(axis=2), atol=1e-9
        )
        assert_array_equal(part["votes"], np.eye(len(society.grid))[members.argmax(axis=3)].sum(axis=2))


def test_a_tied_vote_is_split():
    society = Society(Network.complete(3), grid=[0.4, 0.6], priors=[[1, 1], [1, 1], [1, 2]])
    assert simulate(society, Coin(0.6), 0, record="votes")["votes"].values.ravel().tolist() == [1, 2]


def test_dwell_of_the_system_and_of_each_agent(case):
    society, _, history, run = case
    for replica, beliefs in enumerate(history):
        quiet, own = is_quiet(beliefs[1:], beliefs[:-1]), run.isel(replica=replica)
        expected = intervals(quiet[:, ~society.is_partisan].all(axis=1))
        lengths = [length for _, length in expected]
        found, part = listed(run, "interval", replica=replica)
        assert found == expected != []
        last = [beliefs[first + length - 1, ~society.is_partisan].mean(axis=0) for first, length in expected]
        assert_allclose(part["interval_belief"], last, atol=1e-10)
        assert (own["dwell_count"], own["dwell_longest"]) == (len(lengths), max(lengths))
        assert own["dwell_mean"] == pytest.approx(np.mean(lengths))
        edges = [*run["dwell_length"].values, np.inf]
        assert_array_equal(own["dwell_histogram"], np.histogram(lengths, edges)[0])
        for agent in np.flatnonzero(~society.is_partisan):
            found, part = listed(run, "agent_interval", replica=replica, agent=agent)
            assert found == intervals(quiet[:, agent])
            assert own["agent_dwell_steps"][agent] == quiet[:, agent].sum()
            ends = [first + length - 1 for first, length in found]
            assert_allclose(
                part["agent_interval_mean_belief"], beliefs[ends, agent] @ society.grid, atol=1e-10
            )


def anchored_flags(beliefs):
    anchor = beliefs[0]
    for now in beliefs[1:]:
        yield (quiet := is_quiet(now, anchor).all())
        anchor = anchor if quiet else now


def test_the_anchored_rule(case):
    society, options, history, _ = case
    record = ["dwell_intervals", "agent_dwell_intervals"]
    run = simulate(society, Coin(0.6), STEPS, record=record, quiet="anchored", **options)
    for replica, beliefs in enumerate(history):
        system = intervals(anchored_flags(beliefs[:, ~society.is_partisan]))
        assert listed(run, "interval", replica=replica)[0] == system
        assert listed(run, "agent_interval", replica=replica, agent=1)[0] == intervals(
            anchored_flags(beliefs[:, 1])
        )


def test_learning_times_and_early_stop(case):
    society, options, history, run = case
    stopped = simulate(society, Coin(0.6), STEPS, stop_early=True, **options)
    for replica, beliefs in enumerate(history[:, :, ~society.is_partisan]):
        quiet = is_quiet(beliefs[1:], beliefs[:-1])
        time = next((first - 1 for first, length in intervals(quiet.all(axis=1)) if length >= 99), np.inf)
        stop = int(min(time + 99, STEPS))
        last_loud = np.array([np.flatnonzero(np.r_[True, ~flags[:stop]])[-1] for flags in quiet.T])
        for result in (run, stopped):
            own = result.isel(replica=replica, agent=~society.is_partisan)
            assert own["learning_time"] == time
            assert_array_equal(
                own["agent_learning_time"], np.where(stop - last_loud >= 99, last_loud, np.inf)
            )
            assert_array_equal(own["right"], abs(beliefs[stop] @ society.grid - 0.6) < 0.001)
        assert own["last_step"] == stop
        assert_allclose(own["belief"], beliefs[stop], atol=1e-10)


def test_consensus_and_confidence(case):
    society, _, history, run = case
    beliefs = history[:, :, ~society.is_partisan]
    one_way = is_quiet(beliefs[:, :, None], beliefs[:, :, :, None])
    agreed = (one_way | one_way.swapaxes(2, 3)).all(axis=(2, 3))
    assert_array_equal(run["consensus_time"], np.where(agreed.any(axis=1), agreed.argmax(axis=1), np.inf))
    truth = list(society.grid).index(0.6)
    assert_array_equal(run["confident_steps"], (history[:, 1:, :, truth] >= 0.9).sum(axis=1))


def test_watching_changes_no_bits(case):
    society, options, _, run = case
    assert_array_equal(simulate(society, Coin(0.6), STEPS, **options)["belief"], run["belief"])


def test_distance_follows_whom_an_agent_listens_to(random_society):
    society = random_society(4, agents=30, density=0.06)
    graph = society.network.to_networkx().reverse()
    hops = nx.multi_source_dijkstra_path_length(graph, set(society.partisans), weight=lambda *_: 1)
    run = simulate(society, Coin(0.6), 0, record="distance")
    assert run["partisan_distance"].values.tolist() == [hops.get(agent, np.inf) for agent in range(30)]


def test_summaries_pool_intervals_and_cover_the_long_run_value():
    society = Society(Network.complete(10), partisans={0: 0.3})
    run = simulate(society, Coin(0.6), 500, replicas=2000, seed=1, record=["dwell", "consensus"])
    whole = doxa.summarise(run)["value"]
    assert whole["dwell_mean"] == pytest.approx(run["dwell_steps"].sum() / run["dwell_count"].sum())
    assert whole["consensus_time_median"] == np.median(run["consensus_time"])
    parts = [doxa.summarise(run.isel(replica=slice(start, start + 40))) for start in range(0, 2000, 40)]
    for measure in ("dwell_mean", "belief_in_truth", "consensus_time_median"):
        covered = sum(
            part.loc[measure, "low"] <= whole[measure] <= part.loc[measure, "high"] for part in parts
        )
        assert covered >= 42  # of 50 at 95%; fewer has a chance of 1 in 1,000
    value, low, high = np.array([part.loc["belief_in_truth"] for part in parts]).T
    assert np.mean(high - low) == pytest.approx(2 * 2.02 * value.std(), rel=0.3)  # three standard errors
