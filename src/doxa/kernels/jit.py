"""The decorator of every compiled function, with a disk cache keyed on all the sources that it includes.

Numba invalidates a cache entry only when the function's own file changes, although the entry also holds the
code of its callees and the values of its global constants.
"""

import gc
import hashlib
import pickle
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

from doxa.core.progress import announce_compilation

_MAX_INTERPRETED_SECONDS = 0.5
_MAX_INTERPRETED_ELEMENTS = 10_000
_COMPILE_SCRIPT = """
import gc, importlib, os, pickle, sys
gc.disable()
sys.path[:] = pickle.load(sys.stdin.buffer)
module, name, signature = pickle.load(sys.stdin.buffer)
getattr(importlib.import_module(module), name).compile(signature)
os._exit(0)  # the caller is waiting, and freeing the compiler's objects is slow
"""
_IMPORT_ROOT = Path(__file__).parents[2]
# Module-level imports only: compiled code resolves its names in the module's globals.
_IMPORT = re.compile(rb"^(?:from (doxa[\w.]*) import (\([^)]*\)|.*)|import (doxa[\w.]*))", re.MULTILINE)


def _get_record_mangling_args(record: types.Record) -> tuple[str, tuple[str]]:
    return "Record", (hashlib.sha256(record.name.encode()).hexdigest()[:16],)


# Numba's symbol names identify a record type by a counter of the process. Cached kernels that two processes
# compiled for different row shapes could then share a symbol, and one would call the other's functions.
types.Record.mangling_args = property(_get_record_mangling_args)


@cache
def _scan_source(path: Path) -> tuple[bytes, set[Path]]:
    """Return the digest of the file at `path` and the paths of the doxa modules that it imports."""
    source = path.read_bytes()
    candidates = []
    for from_module, names, plain_module in _IMPORT.findall(source):
        base = _IMPORT_ROOT.joinpath(*(from_module or plain_module).decode().split("."))
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
        if base.is_dir():
            for name in re.findall(r"\w+", names.decode()):
                candidates += [base / f"{name}.py", base / name / "__init__.py"]
    return hashlib.sha256(source).digest(), set(filter(Path.is_file, candidates))


def find_dependencies(path: Path) -> set[Path]:
    """Return `path` and every doxa source file that it imports, directly or transitively."""
    visited, pending = set(), {path}
    while pending:
        visited |= pending
        pending = set().union(*(_scan_source(source)[1] for source in pending)) - visited
    return visited


@cache
def _hash_dependencies(module_name: str) -> str:
    paths = find_dependencies(Path(sys.modules[module_name].__file__ or ""))
    return hashlib.sha256(b"".join(sorted(_scan_source(path)[0] for path in paths))).hexdigest()[:16]


def add_cache_key(function: Callable[..., Any]) -> Any:
    """Append the digest of `function`'s dependencies to its `__qualname__`, and return `function`.

    Numba names cache files after `__qualname__`, on the CPU and on CUDA. An outdated index is therefore never
    opened, which matters because it may refer to types that no longer exist.
    """
    function.__qualname__ += f"_{_hash_dependencies(function.__module__)}"
    return function


class _BestEffortCache(FunctionCache):
    """A full disk or a file size limit costs a recompilation, not the computation."""

    fill_missing: Callable[[Any], None] | None = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        result = super().load_overload(signature, context)
        if result is None and (fill_missing := self.fill_missing):
            self.fill_missing = None
            fill_missing(signature)
            return super().load_overload(signature, context)
        return result

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        from filelock import FileLock

        # Without the lock, two processes could store different signatures under one file name.
        with suppress(OSError), FileLock(Path(self.cache_path) / "write.lock"):
            super().save_overload(signature, compile_result)


class _Dispatcher(CPUDispatcher):
    """Announces compilation, and can postpone it by interpreting the function."""

    interpreted_seconds = 0.0  # shared by all functions
    may_interpret = False

    def _compile_for_args(self, *arguments: Any) -> Any:
        is_cheap = _Dispatcher.interpreted_seconds < _MAX_INTERPRETED_SECONDS
        if self.may_interpret and is_cheap and _count_elements(arguments) <= _MAX_INTERPRETED_ELEMENTS:
            return self._interpret
        return super()._compile_for_args(*arguments)

    def _interpret(self, *arguments: Any) -> Any:
        start, already_counted = time.perf_counter(), _Dispatcher.interpreted_seconds
        with np.errstate(all="ignore"):
            result = self.py_func(*arguments)
        _Dispatcher.interpreted_seconds = already_counted + time.perf_counter() - start
        return result

    def wrap_compiler(self) -> None:
        compile_signature = self._compiler.compile

        def compile_with_notice(*arguments: Any) -> Any:
            was_collecting = gc.isenabled()
            gc.disable()  # collecting the compiler's many cyclic objects takes a tenth of its time
            try:
                with announce_compilation():
                    return compile_signature(*arguments)
            finally:
                if was_collecting:
                    gc.enable()

        self._compiler.compile = compile_with_notice


def _count_elements(value: Any) -> int:
    return sum(map(_count_elements, value)) if isinstance(value, tuple) else getattr(value, "size", 1)


def jit(function: Callable[..., Any] | None = None, /, *, tiered: bool = False, **options: Any) -> Any:
    """Compile `function` in nopython mode, without the GIL, and cache it on disk.

    Use as ``@jit`` or ``@jit(error_model="numpy")``.

    Parameters
    ----------
    function : callable, optional
        The function to compile. Without it, a decorator is returned.
    tiered : bool
        Interpret calls on small arrays until they have taken longer than loading compiled code would. The
        function must give the same bits in Python, and its work must be bounded by its arrays' sizes.
    **options
        Passed to Numba, as for `numba.njit`.

    Returns
    -------
    callable
        The Numba dispatcher, or a decorator that returns one.
    """
    if function is None:
        return partial(jit, tiered=tiered, **options)
    options |= {"nopython": True, "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = _Dispatcher(add_cache_key(function), {}, options)
    dispatcher.may_interpret, dispatcher._cache = tiered, _BestEffortCache(function)
    dispatcher.wrap_compiler()
    return dispatcher


@contextmanager
def expect_call(dispatcher: Any, build_arguments: Callable[[], tuple]) -> Iterator[None]:
    """Declare a later call of `dispatcher`. If an earlier call needs compiling, both compile at once.

    Numba compiles on one core, so the earlier call goes to another process, which fills the disk cache.
    """

    def compile_both(earlier_signature: tuple) -> None:
        signature = tuple(map(typeof, build_arguments()))
        if signature == earlier_signature or signature in dispatcher.overloads:
            return
        name = dispatcher.py_func.__module__, dispatcher.py_func.__name__
        command, quiet = [sys.executable, "-P", "-c", _COMPILE_SCRIPT], subprocess.DEVNULL
        with (
            announce_compilation(),
            suppress(OSError),  # the caller then compiles the earlier signature itself
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process,
        ):
            assert process.stdin is not None
            process.stdin.write(pickle.dumps(sys.path) + pickle.dumps((*name, earlier_signature)))
            process.stdin.close()
            dispatcher.compile(signature)

    dispatcher._cache.fill_missing = compile_both
    try:
        yield
    finally:
        dispatcher._cache.fill_missing = None
