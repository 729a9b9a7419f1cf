"""Translating a society and its source into the engine's arrays."""

from typing import Any

import numpy as np

from doxa.core.errors import InputError
from doxa.kernels.belief.arrays import GAUSSIAN, GIVEN, UNIFORM, KernelOptions, ModelArrays
from doxa.kernels.belief.mixing import build_complete_mixing, build_sparse_mixing, fold_gain
from doxa.media.outlets import BernoulliSource
from doxa.media.recording import Recording
from doxa.media.schedule import Schedule, Stage
from doxa.media.society import Society
from doxa.media.sources import SignalProvider, Source

INITIAL_STATES = {"gaussian": GAUSSIAN, "uniform": UNIFORM, "given": GIVEN}
_BYTES_PER_TOSSED_STEP = 32  # its number, its probability of heads, and their temporaries


def build_job_fields(
    stage: Stage, provider: SignalProvider, recording: Recording, device: str, has_ties: bool
) -> dict[str, Any]:
    """Return the fields of a `Job` that depend on the society. `has_ties` says that beliefs may be equal."""
    society = stage.society
    network, rates, grid = society.network, society.learning_rate, society.grid
    partisan_group, partisan_beliefs = _group_partisans(society)
    by_differences = network.signed and has_ties
    if network.complete_sign and len(network) > 1 and not (by_differences and np.ptp(rates) > 0):
        by_differences = False  # with one learning rate, all agents share one sum, which keeps them equal too
        mixing = build_complete_mixing(network.complete_sign, rates, partisan_group)
    else:
        mixing = build_sparse_mixing(network.adjacency, rates, partisan_group, by_differences, device)
    if network.signed and not by_differences:
        mixing = fold_gain(mixing)
    priors = np.zeros((1, 1, len(grid)))
    if isinstance(society.priors, np.ndarray) and not stage.step:
        is_shared = society.priors.strides[0] == 0
        priors = np.array(society.priors[None, :1] if is_shared else society.priors[None], order="C")
    model = ModelArrays(
        graph=mixing.graph,
        self_weight=mixing.self_weight,
        gain=mixing.gain,
        agent=stage.agents[mixing.agent],
        members_per_row=np.ones(1, np.int64),
        observation_group=provider.observation_group[mixing.agent].astype(np.uint32),
        partisan_beliefs=partisan_beliefs,
        priors=priors,
        grid=grid,
        column_bins=np.arange(len(grid)),
        hostility=None if provider.hostility is None else provider.hostility[mixing.agent],
    )
    options = KernelOptions(
        initial_state=INITIAL_STATES[society.prior_kind],
        signed=bool(network.signed) or None,
        unit_weights=False,  # the engine decides
        exact_logs="log_belief" in recording.names,
        anchored=recording.is_anchored,
        stop_early=recording.stop_early,
        by_differences=by_differences or None,
        by_fours=mixing.by_fours or None,
        use_prefetch=None,  # the device decides
    )
    return {
        "model": model,
        "options": options,
        "recording": recording.build_spec(stage, mixing.agent),
        "get_signal": provider.get_signal,
        "group_count": provider.group_count,
        "signal_cells": provider.signal_cells,
    }


def require_recordable(source: Source, recording: Recording) -> None:
    for name in ("confidence", "recovery"):
        if name in recording.names and source.true_bias(np.zeros(1, int)) is None:
            raise InputError(
                f'To record "{name}" the source needs a true bias, such as Tosses(series, truth=0.6).'
            )
    if "tosses" in recording.names and not isinstance(source, BernoulliSource):
        raise InputError('Only a Coin or Tosses has "tosses" to record, as do Outlets.')


def count_derived_bytes(
    schedule: Schedule, source: Source, recording: Recording, replica_count: int, steps: int
) -> int:
    """Return the memory of the variables that are computed after the engine has finished."""
    buffers, bin_count = recording.buffers, len(schedule.grid)
    values_per_agent = recording.keep_beliefs + ("agent_tally" in buffers) + 3 * ("learnt" in buffers)
    values_per_agent += 4 * bin_count * ("log_belief" in buffers)
    values_per_agent += bin_count * bool(
        schedule.changes and recording.keep_beliefs
    )  # to select the last agents
    byte_count = 8 * replica_count * len(schedule.labels) * values_per_agent
    if "tosses" in recording.names:
        assert isinstance(source, BernoulliSource)
        channel_count = source._map_observations(schedule).channel_count
        byte_count += steps * (replica_count * channel_count + _BYTES_PER_TOSSED_STEP)
    return byte_count


def _group_partisans(society: Society) -> tuple[np.ndarray, np.ndarray]:
    """Return each agent's partisan group, or -1, and the groups' distinct beliefs."""
    rows = society.partisan_beliefs
    beliefs, groups = rows[:1], np.zeros(len(rows), np.int64)
    if np.any(rows != beliefs):
        beliefs, groups = np.unique(rows, axis=0, return_inverse=True)
    partisan_group = np.full(len(society.network), -1)
    partisan_group[society.is_partisan] = groups
    return partisan_group, beliefs


def has_equal_priors(society: Society) -> bool:
    """Return whether two persuadable agents start from the same given row."""
    return isinstance(society.priors, np.ndarray) and has_equal_rows(society.priors, ~society.is_partisan)


def has_equal_rows(rows: np.ndarray, mask: np.ndarray) -> bool:
    # Equal rows have equal weighted sums. A collision of unequal rows only costs a little speed.
    hashes = np.einsum("ak,k->a", rows, np.sqrt(np.arange(2.0, rows.shape[1] + 2)))[mask]
    return len(np.unique(hashes)) < len(hashes)
