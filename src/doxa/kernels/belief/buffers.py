"""Everything that the kernel outputs. A new observable is one entry here, plus its kernel code."""

from collections import namedtuple
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

COUNT, TOTAL, LONGEST, STREAK = range(4)  # the fields of a dwell tally
LEARNING_STEPS = 99
EXACT_LENGTHS = 128  # the histogram counts dwell lengths singly up to here, then in doubling classes
LENGTH_CLASSES = EXACT_LENGTHS + 33


class Buffer(NamedTuple):
    """An output array, whose first axis is the replica. Agents are in the user's order."""

    bundle: str  # "final", or for code in the step loop "basic" or, if it is slow to compile, "extended"
    dimensions: str  # after the replica
    variables: str  # its name in a result; or one name for each index of the dimension "field"
    recorded_by: str = ""  # the names in `record` that request it
    dtype: type = np.float64
    fill_value: float = 0


def _name_tallies(prefix: str) -> str:
    return " ".join(f"{prefix}_{name}" for name in ("count", "steps", "longest", "open"))


_AGENT_DWELL = "learning agent_dwell agent_dwell_intervals"
BUFFERS = {
    "belief": Buffer("final", "agent theta", "belief"),
    "log_belief": Buffer("final", "agent theta", "log_belief", "log_belief"),
    "extremes": Buffer("final", "field theta", "belief_min belief_max", "extremes"),
    "path": Buffer("basic", "time followed", "path", "paths", fill_value=np.nan),
    "snapshot": Buffer("basic", "time followed theta", "snapshot", "snapshots", fill_value=np.nan),
    "average": Buffer(
        "basic", "time group theta", "average_belief", "average disagreement", fill_value=np.nan
    ),
    "votes": Buffer("basic", "time group theta", "votes", "votes", fill_value=np.nan),
    "disagreement": Buffer(
        "extended", "time group field", "divergence variation", "disagreement", fill_value=np.nan
    ),
    "consensus_time": Buffer("extended", "", "consensus_time", "consensus", fill_value=np.inf),
    "learning_time": Buffer("extended", "", "learning_time", "learning", fill_value=np.inf),
    "learnt": Buffer("extended", "agent field", "agent_learning_time learnt_bias", "learning"),
    "tally": Buffer(
        "extended", "field", _name_tallies("dwell"), f"dwell dwell_intervals {_AGENT_DWELL}", np.int64
    ),
    "histogram": Buffer("extended", "dwell_length", "dwell_histogram", "dwell dwell_intervals", np.int64),
    "agent_tally": Buffer("extended", "agent field", _name_tallies("agent_dwell"), _AGENT_DWELL, np.int64),
    "confident_steps": Buffer("basic", "agent", "confident_steps", "confidence", np.int64),
    "recovery_step": Buffer("basic", "agent", "agent_recovery_step", "recovery", fill_value=np.inf),
    "skipped": Buffer("final", "agent", "skipped", dtype=np.int64),
    # The exact state, from which a run continues.
    "mantissa": Buffer("final", "agent theta", "state_mantissa"),
    "exponent": Buffer("final", "theta", "state_exponent"),
    "anchors": Buffer("extended", "anchor agent theta", "state_anchor"),
    "out_of_range": Buffer("final", "", "state_wide", dtype=np.bool_),
    "reduction": Buffer("final", "", "state_reduction", dtype=np.int8),
    "merged_mantissa": Buffer("final", "agent", "state_merged"),
    "merged_factor": Buffer("final", "theta", "state_factor"),
    # Logs of (first step, length, belief row), which the host empties after each call.
    "intervals": Buffer("extended", "system slot entry", "", "dwell_intervals"),
    "agent_intervals": Buffer("extended", "agent slot entry", "", "agent_dwell_intervals"),
}
LOGS = ("intervals", "agent_intervals")
REDUCTION_BUFFERS = ("reduction", "merged_mantissa", "merged_factor")  # only in runs that may be reduced


def _list_buffers(bundle: str) -> list[str]:
    return [name for name, buffer in BUFFERS.items() if buffer.bundle == bundle]


FinalBuffers: Any = namedtuple("FinalBuffers", _list_buffers("final"))  # type: ignore[misc]
BasicBuffers: Any = namedtuple("BasicBuffers", _list_buffers("basic"))  # type: ignore[misc]
ExtendedBuffers: Any = namedtuple("ExtendedBuffers", _list_buffers("extended"))  # type: ignore[misc]


class OutputBuffers(NamedTuple):
    """The buffers as the kernel takes them. One that is not requested is empty.

    The bundles after the last one in use are None, so that their code is not compiled.
    """

    final: Any
    basic: Any
    extended: Any


def get_shape(name: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    """Return the shape of a buffer for one replica, given the sizes of the dimensions that vary."""
    buffer = BUFFERS[name]
    fixed = {"field": len(buffer.variables.split()), "anchor": 2, "dwell_length": LENGTH_CLASSES}
    fixed |= {"system": 1, "slot": 0, "entry": 2 + sizes["theta"]}
    return tuple(fixed[axis] if axis in fixed else sizes[axis] for axis in buffer.dimensions.split())


def allocate_buffer(name: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return a buffer filled with its initial value."""
    buffer = BUFFERS[name]
    return np.full(shape, buffer.fill_value) if buffer.fill_value else np.zeros(shape, buffer.dtype)


EMPTY_BUFFERS = {
    name: allocate_buffer(name, (0,) * (1 + len(buffer.dimensions.split())))
    for name, buffer in BUFFERS.items()
}


def bundle_buffers(arrays: Mapping[str, Any], empty: Mapping[str, Any] = EMPTY_BUFFERS) -> OutputBuffers:
    """Return `arrays` as the kernel takes them, with entries of `empty` for those that are missing."""
    bundles: list[Any] = [FinalBuffers, BasicBuffers, ExtendedBuffers]
    last = max(index for index, bundle in enumerate(bundles) if not arrays.keys().isdisjoint(bundle._fields))
    filled = [
        bundle._make(arrays.get(name, empty[name]) for name in bundle._fields)
        for bundle in bundles[: last + 1]
    ]
    return OutputBuffers._make(filled + [None] * (len(bundles) - len(filled)))
