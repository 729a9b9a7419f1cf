"""Finite horizons: the chance that partisans have captured everyone by a given step, and how long that takes.

    chance(t) = P(max_i delta_i(t) <= tolerance),    delta_i = agent i's belief outside the partisans' bias

Horstman, Melatos and Farokhi (2025), section 5.1.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.core.errors import InputError
from doxa.core.intervals import Estimate, estimate_share
from doxa.core.progress import ProgressOption, accept_progress, scale_progress
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.results import format_html
from doxa.core.validation import validate_float, validate_int
from doxa.media.outlets import Coin
from doxa.media.signals import Signal
from doxa.media.simulation import run_batch, simulate
from doxa.media.society import Society
from doxa.media.stability.allies import assign_belief_ids
from doxa.media.stability.analysis import require_shared_iid, stability
from doxa.media.stability.components import Components
from doxa.media.stability.results import StabilityResult, get_shared_rate
from doxa.network import Network

_MAX_SNAPSHOTS = 64
_SNAPSHOT_BYTES = 100e6


@dataclass(frozen=True, repr=False, eq=False)
class Capture:
    """The probability that partisans have captured every persuadable agent.

    Attributes
    ----------
    chance : Estimate
        The probability at the last step, with its 95% interval.
    typical_time : Estimate
        The step at which the probability first reaches a half; infinite if it never does.
    curve : pandas.DataFrame
        The probability and its interval by step.
    bias : float
        The partisans' bias.
    tolerance, replicas, seed
        The settings of the runs.
    notes : tuple of str
        Sentences on the method and its limits.
    """

    chance: Estimate
    typical_time: Estimate
    curve: pd.DataFrame
    bias: float
    tolerance: float
    replicas: int
    notes: tuple[str, ...]
    seed: int

    @property
    def sentence(self) -> str:
        """The result in one sentence."""
        value, low, high = self.typical_time
        later = f"to {high:,.0f}" if high < math.inf else "or later"
        time = (
            f"; the chance reaches a half at step {value:,.0f} ({low:,.0f} {later})"
            if value < math.inf
            else ""
        )
        return (
            f"In this model, at step {self.curve.index[-1]:,} every persuadable agent is at least "
            f"{100 * (1 - self.tolerance):g}% sure of the partisans' bias, {self.bias:g}, in "
            f"{self.chance:.1%} of runs{time}."
        )

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            The sentence and the numbers, without the curve.
        """
        return {"sentence": self.sentence} | {
            name: part for name, part in vars(self).items() if name != "curve"
        }

    def __repr__(self) -> str:
        return "\n".join([self.sentence, *self.notes])

    def _repr_html_(self) -> str:
        return format_html(self.sentence, None, self.notes)


