"""The schemas of `doxa.simulate` and `doxa.stability`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from doxa.config.changes import ChangeSchema
from doxa.config.context import BuildContext
from doxa.config.network import (
    Labels,
    NetworkSchema,
    Order,
    choose_agents,
    flip_edges,
    list_groups,
    split_belief,
)
from doxa.config.parsers import create_mapping_parser, parse_number, parse_numbers
from doxa.config.schema import (
    Amount,
    Call,
    Count,
    DayFirst,
    Encoding,
    Label,
    ModelSchema,
    Option,
    Share,
    Where,
    restrict_range,
    restrict_to,
)
from doxa.config.signals import SignalSchema
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.interface import format_parameter, rename_parameters
from doxa.core.validation import ensure_list

if TYPE_CHECKING:
    from doxa.media import Society, Source

LearningRate = Annotated[float, restrict_range(0, 0.5)]
_TOSS_TABLE_KEYS = (
    "column",
    "heads",
    "tails",
    "where",
    "order_by",
    "day_first",
    "tosses_header",
    "tosses_sheet",
)


def _parse_grid(name: str, text: str) -> Any:
    return parse_numbers(name, text) if "," in text else parse_number(name, text)


def _parse_priors(name: str, text: str) -> Any:
    return parse_numbers(name, text) if "," in text else text


def _split_commas(name: str, entries: list[str]) -> list[str]:
    return [part.strip() for entry in entries for part in entry.split(",")]


Grid = Annotated[
    Annotated[int, restrict_range(2, defaults.MAX_BINS)] | list[Share],
    Option("The number of biases from 0 to 1, or a list such as 0.4,0.6.", "N|BIASES", _parse_grid),
]
Priors = Annotated[
    Annotated[str, restrict_to("kind of priors", defaults.RANDOM_PRIORS)] | list[Amount] | None,
    Option(
        "Uniform on two states, or everyone's weight for each bias. By default, random bell curves.",
        "uniform|WEIGHTS", _parse_priors,
    ),
]  # fmt: skip


class SocietySchema(NetworkSchema):
    """The society."""

    partisan: Annotated[Labels, Option("Make this agent a partisan.", "LABEL[=BIAS]", may_repeat=True)] = None
    partisans: Annotated[
        Count | list[Count] | list[str] | dict[str, Share | list[Amount]] | None,
        Option("Add a camp of N partisans, or of a share such as 10%.", "N[=BIAS]", may_repeat=True),
    ] = None
    partisan_share: Share | list[Share] | None = None
    partisans_by: Annotated[Order, Option("How those are chosen.", "random|degree")] = "random"
    partisans_where: Annotated[
        dict[str, Any] | None,
        Option(
            "Choose those among these agents; alone, take them all.", "ATTRIBUTE=VALUE",
            create_mapping_parser(lambda name, text: text), may_repeat=True,
        ),
    ] = None  # fmt: skip
    partisan_bias: Annotated[
        Share | Annotated[list[Share], Field(min_length=1)],
        Option("The bias of partisans without their own."),
    ] = defaults.PARTISAN_BIAS
    partisan_width: Annotated[Amount, Option("Spread each partisan's belief into a bell this wide.")] = 0.0
    learning_rate: Annotated[
        LearningRate | list[LearningRate] | dict[str, LearningRate],
        Option("The weight of peer pressure in a step, from 0 to 0.5."),
    ] = defaults.LEARNING_RATE
    grid: Grid = defaults.BINS
    priors: Priors = None
    make_partisan: Labels = None
    """Agents who become partisans after the camps are chosen, so that the choice of the others is kept."""
    make_persuadable: Labels = None
    """Agents who are then removed from the partisans."""
    flip_edges: list[Annotated[list[Label], Field(min_length=2, max_length=2)]] | None = None
    """Pairs of agents whose edges change sign, in both directions."""

    def build_society(self, context: BuildContext) -> "Society":
        """Build the society, with partisans from the stream "partisans"."""
        from doxa.media import Society

        network, bias = self.build_network(context), ensure_list(self.partisan_bias)[0]
        named = dict(
            (entry, bias)
            if isinstance(entry, int) or entry in network.labels
            else split_belief("partisan", entry, bias)
            for entry in ensure_list(self.partisan)
        )
        groups = list_groups(
            "partisan", self.partisans, self.partisan_share, self.partisan_bias, bool(self.partisans_where)
        )
        selection = {
            "by": self.partisans_by,
            "where": self.partisans_where,
            "seed": context.seed("partisans"),
        }
        choose = partial(choose_agents, network, [named, self.partisans], groups, **selection)
        partisans = context.files.get_or_compute(
            "partisans", (network, repr((choose.args[1:], selection))), choose
        )
        if self.make_partisan is not None or self.make_persuadable is not None:
            added, removed = (
                choose_agents(network, [dict.fromkeys(ensure_list(labels), bias)], [])
                for labels in (self.make_partisan, self.make_persuadable)
            )
            partisans = {label: row for label, row in (partisans | added).items() if label not in removed}
        if self.flip_edges:
            flip = partial(flip_edges, network, self.flip_edges)
            network = context.files.get_or_compute("flipped", (network, repr(self.flip_edges)), flip)
        options = self._select_arguments("grid", "priors", "partisan_width")
        return Society(network, self.learning_rate, partisans=partisans, **options)


class SourceSchema(ModelSchema):
    """What the agents see."""

    truth: Annotated[
        Share | dict[str, Share] | None,
        Option(f"The outlet's true bias.  [default: {defaults.TRUTH} for a coin]"),
    ] = None
    change: Annotated[
        dict[str, Share] | None,
        Option("Change the bias.", "STEP=BIAS", create_mapping_parser(parse_number), may_repeat=True),
    ] = None
    private: Annotated[bool | str, Option("Give each agent or group its own tosses.", "agent|ATTRIBUTE")] = (
        False
    )
    blind: Annotated[Labels, Option("An agent who sees nothing.", "LABEL", may_repeat=True)] = None
    contrarian: Annotated[Labels, Option("An agent who reads heads as tails.", "LABEL", may_repeat=True)] = (
        None
    )
    hostility: Annotated[
        Share | list[Share] | dict[str, Share],
        Option("How far agents discount a toss that they did not expect, from 0 to 1."),
    ] = 0.0
    outlet: Annotated[
        dict[str, Share] | None,
        Option("A group's own outlet.", "GROUP=BIAS", create_mapping_parser(parse_number), may_repeat=True),
    ] = None
    outlet_by: Annotated[str | None, Option("The attribute that holds those groups.", "ATTRIBUTE")] = None
    outlet_truth: Annotated[
        dict[str, Share] | None,
        Option(
            "A group's true value, if that is not its outlet's bias.", "GROUP=VALUE",
            create_mapping_parser(parse_number), may_repeat=True,
        ),
    ] = None  # fmt: skip
    tosses: Annotated[
        list[Annotated[int, Field(ge=0, le=1)]] | str | None,
        Option("A table of recorded tosses, in place of a coin.", is_file=True),
    ] = None
    column: Annotated[str | None, Option("Its column of tosses.")] = None
    heads: Annotated[Labels, Option("A value there that is heads.", "VALUE", may_repeat=True)] = None
    tails: Annotated[
        Labels, Option("One that is tails; by default all others.", "VALUE", may_repeat=True)
    ] = None
    where: Where = None
    order_by: Annotated[str | None, Option("Its column of dates or numbers.")] = None
    day_first: DayFirst = None
    tosses_header: Annotated[bool | None, Option("Whether its first row is a heading.")] = None
    tosses_sheet: Annotated[str | None, Option("Its sheet in a workbook.")] = None
    encoding: Encoding = None

    def build_source(self, context: BuildContext) -> "Source":
        """Build a coin, several outlets or the recorded tosses."""
        from doxa.media import Coin, Outlets, Tosses, read_tosses

        truth, path = self._build_truth(), self.tosses
        reading: dict[str, Any] = {
            "blind": ensure_list(self.blind),
            "contrarians": ensure_list(self.contrarian),
        }
        reading["hostility"] = self.hostility
        table_options = {
            key: value
            for key, value in self._select_arguments(*_TOSS_TABLE_KEYS).items()
            if value not in ([], {})
        }
        for key in () if isinstance(path, str) else table_options:
            raise InputError(f"{key} describes a table. Name its file in {format_parameter('tosses')}.")
        self._require_with("outlet_by outlet_truth", "outlet")
        if self.outlet is not None:
            self._require_with("outlet", "outlet_by")
            self._require_exclusive("outlet", "change private tosses")
            self._require_exclusive("outlet_truth", "truth")
            with rename_parameters(biases="outlet", by="outlet_by", truth="outlet_truth"):
                return Outlets(self.outlet, self.outlet_by, truth=self.outlet_truth or self.truth, **reading)
        if self.tosses is None:
            private = self.private == "agent" or self.private
            return Coin(defaults.TRUTH if truth is None else truth, private=private, **reading)
        if self.private or self.change or isinstance(truth, dict):
            raise InputError(
                "Recorded tosses are neither private nor drawn from a bias that changes. Use a coin.",
                "tosses",
            )
        if not isinstance(path, str):
            return Tosses(self.tosses, truth=truth, **reading)
        options = {key.removeprefix("tosses_"): value for key, value in table_options.items()}
        options |= {"truth": truth, "encoding": self.encoding}

        def load_tosses() -> Tosses:
            with rename_parameters(header="tosses_header", sheet="tosses_sheet"):
                series = read_tosses(context.files.open(path), **options)
            tosses = Tosses(series.probabilities, truth=series.truth, **reading)
            tosses.notes = series.notes
            return tosses

        return context.files.get_or_compute("tosses", repr((path, reading, options)), load_tosses)

    def _build_truth(self) -> Any:
        import pandas as pd

        if isinstance(self.truth, dict):
            self._require_exclusive("truth", "change")
            return {int(step) if step.isdecimal() else step: bias for step, bias in self.truth.items()}
        if not self.change:
            return self.truth
        biases: dict[float, float] = {0: defaults.TRUTH if self.truth is None else self.truth}
        biases |= {parse_number("change", step): bias for step, bias in self.change.items()}
        return pd.Series(biases).rename_axis("step")  # so that the steps cannot be taken for labels


class SimulateSchema(ChangeSchema, SignalSchema, SourceSchema, SocietySchema):
    """The run."""

    steps: Annotated[
        Count | None, Option("The number of tosses.  [default: 1,000, or all recorded tosses or windows]")
    ] = None
    record: Annotated[
        str | list[str] | None,
        Option(
            "Observables to keep, such as dwell,learning,paths.", "NAME,...", _split_commas, may_repeat=True
        ),
    ] = None
    quiet: Annotated[
        str,
        restrict_to("rule for quiet steps", defaults.QUIET_RULES),
        Option("The rule for quiet steps.", "step|anchored"),
    ] = "step"
    stop_early: Annotated[bool, Option("End a run once all have learnt.")] = False

    def build(self, context: BuildContext) -> Call:
        from doxa.media.simulation import resolve_steps, simulate

        coin_keys = " ".join(key for key in SourceSchema.model_fields if key not in ("truth", "encoding"))
        signal = self.build_signal(defaults.TRUTH if self.truth is None else self.truth, coin_keys)
        source, society, steps = signal or self.build_source(context), self.build_society(context), self.steps
        if steps is None and self.has_snapshots:
            steps = len(self.build_snapshots(context)) * self.window_steps
        steps, record = resolve_steps(source, steps), ensure_list(self.record)
        if self.measures_recovery and (self.tosses is None or self.truth is not None):
            record = [*record, "recovery"]
        bias = ensure_list(self.partisan_bias)[0]
        options = self._select_arguments("quiet", "stop_early")
        options |= {"steps": steps, "record": tuple(record), "rewiring": self.build_rewiring()}
        options["changes"] = (
            self.build_changes(context, society, source, steps, bias, self.partisan_width) or None
        )
        return partial(simulate, society, source, seed=context.seed("run"), **options)


class StabilitySchema(SignalSchema, SocietySchema):
    """The outlet."""

    truth: Annotated[Share, Option("The outlet's true bias: its probability of heads.")] = defaults.TRUTH
    steps: Count | None = None

    def build(self, context: BuildContext) -> Call:
        from doxa.media import Coin
        from doxa.media.stability import stability

        society, source = self.build_society(context), self.build_signal(self.truth) or Coin(self.truth)
        return partial(stability, society, source, steps=self.steps, seed=context.seed("run"))
