"""The network of a model, and the choice of groups of its agents."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from doxa.config.context import BuildContext
from doxa.config.parsers import parse_number
from doxa.config.schema import Encoding, Label, ModelSchema, Option, restrict_to
from doxa.core import defaults
from doxa.core.errors import InputError
from doxa.core.interface import rename_parameters
from doxa.core.validation import ensure_list

if TYPE_CHECKING:
    from doxa.network import Network

Order = Annotated[str, restrict_to("way to choose agents", defaults.AGENT_ORDERS)]
Labels = Label | list[Label] | None
_NETWORK_HELP = "A network file, or a generator such as barabasi-albert:100,5,opponents=0.2."


class NetworkSchema(ModelSchema):
    """Reading the network."""

    network: Annotated[str, Option(_NETWORK_HELP, "NETWORK", is_positional=True, is_file=True)]
    direction: Annotated[
        str | None, Option("What a tie a, b says that a does to b.", "listens|influences|undirected")
    ] = None
    allies: Annotated[bool, Option("Drop the ties between opponents.")] = False
    undirected: Annotated[bool, Option("Make every tie mutual.")] = False
    largest_component: Annotated[bool, Option("Keep only the largest connected component.")] = False
    signs: Annotated[bool, Option("Keep only the signs of the weights.")] = False
    source_column: Annotated[Label | None, Option("The heading or number of a tie's first end.")] = None
    target_column: Annotated[Label | None, Option("The heading or number of its second end.")] = None
    weight_column: Annotated[Label | None, Option("The heading or number of its weight, or none.")] = None
    opponent_value: Annotated[
        Labels, Option("An opponent's value in the column of signs.", "VALUE", may_repeat=True)
    ] = None
    time: Annotated[
        Label | float | None, Option("Keep the ties of this time or period.", "TIME|FIRST..LAST|all")
    ] = None
    relation: Annotated[Labels, Option("Keep the ties of this relation.", "NAME|all", may_repeat=True)] = None
    graph: Annotated[Label | None, Option("One of several networks in the file.", "NAME|NUMBER")] = None
    header: Annotated[bool | None, Option("Whether the first row names the columns.")] = None
    layout: Annotated[str | None, Option("How the table holds its ties.", "list|matrix|neighbours")] = None
    sheet: Annotated[str | None, Option("The network's sheet in a workbook.")] = None
    attributes: Annotated[str | None, Option("A table of agents' labels and attributes.", is_file=True)] = (
        None
    )
    attributes_key: Annotated[str | None, Option("Its column of labels.")] = None
    encoding: Encoding = None
    null_model: Annotated[
        str,
        restrict_to("null model", ("none", *defaults.NULL_MODELS)),
        Option("Use a random network that keeps only this of the given one.", "degrees|blocks|edges"),
    ] = "none"
    null_groups: Annotated[str | None, Option("The blocks of that null model.", "ATTRIBUTE")] = None

    def build_network(self, context: BuildContext) -> "Network":
        """Read or generate the network. Random ones use the stream "network", unless a recipe has a seed."""
        from doxa.network import draw_null_model

        self._require_with("null_groups", "null_model")
        network = self._open_network(context)
        if self.null_model == "none":
            return network
        groups = self.null_groups if self.null_model == "blocks" else None  # a study may vary `null_model`
        draw = partial(draw_null_model, network, self.null_model, groups=groups, seed=context.seed("network"))
        return context.files.get_or_compute("null model", (*draw.args, repr(draw.keywords)), draw)

    def _list_reader_options(self) -> dict[str, Any]:
        names = [name for name in NetworkSchema.model_fields if not name.startswith("null_")]
        return {name.removesuffix("_column"): getattr(self, name) for name in names}

    def _open_network(self, context: BuildContext) -> "Network":
        from doxa.network.opening import is_recipe, open_network

        options = self._list_reader_options()
        is_generated = is_recipe(self.network)
        seed = context.seed("network") if is_generated else None

        def load_network() -> "Network":
            file_keys = [key for key in ("network", "attributes")[is_generated:] if options[key] is not None]
            files = {key: context.files.open(options[key]) for key in file_keys}
            with rename_parameters(source="source_column", target="target_column", weight="weight_column"):
                network = open_network(seed=seed, **options | files)
            if not is_generated:  # pandas builds its hash table lazily, and that is not thread-safe
                network.labels.get_indexer(network.labels[:1])
            return network

        return context.files.get_or_compute("network", (seed, repr(options)), load_network)


def flip_edges(network: "Network", pairs: Iterable[list[Label]]) -> "Network":
    """Return `network` with the opposite sign on every arc between each of `pairs`."""
    weights: dict[tuple[int, int], float] = {}
    for pair in pairs:
        first, second = sorted(network.index_of(pair).tolist())
        arcs = [(first, second), (second, first)][: 1 + network.directed]
        flipped = {arc: -weight for arc in arcs if (weight := network.adjacency[arc])}
        if not flipped:
            raise InputError(f"flip_edges names {pair[0]!r} and {pair[1]!r}, who share no edge.")
        weights |= flipped
    sources, targets = (network.labels[list(ends)] for ends in zip(*weights, strict=True))
    return network.set_edges(sources, targets, list(weights.values()))


class AgentGroup(NamedTuple):
    """Agents who hold one belief. With neither a count nor a share, all who are eligible."""

    belief: Any
    size: Any = None
    share: float | None = None


def list_groups(
    kind: str, counts: Any, shares: Any, beliefs: Any, has_filter: bool = False
) -> list[AgentGroup]:
    """Pair each of `counts` or `shares` of a `kind` of agent with its entry of `beliefs`.

    A count in text, such as "5" or "10%=0.9", may carry its own belief. A table of beliefs is no group.
    """
    counts = None if isinstance(counts, dict) else counts
    if counts is not None and shares is not None:
        raise InputError(f"Give either {kind}s or {kind}_share, not both.", f"{kind}s")
    counts, beliefs = ensure_list(counts), ensure_list(beliefs)
    if counts and isinstance(counts[0], str) and len(beliefs) == 1:
        return [_parse_group(f"{kind}s", text, beliefs[0]) for text in counts]
    sizes = [(count, None) for count in counts] + [(None, share) for share in ensure_list(shares)]
    sizes = sizes or [(None, None)] * has_filter
    if len(beliefs) != max(len(sizes), 1):
        raise InputError(
            f"A list of {kind}s makes rival camps, which need a list of as many beliefs. "
            "To try one value after another, list them under [vary]."
        )
    return [AgentGroup(belief, *size) for size, belief in zip(sizes, beliefs, strict=False)]


def split_belief(name: str, entry: str, default: Any) -> tuple[str, Any]:
    """Split an entry of the field `name` such as "7=0.9". Without an equals sign the belief is `default`."""
    subject, sign, belief = entry.rpartition("=")
    return (subject, parse_number(name, belief)) if sign else (entry, default)


def _parse_group(name: str, entry: str, default_belief: Any) -> AgentGroup:
    size, belief = split_belief(name, entry, default_belief)
    number = parse_number(name, size.removesuffix("%"))
    return AgentGroup(belief, share=number / 100) if size.endswith("%") else AgentGroup(belief, number)


def choose_agents(
    network: "Network", tables: Iterable[Any], groups: Iterable[AgentGroup], **selection: Any
) -> dict[Hashable, Any]:
    """Return beliefs by label: those in each of `tables` that is a mapping, then each of `groups` in turn.

    A group is chosen among the remaining agents by `choose_partisans`, which receives `selection`.
    """
    from doxa.media import choose_partisans

    named = {
        label: belief for table in tables if isinstance(table, Mapping) for label, belief in table.items()
    }
    beliefs = dict(zip(network.labels[network.index_of(list(named))].tolist(), named.values(), strict=True))
    for belief, count, share in groups:
        beliefs |= choose_partisans(network, belief, count=count, share=share, exclude=beliefs, **selection)
    return beliefs
