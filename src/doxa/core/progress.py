"""The progress bar of commands and of ``progress=True``."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

from doxa.core.errors import InputError

Progress = Callable[[float], None]
"""Called regularly with the completed fraction of the work. An exception raised in it stops the work."""
ProgressOption: TypeAlias = Any
"""A callback, True, False or None. Inside a function under `accept_progress`, only a callback or None."""

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_DELAY_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 10.0
_COMPILATION_NOTICE = "compiling, which only a first run needs"
_active = {"displays": 0, "compilations": 0, "notices": 0}


@contextmanager
def show_progress(description: str, *, transient: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a callback that takes the fraction done, and show that fraction on standard error.

    A `transient` bar appears only after a second and is erased at the end. Without a terminal, a line is
    logged every ten seconds instead.
    """
    fraction, finished = 0.0, threading.Event()

    def report_progress(fraction_done: float) -> None:
        nonlocal fraction
        fraction = fraction_done

    def get_label() -> str:
        return f"{description} ({_COMPILATION_NOTICE})" if _active["compilations"] else description

    def log_lines() -> None:
        while not finished.is_set():
            print(f"{get_label()}: {fraction:.0%}", file=sys.stderr)
            finished.wait(_LOG_INTERVAL_SECONDS)
        if not transient:
            print(f"{description}: {fraction:.0%}", file=sys.stderr)

    def draw_bar() -> None:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=transient, redirect_stdout=False) as bar:
            task = bar.add_task(get_label(), total=1)
            while not finished.wait(0.1):
                bar.update(task, completed=fraction, description=get_label())
            bar.update(task, completed=fraction, description=description)

    def run_display() -> None:
        if not (transient and finished.wait(_DELAY_SECONDS)):
            (draw_bar if sys.stderr.isatty() else log_lines)()

    thread = threading.Thread(target=run_display, daemon=True)
    thread.start()
    try:
        _active["displays"] += 1
        yield report_progress
        fraction = 1.0
    finally:
        _active["displays"] -= 1
        finished.set()
        thread.join()


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Mention compilation in a progress display or, once in a terminal or notebook, on standard error."""

    def print_notice() -> None:
        is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if is_interactive and not (_active["displays"] or _active["notices"]):
            _active["notices"] = 1
            print(f"doxa: {_COMPILATION_NOTICE}", file=sys.stderr)

    timer = threading.Timer(_DELAY_SECONDS, print_notice)
    timer.start()
    _active["compilations"] += 1
    try:
        yield
    finally:
        _active["compilations"] -= 1
        timer.cancel()


def accept_progress(
    description: str,
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Decorate a public function so that its keyword `progress` also takes True, for a bar, or False."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @wraps(function)
        def wrapper(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            progress = kwargs.get("progress")
            if progress is True:
                with show_progress(description, transient=False) as kwargs["progress"]:
                    return function(*args, **kwargs)
            if progress is False:
                kwargs["progress"] = None
            elif progress is not None and not callable(progress):
                raise InputError(
                    f"progress must be True, False or a function of the fraction done, not {progress!r:.80}."
                )
            return function(*args, **kwargs)

        return wrapper

    return decorate


def scale_progress(progress: Progress | None, start: float, end: float) -> Progress | None:
    """Return the callback of a stage that covers the fractions from `start` to `end` of `progress`."""
    return None if progress is None else lambda done: progress(start + done * (end - start))
