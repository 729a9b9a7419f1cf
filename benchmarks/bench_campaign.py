"""Campaigns against `doxa.simulate` at the same size, and against the same model in NumPy."""

import networkx as nx
import numpy as np

import doxa
from benchmarks.baselines import build_mixing_matrix
from benchmarks.harness import Row, measure_command, measure_seconds
from doxa.joined import campaign, choose_wary

RACE = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
NEWS = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
STEPS, PRESSURE = 256, 20.0
RATE = -np.expm1(-2 * PRESSURE / STEPS) / 2


def simulate_in_numpy(mixing, informed, replicas):
    """Return the mean belief and votes at each step for unaware and informed allies, without flips."""
    shares = RACE.simulate(NEWS, steps=STEPS, replicas=replicas, seed=1, categories=[1, 3], threads=1)
    odds = (shares["share"][..., 0] / shares["share"][..., 1]).values
    belief, polls = np.full((len(informed), replicas), 0.495), []
    for step_odds in (odds[..., 1:] / odds[..., :-1]).transpose(2, 0, 1).copy():
        observed = step_odds[informed]
        observed *= belief
        observed /= 1 - belief + observed
        belief = mixing @ observed
        polls.append((belief.mean(axis=0), (belief > 0.5).sum(axis=0)))
    return polls


def benchmark_against_engine(agents, replicas):
    network, index = doxa.Network.barabasi_albert(agents, 5, seed=1), np.arange(agents)
    run_options = {"steps": STEPS, "replicas": replicas, "seed": 1, "threads": 1}
    society, size = doxa.Society(network, RATE, grid=[0.4, 0.6]), f"{agents:,} agents, {replicas:,} replicas"

    def time_campaign(**options):
        return measure_seconds(
            lambda: campaign(RACE, network, NEWS, peer_pressure=PRESSURE, **run_options, **options)
        )

    def time_engine(**options):
        return measure_seconds(lambda: doxa.simulate(society, doxa.Coin(0.6), **run_options, **options))

    without_polls, with_polls = time_engine(), time_engine(record=["average", "votes"], keep_beliefs=False)
    same_polls, mixed = "simulate, with the same polls", index % 2 * 2 + 1
    unaware_and_informed = time_campaign(category=mixed)
    yield Row(
        f"Agents all alike, {size}",
        time_campaign(),
        "simulate, without polls",
        without_polls,
        "one stands for all",
    )
    yield Row(f"Unaware and informed, {size}", unaware_and_informed, same_polls, with_polls)
    yield Row(
        f"Election day only, {size}",
        time_campaign(category=mixed, every=STEPS),
        "simulate, without polls",
        without_polls,
    )
    yield Row(
        f"A third wary, {size}",
        time_campaign(category=index % 3 + 1),
        same_polls,
        with_polls,
        "with the filter",
    )
    with_partisan = time_campaign(category=mixed, partisans={0: "No"})
    yield Row(
        f"With a partisan, {size}", with_partisan, same_polls, with_polls, "the flips need a second run"
    )
    mixing = build_mixing_matrix(network.adjacency, RATE)
    numpy_seconds = measure_seconds(lambda: simulate_in_numpy(mixing, index % 2, replicas), 1, warm_up=False)
    yield Row(f"Unaware and informed, {size}", unaware_and_informed, "NumPy", numpy_seconds)


def run_benchmarks():
    yield from benchmark_against_engine(100, 1000)
    yield from benchmark_against_engine(10_000, 64)
    for name, network, budget in [
        ("Zachary's karate club", nx.karate_club_graph(), 3),
        ("1,000 agents", doxa.Network.barabasi_albert(1000, 5, seed=1), 50),
    ]:
        seconds = measure_seconds(
            lambda n=network, b=budget: choose_wary(RACE, n, NEWS, b, steps=64, seed=1), 1, False
        )
        yield Row(f"Choose {budget} to make wary, {name}", seconds, note="64 steps, every core")
    options = ["--favours", "Yes", "--frequency", 4, "--wary", "0,1,2", "--seed", 1]
    yield Row(
        "doxa campaign, 100 agents, 2,000 replicas",
        measure_command("campaign", "barabasi-albert:100,5", *options),
    )
