"""The changes to a society during a run: interventions, a network with times, and rewiring."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from doxa.config.context import BuildContext
from doxa.config.network import NetworkSchema, split_belief
from doxa.config.parsers import parse_number
from doxa.config.schema import Count, Option, PositiveCount, Share, restrict_to
from doxa.core import defaults
from doxa.core.errors import InputError, build_choice_error
from doxa.core.interface import rename_parameters
from doxa.core.validation import ensure_list

if TYPE_CHECKING:
    from doxa.media import Homophily, Society, Source
    from doxa.network import Network, Snapshots

_EVENT_KINDS = ("remove", "free", "partisan", "edge", "learning_rate")
_EVENT_HELP = (
    "After this step: remove=LABEL, free=LABEL, partisan=LABEL[=BIAS], edge=A,B,WEIGHT or learning-rate=RATE."
)
_INTERVENTION_KEYS = ("remove_partisans_at", "free_partisans_at", "defend_at")


class ChangeSchema(NetworkSchema):
    """Changes during the run."""

    remove_partisans_at: Annotated[Count | None, Option("Remove all partisans after this step.", "STEP")] = (
        None
    )
    free_partisans_at: Annotated[Count | None, Option("Make them persuadable after this step.", "STEP")] = (
        None
    )
    defend_at: Annotated[Count | None, Option("Apply the smallest defence after this step.", "STEP")] = None
    defence: Annotated[
        str,
        restrict_to("kind of defence", ("remove", "convert", "cut")),
        Option("What that defence does.", "remove|convert|cut"),
    ] = "remove"
    event: Annotated[str | list[str] | None, Option(_EVENT_HELP, "STEP:KIND=VALUE", may_repeat=True)] = None
    next_network: Annotated[
        str | None, Option("A network that takes over, read like the first.", "NETWORK", is_file=True)
    ] = None
    next_network_at: Annotated[Count | None, Option("The step after which it does.", "STEP")] = None
    window: Annotated[
        str | float | None,
        Option("Follow the network's times in windows this long, such as 5 or month.", "LENGTH"),
    ] = None
    window_steps: Annotated[PositiveCount, Option("The steps for each window or distinct time.")] = 100
    cumulative: Annotated[bool, Option("Keep each tie from its time on.")] = False
    rewire_every: Annotated[
        PositiveCount | None, Option("Let agents drop allies who disagree, every so many steps.", "STEPS")
    ] = None
    rewire_tolerance: Annotated[
        Share, Option("The largest difference of mean beliefs that is agreement.")
    ] = defaults.REWIRING_TOLERANCE
    rewire_probability: Annotated[Share, Option("The probability that such a tie changes.")] = (
        defaults.REWIRING_PROBABILITY
    )
    rewire_action: Annotated[
        str,
        restrict_to("way to rewire", defaults.REWIRING_ACTIONS),
        Option("Move the tie to an agent who agrees, or flip its sign.", "rewire|flip"),
    ] = "rewire"

    @property
    def has_snapshots(self) -> bool:
        """Whether the run follows the network's times."""
        return self.window is not None or self.cumulative or "window_steps" in self.model_fields_set

    @property
    def measures_recovery(self) -> bool:
        """Whether an intervention against the partisans can be the last change."""
        return bool(self._select_arguments(*_INTERVENTION_KEYS)) and not self.has_snapshots

    def build_network(self, context: BuildContext) -> "Network":
        """Build the network, which for snapshots is that of all times."""
        return (
            self.build_snapshots(context).combined if self.has_snapshots else super().build_network(context)
        )

    def build_snapshots(self, context: BuildContext) -> "Snapshots":
        """Read the network as a snapshot for each window."""
        from doxa.network.opening import is_recipe, open_snapshots

        if is_recipe(self.network):
            raise InputError(
                "A generated network has no times to divide into windows. Give a file.", "network"
            )
        self._require_exclusive("null_model", "window window_steps cumulative")
        options = self._list_reader_options() | self._select_arguments("window", "cumulative")

        def load_snapshots() -> "Snapshots":
            files = {
                key: context.files.open(options[key]) for key in ("network", "attributes") if options[key]
            }
            with rename_parameters(source="source_column", target="target_column", weight="weight_column"):
                snapshots = open_snapshots(**options | files)
            for network in (
                snapshots.combined,
                *snapshots.values(),
            ):  # pandas' lazy hashing is not thread-safe
                network.labels.get_indexer(network.labels[:1])
            return snapshots

        return context.files.get_or_compute("snapshots", repr(options), load_snapshots)

    def build_rewiring(self) -> "Homophily | None":
        """Build the rule, if there is one."""
        from doxa.media import Homophily

        self._require_with("rewire_tolerance rewire_probability rewire_action", "rewire_every")
        if self.rewire_every is None:
            return None
        options = self._select_arguments("rewire_tolerance", "rewire_probability", "rewire_action")
        return Homophily(self.rewire_every, **{key.removeprefix("rewire_"): options[key] for key in options})

    def build_changes(
        self, context: BuildContext, society: "Society", source: "Source", steps: int, bias: Any, width: float
    ) -> dict[int, list[Any]]:
        """Build the `changes` of `simulate`. `bias` and `width` describe the belief of new partisans."""
        from doxa.media import Society

        self._require_with("defence", "defend_at")
        self._require_with("next_network", "next_network_at")
        self._require_with("next_network_at", "next_network")
        for name in ("next_network", "defend_at"):  # a later snapshot would undo them
            self._require_exclusive(name, "window window_steps cumulative")
        entries: list[tuple[str, Any, Any]] = []
        if self.next_network is not None:
            successor = NetworkSchema.build_network(
                self.model_copy(update={"network": self.next_network}), context
            )
            entries.append(("next_network_at", self.next_network_at, successor))
        entries += [("event", *_parse_event(text, bias, width)) for text in ensure_list(self.event)]
        interventions = (
            Society.remove_partisans,
            Society.free_partisans,
            partial(self._defend, context, society, source),
        )
        for name, change in zip(_INTERVENTION_KEYS, interventions, strict=True):
            entries += [] if (step := getattr(self, name)) is None else [(name, step, change)]
        changes: dict[int, list[Any]] = defaultdict(list)
        if self.has_snapshots:
            snapshots = self.build_snapshots(context).to_changes(self.window_steps)
            changes |= {step: [change] for step, change in snapshots.items() if step < max(steps, 1)}
        for name, step, change in entries:
            if step > steps:
                raise InputError(
                    f"{name} has the step {step:,}, but the run ends after {steps:,} steps.", name
                )
            changes[step].append(change)
        return dict(changes)

    def _defend(self, context: BuildContext, first: "Society", source: Any, current: "Society") -> "Society":
        """Search once for all replicas of a point, and for the points that differ only in `defend_at`."""
        from doxa.media.placement import smallest_defence

        seed = context.seed("partisans")
        has_other_changes = bool(self._select_arguments("event", "next_network", *_INTERVENTION_KEYS[:2]))
        key = (
            first.network,
            seed,
            repr(self.model_dump(exclude=set() if has_other_changes else {"defend_at"})),
        )
        search = partial(smallest_defence, current, source, action=self.defence, seed=seed)
        defence = context.files.get_or_compute("defence", key, partial(search, progress=context.progress))
        context.record_result("defence", defence)
        return defence.apply_to(current)


