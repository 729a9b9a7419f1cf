"""Search for the hidden partisans that best explain a panel."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.memory import require_memory
from doxa.core.parallel import resolve_threads, split_batches
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.results import format_labels
from doxa.core.validation import validate_float, validate_int
from doxa.inference.bayesian import build_likelihood, measure_dependence
from doxa.inference.ensemble import EnsembleLikelihood
from doxa.inference.fitting import split_partisans, validate_replicas
from doxa.inference.gaussian import profile_noise
from doxa.inference.panel import Panel
from doxa.inference.problem import RATE_BOUNDS, Problem
from doxa.inference.profiles import maximize
from doxa.inference.results import PartisanResult

Selection = frozenset[int]
MAX_CANDIDATES = 5000
_FALSE_POSITIVE_RATE = 0.05
_WEAK_EVIDENCE = 3  # odds of 20 to 1
_VERIFIED_MOVES = 6  # of those that the linear approximation ranks highest
_SHORTLIST_SIZE = 150
_RATE_STEP = 0.01
_LOW_RATE_BOUNDS = 0.03, 0.08
_JOBS_PER_CALL = 32


@accept_progress("Searching")
def find_partisans(
    panel: Any,
    network: Any,
    *,
    source: Any,
    bias: float,
    count: int = 10,
    partisans: Mapping[Any, Any] | None = None,
    candidates: Iterable[Any] | None = None,
    grid: Any = None,
    priors: Any = None,
    replicas: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> PartisanResult:
    """Rank agents, observed or not, by the evidence that the Bayesian model needs them as partisans.

    A greedy search adds, removes and swaps partisans while it refits the learning rate. A set of k among n
    candidates must raise the log-likelihood by log(20 C(n, k)), so that chance seldom selects anyone.

    Parameters
    ----------
    panel, network
        As for `fit`.
    source : Source, array_like or mapping
        The recorded tosses, for all trials or by trial.
    bias : float
        The hidden partisans' bias, on the grid.
    count : int
        The most partisans to select.
    partisans : mapping, optional
        The partisans that are already known, each with its bias.
    candidates : iterable, optional
        The labels of up to 5,000 agents to consider; by default all.
    grid, priors, replicas, seed, threads, progress
        As for `fit`.

    Returns
    -------
    PartisanResult
        Its `agents` are the selected labels, and its `table` ranks every candidate.
    """
    data, seed = Panel.from_table(panel, network), resolve_seed(seed)
    labels, count, bias = (
        data.network.labels,
        validate_int("count", count, 1),
        validate_float("bias", bias, 0, 1),
    )
    group = np.zeros(len(labels), int)
    if split_partisans(partisans)[1]:
        raise InputError("partisans must give each known partisan's bias in a search, such as {7: 0.3}.")
    problem = Problem.from_options(
        data, source, partisans, group, grid, priors, seed, resolve_threads(threads)
    )
    if problem.has_hidden_tosses:
        raise InputError(
            "source must be the recorded tosses: without them, partisans resemble the outlet's bias."
        )
    if abs(problem.grid - bias).min() > 1e-7:
        nearest = problem.grid[abs(problem.grid - bias).argmin()]
        raise InputError(f"bias must be on the grid, not {bias:g}. The nearest is {nearest:g}.")
    indices = np.arange(len(labels)) if candidates is None else data.network.index_of(candidates)
    indices = np.setdiff1d(indices, data.network.index_of(list(problem.partisans)))
    if not 0 < len(indices) <= MAX_CANDIDATES:
        raise InputError(
            f"candidates must name 1 to {MAX_CANDIDATES:,} persuadable agents, not {len(indices):,}."
        )
    require_memory(32 * len(indices) * problem.is_scored.sum(), "Name fewer `candidates`.")
    with threadpool_limits(1, "blas"):
        search = _Search(
            problem,
            indices,
            bias,
            min(count, len(indices), len(labels) - len(problem.partisans) - 1),
            validate_replicas(replicas),
        )
        evidence = search.run(progress or (lambda _: None))
    table = pd.DataFrame(
        {
            "evidence": evidence,
            "selected": np.isin(indices, list(search.selection)),
            "observed": np.isin(indices, data.agents),
        },
        index=labels[indices].rename("agent"),
    ).sort_values(["selected", "evidence"], ascending=False)
    agents, notes = table.index[table["selected"]].tolist(), list(data.notes)
    if uncertain := table.index[table["evidence"].abs() < _WEAK_EVIDENCE].tolist():
        notes.insert(0, f"The panel does not settle, for or against, the agents {format_labels(uncertain)}.")
    if search.measure_misfit() > 1:
        notes.insert(
            0, "The residuals stay correlated, so the model omits something and the evidence is overstated."
        )
    if len(agents) == count and table["evidence"].iloc[count:].max() > _WEAK_EVIDENCE:
        notes.insert(
            0, f"The search stopped at its limit. Raise {format_parameter('count')} to look for more."
        )
    return PartisanResult(agents, table, bias, float(search.rates[0]), seed, notes)


class _Search:
    """A local search over sets of agents. Single runs screen the moves, and the ensemble verifies them."""

    def __init__(
        self, problem: Problem, candidates: np.ndarray, bias: float, limit: int, replica_count: int | None
    ) -> None:
        self.candidates, self.bias, self.limit = candidates, bias, limit
        self.selection: Selection = frozenset()
        likelihood = build_likelihood(problem, replica_count)
        assert isinstance(likelihood, EnsembleLikelihood)
        self.likelihood, self.bounds = likelihood, RATE_BOUNDS
        self.rates = self._find_rates(self.selection)

    def _list_partisans(self, selection: Selection) -> dict[Any, Any]:
        problem = self.likelihood.problem
        return {
            **problem.partisans,
            **dict.fromkeys(problem.panel.network.labels[sorted(selection)], self.bias),
        }

    def _compute_penalty(self, size: int) -> float:
        """Return minus the log prior odds of one set of this size, against the empty set."""
        total = len(self.candidates)
        log_sets = -special.betaln(size + 1, total - size + 1) - np.log(total + 1)
        return float(log_sets - np.log(_FALSE_POSITIVE_RATE)) if size else 0.0

    def _score(self, selection: Selection, rates: np.ndarray) -> float:
        gaussians = self.likelihood.build_gaussians(rates, self._list_partisans(selection))
        return float(profile_noise(gaussians, self.likelihood.observations)[0]) - self._compute_penalty(
            len(selection)
        )

    def _find_rates(self, selection: Selection) -> np.ndarray:
        return maximize(lambda rates: self._score(selection, rates), 1, self.bounds, [4], 3e-3)

    def run(self, report: Callable[[float], None]) -> np.ndarray:
        """Set `selection` and `rates`, and return each candidate's evidence."""
        fractions = (index / (index + 5) for index in itertools.count(1))
        climb = partial(self._climb, lambda: report(next(fractions)))
        optima = [(climb(), self.selection, self.rates)]
        if self.measure_misfit() > 1:
            # A few partisans at a high rate can mimic more at a low one, and no single move leads from there.
            self.selection, self.bounds = frozenset(), _LOW_RATE_BOUNDS
            self.rates = self._find_rates(self.selection)
            climb()
            self.bounds = RATE_BOUNDS
            self.rates = max(
                self.rates, self._find_rates(self.selection), key=partial(self._score, self.selection)
            )
            optima.append((climb(), self.selection, self.rates))
        moves, self.selection, self.rates = max(optima, key=lambda optimum: self._score(*optimum[1:]))
        report(1.0)
        return self._compute_evidence(moves)

    def _climb(self, report_round: Callable[[], None]) -> dict[Selection, tuple[float, float]]:
        """Take the best move until none gains, and return the moves from that local optimum."""
        shortlist = self.candidates
        while True:
            moves = self._screen_moves(shortlist)
            is_full, has_moved = len(shortlist) == len(self.candidates), self._take_best_move(moves)
            report_round()
            if is_full and not has_moved:
                return moves
            if not has_moved:
                shortlist = self.candidates
            elif is_full:
                shortlist = self.candidates[np.argsort(-self._compute_evidence(moves))[:_SHORTLIST_SIZE]]

    def measure_misfit(self) -> float:
        """Return the design effect of the residuals under the selected partisans."""
        problem = self.likelihood.problem
        fitted = self.likelihood.reconstruct(self.rates, self._list_partisans(self.selection))
        return measure_dependence(problem.panel, fitted)

    def _take_best_move(self, moves: dict[Selection, tuple[float, float]]) -> bool:
        """Verify the most promising moves, correct their gains in `moves`, and take the best if it gains."""
        current = self._score(self.selection, self.rates)
        allowed = [selection for selection in moves if len(selection) <= self.limit]
        verified = sorted(allowed, key=moves.__getitem__, reverse=True)[:_VERIFIED_MOVES]
        for selection in verified:
            moves[selection] = (
                self._score(selection, np.array(moves[selection][1:])) - current,
                moves[selection][1],
            )
        best = max(verified, key=moves.__getitem__, default=None)
        if best is None or moves[best][0] < 0.01:
            return False
        self.selection = best
        self.rates = max(
            self._find_rates(best), np.array(moves[best][1:]), key=lambda rates: self._score(best, rates)
        )
        return True

    def _screen_moves(self, candidates: np.ndarray) -> dict[Selection, tuple[float, float]]:
        """Return the approximate gain and the best rate of each addition, removal and swap."""
        likelihood, selection, rate = self.likelihood, self.selection, float(self.rates[0])
        gaussians = likelihood.build_gaussians(self.rates, self._list_partisans(selection))
        inflation = float(profile_noise(gaussians, likelihood.observations)[2])
        draws, replica_count = likelihood.draws, 8
        if not likelihood.problem.panel.network.signed:  # the mean prior nearly gives the mean path
            draws, replica_count = [(p if p is None else p.mean(axis=0)[None], seed) for p, seed in draws], 1

        def whiten(blocks: Iterable[np.ndarray]) -> np.ndarray:
            return np.concatenate(
                [g.whiten(b, inflation) for g, b in zip(gaussians, blocks, strict=True)], axis=-1
            )

        def simulate(settings: list[tuple[Selection, float]]) -> np.ndarray:
            rows = []
            for batch in split_batches(len(settings), _JOBS_PER_CALL):
                societies = [
                    likelihood.problem.build_society(np.array([value]), self._list_partisans(members))
                    for members, value in settings[batch]
                ]
                paths = likelihood.simulate(societies, replica_count, draws)
                rows.append(whiten(np.mean(by_trial, axis=1) for by_trial in zip(*paths, strict=True)))
            return np.concatenate(rows)

        step = _RATE_STEP if rate < RATE_BOUNDS[1] / 2 else -_RATE_STEP
        members, others = (
            sorted(selection),
            [agent for agent in candidates.tolist() if agent not in selection],
        )
        paths = simulate(
            [
                (selection, rate),
                (selection, rate + step),
                *((selection ^ {agent}, rate) for agent in members + others),
            ]
        )
        slope, effects = (paths[1] - paths[0]) / step, paths[2:] - paths[0]
        residual = whiten(
            y - gaussian.mean for y, gaussian in zip(likelihood.observations, gaussians, strict=True)
        )
        moves = {}

        def add_moves(base: Selection, agents: list[int], errors: np.ndarray) -> None:
            """Score `errors` after a Gauss-Newton step in the learning rate."""
            rates = np.clip(
                rate + errors @ slope / (slope @ slope + 1e-100),
                rate / 2,
                min(2 * rate + 0.02, RATE_BOUNDS[1]),
            ).clip(*self.bounds)
            squares = ((errors - (rates - rate)[:, None] * slope) ** 2).sum(axis=1)
            gains = len(residual) / 2 * np.log(
                (residual @ residual + 1e-12) / (squares + 1e-12)
            ) + self._compute_penalty(len(selection))
            for agent, gain, value in zip(agents, gains.tolist(), rates.tolist(), strict=True):
                moved = base ^ {agent}
                moves[moved] = gain - self._compute_penalty(len(moved)), value

        add_moves(selection, members + others, residual - effects)
        for member, effect in zip(members, effects, strict=False):
            add_moves(selection - {member}, others, residual - effect - effects[len(members) :])
        return moves

    def _compute_evidence(self, moves: dict[Selection, tuple[float, float]]) -> np.ndarray:
        """Return, for each candidate, the best score with it as a partisan minus the best without."""
        best_gains = dict.fromkeys(self.candidates.tolist(), -np.inf)
        for selection, (gain, _) in moves.items():
            for agent in selection ^ self.selection:
                best_gains[agent] = max(best_gains[agent], gain)
        return np.array([-gain if agent in self.selection else gain for agent, gain in best_gains.items()])
