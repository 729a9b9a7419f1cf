"""The paper's experiment: 100 agents with 21 bins, a true bias of 0.6, and partisans at 0.3.

Every run has the seed 1, except that the k-th network of a random ensemble uses the seed k for its edges,
its partisans and its tosses.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import doxa
from doxa.core.formatting import format_count

TRUE_BIAS, FALSE_BIAS, RIVAL_BIAS = 0.6, 0.3, 0.9
AGENTS, LEARNING_RATE, STEPS, SEED = 100, 0.25, 10_000, 1
COIN = doxa.Coin(TRUE_BIAS)


def build_complete(
    partisans: int, rivals: int = 0, *, bias: float = FALSE_BIAS, opponents: float = 0, agents: int = AGENTS
) -> doxa.Society:
    """Build a complete society whose last agents are `partisans` at `bias`, then `rivals` at 0.9."""
    biases = dict(enumerate([bias] * partisans + [RIVAL_BIAS] * rivals, agents - partisans - rivals))
    return doxa.Society(doxa.Network.complete(agents, opponents=opponents), LEARNING_RATE, partisans=biases)


def build_reduced(partisans: int, rivals: int = 0) -> doxa.Society:
    """Reduce `build_complete` to one persuadable agent, which is exact once the allies agree.

    x <- (1 - g) observe(x) + g (the partisans' mean belief),    g = mu N_p / (n - 1)
    """
    adjacency = np.array([[0, partisans, rivals], [partisans, 0, 0], [rivals, 0, 0]])
    learning_rate = LEARNING_RATE * (partisans + rivals) / (AGENTS - 1)
    return doxa.Society(adjacency, learning_rate, partisans={1: FALSE_BIAS, 2: RIVAL_BIAS})


def build_scale_free(
    seed: int, m: int, partisans: int = 0, *, agents: int = AGENTS, opponents: float = 0
) -> doxa.Society:
    """Build a Barabási-Albert society with `m` edges for each new agent, and randomly placed `partisans`."""
    # Starting from a complete graph makes the network complete at m = n - 1.
    network = doxa.Network.barabasi_albert(agents, m, start="complete", opponents=opponents, seed=seed)
    biases = doxa.choose_partisans(network, FALSE_BIAS, count=partisans, seed=seed)
    return doxa.Society(network, LEARNING_RATE, partisans=biases)


def build_hub_society(seed: int = SEED, agents: int = AGENTS) -> doxa.Society:
    """Build a Barabási-Albert society of allies (m = 3) whose agent of highest degree is a partisan."""
    network = build_scale_free(seed, 3, agents=agents).network
    biases = doxa.choose_partisans(network, FALSE_BIAS, count=1, by="degree")
    return doxa.Society(network, LEARNING_RATE, partisans=biases)


def list_seeds(network_count: int) -> range:
    """Return the seeds of an ensemble of random networks."""
    return range(1, network_count + 1)


def run_society(society: doxa.Society, steps: int = STEPS, runs: int = 1, **options: Any) -> xr.Dataset:
    """Call `doxa.simulate` with the paper's coin and `SEED`."""
    return doxa.simulate(society, COIN, steps, replicas=runs, seed=SEED, **options)


def run_ensemble(societies: Sequence[doxa.Society], steps: int = STEPS, **options: Any) -> list[xr.Dataset]:
    """Run each society of an ensemble once, with its seed from `list_seeds`."""
    return doxa.simulate_many(societies, COIN, steps, seed=list_seeds(len(societies)), **options)


def tabulate_agents(results: Iterable[xr.Dataset], *variables: str) -> pd.DataFrame:
    """Return a row for each persuadable agent in each run, with `variables` and the index of the `run`."""
    columns: dict[str, list[np.ndarray]] = {name: [] for name in ("run", *variables)}
    first_run = 0
    for result in results:
        persuadable, runs = ~result["partisan"].values, result.sizes["replica"]
        columns["run"].append(np.repeat(first_run + np.arange(runs), persuadable.sum()))
        for name in variables:
            values = np.broadcast_to(result[name].values, (runs, len(persuadable)))
            columns[name].append(values[:, persuadable].ravel())
        first_run += runs
    return pd.DataFrame({name: np.concatenate(arrays) for name, arrays in columns.items()})


@cache
def simulate_dwells(
    partisans: int, rivals: int = 0, steps: int = 100_000, runs: int = 1, reduced: bool = False
) -> pd.DataFrame:
    """Return complete allies' dwell intervals: `length`, and the final mean `bias` and `false_belief`."""
    society = (build_reduced if reduced else build_complete)(partisans, rivals)
    result = run_society(society, steps, runs, record="dwell_intervals", keep_beliefs=False)
    columns = {"length": result["interval_length"], "bias": result["interval_mean_belief"]}
    return pd.DataFrame(columns | {"false_belief": result["interval_belief"].sel(theta=FALSE_BIAS)})


def format_size(runs: int, steps: int, reduced: bool = False) -> str:
    """Describe an ensemble for `Claim.size`."""
    return f"{format_count(runs, 'run')} of {steps:,} steps" + ", one agent standing for all" * reduced
