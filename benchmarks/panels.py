"""Simulated panels with known parameters, for the benchmark and the recovery study of `doxa.fit`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import doxa


class Case(NamedTuple):
    panel: pd.DataFrame
    network: doxa.Network
    source: doxa.Tosses | None
    partisans: dict[int, float]
    truth: float


def observe_paths(run, agents, noise, generator):
    """Return the noisy opinions of `agents` as a long table, with a trial for each replica."""
    paths = run["path"].rename({"replica": "trial", run["path"].dims[-1]: "agent"}).sel(agent=agents)
    panel = paths.to_series().rename("opinion").reset_index()
    return panel.assign(opinion=generator.normal(panel["opinion"], noise))


def simulate_bayesian(
    seed, agents=100, opponents=0.0, partisan_count=5, steps=200, every=10, noise=0.02, rate=None, priors=None
):
    """Half of the agents are observed, and no partisan is. The rate is uniform from 0.05 to 0.45."""
    generator = np.random.default_rng(seed)
    network = doxa.Network.barabasi_albert(agents, 3, opponents=opponents, seed=seed)
    order, rate = generator.permutation(agents), generator.uniform(0.05, 0.45) if rate is None else rate
    partisans = dict.fromkeys(order[:partisan_count].tolist(), 0.3)
    tosses = doxa.Tosses(generator.random(steps) < 0.6)
    society = doxa.Society(network, rate, partisans=partisans, priors=priors)
    run = doxa.simulate(society, tosses, seed=seed, record="paths", every=every)
    return Case(observe_paths(run, order[agents // 2 :], noise, generator), network, tosses, partisans, rate)


def simulate_classic(model, seed, agents=100, share=1.0, noise=0.02, steps=10, trials=1):
    """The given share of the agents is observed at every step. Altafini's network has 20% opponents."""
    generator = np.random.default_rng(seed)
    network = doxa.Network.barabasi_albert(agents, 3, opponents=0.2 * (model == "altafini"), seed=seed)
    parameter = {"friedkin_johnsen": "stubbornness", "hegselmann_krause": "confidence"}.get(model, "inertia")
    value = generator.uniform(0.1, 0.4) if parameter == "confidence" else generator.uniform(0.2, 0.8)
    options = {parameter: value, "steps": steps, "every": 1, "replicas": trials, "seed": seed}
    run = doxa.classic.MODELS[model](network, **options)
    observed = generator.permutation(agents)[: round(share * agents)]
    return Case(observe_paths(run, observed, noise, generator), network, None, {}, value)
