"""The CUDA kernels. They only form thread groups and locate memory; the steps are `advance_tile`."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import config, cuda, types
from numba.extending import overload

from doxa.kernels.belief.arrays import (
    KernelOptions,
    ModelArrays,
    RecordingSpec,
    Signal,
    StepRange,
    Tile,
    Workspace,
    get_item,
)
from doxa.kernels.belief.buffers import OutputBuffers
from doxa.kernels.belief.step_loop import advance_tile
from doxa.kernels.belief.threads import is_cancelled, synchronize
from doxa.kernels.inlining import inlined
from doxa.kernels.jit import add_cache_key
from doxa.kernels.lowering import primitive
from doxa.kernels.simd import Rows, get_lane_count

SHARED_MEMORY, GLOBAL_MEMORY, WHOLE_GRID = "shared memory", "global memory", "whole grid"
IS_SIMULATED = config.ENABLE_CUDASIM
_ALIGNED_WORD = types.complex128  # for its alignment to 16 bytes


class Batch(NamedTuple):
    """The arrays of several segments, stacked along a first axis."""

    seed: np.ndarray
    indices: np.ndarray
    replica_ids: np.ndarray
    replica_count: np.ndarray
    model: ModelArrays
    signal: Signal
    recording: RecordingSpec | None
    outputs: OutputBuffers


class TileMemory(NamedTuple):
    """Working memory, with a first axis for the block and a second for the tile within it."""

    work: Workspace
    observed: Rows


class BlockThreads(NamedTuple):
    """Some threads of a block. Its other tiles take the same steps, so all can share one barrier."""

    rank: int
    size: int
    first: int
    last: int
    stride: int
    may_exit_alone: bool

    def wait(self) -> None:
        cuda.syncthreads()


class GridThreads(NamedTuple):
    """Every thread of the grid."""

    rank: int
    size: int
    first: int
    last: int
    stride: int
    may_exit_alone: bool

    def wait(self) -> None:
        cuda.cg.this_grid().sync()


class _NoneAsNull:
    """A kernel can be compiled for an argument that is None, but numba-cuda cannot pass one."""

    def prepare_args(self, kind: Any, value: Any, **_: Any) -> tuple:
        return (types.intp, 0) if value is None else (kind, value)


@overload(synchronize)
def _synchronize_on_gpu(threads: Any) -> Any:
    def wait_for_block(threads: Any) -> None:
        cuda.syncthreads()

    def wait_for_grid(threads: Any) -> None:
        cuda.cg.this_grid().sync()

    return {BlockThreads: wait_for_block, GridThreads: wait_for_grid}.get(threads.instance_class)


@overload(is_cancelled)
def _is_cancelled_on_gpu(threads: Any) -> Any:
    def return_false(threads: Any) -> bool:  # launches are short, and the host stops between them
        return False

    return return_false


def _emit_relocation(context: Any, builder: Any, signature: Any, values: list) -> Any:
    rows, memory = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(2))
    rows.data = builder.bitcast(memory.data, rows.data.type)
    return rows._getvalue()


@primitive(lambda rows, memory: rows, _emit_relocation)
def _relocate(rows: Rows, memory: np.ndarray) -> Rows:
    """Return an array with the shape and strides of `rows`, at the start of `memory`."""
    return np.ndarray(rows.shape, rows.dtype, np.asarray(memory), strides=rows.strides)


@inlined
def _advance_batch_tile(
    threads: Any,
    index: int,
    tiles_per_segment: int,
    pack: int,
    steps: StepRange,
    options: KernelOptions,
    batch: Batch,
    work: Workspace,
    observed: Rows,
) -> None:
    segment = index // tiles_per_segment
    offset = (index - segment * tiles_per_segment) * get_lane_count(observed)
    seed, indices, replica_ids, replica_count, model, signal, recording, outputs = get_item(batch, segment)
    tile = Tile(
        seed, indices, replica_ids, offset, max(min(replica_count - offset, get_lane_count(observed)), 0)
    )
    if tile.lane_count or pack > 1:  # an empty tile still has to reach the barriers that it shares
        advance_tile(threads, tile, steps, options, model, signal, recording, work, outputs, observed, None)


@cache
def get_kernel(arrangement: str, register_count: int) -> Any:
    """Return the kernel for this arrangement of memory and threads."""
    uses_shared_memory = arrangement == SHARED_MEMORY

    def run_by_blocks(
        tiles_per_segment: int, steps: StepRange, options: KernelOptions, batch: Batch, memory: TileMemory
    ) -> None:
        work, observed = memory
        _ = register_count  # closure variables are part of the cache key
        block, pack = cuda.blockIdx.x, observed.shape[1]
        # Neighbouring threads take the same agent in neighbouring tiles, so they read neighbouring memory.
        rank, size = cuda.threadIdx.x // pack, cuda.blockDim.x // pack
        slot = cuda.threadIdx.x - rank * pack
        index = block * pack + slot
        threads = BlockThreads(
            rank, size, rank, batch.model.graph.levels[index // tiles_per_segment, 0], size, False
        )
        if uses_shared_memory:  # `observed` then only supplies a shape and strides
            block_rows = _relocate(get_item(observed, 0), cuda.shared.array(0, _ALIGNED_WORD))
        else:
            block_rows = get_item(observed, block)
        tile_work, tile_rows = get_item(get_item(work, block), slot), get_item(block_rows, slot)
        _advance_batch_tile(
            threads, index, tiles_per_segment, pack, steps, options, batch, tile_work, tile_rows
        )

    def run_by_grid(
        tiles_per_segment: int, steps: StepRange, options: KernelOptions, batch: Batch, memory: TileMemory
    ) -> None:
        work, observed = memory
        _ = register_count
        rank, size = cuda.grid(1), cuda.gridsize(1)
        for index in range(len(observed)):
            threads = GridThreads(
                rank, size, rank, batch.model.graph.levels[index // tiles_per_segment, 0], size, False
            )
            tile_work, tile_rows = get_item(get_item(work, index), 0), get_item(get_item(observed, index), 0)
            _advance_batch_tile(
                threads, index, tiles_per_segment, 1, steps, options, batch, tile_work, tile_rows
            )

    function = run_by_grid if arrangement == WHOLE_GRID else run_by_blocks
    if IS_SIMULATED:
        return cuda.jit(function)
    return cuda.jit(
        add_cache_key(function), cache=True, max_registers=register_count, extensions=[_NoneAsNull()]
    )
