"""The poll view: a table of polls, a forecast of votes, seats or races, and a stress test."""

from collections.abc import Mapping
from typing import Any, ClassVar

from doxa.config.outcomes import ElectionSchema, RacesSchema, RunoffSchema, SeatsSchema
from doxa.explorer import charts, poll_compute, poll_plots
from doxa.explorer.fields import (
    AUTOMATIC,
    ENCODING,
    SEED,
    SHEET,
    BooleanSelect,
    Checkbox,
    Field,
    File,
    Number,
    Select,
    Selection,
    Slider,
)
from doxa.explorer.poll_compute import ForecastData
from doxa.explorer.poll_plots import convert_to_milliseconds
from doxa.explorer.results import Caption
from doxa.explorer.state import Settings
from doxa.explorer.view import FILE_PRESET, Preset, Section, View
from doxa.plot.colours import assign_colours
from doxa.polls import EXAMPLE_ELECTION_DAY, ROLES, RacesForecast, SeatsForecast, export

_DESCRIPTION = (
    "The polls are averaged, allowing for each pollster's lean, and carried forward to election day."
)
_PRESETS = {
    "example": Preset(
        "A made-up referendum",
        "These polls are synthetic: the referendum never happened. Upload a table to forecast your own.",
        {"election_day": EXAMPLE_ELECTION_DAY},
    ),
    "parties": Preset(
        "A made-up parliament",
        "These polls are synthetic. Six made-up parties share 600 seats, if they pass a threshold of 5%.",
        {
            **{"polls": "parties", "election_day": EXAMPLE_ELECTION_DAY, "seats": 600, "threshold": "5%"},
            "coalitions": "Red+Green, Blue+Purple+Yellow",
        },
    ),
    "states": Preset(
        "A made-up Electoral College",
        "These state polls are synthetic, and predict nothing. Click a state to assume its result.",
        {"polls": "states", "races": "us-president"},
    ),
    FILE_PRESET: Preset("Your polls", _DESCRIPTION, {"polls": ""}),
}
_TABLES = {
    "referendum": "Synthetic referendum",
    "parties": "Synthetic parties",
    "states": "Synthetic states",
    "": "None",
}
_METHODS = {
    "sainte_lague": "Sainte-Laguë",
    "dhondt": "D'Hondt",
    "hare": "Hare quota",
    "hagenbach_bischoff": "Hagenbach-Bischoff quota",
}
_ROLE_LABELS = {role: role.replace("_", " ").capitalize() for role in ROLES} | {
    "start": "First day of fieldwork",
    "end": "Last day of fieldwork",
    "fieldwork": "Both days in one cell",
    "published": "Day of publication",
    "partisan": "Partisan sponsor",
    "poll": "Poll's id",
    "question": "Question's id",
    "candidate": "Candidate (if one in each row)",
    "share": "Share (if one in each row)",
}
_NO_FILE = {"": "None"}
_SECTIONS = {
    "Forecast": Section(
        {
            "polls": File("Poll table", "referendum", _TABLES),
            "election_day": Field("Election day (YYYY-MM-DD)"),
            "peak_days": Slider("Days until a fake story peaks", 14, 1, 60, 1, help="For the stress test."),
        }
    ),
    "Parliament": Section(
        {
            "seats": Number("Seats", help="Enter a number to share them out in proportion to votes."),
            "method": Select(
                "Method", "sainte_lague", _METHODS, help="The rule that rounds shares to seats."
            ),
            "threshold": Field("Threshold", help="The share that a party needs for seats, such as 5%."),
            "coalitions": Field("Coalitions (A+B, C+D)"),
            "exempt": Field("Exempt from the threshold (A, B)"),
            "constituency_seats": Field(
                "Constituency seats (PARTY=N, …)", help="Seats that a party keeps anyway."
            ),
            "first_divisor": Number("First divisor", help="1.2 or 1.4 in the modified Sainte-Laguë method."),
        }
    ),
    "Many races": Section(
        {
            "races": File("Races", "", {**_NO_FILE, "us-president": "US Electoral College"}),
            "continuing": Field("Continuing seats (PARTY=N, …)"),
            "tie_winner": Field("Winner of a tie"),
            "parties": Field("Parties (NAME=PARTY, …)"),
            "given": Selection("Assumed winners"),
        }
    ),
    "Two rounds": Section(
        {
            "runoff": Checkbox("The two leaders meet in a run-off"),
            "runoff_day": Field("Day of the run-off (YYYY-MM-DD)"),
            "runoff_polls": File("Polls of the run-off", "", {"": "In the same table"}),
            "outright_share": Field("Share that wins outright", help="By default, 50%."),
        },
        is_open=False,
    ),
    "Polls to use": Section(
        {
            "as_of": Field("Published by (YYYY-MM-DD)"),
            "since": Field("Published since (YYYY-MM-DD)"),
            "candidates": Field("Candidates (A, B)", help="Shares are then among these alone."),
            "where": Field("Keep rows where (COLUMN=VALUE, …)"),
        }
    ),
    "Reading the file": Section(
        {
            "sheet": SHEET,
            "day_first": BooleanSelect(
                "01/02 means", "", {"": AUTOMATIC, "true": "1 February", "false": "January 2"}
            ),
            "encoding": ENCODING,
        },
        is_open=False,
    ),
    "Columns": Section({role: Select(label) for role, label in _ROLE_LABELS.items()}, is_open=False),
    "Model": Section(
        {
            "previous": File("Previous election", "", _NO_FILE, help="A table of each party's share then."),
            "calibration": File("Calibration", "", {"": "Built in"}, help="A file that doxa backtest saved."),
            "simulations": Number("Simulated elections", help="By default, 40,000."),
            "seed": SEED,
        },
        is_open=False,
    ),
}


