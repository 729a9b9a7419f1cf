"""The paper's experiment: two states, on Barabási-Albert networks with randomly placed partisans."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import doxa
from doxa.core.formatting import format_count
from doxa.core.progress import Progress, scale_progress
from doxa.media.stability import capture_many, critical_pull, kl_divergence, lambda_p, sample_lambda_p

FALSE_BIAS, TRUE_BIAS = 0.4, 0.6
GRID = [FALSE_BIAS, TRUE_BIAS]
COIN = doxa.Coin(TRUE_BIAS)
DIVERGENCE = float(kl_divergence(TRUE_BIAS, FALSE_BIAS))
CRITICAL_PULL = float(critical_pull(DIVERGENCE))


class Family(NamedTuple):
    """The Barabási-Albert networks of `n` agents, with `m` edges for each new agent, and their partisans."""

    n: int
    m: int
    partisan_count: int

    def __str__(self) -> str:
        return f"n = {self.n:,}, m = {self.m}, {format_count(self.partisan_count, 'partisan')}"

    def derive_seed(self, index: int) -> int:
        """Return the seed of the family's network `index`."""
        return ((self.n * 100 + self.m) * 10_000 + self.partisan_count) * 1000 + index

    def build_society(self, index: int, learning_rate: float, bias: float = FALSE_BIAS) -> doxa.Society:
        """Build the society on the family's network `index`, with partisans at `bias`."""
        seed = self.derive_seed(index)
        network = doxa.Network.barabasi_albert(self.n, self.m, seed=seed)
        partisans = doxa.choose_partisans(network, bias, count=self.partisan_count, seed=seed)
        return doxa.Society(network, learning_rate, grid=GRID, partisans=partisans, priors="uniform")


# The families of Figures 3, 4 and 5.
SIZES = [Family(n, 5, n // 5) for n in range(10, 101, 10)]
DENSITIES = [Family(100, m, 20) for m in range(5, 16)]
SHARES = [Family(100, 5, round(count)) for count in np.linspace(1, 30, 10)]

# The families of Table 2, each with the paper's share of networks that are captured in every sequence.
# The paper's 2% of 30 agents is taken as one partisan.
TABLE_2 = {
    Family(30, 5, 1): 0.0,
    Family(30, 5, 9): 1.0,
    Family(30, 15, 1): 0.0,
    Family(30, 15, 9): 1.0,
    Family(100, 5, 2): 0.0,
    Family(100, 5, 30): 0.99,
    Family(100, 15, 2): 0.0,
    Family(100, 15, 30): 1.0,
}


@cache
def sample_family_lambda_p(family: Family, network_count: int) -> np.ndarray:
    """Return lambda_p for `network_count` random networks of `family`."""
    generate = partial(doxa.Network.barabasi_albert, family.n, family.m)
    return sample_lambda_p(generate, family.partisan_count, samples=network_count, seed=family.derive_seed(0))


def estimate_capture(
    families: Sequence[Family],
    learning_rates: Sequence[float],
    network_count: int,
    replicas: int,
    device: str = "cpu",
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Return the capture probability at step 1,000 of each network of each family at each learning rate."""
    tables, run_batch = [], partial(capture_many, replicas=replicas, seed=1, device=device)
    for index, rate in enumerate(learning_rates):  # one at a time, to limit memory
        societies = [family.build_society(k, rate) for family in families for k in range(network_count)]
        stage = scale_progress(progress, index / len(learning_rates), (index + 1) / len(learning_rates))
        tables.append(run_batch(societies, COIN, progress=stage))
    return pd.concat(tables, ignore_index=True)


@cache
def estimate_table_2_entry(family: Family, learning_rate: float, full: bool) -> pd.DataFrame:
    """Return `estimate_capture` for one family of `TABLE_2`."""
    network_count, replicas = (100, 1000) if full else (30 if TABLE_2[family] else 10, 128)
    return estimate_capture([family], [learning_rate], network_count, replicas)


def compute_lambda_p(society: doxa.Society) -> float:
    """Return lambda_p for the network and partisans of `society`."""
    return lambda_p(society.network, society.partisans)
