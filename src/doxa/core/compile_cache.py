"""Numba's cache directory. Numba fails if it can write to none, as in many containers."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_cache_directory() -> None:
    """Use a temporary directory if neither the package nor the user's cache directory is writable."""
    if "NUMBA_CACHE_DIR" in os.environ or os.access(Path(__file__).parents[1], os.W_OK):
        return
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if not os.access(next(path for path in (cache, *cache.parents) if os.access(path, os.F_OK)), os.W_OK):
        os.environ["NUMBA_CACHE_DIR"] = temporary_directory = tempfile.mkdtemp(prefix="doxa-")
        atexit.register(shutil.rmtree, temporary_directory, ignore_errors=True)
