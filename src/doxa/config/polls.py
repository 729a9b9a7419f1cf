"""The schemas for reading a poll table, and of `doxa.forecast`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from doxa.config.context import BuildContext
from doxa.config.schema import Call, DayFirst, Encoding, ModelSchema, Option, Where
from doxa.core.formatting import split_names, split_pairs

if TYPE_CHECKING:
    from doxa.polls import PollTable

_CANDIDATES_HELP = "The candidates. Shares are then among them, unless Others is named too."
_COLUMNS_HELP = (
    "Name a column that is not recognised. Roles include date, start, end, published, pollster, "
    "sample_size, population, and for a long table candidate, share and question."
)


def _parse_columns(name: str, entries: list[str]) -> dict[str, str | None]:
    return {role.replace("-", "_"): values[-1] or None for role, values in split_pairs(name, entries).items()}


class PollTableSchema(ModelSchema):
    """Reading a poll table."""

    candidates: Annotated[
        list[str] | None, Option(_CANDIDATES_HELP, "A,B", lambda name, text: split_names(text))
    ] = None
    columns: Annotated[
        dict[str, str | None] | None,
        Option(_COLUMNS_HELP, "ROLE=HEADING", _parse_columns, may_repeat=True, flag="column"),
    ] = None
    day_first: DayFirst = None
    sheet: Annotated[str | None, Option("The polls' sheet in a workbook, or table in a page.")] = None
    encoding: Encoding = None

    def read_polls(self, context: BuildContext, name: str, election_day: str | None) -> "PollTable":
        """Read the input file `name`. `election_day` completes dates that have no year."""
        from doxa.polls import read_polls

        options = self._select_arguments("columns", "day_first", "sheet", "encoding")
        options["election_day"] = election_day
        return context.files.get_or_compute(
            "polls", repr((name, options)), lambda: read_polls(context.files.open(name), **options)
        )


class ForecastSchema(PollTableSchema):
    """The forecast."""

    polls: Annotated[
        str,
        Option(
            "A poll table, wide or long, as CSV, .xlsx or HTML.", "POLLS", is_positional=True, is_file=True
        ),
    ]
    election_day: Annotated[str, Option("The day of the vote, as YYYY-MM-DD.", "DATE")]
    as_of: Annotated[str | None, Option("The last day of polls. By default, election day.", "DATE")] = None
    since: Annotated[str | None, Option("The first day of polls. By default, two years earlier.", "DATE")] = (
        None
    )
    where: Where = None
    previous: Annotated[
        str | None, Option("Three or more parties' shares at the previous election.", is_file=True)
    ] = None
    calibration: Annotated[str | None, Option("A calibration that doxa backtest saved.", is_file=True)] = None

    def build(self, context: BuildContext) -> Call:
        from doxa.polls import Calibration, forecast

        options = self._select_arguments(
            "election_day", "as_of", "since", "candidates", "where", "day_first", "encoding"
        )
        if self.previous is not None:
            options["previous"] = context.files.open(self.previous)
        if self.calibration is not None:
            options["calibration"] = Calibration.load(context.files.open(self.calibration))
        return partial(forecast, self.read_polls(context, self.polls, self.election_day), **options)
