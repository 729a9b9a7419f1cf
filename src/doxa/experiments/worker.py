"""Run a batch of tasks in a thread or on a cluster worker."""

import math
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from doxa.core.errors import InputError
from doxa.core.progress import Progress
from doxa.experiments.database import ResultChunk
from doxa.experiments.models import Call, CostEstimate
from doxa.experiments.study import Study, Task

MAX_BATCH_SIZE = 1024
_TIME_SLICE_SECONDS = 0.5  # after this long, a worker starts no new launch and returns the remaining tasks
_MAX_BLOCK_COST = {"cpu": CostEstimate(1.6e7, nanoseconds=1e9), "cuda": CostEstimate(2.5e8, nanoseconds=2e11)}
# The fraction of a full block that small blocks fill before they are launched together. A GPU needs many
# for occupancy. A CPU runs the Python code twice as fast if no kernel evicts its caches between points.
_LAUNCH_CAPACITY = {"cpu": 0.5, "cuda": 1.0}


class ExecutionContext(NamedTuple):
    """The device and thread count of one task, and the progress callback that can cancel it."""

    device: str = "cpu"
    threads: int | None = 1
    progress: Progress | None = None


class TaskCancelled(BaseException):
    """Raised by a progress callback to stop a run. It does not mark the point as failed."""


@dataclass
class BatchResult:
    """The finished chunks, the failed tasks with their errors, and the tasks that were not started."""

    chunks: list[ResultChunk] = field(default_factory=list)
    failures: list[tuple[Task, str]] = field(default_factory=list)
    remaining: list[Task] = field(default_factory=list)
    seconds: float = 0.0


class Block(NamedTuple):
    """A prepared task of at most `max_replicas` replicas, which runs in one call."""

    task: Task
    call: Call
    replica_cost: CostEstimate
    max_replicas: int


def run_batch(study: Study, tasks: list[Task], context: ExecutionContext) -> BatchResult:
    """Run `tasks` block by block for one time slice."""
    result, queue, start_time = BatchResult(), deque(tasks), time.monotonic()
    while queue and result.seconds < _TIME_SLICE_SECONDS:
        blocks: list[Block] = []
        capacity = _LAUNCH_CAPACITY[context.device]
        while queue and capacity > 0:
            task = queue.popleft()
            try:
                block = prepare_first_block(study, task, context)
            except Exception as error:
                result.failures.append((task, _format_error(error)))
                continue
            blocks.append(block)
            queue.extendleft(reversed(_split_remainder(task, block)))
            capacity -= len(block.task.replicas) / block.max_replicas if study.adapter.shares_launches else 1
        _run_blocks(study, blocks, result)
        result.seconds = time.monotonic() - start_time
    result.remaining = list(queue)
    return result


def prepare_first_block(study: Study, task: Task, context: ExecutionContext) -> Block:
    """Prepare the first block of `task`. Block boundaries are fixed, so timing cannot affect results."""
    model, call = study.prepare_call(task.point, task.repeat)
    cost, budget = model.estimate_cost(call), _MAX_BLOCK_COST[context.device]
    memory_limit = budget.cells / max(cost.cells, 1)
    time_limit = max(budget.nanoseconds / max(cost.nanoseconds, 1), cost.lanes)
    max_replicas = 2 ** int(math.log2(max(min(memory_limit, time_limit), 1)))
    replicas = task.replicas[: max_replicas - task.replicas.start % max_replicas]
    options: dict[str, Any] = {"progress": context.progress}
    if model.replicated:
        options |= {"replicas": len(replicas), "first_replica": replicas.start, "threads": context.threads}
    if len(model.devices) > 1:
        options["device"] = context.device
    return Block(task._replace(replicas=replicas), partial(call, **options), cost, max_replicas)


def _split_remainder(task: Task, block: Block) -> list[Task]:
    """Halve the replicas of `task` after `block`, so that another worker can take one half."""
    remainder = task.replicas[len(block.task.replicas) :]
    middle = len(remainder) // (2 * block.max_replicas) * block.max_replicas
    return [task._replace(replicas=half) for half in (remainder[:middle], remainder[middle:]) if half]


def _run_blocks(study: Study, blocks: list[Block], result: BatchResult) -> None:
    """Launch `blocks` together and add them to `result`. After an error, bisect to find those that fail."""
    try:
        measures = study.measure_calls([block.call for block in blocks])
        result.chunks += list(map(ResultChunk.encode_measures, (block.task for block in blocks), measures))
    except Exception as error:
        if len(blocks) == 1:
            result.failures.append((blocks[0].task, _format_error(error)))
        else:
            _run_blocks(study, blocks[: len(blocks) // 2], result)
            _run_blocks(study, blocks[len(blocks) // 2 :], result)


def _format_error(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
