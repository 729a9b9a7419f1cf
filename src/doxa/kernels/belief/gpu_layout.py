"""How a segment's tiles are distributed over a GPU's threads and memories."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from doxa.kernels.belief.gpu_kernels import GLOBAL_MEMORY, IS_SIMULATED, SHARED_MEMORY, WHOLE_GRID
from doxa.kernels.belief.job import Segment
from doxa.kernels.simd import Rows, get_row_dtype

_REGISTERS = 65_536  # of one multiprocessor
_WORD_BYTES = 16  # what a thread loads at once
_WARP_SIZE = 32
_MAX_PACK = 8  # the threads that read shared memory in one cycle
_BLOCKS_PER_PROCESSOR = 4
_MAX_ROWS_PER_THREAD = 64  # beyond which the whole grid should work on a single tile
_LANES_BY_COLUMNS = {1: 2, 2: 2}


class DeviceProperties(NamedTuple):
    processor_count: int
    max_shared_bytes: int  # per block
    max_threads: int  # per block


class Layout(NamedTuple):
    arrangement: str
    lane_count: int
    pack: int  # tiles per block
    thread_count: int  # per tile and block
    register_count: int


@cache
def get_device_properties() -> DeviceProperties:
    if IS_SIMULATED:  # the simulator starts a real thread for each of the GPU's
        return DeviceProperties(1, 16_384, 4)
    device = cuda.get_current_device()
    return DeviceProperties(
        device.MULTIPROCESSOR_COUNT, device.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device.MAX_THREADS_PER_BLOCK
    )


def get_free_bytes() -> float:
    context = cuda.current_context()
    if not IS_SIMULATED:
        context.deallocations.clear()
    return context.get_memory_info().free


def pad_row_bytes(itemsize: int) -> int:
    """Return an odd number of words, so that neighbouring rows lie in different banks of shared memory."""
    return (itemsize // _WORD_BYTES | 1) * _WORD_BYTES


def choose_layout(segment: Segment) -> Layout:
    job, levels, device = segment.job, segment.model.graph.levels, get_device_properties()
    replica_count, row_count = len(segment.indices), int(levels[-1])
    # Tiles of one block share its barriers, so they cannot stop or skip a test at different steps.
    is_packed = (
        not (job.options.stop_early or "consensus_time" in job.shapes) and replica_count >= _WARP_SIZE // 2
    )
    lanes = _LANES_BY_COLUMNS.get(segment.column_count, 1) if is_packed else 1
    itemsize = get_row_dtype(segment.column_count, lanes).itemsize
    registers = 128 if itemsize <= 64 else 255
    threads = min(device.max_threads, _REGISTERS // (registers + 1 & ~1))
    resident_tiles = device.max_shared_bytes // (2 * max(row_count, 1) * pad_row_bytes(itemsize))
    if not resident_tiles:
        is_alone = (
            replica_count <= (device.processor_count + 1) // 2
            and row_count > _MAX_ROWS_PER_THREAD * threads // 8
        )
        return Layout(WHOLE_GRID if is_alone else GLOBAL_MEMORY, lanes, 1, threads // 2, registers)
    pack = min(resident_tiles, _MAX_PACK, threads // 2, replica_count // lanes) if is_packed else 1
    pack = 1 << pack.bit_length() - 1
    # Several small blocks on a multiprocessor hide the waits at each other's barriers.
    block_count = min(resident_tiles // pack, _BLOCKS_PER_PROCESSOR)
    threads = max(threads // block_count // _WARP_SIZE * _WARP_SIZE, min(threads, _WARP_SIZE))
    useful_threads = -(-max(int(levels[0]), 1) * pack // _WARP_SIZE) * _WARP_SIZE
    return Layout(SHARED_MEMORY, lanes, pack, min(threads, useful_threads) // pack, registers)


def allocate_interleaved(
    block_count: int, pack: int, shape: tuple[int, ...], dtype: np.dtype, stride: int
) -> Rows:
    """Return device rows of shape (block, tile, *shape), with a block's tiles `stride` bytes apart."""
    shape = (*shape[:-1], max(shape[-1], 2))  # a shorter axis would count as contiguous, and compile anew
    outer = [pack * stride * math.prod(shape[axis:]) for axis in range(len(shape) + 1)]
    strides: Any = (outer[0], stride, *outer[1:])
    if IS_SIMULATED:
        return np.ndarray(
            (block_count, pack, *shape), dtype, np.full(block_count * outer[0], 255, np.uint8), 0, strides
        )
    return cuda.device_array((block_count, pack, *shape), dtype, strides)
