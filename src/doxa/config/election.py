"""The schemas of races, their fake news, and electorates."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field

from doxa.config.context import BuildContext
from doxa.config.parsers import create_mapping_parser, parse_number, parse_numbers
from doxa.config.schema import (
    Amount,
    Call,
    Encoding,
    Label,
    ModelSchema,
    Option,
    PositiveCount,
    Share,
    restrict_range,
    restrict_to,
)
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.interface import format_parameter
from doxa.core.validation import ensure_list, validate_float

if TYPE_CHECKING:
    from doxa.election import Electorate, FakeNews, Race

REST = "rest"
Category = Annotated[Label, restrict_to("category", (1, 2, 3, "unaware", "wary", "informed"))]
Rate = Amount | list[Annotated[list[Amount], Field(min_length=2, max_length=2)]]
Steps = Annotated[PositiveCount, Option("The number of steps to election day.")]
Strength = Annotated[Amount, Option("How fast a fake item grows at first.")]
Decay = Annotated[Amount, Option("How fast it fades; 0 for never.")]
Factors = Annotated[
    list[Amount] | None,
    Option(
        "Multiply it by one of these at random in each campaign, such as 0.5,1,2.", "X,...", parse_numbers
    ),
]
_RATE_HELP = "The information rate: a number, or steps in time such as 0:0.1,0.8:1."


def get_share_total(shares: Mapping[str, Any]) -> int:
    """Return 100 if `shares` are percentages, because one has a percent sign or exceeds 1, and else 1."""
    numbers = {name: share for name, share in shares.items() if not isinstance(share, str)}
    exceeds_one = max(numbers.values(), default=0) > 1
    has_sign = any(str(share).endswith("%") for share in shares.values())
    if has_sign and not exceeds_one and any(numbers.values()):
        name = max(numbers, key=numbers.__getitem__)
        raise InputError(
            f"The share of {name}, {numbers[name]:g}, may be a fraction or a percentage. "
            "Write every share with a percent sign, or none.",
            "shares",
        )
    return 100 if exceeds_one or has_sign else 1


def _resolve_shares(shares: Mapping[str, Any]) -> dict[str, float]:
    """Convert texts such as "0.8%" to numbers. Each "rest" takes an equal part of the remainder."""
    total, rest_count = get_share_total(shares), list(shares.values()).count(REST)
    numbers = {name: _resolve_share(name, share) for name, share in shares.items() if share != REST}
    rest = (total - sum(numbers.values())) / max(rest_count, 1)
    return {name: numbers.get(name, rest) for name in shares}


def _resolve_share(name: str, share: Any) -> float:
    if not isinstance(share, str):
        return share
    if share.endswith("%"):
        with suppress(ValueError):
            return float(share.removesuffix("%"))
    expected = 'a number such as 0.5, a percentage such as 0.8% or "rest"'
    raise InputError(f"The share of {name} must be {expected}, not {share!r}.", "shares")


def _split_entries(texts: list[str]) -> list[str]:
    """Separate NAME=VALUE entries that share one argument, with commas between."""
    return [
        part
        for text in texts
        for part in (re.split(r",(?=[^,=]+=)", text) if text.count("=") > 1 else [text])
    ]


def _parse_share(name: str, text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _parse_shares(name: str, entries: list[str]) -> dict[str, Any]:
    for entry in entries:
        if "=" not in entry:
            raise InputError(f"Cannot read {entry!r} as a share. Write it like Yes=49.5.", name)
    shares = create_mapping_parser(_parse_share)(name, _split_entries(entries))
    if REST in shares.values() and 1 in shares.values() and get_share_total(shares) == 1:
        raise InputError("A share of 1 beside rest may be 1% or 100%. Write it with a percent sign.", name)
    return shares


def _parse_rate(name: str, text: str) -> Any:
    if "=" in text:
        return create_mapping_parser(parse_number)(name, _split_entries([text]))
    if ":" in text:
        return [[parse_number(name, part) for part in step.partition(":")[::2]] for step in text.split(",")]
    return parse_number(name, text)


def _build_rate(rate: Any) -> Any:
    """Convert each list of [time, rate] pairs to a `Schedule`."""
    from doxa.election import Schedule

    if isinstance(rate, dict):
        return {name: _build_rate(value) for name, value in rate.items()}
    return (
        Schedule([pair[0] for pair in rate], [pair[1] for pair in rate]) if isinstance(rate, list) else rate
    )


class RaceSchema(ModelSchema):
    """The race and its fake news."""

    shares: Annotated[
        dict[str, Amount | str],
        Option("Today's polls.", "NAME=SHARE", _parse_shares, may_repeat=True, is_positional=True),
    ] = Field(dict(defaults.SHARES))
    rate: Annotated[Rate | dict[str, Rate], Option(f"{_RATE_HELP} Or NAME=RATE,...", "RATE", _parse_rate)] = (
        defaults.RATE
    )
    horizon: Annotated[Amount, Option("The time to the election, in the rate's unit: usually years.")] = 1.0
    positions: Annotated[
        list[float] | dict[str, float] | None,
        Option("Put the candidates on one axis, such as 1,2,3.", "X,...", parse_numbers),
    ] = None
    favours: Annotated[
        str | list[str] | None, Option("Add fake news for this candidate.", "NAME", may_repeat=True)
    ] = None
    strength: Strength = defaults.STRENGTH
    decay: Decay = defaults.DECAY
    strength_factors: Factors = None
    decay_factors: Factors = None
    at: Annotated[
        Amount | list[Amount] | None,
        Option("Release an item then; by default, one at the worst time.", "TIME", may_repeat=True),
    ] = None
    frequency: Annotated[Amount | None, Option("Release items at random, this many per unit of time.")] = None

    @classmethod
    def parse_options(cls, values: Mapping[str, Any]) -> Self:
        """Also refuse a release after the election. A study allows one, because it may vary `horizon`."""
        schema = super().parse_options(values)
        if (last := max(ensure_list(schema.at), default=0)) > schema.horizon:
            raise InputError(
                f"at {last:g} is after the election, at {schema.horizon:g}. Give an earlier time."
            )
        return schema

    def build_race_and_news(self) -> "tuple[Race, list[FakeNews]]":
        """Build the race, and one source of fake news for each candidate in `favours`."""
        from doxa.election import FakeNews, Race, worst_timing

        race = Race(_resolve_shares(self.shares), _build_rate(self.rate), self.horizon, self.positions)
        self._require_with("strength decay strength_factors decay_factors at frequency", "favours")
        self._require_exclusive("at", "frequency")
        favoured, options = ensure_list(self.favours), self._select_arguments("strength", "decay")
        factors = self._select_arguments("strength_factors", "decay_factors")
        if self.at is None and self.frequency is None:
            return race, [replace(worst_timing(race, name, **options), **factors) for name in favoured]
        times = None if self.at is None else ensure_list(self.at)
        news = [
            FakeNews(name, times=times, frequency=self.frequency, **options | factors) for name in favoured
        ]
        race.group_by_channel(news)  # which validates the names
        return race, news


class AssessSchema(RaceSchema):
    """Further questions."""

    above: Annotated[Share | None, Option("Also give the probability of a share above this fraction.")] = None
    wary: Annotated[bool, Option("Also simulate voters who suspect the fake news.")] = False

    def build(self, context: BuildContext) -> Call:
        from doxa.election import assess

        options = self._select_arguments("above", "wary")
        return partial(assess, *self.build_race_and_news(), seed=context.seed("run"), **options)


class SimulateRaceSchema(RaceSchema):
    """The run."""

    categories: Category | list[Category] | None = None
    truth: str | None = None
    steps: Steps = 256

    def build(self, context: BuildContext) -> Call:
        from doxa.election import simulate_race

        options = self._select_arguments("categories", "truth", "steps")
        return partial(simulate_race, *self.build_race_and_news(), seed=context.seed("run"), **options)


class ElectorateSchema(ModelSchema):
    """The voters and their news."""

    survey: Annotated[
        str | None,
        Option(
            "A table with one voter a row. By default, Brody and Meier's voters.",
            "SURVEY",
            is_positional=True,
            is_file=True,
        ),
    ] = None
    issue: Annotated[
        dict[str, float] | None,
        Option(
            "A survey column and its neutral answer.",
            "COLUMN=NEUTRAL",
            create_mapping_parser(parse_number),
            may_repeat=True,
        ),
    ] = None
    candidate: Annotated[
        dict[str, list[float]] | None,
        Option(
            "A candidate's true position on each issue, such as A=3,1.",
            "NAME=POSITIONS",
            create_mapping_parser(parse_numbers),
            may_repeat=True,
        ),
    ] = None
    values: Annotated[
        list[float] | None,
        Option("The possible positions, such as 1,2,3. By default, those held.", "X,...", parse_numbers),
    ] = None
    sheet: Annotated[str | None, Option("The survey's sheet in a workbook.")] = None
    encoding: Encoding = None
    voters: Annotated[
        PositiveCount | None, Option("Voters to draw, without a survey.  [default: 1000000]")
    ] = None
    wary: Annotated[Share | None, Option("Also count a mix with this share of wary voters.")] = None
    informed: Annotated[Share | None, Option("The mix's share of informed voters.")] = None
    rate: Annotated[Rate, Option(_RATE_HELP, "RATE", _parse_rate)] = defaults.ELECTORATE_RATE
    favours: Annotated[str | None, Option("With a survey: add fake news for this candidate.", "NAME")] = None
    strength: Strength = defaults.STRENGTH
    decay: Decay = defaults.DECAY
    frequency: Annotated[Amount, Option("Fake items per candidate and issue, on average.")] = (
        defaults.FREQUENCY
    )
    correlation: Annotated[
        Annotated[float, restrict_range(-1, 1)] | None,
        Option("The correlation of a candidate's positions on every two issues."),
    ] = None
    categories: Category | Literal["mixed"] | list[Category | Literal["mixed"]] | None = None
    steps: Steps = 512

    def build(self, context: BuildContext) -> Call:
        options = self._select_arguments("categories", "steps")
        return partial(self.build_electorate(context).simulate, polls=1, seed=context.seed("run"), **options)

    def build_electorate(self, context: BuildContext) -> "Electorate":
        """Read the survey's respondents, or else draw Brody and Meier's voters from the stream "voters"."""
        key = (context.seed("voters"), repr(self))
        return context.files.get_or_compute("electorate", key, partial(self._create_electorate, context))

    def _create_electorate(self, context: BuildContext) -> "Electorate":
        from doxa.election import Electorate

        survey_keys = ("values", "favours", "sheet", "encoding")
        self._require_with(" ".join(["issue", "candidate", *survey_keys]), "survey")
        options = self._select_arguments(
            "voters", "strength", "decay", "frequency", "correlation", *survey_keys
        )
        options["rate"] = _build_rate(self.rate)
        if mix := self._select_arguments("wary", "informed"):
            total = validate_float(f"wary plus {format_parameter('informed')}", sum(mix.values()), 0, 1)
            options["category"] = {"unaware": 1 - total} | mix
        if self.survey is None:
            return Electorate.from_paper(seed=context.seed("voters"), **options)
        if self.voters or not (self.issue and self.candidate):
            required = f"{format_parameter('issue')} and {format_parameter('candidate')}"
            raise InputError(f"A survey needs {required}, and no number of voters.", "survey")
        self._require_with("strength decay frequency", "favours")
        return Electorate.from_survey(context.files.open(self.survey), self.issue, self.candidate, **options)
