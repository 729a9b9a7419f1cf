"""`doxa electorate`: single voters who weigh the candidates' positions under fake news."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from doxa.cli.console import AsJson, FigurePath, ResultPath, Seed, Threads, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.election import ElectorateSchema
from doxa.core.formatting import format_count
from doxa.core.progress import show_progress
from doxa.io.files import require_outputs

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_SAVED_POLL_COUNT = 16  # for --out and --plot; the printed result needs only election day


def command(
    model: ElectorateSchema,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Also give the effect of each issue's rate.")
    ] = False,
    replicas: Annotated[int, typer.Option(help="The number of campaigns to simulate.")] = 1000,
    out: ResultPath = None,
    plot: FigurePath = None,
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """How unaware, wary and informed voters split between candidates under fake news."""
    from doxa.core.random import resolve_seed
    from doxa.io.netcdf import save

    require_outputs([out, plot], model.list_input_files())
    seed = resolve_seed(seed)
    context, options = BuildContext.from_seed(seed), dict[str, Any](replicas=replicas, threads=threads)
    call = model.build(context)
    with show_progress("Counting") as report_progress:
        result = call(polls=_SAVED_POLL_COUNT if out or plot else 1, progress=report_progress, **options)
    lines, facts = _describe_result(result)
    if sensitivity:
        electorate = model.build_electorate(context)
        with show_progress("Varying the rates") as report_progress:
            slopes = electorate.sensitivity(steps=model.steps, seed=seed, progress=report_progress, **options)
        facts["sensitivity"] = slopes.reset_index().to_dict("records")
        lines += _format_sensitivity(slopes, electorate.candidates[0])
    if out:
        save(result, out)
    if plot:
        from doxa.plot import election, overviews, style

        style.save_figure(overviews.draw_panel(election.electorate_vote, result), plot)
    print_result("\n".join([*lines, *list_written(out, plot)]), facts, as_json)


def _describe_result(result: "xr.Dataset") -> tuple[list[str], dict[str, Any]]:
    import pandas as pd

    from doxa.core.measures import estimate_measures
    from doxa.election.metrics import measure_replicas

    estimates = estimate_measures(measure_replicas(result))
    categories: dict[str, dict[Any, dict[str, Any]]] = {}
    rows = {}
    for category in result["category"].values.tolist():
        for name in result["candidate"].values:
            share, wins = estimates[f"{category}_share_{name}"], estimates[f"{category}_wins_{name}"]
            categories.setdefault(category, {})[name] = {
                "share": share,
                "win_probability": wins.value,
                "win_probability_low": wins.low,
                "win_probability_high": wins.high,
            }
            rows[category, name] = {"mean final share": f"  {share:.1%}", "wins": f"  {wins:.1%}"}
    voters, replicas, seed = result.attrs["voters"], result.sizes["replica"], result.attrs["seed"]
    steps = result.attrs["steps"]
    tied = float(result["tied"].isel(time=-1).mean()) / voters
    lines = [
        f"{format_count(voters, 'voter')} in {format_count(replicas, 'campaign')} "
        f"of {format_count(steps, 'step')}, "
        f"with 95% intervals (seed {seed}):",
        pd.DataFrame(rows).T.to_string(),
        *([f"{tied:.1%} of the voters are tied, and are split equally."] if tied >= 0.0005 else []),
    ]
    return lines, {
        "voters": voters,
        "replicas": replicas,
        "steps": steps,
        "seed": seed,
        "tied": tied,
        "categories": categories,
    }


def _format_sensitivity(slopes: "pd.DataFrame", candidate: Any) -> list[str]:
    points = 10 * slopes["slope"].xs(candidate, level="candidate")
    table = points.unstack().loc[points.index.unique(0), points.index.unique(1)]
    table = table.rename_axis(index=None, columns=None)
    heading = f"Points that {candidate} gains from a 10% higher rate:"
    return ["", heading, table.to_string(float_format="{:+.2f}".format)]
