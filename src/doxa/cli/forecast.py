"""`doxa forecast`: an election forecast from a poll table."""

from pathlib import Path
from typing import Annotated, Any

import typer

from doxa.cli.console import AsJson, FigurePath, Seed, declare_output, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.outcomes import ElectionSchema, parse_texts
from doxa.config.schema import ModelSchema, Option
from doxa.core.formatting import format_probability, wrap_paragraph
from doxa.core.interface import rename_parameters
from doxa.core.progress import show_progress
from doxa.core.validation import refuse_unused
from doxa.io.files import require_outputs, write_csv


class StyleOptions(ModelSchema):
    """The figure and the report."""

    colours: Annotated[
        dict[str, str] | None,
        Option(
            "A candidate's colour, such as navy or #1b2470.",
            "NAME=COLOUR",
            parse_texts,
            may_repeat=True,
            flag="colour",
        ),
    ] = None
    labels: Annotated[
        dict[str, str] | None,
        Option("A candidate's displayed name.", "NAME=LABEL", parse_texts, may_repeat=True, flag="label"),
    ] = None
    title: Annotated[str | None, Option("The report's title.")] = None
    fake_news: Annotated[bool, Option("Whether to show stress tests, and the report's scan.")] = True


def command(
    model: ElectionSchema,
    style: StyleOptions,
    history: Annotated[
        bool, typer.Option("--history", help="Also refit the forecast on earlier days.")
    ] = False,
    scan: Annotated[bool, typer.Option("--scan", help="Also look for an unusual movement.")] = False,
    seed: Seed = None,
    out: Annotated[
        Path | None, declare_output("CSV", "Write the candidates, parties or races to this CSV file.")
    ] = None,
    draws: Annotated[
        Path | None, declare_output("CSV", "Write every simulated election to this CSV file.")
    ] = None,
    report: Annotated[Path | None, declare_output("HTML", "Write everything to this one HTML page.")] = None,
    plot: FigurePath = None,
    as_json: AsJson = False,
) -> None:
    """Forecast an election from polls, and say how much fake news would change the outcome."""
    from doxa.core.random import resolve_seed
    from doxa.polls import export

    seed, outputs = resolve_seed(seed), [out, draws, plot, report]
    require_outputs(outputs, model.list_input_files())
    if model.races is not None:
        refuse_unused({"history": history or None, "scan": scan or None}, "a forecast of many races")
    with rename_parameters(draws="simulations"), show_progress("Forecasting") as report_progress:
        result = model.build(BuildContext.from_seed(seed))(progress=report_progress)
        draw_table = export.tabulate_draws(result, model.simulations, seed) if draws else None
    lines = [] if as_json else [export.format_result(result, style.fake_news)]
    facts = export.collect_facts(result) if as_json else {}
    vote: Any = export.get_vote_forecast(result)
    history_table = scan_result = None
    if history or (report and model.races is None):
        with show_progress("Refitting earlier days") as report_progress:
            history_table = vote.history(progress=report_progress)
    if history and history_table is not None:
        by_day = history_table.set_axis(history_table.index.strftime("%Y-%m-%d"))
        lines += ["", by_day.map(format_probability).rename_axis(index=None, columns=None).to_string()]
        facts["history"] = by_day.to_dict("index")
    if scan:
        with show_progress("Scanning") as report_progress:
            scan_result = vote.scan(seed=seed, progress=report_progress)
        lines.append(wrap_paragraph(f"Scan: {scan_result}"))
        facts["scan"] = scan_result.facts()
    if plot:
        from doxa.plot.overviews import draw_forecast
        from doxa.plot.style import save_figure

        save_figure(draw_forecast(result, colours=style.colours, labels=style.labels), plot)
    if report:
        from doxa.reports import write_page
        from doxa.reports.forecast import forecast_page

        with show_progress("Writing the report") as report_progress:
            page = forecast_page(
                result,
                history=history_table,
                scan=scan_result,
                seed=seed,
                progress=report_progress,
                **dict(style),
            )
        write_page(page, report)
    if out:
        write_csv(export.tabulate_result(result), out)
    if draws and draw_table is not None:
        write_csv(draw_table, draws)
        lines.append(f"The draws have seed {seed}.")
        facts["seed"] = seed
    print_result("\n".join([*lines, *list_written(*outputs)]), facts, as_json)
