"""The election view: fake news, three categories of voter, and the same campaign on a network."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from bokeh import models

from doxa.config.campaign import CampaignSchema
from doxa.explorer import charts, election_compute
from doxa.explorer.election_compute import CampaignData
from doxa.explorer.fields import SEED, Select, Slider
from doxa.explorer.network_fields import NETWORK_SECTIONS, list_hidden_network_fields
from doxa.explorer.results import Caption
from doxa.explorer.state import Settings
from doxa.explorer.view import FILE_PRESET, Preset, Section, View
from doxa.plot.style import BLACK, BLUE, GREEN, GREY, VERMILION

_DESCRIPTION = (
    "Voters learn from noisy news which side is better, while fake stories push them toward one side."
)
_PRESETS = {
    "close": Preset(
        "A close referendum",
        "Yes is a point behind, and fake stories push voters toward it. In the campaign drawn here that "
        "decides the result, unless voters are wary. Other random seeds draw other campaigns.",
        {"seed": 8},
    ),
    "single": Preset(
        "One well-timed story",
        "A single fake story does most if it peaks on election day. Move its release to see how much less it "
        "does at other times.",
        {"stories": "single", "strength": 3},
    ),
    "well_informed": Preset(
        "Plenty of true news",
        "When true news flows fast, voters find out which side is better, and the same fake news does less.",
        {"rate": 3},
    ),
    "flood": Preset(
        "A flood of fake news",
        "Yes is far behind, but a stream of strong fake stories can still carry voters who suspect nothing.",
        {"support": 0.4, "rate": 0.5, "strength": 3, "frequency": 8},
    ),
    FILE_PRESET: Preset("Your network", _DESCRIPTION, {"network": "", "seed": 8}),
}
_RACE_FIELDS = {
    "support": Slider("Support for Yes today", 0.495, 0.3, 0.7, 0.005, is_percent=True),
    "rate": Slider(
        "Information rate", 0.3, 0.05, 3, 0.05, help="How fast true news reveals the better side."
    ),
    "seed": SEED,
}
_NEWS_FIELDS = {
    "favours": Select("It favours", "Yes", {"Yes": "Yes", "No": "No"}),
    "stories": Select(
        "Stories", "random", {"random": "Many, at random times", "single": "One, at a chosen time"}
    ),
    "frequency": Slider(
        "Average number of stories", 4, 0.5, 10, 0.5, help="Per campaign; the count is random."
    ),
    "at": Slider("Time of release", 0.75, 0, 1, help="The campaign runs from 0 to 1."),
    "strength": Slider("Strength", 1.5, 0, 5, 0.1, help="How fast a story grows at first."),
    "decay": Slider(
        "Decay rate", 4, 2, 12, 0.5, help="A story peaks 1 / rate after its release, then fades."
    ),
}
_VOTER_FIELDS = {
    "wary_share": Slider("Wary agents", 0.2, 0, 1, 0.05, True, help="Those most listened to come first."),
    "suspected_frequency": Slider("Stories that the wary expect", 1, 0.5, 10, 0.5),
    "peer_pressure": Slider("Peer pressure", 3, 0, 40, 1, help="How fast agents move toward their allies."),
}
_COLOURS = {"unaware": VERMILION, "wary": GREEN, "informed": BLUE, "network": BLACK}
_DASHED = ("informed", "network")
_BARS = {"network": "Network", "informed": "Informed", "wary": "Wary", "unaware": "Unaware"}
_LINES = {
    "voters": {"Unaware": "unaware", "Wary": "wary", "Informed": "informed"},
    "network": {"Unaware": "network_unaware", "Wary": "network_wary", "All": "network"},
}
_CATEGORIES = (
    "Unaware voters take the news at face value. Wary voters know how often fake news comes, but not when. "
    "Informed voters see through it."
)


class ElectionView(View):
    """A referendum under fake news, built by `CampaignSchema`."""

    path, title, description = "election", "Election", _DESCRIPTION
    schema, presets = CampaignSchema, _PRESETS
    upload_field, upload_label = "network", "Upload a network"
    sections: ClassVar[Mapping[str, Section]] = {
        "Race": Section(_RACE_FIELDS),
        "Fake news": Section(_NEWS_FIELDS),
        "Voters on the network": Section(_VOTER_FIELDS),
        **NETWORK_SECTIONS,
    }
    compute_results = staticmethod(election_compute.compute_results)

    def __init__(self) -> None:
        super().__init__()
        self._lines: dict[str, Any] = {}
        self._legends: dict[str, list[Any]] = {}
        self._releases = charts.create_source("x", "y", name="releases")
        self._share_range: Any = models.Range1d(start=0, end=1)
        self._timing = charts.TimingPlot("Time of its release", "Chance")
        self._chosen_time = charts.add_span(self._timing.plot, "height", line_dash="solid", line_color=GREY)
        charts.handle_clicks(self._timing.plot, "placeStory")
        self.plots = {name: self._create_paths_plot(name) for name in _LINES}
        self.plots |= {"chances": self._create_bars_plot(), "timing": self._timing.plot}

    @staticmethod
    def list_hidden_fields(settings: Settings) -> set[str]:
        unused = {"frequency"} if settings.stories == "single" else {"at", "suspected_frequency"}
        return list_hidden_network_fields(settings) | unused

    def _create_paths_plot(self, name: str) -> Any:
        plot = charts.create_plot("Time (the election is at 1)", "Support for Yes", y_range=self._share_range)
        charts.format_as_percent(plot.yaxis[0])
        charts.add_span(plot, "width", 0.5, line_color=GREY, line_dash="solid")
        legend = []
        for label, column in _LINES[name].items():
            category = column.removeprefix("network_")
            colour, is_dashed = _COLOURS[category], category in _DASHED
            self._lines[column] = source = charts.create_source("x", "y")
            plot.line(source=source, color=colour, line_width=2, line_dash="dashed" if is_dashed else "solid")
            legend.append((charts.DASHES if is_dashed else charts.LINE, colour, label))
        plot.scatter(source=self._releases, marker="triangle", size=11, color=BLACK)
        self._legends[name] = [*legend, (charts.TRIANGLE, BLACK, "Fake story")]
        return plot

    def _create_bars_plot(self) -> Any:
        plot = charts.create_plot("Chance that Yes wins", y_range=list(_BARS.values()))
        self._bars = charts.add_probability_bars(plot, "low", "high", "whisker_y", name="chances")
        whiskers = {"x0": "low", "x1": "high", "y0": "whisker_y", "y1": "whisker_y"}
        plot.segment(source=self._bars, **whiskers, color=BLACK, line_width=2)
        charts.add_span(plot, "height", 0.5, line_color=GREY, line_dash="solid")
        return plot

    def draw_plots(self, data: CampaignData) -> dict[str, Caption]:
        paths, timing, probabilities = data.paths, data.timing, data.probabilities
        for column, source in self._lines.items():
            source.data = {
                "x": paths.index.to_numpy(),
                "y": paths.reindex(columns=[column]).to_numpy().ravel(),
            }
        charts.fit_range(self._share_range, paths.to_numpy(), 0.5, margin=0.1)
        bottom = 0.97 * self._share_range.start + 0.03 * self._share_range.end
        self._releases.data = {"x": data.releases, "y": np.full(len(data.releases), bottom)}
        values, lows, highs = np.array(list(probabilities.values())).T.copy()
        self._bars.data = {
            "y": [_BARS[name] for name in probabilities],
            "whisker_y": [(_BARS[name], -0.3) for name in probabilities],  # below the text
            "colour": [GREY if name == "network" else _COLOURS[name] for name in probabilities],
            "text": [f"{estimate:.1%}" for estimate in probabilities.values()],
            **{"value": values, "low": lows, "high": highs},
        }
        timing_legend = self._timing.draw_curve(timing.index.to_numpy(), timing.to_numpy(), data.worst_time)
        self._timing.plot.yaxis[0].axis_label = f"Chance that {timing.name} wins"
        self._chosen_time.update(visible=data.chosen_time is not None, location=data.chosen_time or 0)
        return {
            "voters": Caption("One campaign, three kinds of voter", self._legends["voters"], _CATEGORIES),
            "network": Caption("The same campaign on a network", self._legends["network"]),
            "chances": Caption(
                "Who wins, over many campaigns",
                (),
                "Simulated chances have 95% intervals. The others are exact.",
            ),
            "timing": Caption(
                "The timing of a single fake story", timing_legend, "Click a time to release one story then."
            ),
        }
