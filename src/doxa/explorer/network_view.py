"""The network view: agents learn an outlet's bias, beside partisans whose beliefs are fixed."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from bokeh import models, palettes

from doxa.config.media import SimulateSchema
from doxa.explorer import charts, network_compute
from doxa.explorer.fields import SEED, DiscreteSlider, Field, Number, Select, Selection, Slider
from doxa.explorer.network_compute import AnimationData
from doxa.explorer.network_fields import NETWORK_SECTIONS, list_hidden_network_fields
from doxa.explorer.network_plots import REMOVED_COLOUR, BeliefBars, NetworkPlot, PathsPlot, PhaseDiagram
from doxa.explorer.results import Caption, Table
from doxa.explorer.state import Settings
from doxa.explorer.view import FILE_PRESET, Preset, Section, View

_MAX_PATHS = 30
_DESCRIPTION = (
    "Agents judge how biased a news outlet is from its stories, then move toward their allies and away from "
    "their opponents. Partisans never budge."
)
_PRESETS = {
    "turbulence": Preset(
        "Turbulence",
        "A hundred allies judge how biased a news outlet is, and ten partisans who never budge keep them "
        "from settling on the truth. Press Play to watch, or add partisans until they win.",
        {},
    ),
    "false_consensus": Preset(
        "False consensus",
        "With enough partisans, peer pressure outweighs the evidence, and everyone becomes sure of something "
        "false. Lower the peer pressure to break their hold.",
        {"partisan_share": 0.5},
    ),
    "recovery": Preset(
        "Recovery",
        "The partisans win, and are then removed. The longer they held on, the longer the others need to "
        "return to the truth.",
        {"partisan_share": 0.5, "intervention": "remove_partisans"},
    ),
    "dueling": Preset(
        "Dueling partisans",
        "Two camps of partisans pull from either side of the truth, and those between them never rest.",
        {"partisan_share": 0.15, "partisan_bias": 0.3, "rival_share": 0.15, "steps": 200},
    ),
    "outlets": Preset(
        "Two camps, two outlets",
        "Each of two hostile camps follows an outlet of its own, and pushes away from the other camp.",
        {"network": "two-camps", "partisan_share": 0, "outlet_by": "camp", "outlet": "0=0.4, 1=0.6"},
    ),
    "triad": Preset(
        "The unbalanced triad",
        "The agent at the top has two allies who oppose each other. They settle on different beliefs, and it "
        "is torn between them. Flip an edge to restore the balance.",
        {"network": "G2", "partisan_share": 0, "steps": 2000, "click": "tie"},
    ),
    "wrong_first": Preset(
        "The wrong conclusion first",
        "Among opponents, agents drive each other away from the truth, and those who end wrong tend to make "
        "up their minds before those who end right.",
        {"opponents": 1, "partisan_share": 0, "steps": 5000},
    ),
    FILE_PRESET: Preset("Your network", _DESCRIPTION, {"network": "", "partisan_share": 0}),
}
_CLICKS = {"belief": "Follows an agent", "partisan": "Makes or frees a partisan", "tie": "Flips an edge"}
_DEFENCES = {
    "": "None",
    "remove": "Fewest partisans to remove",
    "convert": "Fewest partisans to persuade",
    "cut": "Fewest edges to cut",
}
_INTERVENTIONS = {
    "": "None",
    "remove_partisans": "Remove all partisans",
    "free_partisans": "Make all partisans persuadable",
    "defend": "Apply the defence",
}
_BELIEF_FIELDS = {
    "click": Select("A click on the network", "belief", _CLICKS),
    "partisan_share": Slider("Random partisans", 0.1, 0, 0.95, 0.01, is_percent=True),
    "learning_rate": Slider(
        "Peer pressure (learning rate)", 0.25, 0, 0.5, help="The weight of neighbours in a step."
    ),
    "partisan_bias": Slider("Bias that partisans claim", 0.4, 0.05, 0.95, 0.05),
    "truth": Slider(
        "The outlet's true bias", 0.6, 0.05, 0.95, 0.05, help="The share of its stories for one side."
    ),
    "rival_share": Slider("Rival partisans", 0, 0, 0.5, 0.01, is_percent=True),
    "rival_bias": Slider("Bias that rivals claim", 0.9, 0.05, 0.95, 0.05),
    "make_partisan": Selection("Named partisans"),
    "make_persuadable": Selection("Freed partisans"),
    "flip_edges": Selection("Flipped edges"),
    "follow": Selection("Followed agent"),
}
_ANALYSIS_FIELDS = {
    "place": Number("Worst placement (number of new partisans)", help="Finds who would do most harm."),
    "defence": Select("Defence", "", _DEFENCES, help="Finds the least change that breaks a false consensus."),
    "intervention": Select("Intervention", "", _INTERVENTIONS),
    "intervention_step": Number("Step of the intervention", 300),
}
_OUTLET_FIELDS = {
    "outlet_by": Select("An outlet for each", help="The attribute that gives each agent's group."),
    "outlet": Field("Outlets' biases (GROUP=BIAS, …)"),
}
_RUN_FIELDS = {
    "steps": DiscreteSlider("Steps", 1000, (100, 200, 400, 1000, 2000, 5000, 10_000)),
    "seed": SEED,
}


class NetworkView(View):
    """A society and its outlets, built by `SimulateSchema`."""

    path, title, description = "", "Network", _DESCRIPTION
    schema, presets = SimulateSchema, _PRESETS
    upload_field, upload_label = "network", "Upload a network"
    sections: ClassVar[Mapping[str, Section]] = {
        "Beliefs": Section(_BELIEF_FIELDS),
        **NETWORK_SECTIONS,
        "Attack and defence": Section(_ANALYSIS_FIELDS),
        "Outlets": Section(_OUTLET_FIELDS),
        "Run": Section(_RUN_FIELDS),
    }
    keywords: ClassVar[Mapping[str, Any]] = {
        "count": "place",
        "changes": "intervention",
    }
    compute_results = staticmethod(network_compute.compute_results)

    def __init__(self) -> None:
        super().__init__()
        colours = models.LinearColorMapper(
            palette=palettes.Viridis256[:240], low=0, high=1, nan_color=REMOVED_COLOUR
        )
        self._network, self._paths, self._phases = NetworkPlot(colours), PathsPlot(colours), PhaseDiagram()
        self._belief, self._votes = (
            BeliefBars("belief", "Probability"),
            BeliefBars("votes", "Share of agents"),
        )
        self.plots = {
            "network": self._network.plot,
            "votes": self._votes.plot,
            "paths": self._paths.plot,
            "belief": self._belief.plot,
            "phases": self._phases.plot,
        }
        self._frames = charts.create_source("steps", "grid", "paths", "belief", "votes", "lines", "followed")
        self._frames.js_on_change("data", models.CustomJS(code="doxa.loadFrames(this)"))
        self._paths.plot.scatter(source=self._frames, x=0, y=0, visible=False)
        self._data: AnimationData | None = None

    @staticmethod
    def list_hidden_fields(settings: Settings) -> set[str]:
        hidden = list_hidden_network_fields(settings)
        hidden |= {"truth", "place", "defence"} if settings.outlet_by else {"outlet"}
        hidden |= set() if settings.intervention else {"intervention_step"}
        return hidden | (set() if settings.rival_share else {"rival_bias"})

    def draw_plots(self, data: AnimationData) -> dict[str, Caption]:
        is_drawn, names = data.selections.index.is_drawn, data.selections.agents["follow"]
        belief_title = f"The belief of {names[-1]}" if names else "Average belief of the persuadable"
        explanation = (
            "The probability given to each possible bias. A persuadable agent is any but a partisan."
        )
        captions = {
            "network": self._network.draw_data(data),
            "votes": None
            if is_drawn
            else self._votes.draw_data(data, "The bias that persuadable agents favour"),
            "paths": self._paths.draw_data(data),
            "belief": self._belief.draw_data(data, belief_title, explanation),
            "phases": self._phases.draw_data(data),
        }
        persuadable = np.flatnonzero(~data.paths.columns.isin(list(data.society.partisans)))
        frames = {
            "steps": data.paths.index,
            "grid": data.society.grid,
            "paths": data.paths,
            "belief": data.belief,
            "votes": data.votes,
            "lines": persuadable[:: -(-len(persuadable) // _MAX_PATHS) or 1],
            "followed": [data.followed if is_drawn and names else -1],
        }
        self._frames.data = {
            name: [np.asarray(values, np.float32).ravel()] for name, values in frames.items()
        }
        self._data = data
        return {name: caption for name, caption in captions.items() if caption}

    def search_items(self, text: str) -> list[Table]:
        data = self._data
        return [] if data is None else data.selections.list_tables(data.society, data.is_in_camp, text)
