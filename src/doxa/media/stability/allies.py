"""The exact outcome for each component of a network of allies.

    growth rate = max over rival bins k of [KL(truth || source) - KL(truth || k)] + ln rho(W)

A source of pressure is a partisan, or a component that listens to nobody outside it. Its belief ID is the
index of the bin that it is certain of. IDs past the grid stand for beliefs that are spread over several bins.

Horstman, Melatos and Farokhi (2025), equation (21).
"""

import numpy as np

from doxa.core.progress import Progress, scale_progress
from doxa.kernels.jit import jit
from doxa.media.society import Society
from doxa.media.stability.components import Components
from doxa.media.stability.results import (
    DUELING,
    FALSE_CONSENSUS,
    NO_STATIONARY_STATE,
    TRUTH,
    TURBULENT,
    ComponentResults,
    Contests,
    Threshold,
    get_shared_rate,
)

CERTAINTY = 0.999  # a partisan with this much belief in one bin counts as holding that bias
DIVERGENCE_TOLERANCE = 1e-12
_TIED_BINS_ID = 2**40


def assign_belief_ids(beliefs: np.ndarray) -> np.ndarray:
    """Return the belief ID of each row of `beliefs`."""
    ids = beliefs.argmax(axis=1)
    spread = beliefs[np.arange(len(ids)), ids] < CERTAINTY
    if np.count_nonzero(spread):
        ids[spread] = beliefs.shape[1] + np.unique(beliefs[spread], axis=0, return_inverse=True)[1].ravel()
    return ids


def analyze_allies(
    society: Society,
    components: Components,
    divergences: np.ndarray,
    progress: Progress | None = None,
    need_lambda_p: bool = True,
) -> ComponentResults:
    """Classify each component, given each bin's KL divergence from the coin.

    Without `need_lambda_p`, only the eigenvalues that decide a regime are solved.
    """
    lowest_id, highest_id = components.find_partisan_id_range(assign_belief_ids(society.partisan_beliefs))
    touches_partisan = highest_id >= 0
    is_influenced = touches_partisan | components.find_listeners()
    best, second = _find_two_best_bins(society, components, divergences)
    _add_independent_sources(lowest_id, highest_id, is_influenced, best, second, divergences)
    lowest_id, highest_id = components.propagate_min(lowest_id), components.propagate_max(highest_id)
    regime, bias, rival_bias, divergence = _classify_components(
        lowest_id, highest_id, is_influenced, best, second, divergences, society.grid
    )
    selected = is_influenced if need_lambda_p else is_influenced & ~np.isnan(divergence)
    if (rate := get_shared_rate(society)) is None:
        own_lambda = components.solve_eigenvalues(
            selected & need_lambda_p, None, scale_progress(progress, 0, 0.5)
        )
        pull = components.solve_eigenvalues(selected, society.learning_rate, scale_progress(progress, 0.5, 1))
    else:
        own_lambda = components.solve_eigenvalues(selected, None, progress)
        pull = rate * own_lambda
    growth = components.propagate_max(divergence + np.log1p(-pull))
    regime[growth >= 0] = TURBULENT

    reaches_partisan = components.propagate_max(touches_partisan)
    lambda_p = own_lambda
    if components.network.directed:  # a dueling component has no slowest mode to inherit
        inherited = components.propagate_min(np.where(reaches_partisan, own_lambda, np.inf))
        lambda_p = np.where(reaches_partisan, np.where(regime == DUELING, own_lambda, inherited), 0.0)
    contests = Contests(bias, rival_bias, divergence, own_lambda)
    return ComponentResults(regime, lambda_p, growth, reaches_partisan, components.of_agent, contests)


