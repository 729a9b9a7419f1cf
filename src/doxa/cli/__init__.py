"""The `doxa` command. Each subcommand wraps one public function, in a module of its name.

Only the invoked module is imported, and it imports NumPy only when it runs, so that `--help` is fast.
"""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from doxa import __version__
from doxa.cli.groups import add_command
from doxa.core.errors import InputError
from doxa.core.formatting import escape_control_characters

COMMANDS = {
    "demo": "Run the network model on a built-in example, with a picture.",
    "inspect": "Say how a network file or a poll table is read.",
    "simulate": "Let agents learn an outlet's bias among allies and opponents.",
    "stability": "Say whether partisans win, and how to stop them.",
    "fit": "Fit a model to observed opinions, or compare models.",
    "race": "Say who wins an election, and what fake news does to it.",
    "electorate": "Count the votes of unaware, wary and informed voters.",
    "campaign": "Put an election's news through a network.",
    "forecast": "Forecast an election from a table of polls.",
    "backtest": "Score forecasts on past elections.",
    "sweep": "Run a study of many settings that survives a crash.",
    "export": "Write a result as a table, a graph or an animation.",
    "reproduce": "Recompute the papers' figures and claims.",
    "explore": "Explore the models in a browser.",
}


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"doxa {__version__}")
        raise typer.Exit


def _declare_root_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian opinion dynamics under partisans and disinformation."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits 2 with one message."""
    if arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(100_000)  # imports create many objects and little garbage
        atexit.register(gc.freeze)  # a last collection would walk every library, and slow a short run
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not crash a pipe whose encoding lacks it
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_declare_root_options)
    for name, summary in COMMANDS.items():
        is_invoked = name in arguments[:2]  # the first argument may be "--"
        add_command(
            app, name, import_module(f"doxa.cli.{name}").command if is_invoked else lambda: None, summary
        )
    try:
        app(arguments, prog_name="doxa")
    except (InputError, OSError, MemoryError) as error:
        print(f"Error: {escape_control_characters(_format_error(error))}", file=sys.stderr)
        raise SystemExit(2) from None


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Use a smaller input."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else error.strerror
    return str(error)
