"""`doxa backtest`: walk-forward scoring of forecasts on past races."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli.console import AsJson, FigurePath, declare_output, list_written, print_result
from doxa.config.polls import PollTableSchema
from doxa.core.progress import show_progress
from doxa.io.files import require_outputs, write_csv


def command(
    polls: Annotated[Path, typer.Argument(help="A poll table with a race column.")],
    races: Annotated[Path, typer.Argument(help="A row per race: race, election_day and each result.")],
    table_options: PollTableSchema,
    out: Annotated[Path | None, declare_output("CSV", "Write each race's forecast to this CSV file.")] = None,
    results: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A row per race and party: share, and optionally previous_share."),
    ] = None,
    days_before: Annotated[int, typer.Option(help="Forecast this many days before each election.")] = 0,
    save_calibration: Annotated[
        Path | None, declare_output("JSON", "Write what the results teach, for doxa forecast --calibration.")
    ] = None,
    plot: FigurePath = None,
    as_json: AsJson = False,
) -> None:
    """Forecast past races with only what was known at the time, and score the forecasts."""
    from doxa.polls import backtest

    outputs = [out, save_calibration, plot]
    require_outputs(outputs, [polls, races, results])
    with show_progress("Backtesting") as report_progress:
        result = backtest(
            polls,
            races,
            results=results,
            days_before=days_before,
            progress=report_progress,
            **dict(table_options),
        )
    if out:
        write_csv(result.forecasts.reset_index(), out)
    if save_calibration:
        result.calibration.save(save_calibration)
    if plot:
        from doxa.plot import backtest_calibration, overviews, style

        style.save_figure(overviews.draw_panel(backtest_calibration, result, 6, 5.4), plot)
    print_result("\n".join([str(result), *list_written(*outputs)]), result.facts(), as_json)
