"""The summary and the figure of a run of the network model, for `doxa simulate` and `doxa demo`."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from doxa.config.schema import Call
from doxa.core.measures import estimate_measures
from doxa.core.progress import show_progress
from doxa.media import Source
from doxa.media.metrics import measure_replicas

_MEASURE_TEMPLATES = {
    "mean_belief": "Mean belief about the bias: {:.3f}",
    "belief_in_truth": "Belief in the true bias: {:.1%}",
    "right": "Agents who end up right: {:.1%}",
    "confident_share": "Time confident in the truth: {:.1%}",
    "dwell_count": "Dwell intervals in a run: {:,.1f}",
    "dwell_share": "Time dwelling: {:.1%}",
    "dwell_mean": "Mean dwell, in steps: {:,.2f}",
    "agent_dwell_mean": "Mean dwell of an agent, in steps: {:,.2f}",
    "consensus_reached": "Runs that reach consensus: {:.0%}",
    "consensus_time_median": "Median step of consensus: {:,.0f}",
    "learning_reached": "Runs that settle: {:.0%}",
    "learning_time_median": "Median step of settling: {:,.0f}",
    "spread": "Standard deviation of the mean beliefs: {:.3f}",
    "bimodality": "Their bimodality, from 0 to 1: {:.2f}",
    "group_gap": "Gap between groups: {:.3f}",
    "ally_disagreement": "Disagreement between allies: {:.3f}",
    "opponent_disagreement": "Disagreement between opponents: {:.3f}",
    "intermittent_share": "Agents with a breakout from a laminar phase: {:.1%}",
    "breakout_count": "Breakouts of an agent in a run: {:,.2f}",
    "laminar_share": "Time in laminar phases: {:.1%}",
    "laminar_mean": "Mean laminar phase, in steps: {:,.0f}",
    "recovered_share": "Agents who recover: {:.1%}",
    "recovery_reached": "Runs in which all agents recover: {:.0%}",
    "recovery_time_median": "Median steps from the last change to recovery: {:,.0f}",
}
_MAX_DRAWN_TIMES = 1000
_MAX_DRAWN_PATHS = 300


def describe_run(run: xr.Dataset, source: Source) -> tuple[str, dict[str, Any]]:
    """Return the summary of `run` as text, and as a dict for `--json`."""
    estimates = estimate_measures(measure_replicas(run))
    steps, replicas = int(run.attrs["steps"]), run.sizes["replica"]
    partisans, truth = int(run["partisan"].sum()), source.true_bias(np.array([max(steps - 1, 0)]))
    truth_text = "" if truth is None or truth.ndim > 1 else f" (the true bias is {truth[0]:g})"
    lines = [
        f"After {steps:,} steps, among {run.sizes['agent'] - partisans:,} persuadable agents{truth_text}:"
    ]
    for name, value in estimates.items():
        if np.isfinite(value.value):
            lines.append("  " + _MEASURE_TEMPLATES[name].format(value).replace("to inf", "or later"))
    intervals = (
        " Brackets give 95% intervals." if any(not np.isnan(each.low) for each in estimates.values()) else ""
    )
    lines.append(f"Partisans: {partisans:,}. Runs: {replicas:,}. Seed: {run.attrs['seed']}.{intervals}")
    if "stage" in run.dims:
        count, step = run.sizes["stage"] - 1, int(run["stage_step"][-1])
        lines.append(
            f"Changes: {count:,}, the last after step {step:,}. The counts above are those at the end."
        )
    if "rewired" in run.dims:
        edge_count = run.sizes["rewired"] / replicas / (1 if run.attrs["directed"] else 2)
        lines.append(f"Ties that rewiring added, removed or flipped in a run: {edge_count:,.0f}.")
    if skipped := int(run["skipped"].sum()):
        lines.append(f"Observations that an agent had ruled out, and so ignored: {skipped:,}.")
    facts = {"steps": steps, "replicas": replicas, "seed": run.attrs["seed"], "skipped": skipped, **estimates}
    return "\n".join(lines), facts | {"partisans": run["agent"].values[run["partisan"].values]}


def save_run_figure(run: xr.Dataset, call: Call, path: Path, **options: Any) -> None:
    """Draw the first replica of `run`. `call` simulates it again, so that `run` need not hold paths."""
    from doxa.plot import overviews, style

    steps = int(run["last_step"][0]) if "last_step" in run else int(run.attrs["steps"])
    labels, has_polarisation = call.args[0].network.labels, "bimodality" in run.data_vars
    agents = None if has_polarisation else labels[:: len(labels) // _MAX_DRAWN_PATHS + 1]
    options |= {"groups": run.attrs.get("groups_by")} if has_polarisation else {}
    with show_progress("Drawing") as report_progress:
        replica = call(
            steps=steps, record=["paths", "average"], stop_early=False, every=steps // _MAX_DRAWN_TIMES + 1,
            agents=agents, progress=report_progress, **options,
        )  # fmt: skip
    style.save_figure(overviews.draw_run(replica, run), path)
