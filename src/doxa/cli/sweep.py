"""`doxa sweep`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from doxa.cli.console import AsJson, Device, Threads, print_result
from doxa.core.errors import InputError
from doxa.core.progress import show_progress

_MAX_JSON_FAILURES = 1000


def command(
    study: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The study file.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The output directory. Use the same one to continue.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check the study, and estimate its time, memory and disk.")
    ] = False,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="local|ADDRESS", help="Start a Dask cluster on this machine, or join one."),
    ] = None,
    threads: Threads = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Run a model over a grid or a random sample of its parameters. It exits 1 if a point fails."""
    from doxa.experiments import estimate_cost, run_study

    if dry_run:
        cost = estimate_cost(study, out, threads=threads, device=device)
        return print_result(str(cost), cost._asdict(), as_json)
    if out is None:
        raise InputError("Give an output directory with --out DIR, or only check the study with --dry-run.")
    try:
        with show_progress("Running the study") as report_progress:
            result = run_study(
                study, out, scheduler=scheduler, threads=threads, device=device, progress=report_progress
            )
    except KeyboardInterrupt:
        print("Stopped. Finished work is saved, and the same command continues from there.", file=sys.stderr)
        raise typer.Exit(130) from None
    facts = {
        "folder": result.output_directory,
        **{name: getattr(result, name) for name in ("points", "runs", "reused", "notes")},
        **{name: result.results.attrs[name] for name in ("model", "seed")},
        "failed": len(result.failures),
        "failures": result.failures.head(_MAX_JSON_FAILURES).to_dict("records"),
    }
    print_result(str(result), facts, as_json)
    if len(result.failures):
        raise typer.Exit(1)
