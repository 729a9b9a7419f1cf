"""The style and the plots that several views share. Titles and legends are HTML, which can wrap."""

from typing import Any

import numpy as np
from bokeh import events, models
from bokeh.models.annotations.geometry import Span
from bokeh.models.annotations.labels import Label
from bokeh.plotting import figure

from doxa.plot.style import BLACK, BLUE, VERMILION

FONT = "system-ui, sans-serif"
LINE, DASHES, DOT, RING, SQUARE, TRIANGLE = "━━", "╸╸╸", "●", "◯", "■", "▲"
TEXT_STYLE: dict[str, Any] = {
    "text_baseline": "middle",
    "text_font": {"value": FONT},
    "text_font_size": "13px",
}
_MIN_PROBABILITY_SPAN = 0.04


def create_plot(x_label: str = "", y_label: str = "", **options: Any) -> Any:
    """Create a plot that fills its cell. Bokeh parses TeX in axis labels, so they must hold no user text."""
    ranges: dict[str, Any] = {"x_range": (0, 1), "y_range": (0, 1)}
    plot: Any = figure(
        x_axis_label=x_label,
        y_axis_label=y_label,
        sizing_mode="stretch_both",
        tools="",
        toolbar_location=None,
        outline_line_color=None,
        min_border_right=16,
        **ranges | options,
    )
    plot.grid.grid_line_color = "#ECEEF1"
    for axis in plot.axis:
        axis.update(
            axis_label_text_font=FONT, axis_label_text_font_style="normal", minor_tick_line_color=None
        )
        axis.update(major_label_text_font=FONT, major_label_text_font_size="12px", axis_line_color="#999999")
    plot.xaxis.major_label_policy = models.NoOverlap(min_distance=12)
    return plot


def format_as_percent(axis: Any) -> None:
    axis.formatter = models.NumeralTickFormatter(format="0.[0]%")


def create_source(*columns: str, **options: Any) -> Any:
    return models.ColumnDataSource({name: [] for name in columns}, **options)


def fit_range(axis_range: Any, *values: Any, margin: float = 0.05) -> None:
    """Fit an axis to all `values`."""
    low, high = min(map(np.nanmin, values)), max(map(np.nanmax, values))
    padding = margin * (high - low) or 0.01
    axis_range.update(start=float(low - padding), end=float(high + padding))


def fit_probability_range(axis_range: Any, *values: Any) -> None:
    """Fit an axis to `values`, wide enough for distinct ticks, and with none outside 0 to 1."""
    low, high = min(map(np.nanmin, values)), max(map(np.nanmax, values))
    span = min(max(1.2 * (high - low), _MIN_PROBABILITY_SPAN), 1)
    start = np.clip((low + high - span) / 2, 0, 1 - span)
    axis_range.update(start=float(start - span / 50), end=float(start + span + span / 50))


def add_label(plot: Any, x: float, y: float, text: str = "", **style: Any) -> Any:
    options: dict[str, Any] = {**TEXT_STYLE, "text_font": FONT, "text_color": BLACK, **style}
    label = Label(x=x, y=y, text=text, **options)
    plot.add_layout(label)
    return label


def add_span(plot: Any, dimension: Any, location: float = 0, **style: Any) -> Any:
    """Add a straight line across the whole "width" or "height"."""
    defaults: dict[str, Any] = {"line_color": BLACK, "line_width": 1, "line_dash": "dashed"}
    span = Span(dimension=dimension, location=location, **defaults | style)
    plot.add_layout(span)
    return span


def handle_clicks(plot: Any, function: str) -> None:
    """Call a function of `doxa.commands` in the browser with the coordinates of each click."""
    for event in (events.Tap, events.DoubleTap):  # Bokeh reports any quick second click as a double one
        plot.js_on_event(event, models.CustomJS(code=f"doxa.commands.{function}(cb_obj.x, cb_obj.y)"))


class TimingPlot:
    """A side's win probability against the time at which one fake story is released."""

    def __init__(self, x_label: str, y_label: str, **options: Any) -> None:
        self.plot = plot = create_plot(x_label, y_label, name="timing", **options)
        format_as_percent(plot.yaxis[0])
        self._curve, self._worst = create_source("x", "y"), create_source("x", "y", name="worst")
        plot.line(source=self._curve, color=VERMILION, line_width=2)
        plot.scatter(source=self._worst, color=BLACK, size=10)
        self._baseline = add_span(plot, "width", line_color=BLUE, line_width=2)

    def draw_curve(self, times: np.ndarray, chances: np.ndarray, worst_time: float | None) -> list[Any]:
        """Return the legend. The last of `times` is election day, when a story has no effect."""
        worst = [] if worst_time is None else [worst_time]
        self._curve.data = {"x": times, "y": chances}
        self._worst.data = {"x": worst, "y": np.interp(worst, times, chances)}
        self._baseline.location = chances[-1]
        fit_range(self.plot.x_range, times, margin=0.01)
        fit_probability_range(self.plot.y_range, chances)
        legend = [(LINE, VERMILION, "With the story"), (DASHES, BLUE, "Without")]
        return legend + [(DOT, BLACK, "Worst time")] * len(worst)


def add_probability_bars(plot: Any, *columns: str, **options: Any) -> Any:
    """Add labelled horizontal bars, and return their source."""
    format_as_percent(plot.xaxis[0])
    plot.ygrid.visible = False
    bars = create_source("y", "value", "colour", "text", *columns, **options)
    plot.hbar(source=bars, right="value", height=0.7, color="colour", alpha=0.45, line_color=None)
    plot.text(source=bars, x=0, x_offset=6, text_color=BLACK, text_font_style="bold", **TEXT_STYLE)
    return bars
