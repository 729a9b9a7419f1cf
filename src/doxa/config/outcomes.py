"""The schema of a whole election: a forecast from polls, and the rule that gives its outcome."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from doxa.config.context import BuildContext
from doxa.config.parsers import create_mapping_parser, parse_number
from doxa.config.polls import ForecastSchema
from doxa.config.schema import Call, Count, ModelSchema, Option, PositiveCount
from doxa.core.errors import InputError
from doxa.core.formatting import split_names
from doxa.core.interface import format_parameter

if TYPE_CHECKING:
    from doxa.core.progress import Progress
    from doxa.polls import RacesForecast, SeatsForecast

parse_texts = create_mapping_parser(lambda name, text: text)
_parse_counts = create_mapping_parser(parse_number)


def _parse_names(name: str, entries: list[str]) -> list[str]:
    return [party for entry in entries for party in split_names(entry) or []]


class SeatsSchema(ModelSchema):
    """A proportional parliament."""

    seats: Annotated[PositiveCount | None, Option("Apportion this many seats in every draw of the vote.")] = (
        None
    )
    method: Annotated[str, Option("sainte_lague, dhondt, hare or hagenbach_bischoff.", "NAME")] = (
        "sainte_lague"
    )
    threshold: Annotated[
        float | str | None, Option("The share of the valid votes that qualifies, such as 5%.", "SHARE")
    ] = None
    exempt: Annotated[
        list[str] | None, Option("Parties that need not pass it.", "A,B", _parse_names, may_repeat=True)
    ] = None
    first_divisor: Annotated[float | None, Option("For sainte_lague, such as 1.2. By default, 1.")] = None
    constituency_seats: Annotated[
        dict[str, Count] | None,
        Option("Seats that a party keeps, even as overhang.", "PARTY=N", _parse_counts, may_repeat=True),
    ] = None
    coalitions: Annotated[
        list[str] | None,
        Option("Also give this coalition's chance of a majority.", "A+B", may_repeat=True, flag="coalition"),
    ] = None


class RacesSchema(ModelSchema):
    """Many races."""

    races: Annotated[
        str | None, Option("A table with a row for each race, or us-president.", is_file=True)
    ] = None
    continuing: Annotated[
        dict[str, Count] | None,
        Option("Seats that are not up for election.", "PARTY=N", _parse_counts, may_repeat=True),
    ] = None
    tie_winner: Annotated[
        str | None, Option("The side that governs with exactly half of the seats.", "PARTY")
    ] = None
    parties: Annotated[
        dict[str, str] | None,
        Option(
            "Count a candidate with a party.", "CANDIDATE=PARTY", parse_texts, may_repeat=True, flag="party"
        ),
    ] = None
    given: Annotated[
        dict[str, str] | None, Option("Assume a race's winner.", "RACE=WINNER", parse_texts, may_repeat=True)
    ] = None


class RunoffSchema(ModelSchema):
    """Two rounds."""

    runoff: Annotated[
        bool, Option("The two leaders meet in a second round. The options below imply this.")
    ] = False
    runoff_day: Annotated[
        str | None, Option("Its day. By default, 14 days after the first round.", "DATE")
    ] = None
    runoff_polls: Annotated[
        str | None, Option("Its polls, if they are in a table of their own.", is_file=True)
    ] = None
    outright_share: Annotated[
        float | str | None, Option("A leader with more needs no run-off. By default, 50%.", "SHARE")
    ] = None


class ElectionSchema(RunoffSchema, RacesSchema, SeatsSchema, ForecastSchema):
    """The forecast."""

    election_day: Annotated[
        str | None, Option("The day of the vote, as YYYY-MM-DD. A table of races may give it.", "DATE")
    ] = None  # type: ignore[assignment]
    simulations: Annotated[
        PositiveCount | None, Option("The number of simulated elections. By default, 40,000.")
    ] = None

    def build(self, context: BuildContext) -> Call:
        """Return a call that gives a `Forecast`, `SeatsForecast`, `RacesForecast` or `RunoffForecast`."""
        from doxa.polls import forecast_runoff

        self._validate_combination()
        vote = ForecastSchema.build(self, context)
        sampling: dict[str, Any] = {"seed": context.seed("run")} | (
            {"draws": self.simulations} if self.simulations else {}
        )
        if self.seats is not None:
            return partial(
                _forecast_seats, vote, self._select_arguments(*SeatsSchema.model_fields) | sampling
            )
        if self.races is not None:
            options = self._select_arguments("continuing", "tie_winner", "parties", "given")
            return partial(
                _forecast_races,
                *vote.args,
                context.files.open(self.races),
                **vote.keywords | options | sampling,
            )
        if self.model_fields_set.isdisjoint(RunoffSchema.model_fields):
            return vote
        options = self._select_arguments("runoff_day", "outright_share")
        if self.runoff_polls is not None:
            options["runoff_polls"] = context.files.open(self.runoff_polls)
        return partial(forecast_runoff, *vote.args, **vote.keywords | options | sampling)

    def _validate_combination(self) -> None:
        runoff_keys = " ".join(RunoffSchema.model_fields)
        self._require_with(" ".join(SeatsSchema.model_fields), "seats")
        self._require_with(" ".join(RacesSchema.model_fields), "races")
        self._require_exclusive("races", f"seats previous {runoff_keys}")
        self._require_exclusive("seats", runoff_keys)
        if self.election_day is None and self.races is None:
            raise InputError(
                f"Give the day of the vote with {format_parameter('election_day')}.", "election_day"
            )


def _forecast_seats(
    vote: Call, options: dict[str, Any], progress: "Progress | None" = None
) -> "SeatsForecast":
    return vote(progress=progress).allocate_seats(**options)


def _forecast_races(*arguments: Any, given: dict[str, str] | None = None, **options: Any) -> "RacesForecast":
    from doxa.polls import forecast_races

    result = forecast_races(*arguments, **options)
    return result.condition_on(given) if given else result
