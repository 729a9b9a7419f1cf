"""The engine on an NVIDIA GPU: batching segments, moving their arrays, and launching."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from doxa.core.errors import InputError
from doxa.kernels.belief.arrays import RESUMED
from doxa.kernels.belief.buffers import EMPTY_BUFFERS, bundle_buffers
from doxa.kernels.belief.gpu_kernels import (
    IS_SIMULATED,
    SHARED_MEMORY,
    WHOLE_GRID,
    Batch,
    TileMemory,
    get_kernel,
)
from doxa.kernels.belief.gpu_layout import (
    Layout,
    allocate_interleaved,
    choose_layout,
    get_device_properties,
    get_free_bytes,
    pad_row_bytes,
)
from doxa.kernels.belief.job import Segment
from doxa.kernels.belief.workspace import WorkspaceSizes

_LAUNCH_SECONDS = 0.25  # so that Ctrl-C is handled promptly
_PROCESSOR_CELLS_PER_SECOND = 1e10
_EMPTY_STEP_SECONDS = 3e-6
_MIN_LAUNCH_STEPS = 16
_BATCH_STEPS = 256  # a batch is small enough for launches this long
_BATCH_SIGNAL_CELLS = 50_000_000
_MAX_STEPS_AHEAD = 64
_HOST_BUFFERS = ("log_belief", "reduction")  # the kernel does not use these
_STATUS_BUFFERS = ("out_of_range", "learning_time")  # which tell the host that it may end early
_EDGE_PADDED = ("levels", "table")  # members whose last entry repeats where the others are padded with zeros


class Part(NamedTuple):
    """Some replicas of a segment."""

    segment: Segment
    indices: np.ndarray

    @property
    def selection(self) -> Any:
        """An index into the job's buffers: a slice where possible, which needs no copy."""
        first, last = self.indices[[0, -1]]
        return slice(first, last + 1) if last - first < len(self.indices) else self.indices


def run_segments(segments: list[Segment], thread_count: int, report: Callable[[], None]) -> None:
    """Run the segments to their end. Those that differ only in their numbers share launches."""
    groups = defaultdict(list)
    for segment in segments:
        layout = choose_layout(segment)
        groups[layout[:3], _get_signature(segment)].append(
            (replace(segment, lane_count=layout.lane_count), layout)
        )
    for group in groups.values():
        layout = max((layout for _, layout in group), key=lambda layout: layout.thread_count)
        for parts in _split_into_batches([segment for segment, _ in group], layout):
            _run_batch(parts, layout, report)


def _get_signature(segment: Segment) -> tuple:
    job, model = segment.job, segment.model
    signal = job.get_signal(job.replica_ids[:1], range(segment.first, min(segment.first + 2, segment.last)))
    return (
        segment.options._replace(unit_weights=False),
        (segment.first, segment.last, job.last, segment.is_merged, job.signal_cells, model.hostility is None),
        None if segment.recording is None else segment.recording.times.tobytes(),
        tuple((name, array.shape[1:]) for name, array in job.outputs.items()),
        tuple((name, job.shapes[name]) for name in job.intervals),
        tuple(array.shape for array in (model.priors, model.column_bins, *signal)),
    )


def _get_sizes(segments: list[Segment], layout: Layout) -> WorkspaceSizes:
    thread_count = layout.thread_count * _count_blocks_per_tile(layout)
    sizes = (WorkspaceSizes.from_segment(segment, thread_count, _MAX_STEPS_AHEAD) for segment in segments)
    return WorkspaceSizes(*map(max, zip(*sizes, strict=True)))


def _count_blocks_per_tile(layout: Layout) -> int:
    """The blocks of one tile wait for each other, so all must be resident at once."""
    return (
        1 if layout.arrangement != WHOLE_GRID or IS_SIMULATED else 2 * get_device_properties().processor_count
    )


