"""Fit one model to a panel of observed opinions."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from doxa.core.arrays import validate_array
from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.intervals import Estimate
from doxa.core.parallel import resolve_threads
from doxa.core.progress import ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.validation import ensure_list, refuse_unused, require_choice, validate_int
from doxa.inference.bayesian import BayesianFit, fit_bayesian
from doxa.inference.classic import PARAMETERS, TITLES
from doxa.inference.least_squares import ClassicLikelihood
from doxa.inference.panel import Panel
from doxa.inference.problem import Problem
from doxa.inference.profiles import Profile, trace_profiles
from doxa.inference.results import FitResult
from doxa.media.grouping import group_agents
from doxa.media.outlets import Coin
from doxa.network import Network

MAX_GROUPS = 10
_MIN_BOOTSTRAP = 40


@accept_progress("Fitting")
def fit(
    panel: Any,
    network: Any,
    *,
    model: str = "bayesian",
    source: Any = None,
    partisans: Mapping[Any, Any] | Iterable[Hashable] | None = None,
    groups: Any = None,
    grid: Any = None,
    priors: Any = None,
    replicas: int | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> FitResult:
    """Estimate a model's parameters from observed opinions, with 95% intervals.

    The Bayesian model is fitted by maximum likelihood, with unknown priors and unrecorded tosses integrated
    out. A classic model is fitted by least squares on its one-step predictions.

    Parameters
    ----------
    panel : pandas.DataFrame, path or file object
        The observations, as `read_panel` takes them. For the Bayesian model an opinion is a mean belief.
    network : Network
        Or anything that `Network` accepts. It includes the unobserved agents, and holds in every trial.
    model : {"bayesian", "degroot", "friedkin_johnsen", "altafini", "hegselmann_krause"}
        The model to fit.
    source : Source, array_like or mapping, optional
        The recorded tosses, a `Coin` whose tosses were not recorded, or one source for each trial's label.
        By default a coin whose bias is estimated.
    partisans : mapping or iterable, optional
        Each partisan's label with its bias. Labels alone, or with None, share a bias that is estimated. In a
        classic model they are zealots, and need their opinions.
    groups : str or array_like, optional
        An attribute's name, or a key per agent. Each of up to 10 groups has its own learning rate, or its own
        value of a classic model's parameter.
    grid, priors : optional
        As for `Society`. By default the grid has 21 bins and the priors are unknown.
    replicas : int, optional
        The size of the ensemble. By default 32 for recorded tosses among allies, 256 particles for
        unrecorded tosses, and otherwise 128.
    bootstrap : int, optional
        The number of simulated panels that calibrate the ensemble's intervals; by default 200. With 0 the
        intervals are asymptotic, which is too narrow on a network with opponents.
    seed : int, optional
        By default a new one, which the result records.
    threads : int, optional
        By default every available core.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.

    Returns
    -------
    FitResult
        Its `parameters` has value, low, high and identified by parameter.

    Examples
    --------
    >>> network = doxa.Network.barabasi_albert(30, 2, seed=1)
    >>> run = doxa.classic.degroot(network, inertia=0.4, steps=5, every=1, seed=1)
    >>> result = fit(run["path"].to_dataframe(), network, model="degroot")
    >>> round(float(result.parameters.loc["inertia", "value"]), 3)
    0.4
    """
    require_choice("model", model, TITLES)
    data, seed, threads = Panel.from_table(panel, network), resolve_seed(seed), resolve_threads(threads)
    group, suffixes = _resolve_groups(data.network, groups)
    known, unknown = split_partisans(partisans)
    with threadpool_limits(1, "blas"):  # the matrices are too small for threads
        if model != "bayesian":
            unused = {
                "source": source,
                "grid": grid,
                "priors": priors,
                "replicas": replicas,
                "bootstrap": bootstrap,
            }
            refuse_unused(unused, f"the {TITLES[model]} model")
            zealots = resolve_zealots(data.network, known, unknown)
            return _fit_classic(
                ClassicLikelihood(model, data, group, zealots, seed, is_scored=data.is_transition), suffixes
            )
        problem = Problem.from_options(data, source, known, group, grid, priors, seed, threads)
        if problem.has_hidden_tosses:
            refuse_unused({"bootstrap": bootstrap or None}, "a fit without recorded tosses")
        bootstrap = (
            200
            if bootstrap is None
            else bootstrap and validate_int("bootstrap", bootstrap, _MIN_BOOTSTRAP, 10**5)
        )
        report = progress or (lambda _: None)
        estimates = fit_bayesian(problem, unknown, validate_replicas(replicas), bootstrap, report)
    report(1.0)
    return _describe_bayesian(estimates, suffixes, bootstrap)


def validate_replicas(replicas: int | None) -> int | None:
    """Return the size of an ensemble, or None for the default."""
    return None if replicas is None else validate_int("replicas", replicas, 8, 4096)


def split_partisans(partisans: Any) -> tuple[dict[Hashable, Any], list[Hashable]]:
    """Return the beliefs that are given, by label, and the labels of the other partisans."""
    if isinstance(partisans, pd.DataFrame):
        partisans = dict(partisans.iterrows())
    if not isinstance(partisans, Mapping | pd.Series):
        return {}, ensure_list(partisans)
    known = {label: belief for label, belief in partisans.items() if belief is not None}
    return known, [label for label, belief in partisans.items() if belief is None]


def resolve_zealots(network: Network, known: dict[Hashable, Any], unknown: list[Hashable]) -> np.ndarray:
    """Return each agent's fixed opinion, or NaN."""
    if unknown or any(map(np.ndim, known.values())):
        raise InputError("partisans must map each label to one opinion, such as {7: 0.3}, for this analysis.")
    zealots = np.full(len(network), np.nan)
    zealots[network.index_of(list(known))] = validate_array("partisans", list(known.values()))
    return zealots


