"""Measure how well `doxa.fit`, `find_partisans` and `compare_models` recover known truths.

Run ``python -m benchmarks.recovery [STUDY ...]`` for the figures in docs/fitting.md.
"""

import argparse
from functools import partial

import numpy as np

import doxa
from benchmarks.panels import simulate_bayesian, simulate_classic
from doxa.inference.classic import PARAMETERS


def collect_errors(cases, parameter, get_options):
    """Return the value, low and high of `parameter` minus the truth, with a column for each case."""
    rows = []
    for seed, case in enumerate(cases):
        table = doxa.fit(case.panel, case.network, seed=seed, threads=1, **get_options(case)).parameters
        rows.append(table.loc[parameter, ["value", "low", "high"]].to_numpy(float) - case.truth)
    return np.transpose(rows)


def describe_estimates(cases, parameter, get_options):
    """Return the RMSE, coverage and median interval width of `parameter` over `cases`."""
    error, low, high = collect_errors(cases, parameter, get_options)
    return (
        f"RMSE {np.sqrt(np.mean(error**2)):.4f}, bias {error.mean():+.4f}, "
        f"coverage {np.mean((low <= 0) & (high >= 0)):.1%}, median width {np.median(high - low):.3f}"
    )


def study_bayesian(seeds, is_recorded=True, **options):
    return describe_estimates(
        (simulate_bayesian(seed, **options) for seed in seeds),
        "learning_rate",
        lambda case: {"source": case.source if is_recorded else None, "partisans": case.partisans},
    )


def study_classic(seeds, **options):
    results = {
        model: describe_estimates(
            (simulate_classic(model, seed, **options) for seed in seeds),
            name,
            lambda _, m=model: {"model": m},
        )
        for model, name in PARAMETERS.items()
    }
    return "".join(f"\n  {model}: {text}" for model, text in results.items())


def study_partisans(seeds, **options):
    true_count = false_count = empty_count = total = 0
    for seed in seeds:
        case = simulate_bayesian(seed, **options)
        found = doxa.find_partisans(
            case.panel, case.network, source=case.source, bias=0.3, seed=seed, threads=1
        )
        true_count += len(case.partisans.keys() & found.agents)
        false_count += len(set(found.agents) - case.partisans.keys())
        empty_count, total = empty_count + (not found.agents), total + len(case.partisans)
    return f"{true_count} of {total} found, {false_count} others selected, nobody in {empty_count} panels"


def study_comparison(seeds):
    wins = dict.fromkeys(["bayesian", *PARAMETERS], 0)
    for model in wins:
        for seed in seeds:
            case = simulate_bayesian(seed) if model == "bayesian" else simulate_classic(model, seed)
            source = case.source or np.random.default_rng(seed).random(10) < 0.6
            options = {"source": source, "partisans": case.partisans, "seed": seed, "threads": 1}
            wins[model] += doxa.compare_models(case.panel, case.network, **options).best == model
    return f"wins of the generating model: {wins}"


STUDIES = {
    "allies": (study_bayesian, 200),
    "opponents": (partial(study_bayesian, opponents=0.2), 40),
    "unrecorded": (partial(study_bayesian, is_recorded=False), 20),
    "classic": (study_classic, 40),
    "classic-half": (partial(study_classic, share=0.5), 40),
    "partisans": (study_partisans, 20),
    "no-partisans": (partial(study_partisans, partisan_count=0), 60),
    "comparison": (study_comparison, 10),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)}")
    parser.add_argument("--panels", type=int, help="the number of panels in each study")
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    for name in options.names or STUDIES:
        study, count = STUDIES[name]
        seeds = range(options.first_seed, options.first_seed + (options.panels or count))
        print(f"{name}, {len(seeds)} panels: {study(seeds)}", flush=True)


if __name__ == "__main__":
    main()
