"""Recovery from signals, full disks and lost workers, with real processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

import doxa
from doxa.experiments import run_study, sweep

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")]

STUDY = """
model = "simulate"
seed = 3
replicas = 8
fresh = ["partisans"]
[fixed]
network = "ties.csv"
partisans = 3
steps = 4000
[vary]
learning_rate = { from = 0, to = 0.5, count = 150 }
"""


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """A directory with the study and, in `reference`, an uninterrupted run of it."""
    directory = tmp_path_factory.mktemp("crashes")
    edges = [
        f"{agent},{(agent + hop) % 60},{-1 if hop == 7 else 1}" for agent in range(60) for hop in (1, 2, 7)
    ]
    (directory / "ties.csv").write_text("\n".join(["source,target,weight", *edges]))
    (directory / "study.toml").write_text(STUDY)
    sweep(directory / "study.toml", directory / "reference")
    return directory


def start_sweep(study_directory, out, *options, **popen_options):
    command = [
        sys.executable,
        "-m",
        "doxa",
        "sweep",
        study_directory / "study.toml",
        "--out",
        out,
        "--json",
        *options,
    ]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen_options
    )


def wait_for_first_chunk(process, out):
    while process.poll() is None:
        address = f"file:{out / 'study.sqlite'}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as database:
            if database.execute("SELECT count(*) FROM pieces").fetchone()[0]:
                return
        time.sleep(0.05)
    pytest.fail(f"The study ended early: {process.communicate()}")


def assert_matches_reference(study_directory, out):
    assert (out / "results.csv").read_bytes() == (study_directory / "reference/results.csv").read_bytes()
    assert doxa.load(out / "results.nc").identical(doxa.load(study_directory / "reference/results.nc"))


@pytest.mark.parametrize(("signal_name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_killed_study_continues(study_directory, tmp_path, signal_name, code):
    process = start_sweep(
        study_directory,
        tmp_path,
        "--threads",
        "1",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_first_chunk(process, tmp_path)
    with pytest.raises(doxa.InputError, match="Another process"):
        sweep(study_directory / "study.toml", tmp_path)
    process.send_signal(getattr(signal, signal_name))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert 0 < run_study(study_directory / "study.toml", tmp_path).reused < 1200
    assert_matches_reference(study_directory, tmp_path)


def test_a_study_continues_after_a_full_disk(study_directory, tmp_path):
    import resource

    size_limit = 40_000
    process = start_sweep(
        study_directory,
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    stderr = process.communicate()[1]
    assert process.returncode == 2 and "Finished work is safe" in stderr and "Traceback" not in stderr
    sweep(study_directory / "study.toml", tmp_path)
    assert_matches_reference(study_directory, tmp_path)


def test_a_study_continues_after_the_disk_fills_while_writing_results(tmp_path):
    import resource

    (tmp_path / "study.toml").write_text('model = "race"\n[fixed]\nfavours = "Yes"\n[vary]\nrate = [1, 2, 3]')
    size_limit = 26_000  # the database fits, and results.nc does not
    process = start_sweep(
        tmp_path,
        tmp_path / "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    assert "Finished work is safe" in process.communicate()[1] and process.returncode == 2
    assert not list(tmp_path.glob("out/*.nc"))
    assert run_study(tmp_path / "study.toml", tmp_path / "out").reused == 3


def test_a_local_cluster_listens_on_loopback_and_gives_the_same_bits(study_directory, tmp_path):
    pytest.importorskip("distributed")
    process = start_sweep(study_directory, tmp_path, "--scheduler", "local", "--threads", "2")
    wait_for_first_chunk(process, tmp_path)
    processes = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    sockets = [socket for member in processes for socket in member.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
    assert json.loads(process.communicate()[0])["failed"] == 0
    assert_matches_reference(study_directory, tmp_path)


def test_a_local_cluster_requires_its_tls_keys(study_directory):
    distributed = pytest.importorskip("distributed")
    from doxa.experiments.cluster import open_cluster_pool
    from doxa.experiments.parsing import read_study

    before = set(distributed.Scheduler._instances)
    with open_cluster_pool(read_study(study_directory / "study.toml"), "cpu", 1, "local") as pool:
        (scheduler,) = set(distributed.Scheduler._instances) - before
        assert all(
            address.startswith("tls://127.0.0.1") for address in [scheduler.address, *scheduler.workers]
        )
        for address, keys in (scheduler.address.replace("tls", "tcp"), None), (scheduler.address, True):
            with pytest.raises((OSError, distributed.comm.core.FatalCommClosedError)):
                distributed.Client(address, timeout=2, security=keys, set_as_default=False)
        assert pool.count_slots() == 1


def test_workers_need_no_files_and_may_all_be_killed(study_directory, tmp_path):
    distributed = pytest.importorskip("distributed")
    from doxa.experiments.cluster import start_local_cluster

    for name in ("study.toml", "ties.csv"):
        (tmp_path / name).write_bytes((study_directory / name).read_bytes())
    with start_local_cluster(2, None) as cluster, distributed.Client(cluster) as client:
        worker_pids = list(client.run(os.getpid).values())

        def kill_workers(fraction):
            (tmp_path / "ties.csv").unlink(missing_ok=True)
            for copy in tmp_path.glob("out/inputs/*"):
                copy.unlink()
            if worker_pids and fraction > 0.3 / len(worker_pids):
                os.kill(worker_pids.pop(), signal.SIGKILL)

        sweep(
            tmp_path / "study.toml",
            tmp_path / "out",
            scheduler=cluster.scheduler_address,
            progress=kill_workers,
        )
        assert not worker_pids
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("doxa")]
    assert_matches_reference(study_directory, tmp_path / "out")


def test_a_lost_scheduler_stops_the_study_and_loses_nothing(study_directory, tmp_path):
    pytest.importorskip("distributed")
    from doxa.experiments.cluster import start_local_cluster

    with start_local_cluster(1, None) as cluster:
        process = start_sweep(study_directory, tmp_path, "--scheduler", cluster.scheduler_address)
        wait_for_first_chunk(process, tmp_path)
    stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 2 and "scheduler was lost" in stderr and "Traceback" not in stderr
    assert run_study(study_directory / "study.toml", tmp_path).reused
    assert_matches_reference(study_directory, tmp_path)


def test_a_worker_of_another_version_that_joins_later_is_refused(study_directory, tmp_path):
    distributed = pytest.importorskip("distributed")
    from doxa.experiments.cluster import start_local_cluster

    def change_version():
        import doxa

        doxa.__version__ = "0.0.1"

    with start_local_cluster(1, None) as cluster, distributed.Client(cluster) as client:
        late_workers = []

        def add_worker(fraction):
            if fraction and not late_workers:
                first_workers = set(client.nthreads())
                cluster.scale(2)
                client.wait_for_workers(2)
                late_workers.extend(set(client.nthreads()) - first_workers)
                client.run(change_version, workers=late_workers)

        with pytest.raises(doxa.InputError, match=r"a worker has doxa 0\.0\.1"):
            sweep(study_directory / "study.toml", tmp_path, scheduler=client, progress=add_worker)
    assert 0 < run_study(study_directory / "study.toml", tmp_path).reused < 1200
    assert_matches_reference(study_directory, tmp_path)
