"""`doxa campaign`: an election's news, true and fake, through a social network."""

from typing import Annotated, Any

import typer

from doxa.cli.console import AsJson, Device, FigurePath, ResultPath, Seed, Threads, list_written, print_result
from doxa.config.campaign import CampaignSchema
from doxa.config.context import BuildContext
from doxa.core.progress import show_progress
from doxa.core.validation import validate_int
from doxa.io.files import require_outputs


def command(
    model: CampaignSchema,
    budget: Annotated[int | None, typer.Option(help="Choose this many more agents to make wary.")] = None,
    effort: Annotated[float, typer.Option(help="Scale the search for --budget.")] = 1.0,
    replicas: Annotated[int, typer.Option(help="The number of campaigns to simulate.")] = 2000,
    every: Annotated[int, typer.Option(help="For --out and --plot, poll every so many steps.")] = 1,
    out: ResultPath = None,
    plot: FigurePath = None,
    seed: Seed = None,
    threads: Threads = None,
    device: Device = "cpu",
    as_json: AsJson = False,
) -> None:
    """Who wins when voters on a network hear fake news, and whom to make wary.

    WHO is an agent's label, several with commas between, ATTRIBUTE=VALUE, or all.
    """
    from doxa.core.random import resolve_seed
    from doxa.election.formatting import format_news
    from doxa.io.netcdf import save
    from doxa.joined import choose_wary
    from doxa.joined.formatting import format_campaign
    from doxa.joined.metrics import summarize_campaign
    from doxa.network.summary import format_network, summarise_network

    require_outputs([out, plot], model.list_input_files())
    seed, every = resolve_seed(seed), validate_int("every", every, 1)
    if budget is not None:
        model.require_suspected_news("budget")
    call = model.build(BuildContext.from_seed(seed))
    race, network, news = call.args
    options: dict[str, Any] = call.keywords | {"replicas": replicas, "threads": threads, "device": device}
    del options["flips"], options["per_agent"]

    choice = None
    if budget is not None:
        with show_progress("Choosing whom to make wary") as report_progress:
            choice = choose_wary(
                race, network, news, budget, effort=effort, progress=report_progress, **options
            )
    with show_progress("Simulating") as report_progress:
        every = every if out or plot else model.steps
        run = call(every=every, flips=bool(news), progress=report_progress, **options)
    if out:
        save(run, out)
    if plot:
        from doxa.plot import overviews, style

        style.save_figure(overviews.draw_campaign(run, news, choice), plot)

    facts = summarize_campaign(run)
    paragraphs = [format_campaign(facts)]
    facts |= {"network": summarise_network(network), "seed": seed}
    if choice:
        paragraphs.append(str(choice))
        facts["wary"] = choice.facts()
    notes = [*map(format_news, news), format_network(network), f"Brackets give 95% intervals. Seed: {seed}."]
    print_result("\n\n".join([*paragraphs, "\n".join(notes + list_written(out, plot))]), facts, as_json)
