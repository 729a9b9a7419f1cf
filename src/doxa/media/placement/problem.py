"""The setting of a search: which false bias is at stake, and which method suits the society."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.random import resolve_seed
from doxa.core.validation import validate_int
from doxa.media.outlets import Coin
from doxa.media.placement.evaluation import SEARCH_SAMPLE, Evaluator, ExactEvaluator, SimulatedEvaluator
from doxa.media.signals import Signal
from doxa.media.simulation import resolve_steps
from doxa.media.society import Society
from doxa.media.sources import Source
from doxa.media.stability import kl_divergence
from doxa.media.stability.allies import DIVERGENCE_TOLERANCE, assign_belief_ids
from doxa.media.stability.analysis import is_shared_iid
from doxa.media.stability.components import Components


@dataclass(frozen=True)
class Problem:
    """The validated arguments that all searches share."""

    society: Society
    source: Source
    steps: int
    seed: int

    @classmethod
    def from_arguments(cls, society: Any, source: Source | None, steps: int | None, seed: int | None) -> Self:
        society = society if isinstance(society, Society) else Society(society)
        source = Coin(defaults.TRUTH) if source is None else source
        if not any(society.network.count_ties()):
            raise InputError("The network has no edges, so partisans have nobody to influence.")
        return cls(
            society, source, validate_int("steps", resolve_steps(source, steps), 1), resolve_seed(seed)
        )

    @property
    def is_exact(self) -> bool:
        """Whether the instability condition applies."""
        return not self.society.network.signed and is_shared_iid(self.source)

    @cached_property
    def has_slowest_mode(self) -> bool:
        """Whether all agents are allies who reach each other, so that lambda_p describes the society."""
        network = self.society.network
        return self.is_exact and len(Components(network, np.zeros(len(network), bool))) == 1

    @cached_property
    def divergences(self) -> np.ndarray:
        """Each bin's KL divergence from the source's final bias, or from the papers' if it has none."""
        if isinstance(self.source, Signal):
            return self.source.compute_divergences(self.society.grid)
        truth = self.source.true_bias(np.array([self.steps - 1]))
        if truth is not None and np.ptp(truth):
            raise InputError(
                "source has several true biases, but a search needs one. Give Outlets a `truth`."
            )
        return kl_divergence(defaults.TRUTH if truth is None else float(truth.flat[0]), self.society.grid)

    @property
    def is_false_bin(self) -> np.ndarray:
        return self.divergences > self.divergences.min() + DIVERGENCE_TOLERANCE

    def count_false_partisans(self) -> np.ndarray:
        """Return the number of partisans who are certain of each bin, with 0 for the true bin."""
        bin_count = len(self.society.grid)
        ids = assign_belief_ids(self.society.partisan_beliefs)
        return np.bincount(ids, minlength=bin_count)[:bin_count] * self.is_false_bin

    def choose_belief(self, bias: float | None) -> np.ndarray:
        """Return the belief of new partisans: `bias`, else the commonest false one, else the papers'."""
        society, counts = self.society, self.count_false_partisans()
        if bias is not None:
            label = society.network.labels[0]
            return Society(society.network, grid=society.grid, partisans={label: bias}).partisan_beliefs[0]
        if counts.any():
            return society.partisan_beliefs[assign_belief_ids(society.partisan_beliefs) == counts.argmax()][0]
        distance = abs(society.grid - defaults.PARTISAN_BIAS) + ~self.is_false_bin
        return np.eye(1, len(society.grid), distance.argmin())[0]

    def compute_odds(self, bins: np.ndarray) -> float:
        """Return the geometric mean likelihood ratio of the truth against the best of `bins`."""
        return float(np.exp(min(self.divergences[bins].min() - self.divergences.min(), 1.0)))

    def build_evaluator(self, bins: np.ndarray, simulated: bool = False) -> Evaluator:
        """Return the search's evaluator for the false biases at `bins`. It is exact wherever possible."""
        if self.is_exact and not simulated:
            return ExactEvaluator(bins, self.divergences)
        return SimulatedEvaluator(bins, self.source, self.steps, self.seed).resample(
            self.society, SEARCH_SAMPLE
        )

    def count_unreachable(self) -> int:
        """Return the number of persuadable agents who listen to no ally."""
        society = self.society
        if society.network.complete_sign > 0:
            return int(((society.learning_rate == 0) & ~society.is_partisan).sum())
        listens = society.learning_rate * society.network.adjacency.maximum(0).sum(axis=1) > 0
        return int((~listens & ~society.is_partisan).sum())
