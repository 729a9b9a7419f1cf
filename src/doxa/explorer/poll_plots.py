"""The poll view's plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.transform import dodge
from matplotlib.colors import LinearSegmentedColormap, to_hex

from doxa.core.formatting import format_probability
from doxa.explorer import charts
from doxa.explorer.results import Caption
from doxa.plot.style import BLACK, GREY
from doxa.polls import Forecast, RacesForecast, SeatsForecast
from doxa.polls.races.united_states import DISTRICT_STATES

Colours = Mapping[str, str]
_MAX_MARKERS = 6000


def convert_to_milliseconds(dates: Any) -> np.ndarray:
    """Return dates in the unit of Bokeh's datetime axes."""
    return pd.DatetimeIndex(dates).as_unit("ms").asi8.astype(float)


class TrendPlot:
    """The polls, their trend, and the forecast for election day."""

    def __init__(self) -> None:
        self.plot = plot = charts.create_plot("Date", "Share", x_axis_type="datetime", name="trend")
        charts.format_as_percent(plot.yaxis[0])
        self._bands, self._lines = (charts.create_source("xs", "ys", "colour") for _ in range(2))
        self._polls = charts.create_source("x", "y", "colour", "pollster", "name", name="polls")
        self._final = charts.create_source("x", "y", "low", "high", "colour", "x0", "y0", name="final")
        plot.patches(source=self._bands, color="colour", alpha=0.14, line_color=None)
        self._markers = plot.scatter(source=self._polls, color="colour", size=6, line_color=None)
        plot.multi_line(source=self._lines, color="colour", line_width=2.5)
        plot.segment(source=self._final, x1="x", y1="y", color="colour", line_dash="dotted", line_width=2)
        interval = {"x0": "x", "x1": "x", "y0": "low", "y1": "high", "line_width": 7, "alpha": 0.35}
        plot.segment(source=self._final, color="colour", **interval)
        plot.scatter(source=self._final, color="colour", size=11)
        tooltips = [
            ("Pollster", "@pollster"),
            ("Candidate", "@name"),
            ("Share", "@y{0.0%}"),
            ("Date", "@x{%F}"),
        ]
        plot.add_tools(
            models.HoverTool(
                renderers=[self._markers], tooltips=tooltips, formatters={"@x": "datetime"}, limit=3
            )
        )
        self._forecast: Forecast | None = None

    def draw_data(self, forecast: Forecast, colours: Colours) -> Caption:
        if forecast is not self._forecast:
            self._forecast = forecast
            self._draw_polls(forecast, colours)
            self._draw_trend(forecast, [colours[name] for name in forecast.candidates.index])
        legend = [(charts.LINE, colours[name], name) for name in forecast.candidates.index]
        return Caption("Polls, trend and forecast, with 90% intervals", legend)

    def _draw_trend(self, forecast: Forecast, colours: list[str]) -> None:
        table, trend = forecast.candidates, forecast.trend
        days, [last_day] = (
            convert_to_milliseconds(trend.index),
            convert_to_milliseconds([forecast.election_day]),
        )
        bands = [np.append(trend["low", name], trend["high", name].to_numpy()[::-1]) for name in table.index]
        lines = [trend["share", name].to_numpy() for name in table.index]
        self._bands.data = {"xs": [np.append(days, days[::-1])] * len(table), "ys": bands, "colour": colours}
        self._lines.data = {"xs": [days] * len(table), "ys": lines, "colour": colours}
        self._final.data = {
            "x0": np.full(len(table), days[-1]),
            "y0": [line[-1] for line in lines],
            "x": np.full(len(table), last_day),
            "y": table["share"].to_numpy(),
            "colour": colours,
            **{end: table[end].to_numpy() for end in ("low", "high")},
        }
        charts.fit_range(self.plot.x_range, days, last_day, margin=0.02)
        charts.fit_range(self.plot.y_range, self._polls.data["y"], table[["low", "high"]].to_numpy())

    def _draw_polls(self, forecast: Forecast, colours: Colours) -> None:
        shares = forecast.poll_shares.stack().dropna()
        shares = shares.iloc[:: len(shares) // _MAX_MARKERS + 1]
        polls, names = (
            forecast.used.polls.loc[shares.index.get_level_values(0)],
            shares.index.get_level_values(1),
        )
        self._polls.data = {
            "x": convert_to_milliseconds(polls["date"]),
            "y": shares.to_numpy(),
            "colour": [colours[name] for name in names],
            "pollster": polls["pollster"].astype(str).tolist(),
            "name": names.tolist(),
        }
        self._markers.glyph.fill_alpha = float(np.clip(8 / np.sqrt(len(shares)), 0.12, 0.6))


class ProbabilityBars:
    """Each candidate's probability of the most votes."""

    def __init__(self) -> None:
        self.plot = charts.create_plot("Chance of the most votes")
        self.plot.yaxis.visible = False
        self._bars = charts.add_probability_bars(self.plot, name="chances")

    def draw_data(self, forecast: Forecast, colours: Colours) -> Caption:
        probabilities = forecast.win_probability[forecast.contenders].sort_values(ascending=False)
        shown = probabilities.head(max((probabilities >= 0.01).sum(), 2))
        self._bars.data = {
            "y": -np.arange(len(shown)),
            "value": shown.to_numpy(),
            "colour": [colours[name] for name in shown.index],
            "text": [f"{name}  {format_probability(value)}" for name, value in shown.items()],
        }
        self.plot.y_range.update(start=0.5 - len(shown), end=0.5)
        explanation = "Every other candidate's chance is under 1%." * (len(shown) < len(probabilities))
        return Caption("Who gets the most votes", (), explanation)


class SeatsPlot:
    """The seats of each coalition and party, with intervals, against the majority."""

    def __init__(self) -> None:
        self.plot = plot = charts.create_plot("Seats")
        plot.yaxis.visible = plot.ygrid.visible = False
        self._bars = charts.create_source("y", "seats", "low", "high", "colour", "text", name="seats")
        plot.hbar(source=self._bars, right="seats", height=0.8, color="colour", alpha=0.45, line_color=None)
        below = dodge("y", -0.35)  # under the text
        plot.segment(source=self._bars, x0="low", x1="high", y0=below, y1=below, color=BLACK, line_width=1.5)
        plot.text(source=self._bars, x=0, x_offset=6, text_color=BLACK, **charts.TEXT_STYLE)
        self._majority = charts.add_span(plot, "height")

    def draw_data(self, result: SeatsForecast, colours: Colours) -> Caption:
        parties = result.parties.sort_values("seats", ascending=False)
        table = pd.concat([result.coalitions, parties] if len(result.coalitions) else [parties])
        self._bars.data = {
            "y": -np.arange(len(table)),
            "colour": [colours.get(name, GREY) for name in table.index],
            "text": [f"{name}  {seats:.0f}" for name, seats in table["seats"].items()],
            **{column: table[column].to_numpy(float) for column in ("seats", "low", "high")},
        }
        self._majority.location = result.majority
        self.plot.x_range.end = 1.1 * float(max(table["high"].max(), result.majority))
        self.plot.y_range.update(start=0.5 - len(table), end=0.5)
        return Caption("Seats, with 90% intervals", [(charts.DASHES, BLACK, "Majority")])


class TileMap:
    """A tile for each US state, coloured by its win probability."""

    def __init__(self) -> None:
        self.plot = plot = charts.create_plot(name="map", x_range=(-0.1, 11.1), min_border=0)
        plot.axis.visible = plot.grid.visible = False
        plot.min_border_right = 0
        columns = ("left", "right", "top", "bottom", "colour", "race", "name", "chance", "first", "second")
        self._tiles = charts.create_source(*columns, name="tiles")
        self._labels = charts.create_source("x", "y", "text", "colour")
        self._outlines = charts.create_source(*columns[:4])
        renderer = plot.quad(source=self._tiles, fill_color="colour", line_color="white", line_width=1.5)
        plot.quad(source=self._outlines, fill_color=None, line_color=BLACK, line_width=3)
        style = charts.TEXT_STYLE | {"text_font_size": "11px", "text_align": "center", "text_line_height": 1}
        plot.text(source=self._labels, text_color="colour", **style)
        plot.add_tools(
            models.HoverTool(renderers=[renderer], tooltips=[("Race", "@name"), ("Chance", "@chance")])
        )
        charts.handle_clicks(plot, "clickMap")

    def draw_data(self, result: RacesForecast, colours: Colours) -> Caption | None:
        if (tiles := result.tiles) is None:
            return None
        first, second = result.totals.columns[:2]
        colour_map = LinearSegmentedColormap.from_list("", [colours[second], "#F1F1F1", colours[first]])
        tiles = tiles.join(result.races[["win_probability", "weight", "name"]])
        bounds = pd.DataFrame(
            {
                "left": tiles["x"],
                "right": tiles["x"] + tiles["width"],
                "top": -tiles["y"],
                "bottom": -tiles["y"] - 1,
            }
        )
        self._tiles.data = bounds.to_dict("list") | {
            "colour": [to_hex(colour_map(float(value))) for value in tiles["win_probability"]],
            "race": tiles.index.tolist(),
            "name": tiles["name"].tolist(),
            "chance": [f"{first} {format_probability(value)}" for value in tiles["win_probability"]],
            "first": [first] * len(tiles),
            "second": [second] * len(tiles),
        }
        self._outlines.data = bounds[tiles.index.isin(list(result.conditions))].to_dict("list")
        states = tiles.groupby("label").agg(
            {"x": "min", "y": "min", "weight": "sum", "win_probability": "mean"}
        )
        brightness = colour_map(states["win_probability"].to_numpy())[:, :3] @ [0.3, 0.59, 0.11]
        names = [
            DISTRICT_STATES[code] + code[1] if code in DISTRICT_STATES else code for code in states.index
        ]
        self._labels.data = {
            "x": states["x"].to_numpy() + 0.5,
            "y": -states["y"].to_numpy() - 0.53,
            "text": [f"{name}\n{weight}" for name, weight in zip(names, states["weight"], strict=True)],
            "colour": np.where(brightness < 0.55, "white", BLACK).tolist(),
        }
        self.plot.y_range.update(start=float(bounds["bottom"].min()) - 0.1, end=0.1)
        legend = [(charts.SQUARE, colours[side], side) for side in (first, second)]
        explanation = (
            f"Paler is less certain. Click a state to assume that {first} wins it, again for {second}, and a "
            "third time to assume nothing. Similar states move with it."
        )
        return Caption("Who wins each state", legend, explanation)


class TotalsHistogram:
    """The distribution of the first side's total."""

    def __init__(self) -> None:
        self.plot = plot = charts.create_plot("Total", "Chance")
        charts.format_as_percent(plot.yaxis[0])
        self._bars = charts.create_source("x", "top", "colour", name="totals")
        plot.vbar(source=self._bars, x="x", top="top", width=1, color="colour", line_color=None)
        self._majority = charts.add_span(plot, "height")

    def draw_data(self, result: RacesForecast, colours: Colours) -> Caption:
        distribution, (first, second) = result.total_distribution, result.totals.columns[:2]
        totals, majority = distribution.index.to_numpy(float), result.chamber.majority
        self._bars.data = {
            "x": totals,
            "top": distribution.to_numpy(),
            "colour": np.select(
                [totals >= majority, 2 * totals == result.chamber.size],
                [colours[first], GREY],
                colours[second],
            ).tolist(),
        }
        self._majority.location = majority - 0.5
        charts.fit_range(self.plot.x_range, totals - 1, totals + 1, majority, margin=0.02)
        self.plot.y_range.end = 1.08 * float(distribution.max())
        self.plot.xaxis[0].axis_label = result.unit.capitalize()
        return Caption(
            f"{result.unit.capitalize()} for {first}", [(charts.DASHES, BLACK, f"Majority, {majority:,}")]
        )