def find_threshold(components: Components, results: ComponentResults, component: int) -> Threshold | None:
    """Return the contest that needs the highest learning rate, among those that `component` reaches."""
    contests, index = results.contests, component
    if contests is None or not (
        results.reaches_partisan[component] and contests.divergence[component] > DIVERGENCE_TOLERANCE
    ):
        return None
    if components.network.directed:
        contested = results.reaches_partisan & (contests.divergence > DIVERGENCE_TOLERANCE)
        inverse_rate = np.full(len(components), np.inf)
        inverse_rate[contested] = contests.lambda_p[contested] / -np.expm1(-contests.divergence[contested])
        least = components.propagate_min(inverse_rate)[component]
        index = component if inverse_rate[component] == least else int(np.argmax(inverse_rate == least))
    return Threshold(contests.bias.item(component), *(values.item(index) for values in contests[1:]))


@jit(tiered=True)
def _add_independent_sources(
    lowest_id: np.ndarray,
    highest_id: np.ndarray,
    is_influenced: np.ndarray,
    best: np.ndarray,
    second: np.ndarray,
    divergences: np.ndarray,
) -> None:
    """Give each component without outside influence the ID of its best bin, unless two are equally good."""
    for k in range(len(is_influenced)):
        if not is_influenced[k]:
            tied = second[k] >= 0 and divergences[second[k]] <= divergences[best[k]] + DIVERGENCE_TOLERANCE
            lowest_id[k] = highest_id[k] = _TIED_BINS_ID if tied else best[k]


@jit(tiered=True)
def _classify_components(
    lowest_id: np.ndarray,
    highest_id: np.ndarray,
    is_influenced: np.ndarray,
    best: np.ndarray,
    second: np.ndarray,
    divergences: np.ndarray,
    grid: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each component's regime if it is stable, its sources' bias, the rival and the divergence."""
    regime, values = np.empty(len(best), np.int64), np.full((3, len(best)), np.nan)
    bias, rival_bias, divergence = values[0], values[1], values[2]
    truth_limit = divergences.min() + DIVERGENCE_TOLERANCE
    for k in range(len(best)):
        belief_id = int(highest_id[k])
        if lowest_id[k] != belief_id:
            regime[k] = DUELING
        elif belief_id >= len(grid) and is_influenced[k]:
            regime[k] = NO_STATIONARY_STATE
        elif belief_id >= len(grid):  # the log-odds of the two best bins are a random walk without drift
            regime[k], divergence[k] = TURBULENT, 0.0
        else:
            regime[k] = TRUTH if divergences[belief_id] <= truth_limit else FALSE_CONSENSUS
            rival = second[k] if best[k] == belief_id else best[k]
            bias[k], divergence[k] = grid[belief_id], -np.inf
            if rival >= 0 and divergences[rival] < np.inf:
                rival_bias[k], divergence[k] = grid[rival], divergences[belief_id] - divergences[rival]
    return regime, bias, rival_bias, divergence


def find_supported_bins(society: Society, components: Components) -> np.ndarray:
    """Return (component, theta): whether it, or an agent that it reaches, starts with belief in that bin."""
    if not isinstance(society.priors, np.ndarray):
        return np.ones((len(components), len(society.grid)), bool)
    supported = components.propagate_max(components.reduce_max(society.priors > 0))
    tails = (society.partisan_beliefs > 0) & (society.partisan_beliefs < 1 - CERTAINTY)
    supported[components.find_reaching_partisans()] |= tails.any(axis=0)
    return supported


def _find_two_best_bins(
    society: Society, components: Components, divergences: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each component's two supported bins nearest the truth. The second is -1 if there is only one."""
    order = divergences.argsort(kind="stable")
    if not isinstance(society.priors, np.ndarray):  # random priors leave no bin empty
        return order[:1].repeat(len(components)), order[1:2].repeat(len(components))
    supported = find_supported_bins(society, components)[:, order]
    first = supported.argmax(axis=1)
    supported[np.arange(len(supported)), first] = False
    return order[first], np.where(supported.any(axis=1), order[supported.argmax(axis=1)], -1)