def _resolve_groups(network: Network, groups: Any) -> tuple[np.ndarray, list[str]]:
    """Return each agent's group index, and each group's suffix for the name of a parameter."""
    if groups is None:
        return np.zeros(len(network), int), [""]
    group, names = group_agents(network, groups, "groups")
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"groups has {len(names):,} distinct values, past the limit of {MAX_GROUPS}. Merge some."
        )
    return group, [f"[{name}]" for name in names]


def _fit_classic(start: ClassicLikelihood, suffixes: list[str]) -> FitResult:
    likelihood, optimum = start.optimize()
    panel, parameter = likelihood.panel, PARAMETERS[likelihood.model]
    profiles = trace_profiles(likelihood, optimum, likelihood.grid_sizes[0])
    values, is_zealot = np.array([profile.value for profile in profiles]), ~np.isnan(likelihood.zealots)
    arguments = {
        "network": panel.network,
        "opinions": likelihood.initial_distribution[0][0, 0],
        parameter: float(values[0]) if len(values) == 1 else values[likelihood.group],
        "zealots": dict(
            zip(panel.network.labels[is_zealot], likelihood.zealots[is_zealot].tolist(), strict=True)
        ),
    }
    notes = [
        f"Least squares on one-step predictions. "
        f"The 95% intervals treat each {panel.cluster_unit} as independent."
    ]
    if likelihood.is_absent:
        notes.append("An agent without an opinion in a wave counts as absent from it.")
    elif likelihood.gain < 1:
        notes.append(
            f"The opinions look noisy, so each corrects the state with a gain of {likelihood.gain:.2f}."
        )
    if likelihood.model == "friedkin_johnsen" and panel.times[panel.first_waves].any():
        notes.append(
            "A trial starts after time 0, so its first observed opinions stand for the initial ones."
        )
    if not likelihood.is_smooth and len(panel.agents) < len(panel.network):
        notes.append(
            "With unobserved agents, this model's value tends to be low and its interval too narrow."
        )
    fitted = np.where(likelihood.is_scored, likelihood.predict(values), np.nan)
    by_name = {parameter + suffix: profile for suffix, profile in zip(suffixes, profiles, strict=True)}
    estimates = {name: profile.estimate() for name, profile in by_name.items()}
    return _build_result(
        likelihood.model, panel, estimates, by_name, fitted, arguments, notes, likelihood.seed
    )


def _describe_bayesian(outcome: BayesianFit, suffixes: list[str], bootstrap: int) -> FitResult:
    problem, names = outcome.problem, ["learning_rate" + suffix for suffix in suffixes]
    arguments = {
        "society": problem.build_society(np.array([rate.value for rate in outcome.rates])),
        "source": problem.sources[0] or Coin(outcome.others["outlet_bias"].value),
    }
    if problem.has_hidden_tosses:
        notes = ["A particle filter integrates out the unrecorded tosses. The intervals include its error."]
    elif bootstrap:
        notes = [
            f"The 95% intervals come from the likelihood ratio, calibrated on {bootstrap:,} simulated panels."
        ]
    else:
        notes = [
            f"Without {format_parameter('bootstrap')}, the intervals are asymptotic and may be too narrow."
        ]
    if outcome.dependence > 1:
        notes.append(
            "The residuals are correlated within agents or waves, so the model omits something, such as a "
            f"partisan. The intervals allow for that (design effect {outcome.dependence:.1f}), "
            "but not for bias."
        )
    estimates = dict(zip(names, outcome.rates, strict=True)) | outcome.others
    profiles = dict(zip(names, outcome.profiles, strict=True))
    return _build_result(
        "bayesian", problem.panel, estimates, profiles, outcome.fitted, arguments, notes, problem.seed
    )


def _build_result(
    model: str, panel: Panel, estimates: dict[str, Estimate], profiles: dict[str, Profile],
    fitted: np.ndarray, arguments: dict[str, Any], notes: list[str], seed: int,
) -> FitResult:  # fmt: skip
    table = pd.DataFrame(list(estimates.values()), index=pd.Index(list(estimates), name="parameter"))
    ranges = [np.ptp(profiles[name].bounds) if name in profiles else 1.0 for name in estimates]
    table["identified"] = table["high"] - table["low"] < np.multiply(ranges, 0.5)
    rows = [
        (name, value, -profile.compute_drop(value), -profile.threshold)
        for name, profile in profiles.items()
        for value in sorted(profile.scores)
    ]
    profile_table = pd.DataFrame(rows, columns=["parameter", "value", "log_likelihood", "threshold"])
    frame = panel.to_frame(fitted)
    rmse, count = float(np.sqrt((frame["residual"] ** 2).mean())), int(frame["residual"].count())
    return FitResult(model, table, rmse, count, seed, frame, profile_table, arguments, [*notes, *panel.notes])
