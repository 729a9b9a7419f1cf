from concurrent.futures import Future
from contextlib import nullcontext

from doxa.experiments import run_study, runner
from doxa.experiments.pools import Pool
from doxa.experiments.worker import ExecutionContext, run_batch


def test_a_point_that_kills_its_workers_fails_alone(tmp_path, monkeypatch):
    crashed_batch_sizes = []

    def open_crashing_pool(study, *_):
        def submit_batch(tasks):
            future = Future()
            if {"partisans": 25} in [task.point for task in tasks]:
                crashed_batch_sizes.append(len(tasks))
                future.set_exception(ChildProcessError())
            else:
                future.set_result(run_batch(study, tasks, ExecutionContext()))
            return future

        return nullcontext(Pool(submit_batch, lambda: 1, (ChildProcessError,)))

    monkeypatch.setattr(runner, "_open_pool", open_crashing_pool)
    monkeypatch.setattr(runner, "_TARGET_BATCH_SECONDS", 1e6)
    study = {"model": "stability", "fixed": {"network": "complete:50"}, "vary": {"partisans": range(1, 40)}}
    assert run_study(study, tmp_path).failures["partisans"].tolist() == [25]
    assert crashed_batch_sizes[0] > crashed_batch_sizes[-1] == 1
