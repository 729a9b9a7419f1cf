"""`doxa simulate`."""

from typing import Annotated, Any

import typer

from doxa.cli.console import AsJson, Device, FigurePath, ResultPath, Seed, Threads, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.media import SimulateSchema
from doxa.core.progress import show_progress
from doxa.io.files import require_outputs


def command(
    model: SimulateSchema,
    replicas: Annotated[int, typer.Option(help="The number of independent runs.")] = 20,
    every: Annotated[int | None, typer.Option(help="Record paths and snapshots every so many steps.")] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="LABEL", help="Record only this agent's path. May repeat."),
    ] = None,
    groups: Annotated[
        str | None, typer.Option(metavar="ATTRIBUTE", help="Split averages, votes and polarisation.")
    ] = None,
    out: ResultPath = None,
    plot: FigurePath = None,
    seed: Seed = None,
    threads: Threads = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Let the agents of a network learn an outlet's bias, among allies, opponents and partisans."""
    import doxa
    from doxa.cli import run_report
    from doxa.core.random import resolve_seed
    from doxa.network.summary import format_network, summarise_network

    require_outputs([out, plot], model.list_input_files())
    searches: dict[str, Any] = {}
    task = "Simulating" if model.defend_at is None else "Searching for a defence, then simulating"
    with show_progress(task) as report_progress:
        context = BuildContext.from_seed(resolve_seed(seed))
        call = model.build(context._replace(progress=report_progress, record_result=searches.__setitem__))
        society, source = call.args
        run = call(
            replicas=replicas, every=every, agents=agents, groups=groups, threads=threads, device=device,
            progress=report_progress,
        )  # fmt: skip
    if out:
        doxa.save(run, out)
    if plot:
        run_report.save_run_figure(run, call, plot, threads=threads, device=device)
    text, facts = run_report.describe_run(run, source)
    facts |= {name: search.facts() for name, search in searches.items()}
    lines = [
        text,
        *(search.sentence for search in searches.values()),
        "",
        format_network(society.network),
        *getattr(source, "notes", ()),
        *list_written(out, plot),
    ]
    print_result("\n".join(lines), facts | {"network": summarise_network(society.network)}, as_json)
