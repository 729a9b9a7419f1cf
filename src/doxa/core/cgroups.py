"""The memory limits that Linux control groups, version 1 or 2, put on this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

PROCESS_DIRECTORY = Path("/proc/self")


class _Interface(NamedTuple):
    controller: str  # as /proc/self/cgroup lists it
    limit_file: str
    usage_file: str
    page_cache_keys: tuple[str, ...]  # in memory.stat


_INTERFACES = {
    "cgroup2": _Interface("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "cgroup": _Interface(
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def list_cgroup_headroom() -> list[int]:
    """Return the bytes left under each limit on this process's cgroup or an ancestor, as Slurm sets them."""
    headroom = []
    with suppress(OSError):  # not Linux
        for directory, interface in _find_cgroups():
            with suppress(OSError, ValueError):  # no memory controller, or the limit "max"
                limit = int((directory / interface.limit_file).read_text())
                headroom.append(limit - _read_usage(directory, interface))
    return headroom


def _find_cgroups() -> Iterator[tuple[Path, _Interface]]:
    paths: dict[str, PurePosixPath] = {}
    for line in (PROCESS_DIRECTORY / "cgroup").read_text(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in (PROCESS_DIRECTORY / "mountinfo").read_text(errors="replace").splitlines():
        mount_fields, _, file_system_fields = line.partition(" - ")
        interface = _INTERFACES.get(file_system_fields.partition(" ")[0])
        if interface is None or interface.controller not in paths:
            continue
        # A container may mount only its own subtree, whose root is then its cgroup.
        root, mount_point = mount_fields.split()[3:5]
        own_path = paths[interface.controller]
        relative_path = own_path.relative_to(root) if own_path.is_relative_to(root) else PurePosixPath()
        for level in (relative_path, *relative_path.parents):
            yield Path(mount_point, level), interface


def _read_usage(directory: Path, interface: _Interface) -> int:
    """The bytes in use, less the page cache, which the kernel reclaims before it kills anything."""
    try:
        statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
        usage = int((directory / interface.usage_file).read_text())
    except OSError:
        return 0
    return max(usage - sum(int(statistics.get(key, 0)) for key in interface.page_cache_keys), 0)
