"""The options and the output functions that all commands share."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from doxa.core.formatting import escape_control_characters
from doxa.io.files import require_format


def declare_output(file_format: str, text: str, *names: str) -> Any:
    """Declare an option that names an output file. Its path is expanded and validated before any work."""

    def validate_path(path: Path | None) -> Path | None:
        return None if path is None else require_format(path, file_format)

    return typer.Option(*names, callback=validate_path, help=text)


AsJson = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]
Seed = Annotated[int | None, typer.Option(help="The random seed. By default one is drawn and reported.")]
Threads = Annotated[int | None, typer.Option(help="Threads to use. By default, every core.")]
Device = Annotated[str, typer.Option(metavar="cpu|cuda", help="Where the network model runs.")]
ResultPath = Annotated[
    Path | None, declare_output("netCDF", "Save the whole result to this netCDF (.nc) file.")
]
FigurePath = Annotated[
    Path | None, declare_output("a figure", "Draw a figure to this .png, .pdf or .svg file.", "--plot")
]


def print_result(text: str, facts: Mapping[str, Any], as_json: bool) -> None:
    """Print a command's result: `text`, or else `facts` as strict JSON (null for NaN)."""
    print(
        json.dumps(_convert_to_json(facts), indent=2, default=str)
        if as_json
        else escape_control_characters(text)
    )


def list_written(*paths: Path | None) -> list[str]:
    """Return a line of output for each of `paths` that is not None."""
    return [f"Wrote {path}." for path in paths if path]


def _convert_to_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
