"""The growth rate of a small perturbation of a stationary state, with clipping.

Each agent i is certain of a bin b_i, and e_ik >= 0 is its small belief in another bin. To first order,

    u_ik = e_ik L_k / L_b_i,        u_ib_i = -sum_k u_ik
    e_ik <- max(0, u_ik + (mu_i / d_i) sum_j A_ij (u_jk - u_ik)) / Z_i

in the bins where i's neighbours pull neither way, and e_ik = 0 where they push it down. Z_i is the sum of i's
row after clipping. The map is not linear, but it scales with e, so it has a growth rate.
"""

from typing import NamedTuple

import numpy as np

from doxa.core.progress import Progress
from doxa.kernels.jit import jit
from doxa.media.outlets import Coin
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability.allies import CERTAINTY
from doxa.media.stability.components import Components

_BATCH_COUNT, _BURN_IN_BATCHES = 32, 8  # the first batches let the slowest mode take over
_NEGLIGIBLE = 1e-200
_MIN_LIKELIHOOD = 1e-50  # an impossible observation becomes a very large gain
_GAP_SCALE = 6.0  # in nats; smaller gaps are nearly preserved


class LinearizedState(NamedTuple):
    """Agents who are each certain of one bin, and what their neighbours do to that certainty."""

    bins: np.ndarray
    is_stationary: np.ndarray  # no other bin is pulled up
    is_open: np.ndarray  # (agent, theta): a small belief here would not be clipped away
    pull: np.ndarray  # learning rate / degree
    self_weight: np.ndarray  # the weight of an agent's own row
    total: np.ndarray  # Z


def linearize_state(society: Society, components: Components, bins: np.ndarray) -> LinearizedState:
    """The state in which each persuadable agent is certain of its entry in `bins`."""
    network, agents = components.network, np.arange(len(bins))
    rows = np.zeros((len(bins), len(society.grid)))
    rows[agents, bins] = 1
    beliefs = society.partisan_beliefs
    rows[society.is_partisan] = np.where(
        beliefs.max(axis=1, keepdims=True) >= CERTAINTY, beliefs >= CERTAINTY, beliefs
    )
    pull = np.divide(society.learning_rate, network.degree, where=network.degree > 0, out=np.zeros(len(bins)))
    pressure = pull[:, None] * (network.adjacency @ rows)
    self_weight = 1 - pressure.sum(axis=1)
    total = self_weight + pressure[agents, bins]
    pressure[agents, bins] = -1
    rounding = 1e-13 * society.learning_rate[:, None]
    return LinearizedState(
        bins, (pressure <= rounding).all(axis=1), abs(pressure) <= rounding, pull, self_weight, total
    )


