"""`doxa export`: a saved result, or one run of a study, in another tool's format."""

from pathlib import Path
from typing import Annotated, Any

import typer

from doxa.cli.console import AsJson, list_written, print_result
from doxa.config.parsers import create_mapping_parser
from doxa.core.errors import InputError
from doxa.core.progress import show_progress
from doxa.core.validation import refuse_unused
from doxa.io.files import expand_path, has_format, require_format, require_outputs


def command(
    result: Annotated[Path, typer.Argument(help="A result from --out, or the directory of a study.")],
    output: Annotated[
        Path, typer.Argument(help="A table (.csv), a graph (.gexf, .graphml) or an animation (.gif, .webp).")
    ],
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="What a table has a row for, such as path or belief.")
    ] = None,
    replica: Annotated[
        int | None, typer.Option(help="By default, all in a table, and else the first.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE", help="The network of a campaign or a classic model.")
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="The point of a study to run again. May repeat."),
    ] = None,
    frames: Annotated[
        int | None, typer.Option(help="The most frames of an animation.  [default: 100]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a result as a tidy table, as a graph with the beliefs on its nodes, or as an animation."""
    import doxa
    from doxa.network import open_network

    is_animation = has_format(output, "an animation")
    require_format(output, "an animation" if is_animation else "an export")
    require_outputs([output], [result, network])
    refuse_unused({"variable": variable} if is_animation else {"frames": frames}, f"a {output.suffix} file")
    if expand_path(result).is_dir():
        run = _replay_point(expand_path(result), at or [], replica or 0, is_animation or variable == "path")
    else:
        refuse_unused({"at": at or None}, "a saved result")
        run = doxa.load(result)
    options: dict[str, Any] = {"replica": replica, "network": network and open_network(network)}
    if is_animation:
        with show_progress("Drawing frames") as report_progress:
            doxa.animate(
                run, output, frames=100 if frames is None else frames, progress=report_progress, **options
            )
    else:
        doxa.export(run, output, variable=variable, **options)
    print_result(list_written(output)[0], {"written": output}, as_json)


def _replay_point(directory: Path, entries: list[str], replica: int, needs_paths: bool) -> Any:
    from doxa.experiments import replay
    from doxa.experiments.store import open_store

    with open_store(directory) as store:
        study = store.load_study()
    if study is not None and not study.adapter.replicated:
        raise InputError(f"The model {study.model} has no runs to export. Its measures are in results.csv.")
    options: dict[str, Any] = (
        {"record": "paths"} if needs_paths and study and study.model == "simulate" else {}
    )
    return replay(directory, create_mapping_parser(_parse_value)("at", entries), replica=replica, **options)


def _parse_value(name: str, text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text
