"""The long-run outcome of a society."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from doxa.core.errors import InputError
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.validation import validate_int
from doxa.kernels.jit import jit
from doxa.media.outlets import Coin
from doxa.media.signals import Signal
from doxa.media.society import Society
from doxa.media.stability.allies import analyze_allies, find_threshold
from doxa.media.stability.components import Components
from doxa.media.stability.results import MIXED, NO_STATIONARY_STATE, REGIMES, UNDECIDED, StabilityResult
from doxa.media.stability.signed import SignedAnalyzer
from doxa.media.stability.theory import kl_divergence


@accept_progress("Analysing stability")
def stability(
    society: Society,
    source: Coin | Signal,
    *,
    component_of: Hashable | None = None,
    state: Any = None,
    steps: int | None = None,
    seed: int | None = None,
    progress: ProgressOption = None,
) -> StabilityResult:
    """Determine which persuadable agents learn the truth, settle on a false bias or never settle.

    ``growth rate = KL(truth || partisans) - KL(truth || rival) + ln(1 - learning_rate * lambda_p)``

    Among allies the result is exact and nothing is simulated. With opponents, a run looks for a stationary
    state, and the growth rate about that state is computed numerically.

    Parameters
    ----------
    society : Society
        The network, partisans and learning rates.
    source : Coin or Signal
        One coin of fixed bias, or any other i.i.d. signal, that every agent observes.
    component_of : hashable, optional
        The label of a persuadable agent. `lambda_p`, `growth_rate` and `threshold` then describe its
        component, instead of the component with most agents.
    state : float, mapping or array_like, optional
        A state to test numerically: the bias that agents are certain of, one for all or one per agent.
    steps : int, optional
        The length of the run on a network with opponents. By default it grows until the outcome is clear.
    seed : int, optional
        The seed of that run.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.

    Returns
    -------
    StabilityResult
        The outcome of each agent and component. Print it for a summary.

    References
    ----------
    Horstman, Melatos and Farokhi (2025), equation (21).

    Examples
    --------
    >>> import doxa
    >>> society = doxa.Society(doxa.Network.complete(100), partisans=dict.fromkeys(range(70), 0.3))
    >>> doxa.stability(society, doxa.Coin(0.6)).regime
    'false_consensus'
    """
    require_shared_iid(society, source)
    steps = None if steps is None else validate_int("steps", steps, 100)
    divergences = compute_divergences(source, society)
    components, signed = Components.from_society(society), society.network.signed
    requested = None if component_of is None else _find_component(society, components, component_of)
    if signed or state is not None:
        seed = resolve_seed(seed)
        analyzer = SignedAnalyzer(society, components, source, divergences, seed)
        results = (
            analyzer.analyze_run(steps, progress)
            if state is None
            else analyzer.analyze_state(state, progress)
        )
        if not signed:
            results = results._replace(lambda_p=analyze_allies(society, components, divergences).lambda_p)
    else:
        results, seed = analyze_allies(society, components, divergences, progress), None
    regime, largest = _summarize_components(
        results.regime, results.lambda_p, results.reaches_partisan, components.bounds, signed
    )
    component = largest if requested is None else requested
    threshold = find_threshold(components, results, component)
    truth = society.grid.item(divergences.argmin())
    return StabilityResult(REGIMES[regime], component, threshold, truth, seed, society, source, results)


def is_shared_iid(source: Any) -> bool:
    """Return whether `source` gives independent, identically distributed signals, the same to all agents."""
    if isinstance(source, Coin):
        return source.is_shared and len(source.probabilities) == 1
    return isinstance(source, Signal)


def require_shared_iid(society: Society, source: Any) -> None:
    """Raise `InputError` for a society or source that the theory does not cover."""
    if not isinstance(society, Society):
        raise InputError(f"society must be a doxa.Society, not a {type(society).__name__}.")
    if not is_shared_iid(source):
        raise InputError(
            "source must be one coin of fixed bias that every agent observes, such as doxa.Coin(0.6), "
            "or a doxa.Signal. For other sources, use doxa.simulate."
        )
    if len(society.partisan_beliefs) == len(society.network):
        raise InputError("Every agent is a partisan, so no belief can change. Leave some persuadable.")


def compute_divergences(source: Coin | Signal, society: Society) -> np.ndarray:
    """Return KL(source || bias) for each bias of the society's grid."""
    if isinstance(source, Signal):
        return source.compute_divergences(society.grid)
    return _compute_cached_divergences(source.bias, society.grid.tobytes())


@lru_cache(maxsize=16)  # an ensemble requests the same values thousands of times
def _compute_cached_divergences(bias: float, grid: bytes) -> np.ndarray:
    return kl_divergence(bias, np.frombuffer(grid))


def _find_component(society: Society, components: Components, label: Hashable) -> int:
    component = components.of_agent[society.network.index_of([label])].item()
    if component < 0:
        raise InputError(f"component_of must be a persuadable agent, but {label!r} is a partisan.")
    return component


@jit(tiered=True)
def _summarize_components(
    regimes: np.ndarray, lambda_p: np.ndarray, reaches_partisan: np.ndarray, bounds: np.ndarray, signed: bool
) -> tuple[int, int]:
    """Return the society's regime and the index of the component with most agents.

    Among components of equal size, those that reach a partisan come first, then those with a low lambda_p.
    """
    regime, largest, best_rank = regimes[0], 0, -1.0
    for index in range(len(regimes)):
        if signed and max(regime, regimes[index]) >= UNDECIDED:
            regime = NO_STATIONARY_STATE if NO_STATIONARY_STATE in (regime, regimes[index]) else UNDECIDED
        elif regimes[index] != regime:
            regime = MIXED
        rank = 4.0 * (bounds[index + 1] - bounds[index]) + 2 * reaches_partisan[index]
        rank -= 0.0 if signed else lambda_p[index]
        if rank > best_rank:
            largest, best_rank = index, rank
    return regime, largest
