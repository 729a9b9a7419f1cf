"""Simulating a society."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from doxa.core.errors import InputError
from doxa.core.parallel import resolve_threads
from doxa.core.progress import Progress, ProgressOption, accept_progress
from doxa.core.random import resolve_seed
from doxa.core.validation import ensure_list, validate_int
from doxa.kernels.belief import engine
from doxa.kernels.belief.job import Job
from doxa.kernels.belief.likelihoods import MAX_STEPS
from doxa.media.history import RewiringLog
from doxa.media.jobs import build_job_fields, count_derived_bytes, has_equal_priors, require_recordable
from doxa.media.recording import Recording
from doxa.media.results import Run
from doxa.media.rewiring import Rewiring, validate_rewiring
from doxa.media.schedule import Schedule
from doxa.media.society import Society
from doxa.media.sources import Source
from doxa.media.stages import Planner

DEFAULT_STEPS = 1000


@accept_progress("Simulating")
def simulate(
    society: Society,
    source: Source,
    steps: int | None = None,
    *,
    replicas: int = 1,
    seed: int | None = None,
    changes: Mapping[int, Any] | None = None,
    rewiring: Rewiring | None = None,
    record: str | Iterable[str] = (),
    every: int | None = None,
    times: Iterable[int] | None = None,
    agents: Iterable[Hashable] | None = None,
    groups: Any = None,
    quiet: str = "step",
    stop_early: bool = False,
    keep_beliefs: bool = True,
    first_replica: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> xr.Dataset:
    """Simulate agents who apply Bayes' rule to a source, then move toward allies and away from opponents.

    A step is ``y_i = L x_i / sum(L x_i)``, then ``z_i = y_i + mu_i / d_i sum_j A_ij (y_j - y_i)``, then
    ``x_i = max(z_i, 0) / sum(max(z_i, 0))``.

    Parameters
    ----------
    society : Society
        The network, partisans, learning rates and priors.
    source : Source
        What the agents observe, such as ``Coin(0.6)``.
    steps : int, optional
        By default the source's length, or 1,000 for a source without end.
    replicas : int
        The number of independent runs. Replica r depends only on the seed and r.
    seed : int, optional
        By default a new one, which the result records.
    changes : mapping, optional
        ``{step: society}``: each takes over after that many completed steps. Agents are matched by label and
        keep their exact beliefs; one who joins starts from the new society's prior. In place of a `Society`,
        give a `Network`, a result of `smallest_defence`, a function of the current society such as
        ``Society.remove_partisans``, or a list of these to apply in turn.
    rewiring : Rewiring, optional
        A rule, such as ``Homophily(every=50)``, that changes each replica's edges from its current beliefs.
    record : str or iterable of str
        The observables to keep beside the final `belief`: "paths", "snapshots", "average", "votes",
        "disagreement", "consensus", "learning", "dwell", "dwell_intervals", "agent_dwell",
        "agent_dwell_intervals", "confidence", "recovery", "extremes", "log_belief", "distance" and
        "tosses"; also "polarisation" and "intermittency".
    every : int, optional
        Record the first five of those every so many steps from 0; by default at each step.
    times : iterable of int, optional
        Record them at these steps instead.
    agents : iterable, optional
        The labels of the agents whose paths and snapshots are recorded; by default all.
    groups : str or array_like, optional
        An attribute's name, or a key per agent, by which to split average, votes and disagreement, and
        between whose groups polarisation measures the gap.
    quiet : {"step", "anchored"}
        Compare a belief with the step before, or with the start of its window.
    stop_early : bool
        End each replica once the system has learnt asymptotically.
    keep_beliefs : bool
        False omits the final beliefs and the parameters, for very large ensembles.
    first_replica : int
        The index of the first replica.
    threads : int, optional
        By default every available core.
    device : {"cpu", "cuda"}
        Where to run.
    progress : bool or callable, optional
        True shows a bar. A function is called with the completed fraction of the work.

    Returns
    -------
    xarray.Dataset
        `belief` (replica, agent, theta), `mean_belief`, the observables, and the state that `resume` needs.
        After changes, `agent` lists the agents of the last society.

    References
    ----------
    Bu and Melatos (2023), "Discerning media bias within a network of political allies and opponents".

    Examples
    --------
    >>> import doxa
    >>> run = doxa.simulate(doxa.Society(doxa.Network.complete(10)), doxa.Coin(0.6), 5000, seed=1)
    >>> round(float(run["mean_belief"].mean()), 3)
    0.6
    """
    [run] = run_batch(
        [society], [source], steps, replicas=replicas, seed=[seed], record=record, every=every, times=times,
        agents=agents, groups=groups, quiet=quiet, stop_early=stop_early, keep_beliefs=keep_beliefs,
        first_replica=first_replica, threads=threads, device=device, progress=progress, changes=[changes],
        rewiring=rewiring,
    )  # fmt: skip
    return run.to_dataset()


@accept_progress("Simulating")
def simulate_many(
    societies: Iterable[Society],
    source: Source | Sequence[Source],
    steps: int | None = None,
    *,
    replicas: int = 1,
    seed: int | Sequence[int | None] | None = None,
    changes: Mapping[int, Any] | Sequence[Mapping[int, Any] | None] | None = None,
    rewiring: Rewiring | None = None,
    record: str | Iterable[str] = (),
    every: int | None = None,
    times: Iterable[int] | None = None,
    agents: Iterable[Hashable] | None = None,
    groups: Any = None,
    quiet: str = "step",
    stop_early: bool = False,
    keep_beliefs: bool = True,
    first_replica: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: ProgressOption = None,
) -> list[xr.Dataset]:
    """Simulate several societies, which share the threads or the GPU.

    Parameters
    ----------
    societies : iterable of Society
        The societies.
    source : Source or sequence of Source
        One for all, or one per society.
    seed : int or sequence of int, optional
        One for all, or one per society.
    changes : mapping or sequence of mapping, optional
        As for `simulate`: one for all, or one per society.
    steps, replicas, record, every, times, agents, groups, quiet, stop_early, keep_beliefs, first_replica
        As for `simulate`.
    rewiring, threads, device, progress
        As for `simulate`.

    Returns
    -------
    list of xarray.Dataset
        What `simulate` returns for each society.
    """
    runs = run_batch(
        societies, source, steps, replicas=replicas, seed=seed, record=record, every=every, times=times,
        agents=agents, groups=groups, quiet=quiet, stop_early=stop_early, keep_beliefs=keep_beliefs,
        first_replica=first_replica, threads=threads, device=device, progress=progress, changes=changes,
        rewiring=rewiring,
    )  # fmt: skip
    return [run.to_dataset() for run in runs]


def run_batch(
    societies: Iterable[Society],
    source: Source | Sequence[Source],
    steps: int | None = None,
    *,
    replicas: int = 1,
    seed: int | Sequence[int | None] | None = None,
    changes: Any = None,
    rewiring: Rewiring | None = None,
    first_replica: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: Progress | None = None,
    **recording_options: Any,
) -> list[Run]:
    """Do what `simulate_many` does, but keep the arrays: a Dataset costs more than a small run."""
    societies = ensure_list(societies)
    sources = _broadcast_argument(source, len(societies), "source")
    seeds = _broadcast_argument(resolve_seed(None) if seed is None else seed, len(societies), "seed")
    all_changes, rewiring = (
        _broadcast_argument(changes, len(societies), "changes"),
        validate_rewiring(rewiring),
    )
    first_replica = validate_int("first_replica", first_replica, 0, 2**62)
    replica_ids = range(first_replica, first_replica + validate_int("replicas", replicas, 1))
    thread_count = resolve_threads(threads)
    engine.require_device(device)
    runs = []
    for society, own_source, own_seed, own_changes in zip(
        societies, sources, seeds, all_changes, strict=True
    ):
        if not isinstance(society, Society):
            raise InputError(
                f"society must be a Society, such as doxa.Society(network), not a {type(society).__name__}."
            )
        last, schedule = resolve_steps(own_source, steps), Schedule(society)
        schedule.extend(own_changes, 0, last)
        recording = Recording.from_options(schedule, last, len(replica_ids), **recording_options)
        job = build_job(
            schedule, own_source, recording, resolve_seed(own_seed), replica_ids, last, device, rewiring
        )
        runs.append(Run(schedule, own_source, recording, job))
    engine.run_jobs([run.job for run in runs], device, thread_count, progress)
    return runs


def _broadcast_argument(value: Any, count: int, name: str) -> list:
    if not isinstance(value, list | tuple | range | np.ndarray):
        return [value] * count
    if len(value) != count:
        raise InputError(
            f"Give one {name} for all, or one for each of the {count} societies, not {len(value)}."
        )
    return list(value)


def resolve_steps(source: Source, steps: int | None) -> int:
    """Return the validated number of steps to run on `source`."""
    if not isinstance(source, Source):
        raise InputError(
            f"source must be a doxa.Coin, doxa.Tosses or another doxa.Source, not {reprlib.repr(source)}."
        )
    if steps is None:
        return DEFAULT_STEPS if source.length is None else source.length
    steps = validate_int("steps", steps, 0, MAX_STEPS)
    if source.length is not None and steps > source.length:
        raise InputError(f"The source ends after {source.length:,} steps, so it cannot give {steps:,}.")
    return steps


def build_job(
    schedule: Schedule,
    source: Source,
    recording: Recording,
    seed: int,
    replica_ids: range,
    last: int,
    device: str,
    rewiring: Rewiring | None = None,
    logs: Mapping[int, RewiringLog] | None = None,
) -> Job:
    """Translate the model into the engine's arrays. `logs` has the rewiring that a stored run has done."""
    require_recordable(source, recording)
    build_provider, stage, planner = source._bind(schedule, seed), schedule.initial, None
    if schedule.changes or rewiring:
        if recording.stop_early:
            raise InputError(
                "stop_early would end replicas before their society changes. Leave it out, or the changes."
            )
        planner = Planner(schedule, source, build_provider, recording, device, rewiring)
        planner.logs.update(logs or {})
    return Job(
        **build_job_fields(stage, build_provider(stage), recording, device, has_equal_priors(stage.society)),
        shapes=recording.list_shapes(),
        agent_count=len(schedule.labels),
        seed=seed,
        replica_ids=replica_ids,
        first=0,
        last=last,
        derived_bytes=count_derived_bytes(schedule, source, recording, len(replica_ids), last),
        planner=planner,
    )