def _parse_event(text: str, bias: Any, width: float) -> tuple[int, Any]:
    """Return the step of an entry such as "500:remove=7", and a function of the society at that step."""
    step, _, action = map(str.strip, text.partition(":"))
    kind, _, value = map(str.strip, action.partition("="))
    if not (step.isdecimal() and value):
        raise InputError(f"event needs STEP:KIND=VALUE, such as 500:remove=7, not {text!r}.")
    if (kind := kind.replace("-", "_")) not in _EVENT_KINDS:
        raise build_choice_error("kind of event", kind, _EVENT_KINDS)
    if kind == "edge" and value.count(",") != 2:
        raise InputError(f"event needs two labels and a weight, such as 500:edge=3,7,-1, not {text!r}.")
    return int(step), partial(_apply_event, kind, value, bias, width)


def _apply_event(kind: str, value: str, bias: Any, width: float, society: "Society") -> "Society":
    network = society.network
    if kind == "remove":
        return society.remove_agents(value)
    if kind == "free":
        return society.free_partisans(value)
    if kind == "learning_rate":
        return society.replace(learning_rate=parse_number("event", value))
    if kind == "edge":
        source, target, weight = map(str.strip, value.split(","))
        return society.replace(network=network.set_edges([source], [target], parse_number("event", weight)))
    label, belief = (value, bias) if value in network.labels else split_belief("event", value, bias)
    added = type(society)(network, grid=society.grid, partisans={label: belief}, partisan_width=width)
    return society.replace(partisans=society.partisans | added.partisans)
