"""The fields that choose a network, which the network and election views share."""

import math
from typing import Any

from doxa.config.network import NetworkSchema
from doxa.core.errors import InputError
from doxa.explorer.fields import (
    AUTOMATIC,
    ENCODING,
    SHEET,
    BooleanSelect,
    Checkbox,
    DiscreteSlider,
    Field,
    File,
    FileReference,
    Number,
    Select,
    Slider,
)
from doxa.explorer.state import Settings, State
from doxa.explorer.view import Section

_MAX_DENSE_AGENTS = 1000
_TRIADS = {
    "G1": "Triad: all allies",
    "G2": "Triad: two allies at odds",
    "G3": "Triad: a common opponent",
    "G4": "Triad: all opponents",
}
_GENERATORS = {
    "barabasi-albert": "Hubs (Barabási-Albert)",
    "erdos-renyi": "Random (Erdős-Rényi)",
    "small-world": "Small world",
    "lattice": "Lattice",
    "two-camps": "Two hostile camps",
    "complete": "Everyone knows everyone",
    **_TRIADS,
    "": "None",
}
_DIRECTIONS = {
    "": AUTOMATIC,
    "listens": "a listens to b",
    "influences": "a influences b",
    "undirected": "Each listens to the other",
}
_LAYOUTS = {"": AUTOMATIC, "list": "An edge a row", "matrix": "A matrix", "neighbours": "Lists of neighbours"}
_GENERATOR_FIELDS: dict[str, Field] = {
    "agents": DiscreteSlider("Agents", 100, (10, 20, 50, 100, 200, 500, 1000, 2000, 10_000, 100_000)),
    "ties_each": Slider("Edges that each makes", 3, 1, 8, 1),
    "opponents": Slider("Opponent edges", 0, 0, 1, 0.05, is_percent=True),
    "network_seed": Number(
        "Seed of the network", help="If blank, the random seed. A click on the network sets it."
    ),
}
_FILE_FIELDS: dict[str, Field] = {
    "source_column": Field("Source column", help="The heading or number of an edge's first end."),
    "target_column": Field("Target column"),
    "weight_column": Field("Weight column", help="A heading, a number, or none."),
    "opponent_value": Field("Opponent values (A, B)", help="What marks an opponent in a column of signs."),
    "time": Field("Time or period", help="TIME, FIRST..LAST or all."),
    "relation": Field("Relations (A, B)", help="The kinds of edge to keep, or all."),
    "graph": Field("Graph", help="The name or number of one of several networks."),
    "header": BooleanSelect("First row", "", {"": AUTOMATIC, "true": "Headings", "false": "Data"}),
    "layout": Select("Layout", "", _LAYOUTS),
    "sheet": SHEET,
    "encoding": ENCODING,
    "attributes": File("Table of attributes", "", {"": "None"}, help="A row for each agent."),
    "attributes_key": Field("Its column of labels"),
    "allies": Checkbox("Drop opponent edges"),
    "undirected": Checkbox("Make every edge mutual"),
    "signs": Checkbox("Keep only the signs of weights"),
    "largest_component": Checkbox("Keep only the largest component"),
}
NETWORK_SECTIONS = {
    "Network": Section(
        {
            "network": File("Kind of network", "barabasi-albert", _GENERATORS),
            "direction": Select("An edge a, b means", "", _DIRECTIONS),
            **_GENERATOR_FIELDS,
        }
    ),
    "Reading the file": Section(_FILE_FIELDS, is_open=False),
}


def list_hidden_network_fields(settings: Settings) -> set[str]:
    """Return the fields that do not apply to the chosen kind of network."""
    if isinstance(settings.network, FileReference) or settings.network is None:
        return {*_GENERATOR_FIELDS, *["attributes_key"] * (settings.attributes is None)}
    unused = {
        **dict.fromkeys(_TRIADS, _GENERATOR_FIELDS),
        **{"lattice": ["ties_each"], "complete": ["ties_each"], "two-camps": ["opponents"]},
    }
    return {"direction", *_FILE_FIELDS, *unused.get(settings.network, ())}


def get_network_values(state: State) -> dict[str, Any]:
    """Return the keys of `NetworkSchema`, with a recipe for a generated network."""
    values = {
        key: value for key, value in state.get_schema_values().items() if key in NetworkSchema.model_fields
    }
    is_file = isinstance(state.settings.network, FileReference)
    return values if is_file else values | {"network": _format_recipe(state.settings)}


def _format_recipe(settings: Settings) -> str:
    kind, agents, neighbours = settings.network, settings.agents, 2 * settings.ties_each
    if kind in _TRIADS:
        return f"triad:{kind}"
    if kind == "complete" and agents > _MAX_DENSE_AGENTS and 0 < settings.opponents < 1:
        raise InputError(
            f"agents must be at most {_MAX_DENSE_AGENTS:,} for a complete network of mixed signs."
        )
    probability = f"{min(neighbours / agents, 1):.3g}"
    row_count = next(count for count in range(math.isqrt(agents), 0, -1) if agents % count == 0)
    arguments = {
        "barabasi-albert": [agents, settings.ties_each],
        "erdos-renyi": [agents, probability],
        "small-world": [agents, min(neighbours, agents - 2)],
        "lattice": [row_count, agents // row_count],
        "two-camps": [agents, probability],
        "complete": [agents],
    }[kind]
    if settings.opponents and kind != "two-camps":
        arguments.append(f"opponents={settings.opponents}")
    if settings.network_seed is not None:
        arguments.append(f"seed={settings.network_seed}")
    return f"{kind}:{','.join(map(str, arguments))}"
