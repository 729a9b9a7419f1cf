"""The partisans' entries in the engine's buffers. The engine omits the agents who never change."""

import numpy as np

from doxa.kernels.belief.observables import CONFIDENT_BELIEF
from doxa.media.recording import Recording
from doxa.media.schedule import Stage
from doxa.media.society import Society
from doxa.media.sources import Source, find_true_bins

_CHUNK_STEPS = 100_000


def compute_mean_bias(rows: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return np.einsum("...k,k->...", rows, grid)


def write_partisan_histories(
    outputs: dict[str, np.ndarray], indices: np.ndarray, stage: Stage, recording: Recording, steps: range
) -> None:
    """Write the paths and snapshots of these replicas at the recorded times in `steps`."""
    society = stage.society
    if not (len(recording.followed) and len(society.partisan_beliefs)):
        return
    row_index = np.full(recording.agent_count, -1)
    row_index[stage.agents[society.is_partisan]] = np.arange(len(society.partisan_beliefs))
    followed = np.flatnonzero(row_index[recording.followed] >= 0)
    rows = society.partisan_beliefs[row_index[recording.followed[followed]]]
    cells = np.ix_(indices, np.arange(*recording.times.searchsorted([steps.start, steps.stop])), followed)
    if "path" in outputs:
        outputs["path"][cells] = compute_mean_bias(rows, society.grid)
    if "snapshot" in outputs:
        outputs["snapshot"][cells] = rows


def count_confident_steps(society: Society, source: Source, audience: np.ndarray, steps: range) -> np.ndarray:
    """Return for each partisan the number of `steps` at which its fixed belief was confident in the truth."""
    audiences, inverse = np.unique(audience[society.is_partisan], return_inverse=True)
    counts = np.zeros((len(audiences), len(society.grid)), np.int64)
    for first in range(steps.start, steps.stop if len(audiences) else 0, _CHUNK_STEPS):
        chunk = range(first, min(first + _CHUNK_STEPS, steps.stop))
        for column, true_bins in enumerate(
            (table := find_true_bins(source, society.grid, chunk, audiences)).T
        ):
            counts[column if table.shape[1] > 1 else slice(None)] += np.bincount(
                true_bins, minlength=counts.shape[1]
            )
    return ((society.partisan_beliefs >= CONFIDENT_BELIEF) * counts[inverse]).sum(axis=1)


def write_partisan_beliefs(outputs: dict[str, np.ndarray], society: Society) -> None:
    """Write the final values, into buffers that cover exactly the agents of `society`."""
    is_partisan, rows = society.is_partisan, society.partisan_beliefs
    if "belief" in outputs:
        outputs["belief"][:, is_partisan] = rows
    if "mantissa" in outputs:
        outputs["mantissa"][:, is_partisan] = 0
    if "log_belief" in outputs:
        outputs["log_belief"][:, is_partisan] = np.log(rows, out=np.full(rows.shape, -np.inf), where=rows > 0)
    if "recovery_step" in outputs:
        outputs["recovery_step"][:, is_partisan] = np.nan