class PollView(View):
    """A forecast from polls, built by `ElectionSchema`."""

    path, title, description = "polls", "Polls", _DESCRIPTION
    schema, presets, sections = ElectionSchema, _PRESETS, _SECTIONS
    upload_field, upload_label = "polls", "Upload a poll table"
    keywords: ClassVar[Mapping[str, Any]] = {
        "columns": {role: role for role in ROLES},
        "draws": "simulations",
    }
    compute_results = staticmethod(poll_compute.compute_results)

    def __init__(self) -> None:
        super().__init__()
        self._map, self._totals = poll_plots.TileMap(), poll_plots.TotalsHistogram()
        self._trend, self._chances = poll_plots.TrendPlot(), poll_plots.ProbabilityBars()
        self._seats = poll_plots.SeatsPlot()
        self._stress = charts.TimingPlot("Day of its release", "Runner-up's chance", x_axis_type="datetime")
        names = ("map", "totals", "trend", "seats", "chances", "stress")
        self.plots = {name: getattr(self, f"_{name}").plot for name in names}

    @staticmethod
    def list_hidden_fields(settings: Settings) -> set[str]:
        prerequisites = {
            "seats": SeatsSchema.list_keys(),
            "races": RacesSchema.list_keys(),
            "runoff": RunoffSchema.list_keys(),
        }
        return {
            name
            for prerequisite, keys in prerequisites.items()
            for name in set(keys) - {prerequisite}
            if getattr(settings, prerequisite) is None
        }

    def draw_plots(self, data: ForecastData) -> dict[str, Caption]:
        vote = export.get_vote_forecast(data.result)
        colours = assign_colours(vote)
        if isinstance(vote, RacesForecast):
            tile_map, totals = self._map.draw_data(vote, colours), self._totals.draw_data(vote, colours)
            return {"totals": totals} | ({"map": tile_map} if tile_map else {})
        assert data.timing is not None
        days, [worst_day] = (
            convert_to_milliseconds(data.timing.index),
            convert_to_milliseconds([data.worst_day]),
        )
        legend = self._stress.draw_curve(days, data.timing.to_numpy(), worst_day)
        explanation = (
            f"The weakest fake story that gives {data.timing.name} an even chance, if no poll sees it."
        )
        captions = {
            "trend": self._trend.draw_data(vote, colours),
            "stress": Caption("Stress test: a story just strong enough", legend, explanation),
        }
        if isinstance(data.result, SeatsForecast):
            return captions | {"seats": self._seats.draw_data(data.result, colours)}
        return captions | {"chances": self._chances.draw_data(vote, colours)}
