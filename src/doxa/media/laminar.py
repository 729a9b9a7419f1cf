"""Intermittency: laminar phases, in which an agent is quiet for long, and the bursts that break them.

Bu and Melatos (2023) show one such breakout in their Figure 10, and leave the statistics open.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from doxa.core.datasets import normalize_result
from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.results import TabularResult
from doxa.core.validation import validate_int
from doxa.kernels.belief.buffers import LEARNING_STEPS

_COLUMNS = ("replica", "agent", "start", "length", "mean_belief")
_EXPECTED = 'a result of doxa.simulate, made with record=["intermittency"]'


@dataclass(frozen=True, repr=False, eq=False)
class Intermittency(TabularResult):
    """The result of `intermittency`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each persuadable agent. In a run it is `intermittent` if a laminar phase ends, `settled` if
        its only one lasts, and else `turbulent`; these columns are shares of the runs. The others are its
        `laminar_share` of the steps, its `breakouts` in a run, the pooled `laminar_mean` and `burst_mean`
        lengths, and the median step of the `first_breakout` in the runs that have one.
    phases : pandas.DataFrame
        A row for each laminar phase: `replica`, `agent`, `start`, `length`, the final `mean_belief`, whether
        it `has_ended`, and the `burst` steps until the next, if there is one.
    min_length, replicas : int
        The fewest quiet steps of a laminar phase, and the number of runs.
    """

    table: pd.DataFrame
    phases: pd.DataFrame
    min_length: int
    replicas: int

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            Numbers and text, without the phases.
        """
        return {name: value for name, value in super().facts().items() if name != "phases"}

    def _format_text(self) -> list[str]:
        means = self.table.mean()
        return [
            f"In this model, an agent is intermittent in {means['intermittent']:.0%} of "
            f"{format_count(self.replicas, 'run')}, settles in {means['settled']:.0%} and stays turbulent in "
            f"{means['turbulent']:.0%}, on average.",
            f"A laminar phase is {self.min_length:,} or more quiet steps in a row, and a breakout ends one.",
        ]


def intermittency(run: xr.Dataset, min_length: int = LEARNING_STEPS) -> Intermittency:
    """Describe how each agent alternates between long quiet phases and turbulent bursts.

    Parameters
    ----------
    run : xarray.Dataset
        A result of `simulate` that recorded "intermittency" or "agent_dwell_intervals".
    min_length : int
        The fewest quiet steps in a row that make a laminar phase. The default, 99, is the papers' test for
        asymptotic learning.

    Returns
    -------
    Intermittency
        A `table` by agent, and all laminar `phases`.
    """
    dimensions = {f"agent_interval_{name}": "agent_interval" for name in _COLUMNS}
    if isinstance(run, xr.Dataset) and run.sizes.get("agent_interval") == 0:  # no step was quiet
        dimensions = {}
    run = normalize_result(run, ["network"], _EXPECTED, mean_belief="replica agent", **dimensions)
    agents, replicas = run.indexes["agent"][~run["partisan"].values], run.indexes["replica"]
    if agents.empty:
        raise InputError("run has no persuadable agent.")
    min_length = validate_int("min_length", min_length, 1)
    last_steps = np.broadcast_to(run.get("last_step", run.attrs["steps"]), len(replicas))
    arrays = {name: variable.values for name, variable in run.variables.items()}
    phases = select_phases(arrays, replicas, agents, last_steps, min_length)
    totals = count_phases(phases, replicas, agents)
    is_intermittent, has_phase = totals["breakout_count"] > 0, totals["laminar_count"] > 0
    by_agent, ended = (
        phases.groupby("agent", sort=False),
        phases[phases["has_ended"]].drop_duplicates(["replica", "agent"]),
    )
    columns = {
        "intermittent": is_intermittent.mean(axis=0),
        "settled": (has_phase & ~is_intermittent).mean(axis=0),
        "turbulent": (~has_phase).mean(axis=0),
        "laminar_share": totals["laminar_steps"].sum(axis=0) / max(last_steps.sum(), 1),
        "breakouts": totals["breakout_count"].mean(axis=0),
        "laminar_mean": by_agent["length"].mean(),
        "burst_mean": by_agent["burst"].mean(),
        "first_breakout": (ended["start"] + ended["length"]).groupby(ended["agent"], sort=False).median(),
    }
    return Intermittency(pd.DataFrame(columns, agents), phases, min_length, len(replicas))


def select_phases(
    arrays: Mapping[Any, np.ndarray],
    replicas: pd.Index,
    agents: pd.Index,
    last_steps: np.ndarray,
    min_length: int = LEARNING_STEPS,
) -> pd.DataFrame:
    """Return `Intermittency.phases` of these `replicas` and `agents`, from a run's variables in `arrays`."""
    is_long = arrays["agent_interval_length"] >= min_length
    phases = pd.DataFrame({name: arrays[f"agent_interval_{name}"][is_long] for name in _COLUMNS})
    phases = phases[phases["replica"].isin(replicas) & phases["agent"].isin(agents)].reset_index(drop=True)
    next_steps = phases["start"] + phases["length"]
    phases["has_ended"] = next_steps <= last_steps[replicas.get_indexer(phases["replica"])]
    phases["burst"] = phases.groupby(["replica", "agent"], sort=False)["start"].shift(-1) - next_steps
    return phases


def count_phases(phases: pd.DataFrame, replicas: pd.Index, agents: pd.Index) -> dict[str, np.ndarray]:
    """Return the number, the steps and the breakouts of the `phases`, each with shape (replica, agent)."""
    cells = replicas.get_indexer(phases["replica"]) * len(agents) + agents.get_indexer(phases["agent"])
    weights = {
        "laminar_count": None,
        "laminar_steps": phases["length"],
        "breakout_count": phases["has_ended"],
    }
    return {
        name: np.bincount(cells, column, len(replicas) * len(agents))
        .astype(np.int64)
        .reshape(len(replicas), -1)
        for name, column in weights.items()
    }