@accept_progress("Simulating")
def capture(
    society: Society,
    source: Coin | Signal,
    steps: int = 1000,
    *,
    tolerance: float = 0.05,
    replicas: int = 1000,
    reduced: bool = False,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> Capture:
    """Estimate the probability that partisans have captured every persuadable agent at a step.

    Parameters
    ----------
    society : Society
        Its partisans must all be certain of one bias.
    source : Coin or Signal
        One coin of fixed bias, or any other i.i.d. signal, that every agent observes.
    steps : int
        The step at which capture is tested.
    tolerance : float
        The largest belief outside the partisans' bias that counts as captured.
    replicas : int
        The number of runs.
    reduced : bool
        Replace an undirected network of allies by one agent, whom partisans pull as hard as they pull the
        slowest mode. The runs then cost the same for any size of network.
    seed, threads, device, progress
        As for `simulate`.

    Returns
    -------
    Capture
        The probability at each recorded step, with 95% intervals.
    """
    partisan_bin, seed = _find_partisan_bin(society, source), resolve_seed(seed)
    steps, replicas = validate_int("steps", steps, 1), validate_int("replicas", replicas, 1)
    tolerance = validate_float("tolerance", tolerance, 1e-12, 1)
    notes = [f"Intervals are 95%, from {replicas:,} runs with seed {seed}."]
    verdict = None if society.network.signed else stability(society, source)
    if verdict is not None and verdict.counts["unsettled"]:
        notes.append(
            "No capture lasts: the consensus is unstable, so a run that looks captured escapes again."
        )
    tolerance_scale = 1.0
    if reduced:
        society, tolerance_scale = _reduce_to_one_agent(society, verdict)
        notes.append("One agent stands in for the network, which is less exact where opinions spread slowly.")

    followed = society.network.labels[~society.is_partisan]
    snapshot_bytes = 8 * len(followed) * len(society.grid)
    times = np.geomspace(steps, 1, int(np.clip(10 * _SNAPSHOT_BYTES / snapshot_bytes, 1, _MAX_SNAPSHOTS)))
    times = np.unique(np.append(0, times.round().astype(int)))
    chunk = max(1, int(_SNAPSHOT_BYTES / snapshot_bytes / len(times)))
    chunk, capture_count = chunk - chunk % 16 or chunk, np.zeros(len(times), int)
    for first in range(0, replicas, chunk):
        last = min(first + chunk, replicas)
        run = simulate(
            society, source, steps, replicas=last - first, first_replica=first, seed=seed, record="snapshots",
            times=times, agents=followed, keep_beliefs=False, threads=threads, device=device,
            progress=scale_progress(progress, first / replicas, last / replicas),
        )  # fmt: skip
        capture_count += (
            run["snapshot"].values[..., partisan_bin].min(axis=2) >= 1 - tolerance_scale * tolerance
        ).sum(axis=0)
    estimates = [estimate_share(count, replicas) for count in capture_count]
    curve = pd.DataFrame(estimates, index=pd.Index(times, name="step")).rename(columns={"value": "chance"})
    bias = float(society.grid[partisan_bin])
    return Capture(
        estimates[-1], _estimate_median_time(curve), curve, bias, tolerance, replicas, tuple(notes), seed
    )


@accept_progress("Simulating")
def capture_many(
    societies: Iterable[Society],
    source: Coin | Signal,
    steps: int = 1000,
    *,
    tolerance: float = 0.05,
    replicas: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> pd.DataFrame:
    """Estimate the probability of capture for many societies, each on tosses of its own.

    Parameters
    ----------
    societies : iterable of Society
        Societies of allies.
    source, steps, tolerance, replicas, seed, threads, device, progress
        As for `capture`.

    Returns
    -------
    pandas.DataFrame
        A row per society: its `learning_rate`, the `lambda_p` and `growth_rate` of its least stable
        component, and the `chance` of capture with its 95% interval from `low` to `high`.
    """
    societies, seed = list(societies), resolve_seed(seed)
    partisan_bins = [_find_partisan_bin(society, source) for society in societies]
    tolerance = validate_float("tolerance", tolerance, 1e-12, 1)
    if any(society.network.signed for society in societies):
        raise InputError("These societies must be of allies only. For one with opponents, use capture.")
    seeds = create_generator(seed, Stream.CAPTURE_SEEDS).integers(2**62, size=len(partisan_bins)).tolist()
    runs = run_batch(
        societies, source, steps, replicas=replicas, seed=seeds, record="extremes", keep_beliefs=False,
        threads=threads, device=device, progress=progress,
    )  # fmt: skip
    rows = []
    for society, partisan_bin, run in zip(societies, partisan_bins, runs, strict=True):
        _, least_belief = run.compute_variables()["belief_min"]
        chance = estimate_share((least_belief[:, partisan_bin] >= 1 - tolerance).sum(), replicas)
        rows.append((get_shared_rate(society), *_get_least_stable(stability(society, source)), *chance))
    table = pd.DataFrame(rows, columns=["learning_rate", "lambda_p", "growth_rate", "chance", "low", "high"])
    table.attrs["seed"] = seed
    return table


def _get_least_stable(verdict: StabilityResult) -> tuple[float, float]:
    """Return the least lambda_p and greatest growth rate, which decide whether every agent is captured."""
    results = verdict._results  # the table `pieces` would cost more than a small run
    selected = results.reaches_partisan | ~results.reaches_partisan.any()
    return np.fmin.reduce(results.lambda_p[selected]), np.fmax.reduce(results.growth_rate[selected])


def _find_partisan_bin(society: Society, source: Coin | Signal) -> int:
    require_shared_iid(society, source)
    partisan_bins = assign_belief_ids(society.partisan_beliefs)
    if not len(partisan_bins) or np.ptp(partisan_bins) or partisan_bins[0] >= len(society.grid):
        raise InputError("Capture needs partisans who are all certain of one and the same bias.")
    return int(partisan_bins[0])


def _reduce_to_one_agent(society: Society, verdict: StabilityResult | None) -> tuple[Society, float]:
    """One agent and one partisan who stand for the slowest mode, and that agent's doubt over the largest."""
    is_unsupported = society.network.directed or not society.learning_rate[~society.is_partisan].all()
    if is_unsupported or not (verdict and verdict.threshold and verdict.pieces["reaches_partisan"].all()):
        raise InputError(
            "One agent can stand in only for an undirected network of allies who all reach partisans with a "
            "false belief. Simulate the whole network instead."
        )
    pull, tolerance_scale = Components(society.network, society.is_partisan).solve_slowest_mode(
        society.learning_rate
    )
    prior = np.ones(len(society.grid))
    if isinstance(society.priors, np.ndarray):
        prior = society.priors[~society.is_partisan].mean(axis=0)
    partisans = {0: society.partisan_beliefs[0]}
    return Society(
        Network.complete(2), min(pull, 0.5), grid=society.grid, partisans=partisans, priors=prior
    ), tolerance_scale


def _estimate_median_time(curve: pd.DataFrame) -> Estimate:
    """When the chance first reaches a half. The interval also covers the gap between recorded steps."""
    steps = np.append(curve.index, np.inf)
    first = {name: int(np.append(curve[name] >= 0.5, True).argmax()) for name in curve}
    k = first["chance"]
    value = (
        np.interp(0.5, curve["chance"].iloc[k - 1 : k + 1], steps[k - 1 : k + 1])
        if 0 < k < len(curve)
        else steps[k]
    )
    return Estimate(float(value), float(steps[max(first["high"] - 1, 0)]), float(steps[first["low"]]))
