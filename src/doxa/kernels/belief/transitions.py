"""Carrying the stored state of replicas from one society into the next, without losing a tiny belief.

A stored state is always expanded to all agents and bins, so a reduction is dropped by clearing its buffers.
"""

import math
from typing import NamedTuple

import numpy as np

from doxa.kernels.belief.arrays import PRIOR_STREAM
from doxa.kernels.belief.buffers import BUFFERS, LOGS, REDUCTION_BUFFERS, STREAK
from doxa.kernels.belief.scaling import FLOOR, MARK_THRESHOLD, UNIT, UNIT_BITS
from doxa.kernels.belief.state_io import draw_prior_shape, evaluate_prior
from doxa.kernels.jit import jit
from doxa.kernels.rng import derive_key

AGENT_BUFFERS = [
    name for name, buffer in BUFFERS.items() if "agent" in buffer.dimensions.split() and name not in LOGS
]
_CONTAMINATION_RATIO = 2.0**53  # a cell this far above a marked one holds no visible part of it
_MAX_SHIFT = 4000


class Transition(NamedTuple):
    """What changes for the agents, each given by its index in the buffers."""

    before: np.ndarray  # the agents who were persuadable
    kept: np.ndarray  # those of them who still are
    retired: np.ndarray  # the others
    joined: np.ndarray  # the agents who were absent, partisans too
    entrants: np.ndarray  # the agents who become persuadable
    entrant_beliefs: np.ndarray  # (replica or 1, entrant, bin)
    partisan_beliefs: np.ndarray  # (partisan, bin) of the new society
    was_signed: bool
    is_signed: bool


@jit
def draw_priors(
    kind: int, seed: int, replica_ids: np.ndarray, agents: np.ndarray, grid: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (replica, agent, bin) with the weights that the kernel draws for these agents' priors."""
    for index in range(len(replica_ids)):
        key = derive_key(seed, PRIOR_STREAM, replica_ids[index])
        for row in range(len(agents)):
            centre, width = draw_prior_shape(kind, key, agents[row])
            for k in range(len(grid)):
                out[index, row, k] = evaluate_prior(kind, centre, width, grid, k)


def get_agent_axis(name: str) -> int:
    return 1 + BUFFERS[name].dimensions.split().index("agent")


def clear_agents(outputs: dict[str, np.ndarray], name: str, indices: np.ndarray, agents: np.ndarray) -> None:
    """Reset these agents' entries in the buffer `name`, if the job has it."""
    if name in outputs and len(agents):
        np.moveaxis(outputs[name], get_agent_axis(name), 1)[indices[:, None], agents] = BUFFERS[
            name
        ].fill_value


def carry_state(
    outputs: dict[str, np.ndarray],
    indices: np.ndarray,
    transition: Transition,
    is_wide: bool,
    exact_logs: bool,
) -> None:
    """Apply `transition` to the replicas at `indices`, in place."""
    mantissa, entrants, rows = outputs["mantissa"], transition.entrants, transition.entrant_beliefs
    for name in REDUCTION_BUFFERS:
        outputs[name][indices] = 0
    for name in AGENT_BUFFERS:
        clear_agents(outputs, name, indices, transition.joined)
    clear_agents(outputs, "anchors", indices, transition.retired)
    if "agent_tally" in outputs:
        outputs["agent_tally"][indices[:, None], transition.retired, STREAK] = 0
    if "learnt" in outputs:  # unknown, unless the system settles later
        outputs["learnt"][indices[:, None], entrants] = np.nan
    if is_wide:
        clear_agents(outputs, "log_belief", indices, entrants)
    else:
        largest = np.maximum(rows.max(axis=1, initial=0), transition.partisan_beliefs.max(axis=0, initial=0))
        has_underflow = _rebase_columns(mantissa, outputs["exponent"], indices, largest, transition)
        outputs["out_of_range"][indices] |= has_underflow & exact_logs
    if len(entrants):
        shift = np.minimum(UNIT_BITS - outputs["exponent"][indices, None], _MAX_SHIFT).astype(int)
        mantissa[indices[:, None], entrants] = np.ldexp(rows, shift)


@jit
def _rebase_columns(
    mantissa: np.ndarray,
    exponent: np.ndarray,
    indices: np.ndarray,
    largest: np.ndarray,
    transition: Transition,
) -> np.ndarray:
    """Raise each exponent to fit the `largest` new belief. Return the replicas in which a cell underflows."""
    has_underflow, bin_count = np.zeros(len(indices), np.bool_), exponent.shape[1]
    scale, mark_limit = np.zeros(bin_count), np.zeros(bin_count)
    for position in range(len(indices)):
        cells, exponents = mantissa[indices[position]], exponent[indices[position]]
        if not transition.was_signed:
            # A cell that a marked neighbour has filled relies on that mark, but the neighbour may now leave.
            for k in range(bin_count):
                mark_limit[k] = 0.0
            for agent in transition.before:
                for k in range(bin_count):
                    mark_limit[k] = max(mark_limit[k], -cells[agent, k] * _CONTAMINATION_RATIO)
            for agent in transition.kept:
                for k in range(bin_count):
                    if 0 < cells[agent, k] < mark_limit[k]:
                        cells[agent, k] = -cells[agent, k]
        elif not transition.is_signed:  # a kernel for allies takes the rows as normalized
            for k in range(bin_count):
                scale[k] = math.ldexp(1.0, int(max(exponents[k], -_MAX_SHIFT)))
            for agent in transition.kept:
                total = 0.0
                for k in range(bin_count):
                    total += abs(cells[agent, k]) * scale[k]
                for k in range(bin_count):
                    cells[agent, k] *= UNIT / total
        for k in range(bin_count):
            belief = largest[min(position, len(largest) - 1), k]
            required = math.frexp(belief)[1] - 1.0
            if belief > 0 and required > exponents[k]:
                shift, exponents[k] = int(max(exponents[k] - required, -_MAX_SHIFT)), required
                for agent in transition.kept:
                    cell = math.ldexp(cells[agent, k], shift)
                    if cells[agent, k] != 0 and abs(cell) < MARK_THRESHOLD:
                        cell, has_underflow[position] = -max(abs(cell), FLOOR), True
                    cells[agent, k] = cell
    return has_underflow


def compute_beliefs(
    outputs: dict[str, np.ndarray], index: int, agents: np.ndarray, is_wide: bool
) -> np.ndarray:
    """Return the beliefs (agent, bin) that the stored state of one replica holds for persuadable `agents`."""
    exponents = outputs["log_belief"][index, agents] if is_wide else outputs["exponent"][index]
    weights = abs(outputs["mantissa"][index].take(agents, axis=0))
    weights *= np.exp2(exponents)
    weights /= np.einsum("ak->a", weights)[:, None]
    return weights
