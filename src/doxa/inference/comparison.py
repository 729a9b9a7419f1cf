"""Compare models by their one-step predictions of held-out opinions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from doxa.core.errors import InputError
from doxa.core.parallel import resolve_threads
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import Stream, create_generator, resolve_seed
from doxa.core.validation import ensure_list, require_choice
from doxa.inference.bayesian import build_likelihood, tune_problem
from doxa.inference.classic import ALLIES_ONLY, TITLES
from doxa.inference.fitting import resolve_zealots, split_partisans, validate_replicas
from doxa.inference.least_squares import ClassicLikelihood
from doxa.inference.panel import Panel
from doxa.inference.problem import RATE_BOUNDS, OutsideGridError, Problem
from doxa.inference.results import ComparisonResult

_FOLD_COUNT = 5
_RATES = RATE_BOUNDS[1] * np.linspace(0, 1, 21) ** 1.5


@accept_progress("Comparing")
def compare_models(
    panel: Any,
    network: Any,
    *,
    models: str | Iterable[str] | None = None,
    source: Any = None,
    partisans: Mapping[Any, float] | None = None,
    grid: Any = None,
    priors: Any = None,
    replicas: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> ComparisonResult:
    """Score models by how well they predict each wave from the earlier ones, beside "no change".

    Five-fold cross-validation holds out trials, or agents if there are fewer than five trials. The intervals
    pair the models' errors within each of those.

    Parameters
    ----------
    panel, network
        As for `fit`.
    models : iterable of str, optional
        Names that `fit` takes. By default every model that the network and the opinions allow.
    source, grid, priors, replicas : optional
        For the Bayesian model, as for `fit`.
    partisans : mapping, optional
        Each partisan's label with its bias. In the classic models they are zealots.
    seed, threads, progress
        As for `fit`.

    Returns
    -------
    ComparisonResult
        Its `table` has each model's RMSE, and `best` names the lowest.
    """
    data, seed, threads = Panel.from_table(panel, network), resolve_seed(seed), resolve_threads(threads)
    known, unknown = split_partisans(partisans)
    zealots, group = resolve_zealots(data.network, known, unknown), np.zeros(len(data.network), int)
    names = [require_choice("model", name, TITLES) for name in ensure_list(models)]
    mask, notes = data.is_transition, []
    if not names:
        names = [
            name for name in TITLES if name not in (ALLIES_ONLY if data.network.signed else ["altafini"])
        ]
        notes.append(
            "DeGroot and Hegselmann-Krause are left out, because they do not define opponents."
            if data.network.signed
            else "Altafini is left out, because among allies it equals DeGroot."
        )
    clusters = data.index_clusters(mask)
    if (cluster_count := clusters.max() + 1) < 2:
        raise InputError(
            f"panel must observe more than one {data.cluster_unit} twice, so that one can be held out."
        )
    folds = np.full(mask.shape, -1)
    folds[mask] = (create_generator(seed, Stream.FIT_FOLDS).permutation(cluster_count) % _FOLD_COUNT)[
        clusters
    ]
    predictions = {"no_change": data.last_opinions}
    with threadpool_limits(1, "blas"):
        for index, name in enumerate(names):
            if name != "bayesian":
                predictions[name] = _predict_classic(
                    ClassicLikelihood(name, data, group, zealots, seed, is_scored=mask), folds
                )
            else:
                try:
                    problem = Problem.from_options(data, source, known, group, grid, priors, seed, threads)
                    predictions[name] = _predict_bayesian(problem, validate_replicas(replicas), folds)
                except OutsideGridError:
                    if models is not None:
                        raise
                    notes.append("The Bayesian model is left out, because opinions lie outside its grid.")
            if progress:
                progress((index + 1) / len(names))
    errors = {name: (values - data.opinions)[mask] ** 2 for name, values in predictions.items()}
    table = _tabulate_errors(errors, clusters)
    method = (
        f"Each {data.cluster_unit} is predicted with parameters fitted on others; the 95% intervals pair "
    )
    method += f"the models by {data.cluster_unit}."
    return ComparisonResult(table, table.index[0], len(clusters), seed, [method, *notes, *data.notes])


def _predict_classic(likelihood: ClassicLikelihood, folds: np.ndarray) -> np.ndarray:
    predictions = np.full(folds.shape, np.nan)
    for fold in range(folds.max() + 1):
        trained, values = replace(likelihood, is_scored=likelihood.is_scored & (folds != fold)).optimize()
        predictions[folds == fold] = trained.predict(values)[folds == fold]
    return predictions


def _predict_bayesian(problem: Problem, replica_count: int | None, folds: np.ndarray) -> np.ndarray:
    """The folds share the runs at fixed rates, and each takes the rate that predicts the others best."""
    likelihood = build_likelihood(tune_problem(problem, replica_count), replica_count)
    predictions, lowest = np.full(folds.shape, np.nan), np.full(folds.max() + 1, np.inf)
    for rate in _RATES[::2] if problem.has_hidden_tosses else _RATES:
        candidate = likelihood.predict(np.array([rate]))
        losses = np.bincount(folds[folds >= 0], (candidate - problem.panel.opinions)[folds >= 0] ** 2)
        is_better = np.isin(folds, np.flatnonzero(losses.sum() - losses < lowest))
        predictions[is_better], lowest = candidate[is_better], np.minimum(lowest, losses.sum() - losses)
    return predictions


def _tabulate_errors(squared_errors: dict[str, np.ndarray], clusters: np.ndarray) -> pd.DataFrame:
    """Return each model's RMSE and its excess over the best, with a cluster-robust interval."""
    rmse = pd.Series({name: np.sqrt(errors.mean()) for name, errors in squared_errors.items()}).sort_values(
        kind="stable"
    )
    count, rows = clusters.max() + 1, []
    for name, value in rmse.items():
        # A difference of roots is the difference of their squares divided by their sum.
        differences = (squared_errors[name] - squared_errors[rmse.index[0]]) / (value + rmse.iloc[0] or 1)
        totals, excess = np.bincount(clusters, differences - differences.mean()), value - rmse.iloc[0]
        margin = special.stdtrit(count - 1, 0.975) * np.sqrt(count * totals.var(ddof=1)) / len(clusters)
        rows.append((value, excess, excess - margin, excess + margin))
    return pd.DataFrame(rows, index=rmse.index.rename("model"), columns=["rmse", "excess", "low", "high"])
