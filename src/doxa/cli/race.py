"""`doxa race`: the win probabilities in a race, and the effect of fake news on them."""

from typing import Annotated, Any

import typer

from doxa.cli.console import AsJson, FigurePath, Seed, Threads, list_written, print_result
from doxa.config.context import BuildContext
from doxa.config.election import AssessSchema
from doxa.config.schema import DayFirst, Encoding, ModelSchema, Option, Where
from doxa.core.errors import InputError
from doxa.core.formatting import format_count
from doxa.core.interface import rename_parameters
from doxa.core.progress import show_progress
from doxa.io.files import require_outputs


class FactCheckOptions(ModelSchema):
    """The frequency of fake news, from fact checks."""

    fact_checks: Annotated[
        str | None,
        Option("Estimate --frequency, per year, from a table with one fake item a row.", is_file=True),
    ] = None
    date_column: Annotated[str | None, Option("Its column of dates.")] = None
    where: Where = None
    day_first: DayFirst = None
    sheet: Annotated[str | None, Option("Its sheet in a workbook.")] = None
    encoding: Encoding = None

    def read_dates(self) -> Any:
        """Return the dates of the fact checks, or None without a table."""
        from doxa.election import read_fact_checks

        self._require_with("where date_column sheet", "fact_checks")
        if self.fact_checks is None:
            return None
        options = self._select_arguments("where", "day_first", "sheet", "encoding")
        with rename_parameters(column="date_column"):
            return read_fact_checks(self.fact_checks, column=self.date_column, **options)


def command(
    model: AssessSchema,
    checks: FactCheckOptions,
    replicas: Annotated[int | None, typer.Option(help="Simulate flips with this many paired runs.")] = None,
    plot: FigurePath = None,
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Who wins a race driven by information, and what fake news does to it."""
    from doxa.core.random import resolve_seed
    from doxa.election import release_frequency
    from doxa.election.formatting import format_news

    require_outputs([plot], checks.list_input_files())
    seed, lines, facts = resolve_seed(seed), [], dict[str, Any]()
    if checks.fact_checks and (model.frequency is not None or model.at or not model.favours):
        raise InputError("--fact-checks estimates the frequency. Give --favours, and no --frequency or --at.")
    if (dates := checks.read_dates()) is not None:
        facts["frequency"] = frequency = release_frequency(dates)
        model = model.model_copy(update={"frequency": frequency.value})
        lines.append(f"{format_count(len(dates), 'fact check')} give {frequency:,.1f} releases a year.")
    call = model.build(BuildContext.from_seed(seed))
    race, news = call.args
    with show_progress("Simulating") as report_progress:
        assessment = call(replicas=replicas, threads=threads, progress=report_progress)
    lines += [*map(format_news, news), str(assessment)]
    facts["news"] = [
        {name: getattr(source, name) for name in ("favours", "strength", "decay", "times", "frequency")}
        | {name: value for name, value in vars(source).items() if name.endswith("_factors") and value}
        for source in news
    ]
    if plot:
        from doxa.plot import overviews, style

        style.save_figure(overviews.draw_race(race, news, seed), plot)
        facts["seed"] = seed
        lines += [f"The campaign in the picture is from seed {seed}.", *list_written(plot)]
    print_result("\n".join(lines), assessment.facts() | facts, as_json)
