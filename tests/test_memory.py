"""Memory limits of control groups, and counting a job's memory before allocating it."""

import tracemalloc

import pytest

import doxa
from doxa.core import cgroups, memory

GB = 10**9
V1_UNLIMITED = 9223372036854771712


def build_v2_files(limit, used, cached=0):
    statistics = f"anon 1\nactive_file {cached // 2}\ninactive_file {cached // 2}\n"
    return {"memory.max": limit, "memory.current": used, "memory.stat": statistics}


def build_v1_files(limit, used, cached=0):
    statistics = f"cache 1\ntotal_active_file 0\ntotal_inactive_file {cached}\n"
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": statistics}


# /proc/self/cgroup, the mount's root, its file system type, and the files of each directory below it.
HIERARCHIES = {
    "v2, limited at the job above": (
        "0::/slurm/job/step", "/", "cgroup2",
        {"slurm/job/step": build_v2_files("max", 1), "slurm/job": build_v2_files(3 * GB, 4 * GB, 2 * GB),
         "slurm": build_v2_files(9 * GB, GB), "other": build_v2_files(1, 0)},
    ),
    "v2, in a container": ("0::/", "/", "cgroup2", {"": build_v2_files(2 * GB, GB)}),
    "v1, nested": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/", "/", "cgroup",
        {"slurm/job": build_v1_files(2 * GB, 2 * GB, GB), "": build_v1_files(V1_UNLIMITED, 0),
         "other": build_v1_files(1, 0)},
    ),
    "v1, with only its subtree mounted": (
        "4:memory:/docker/abc", "/docker/abc", "cgroup", {"": build_v1_files(2 * GB, GB)},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", HIERARCHIES)
def test_the_tightest_limit_of_the_own_cgroup_applies(tmp_path, monkeypatch, name):
    membership, root, file_system, directories = HIERARCHIES[name]
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / "mountinfo").write_text(
        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"36 27 0:32 {root} {tmp_path / 'mount'} rw shared:9 - {file_system} cgroup rw,memory\n"
    )
    for directory, contents in directories.items():
        (tmp_path / "mount" / directory).mkdir(parents=True, exist_ok=True)
        for file_name, content in contents.items():
            (tmp_path / "mount" / directory / file_name).write_text(f"{content}".strip() + "\n")
    monkeypatch.setattr(cgroups, "PROCESS_DIRECTORY", tmp_path)
    assert min(cgroups.list_cgroup_headroom()) == GB
    with pytest.raises(doxa.InputError, match=r"needs about 1\.1 GB"):
        memory.require_memory(1.1 * GB, "")


def test_a_system_without_cgroups_has_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS_DIRECTORY", tmp_path)
    assert cgroups.list_cgroup_headroom() == []


NETWORK = doxa.Network.complete(1000)
SOCIETY = doxa.Society(NETWORK)
RACE = doxa.Race({"Yes": 0.495, "No": 0.505}, rate=0.3)
NEWS = doxa.FakeNews("Yes", 1.5, decay=4.0, frequency=4.0)
OVERSIZED = {
    "private tosses": lambda: doxa.simulate(SOCIETY, doxa.Coin(0.6, private=True), 10**7, record="tosses"),
    "snapshots": lambda: doxa.simulate(SOCIETY, doxa.Coin(0.6), 10**8, record="snapshots", every=1),
    "listed times": lambda: doxa.simulate(SOCIETY, doxa.Coin(0.6), 10**7, record="paths", times=range(10**7)),
    "classic paths": lambda: doxa.classic.degroot(NETWORK, steps=10**8, every=1),
    "wary comparison": lambda: doxa.choose_wary(RACE, NETWORK, NEWS, 1, replicas=10**9, steps=4),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_an_oversized_job_is_refused_before_it_allocates(monkeypatch, name):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 8 * GB)
    with pytest.raises(doxa.InputError, match="GB of memory"):
        OVERSIZED[name]()  # any compilation happens here, untraced
    tracemalloc.start()
    try:
        with pytest.raises(doxa.InputError):
            OVERSIZED[name]()
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