def estimate_growth_rates(
    society: Society,
    components: Components,
    state: LinearizedState,
    log_belief: np.ndarray,
    source: Coin | Signal,
    divergences: np.ndarray,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each component's own growth rate and its standard error, for a perturbation like `log_belief`."""
    members = components.members.astype(np.intp)
    is_open = state.is_open[members]
    perturbation = _compress_range(np.where(is_open, log_belief[members], -np.inf), components.bounds)
    perturbation *= rng.uniform(0.5, 1, is_open.shape)
    if not perturbation.any():
        return np.full(len(components), -np.inf), np.zeros(len(components))
    edges = components.build_block_adjacency()
    parts = (state.bins, state.pull / state.total, state.self_weight / state.total)
    own, pull, self_weight = (part[members] for part in parts)
    batch = int(np.clip(6e6 / (edges.nnz + 4 * len(members)) / len(society.grid), 32, 128))
    variates = rng.random((_BATCH_COUNT, batch))
    likelihoods, tosses, excess = _tabulate_signals(source, society.grid, divergences, variates)

    regression = _GrowthRegression(excess[_BURN_IN_BATCHES:].mean(axis=1))
    before = _compute_log_sums(perturbation, components.bounds)
    for index, row in enumerate(tosses):
        log_scale = _iterate_map(
            edges.indptr,
            edges.indices,
            edges.data,
            components.bounds,
            own,
            pull,
            self_weight,
            is_open,
            likelihoods,
            row,
            perturbation,
        )
        after = _compute_log_sums(perturbation, components.bounds)
        if index >= _BURN_IN_BATCHES:
            regression.add_batch(index - _BURN_IN_BATCHES, (after - before + log_scale[:, None]) / batch)
        before = after
        if progress:
            progress((index + 1) / _BATCH_COUNT)
    rate, error = regression.estimate_intercepts()
    # One bin can dominate the total for thousands of steps, so the fastest bin is the better estimate.
    fastest = np.nan_to_num(rate - 4 * error, nan=-np.inf).argmax(axis=1)[:, None]
    rate, error = (np.take_along_axis(part, fastest, axis=1)[:, 0] for part in (rate, error))
    return np.where(np.isnan(rate), -np.inf, rate), np.nan_to_num(error)


def _tabulate_signals(
    source: Coin | Signal, grid: np.ndarray, divergences: np.ndarray, variates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a table of likelihoods, and for each of `variates` its row there and a covariate of mean 0."""
    if isinstance(source, Coin):
        tosses = (variates < source.bias).astype(np.intp)
        return np.maximum([1 - grid, grid], _MIN_LIKELIHOOD), tosses, tosses - source.bias
    table = np.maximum(source._compute_likelihoods(grid, variates.ravel()), _MIN_LIKELIHOOD)
    rows, (best, second) = np.arange(len(table)).reshape(variates.shape), divergences.argsort()[:2]
    excess = np.log(table[:, best] / table[:, second]) - (divergences[second] - divergences[best])
    return table, rows, excess[rows] if table[:, [best, second]].min() > _MIN_LIKELIHOOD else 0.0 * rows


def _compress_range(logs: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return exp(`logs`) with the gaps below each component's maximum shrunk logarithmically.

    The order matters, because an opponent's larger belief clips a smaller one to zero. The true range would
    hide a small entry that grows.
    """
    sizes, finite = np.diff(bounds), np.maximum(logs, -1e18)
    bin_peak = np.repeat(np.maximum.reduceat(finite, bounds[:-1]), sizes, axis=0)
    gaps = np.stack([bin_peak - finite, bin_peak.max(axis=1, keepdims=True) - bin_peak])
    return (logs > -np.inf) * np.prod((1 + gaps / _GAP_SCALE) ** -_GAP_SCALE, axis=0)


def _compute_log_sums(perturbation: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(component, 1 + theta): the logarithm of the total, then of each bin's sum. NaN where there is none."""
    sums = np.add.reduceat(perturbation, bounds[:-1])
    sums = np.column_stack([sums.sum(axis=1), sums])
    return np.log(np.where(sums > 0, sums, np.nan))


class _GrowthRegression:
    """Lines through the batches' growth against their excess evidence, which explains most of the scatter."""

    def __init__(self, excess: np.ndarray) -> None:
        self.design = np.column_stack(
            [np.ones(len(excess)), excess] if np.ptp(excess) else [np.ones(len(excess))]
        )
        self.moments = self.squares = np.zeros(())

    def add_batch(self, batch: int, growth: np.ndarray) -> None:
        self.moments = self.moments + growth[..., None] * self.design[batch]
        self.squares = self.squares + growth**2

    def estimate_intercepts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each line's height where the evidence has its expected value, and its standard error."""
        inverse = np.linalg.inv(self.design.T @ self.design)
        line = self.moments @ inverse
        scatter = np.maximum(self.squares - (line * self.moments).sum(axis=-1), 1e-15 * self.squares)
        return line[..., 0], np.sqrt(inverse[0, 0] * scatter / (len(self.design) - len(inverse)))


@jit(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _iterate_map(
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    own: np.ndarray,
    pull: np.ndarray,
    self_weight: np.ndarray,
    is_open: np.ndarray,
    likelihoods: np.ndarray,
    tosses: np.ndarray,
    perturbation: np.ndarray,
) -> np.ndarray:
    """Apply the map for each toss, rescaling each component to stay in range. Return the logs taken out."""
    observed, log_scale, bins = np.empty_like(perturbation), np.zeros(len(bounds) - 1), perturbation.shape[1]
    for component in range(len(log_scale)):
        agents = range(bounds[component], bounds[component + 1])
        size = perturbation[bounds[component] : bounds[component + 1]].sum()
        for toss in tosses:
            if size == 0:
                break
            log_scale[component] += np.log(size)
            for i in agents:
                scale, row_sum = 1 / (size * likelihoods[toss, own[i]]), 0.0
                for k in range(bins):
                    observed[i, k] = perturbation[i, k] * likelihoods[toss, k] * scale
                    row_sum += observed[i, k]
                observed[i, own[i]] = -row_sum
            size = 0.0
            for i in agents:
                for k in range(bins):
                    perturbation[i, k] = self_weight[i] * observed[i, k]
                for edge in range(starts[i], starts[i + 1]):
                    j, weight = np.uint32(neighbours[edge]), pull[i] * weights[edge]
                    for k in range(bins):
                        perturbation[i, k] += weight * observed[j, k]
                for k in range(bins):
                    perturbation[i, k] = (
                        perturbation[i, k] if is_open[i, k] and perturbation[i, k] > _NEGLIGIBLE else 0.0
                    )
                    size += perturbation[i, k]
    return log_scale
