"""`doxa.fit` against the same optimizer over the NumPy baseline, and the other analyses of a panel."""

from functools import partial, partialmethod
from unittest import mock

import numpy as np

import doxa
from benchmarks.baselines import advance_grid, build_mixing_matrix
from benchmarks.harness import Row, measure_seconds
from benchmarks.panels import simulate_bayesian, simulate_classic
from doxa.inference.problem import Problem


def trace_with_baseline(mixing, grid, priors, tosses, partisans, fixed):
    """Yield each step's opinions by (agent, replica), with the step of the engine's NumPy baseline."""
    belief = priors.transpose(1, 0, 2).copy()
    for heads in tosses:
        belief[partisans] = fixed[:, None]
        belief = advance_grid(np, mixing, grid, belief, np.array([heads]))
        yield partial(np.matmul, belief, grid)


def trace_in_place(mixing, grid, priors, tosses, partisans, fixed):
    """Do the same in NumPy that is tuned for this job: allies need no clipping, and stay normalized."""
    belief, rows = priors.transpose(1, 2, 0).copy(), np.stack([1 - grid, grid])[:, :, None]
    for heads in tosses:
        belief *= rows[heads]
        belief[partisans] = fixed[:, :, None]
        belief *= 1 / belief.sum(axis=1, keepdims=True)
        belief = (mixing @ belief.reshape(len(belief), -1)).reshape(belief.shape)
        yield partial(np.matmul, grid, belief)


def run_in_numpy(problem, batches, trace):
    """Replace `Problem.run`, for panels that observe no partisan."""
    outputs = []
    for society, source, times, _, priors, _ in batches:
        mixing = build_mixing_matrix(society.network.adjacency, society.learning_rate)
        partisans, tosses = np.flatnonzero(society.is_partisan), source.probabilities.astype(int)
        steps = enumerate(trace(mixing, problem.grid, priors, tosses, partisans, society.partisan_beliefs), 1)
        path = [compute_opinions()[problem.panel.agents] for step, compute_opinions in steps if step in times]
        outputs.append({"path": np.transpose(path, (2, 0, 1))})
    return outputs


def bind_case(function, case, **options):
    return partial(function, case.panel, case.network, seed=1, threads=1, **options)


def run_benchmarks():
    for agents in (100, 1000):
        case = simulate_bayesian(1, agents=agents, partisan_count=agents // 20)
        fit, results = bind_case(doxa.fit, case, source=case.source, partisans=case.partisans), []

        def fit_without_bootstrap(fit=fit, results=results):
            results.append(fit(bootstrap=0).parameters["value"])

        seconds = measure_seconds(fit_without_bootstrap, 2)
        for name, trace in ("NumPy baseline", trace_with_baseline), ("tuned NumPy", trace_in_place):
            with mock.patch.object(Problem, "run", partialmethod(run_in_numpy, trace=trace)):
                baseline_seconds = measure_seconds(fit_without_bootstrap, 1, warm_up=False)
            np.testing.assert_allclose(results[0], results[-1], rtol=1e-4)
            yield Row(f"Bayesian fit, {agents:,} allies, no bootstrap", seconds, name, baseline_seconds)
        yield Row("The same with its bootstrap", measure_seconds(fit, 1, warm_up=False))
    case, signed = simulate_bayesian(1), simulate_bayesian(1, opponents=0.2)
    calls = {
        "100 agents, 20% opponents": bind_case(
            doxa.fit, signed, source=signed.source, partisans=signed.partisans
        ),
        "100 allies, unrecorded tosses": bind_case(doxa.fit, case, partisans=case.partisans),
        "find_partisans, 100 allies": bind_case(doxa.find_partisans, case, source=case.source, bias=0.3),
        "compare_models, 100 allies": bind_case(
            doxa.compare_models, case, source=case.source, partisans=case.partisans
        ),
        "DeGroot fit, 10,000 agents": bind_case(
            doxa.fit, simulate_classic("degroot", 1, 10_000), model="degroot"
        ),
    }
    for label, call in calls.items():
        yield Row(label, measure_seconds(call, 1))
