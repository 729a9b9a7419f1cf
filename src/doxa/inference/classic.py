"""One-step predictions of a panel by a classic model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doxa.classic.adjacency import require_allies
from doxa.classic.averaging import build_averaging_step
from doxa.classic.confidence import build_confidence_step
from doxa.core.random import Stream, create_generator
from doxa.inference.panel import Panel
from doxa.network import Network

PARAMETERS = {
    "degroot": "inertia",
    "friedkin_johnsen": "stubbornness",
    "altafini": "inertia",
    "hegselmann_krause": "confidence",
}
TITLES = {
    "bayesian": "Bayesian",
    "degroot": "DeGroot",
    "friedkin_johnsen": "Friedkin-Johnsen",
    "altafini": "Altafini",
    "hegselmann_krause": "Hegselmann-Krause",
}
ALLIES_ONLY = ("degroot", "hegselmann_krause")
IMPUTATIONS = 16  # of the initial opinions, for a model that is not linear
_MIN_SORTED_AGENTS = 128  # a smaller complete network is faster by its edges
_Advance = Callable[[np.ndarray, np.ndarray, int], object]  # of opinions, initial opinions and steps


@dataclass
class ClassicPredictor:
    """A filter that predicts each wave from the earlier ones.

    The model runs on the whole network, and at each wave an observed agent moves by the share `gain` from its
    predicted to its observed opinion. With `is_absent`, each step instead runs among those who responded.
    """

    model: str
    panel: Panel
    group: np.ndarray  # each agent's index into the parameter values
    zealots: np.ndarray  # each agent's fixed opinion, or NaN
    seed: int
    gain: float = 1.0
    noise: float = 0.0  # the standard deviation of an observed opinion
    is_absent: bool = False

    def __post_init__(self) -> None:
        if self.model in ALLIES_ONLY:
            require_allies(self.panel.network, TITLES[self.model])

    @property
    def is_smooth(self) -> bool:
        return self.model != "hegselmann_krause"

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return each observed agent's opinion at each wave, as predicted from the earlier waves."""
        return (
            self._predict_among_respondents(values[0])
            if self.is_absent
            else self._run(values, self._initial_states)
        )

    def _build_step(self, network: Network, values: np.ndarray, is_zealot: np.ndarray) -> _Advance:
        if not self.is_smooth:
            bounds, may_sort = np.where(is_zealot, -1.0, values), len(network) >= _MIN_SORTED_AGENTS
            advance = build_confidence_step(network, bounds, may_sort)
            return lambda states, _, steps: advance(states, steps)
        mixer, weights = build_averaging_step(network, is_zealot, **{PARAMETERS[self.model]: values})
        return lambda states, initial, steps: mixer.advance(states, weights * initial, steps)

    @cached_property
    def initial_distribution(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each trial's first opinions, with shape (trial, 1, agent)."""
        first, is_zealot = self.panel.first_opinions[:, None], ~np.isnan(self.zealots)
        mean, variance = np.nanmean(first, axis=2, keepdims=True), np.nanvar(first, axis=2, keepdims=True)
        # Shrinking noisy opinions toward their mean keeps the regression on them unbiased.
        weight = np.clip(1 - self.noise**2 / np.maximum(variance, 1e-100), 0, 1)
        expected = np.full((len(first), 1, len(self.group)), np.nan)
        expected[..., self.panel.agents] = mean + weight * (first - mean)
        is_missing = np.isnan(expected)
        spread = np.sqrt(weight * np.where(is_missing, variance, self.noise**2)) * ~is_zealot
        return np.where(is_zealot, self.zealots, np.where(is_missing, mean, expected)), spread

    @cached_property
    def _initial_states(self) -> np.ndarray:
        """The expected first opinions, or draws of them for a nonlinear model: (trial, imputation, agent)."""
        mean, spread = self.initial_distribution
        if self.is_smooth or not spread.any():
            return mean
        return self._draw_initial_states(IMPUTATIONS, create_generator(self.seed, Stream.FIT_PRIORS))

    def _draw_initial_states(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return (trial, draw, agent) opinions. An unobserved agent copies a random observed one."""
        (mean, spread), panel = self.initial_distribution, self.panel
        states = generator.normal(mean, spread, (len(mean), count, len(self.group)))
        for trial_states, first in zip(states, panel.first_opinions, strict=True):
            observed = panel.agents[~np.isnan(first)]
            is_missing = np.isnan(self.zealots)
            is_missing[observed] = False
            donors = generator.choice(observed, (count, is_missing.sum()))
            trial_states[:, is_missing] = np.take_along_axis(trial_states, donors, axis=1)
        return states

    def _run(self, values: np.ndarray, initial: np.ndarray, is_corrected: bool = True) -> np.ndarray:
        """Return the mean opinions that the model reaches at each wave, before that wave corrects them."""
        panel, is_zealot, rows = self.panel, ~np.isnan(self.zealots), (-1, len(self.group))
        advance = self._build_step(panel.network, values[self.group], is_zealot)
        states, predictions = initial.copy(), np.empty(panel.opinions.shape)
        for wave, steps in enumerate(np.diff(panel.times, prepend=panel.times[0]).tolist()):
            advance(states.reshape(rows), initial.reshape(rows), steps)
            is_started = panel.first_waves < wave
            states[~is_started] = initial[~is_started]
            observed = states[..., panel.agents]
            predictions[:, wave] = observed.mean(axis=1)
            if is_corrected:
                gain = np.where(np.isnan(panel.last_opinions[:, wave]), 1, self.gain)
                gain *= is_started[:, None] & ~is_zealot[panel.agents] & panel.is_observed[:, wave]
                errors = panel.opinions[:, wave, None] - observed
                states[..., panel.agents] += np.where(gain[:, None] > 0, gain[:, None] * errors, 0)
        return predictions

    @cached_property
    def _respondent_batches(
        self,
    ) -> list[tuple[Network, int, tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]]:
        """The network, steps, (trial, wave, agent) indices and opinions of transitions of equal size."""
        panel, batches = self.panel, []
        trials, waves = np.nonzero(panel.previous_waves >= 0)
        previous = panel.previous_waves[trials, waves]
        masks = panel.is_observed[trials, previous]
        keys = np.column_stack([masks.sum(axis=1), panel.times[waves] - panel.times[previous]])
        for size, steps in np.unique(keys, axis=0).tolist():
            rows = np.flatnonzero((keys == (size, steps)).all(axis=1))[:, None]
            agents = np.nonzero(masks[rows[:, 0]])[1].reshape(-1, size)
            network = Network.complete(size, opponents=float(panel.network.signed))
            opinions = panel.opinions[trials[rows], previous[rows], agents]
            batches.append((network, steps, (trials[rows], waves[rows], agents), opinions))
        return batches

    def _predict_among_respondents(self, value: float) -> np.ndarray:
        predictions = np.full(self.panel.opinions.shape, np.nan)
        for network, steps, (trials, waves, agents), opinions in self._respondent_batches:
            states, initial = (
                opinions.copy(),
                self.initial_distribution[0][trials, 0, self.panel.agents[agents]],
            )
            size = len(network)
            self._build_step(network, np.full(size, value), np.zeros(size, bool))(states, initial, steps)
            predictions[trials, waves, agents] = states
        return predictions