def _split_into_batches(segments: list[Segment], layout: Layout) -> Iterator[list[Part]]:
    """Yield whole segments while they fit together, and otherwise split each by replica."""
    largest, processor_count = (
        max(segments, key=lambda s: s.step_cells),
        get_device_properties().processor_count,
    )
    model_bytes = sum(
        array.nbytes for array in (*largest.model.graph, *largest.model[1:]) if array is not None
    )
    model_bytes *= 1 if largest.recording is None else 2
    output_bytes = sum(array[:1].nbytes for array in largest.job.outputs.values())
    tile_bytes = _get_sizes(segments, layout).count_bytes(largest) + layout.lane_count * output_bytes
    required, available = model_bytes + tile_bytes * layout.pack, 0.85 * get_free_bytes()
    if required > available:
        raise InputError(
            f"This needs {required / 1e9:,.1f} GB on the GPU, where {available / 1e9:,.1f} GB is free. "
            'Use fewer agents or bins, record less, or use the device "cpu".'
        )
    cells_per_step = _LAUNCH_SECONDS / _BATCH_STEPS * _PROCESSOR_CELLS_PER_SECOND * processor_count
    max_tiles = min(
        (available - model_bytes) / tile_bytes,
        max(cells_per_step / largest.step_cells, processor_count * layout.pack),
    )
    tile_count = _count_tiles(max(len(segment.indices) for segment in segments), layout)
    if batch_size := int(min(max_tiles / tile_count, available / (model_bytes + tile_bytes * tile_count))):
        for start in range(0, len(segments), batch_size):
            yield [Part(segment, segment.indices) for segment in segments[start : start + batch_size]]
        return
    part_size = max(int(max_tiles) // layout.pack, 1) * layout.pack * layout.lane_count
    for segment in segments:
        for start in range(0, len(segment.indices), part_size):
            yield [Part(segment, segment.indices[start : start + part_size])]


def _count_tiles(replica_count: int, layout: Layout) -> int:
    return -(-replica_count // (layout.lane_count * layout.pack)) * layout.pack


def _count_launch_steps(segments: list[Segment], tile_count: int, layout: Layout) -> int:
    largest, busy_count = (
        max(segments, key=lambda s: s.step_cells),
        float(get_device_properties().processor_count),
    )
    if layout.arrangement != WHOLE_GRID:
        busy_count = min(busy_count, tile_count / layout.pack)
    seconds = _EMPTY_STEP_SECONDS + tile_count * largest.step_cells / busy_count / _PROCESSOR_CELLS_PER_SECOND
    seconds *= 1 if largest.recording is None else 4
    memory_limit = _BATCH_SIGNAL_CELLS / (tile_count * largest.scratch_cells)
    return max(1, int(min(max(_LAUNCH_SECONDS / seconds, _MIN_LAUNCH_STEPS), memory_limit)))


def _run_batch(parts: list[Part], layout: Layout, report: Callable[[], None]) -> None:
    segments, pack = [part.segment for part in parts], layout.pack
    first, counts = segments[0], np.array([len(part.indices) for part in parts])
    tiles_per_segment, dtype = _count_tiles(int(counts.max()), layout), first.dtype
    block_count, sizes = tiles_per_segment * len(parts) // pack, _get_sizes(segments, layout)
    work = sizes.allocate(
        first,
        lambda count: allocate_interleaved(block_count, pack, (count,), dtype, dtype.itemsize),
        lambda shape, kind: cuda.device_array((block_count, pack, *shape), kind),
    )
    is_shared = layout.arrangement == SHARED_MEMORY
    stride = pad_row_bytes(dtype.itemsize) if is_shared else dtype.itemsize
    observed = allocate_interleaved(1 if is_shared else block_count, pack, (2, sizes.observed), dtype, stride)
    indices = np.minimum(np.arange(tiles_per_segment * layout.lane_count), counts[:, None] - 1)
    replica_ids = [
        part.segment.job.replica_ids.start + part.indices[own]
        for part, own in zip(parts, indices, strict=True)
    ]
    seeds = [np.int64(segment.job.seed) for segment in segments]
    identity = [_upload(values) for values in (seeds, indices, replica_ids, counts)]
    model, recording = _upload([s.model for s in segments]), _upload([s.recording for s in segments])
    options = first.options._replace(unit_weights=False)

    empty = {
        name: cuda.device_array((len(parts), *array.shape), array.dtype)
        for name, array in EMPTY_BUFFERS.items()
    }
    outputs = {}
    for name, array in first.select_outputs().items():
        if name in ("belief", "extremes") or (
            name == "mantissa" and options.initial_state != RESUMED
        ):  # only written
            outputs[name] = cuda.device_array((len(parts), counts.max(), *array.shape[1:]), array.dtype)
        elif name not in _HOST_BUFFERS:
            outputs[name] = _upload_buffer(parts, name)
    step_count = _count_launch_steps(segments, block_count * pack, layout)
    iterators = [part.segment.iterate_calls(part.indices, step_count, len(parts) == 1) for part in parts]
    for calls in zip(*iterators, strict=True):
        ranges, signals, logs = zip(*calls, strict=True)
        steps = ranges[0]._replace(rescale_period=min(steps.rescale_period for steps in ranges))
        outputs["out_of_range"] = _upload_buffer(parts, "out_of_range")
        device_logs = {name: _upload([own[name] for own in logs]) for name in logs[0]}
        batch = Batch._make(
            [*identity, model, _upload(signals), recording, bundle_buffers(outputs | device_logs, empty)]
        )
        arguments = (tiles_per_segment, steps, options, batch, TileMemory(work, observed))
        launch(layout, block_count, observed.strides[0] if is_shared else 0, arguments)
        for name in outputs.keys() & _STATUS_BUFFERS:
            _download_buffer(parts, name, outputs[name])
        for name, array in device_logs.items():
            for own, values in zip(logs, array.copy_to_host(), strict=True):
                own[name][...] = values[: len(own[name])]
        report()
    for name in outputs.keys() - {*_STATUS_BUFFERS}:
        _download_buffer(parts, name, outputs[name])


def launch(layout: Layout, block_count: int, shared_bytes: int, arguments: tuple) -> None:
    """Run one kernel to its end."""
    kernel = get_kernel(layout.arrangement, layout.register_count)
    if shared_bytes and not IS_SIMULATED:
        _allow_all_shared_memory(kernel, arguments)
    grid = _count_blocks_per_tile(layout) if layout.arrangement == WHOLE_GRID else block_count
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # a small job is not an error
        kernel[grid, layout.thread_count * layout.pack, 0, shared_bytes](*arguments)
    cuda.synchronize()


def _allow_all_shared_memory(kernel: Any, arguments: tuple) -> None:
    """A kernel gets only 48 kB unless it asks, and Numba has no way to ask."""
    from cuda.bindings import driver

    function = kernel.compile(tuple(map(kernel.typeof_pyval, arguments))).library.get_cufunc()
    attribute = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    handle, device = driver.CUkernel(int(function.handle)), driver.CUdevice(int(cuda.get_current_device().id))
    [status] = driver.cuKernelSetAttribute(
        attribute, get_device_properties().max_shared_bytes, handle, device
    )
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"The GPU refused to give the kernel its shared memory: {status.name}.")


def _upload(values: Any, repeat_last: bool = False) -> Any:
    """Stack the segments' arrays, or bundles of arrays, on the device. Shorter ones are padded."""
    first = values[0]
    if first is None:
        return None
    if isinstance(first, tuple):
        repeats = [name in _EDGE_PADDED for name in first._fields]  # type: ignore[attr-defined]
        return type(first)(*map(_upload, zip(*values, strict=True), repeats))
    if len(values) == 1:
        return cuda.to_device(np.ascontiguousarray(first).reshape(1, *first.shape))
    stacked = np.zeros(
        (len(values), *map(max, zip(*(array.shape for array in values), strict=True))), first.dtype
    )
    for index, array in enumerate(values):
        if repeat_last:
            stacked[index] = array[-1]
        corner: Any = (index, *map(slice, array.shape))
        stacked[corner] = array
    return cuda.to_device(stacked)


def _upload_buffer(parts: Sequence[Part], name: str) -> Any:
    return _upload([part.segment.job.outputs[name][part.selection] for part in parts])


def _download_buffer(parts: Sequence[Part], name: str, array: Any) -> None:
    if not array.size:
        return
    if len(parts) == 1 and isinstance(selection := parts[0].selection, slice):
        array.copy_to_host(parts[0].segment.job.outputs[name][selection].reshape(array.shape))
        return
    for part, values in zip(parts, array.copy_to_host(), strict=True):
        part.segment.job.outputs[name][part.selection] = values[: len(part.indices)]
