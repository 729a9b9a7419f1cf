"""`doxa reproduce`: the papers' figures and claims."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli.console import AsJson, print_result
from doxa.core.progress import show_progress


def command(
    papers: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PAPER",
            help="bu, horstman, brody, brody-meier or large (10,000 agents). By default, all.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("reproduction"),
    full: Annotated[bool, typer.Option("--full", help="Use the papers' own, larger ensembles.")] = False,
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="Where Horstman's heat maps run.")] = "cpu",
    as_json: AsJson = False,
) -> None:
    """Recompute the papers' figures and claims. Run it again to continue. Exits 1 if a claim fails."""
    from doxa.papers.reproduction import reproduce

    with show_progress("Reproducing") as report_progress:
        result = reproduce(out, papers or None, full=full, device=device, progress=report_progress)
    print_result(str(result), result.facts(), as_json)
    if result.failed:
        raise typer.Exit(1)
