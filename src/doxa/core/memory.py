"""Check that a job fits in memory before it starts."""

import psutil

from doxa.core.cgroups import list_cgroup_headroom
from doxa.core.errors import InputError


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate, under its cgroups and its resource limits."""
    available = min([psutil.virtual_memory().available, *list_cgroup_headroom()])
    if hasattr(psutil, "RLIMIT_AS"):  # the limits that `ulimit -v`, `ulimit -d` and batch schedulers set
        process = psutil.Process()
        usage = process.memory_info()
        for resource, used in (psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                available = min(available, limit - used)
    return max(available, 0)


def require_memory(required_bytes: float, hint: str) -> None:
    """Raise `InputError` if `required_bytes` exceeds the available memory. `hint` says what to reduce."""
    if required_bytes >= 100e6 and required_bytes > (available := get_available_memory()):
        required_gb, available_gb = required_bytes / 1e9, available / 1e9
        raise InputError(
            f"This needs about {required_gb:,.1f} GB of memory and {available_gb:,.1f} GB is free. {hint}"
        )
